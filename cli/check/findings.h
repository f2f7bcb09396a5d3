/* Findings as a JSON array, in the form that `--json` writes; see docs/check.md. */
#ifndef HOSTWARP_CLI_CHECK_FINDINGS_H
#define HOSTWARP_CLI_CHECK_FINDINGS_H

#include "base/finding.h"
#include "cli/json.h"
#include "cli/text.h"

#include <stdint.h>
#include <stdio.h>

extern const struct finding_name {
    const char *name, *summary;
} finding_names[FINDING_KIND_COUNT];

/* Reads a log, and folds the findings that are alike in kind, kernel and places. */
cJSON *findings_read(FILE *log);
/* The rules are those of base/suppression.h. Returns how many findings it has removed. */
int findings_suppress(cJSON *findings, const struct words *rules);

/* rules.c. The first returns a bit for each kind, or 0 if a word names none. */
uint32_t findings_kinds_in(const char *list);
bool findings_read_rules(const char *path, struct words *rules);

/* output.c */
void findings_print(const cJSON *findings, FILE *out);
cJSON *findings_as_sarif(const cJSON *findings);

#endif
