/* `hostwarp check`. */
#include "base/debug.h"
#include "cli/cards.h"
#include "cli/check/findings.h"
#include "cli/failures.h"
#include "cli/launch.h"
#include "cli/layout.h"
#include "cli/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

static const char *json_path, *sarif_path, *only, *suppressions_path, *no_defaults;

static const char *check_kinds(const char *list)
{
    return findings_kinds_in(list) ? NULL : "one or more, with commas between, of"
#define KIND(id, name, summary) " " name
#include "base/finding.def"
#undef KIND
        ;
}

static bool read_default_rules(struct words *rules)
{
    const struct layout *layout = layout_find();
    if (!layout)
        return false;
    const char *hook = layout->build_hook;
    char *path = text_format("%.*sdefault.supp", (int)(basename(hook) - hook), hook);
    bool good = findings_read_rules(path, rules);
    free(path);
    return good;
}

/* Before the run, so that a bad path does not cost one. */
static bool open_report(const char *path, FILE **file)
{
    *file = path ? fopen(path, "we") : NULL;
    if (path && !*file)
        hw_message("cannot write %s: %s", path, strerror(errno));
    return !path || *file;
}

/* Takes the tree. */
static bool write_report(const char *path, FILE *file, cJSON *tree)
{
    char *text = must_have(cJSON_Print(tree));
    bool written = !file || fprintf(file, "%s\n", text) > 0;
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        hw_message("cannot write %s: %s", path, strerror(errno));
    free(text);
    cJSON_Delete(tree);
    return written;
}

static bool write_rules(const struct words *rules, FILE *file)
{
    for (size_t i = 0; i < rules->count; i++)
        (void)fprintf(file, "%s\n", rules->items[i]);
    if (fflush(file) == 0 && !ferror(file))
        return true;
    hw_message("cannot write a temporary file: %s", strerror(errno));
    return false;
}

static cJSON *run_program(char **command_line, const struct words *rules, int *status,
                          bool *complete)
{
    struct scratch log = {0}, rules_copy = {0};
    cJSON *findings = NULL;
    if (scratch_create(&log, "HOSTWARP_CHECK_LOG") &&
        scratch_create(&rules_copy, "HOSTWARP_CHECK_RULES") &&
        write_rules(rules, rules_copy.file)) {
        char *kinds = text_format("%u", only ? findings_kinds_in(only) : UINT32_MAX);
        text_set_variable("HOSTWARP_CHECK_KINDS", kinds);
        free(kinds);
        *complete = failures_watch(command_line, status);
        findings = findings_read(log.file);
    }
    scratch_remove(&log);
    scratch_remove(&rules_copy);
    return findings;
}

static int check(char **command_line)
{
    static struct words rules;
    static FILE *json, *sarif;
    if ((!no_defaults && !read_default_rules(&rules)) ||
        (suppressions_path && !findings_read_rules(suppressions_path, &rules)) ||
        !open_report(json_path, &json) || !open_report(sarif_path, &sarif))
        return EXIT_USAGE;
    int status = EXIT_CANNOT_EXECUTE;
    bool complete = false;
    cJSON *findings =
        launch_prepare() ? run_program(command_line, &rules, &status, &complete) : NULL;
    if (!findings)
        return status;
    int suppressed = findings_suppress(findings, &rules);
    int count = cJSON_GetArraySize(findings);
    findings_print(findings, stderr);
    if (count > 0)
        hw_message("%d finding%s, and %d suppressed", count, count == 1 ? "" : "s", suppressed);

    bool written = write_report(sarif_path, sarif, findings_as_sarif(findings));
    cJSON *report = json_object();
    cJSON_AddNumberToObject(report, "version", FORMAT_VERSION);
    cJSON_AddNumberToObject(report, "exit_status", status);
    cJSON_AddBoolToObject(report, "complete", complete);
    cJSON_AddNumberToObject(report, "suppressed", suppressed);
    cJSON_AddItemToObject(report, "findings", findings);
    written &= write_report(json_path, json, report);
    return status == 0 && (count > 0 || !complete || !written) ? EXIT_FAILURE : status;
}

static const struct cli_option check_options[] = {
    {"json", "FILE", "also write the findings as JSON", .result = &json_path},
    {"sarif", "FILE", "also write them as SARIF, for code review", .result = &sarif_path},
    {"only", "KINDS", "look for these kinds alone, with commas between", .result = &only,
     .check = check_kinds},
    {"suppressions", "FILE", "leave out the findings that its rules match",
     .result = &suppressions_path},
    {"no-default-suppressions", NULL, "also list the harmless races in CUDA's own headers",
     .result = &no_defaults},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = "PROGRAM [ARGUMENT...]",
    .operand_kind = OPERANDS_COMMAND,
    .summary = "run a program and find the bugs that a GPU hides",
    .description =
        "Runs a CUDA program and its children as `run` does, and then lists bad accesses,\n"
        "races, misused barriers, deadlocks, leaks and ignored errors. Build with\n"
        "-lineinfo for source lines. The exit status is the program's own, or 1 if that\n"
        "is 0 and there are findings, or a kernel has faulted or could not run.\n",
    .options = {check_options, card_options, launch_options},
    .main = check,
};
