/* Findings as a compiler would print them, and as SARIF 2.1.0. */
#include "cli/check/findings.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static int number_of(const cJSON *object, const char *name)
{
    const cJSON *number = json_member(object, name);
    return number ? number->valueint : 0;
}

static void print_source(const char *file, int line, FILE *out)
{
    FILE *source = file ? fopen(file, "re") : NULL;
    char *text = NULL;
    size_t size = 0;
    int number = 0;
    while (source && number < line && getline(&text, &size, source) > 0)
        number++;
    if (text && number == line)
        PRINT("%5d | %.*s\n", line, (int)strcspn(text, "\r\n"), text);
    free(text);
    if (source)
        (void)fclose(source);
}

static void print_place(const cJSON *place, const char *label, FILE *out)
{
    const char *file = json_text(place, "file");
    const char *object = json_text(place, "object");
    const char *function = json_text(place, "function");
    if (file)
        PRINT("%s:%d", file, number_of(place, "line"));
    else if (object)
        PRINT("%s+%s%s%s", basename(object), json_text(place, "offset"), function ? " in " : "",
              function ? function : "");
    else if (json_member(place, "ptx_line"))
        PRINT("PTX line %d", number_of(place, "ptx_line"));
    else
        PRINT("hostwarp");
    PRINT(": %s: %s\n", label, json_text(place, "message"));
    print_source(file, number_of(place, "line"), out);
}

static void print_index(const cJSON *finding, const char *name, FILE *out)
{
    const cJSON *index = json_member(finding, name);
    for (const cJSON *item = index ? index->child : NULL; item; item = item->next) {
        if (item == index->child)
            PRINT(", %s ", name);
        PRINT("%s%d%s", item == index->child ? "(" : ",", item->valueint, item->next ? "" : ")");
    }
}

enum { MOST_NOTES = 4 };

/* The other places that a finding names, ended by NULL. */
static void find_notes(const cJSON *finding, const cJSON *notes[MOST_NOTES + 1])
{
    const cJSON *other = json_member(finding, "other");
    const cJSON *all[MOST_NOTES] = {json_member(finding, "launch"), other,
                                    json_member(other, "launch"),
                                    json_member(finding, "allocation")};
    for (unsigned i = 0; i < MOST_NOTES; i++) {
        *notes = all[i];
        notes += all[i] != NULL;
    }
    *notes = NULL;
}

static void print_tests(const cJSON *tests, FILE *out)
{
    int others = cJSON_GetArraySize(tests) - 1;
    if (others > 0)
        PRINT("  in test %s, and %d more\n", tests->child->valuestring, others);
    else if (others == 0)
        PRINT("  in test %s\n", tests->child->valuestring);
}

void findings_print(const cJSON *findings, FILE *out)
{
    for (const cJSON *finding = findings->child; finding; finding = finding->next) {
        char *label = text_format("error: %s", json_text(finding, "kind"));
        print_place(finding, label, out);
        free(label);
        if (json_text(finding, "kernel")) {
            PRINT("  in kernel %s", json_text(finding, "kernel"));
            print_index(finding, "block", out);
            print_index(finding, "thread", out);
            PRINT("\n");
        }
        print_tests(json_member(finding, "tests"), out);
        const cJSON *notes[MOST_NOTES + 1];
        find_notes(finding, notes);
        for (const cJSON **note = notes; *note; note++)
            print_place(*note, "note", out);
    }
}

/* Code review tools want a path from the checkout, which is taken to be the current folder. */
static char *uri_of(const char *file)
{
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder) && text_starts_with(file, folder) &&
        file[strlen(folder)] == '/')
        file += strlen(folder) + 1;
    char *uri = must_have(malloc(3 * strlen(file) + sizeof "file://"));
    char *end = stpcpy(uri, *file == '/' ? "file://" : "");
    for (const unsigned char *c = (const unsigned char *)file; *c; c++)
        end += sprintf(end, isalnum(*c) || strchr("/-_.~", *c) ? "%c" : "%%%02X", *c);
    return uri;
}

static void add_message(cJSON *object, const char *name, const char *text)
{
    cJSON_AddStringToObject(cJSON_AddObjectToObject(object, name), "text", text);
}

static void add_location(cJSON *locations, const cJSON *place)
{
    cJSON *location = json_append_object(locations);
    add_message(location, "message", json_text(place, "message"));
    const char *routine = json_text(place, json_text(place, "kernel") ? "kernel" : "function");
    if (routine)
        cJSON_AddStringToObject(
            json_append_object(cJSON_AddArrayToObject(location, "logicalLocations")),
            "fullyQualifiedName", routine);
    if (!json_text(place, "file"))
        return;
    char *uri = uri_of(json_text(place, "file"));
    cJSON *physical = cJSON_AddObjectToObject(location, "physicalLocation");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(physical, "artifactLocation"), "uri", uri);
    cJSON_AddNumberToObject(cJSON_AddObjectToObject(physical, "region"), "startLine",
                            number_of(place, "line"));
    free(uri);
}

cJSON *findings_as_sarif(const cJSON *findings)
{
    cJSON *sarif = json_object();
    cJSON_AddStringToObject(sarif, "version", "2.1.0");
    cJSON *run = json_append_object(cJSON_AddArrayToObject(sarif, "runs"));
    cJSON *driver = cJSON_AddObjectToObject(cJSON_AddObjectToObject(run, "tool"), "driver");
    cJSON_AddStringToObject(driver, "name", "hostwarp");
    cJSON *rules = cJSON_AddArrayToObject(driver, "rules");
    for (unsigned i = 0; i < FINDING_KIND_COUNT; i++) {
        cJSON *rule = json_append_object(rules);
        cJSON_AddStringToObject(rule, "id", finding_names[i].name);
        add_message(rule, "shortDescription", finding_names[i].summary);
    }
    cJSON *results = cJSON_AddArrayToObject(run, "results");
    for (const cJSON *finding = findings->child; finding; finding = finding->next) {
        cJSON *result = json_append_object(results);
        cJSON_AddStringToObject(result, "ruleId", json_text(finding, "kind"));
        cJSON_AddStringToObject(result, "level", "error");
        add_message(result, "message", json_text(finding, "message"));
        add_location(cJSON_AddArrayToObject(result, "locations"), finding);
        cJSON *related = cJSON_AddArrayToObject(result, "relatedLocations");
        const cJSON *notes[MOST_NOTES + 1];
        find_notes(finding, notes);
        for (const cJSON **note = notes; *note; note++)
            add_location(related, *note);
    }
    return sarif;
}
