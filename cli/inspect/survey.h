/* Examines a program and its libraries without running them. The findings form a JSON tree, which
 * docs/inspecting.md describes. */
#ifndef HOSTWARP_CLI_INSPECT_SURVEY_H
#define HOSTWARP_CLI_INSPECT_SURVEY_H

#include "base/elf_file.h"
#include "cli/json.h"
#include "cli/text.h"
#include "emu/device/card.h"

/* One file under examination. */
struct subject {
    const char *path;
    struct elf_file file;
    const struct emu_card *card;
    bool print_ptx;  /* write each module's PTX to standard output */
    cJSON *findings; /* of this file */
    cJSON *problems; /* of all files */
};

/* Records something that would stop the program. The text follows the file's name. */
void subject_problem(const struct subject *subject, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Each adds its members to the findings, and returns whether the file has anything of its kind. */
bool survey_calls(const struct subject *subject);
bool survey_modules(const struct subject *subject);
/* Adds to `others` the paths of the libraries that the file would load, other than NVIDIA's. */
void survey_dependencies(const struct subject *subject, struct words *others);
/* For NVIDIA's libraries other than the runtime: whether we stand in for what the file imports. */
bool survey_gpu_libraries(const struct subject *subject);

/* Writes the findings as text. */
void survey_print(const cJSON *report);

#endif
