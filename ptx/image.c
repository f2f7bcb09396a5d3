/* Chooses the PTX of a fat binary that suits a card, and makes a module of it. */
#include "ptx/cubin.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

bool ptx_card_takes(uint32_t capability, uint32_t target, char suffix)
{
    if (suffix == 'a')
        return target == capability;
    return target <= capability && (suffix != 'f' || target / 10 == capability / 10);
}

/* Machine code runs only within its major version. */
bool ptx_card_runs(uint32_t capability, const struct ptx_fatbin_entry *entry)
{
    return entry->kind == PTX_FATBIN_SASS && entry->target / 10 == capability / 10 &&
           ptx_card_takes(capability, entry->target, entry->suffix[0]);
}

/* Higher is better. Among what the card takes, the newest and most specific wins, as on a GPU.
 * Among the rest it is the oldest and plainest, which needs the least that we may lack. */
static int64_t merit(const struct ptx_fatbin_entry *entry, uint32_t capability)
{
    int64_t rank = 3 * (int64_t)entry->target + (entry->suffix[0] != 0) + (entry->suffix[0] == 'a');
    return ptx_card_takes(capability, entry->target, entry->suffix[0]) ? rank : -rank - 1;
}

static void consider(struct ptx_fatbin_entry *best, const struct ptx_fatbin_entry *entry,
                     uint32_t capability)
{
    if (!best->payload || merit(entry, capability) > merit(best, capability))
        *best = *entry;
}

/* The PTX for the target and suffix of `wanted`, if the container has it. */
static bool find_ptx(struct ptx_fatbin_cursor cursor, struct ptx_fatbin_entry wanted,
                     struct ptx_fatbin_entry *found)
{
    struct ptx_error error;
    for (struct ptx_fatbin_entry entry; ptx_fatbin_next(&cursor, &entry, &error);) {
        if (entry.kind == PTX_FATBIN_PTX && entry.target == wanted.target &&
            entry.suffix[0] == wanted.suffix[0]) {
            *found = entry;
            return true;
        }
    }
    return false;
}

/* Machine code for sm_86 may have been made from PTX for compute_80. */
static struct ptx_fatbin_entry source_of(struct ptx_fatbin_entry sass)
{
    struct ptx_error error;
    char *bytes = ptx_fatbin_unpack(&sass, &(size_t){0}, &error);
    uint32_t target =
        bytes ? ptx_cubin_source_target((struct elf_bytes){(uint8_t *)bytes, sass.unpacked_size})
              : 0;
    free(bytes);
    return target && target != sass.target ? (struct ptx_fatbin_entry){.target = target} : sass;
}

static struct ptx_fatbin_choice choice_of(const struct ptx_fatbin_entry *entry, uint32_t capability)
{
    struct ptx_fatbin_choice choice = {
        .outcome = PTX_FATBIN_NO_PTX, .target = entry->target, .suffix = {entry->suffix[0]}};
    if (entry->kind == PTX_FATBIN_PTX)
        choice.outcome = ptx_card_takes(capability, entry->target, entry->suffix[0])
                             ? PTX_FATBIN_LOADED
                             : PTX_FATBIN_NEWER_TARGET;
    return choice;
}

/* A card prefers machine code to any PTX. So `ptx` becomes the source of that code if the container
 * has it, and otherwise stands in for the code, however new it is. */
static struct ptx_fatbin_choice follow_machine_code(struct ptx_fatbin_cursor container,
                                                    struct ptx_fatbin_entry sass,
                                                    struct ptx_fatbin_entry *ptx)
{
    struct ptx_fatbin_choice choice = {.outcome = PTX_FATBIN_LOADED};
    if (!find_ptx(container, sass, ptx)) {
        /* Machine code is never made from newer PTX, which saves unpacking it. */
        struct ptx_fatbin_entry source = ptx->target > sass.target ? sass : source_of(sass);
        if (!find_ptx(container, source, ptx)) {
            choice.card_target = source.target;
            choice.card_suffix[0] = source.suffix[0];
        }
    }
    choice.target = ptx->target;
    choice.suffix[0] = ptx->suffix[0];
    return choice;
}

/* A module of several units has the choice of the one that suits the card least. */
static bool suits_less(const struct ptx_fatbin_choice *a, const struct ptx_fatbin_choice *b)
{
    if (a->outcome != b->outcome)
        return a->outcome == PTX_FATBIN_NEWER_TARGET;
    if (!a->card_target != !b->card_target)
        return a->card_target;
    return a->outcome == PTX_FATBIN_NEWER_TARGET ? a->target > b->target : a->target < b->target;
}

struct selection {
    char **texts;
    size_t *lengths;
    uint32_t count;
    struct ptx_fatbin_choice choice;
    struct ptx_fatbin_entry best_sass;
};

/* NVIDIA's device runtime, which nvcc links in with PTX for its newest target alone. Our device
 * services take its place. */
static bool is_device_runtime(const char *text)
{
    return strstr(text, "\n.visible .func (.param .b32 func_retval0) cudaLaunchDeviceV2(");
}

