#include "cli/check/findings.h"

#include "base/suppression.h"
#include "cli/child.h"

#include <stdlib.h>
#include <string.h>

const struct finding_name finding_names[FINDING_KIND_COUNT] = {
#define KIND(id, name, summary) {name, summary},
#include "base/finding.def"
#undef KIND
};

/* What binutils' addr2line says, if it is installed: a function and a place, on two lines for each
 * call that was inlined, from the innermost outward. */
static void ask_addr2line(char *object, char *offset, struct words *lines)
{
    child_read_lines((char *[]){"addr2line", "-Cfie", object, offset, NULL}, NULL, lines);
}

/* CUDA's headers and nvcc put such functions between the program's line and the library. */
static bool is_wrapper(const char *function)
{
    const char *name =
        function + (text_starts_with(function, "cudaError ") ? strlen("cudaError ") : 0);
    return text_starts_with(name, "cuda") || strstr(name, "__device_stub") ||
           strstr(name, "__cudaLaunch");
}

static char *find_own_call(char *object, char *offsets, struct words *lines)
{
    char *offset = strsep(&offsets, ",");
    ask_addr2line(object, offset, lines);
    while (offsets && *offsets && lines->count >= 2 && is_wrapper(lines->items[lines->count - 2])) {
        /* A stub is called by the host's twin of the kernel, which is no place of the program's. */
        if (strstr(lines->items[lines->count - 2], "__device_stub") && strchr(offsets, ',')[1])
            strsep(&offsets, ",");
        offset = strsep(&offsets, ",");
        words_release(lines);
        *lines = (struct words){0};
        ask_addr2line(object, offset, lines);
    }
    return offset;
}

static void add_host_place(cJSON *place, char *object, char *offsets)
{
    struct words lines = {0};
    const char *offset = find_own_call(object, offsets, &lines);
    cJSON_AddStringToObject(place, "object", object);
    cJSON_AddStringToObject(place, "offset", offset);
    if (lines.count >= 2) {
        const char *function = lines.items[lines.count - 2];
        char *file = lines.items[lines.count - 1];
        char *colon = strrchr(file, ':');
        long line = colon ? strtol(colon + 1, NULL, 10) : 0;
        if (*function != '?')
            cJSON_AddStringToObject(place, "function", function);
        if (line > 0) {
            *colon = '\0';
            cJSON_AddStringToObject(place, "file", file);
            cJSON_AddNumberToObject(place, "line", (double)line);
        }
    }
    words_release(&lines);
}

static void add_script_line(cJSON *place, char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon)
        return;
    *colon = '\0';
    cJSON_AddStringToObject(place, "file", text);
    cJSON_AddNumberToObject(place, "line", strtod(colon + 1, NULL));
}

/* PyTorch's builds name a source by a way round, from their own folder. */
static void add_file(cJSON *place, const char *file)
{
    char *direct = *file == '/' && strstr(file, "/../") ? realpath(file, NULL) : NULL;
    cJSON_AddStringToObject(place, "file", direct ?: file);
    free(direct);
}

/* Where native code has no line, as in a Python package, the line of Python stands for it. */
static void add_place(cJSON *place, char **fields)
{
    char *message = fields[0], *script_line = fields[1], *file = fields[2], *line = fields[3];
    bool is_host = text_starts_with(line, "0x");
    cJSON_AddStringToObject(place, "message", message);
    if (is_host)
        add_host_place(place, file, line);
    else if (*file)
        add_file(place, file);
    if (!is_host && *line)
        cJSON_AddNumberToObject(place, *file ? "line" : "ptx_line", strtod(line, NULL));
    if (is_host && !json_member(place, "file")) {
        add_script_line(place, script_line);
    } else if (*script_line) {
        cJSON *launch = cJSON_AddObjectToObject(place, "launch");
        cJSON_AddStringToObject(launch, "message", is_host ? "called here" : "launched here");
        add_script_line(launch, script_line);
    }
}

static void add_index(cJSON *finding, const char *name, char *text)
{
    cJSON *index = *text ? cJSON_AddArrayToObject(finding, name) : NULL;
    for (; index && *text; text += *text == ',')
        cJSON_AddItemToArray(index, cJSON_CreateNumber((double)strtoul(text, &text, 10)));
}

