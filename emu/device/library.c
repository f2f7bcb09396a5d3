/* An image of device code, and why one cannot be used. */
#include "base/origin.h"
#include "emu/device/card_choice.h"
#include "emu/device/lock.h"
#include "emu/device/module.h"
#include "emu/device/verify.h"
#include "emu/exec/routines/table.h"
#include "emu/observer.h"
#include "ptx/fatbin.h"
#include "ptx/resources.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Device functions have addresses that no data can have, and none that another library's has. */
static const uint64_t first_function_base = (uint64_t)1 << 54;
static const uint64_t library_span = (uint64_t)1 << 28;

_Atomic bool emu_lacked_code;

static LIST_HEAD(, emu_library) libraries;
static pthread_cond_t parsed = PTHREAD_COND_INITIALIZER;

struct emu_library *emu_library_create(const void *image, size_t size)
{
    static uint64_t count;
    struct emu_library *library = malloc(sizeof *library);
    if (!library)
        return NULL;
    *library = (struct emu_library){
        .references = 1,
        .image = image,
        .image_size = size,
        .is_wrapper = size == PTX_FATBIN_UNBOUNDED &&
                      strnlen(image, sizeof(uint32_t)) == sizeof(uint32_t) &&
                      *(const uint32_t *)image == PTX_FATBIN_WRAPPER_MAGIC,
        .function_base = first_function_base + count++ * library_span,
    };
    LIST_INSERT_HEAD(&libraries, library, link);
    emu_observer_choose_early();
    EMU_OBSERVE(library_created, library);
    return library;
}

/* The file that holds an image, as the user knows it. */
struct origin {
    const char *name;
    bool is_installed; /* with a Python package, which nobody rebuilds */
};

static struct origin origin_of(const void *image)
{
    const char *path = origin_of_address(image);
    return (struct origin){path ? basename(path) : "a module that the program has loaded",
                           origin_is_package(path)};
}

/* PyTorch and JAX load NVSHMEM whether or not it is used, and it could not work without a GPU. */
static bool has_a_say(const struct emu_library *library)
{
    const char *path = library->is_wrapper ? origin_of_address(library->image) : NULL;
    if (!path || strstr(basename(path), "nvshmem"))
        return false;
    struct ptx_fatbin_units units = ptx_fatbin_units_of(library->image);
    return ptx_fatbin_foresee(&units, 0).outcome != PTX_FATBIN_NO_PTX;
}

void emu_libraries_choose_card(struct emu_card *card, bool tells)
{
    size_t count = 0;
    const struct emu_library *library = NULL;
    LIST_FOREACH(library, &libraries, link)
    count++;
    struct ptx_fatbin_units *modules = calloc(count + 1, sizeof *modules);
    count = 0;
    LIST_FOREACH(library, &libraries, link)
    {
        if (modules && has_a_say(library))
            modules[count++] = ptx_fatbin_units_of(library->image);
    }
    const struct ptx_fatbin_units *reason = emu_card_choose(modules, count, card);
    if (reason && tells) {
        struct ptx_fatbin_choice choice = ptx_fatbin_foresee(reason, card->capability);
        hw_message("emulating the %s, since %s has PTX for compute_%u%s; --device chooses a card",
                   card->id, origin_of(reason->containers[0]).name, choice.target, choice.suffix);
    }
    free(modules);
}

bool emu_libraries_suit(const char *part_of_path, const struct emu_card *card)
{
    enum { ENOUGH = 32 }; /* A look at one can mean unpacking a cubin. */
    unsigned seen = 0, suited = 0;
    for (const struct emu_library *library = LIST_FIRST(&libraries); library && seen < ENOUGH;
         library = LIST_NEXT(library, link)) {
        const char *path = library->is_wrapper ? origin_of_address(library->image) : NULL;
        if (!path || !strstr(path, part_of_path))
            continue;
        struct ptx_fatbin_units units = ptx_fatbin_units_of(library->image);
        struct ptx_fatbin_choice choice = ptx_fatbin_foresee(&units, card->capability);
        seen++;
        suited += choice.outcome == PTX_FATBIN_LOADED && !ptx_choice_has_other_source(&choice);
    }
    return 2 * suited >= seen;
}

