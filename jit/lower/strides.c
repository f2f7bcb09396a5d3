/* Finds the grid-stride loop at which the warps of a straight kernel should take turns.
 *
 * A warp that ran the whole loop alone would use 128 bytes of each of many distant pages, which
 * defeats the caches, the TLB and the prefetchers. The lowering only marks the place for a turn,
 * and jit/passes/turns.c makes the warps take it. */
#include "jit/lower/emitter.h"

enum { LONGEST_LOOP = 200, MOST_PHIS = 12, MOST_VISITS = 64 };

static bool depends_on_grid_size(const struct ssa_value *value, unsigned *visits)
{
    const struct ssa_insn *insn = value->def;
    if (!insn || ++*visits > MOST_VISITS)
        return false;
    if (insn->kind == SSA_SREG)
        return insn->imm == SREG_NCTAID_X;
    for (uint32_t i = 0; insn->kind == SSA_PTX && ssa_is_pure(insn) && i < insn->src_count; i++)
        if (depends_on_grid_size(insn->src[i].value, visits))
            return true;
    return false;
}

/* How many of its accesses would gain, which is none unless it is a short grid-stride loop. */
static unsigned gain_of(const struct ssa_func *func, const struct ssa_loop *loop)
{
    unsigned phis = 0, length = 0, accesses = 0;
    bool strides = false;
    ssa_foreach_phi (phi, loop->header) {
        unsigned visits = 0;
        strides |= depends_on_grid_size(phi->src[1].value, &visits);
        phis++;
    }
    for (uint32_t id = loop->header->id; id <= loop->latch->id; id++) {
        ssa_foreach_insn (insn, func->bbs[id]) {
            length += insn->kind == SSA_SERVICE ? LONGEST_LOOP : 1;
            accesses += ssa_is_dense_access(insn);
        }
    }
    bool suits = !loop->parent && loop->innermost && phis <= MOST_PHIS && length <= LONGEST_LOOP;
    return strides && suits ? accesses : 0;
}

/* The warps of a straight kernel share one frame of local memory, so it must have none. */
static const struct ssa_loop *choose_loop(const struct emitter *e)
{
    const struct ssa_program *program = e->program;
    if (program->local_stride || program->spec->hooks || emits_lines(e) ||
        e->size > LONG_FUNCTION || ssa_switched_off(program, DEBUG_NO_TUNING))
        return NULL;
    const struct ssa_loop *best = NULL;
    unsigned most = 0;
    for (uint32_t i = 0; i < e->func->loop_count; i++) {
        unsigned gain = gain_of(e->func, e->func->loops[i]);
        best = gain > most ? e->func->loops[i] : best;
        most = gain > most ? gain : most;
    }
    return best;
}

void offer_turns(struct emitter *e, unsigned warps)
{
    struct builder *b = &e->b;
    e->loop_with_turns = warps > 1 ? choose_loop(e) : NULL;
    if (!e->loop_with_turns)
        return;
    struct lane_bb *start = bld_new_bb(b);
    bld_insn(b, LANE_WARP_LOOP, 0, &e->warp_index, 1)->imm = warps;
    bld_jump(b, start, 0);
    bld_enter(b, start);
}
