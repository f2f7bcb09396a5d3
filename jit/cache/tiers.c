/* A kernel that the cache lacks starts in the interpreter, which counts its steps.
 *
 * Once they have cost a fair part of what compiling would, the kernel is hot and joins the queue.
 * Blocks that start after its code has come use that. If blocks that started earlier go on for as
 * many steps again, the kernel is compiled once more, in a form that takes over running warps.
 *
 * A kernel that never gets hot is compiled only when a second run has used it, and after that run.
 */
#include "jit/cache/tiers.h"

#include "base/debug.h"
#include "base/demangle.h"
#include "jit/cache/announce.h"
#include "jit/cache/locate.h"
#include "jit/cache/queue.h"
#include "jit/cache/spawn.h"
#include "jit/prepare.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* In steps that are run: a part of what any compilation costs, and of what each step adds to it. */
enum { HEAT_TO_START = 1 << 20, HEAT_PER_STEP = 1 << 10 };

enum stage { INTERPRETED, COMPILING, COMPILED, COMPILING_TO_RESUME, SETTLED };

struct machine_code {
    struct jit_image image;
    struct jit_announcement *announcement;
};

struct tiers {
    struct jit_code code;
    struct jit_prepared prepared;
    struct jit_request request;
    struct jit_symbols symbols;
    struct machine_code compiled, resumable;
    struct ptx_error failure; /* of the last compilation */
    bool only_compiled;       /* it never runs in the interpreter */
    long long since;          /* in microseconds: when the work in hand began */
    _Atomic enum stage stage;
    _Atomic uint64_t heat; /* steps run in this stage */
};

static const char *name_of(const struct tiers *tiers)
{
    return tiers->code.kernel->entry->name;
}

static long long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void show_time(const struct tiers *tiers, const char *done, size_t size, const char *unit)
{
    if (debug_enabled_for(DEBUG_TIME, name_of(tiers)))
        hw_message("%s %s in %lld us: %zu %s", done, name_of(tiers), microseconds() - tiers->since,
                   size, unit);
}

/* ---- Machine code ---- */

static uintptr_t resolve(const void *symbols, const char *name)
{
    return jit_symbol_address(symbols, name);
}

static bool load(struct tiers *tiers, const struct jit_object *object, bool resumable,
                 const char *done)
{
    struct machine_code *code = resumable ? &tiers->resumable : &tiers->compiled;
    struct elf_bytes bytes = {object->bytes, object->size};
    if (!jit_image_load(&code->image, bytes, resolve, &tiers->symbols, &tiers->failure))
        return false;
    code->announcement = jit_announce(&code->image, bytes, name_of(tiers));
    show_time(tiers, done, code->image.text_size, "bytes of code");
    if (resumable)
        tiers->prepared.program.resume = (jit_resume *)code->image.entry;
    else
        tiers->code.entry = (jit_entry *)code->image.entry;
    return true;
}

static void unload(struct machine_code *code)
{
    jit_withdraw(code->announcement);
    jit_image_release(&code->image);
}

static void report_failure(const struct tiers *tiers)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&reported))
        return;
    char *readable = demangle(name_of(tiers));
    hw_message("%s stays in the interpreter, which is many times slower: %s",
               readable ? readable : name_of(tiers), tiers->failure.text);
    free(readable);
}

static void deliver(void *owner, const struct jit_request *request, const struct jit_object *object,
                    const struct ptx_error *error)
{
    struct tiers *tiers = owner;
    if (!object)
        tiers->failure = *error;
    bool loaded = object && load(tiers, object, request->resumable,
                                 request->resumable ? "compiled for running blocks" : "compiled");
    if (!loaded && !tiers->only_compiled)
        report_failure(tiers);
    tiers->heat = 0;
    tiers->stage = loaded && !request->resumable ? COMPILED : SETTLED;
}

/* Code for running blocks is not cached, since the next run starts all its blocks compiled. */
static void compile(struct tiers *tiers, bool resumable)
{
    struct jit_request request = tiers->request;
    request.resumable = resumable;
    request.cache_limit = resumable ? 0 : request.cache_limit;
    tiers->since = microseconds();
    jit_queue_add(&request, tiers->prepared.text, deliver, tiers);
}

/* ---- The interpreter ---- */

static void count_heat(struct interp_program *program, uint32_t steps)
{
    struct tiers *tiers =
        (struct tiers *)((char *)program - offsetof(struct tiers, prepared.program));
    enum stage stage = atomic_load_explicit(&tiers->stage, memory_order_relaxed);
    if ((stage == INTERPRETED || stage == COMPILED) &&
        atomic_fetch_add_explicit(&tiers->heat, steps, memory_order_relaxed) >=
            HEAT_TO_START + (uint64_t)HEAT_PER_STEP * program->step_count &&
        atomic_compare_exchange_strong(&tiers->stage, &stage, stage + 1))
        compile(tiers, stage == COMPILED);
}

bool jit_code_awaits_compiler(const struct jit_code *code)
{
    enum stage stage = ((const struct tiers *)code)->stage;
    return stage == COMPILING || stage == COMPILING_TO_RESUME;
}

bool jit_code_is_interpreted(const struct jit_code *code)
{
    return atomic_load_explicit(&code->entry, memory_order_relaxed) == interp_entry;
}

/* ---- Starting ---- */