static enum status explain_target(const struct emu_card *card, const char *wanted,
                                  const struct ptx_fatbin_choice *choice)
{
    /* A text goes straight to the driver's compiler, which refuses it. */
    enum status status = choice->is_text ? ST_INVALID_PTX : ST_NO_KERNEL_IMAGE;
    struct emu_card other;
    for (unsigned i = 0; emu_card_at(i, &other); i++)
        if (ptx_card_takes(other.capability, choice->target, choice->suffix[0]))
            return report(status,
                          "cannot load %s: its PTX is for sm_%u%s, which the %s (sm_%u) does not "
                          "run; use --device %s (HOSTWARP_DEVICE=%s)",
                          wanted, choice->target, choice->suffix, card->id, card->capability,
                          other.id, other.id);
    return report(status,
                  "cannot load %s: its PTX is for sm_%u%s, which none of our cards runs; rebuild "
                  "it with -arch=sm_%u",
                  wanted, choice->target, choice->suffix, card->capability);
}

/* Machine code runs on the later cards of its own major version. */
static bool card_refuses(const struct emu_card *card, const struct ptx_fatbin_choice *choice)
{
    if (choice->outcome == PTX_FATBIN_NO_PTX)
        return !ptx_card_takes(card->capability, choice->target, choice->suffix[0]) ||
               card->capability / 10 != choice->target / 10;
    return choice->outcome == PTX_FATBIN_NEWER_TARGET;
}

static enum status status_of(enum ptx_status status)
{
    switch (status) {
    case PTX_NO_MEMORY:
        return ST_NO_MEMORY;
    case PTX_NOT_PTX:
        return ST_INVALID_IMAGE;
    case PTX_UNKNOWN_VERSION:
        return ST_UNSUPPORTED_PTX_VERSION;
    default:
        return ST_INVALID_PTX;
    }
}

static enum status explain(const struct emu_library *library, const struct emu_card *card,
                           const char *wanted, const struct ptx_fatbin_choice *choice,
                           const struct ptx_error *error)
{
    uint32_t target = choice->target ? choice->target : card->capability;
    struct origin origin = origin_of(library->image);
    switch (choice->outcome) {
    case PTX_FATBIN_NEWER_TARGET:
        return explain_target(card, wanted, choice);
    case PTX_FATBIN_NO_PTX:
        if (origin.is_installed)
            return report(ST_NO_KERNEL_IMAGE,
                          "cannot load %s: %s has machine code but no PTX; install a build of its "
                          "package that has PTX, as conda-forge's mostly do",
                          wanted, origin.name);
        return report(
            ST_NO_KERNEL_IMAGE,
            "cannot load %s: it was built without PTX; rebuild it under `hostwarp build`, "
            "or add -gencode arch=compute_%u%s,code=compute_%u%s",
            wanted, target, choice->suffix, target, choice->suffix);
    default:
        return report(status_of(error->status), "cannot load %s: %s", wanted, error->text);
    }
}

/* Says what the user can do about PTX that is not the card's own. */
static void describe_cure(struct origin origin, const struct emu_card *card,
                          const struct ptx_fatbin_choice *choice, char *cure, size_t size)
{
    struct emu_card other;
    bool found = false;
    for (unsigned i = 0; !found && emu_card_at(i, &other); i++)
        found = other.capability == choice->target && other.capability != card->capability;
    const char *rebuilding = origin.is_installed || !choice->card_target ? ""
                             : found ? ", or build it under `hostwarp build`"
                                     : "; build it under `hostwarp build`";
    snprintf(cure, size, "%s%s%s", found ? "; use --device " : "", found ? other.id : "",
             rebuilding);
}

/* A file's modules are mostly built alike, so one warning for each is enough. */
static void warn_of_other_ptx(const struct emu_library *library, const struct emu_card *card,
                              const struct ptx_fatbin_choice *choice)
{
    static const char *_Atomic warned[64];
    struct origin origin = origin_of(library->image);
    for (size_t i = 0;; i++) {
        const char *known = NULL;
        if (i < COUNT_OF(warned) && atomic_compare_exchange_strong(&warned[i], &known, origin.name))
            break;
        if (i == COUNT_OF(warned) || known == origin.name)
            return;
    }
    char cure[96];
    describe_cure(origin, card, choice, cure, sizeof cure);
    if (choice->card_target)
        hw_message("%s runs from PTX for compute_%u%s, where the %s would run code built for "
                   "compute_%u%s, so what depends on __CUDA_ARCH__ can differ%s",
                   origin.name, choice->target, choice->suffix, card->id, choice->card_target,
                   choice->card_suffix, cure);
    else
        hw_message("%s runs from PTX for compute_%u%s, which a real %s would refuse%s", origin.name,
                   choice->target, choice->suffix, card->id, cure);
}

struct register_table {
    const struct ptx_module *ptx;
    uint8_t *counts;
};

