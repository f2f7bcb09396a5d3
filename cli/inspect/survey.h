/* Examines a program and its libraries without running them. The findings form a JSON tree, which
 * docs/running.md describes. */
#ifndef HOSTWARP_CLI_INSPECT_SURVEY_H
#define HOSTWARP_CLI_INSPECT_SURVEY_H

#include "base/elf_file.h"
#include "cli/json.h"
#include "cli/text.h"
#include "emu/device/card.h"
#include "ptx/fatbin.h"

/* What is lacking: something that a run may never reach, or something that stops any run. */
enum gap { GAP_KERNEL = 1, GAP_CALL = 2, GAP_FATAL = 4 };

/* What holds for all the files of a program or a package. */
struct survey {
    struct emu_card card;
    bool names_card, is_package;
    bool print_ptx; /* write each module's PTX to standard output */
    cJSON *problems;
    unsigned gaps;
    size_t good_kernels;
};

/* One file under examination. */
struct subject {
    const char *path;
    struct elf_file file;
    struct survey *survey;
    struct ptx_fatbin_units *modules;
    size_t module_count;
    cJSON *findings;
};

/* Records what is lacking. The text follows the file's name. */
void subject_gap(const struct subject *subject, enum gap gap, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define subject_problem(subject, ...) subject_gap(subject, GAP_FATAL, __VA_ARGS__)
void subject_lacks_call(const struct subject *subject, const char *name);

/* Adds the paths of a package's libraries. False if that Python has no such package. */
bool survey_find_package(const char *python, const char *name, struct words *libraries);
/* Fills in the subject's modules, which last as long as the process. */
void survey_find_modules(struct subject *subject);

/* Each adds its members to the findings, and returns whether the file has anything of its kind. */
bool survey_calls(const struct subject *subject);
bool survey_modules(const struct subject *subject);
/* Adds to `others` the paths of the libraries that the file would load, other than NVIDIA's. */
void survey_dependencies(const struct subject *subject, struct words *others);
/* For NVIDIA's libraries other than the runtime: whether we stand in for what the file imports. */
bool survey_gpu_libraries(const struct subject *subject);

/* Writes the findings as text. A package's are too many for more than a summary. */
void survey_print(const cJSON *report, const struct survey *survey);

#endif
