/* A kernel has one variant for each specialization that it has been launched with.
 *
 * Finding a variant takes no lock. Making one takes the kernel's, so different kernels compile in
 * parallel; the module's lock covers only the parser. */
#include "jit/kernel.h"

#include "base/debug.h"
#include "jit/announce.h"
#include "jit/cache.h"
#include "jit/cpu.h"
#include "jit/job.h"
#include "jit/loader.h"
#include "jit/plugin.h"
#include "jit/symbols.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* A kernel whose pointers keep changing their alignment is then compiled to assume none. */
    MAX_ALIGNMENT_VARIANTS = 3,
    LONG_KERNEL = 1000, /* in instructions */
    DUMP_FLAGS = 1 << DEBUG_IR | 1 << DEBUG_LLVM | 1 << DEBUG_ASM,
    /* The flags from DEBUG_NO_INLINE on. Validated code is cached apart from the rest. */
    CODE_FLAGS = ((1 << DEBUG_FLAG_COUNT) - (1 << DEBUG_NO_INLINE)) | 1 << DEBUG_VALIDATE,
};

struct variant {
    struct variant *older;
    struct jit_spec spec;
    struct jit_code code; /* without an entry if it does not compile, for the reason below */
    struct jit_image image;
    struct jit_announcement *announcement;
    struct ptx_error failure;
};

struct kernel_state {
    const struct ptx_kernel *kernel; /* or NULL, for the reason below */
    struct ptx_error failure;
    uint64_t pointer_words; /* of the parameters: those whose type could be a pointer's */
    pthread_mutex_t making;
    struct variant *_Atomic newest;
};

struct jit_module {
    struct ptx_module *ptx;
    pthread_mutex_t parsing;
    bool hashed;
    XXH128_hash_t text_hash;
    struct kernel_state *_Atomic states[]; /* by function index */
};

static bool out_of_memory(struct ptx_error *error)
{
    return ptx_error_set(error, PTX_NO_MEMORY, "out of memory while preparing a kernel");
}

struct jit_module *jit_module_create(struct ptx_module *ptx)
{
    struct jit_module *module =
        calloc(1, sizeof *module + ptx->function_count * sizeof module->states[0]);
    if (!module) {
        ptx_module_release(ptx);
        return NULL;
    }
    module->ptx = ptx;
    pthread_mutex_init(&module->parsing, NULL);
    return module;
}

static void release_state(struct kernel_state *state)
{
    for (struct variant *variant = state->newest, *older; variant; variant = older) {
        older = variant->older;
        jit_withdraw(variant->announcement);
        jit_image_release(&variant->image);
        free(variant);
    }
    pthread_mutex_destroy(&state->making);
    free(state);
}

void jit_module_release(struct jit_module *module)
{
    if (!module)
        return;
    for (uint32_t i = 0; i < module->ptx->function_count; i++)
        if (module->states[i])
            release_state(module->states[i]);
    pthread_mutex_destroy(&module->parsing);
    ptx_module_release(module->ptx);
    free(module);
}

static uint64_t find_pointer_words(const struct ptx_function *entry)
{
    uint64_t words = 0;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const struct ptx_variable *param = entry->variables[i];
        if (param->align < 8 || ptx_type_is_float(param->type))
            continue;
        for (uint64_t n = param->offset / 8; n < (param->offset + param->size) / 8 && n < 64; n++)
            words |= 1ULL << n;
    }
    return words;
}

/* NULL if memory ran out, which a later call may find otherwise. */
static struct kernel_state *make_state(struct jit_module *module, const struct ptx_function *entry)
{
    struct kernel_state *state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    state->kernel = ptx_kernel_prepare(module->ptx, entry, &state->failure);
    if (!state->kernel && state->failure.status == PTX_NO_MEMORY) {
        free(state);
        return NULL;
    }
    /* Alignment saves only a few tests, which never repay a second compilation of a long kernel. */
    state->pointer_words = entry->insn_count < LONG_KERNEL ? find_pointer_words(entry) : 0;
    pthread_mutex_init(&state->making, NULL);
    return state;
}

