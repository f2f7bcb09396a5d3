#include "cli/check/findings.h"

#include "base/suppression.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const struct finding_name finding_names[FINDING_KIND_COUNT] = {
#define KIND(id, name, summary) {name, summary},
#include "base/finding.def"
#undef KIND
};

/* What binutils' addr2line says, if it is installed: a function and a place, on two lines for each
 * call that was inlined, from the innermost outward. */
static void ask_addr2line(char *object, char *offset, struct words *lines)
{
    int ends[2];
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    char *arguments[] = {"addr2line", "-Cfie", object, offset, NULL};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *answer = must_have(fdopen(ends[0], "r"));
    char *text = NULL;
    size_t size = 0;
    if (getdelim(&text, &size, '\0', answer) > 0)
        words_add_split(lines, text, "\n");
    free(text);
    (void)fclose(answer);
    if (started)
        waitpid(child, NULL, 0);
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

/* `fields` are a message, a file and a line. */
static void add_place(cJSON *place, char **fields)
{
    cJSON_AddStringToObject(place, "message", fields[0]);
    if (text_starts_with(fields[2], "0x")) {
        add_host_place(place, fields[1], fields[2]);
        return;
    }
    if (*fields[1])
        cJSON_AddStringToObject(place, "file", fields[1]);
    if (*fields[2])
        cJSON_AddNumberToObject(place, *fields[1] ? "line" : "ptx_line", strtod(fields[2], NULL));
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
        if (words_contain(&keys, key))
            cJSON_Delete(cJSON_DetachItemViaPointer(findings, finding));
        else
            words_add(&keys, key);
        free(key);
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
