/* hostwarp-findings OFFSET TEST: prints one test's findings, from that offset in the log of the
 * `hostwarp check` that is running. Our plugin for pytest fails the test with this text. */
#include "base/debug.h"
#include "cli/check/findings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_of_test(const cJSON *finding, const char *test)
{
    const cJSON *tests = json_member(finding, "tests");
    for (const cJSON *item = tests ? tests->child : NULL; item; item = item->next) {
        if (strcmp(item->valuestring, test) == 0)
            return true;
    }
    return false;
}

int main(int count, char **words)
{
    static struct words rules;
    const char *log_path = getenv("HOSTWARP_CHECK_LOG"),
               *rules_path = getenv("HOSTWARP_CHECK_RULES");
    if (count != 3 || !log_path || !rules_path) {
        hw_message("this is a part of `hostwarp check`");
        return EXIT_FAILURE;
    }
    FILE *log = fopen(log_path, "re");
    if (!log || fseek(log, strtol(words[1], NULL, 10), SEEK_SET) != 0) {
        hw_message("cannot read %s: %s", log_path, strerror(errno));
        return EXIT_FAILURE;
    }
    cJSON *findings = findings_read(log);
    (void)fclose(log);
    if (!findings_read_rules(rules_path, &rules))
        return EXIT_FAILURE;
    findings_suppress(findings, &rules);
    for (cJSON *finding = findings->child, *next; finding; finding = next) {
        next = finding->next;
        if (!is_of_test(finding, words[2]))
            cJSON_Delete(cJSON_DetachItemViaPointer(findings, finding));
    }
    findings_print(findings, stdout);
    cJSON_Delete(findings);
    return EXIT_SUCCESS;
}
