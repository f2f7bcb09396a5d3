/* Runs a function's steps, and has those that jump, call, wait and read the warp's state. */
#include "base/x86/context.h"
#include "jit/interp/step.h"

#include <alloca.h>
#include <stdatomic.h>
#include <string.h>

enum { STEPS_PER_REPORT = 1 << 14 };

static struct jit_warp *warp_of(const struct machine *m)
{
    return (struct jit_warp *)m->structures[OF_WARP];
}

static void run(struct machine *m, const struct interp_func *func, const u64 *params)
{
    u8 *memory = alloca((size_t)func->frame_bytes + func->scratch_bytes + LANE_ALIGNMENT);
    m->bases[0] = memory + (-(uintptr_t)memory & (LANE_ALIGNMENT - 1));
    m->bases[1] = (u8 *)func->constants - 1;
    m->scratch = m->bases[0] + func->frame_bytes;
    memcpy(m->bases[0], params, LANE_MOST_PARAMS * sizeof *params);
    for (const struct step *step = func->steps; step;) {
        uint32_t count = 0;
        for (; step && count < STEPS_PER_REPORT; count++)
            step = step->run(step, m);
        m->program->worked(m->program, count);
    }
    m->bases[0] = m->scratch = NULL;
}

void interp_entry(struct jit_warp *warp, uint32_t count)
{
    const struct jit_grid *grid = warp->grid;
    struct machine m = {.structures = {[OF_WARP] = (u8 *)warp,
                                       [OF_BLOCK] = (u8 *)warp->block,
                                       [OF_GRID] = (u8 *)grid,
                                       [OF_PARAMS] = (u8 *)grid->params,
                                       [OF_LINKS] = (u8 *)grid->links},
                        .program = warp->block->program};
    run(&m, m.program->funcs, (u64[LANE_MOST_PARAMS]){count});
}

/* ---- Jumps ---- */

STEP(step_jump)
{
    (void)m;
    return step + (int32_t)step->operands[2];
}

STEP(step_branch)
{
    /* As a branch of the processor's, it does not make the next step wait for the predicate. */
    if (*(const volatile u8 *)AT(0))
        return step + *(const volatile int32_t *)&step->operands[2];
    return step + *(const volatile int32_t *)&step->operands[3];
}

STEP(step_return)
{
    (void)step, (void)m;
    return NULL;
}

/* It stands at the start of each function and each loop. */
STEP(step_resume_point)
{
    jit_resume *resume = atomic_load_explicit(&m->program->resume, memory_order_acquire);
    if (!resume || (m->program->resumes_only_loops && (uint32_t)step->imm == 0))
        return step + 1;
    resume(warp_of(m), m->bases[0], m->scratch, (uint64_t)step->imm);
    return NULL;
}

/* ---- Calls and waits ---- */

/* The sources follow the results in the list. `count` has a bit for each that is 64 bits wide. */
static void read_arguments(const struct operand_list *list, const struct machine *m, u64 *words)
{
    for (unsigned i = 0; i < list->src_count; i++) {
        const void *source = operand_at(m, list->items[list->dst_count + i]);
        words[i] = list->count >> i & 1 ? *(const u64 *)source : *(const u32 *)source;
    }
}

static STEP(call)
{
    const struct operand_list *list = step->data;
    u64 params[LANE_MOST_PARAMS] = {0};
    struct machine callee = *m;
    read_arguments(list, m, params);
    run(&callee, &m->program->funcs[list->imm], params);
    return step + 1;
}

static STEP(apply)
{
    const struct operand_list *list = step->data;
    struct machine callee = *m;
    run(&callee, &m->program->funcs[list->imm],
        (u64[LANE_MOST_PARAMS]){(uintptr_t)m->bases[0], (uintptr_t)list->items});
    return step + 1;
}

/* Integer arguments travel in registers, so a routine that takes fewer never sees the rest. */
static STEP(call_c)
{
    typedef u64 routine(u64, u64, u64, u64, u64, u64);
    const struct operand_list *list = step->data;
    u64 words[LANE_MOST_ARGUMENTS] = {0};
    read_arguments(list, m, words);
    u64 result = ((routine *)list->imm)(words[0], words[1], words[2], words[3], words[4], words[5]);
    if (list->dst_count)
        memcpy(operand_at(m, list->items[0]), &result, sizeof result);
    return step + 1;
}

static STEP(switch_warp)
{
    context_switch(&warp_of(m)->context, warp_of(m)->next);
    return step + 1;
}

static STEP(fence)
{
    (void)m;
    atomic_thread_fence(step->imm ? memory_order_seq_cst : memory_order_acq_rel);
    return step + 1;
}

/* ---- The warp's state. A field's structure is in operand 3. ---- */

#define DEFINE_FIELD(bits, unused)                                               \
    static STEP(field_##bits)                                                    \
    {                                                                            \
        memcpy(AT(0), m->structures[step->operands[3]] + step->imm, (bits) / 8); \
        return step + 1;                                                         \
    }                                                                            \
    static STEP(set_field_##bits)                                                \
    {                                                                            \
        memcpy(m->structures[step->operands[3]] + step->imm, AT(0), (bits) / 8); \
        return step + 1;                                                         \
    }
EACH_WIDTH(DEFINE_FIELD, )

#define DEFINE_ADDRESS(name, address)         \
    static STEP(name)                         \
    {                                         \
        *(u64 *)AT(0) = (uintptr_t)(address); \
        return step + 1;                      \
    }
DEFINE_ADDRESS(warp_address, warp_of(m))
DEFINE_ADDRESS(scratch_address, m->scratch + step->imm)
DEFINE_ADDRESS(routine_address, step->imm)
DEFINE_ADDRESS(stack_top, __builtin_frame_address(0))

#define ENTRY(bits, name) [WIDTH_OF(bits)] = name##_##bits,

step_table control_steps = {
    [LANE_FIELD][0] = {EACH_WIDTH(ENTRY, field)},
    [LANE_SET_FIELD][0] = {EACH_WIDTH(ENTRY, set_field)},
    [LANE_WARP][0][LANE_I64] = warp_address,
    [LANE_SCRATCH][0][LANE_I64] = scratch_address,
    [LANE_ROUTINE][0][LANE_I64] = routine_address,
    [LANE_STACK_TOP][0][LANE_I64] = stack_top,
    [LANE_CALL][0][0] = call,
    [LANE_APPLY][0][0] = apply,
    [LANE_CALL_C][0][0] = call_c,
    [LANE_SWITCH_WARP][0][0] = switch_warp,
    [LANE_FENCE][0][0] = fence,
};