static cJSON *add_finding(cJSON *findings, char **fields, enum finding_kind kind)
{
    cJSON *finding = json_append_object(findings);
    cJSON_AddStringToObject(finding, "kind", finding_names[kind].name);
    add_place(finding, fields + FIELD_MESSAGE);
    if (*fields[FIELD_KERNEL])
        cJSON_AddStringToObject(finding, "kernel", fields[FIELD_KERNEL]);
    add_index(finding, "block", fields[FIELD_BLOCK]);
    add_index(finding, "thread", fields[FIELD_THREAD]);
    if (*fields[FIELD_ALIASES])
        cJSON_AddStringToObject(finding, "aliases", fields[FIELD_ALIASES]);
    if (*fields[FIELD_VARIABLE])
        cJSON_AddStringToObject(finding, "variable", fields[FIELD_VARIABLE]);
    if (*fields[FIELD_OTHER_MESSAGE])
        add_place(cJSON_AddObjectToObject(finding, "other"), fields + FIELD_OTHER_MESSAGE);
    if (*fields[FIELD_ALLOCATION_MESSAGE])
        add_place(cJSON_AddObjectToObject(finding, "allocation"),
                  fields + FIELD_ALLOCATION_MESSAGE);
    return finding;
}

/* Findings with one key are repeats. */
static char *key_of(const cJSON *finding)
{
    static const char *const names[] = {"kind",   "kernel", "file",    "line",    "ptx_line",
                                        "object", "offset", "aliases", "variable"};
    const cJSON *places[] = {finding, json_member(finding, "other")};
    cJSON *parts = json_array();
    for (unsigned i = 0; i < 2 && places[i]; i++)
        for (unsigned k = 0; k < sizeof names / sizeof *names; k++)
            cJSON_AddItemToArray(parts, cJSON_Duplicate(json_member(places[i], names[k]), false));
    char *key = must_have(cJSON_PrintUnformatted(parts));
    cJSON_Delete(parts);
    return key;
}

/* A test may itself run `hostwarp check`, and is then not one of those being checked. */
static bool is_outer_test(const char *test)
{
    const char *outer = getenv("PYTEST_CURRENT_TEST");
    return outer && text_starts_with(outer, test) && outer[strlen(test)] == ' ';
}

cJSON *findings_read(FILE *log)
{
    cJSON *findings = json_array();
    struct words keys = {0};
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, log) > 0) {
        char *fields[FIELD_COUNT];
        char *rest = line;
        for (unsigned i = 0; i < FIELD_COUNT; i++)
            fields[i] = strsep(&rest, "\t\n");
        unsigned long kind = strtoul(fields[FIELD_KIND], NULL, 10);
        if (!fields[FIELD_COUNT - 1] || kind >= FINDING_KIND_COUNT)
            continue;
        cJSON *finding = add_finding(findings, fields, (enum finding_kind)kind);
        char *key = key_of(finding);
        cJSON *first = findings->child;
        for (size_t i = 0; i < keys.count && strcmp(keys.items[i], key) != 0; i++)
            first = first->next;
        if (first != finding)
            cJSON_Delete(cJSON_DetachItemViaPointer(findings, finding));
        else
            words_add(&keys, key);
        free(key);
        if (*fields[FIELD_TEST] && !is_outer_test(fields[FIELD_TEST]))
            json_add_once(json_member(first, "tests") ?: cJSON_AddArrayToObject(first, "tests"),
                          fields[FIELD_TEST]);
    }
    free(line);
    words_release(&keys);
    return findings;
}

static bool is_suppressed(const cJSON *finding, const char *rule)
{
    const cJSON *line = json_member(finding, "line");
    return suppression_matches(rule, &(struct suppressible){
                                         .kind = json_text(finding, "kind"),
                                         .kernel = json_text(finding, "kernel"),
                                         .file = json_text(finding, "file"),
                                         .function = json_text(finding, "function"),
                                         .object = json_text(finding, "object"),
                                         .aliases = json_text(finding, "aliases"),
                                         .variable = json_text(finding, "variable"),
                                         .line = line ? (unsigned)line->valueint : 0,
                                     });
}

int findings_suppress(cJSON *findings, const struct words *rules)
{
    int removed = 0;
    for (cJSON *finding = findings->child, *next; finding; finding = next) {
        next = finding->next;
        size_t i = 0;
        while (i < rules->count && !is_suppressed(finding, rules->items[i]))
            i++;
        if (i < rules->count) {
            cJSON_Delete(cJSON_DetachItemViaPointer(findings, finding));
            removed++;
        }
    }
    return removed;
}