/* Finds the container's PTX for the card, which has no payload if there is none. `any_sass` is kept
 * at the machine code that is nearest to the card. */
static bool choose_entry(const void *container, size_t size, uint32_t capability,
                         struct ptx_fatbin_entry *ptx, struct ptx_fatbin_entry *any_sass,
                         struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    struct ptx_fatbin_cursor cursor;
    if (!ptx_fatbin_open(&cursor, container, size, error))
        return false;
    const struct ptx_fatbin_cursor start = cursor;
    struct ptx_fatbin_entry sass = {0};
    for (struct ptx_fatbin_entry entry; ptx_fatbin_next(&cursor, &entry, error);) {
        if (entry.kind == PTX_FATBIN_PTX)
            consider(ptx, &entry, capability);
        else if (entry.kind == PTX_FATBIN_SASS)
            consider(any_sass, &entry, capability);
        if (ptx_card_runs(capability, &entry))
            consider(&sass, &entry, capability);
    }
    if (error->status == PTX_OK && ptx->payload)
        *choice = sass.payload ? follow_machine_code(start, sass, ptx) : choice_of(ptx, capability);
    return error->status == PTX_OK;
}

struct ptx_fatbin_choice ptx_fatbin_foresee(const struct ptx_fatbin_units *units,
                                            uint32_t capability)
{
    struct ptx_fatbin_choice worst = {.outcome = PTX_FATBIN_NO_PTX};
    for (uint32_t i = 0; i < units->count; i++) {
        struct ptx_fatbin_entry ptx = {0}, sass = {0};
        struct ptx_fatbin_choice choice;
        struct ptx_error error = {0};
        size_t size = units->sizes ? units->sizes[i] : PTX_FATBIN_UNBOUNDED;
        if (!choose_entry(units->containers[i], size, capability, &ptx, &sass, &choice, &error) ||
            !ptx.payload || (worst.outcome != PTX_FATBIN_NO_PTX && !suits_less(&choice, &worst)))
            continue;
        char *text = units->count > 1 ? ptx_fatbin_unpack(&ptx, &(size_t){0}, &error) : NULL;
        if (!text || !is_device_runtime(text))
            worst = choice;
        free(text);
    }
    return worst;
}

static bool select_unit(struct selection *selection, const void *container, size_t size,
                        bool is_linked, uint32_t capability, struct ptx_error *error)
{
    struct ptx_fatbin_entry best = {0};
    struct ptx_fatbin_choice choice;
    if (!choose_entry(container, size, capability, &best, &selection->best_sass, &choice, error) ||
        !best.payload)
        return error->status == PTX_OK;
    size_t length = 0;
    char *text = ptx_fatbin_unpack(&best, &length, error);
    if (!text || (is_linked && is_device_runtime(text))) {
        free(text);
        return error->status == PTX_OK;
    }
    uint32_t unit = selection->count++;
    if (unit == 0 || suits_less(&choice, &selection->choice))
        selection->choice = choice;
    selection->texts[unit] = text;
    selection->lengths[unit] = length;
    return true;
}

static struct ptx_module *load_containers(const void *const *containers, const size_t *sizes,
                                          uint32_t count, uint32_t capability,
                                          struct ptx_fatbin_entry *sass,
                                          struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    struct selection selection = {.texts = (char **)calloc(count + 1ULL, sizeof(char *)),
                                  .lengths = calloc(count + 1ULL, sizeof(size_t))};
    struct ptx_module *module = NULL;
    *choice = (struct ptx_fatbin_choice){.outcome = PTX_FATBIN_FAILED};
    bool ok = selection.texts && selection.lengths;
    if (!ok)
        ptx_error_set(error, PTX_NO_MEMORY, "out of memory while unpacking PTX");
    for (uint32_t i = 0; ok && i < count; i++)
        ok = select_unit(&selection, containers[i], sizes ? sizes[i] : PTX_FATBIN_UNBOUNDED,
                         count > 1, capability, error);
    if (ok && selection.count == 0)
        *choice = choice_of(&selection.best_sass, capability);
    else if (ok)
        module = ptx_module_parse((const char *const *)selection.texts, selection.lengths,
                                  selection.count, error);
    if (module)
        *choice = selection.choice;
    *sass = selection.best_sass;
    for (uint32_t i = 0; i < selection.count; i++)
        free(selection.texts[i]);
    free((void *)selection.texts);
    free(selection.lengths);
    return module;
}

static struct ptx_module *load_bundle(const struct ptx_bundle *bundle, uint32_t capability,
                                      struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    uint32_t count = 0;
    const void **containers = NULL;
    struct ptx_fatbin_cursor cursor = {.end = bundle->data};
    for (const uint8_t *end = bundle->data + bundle->size; cursor.end < end; count++) {
        const void **more =
            (const void **)reallocarray((void *)containers, count + 1, sizeof *containers);
        if (!more) {
            free((void *)containers);
            ptx_error_set(error, PTX_NO_MEMORY, "out of memory while unpacking PTX");
            return NULL;
        }
        containers = more;
        containers[count] = cursor.end;
        /* Cannot fail: ptx_bundle_add has checked it. */
        ptx_fatbin_open(&cursor, cursor.end, (size_t)(end - cursor.end), error);
    }
    struct ptx_fatbin_entry sass;
    struct ptx_module *module =
        load_containers(containers, NULL, count, capability, &sass, choice, error);
    free((void *)containers);
    return module;
}

