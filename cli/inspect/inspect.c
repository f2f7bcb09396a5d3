/* `hostwarp inspect`. */
#include "base/debug.h"
#include "base/x86/elf.h"
#include "cli/cards.h"
#include "cli/inspect/survey.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *as_json, *as_ptx;

void subject_problem(const struct subject *subject, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        must_have(NULL);
    va_end(args);
    char *problem = text_format("%s %s", subject->path, text);
    json_add_once(subject->problems, problem);
    free(problem);
    free(text);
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
    elf_unmap(subject->file.bytes);
}

static void survey_all(struct subject *program, cJSON *files)
{
    struct words libraries = {0};
    survey_dependencies(program, &libraries);
    survey(program, files);
    for (size_t i = 0; i < libraries.count; i++) {
        struct subject library = *program;
        library.path = libraries.items[i];
        const char *obstacle = open_subject(&library);
        if (obstacle)
            subject_problem(&library, "cannot be inspected: %s", obstacle);
        else
            survey(&library, files);
    }
    words_release(&libraries);
    if (!files->child)
        subject_problem(program, "has no CUDA code; if it opens a library that has, inspect that");
}

static int inspect(char **operands)
{
    if (as_json && as_ptx) {
        hw_message("--json and --ptx exclude each other");
        return EXIT_USAGE;
    }
    struct emu_card card = card_chosen();
    struct subject program = {.path = operands[0], .card = &card, .print_ptx = as_ptx};
    const char *obstacle = open_subject(&program);
    if (obstacle) {
        hw_message("cannot inspect %s: %s", program.path, obstacle);
        return EXIT_USAGE;
    }
    dlopen("libstdc++.so.6",
           RTLD_LAZY | RTLD_GLOBAL); /* for demangle; names stay as they are without */

    cJSON *report = json_object();
    cJSON_AddStringToObject(report, "program", program.path);
    cJSON_AddStringToObject(report, "card", card.id);
    program.problems = cJSON_AddArrayToObject(report, "problems");
    survey_all(&program, cJSON_AddArrayToObject(report, "files"));
    bool runs = !program.problems->child;
    cJSON_AddBoolToObject(report, "runs", runs);

    if (as_json)
        json_print(report);
    else if (!as_ptx)
        survey_print(report);
    for (const cJSON *problem = program.problems->child; as_ptx && problem; problem = problem->next)
        hw_message("%s", problem->valuestring);
    cJSON_Delete(report);
    return runs ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct cli_option options[] = {
    {"json", NULL, "print the findings as JSON", .result = &as_json},
    {"ptx", NULL, "print the PTX that would run, instead of the findings", .result = &as_ptx},
    {0},
};

const struct command inspect_command = {
    .name = "inspect",
    .operands = "PROGRAM",
    .operand_kind = OPERANDS_ONE,
    .summary = "say whether a program or library can run here, and what it lacks",
    .description =
        "Reads a program or shared library, and the libraries that it is linked with,\n"
        "without running it. Lists its CUDA runtime, targets and kernels, and each call\n"
        "or instruction that hostwarp lacks. The exit status is 0 if nothing is lacking,\n"
        "1 if something is, and 2 if the file cannot be read.\n",
    .options = {card_options, options},
    .main = inspect,
};
