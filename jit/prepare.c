/* The front end's stages, and what they tell the device.
 *
 * They get a thread of their own because they recurse deeply and fold constants in the host's
 * arithmetic, while the caller may have a small stack and any rounding mode. */
#include "jit/prepare.h"

#include "base/thread.h"
#include "jit/lower/lower.h"
#include "jit/passes/passes.h"

#include <errno.h>
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPARE_STACK = 16 << 10,
    LARGEST_FRAMES = 4 << 20,
    /* A frame holds 32 lanes, and more values than a GPU's would. */
    STACK_GROWTH = 256,
    LARGEST_RECURSION = 64 << 20,
    /* The front end's own. */
    LARGEST_STACK = 256 << 20,
    SMALLEST_STACK = 16 << 20,
};

struct preparation {
    const struct jit_recipe *recipe;
    struct jit_prepared *prepared;
    struct ptx_error *error;
    struct arena arena;
    FILE *text;
};

static uint64_t at_most(uint64_t x, uint64_t limit)
{
    return x < limit ? x : limit;
}

/* An upper bound, as if LLVM spilled every value of the largest region. It may widen a predicate.
 */
static uint64_t spills_of(const struct lane_func *func)
{
    uint64_t most = 0;
    uint64_t bytes = 0;
    lane_foreach_bb (bb, func) {
        bytes = bb->starts_region ? 0 : bytes;
        lane_foreach_insn (insn, bb)
            for (unsigned i = 0; i < insn->dst_count; i++)
                bytes += (lane_varies(insn->dst[i].type) ? JIT_LANES : 1UL) *
                         ((lane_bits(insn->dst[i].type) + 63) / 8);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static struct jit_facts facts_of(const struct ssa_program *program,
                                 const struct lane_program *lanes, uint64_t frames)
{
    uint64_t spills = 0;
    for (uint32_t i = 0; i < lanes->func_count; i++)
        spills += spills_of(lanes->funcs[i]);
    uint64_t stack = SPARE_STACK + frames + at_most(spills, LARGEST_FRAMES);
    if (program->recursive)
        stack += at_most((uint64_t)program->spec->stack_bytes * STACK_GROWTH, LARGEST_RECURSION);
    return (struct jit_facts){.serial_form = program->serial_form,
                              .straight = program->straight,
                              .divisible = program->divisible,
                              .preemptible = program->preemptible,
                              .sweeps = lanes->sweep_count,
                              .local_stride = program->local_stride,
                              .local_bytes = ssa_local_bytes(program),
                              .native_stack = (uint32_t)stack,
                              .polls = program->polls,
                              .range_count = lanes->range_count,
                              .overlaps = program->overlaps,
                              .outputs = program->outputs};
}

static void run_stages(struct preparation *p)
{
    const struct jit_recipe *recipe = p->recipe;
    struct ssa_program program = {.arena = &p->arena,
                                  .kernel = recipe->kernel,
                                  .spec = recipe->spec,
                                  .error = p->error,
                                  .outputs.anywhere = true,
                                  .rounds_cheaply = recipe->symbols.target->rounds_cheaply};
    struct lane_program lanes = {.arena = &p->arena};
    ssa_build(&program);
    lower_program(&program, recipe->symbols.target, recipe->links, &lanes);
    if (!lane_run_passes(&lanes, p->error))
        return;
    const struct lane_insn *culprit =
        interp_translate(&p->prepared->program, &lanes, &recipe->symbols, &p->prepared->arena);
    if (culprit)
        ssa_fail(&program, PTX_UNSUPPORTED, "a fault in hostwarp: the interpreter has no such %s",
                 lane_ops[culprit->op].name);
    p->prepared->facts = facts_of(&program, &lanes, p->prepared->program.stack_bytes);
    lane_print(&lanes, NULL, p->text);
    if (fflush(p->text) == 0 && !ferror(p->text))
        *p->error = (struct ptx_error){0};
}

static void *prepare(void *argument)
{
    struct preparation *p = argument;
    jmp_buf on_failure;
    fesetenv(FE_DFL_ENV);
    p->arena.on_failure = p->prepared->arena.on_failure = &on_failure;
    if (setjmp(on_failure) == 0)
        run_stages(p);
    p->prepared->arena.on_failure = NULL;
    arena_release(&p->arena);
    return NULL;
}

bool jit_prepare(const struct jit_recipe *recipe, struct jit_prepared *prepared,
                 struct ptx_error *error)
{
    struct preparation p = {recipe, prepared, error,
                            .text = open_memstream(&prepared->text, &prepared->text_size)};
    ptx_error_set(error, PTX_NO_MEMORY, "out of memory while compiling");
    if (!p.text)
        return false;
    pthread_t thread;
    int failure = EAGAIN;
    for (size_t stack = LARGEST_STACK; failure && stack >= SMALLEST_STACK; stack /= 4)
        failure = thread_start_apart(&thread, stack, prepare, &p);
    if (failure)
        ptx_error_set(error, PTX_NO_MEMORY, "cannot start a thread to compile on: %s",
                      strerror(failure));
    else
        pthread_join(thread, NULL);
    (void)fclose(p.text);
    return error->status == PTX_OK;
}

void jit_prepared_release(struct jit_prepared *prepared)
{
    arena_release(&prepared->arena);
    free(prepared->text);
    prepared->text = NULL;
}
