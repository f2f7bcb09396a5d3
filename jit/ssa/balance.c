/* Decides how the blocks of a small grid may be cut so that they keep all workers busy; see
 * emu/exec/balance.h. Needs the shapes. Code for a tool or a debugger is never cut. */
#include "jit/ssa/ssa.h"

enum {
    TURNS = 8, /* that a loop is taken to make */
    DEEPEST = 4,
    WORK_PER_STREAM = 24, /* instructions for each access whose lanes lie side by side */
    WORK_PER_TICK = 200,
};

/* How often the basic block runs, or 0 if it is in no loop. */
static uint64_t repeats_of(const struct ssa_bb *bb)
{
    uint64_t repeats = bb->loop != NULL;
    const struct ssa_loop *loop = bb->loop;
    for (unsigned depth = 0; loop && depth < DEEPEST; loop = loop->parent, depth++)
        repeats *= TURNS;
    return repeats;
}

/* ---- Dividing ---- */

/* Order within a block costs nothing only while the block is on one thread. A service such as
 * printf would show the order of the warps, and an atomic in a loop would make workers fight over
 * lines that one has to itself. */
static bool needs_one_worker(const struct ssa_insn *insn, bool repeats)
{
    if (insn->kind != SSA_PTX)
        return insn->kind == SSA_SERVICE;
    const struct ptx_insn *ptx = insn->ptx;
    if (ptx->space == PTX_SHARED)
        return true;
    if (ssa_traits(insn) & UPDATES)
        return repeats || ptx->order > PTX_ORDER_RELAXED || ptx_stays_in_cluster(ptx);
    return ptx->order || ptx->wait > PTX_WAIT_WARP;
}

static bool streams(const struct ssa_insn *insn)
{
    if (!(ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST)) || insn->ptx->space == PTX_LOCAL)
        return false;
    const struct ssa_value *address = insn->src[0].value;
    return address->shape.kind == SSA_REGULAR ? !ssa_is_uniform(address) : address->shape.guessed;
}

/* The warps must have no way to tell but by a race. And the kernel must have loops that compute.
 * Without a loop a block is too short to be worth dividing. In one that mostly streams through
 * memory, each part would read a few lines and skip a few, which is slower than one reading all. */
static bool is_divisible(const struct ssa_program *program)
{
    uint32_t threads = jit_block_threads(program->spec);
    if (!program->straight || program->kernel->shared_count || (threads && threads <= JIT_LANES))
        return false;
    uint64_t work = 0, stream_count = 0;
    for (uint32_t i = 0; i < program->func_count; i++) {
        ssa_foreach_bb (bb, program->funcs[i]) {
            uint64_t repeats = repeats_of(bb);
            ssa_foreach_insn (insn, bb) {
                if (needs_one_worker(insn, i > 0 || repeats))
                    return false;
                work += repeats;
                stream_count += repeats * streams(insn);
            }
        }
    }
    return work > stream_count * WORK_PER_STREAM;
}

/* ---- Preempting ---- */

static bool is_barrier(const struct ssa_insn *insn)
{
    return ssa_traits(insn) & BLOCKS;
}

/* Where an outermost loop should tick, or NULL if a turn is too short to hide the cost. That is at
 * its first barrier with some effect before it. In a tiled loop this follows the tile's loads,
 * where few values are in registers. */
static struct ssa_insn *place_of_tick(const struct ssa_func *func, const struct ssa_loop *loop)
{
    struct ssa_insn *place = NULL;
    bool has_effect = false;
    uint64_t work = 0;
    for (uint32_t id = loop->header->id; id <= loop->latch->id; id++) {
        const struct ssa_bb *bb = func->bbs[id];
        ssa_foreach_insn (insn, bb) {
            if (!place && has_effect && bb->loop == loop && is_barrier(insn))
                place = insn;
            has_effect |= insn->kind == SSA_PTX && !ssa_is_pure(insn) && !is_barrier(insn);
            work += repeats_of(bb);
        }
    }
    return work >= (uint64_t)TURNS * WORK_PER_TICK ? place : NULL;
}

/* Returns whether it has added any. A kernel that polls is parked for reasons of its own. */
static bool add_ticks(struct ssa_program *program)
{
    struct ssa_func *func = program->funcs[0];
    if (program->polls || program->spec->held_outputs || program->spec->branch_order)
        return false;
    bool ticks = false;
    for (uint32_t i = 0; i < func->loop_count; i++) {
        const struct ssa_loop *loop = func->loops[i];
        struct ssa_insn *place = loop->parent ? NULL : place_of_tick(func, loop);
        if (place)
            ssa_insert(&(struct ssa_cursor){func, place->bb, place, place->site}, SSA_TICK, 0, 0);
        ticks |= place != NULL;
    }
    return ticks;
}

void ssa_allow_balancing(struct ssa_program *program)
{
    const struct jit_spec *spec = program->spec;
    if (spec->clustered || spec->hooks || spec->supports ||
        ssa_switched_off(program, DEBUG_NO_BALANCING))
        return;
    program->divisible = is_divisible(program);
    program->preemptible = add_ticks(program);
}