static struct kernel_state *state_of(struct jit_module *module, const struct ptx_function *entry,
                                     struct ptx_error *error)
{
    struct kernel_state *state = module->states[entry->index];
    if (!state) {
        pthread_mutex_lock(&module->parsing);
        if (!(state = module->states[entry->index]))
            state = module->states[entry->index] = make_state(module, entry);
        pthread_mutex_unlock(&module->parsing);
    }
    if (!state)
        out_of_memory(error);
    else if (!state->kernel)
        *error = state->failure;
    return state && state->kernel ? state : NULL;
}

const struct ptx_kernel *jit_kernel_prepare(struct jit_module *module,
                                            const struct ptx_function *entry,
                                            struct ptx_error *error)
{
    const struct kernel_state *state = state_of(module, entry, error);
    return state ? state->kernel : NULL;
}

/* Code holds the indices of functions and variables, so all of the module's text counts. */
static XXH128_hash_t hash_text(struct jit_module *module)
{
    pthread_mutex_lock(&module->parsing);
    for (uint32_t i = 0; !module->hashed && i < module->ptx->unit_count; i++) {
        const struct ptx_unit *unit = &module->ptx->units[i];
        XXH128_hash_t chain[] = {module->text_hash, XXH3_128bits(unit->text, unit->length)};
        module->text_hash = XXH3_128bits(chain, sizeof chain);
    }
    module->hashed = true;
    pthread_mutex_unlock(&module->parsing);
    return module->text_hash;
}

static struct jit_key key_of(struct jit_module *module, const struct variant *variant,
                             const struct jit_cpu *cpu)
{
    XXH128_hash_t parts[] = {hash_text(module),
                             {jit_plugin_id(), variant->code.kernel->entry->index},
                             XXH3_128bits(&variant->spec, sizeof variant->spec),
                             XXH3_128bits(cpu->signature, sizeof cpu->signature)};
    XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
    return (struct jit_key){hash.low64, hash.high64};
}

/* A dump comes from the compiler, so it must run. */
static bool may_use_cache(const char *kernel)
{
    for (enum debug_flag flag = 0; flag < DEBUG_FLAG_COUNT; flag++)
        if ((DUMP_FLAGS >> flag & 1) && debug_enabled_for(flag, kernel))
            return false;
    return !debug_enabled(DEBUG_NO_CACHE) && jit_plugin_id() != 0;
}

static bool load(struct variant *variant, const struct jit_object *object)
{
    struct elf_bytes bytes = {object->bytes, object->size};
    if (!jit_image_load(&variant->image, bytes, jit_symbol_address, &variant->failure))
        return false;
    variant->announcement = jit_announce(&variant->image, bytes, variant->code.kernel->entry->name);
    variant->code.entry = (jit_entry *)variant->image.entry;
    variant->code.facts = object->facts;
    variant->code.text = variant->image.base;
    variant->code.text_size = variant->image.text_size;
    return true;
}

static bool load_cached(struct variant *variant, struct jit_key key)
{
    struct jit_object object = {0};
    bool loaded = jit_cache_find(key, &object) && load(variant, &object);
    free(object.bytes);
    return loaded;
}

static void print_ptx(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct ptx_function *function = kernel->functions[i];
        if (function->defined)
            hw_message("from PTX line %u:\n%.*s", function->line, (int)function->text_length,
                       function->text);
    }
}

static long long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Gives the variant its code, or else its failure. */
static void build(struct jit_module *module, struct variant *variant)
{
    const struct ptx_kernel *kernel = variant->code.kernel;
    const char *name = kernel->entry->name;
    struct jit_cpu cpu;
    if (!jit_cpu_choose(getenv("HOSTWARP_CPU"), &cpu, &variant->failure))
        return;
    if (debug_enabled_for(DEBUG_PTX, name))
        print_ptx(kernel);
    long long start = microseconds();
    struct jit_key key = key_of(module, variant, &cpu);
    bool cached = may_use_cache(name) && load_cached(variant, key);
    struct jit_object object = {0};
    if (!cached && jit_job_run(kernel, &variant->spec, cpu.name, &object, &variant->failure)) {
        if (load(variant, &object) && may_use_cache(name))
            jit_cache_store(key, &object);
        free(object.bytes);
    }
    if (variant->code.entry && debug_enabled_for(DEBUG_TIME, name))
        hw_message("%s %s in %lld us: %zu bytes of code", cached ? "loaded" : "compiled", name,
                   microseconds() - start, variant->code.text_size);
}