static void note_registers(const char *name, uint32_t registers, void *context)
{
    const struct register_table *table = context;
    const struct ptx_function *function = ptx_find_function(table->ptx, name);
    if (function)
        table->counts[function->index] = (uint8_t)registers;
}

/* The image may be gone by the first launch. Returns false if memory has run out. */
static bool read_registers(struct emu_library *library, const struct ptx_module *ptx,
                           const struct emu_card *card, uint32_t target)
{
    free(library->registers);
    if (!(library->registers = calloc(ptx->function_count + 1, sizeof *library->registers)))
        return false;
    struct register_table table = {ptx, library->registers};
    library->has_older_cubin =
        !ptx_image_registers(library->image, library->image_size, card->capability, note_registers,
                             &table) &&
        ptx_image_registers(library->image, library->image_size, target, note_registers, &table);
    return true;
}

/* Needs no lock. */
static enum status load(struct emu_library *library, const struct emu_card *card,
                        const char *wanted, struct ptx_module **ptx, struct jit_module **jit)
{
    struct ptx_fatbin_choice choice = {0};
    struct ptx_error error = {0};
    *ptx = ptx_image_load(library->image, library->image_size, card->capability, &choice, &error);
    if (choice.is_text && !emu_verify_module(*ptx, card->capability, &error))
        choice.outcome = PTX_FATBIN_FAILED;
    if (library->error && choice.outcome == PTX_FATBIN_FAILED)
        *library->error = error;
    bool is_newer = choice.outcome == PTX_FATBIN_NEWER_TARGET;
    if (*ptx && (choice.outcome == PTX_FATBIN_LOADED || (is_newer && !emu_card_is_named()))) {
        library->has_other_target = choice.card_target;
        if (is_newer || ptx_choice_has_other_source(&choice))
            warn_of_other_ptx(library, card, &choice);
        EMU_OBSERVE(library_parsed, library, *ptx, card);
        if (!read_registers(library, *ptx, card, choice.target)) {
            ptx_module_release(*ptx);
            return ST_NO_MEMORY;
        }
        return (*jit = jit_module_create(*ptx, &emu_routines)) ? ST_OK : ST_NO_MEMORY;
    }
    if (*ptx)
        ptx_module_release(*ptx);
    library->card_refuses = card_refuses(card, &choice);
    if (!library->card_refuses && error.status != PTX_MALFORMED)
        failure_log("cannot load %s", wanted);
    if (!library->card_refuses &&
        (choice.outcome == PTX_FATBIN_NO_PTX || error.status == PTX_UNSUPPORTED))
        emu_lacked_code = true;
    return explain(library, card, wanted, &choice, &error);
}

enum status emu_library_parse(struct emu_library *library, const char *wanted)
{
    EMU_ASSERT_LOCKED();
    if (library->ptx || library->failure != ST_OK)
        return library->failure;
    struct emu_device *device = NULL;
    TRY(emu_device_find(0, &device));
    emu_library_retain(library);
    while (library->parsing)
        emu_lock_wait(&parsed);
    enum status status = library->failure;
    if (!library->ptx && status == ST_OK) {
        struct ptx_module *ptx = NULL;
        struct jit_module *jit = NULL;
        library->parsing = true;
        emu_unlock();
        status = load(library, &device->card, wanted, &ptx, &jit);
        emu_lock();
        library->parsing = false;
        library->ptx = jit ? ptx : NULL;
        library->jit = jit;
        library->failure = status == ST_NO_MEMORY ? ST_OK : status;
        pthread_cond_broadcast(&parsed);
    }
    if (library->unloaded)
        status = ST_INVALID_HANDLE;
    emu_library_release(library);
    return status;
}

void emu_library_unload(struct emu_library *library)
{
    EMU_ASSERT_LOCKED();
    library->unloaded = true;
    LIST_REMOVE(library, link);
    while (library->parsing)
        emu_lock_wait(&parsed);
    library->failure = ST_INVALID_HANDLE;
    for (struct emu_module *module = LIST_FIRST(&library->modules), *next; module; module = next) {
        next = LIST_NEXT(module, link);
        emu_module_unload(module);
    }
    emu_library_release(library);
}

void emu_library_retain(struct emu_library *library)
{
    library->references++;
}

void emu_library_release(struct emu_library *library)
{
    if (--library->references)
        return;
    for (uint32_t i = 0; library->managed && i < library->ptx->variable_count; i++)
        if (library->managed[i])
            emu_memory_free(library->managed[i]);
    free((void *)library->managed);
    if (library->jit)
        jit_module_release(library->jit);
    free(library->registers);
    EMU_OBSERVE(library_released, library);
    free(library);
}