static uint64_t debug_flags_for(const char *kernel)
{
    static const enum debug_flag dumps[] = {DEBUG_PTX, DEBUG_IR, DEBUG_LANES, DEBUG_LLVM,
                                            DEBUG_ASM};
    uint64_t flags = debug_flags();
    for (unsigned i = 0; i < COUNT_OF(dumps); i++)
        flags &= ~((uint64_t)!debug_enabled_for(dumps[i], kernel) << dumps[i]);
    return flags;
}

static bool asks_for(const struct tiers *tiers, enum debug_flag flag)
{
    return tiers->request.debug >> flag & 1;
}

/* A dump comes from the compiler, so that must run. */
static bool may_use_cache(const struct tiers *tiers)
{
    uint32_t against = 1U << DEBUG_IR | 1U << DEBUG_LANES | 1U << DEBUG_LLVM | 1U << DEBUG_ASM |
                       1U << DEBUG_NO_CACHE | 1U << DEBUG_INTERPRET | 1U << DEBUG_TAKE_OVER;
    return !(tiers->request.debug & against) && jit_own_build() && jit_compiler_build();
}

static bool load_cached(struct tiers *tiers)
{
    struct jit_object object = {0};
    bool loaded = may_use_cache(tiers) && jit_cache_find(tiers->request.key, &object) &&
                  load(tiers, &object, false, "loaded");
    tiers->code.facts = object.facts;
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

static bool prepare(struct tiers *tiers, const struct jit_recipe *recipe)
{
    struct jit_prepared *prepared = &tiers->prepared;
    if (!jit_prepare(recipe, prepared, &tiers->failure))
        return false;
    if (asks_for(tiers, DEBUG_LANES))
        (void)fwrite(prepared->text, 1, prepared->text_size, stderr);
    show_time(tiers, "prepared", prepared->program.step_count, "steps to interpret");
    prepared->program.worked = count_heat;
    tiers->request.text_size = prepared->text_size;
    tiers->request.cache_limit = may_use_cache(tiers) ? jit_cache_limit() : 0;
    tiers->request.facts = tiers->code.facts = prepared->facts;
    /* Compiled code that takes over runs on top of the interpreter's frames. */
    tiers->code.facts.native_stack += prepared->program.stack_bytes;
    tiers->code.program = &prepared->program;
    tiers->code.entry = interp_entry;
    jit_spawn_prepare();
    return true;
}

static bool compile_now(struct tiers *tiers, bool resumable)
{
    tiers->only_compiled = true;
    compile(tiers, resumable);
    jit_queue_wait(tiers);
    tiers->stage = SETTLED;
    return (resumable ? &tiers->resumable : &tiers->compiled)->image.base;
}

/* A debugger can stop only in compiled code. A serial form is wanted only once its kernel is hot.
 */
static bool start(struct tiers *tiers, const struct jit_recipe *recipe)
{
    if (asks_for(tiers, DEBUG_PTX))
        print_ptx(recipe->kernel);
    tiers->stage = SETTLED;
    if (load_cached(tiers))
        return true;
    if (!prepare(tiers, recipe))
        return false;
    if (asks_for(tiers, DEBUG_INTERPRET))
        return true;
    if (asks_for(tiers, DEBUG_TAKE_OVER)) {
        tiers->prepared.program.resumes_only_loops = true;
        return compile_now(tiers, true);
    }
    if (asks_for(tiers, DEBUG_COMPILE) || asks_for(tiers, DEBUG_LLVM) ||
        asks_for(tiers, DEBUG_ASM) || (recipe->spec->supports & JIT_SUPPORT_DEBUGGER))
        return compile_now(tiers, false);
    if (recipe->spec->serial) {
        tiers->only_compiled = true;
        tiers->stage = COMPILING;
        compile(tiers, false);
        return true;
    }
    tiers->stage = INTERPRETED;
    if (tiers->request.cache_limit && jit_cache_note_use(tiers->request.key))
        jit_queue_postpone(&tiers->request, tiers->prepared.text);
    return true;
}

struct jit_code *jit_tiers_create(const struct ptx_kernel *kernel,
                                  const struct jit_identity *identity, const struct jit_spec *spec,
                                  const struct jit_routine_table *routines, struct ptx_error *error)
{
    struct tiers *tiers = calloc(1, sizeof *tiers);
    if (!tiers) {
        ptx_error_set(error, PTX_NO_MEMORY, "out of memory while preparing a kernel");
        return NULL;
    }
    struct jit_request *request = &tiers->request;
    tiers->since = microseconds();
    tiers->code.kernel = kernel;
    tiers->code.links = identity->links.indices;
    tiers->symbols = (struct jit_symbols){routines, &request->target};
    request->compiler_build = jit_compiler_build();
    request->debug = debug_flags_for(kernel->entry->name);
    if (jit_target_choose(getenv("HOSTWARP_CPU"), &request->target, &tiers->failure)) {
        request->key = jit_key_of(kernel, identity, spec, &request->target);
        if (start(tiers, &(struct jit_recipe){kernel, &identity->links, spec, tiers->symbols}))
            return &tiers->code;
    }
    *error = tiers->failure;
    jit_tiers_release(&tiers->code);
    return NULL;
}

void jit_tiers_release(struct jit_code *code)
{
    struct tiers *tiers = (struct tiers *)code;
    if (!tiers)
        return;
    if (code->program)
        jit_queue_disown(tiers);
    unload(&tiers->compiled);
    unload(&tiers->resumable);
    jit_prepared_release(&tiers->prepared);
    free(tiers);
}
