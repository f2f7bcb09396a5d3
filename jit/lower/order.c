/* Chooses the order in which warps run, so that they walk through memory together. The lowering
 * only marks its choices, and jit/passes/sweeps/ follows them. */
#include "jit/lower/emitter.h"

#include <stdlib.h>

enum {
    /* In bytes. Lanes this close use all of each cache line between them. */
    NEAR = 32,
    /* A warp that moves on by this much leaves most of each page to the other warps. */
    FAR = 2048,
    /* In SSA instructions and phis. Beyond them, a turn costs more than it can gain. */
    LONGEST_LOOP = 200,
    MOST_PHIS = 12,
};

static bool may_reorder(const struct emitter *e)
{
    return !ssa_order_is_watched(e->b.spec) && !emits_lines(e) &&
           !ssa_switched_off(e->program, DEBUG_NO_TUNING);
}

/* Whether the next warp goes on where this one's lanes end, and the next turn is far away. */
static bool leaps(struct emitter *e, const struct ssa_loop *loop, const struct ssa_insn *insn)
{
    const struct ssa_value *address = insn->src[0].value;
    if (!ssa_is_dense_access(insn) || address->shape.run != JIT_LANES ||
        llabs(address->shape.stride) > NEAR)
        return false;
    struct val step = emit_step(e, loop, address);
    uint64_t bytes;
    return step.ref && (!bld_is_const(step, &bytes) || llabs((int64_t)bytes) >= FAR);
}

/* A warp that ran a grid-stride loop or walked down a column alone would use a little of each of
 * many distant pages, which defeats the caches, the TLB and the prefetchers. */
bool emit_wants_turns(struct emitter *e, const struct ssa_loop *loop)
{
    uint32_t width = e->b.spec->block_dim[0];
    if (!e->asks_for_sweeps || !e->func->ptx->is_kernel || !may_reorder(e) || !loop->innermost ||
        (width > 0 && width <= JIT_LANES))
        return false;
    unsigned phis = 0;
    unsigned length = 0;
    bool gains = false;
    for (uint32_t id = loop->header->id; id <= loop->latch->id; id++) {
        ssa_foreach_insn (insn, e->func->bbs[id]) {
            phis += insn->kind == SSA_PHI && id == loop->header->id;
            length += insn->kind == SSA_SERVICE || (ssa_traits(insn) & BLOCKS) ? LONGEST_LOOP : 1;
            gains = gains || (length <= LONGEST_LOOP && leaps(e, loop, insn));
        }
    }
    return gains && phis <= MOST_PHIS && length <= LONGEST_LOOP;
}

/* Where a block covers several rows of an array, its warps lie far apart, but the same warp of the
 * next block goes on along those rows. Loops and columns gain more from a block's reuse of its
 * tile, and shared memory needs a block's warps to run together. */
bool emit_wants_blocks_inside(const struct emitter *e)
{
    const uint32_t *size = e->b.spec->block_dim;
    if (size[1] * size[2] <= 1 || e->func->loop_count > 0 || e->program->func_count > 1 ||
        !e->program->straight || !may_reorder(e))
        return false;
    ssa_foreach_bb (bb, e->func) {
        ssa_foreach_insn (insn, bb) {
            bool accesses = ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST);
            if (insn->kind == SSA_SERVICE ||
                (insn->kind == SSA_PTX && insn->ptx->space == PTX_SHARED))
                return false;
            if (!accesses || insn->ptx->space == PTX_LOCAL)
                continue;
            struct ssa_shape address = insn->src[0].value->shape;
            if (address.kind == SSA_REGULAR ? llabs(address.stride) > NEAR : !address.guessed)
                return false;
        }
    }
    return true;
}
