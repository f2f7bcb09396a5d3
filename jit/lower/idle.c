/* Tells the scheduler, at a yield, which idle lanes it would help to split off.
 *
 * When one lane spins on behalf of its block, the others usually stand before a barrier, and could
 * only wait for it there. Left in their strand, they are a whole warp again afterwards. */
#include "jit/lower/emitter.h"

static bool waits_for_whole_warp(const struct ssa_insn *insn)
{
    if (ssa_traits(insn) & BLOCKS)
        return !ssa_is_op(insn, OP_CLUSTER_ARRIVE) && !ssa_is_op(insn, OP_CLUSTER_WAIT);
    if (!ssa_is_op(insn, OP_BAR_WARP) && !ssa_is_op(insn, OP_SHFL_SYNC))
        return false;
    const struct ssa_value *members = insn->src[insn->src_count - 1].value;
    return !members->def && (uint32_t)members->bits == UINT32_MAX;
}

static bool goes_unnoticed(const struct ssa_insn *insn)
{
    return ssa_is_pure(insn) || ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_MEMBAR) ||
           ssa_is_op(insn, OP_FENCE);
}

/* Whether lanes that start at `bb` do nothing for another thread before they need all of theirs. */
static bool is_dead_end(const struct ssa_bb *bb)
{
    for (;; bb = bb->succ[0]) {
        for (const struct ssa_insn *insn = bb->first; insn; insn = insn->next)
            if (!goes_unnoticed(insn))
                return waits_for_whole_warp(insn);
        if (bb->end != SSA_JUMP || bb->succ[0]->id <= bb->id)
            return false;
    }
}

void emit_useful_lanes(struct emitter *e)
{
    struct builder *b = &e->b;
    /* A device function does not know where its callers' lanes are. */
    struct val lanes = bld_imm(b, PTX_U32, e->func->ptx->is_kernel ? 0 : UINT32_MAX);
    for (uint32_t i = 0; i < e->bb->waiting.count; i++) {
        const struct ssa_bb *bb = e->bb->waiting.items[i];
        struct val arrived = e->places[bb->id].arrived;
        if (is_dead_end(bb))
            continue;
        struct val there = arrived.ref ? bld_get(b, arrived) : bld_imm(b, PTX_U32, UINT32_MAX);
        lanes = bld_or(b, lanes, there);
    }
    SET_WARP(b, useful, lanes);
}