static bool alike_but_for_alignment(const struct jit_spec *a, const struct jit_spec *b)
{
    struct jit_spec other = *b;
    other.aligned_params = a->aligned_params;
    return memcmp(a, &other, sizeof other) == 0;
}

/* Of the variants whose assumptions hold, the oldest, since that assumes the most. */
static const struct variant *find_variant(struct kernel_state *state, const struct jit_spec *spec,
                                          uint64_t aligned)
{
    const struct variant *found = NULL;
    for (const struct variant *variant = state->newest; variant; variant = variant->older)
        if (alike_but_for_alignment(&variant->spec, spec) &&
            (variant->spec.aligned_params & ~aligned) == 0)
            found = variant;
    return found;
}

/* A new variant assumes only what all earlier launches had too, so that few are ever made. */
static const struct variant *add_variant(struct jit_module *module, struct kernel_state *state,
                                         struct jit_spec spec, struct ptx_error *error)
{
    unsigned alike = 0;
    for (const struct variant *variant = state->newest; variant; variant = variant->older)
        if (alike_but_for_alignment(&variant->spec, &spec))
            spec.aligned_params &=
                ++alike < MAX_ALIGNMENT_VARIANTS ? variant->spec.aligned_params : 0;
    struct variant *variant = malloc(sizeof *variant);
    if (!variant) {
        out_of_memory(error);
        return NULL;
    }
    *variant = (struct variant){.older = state->newest, .spec = spec, .code.kernel = state->kernel};
    build(module, variant);
    if (!variant->code.entry && variant->failure.status == PTX_NO_MEMORY) {
        *error = variant->failure;
        free(variant);
        return NULL;
    }
    return state->newest = variant;
}

/* Returns the words that are multiples of 16. `addresses` gets those of them that are worth
 * assuming so: a count that happens to be round now will not be at the next launch. */
static uint64_t aligned_words(uint64_t candidates, const uint8_t *params, uint64_t *addresses)
{
    uint64_t aligned = 0;
    *addresses = 0;
    for (; candidates; candidates &= candidates - 1) {
        unsigned n = (unsigned)__builtin_ctzll(candidates);
        uint64_t word;
        memcpy(&word, params + n * sizeof word, sizeof word);
        aligned |= (uint64_t)(word % 16 == 0) << n;
        *addresses |= (uint64_t)(word % 16 == 0 && word >> 32 != 0 && word >> 47 == 0) << n;
    }
    return aligned;
}

const struct jit_code *jit_code_get(struct jit_module *module, const struct ptx_kernel *kernel,
                                    struct jit_spec *spec, const void *params,
                                    struct ptx_error *error)
{
    struct kernel_state *state = state_of(module, kernel->entry, error);
    if (!state)
        return NULL;
    uint64_t aligned =
        aligned_words(params ? state->pointer_words : 0, params, &spec->aligned_params);
    spec->debug = debug_flags() & CODE_FLAGS;
    if (jit_debugger_is_present()) {
        spec->aids |= JIT_AID_LINES;
        spec->debug |= 1 << DEBUG_NO_INLINE; /* so that a backtrace shows each call */
    }
    const struct variant *variant = find_variant(state, spec, aligned);
    if (!variant) {
        int saved_errno = errno;
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&state->making);
        if (!(variant = find_variant(state, spec, aligned)))
            variant = add_variant(module, state, *spec, error);
        pthread_mutex_unlock(&state->making);
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    if (!variant)
        return NULL;
    *spec = variant->spec;
    if (!variant->code.entry)
        *error = variant->failure;
    return variant->code.entry ? &variant->code : NULL;
}