/* clang's new driver puts nothing but a linked cubin in its fat binaries. */
static struct ptx_module *load_carried(const struct ptx_fatbin_entry *sass, uint32_t capability,
                                       struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    struct ptx_bundle bundle = {0};
    struct ptx_module *module = NULL;
    char *cubin = sass->payload ? ptx_fatbin_unpack(sass, &(size_t){0}, error) : NULL;
    if (cubin && strncmp(cubin, ELFMAG, SELFMAG) == 0 &&
        ptx_bundle_add(&bundle, cubin, sass->unpacked_size, error) && bundle.size)
        module = load_bundle(&bundle, capability, choice, error);
    free(bundle.data);
    free(cubin);
    return module;
}

struct ptx_module *ptx_fatbin_load(const void *const *containers, const size_t *sizes,
                                   uint32_t count, uint32_t capability,
                                   struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    struct ptx_fatbin_entry sass;
    struct ptx_module *module =
        load_containers(containers, sizes, count, capability, &sass, choice, error);
    return choice->outcome == PTX_FATBIN_NO_PTX ? load_carried(&sass, capability, choice, error)
                                                : module;
}

struct ptx_fatbin_units ptx_fatbin_units_of(const struct ptx_fatbin_wrapper *wrapper)
{
    struct ptx_fatbin_units linked = {.containers = wrapper->units};
    while (wrapper->version == 2 && wrapper->units && wrapper->units[linked.count])
        linked.count++;
    bool is_known = wrapper->version == 1 || wrapper->version == 2;
    return linked.count ? linked : (struct ptx_fatbin_units){&wrapper->container, NULL, is_known};
}

static struct ptx_module *load_wrapper(const struct ptx_fatbin_wrapper *wrapper,
                                       uint32_t capability, struct ptx_fatbin_choice *choice,
                                       struct ptx_error *error)
{
    struct ptx_fatbin_units units = ptx_fatbin_units_of(wrapper);
    if (units.count)
        return ptx_fatbin_load(units.containers, NULL, units.count, capability, choice, error);
    ptx_error_set(error, PTX_UNSUPPORTED, "fat binaries of version %u are not supported",
                  wrapper->version);
    return NULL;
}

static struct ptx_module *load_cubin(const void *image, size_t size, uint32_t capability,
                                     struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    struct ptx_bundle bundle = {0};
    struct ptx_module *module = NULL;
    size = size == PTX_FATBIN_UNBOUNDED ? ptx_cubin_size(image) : size;
    bool readable = ptx_bundle_add(&bundle, image, size, error);
    if (readable && bundle.size)
        module = load_bundle(&bundle, capability, choice, error);
    else if (readable)
        *choice = (struct ptx_fatbin_choice){.outcome = PTX_FATBIN_NO_PTX,
                                             .target = ptx_cubin_target(image, size)};
    free(bundle.data);
    return module;
}

static struct ptx_module *load_text(const char *text, size_t size, uint32_t capability,
                                    struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    size_t length = size == PTX_FATBIN_UNBOUNDED ? strlen(text) : strnlen(text, size);
    struct ptx_module *module = ptx_module_parse(&text, &length, 1, error);
    if (module) {
        ptx_module_define_externs(module);
        const struct ptx_unit *unit = module->units;
        struct ptx_fatbin_entry entry = {
            .kind = PTX_FATBIN_PTX, .target = unit->target, .suffix = {unit->target_suffix}};
        *choice = choice_of(&entry, capability);
        choice->is_text = true;
    }
    return module;
}

struct ptx_module *ptx_image_load(const void *image, size_t size, uint32_t capability,
                                  struct ptx_fatbin_choice *choice, struct ptx_error *error)
{
    /* No magic number has a zero byte, and a text may end before its fourth. */
    uint32_t magic = 0;
    memcpy(&magic, image, strnlen(image, size < sizeof magic ? size : sizeof magic));
    *choice = (struct ptx_fatbin_choice){.outcome = PTX_FATBIN_FAILED};
    if (magic == PTX_FATBIN_WRAPPER_MAGIC && size == PTX_FATBIN_UNBOUNDED)
        return load_wrapper(image, capability, choice, error);
    if (magic == PTX_FATBIN_CONTAINER_MAGIC)
        return ptx_fatbin_load(&image, &size, 1, capability, choice, error);
    if (memcmp(&magic, ELFMAG, SELFMAG) != 0)
        return load_text(image, size, capability, choice, error);
    return load_cubin(image, size, capability, choice, error);
}
