/* A kernel has one variant for each specialization that it has been launched with, up to a limit.
 * Past that, launches share general variants.
 *
 * Finding a variant takes no lock. Making one takes the kernel's, so different kernels are prepared
 * in parallel; the module's lock covers only the parser. */
#include "base/debug.h"
#include "jit/cache/announce.h"
#include "jit/cache/forms.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A kernel whose pointers keep changing their alignment is then compiled to assume none. */
    MAX_ALIGNMENT_VARIANTS = 3,
    MOST_SPECIAL_VARIANTS = 12,
    LONG_KERNEL = 1000, /* in instructions */
};

struct variant {
    struct variant *older;
    struct jit_spec spec;
    struct jit_code *code; /* or NULL, for the reason below */
    struct ptx_error failure;
};

struct kernel_state {
    const struct ptx_kernel *kernel; /* or NULL, for the reason below */
    struct ptx_error failure;
    struct jit_identity identity;
    uint64_t pointer_words; /* of the parameters: those whose type could be a pointer's */
    pthread_mutex_t making;
    struct variant *_Atomic newest;
    _Atomic uint32_t variant_count;
};

struct jit_module {
    struct ptx_module *ptx;
    pthread_mutex_t parsing;
    const struct jit_routine_table *routines;
    struct kernel_state *_Atomic states[]; /* by function index */
};

static bool out_of_memory(struct ptx_error *error)
{
    return ptx_error_set(error, PTX_NO_MEMORY, "out of memory while preparing a kernel");
}

struct jit_module *jit_module_create(struct ptx_module *ptx,
                                     const struct jit_routine_table *routines)
{
    struct jit_module *module =
        calloc(1, sizeof *module + ptx->function_count * sizeof module->states[0]);
    if (!module) {
        ptx_module_release(ptx);
        return NULL;
    }
    module->ptx = ptx;
    module->routines = routines;
    pthread_mutex_init(&module->parsing, NULL);
    return module;
}

static void release_state(struct kernel_state *state)
{
    for (struct variant *variant = state->newest, *older; variant; variant = older) {
        older = variant->older;
        if (variant->code)
            jit_forms_release(variant->code->forms);
        jit_tiers_release(variant->code);
        free(variant);
    }
    pthread_mutex_destroy(&state->making);
    free(state->identity.links.indices);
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
    if (state->kernel ? !jit_identify(state->kernel, &state->identity)
                      : state->failure.status == PTX_NO_MEMORY) {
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
    *variant = (struct variant){.older = state->newest, .spec = spec};
    variant->code = jit_tiers_create(state->kernel, &state->identity, &spec, module->routines,
                                     &variant->failure);
    if (!variant->code && variant->failure.status == PTX_NO_MEMORY) {
        *error = variant->failure;
        free(variant);
        return NULL;
    }
    if (variant->code && variant->code->facts.serial_form.exists)
        variant->code->forms = jit_forms_create(&state->identity, &spec, module->routines);
    state->variant_count++;
    return state->newest = variant;
}

/* Blocks along x alone get a general variant of their own, in which an index is still linear. */
static void generalize(struct jit_spec *spec)
{
    bool is_linear = spec->block_dim[1] == 1 && spec->block_dim[2] == 1;
    spec->block_dim[0] = 0;
    spec->block_dim[1] = spec->block_dim[2] = is_linear;
    spec->aligned_params = spec->small_grid = 0;
}

/* Failing that, it leaves in `spec` what a new variant should be. */
static const struct variant *choose_variant(struct kernel_state *state, struct jit_spec *spec,
                                            uint64_t aligned)
{
    const struct variant *variant = find_variant(state, spec, aligned);
    if (variant || state->variant_count < MOST_SPECIAL_VARIANTS)
        return variant;
    generalize(spec);
    return find_variant(state, spec, aligned);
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
    /* The flags from DEBUG_NO_INLINE on. Validated code is cached apart from the rest. */
    spec->debug = debug_flags() & (UINT64_MAX << DEBUG_NO_INLINE | 1 << DEBUG_VALIDATE);
    if (jit_debugger_is_present()) {
        spec->supports |= JIT_SUPPORT_DEBUGGER;
        spec->debug |= 1 << DEBUG_NO_INLINE; /* so that a backtrace shows each call */
    }
    const struct variant *variant = choose_variant(state, spec, aligned);
    if (!variant) {
        int saved_errno = errno;
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&state->making);
        if (!(variant = choose_variant(state, spec, aligned)))
            variant = add_variant(module, state, *spec, error);
        pthread_mutex_unlock(&state->making);
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    if (!variant)
        return NULL;
    *spec = variant->spec;
    if (!variant->code)
        *error = variant->failure;
    return variant->code;
}
