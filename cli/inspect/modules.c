/* Finds a file's fat binaries, and checks their kernels as a launch would. */
#include "base/debug.h"
#include "base/demangle.h"
#include "base/origin.h"
#include "cli/inspect/survey.h"
#include "ptx/fatbin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRAPPER_SECTION ".nvFatBinSegment"
#define UNIT_SECTION "__nv_relfatbin" /* the units of separate compilation */

static bool is_service(const char *name)
{
    static const char *const services[] = {
#define LANE_ROUTINE(name)
#define WARP_ROUTINE(name)
#define ROUTINE(name)
#define SERVICE(ptx, name) #ptx,
#include "jit/routines.def"
        NULL,
    };
    for (const char *const *service = services; *service; service++) {
        if (strcmp(*service, name) == 0)
            return true;
    }
    return false;
}

struct kernel_survey {
    const struct subject *subject;
    cJSON *unsupported;
};

static void note_gap(const struct ptx_gap *gap, void *context)
{
    const struct kernel_survey *survey = context;
    for (const cJSON *item = survey->unsupported->child; item; item = item->next) {
        if (strcmp(json_text(item, "what"), gap->what) == 0)
            return;
    }
    cJSON *item = json_append_object(survey->unsupported);
    cJSON_AddStringToObject(item, "what", gap->what);
    cJSON_AddNumberToObject(item, "ptx_line", gap->line);
    subject_gap(survey->subject, GAP_KERNEL, "has a kernel that uses %s, which is not supported",
                gap->what);
}

static void survey_kernel(const struct subject *subject, struct ptx_module *module,
                          const struct ptx_function *entry, cJSON *findings)
{
    char *name = demangle(entry->name);
    cJSON_AddStringToObject(findings, "name", name ? name : entry->name);
    cJSON_AddStringToObject(findings, "symbol", entry->name);
    free(name);
    struct kernel_survey survey = {subject, cJSON_AddArrayToObject(findings, "unsupported")};
    struct ptx_error error = {0};
    const struct ptx_kernel *kernel = ptx_kernel_gaps(module, entry, note_gap, &survey, &error);
    if (!kernel) {
        subject_gap(subject, GAP_KERNEL, "has a kernel that cannot be read, %s: %s", entry->name,
                    error.text);
        return;
    }
    cJSON_AddNumberToObject(findings, "static_shared_bytes", kernel->static_shared);
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct ptx_function *function = kernel->functions[i];
        if (!function->defined && !is_service(function->name))
            note_gap(&(struct ptx_gap){.what = function->name, .line = function->line}, &survey);
    }
    subject->survey->good_kernels += !survey.unsupported->child;
}

static void note_targets(cJSON *findings, const void *container, size_t size)
{
    struct ptx_fatbin_cursor cursor;
    struct ptx_error error; /* loading has reported it */
    if (!ptx_fatbin_open(&cursor, container, size, &error))
        return;
    for (struct ptx_fatbin_entry entry; ptx_fatbin_next(&cursor, &entry, &error);) {
        if (entry.kind != PTX_FATBIN_PTX && entry.kind != PTX_FATBIN_SASS)
            continue;
        char *target = text_format("%s_%u%s", entry.kind == PTX_FATBIN_PTX ? "compute" : "sm",
                                   entry.target, entry.suffix);
        json_add_once(json_member(findings, "targets"), target);
        free(target);
    }
}

static void note_newer_target(const struct subject *subject, const struct ptx_fatbin_choice *choice)
{
    struct emu_card card;
    unsigned index = 0;
    while (emu_card_at(index, &card) &&
           !ptx_card_takes(card.capability, choice->target, choice->suffix[0]))
        index++;
    bool found = emu_card_at(index, &card);
    subject_gap(subject, GAP_KERNEL, "has PTX for compute_%u%s, which the %s cannot take; %s%s",
                choice->target, choice->suffix, subject->survey->card.id,
                found ? "use --device " : "rebuild it for an older target", found ? card.id : "");
}

static void add_target(cJSON *findings, const char *name, uint32_t target, const char *suffix)
{
    char *text = text_format("compute_%u%s", target, suffix);
    cJSON_AddItemToObject(findings, name, target ? cJSON_CreateString(text) : cJSON_CreateNull());
    free(text);
}

static void note_lack_of_ptx(const struct subject *subject)
{
    if (strcmp(elf_soname(&subject->file), "libtorch_cuda.so") == 0) {
        subject_gap(subject, GAP_KERNEL,
                    "has modules without PTX, so PyTorch's own operators run on its CPU kernels");
        subject->survey->good_kernels++;
    } else {
        subject_gap(subject, GAP_KERNEL, "has a module without PTX; %s",
                    origin_is_package(subject->path)
                        ? "install a build that has PTX, as conda-forge's mostly do"
                        : "rebuild it under 'hostwarp build'");
    }
}

