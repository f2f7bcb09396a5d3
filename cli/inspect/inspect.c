/* `hostwarp inspect`. */
#include "base/debug.h"
#include "base/x86/elf.h"
#include "cli/cards.h"
#include "cli/inspect/survey.h"
#include "cli/layout.h"
#include "emu/device/card_choice.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *as_json, *as_ptx, *python;

void subject_gap(const struct subject *subject, enum gap gap, const char *format, ...)
{
    /* A package seldom needs all of its libraries. */
    subject->survey->gaps |= gap == GAP_FATAL && subject->survey->is_package ? GAP_CALL : gap;
    char *text = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        must_have(NULL);
    va_end(args);
    char *problem = text_format("%s %s", subject->path, text);
    json_add_once(subject->survey->problems, problem);
    free(problem);
    free(text);
}

void subject_lacks_call(const struct subject *subject, const char *name)
{
    json_add_once(json_member(subject->findings, "unsupported_calls"), name);
    if (subject->survey->is_package) /* It has hundreds, which few of its users reach. */
        subject->survey->gaps |= GAP_CALL;
    else
        subject_gap(subject, GAP_CALL, "calls %s, which is not supported", name);
}

/* Says why not, or else maps the file. */
static const char *open_subject(struct subject *subject)
{
    struct elf_bytes bytes;
    if (!elf_map(subject->path, &bytes))
        return errno == EINVAL ? "it is not a regular file" : strerror(errno);
    const char *obstacle = NULL;
    if (!elf_open(&subject->file, bytes))
        obstacle = "it is not a 64-bit ELF program or library, or is damaged";
    else if (subject->file.header->e_machine != ELF_MACHINE)
        obstacle = "it is not for " ELF_MACHINE_NAME;
    else if (subject->file.header->e_type != ET_EXEC && subject->file.header->e_type != ET_DYN)
        obstacle = "it is not linked; inspect the program or library that is made from it";
    else if (subject->file.section_count == 0)
        obstacle = "it has no section table";
    if (obstacle)
        elf_unmap(bytes);
    return obstacle;
}

/* A file without CUDA is left out of the list. */
static void survey(struct subject *subject, cJSON *files)
{
    subject->findings = json_object();
    cJSON_AddStringToObject(subject->findings, "path", subject->path);
    bool has_cuda = survey_calls(subject);
    has_cuda |= survey_gpu_libraries(subject);
    has_cuda |= survey_modules(subject);
    if (has_cuda)
        cJSON_AddItemToArray(files, subject->findings);
    else
        cJSON_Delete(subject->findings);
}

static void choose_card(struct survey *all, const struct subject *subjects, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += subjects[i].module_count;
    struct ptx_fatbin_units *modules = must_have(calloc(total + 1, sizeof *modules));
    total = 0;
    for (const struct subject *subject = subjects; subject < subjects + count; subject++)
        for (size_t i = 0; i < subject->module_count; i++)
            modules[total++] = subject->modules[i];
    emu_card_choose(modules, total, &all->card);
    free(modules);
}

static void survey_all(struct survey *all, const struct words *paths, cJSON *files)
{
    static struct subject *subjects;
    subjects = must_have(calloc(paths->count + 1, sizeof *subjects));
    size_t count = 0;
    for (size_t i = 0; i < paths->count; i++) {
        subjects[count] = (struct subject){.path = paths->items[i], .survey = all};
        const char *obstacle = open_subject(&subjects[count]);
        if (!obstacle)
            survey_find_modules(&subjects[count++]);
        else if (!all->is_package)
            subject_problem(&subjects[count], "cannot be inspected: %s", obstacle);
    }
    if (!all->names_card)
        choose_card(all, subjects, count);
    for (size_t i = 0; i < count; i++)
        survey(&subjects[i], files);
}

/* A wheel puts this command into a virtual environment, which need not be active. */
static const char *default_python(void)
{
    static char *beside;
    const struct layout *layout = layout_find();
    const char *command = layout ? layout->command : "";
    beside = text_format("%.*s../pyvenv.cfg", (int)(basename(command) - command), command);
    if (access(beside, F_OK) != 0)
        return "python3";
    memcpy(strstr(beside, "../pyvenv.cfg"), "python3", sizeof "python3");
    return beside;
}

/* Lists a program and its libraries, or else a package's. */
static bool find_files(struct subject *program, struct words *paths)
{
    const char *obstacle = open_subject(program);
    if (!obstacle) {
        words_add(paths, program->path);
        survey_dependencies(program, paths);
        elf_unmap(program->file.bytes);
        return true;
    }
    struct stat file;
    bool is_file = stat(program->path, &file) == 0 && !S_ISDIR(file.st_mode);
    if (!is_file && survey_find_package(python ?: default_python(), program->path, paths))
        return program->survey->is_package = true;
    hw_message("cannot inspect %s: %s%s", program->path, obstacle,
               is_file || strchr(program->path, '/') ? "" : ", nor is it a package of that Python");
    return false;
}

static const char *verdict_of(const struct survey *all)
{
    if (all->gaps & GAP_FATAL || (all->gaps & GAP_KERNEL && !all->good_kernels))
        return "cannot run";
    return all->gaps & GAP_KERNEL ? "some kernels cannot run"
           : all->gaps            ? "some calls are not supported"
                                  : "can run";
}

static int inspect(char **operands)
{
    if (as_json && as_ptx) {
        hw_message("--json and --ptx exclude each other");
        return EXIT_USAGE;
    }
    static struct words paths;
    static cJSON *report;
    static struct survey all;
    all = (struct survey){card_chosen(), card_is_named(), .print_ptx = as_ptx};
    report = json_object();
    cJSON_AddStringToObject(report, "program", operands[0]);
    all.problems = cJSON_AddArrayToObject(report, "problems");
    struct subject program = {.path = operands[0], .survey = &all};
    if (!find_files(&program, &paths))
        return EXIT_USAGE;
    /* For demangle. Without it, names stay as they are. */
    dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_GLOBAL);
    cJSON *files = cJSON_AddArrayToObject(report, "files");
    survey_all(&all, &paths, files);
    if (!files->child) {
        subject_problem(&program, "has no CUDA code; if it opens a library that has, inspect that");
        all.gaps |= GAP_FATAL;
    }
    cJSON_AddStringToObject(report, "card", all.card.id);
    cJSON_AddBoolToObject(report, "runs", !all.gaps);
    cJSON_AddStringToObject(report, "verdict", verdict_of(&all));

    if (as_json)
        json_print(report);
    else if (!as_ptx)
        survey_print(report, &all);
    for (const cJSON *problem = all.problems->child; as_ptx && problem; problem = problem->next)
        hw_message("%s", problem->valuestring);
    return all.gaps ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct cli_option options[] = {
    {"json", NULL, "print the findings as JSON", .result = &as_json},
    {"ptx", NULL, "print the PTX that would run, instead of the findings", .result = &as_ptx},
    {"python", "PROGRAM", "the Python whose package it is (default: python3)", .result = &python},
    {0},
};

const struct command inspect_command = {
    .name = "inspect",
    .operands = "PROGRAM|PACKAGE",
    .operand_kind = OPERANDS_ONE,
    .summary = "say whether a program or package can run here, and what it lacks",
    .description =
        "Reads a program or shared library with those that it is linked with, or the\n"
        "libraries of a Python package, and runs none of them. Lists the CUDA runtime,\n"
        "targets and kernels, and each call or instruction that hostwarp lacks. The exit\n"
        "status is 0 if nothing is lacking, 1 if something is, and 2 if it cannot be read.\n",
    .options = {card_options, options},
    .main = inspect,
};