static void survey_module(const struct subject *subject, struct ptx_fatbin_units units)
{
    cJSON *findings = json_append_object(json_member(subject->findings, "modules"));
    cJSON_AddArrayToObject(findings, "targets");
    for (uint32_t i = 0; i < units.count; i++)
        note_targets(findings, units.containers[i], units.sizes[i]);
    cJSON *kernels = cJSON_AddArrayToObject(findings, "kernels");

    struct ptx_fatbin_choice choice;
    struct ptx_error error = {0};
    struct ptx_module *module = ptx_fatbin_load(units.containers, units.sizes, units.count,
                                                subject->survey->card.capability, &choice, &error);
    if (choice.outcome == PTX_FATBIN_FAILED)
        subject_gap(subject, GAP_KERNEL, "has a fat binary that cannot be read: %s", error.text);
    else if (choice.outcome == PTX_FATBIN_NO_PTX)
        note_lack_of_ptx(subject);
    bool is_refused = choice.outcome == PTX_FATBIN_NEWER_TARGET && subject->survey->names_card;
    if (is_refused)
        note_newer_target(subject, &choice);
    add_target(findings, "chosen", module ? choice.target : 0, choice.suffix);
    add_target(findings, "card_source", choice.card_target, choice.card_suffix);
    if (!module)
        return;

    size_t good_before = subject->survey->good_kernels;
    for (uint32_t i = 0; subject->survey->print_ptx && i < module->unit_count; i++)
        fwrite(module->units[i].text, 1, module->units[i].length, stdout);
    for (uint32_t i = 0; i < module->function_count; i++) {
        const struct ptx_function *function = module->functions[i];
        if (function->is_kernel && function->defined)
            survey_kernel(subject, module, function, json_append_object(kernels));
    }
    if (is_refused)
        subject->survey->good_kernels = good_before;
    ptx_module_release(module);
}

/* A wrapper of version 2 stands for the units that were linked, but lists them only once the
 * program has started. Each unit has a wrapper of its own, so they are collected from those. */
void survey_find_modules(struct subject *subject)
{
    const struct elf_file *file = &subject->file;
    struct elf_bytes wrappers = elf_section(file, WRAPPER_SECTION);
    struct elf_bytes unit_section = elf_section(file, UNIT_SECTION);
    struct ptx_fatbin_wrapper wrapper;
    size_t most = wrappers.size / sizeof wrapper + 1;
    /* The units to be linked come first in these, and the others from `most` on. */
    const void **units = must_have(calloc(2 * most, sizeof(*units)));
    size_t *sizes = must_have(calloc(2 * most, sizeof(*sizes)));
    subject->modules = must_have(calloc(most, sizeof(*subject->modules)));
    uint32_t unit_count = 0;

    for (size_t at = 0; at + sizeof wrapper <= wrappers.size; at += sizeof wrapper) {
        memcpy(&wrapper, wrappers.data + at, sizeof wrapper);
        if (wrapper.magic == PTX_FATBIN_WRAPPER_MAGIC && wrapper.version == 2)
            continue;
        struct elf_bytes container =
            elf_follow(file, elf_section_address(file, WRAPPER_SECTION) + at +
                                 offsetof(struct ptx_fatbin_wrapper, container));
        if (wrapper.magic != PTX_FATBIN_WRAPPER_MAGIC || !container.data) {
            subject_problem(subject, "has a damaged list of fat binaries");
        } else if ((uintptr_t)container.data - (uintptr_t)unit_section.data < unit_section.size) {
            units[unit_count] = container.data;
            sizes[unit_count++] = container.size;
        } else {
            size_t own = most + subject->module_count;
            units[own] = container.data;
            sizes[own] = container.size;
            subject->modules[subject->module_count++] =
                (struct ptx_fatbin_units){units + own, sizes + own, 1};
        }
    }
    /* With no units, this only keeps the two arrays in sight. */
    subject->modules[subject->module_count] = (struct ptx_fatbin_units){units, sizes, unit_count};
    subject->module_count += unit_count > 0;
}

bool survey_modules(const struct subject *subject)
{
    cJSON_AddArrayToObject(subject->findings, "modules");
    for (size_t i = 0; i < subject->module_count; i++)
        survey_module(subject, subject->modules[i]);
    return subject->module_count > 0;
}
