/* Finds the values that may differ between warps, and starts a basic block wherever an interval may
 * have to start. The function does the same afterwards. */
#include "jit/passes/sweeps/sweeps.h"

#include <assert.h>

/* What leads to state that one warp's hook may change for the next, with no barrier between. */
static bool is_for_hook(const struct lane_insn *insn)
{
    return IS_WARP_FIELD(insn, valid_ranges) ||
           lane_is_field(insn, LANE_OF_BLOCK, offsetof(struct jit_block, waiting_warps)) ||
           lane_is_field(insn, LANE_OF_BLOCK, offsetof(struct jit_block, waiting_at));
}

/* All warps would read the same, if they read it at the same time. */
static bool reads_for_all(const struct lane_insn *insn)
{
    if (insn->op == LANE_LOAD)
        return !(insn->flags & LANE_ORDERED);
    return insn->op == LANE_FIELD && (insn->flags & LANE_OF_BLOCK) && !(insn->flags & LANE_FIXED) &&
           insn->imm != offsetof(struct jit_block, id) && !is_for_hook(insn);
}

static bool starts_own_value(const struct lane_insn *insn)
{
    if (is_for_hook(insn))
        return true;
    if (insn->op == LANE_FIELD && (insn->flags & LANE_OF_WARP))
        return !(insn->flags & LANE_FIXED) || IS_WARP_FIELD(insn, local);
    if (insn->op == LANE_VAR || insn->op == LANE_GET || insn->op == LANE_SET ||
        insn->op == LANE_FIELD || reads_for_all(insn))
        return false;
    return insn->op == LANE_SCRATCH || !(lane_ops[insn->op].traits & LANE_IS_PURE);
}

/* This follows data alone. plan.c sees to it that a common variable is set where all warps come. */
static void find_own_values(struct plan *plan)
{
    for (bool changed = true; changed;) {
        changed = false;
        lane_foreach_bb (bb, plan->func) {
            lane_foreach_insn (insn, bb) {
                bool is_own = starts_own_value(insn);
                for (unsigned i = 0; i < insn->src_count; i++)
                    is_own |= plan->is_own[insn->src[i]->id];
                for (unsigned i = 0; i < insn->dst_count; i++)
                    plan->is_own[insn->dst[i].id] |= is_own;
                if (insn->op == LANE_SET && is_own && !plan->is_own[insn->src[0]->id])
                    changed = plan->is_own[insn->src[0]->id] = true;
            }
        }
    }
}

static bool starts_bb(const struct plan *plan, const struct lane_insn *previous,
                      const struct lane_insn *insn, bool has_barriers)
{
    return previous->op == LANE_WARPS || previous->op == LANE_SWITCH_WARP ||
           insn->op == LANE_RETURN ||
           (has_barriers && reads_for_all(insn) && !plan->is_own[insn->dst->id]);
}

/* A single warp waits for nobody. */
static bool keep_barriers(struct plan *plan)
{
    bool has_barriers = false;
    lane_foreach_bb (bb, plan->func) {
        struct lane_cursor at = {plan->func, bb, NULL};
        lane_walk (insn, at) {
            if (insn->op == LANE_SWITCH_WARP && plan->most_warps == 1)
                lane_remove(at.previous, insn);
            else
                has_barriers |= insn->op == LANE_SWITCH_WARP;
        }
    }
    return has_barriers;
}

/* A function that never returns gets an end, and a way there that is never taken. */
static void add_end(struct lane_func *func)
{
    struct lane_bb *end = lane_new_bb(func);
    lane_place_bb(func, end);
    lane_add_effect(&(struct lane_cursor){func, end, NULL}, LANE_RETURN, NULL, NULL, NULL);
    struct lane_cursor at = {func, func->bbs[0], NULL};
    lane_move_up_to(&at, at.bb->last);
    lane_remove(at.previous, at.bb->last);
    lane_branch(&at, lane_number(func, LANE_I1, 1), func->bbs[1], end);
}

void sweeps_prepare(struct plan *plan)
{
    struct lane_func *func = plan->func;
    bool has_barriers = keep_barriers(plan);
    plan->value_count = func->value_count;
    plan->is_own = ARENA_NEW(func->program->arena, bool, func->value_count);
    if (has_barriers)
        find_own_values(plan);

    struct lane_bb **old = func->bbs;
    uint32_t count = func->bb_count;
    assert(count > 0);
    func->bbs = NULL;
    func->bb_count = 0;
    for (uint32_t id = 0; id < count; id++) {
        struct lane_cursor at = {func, old[id], old[id]->first};
        lane_place_bb(func, at.bb);
        for (struct lane_insn *insn; (insn = at.previous->next); at.previous = insn)
            if (starts_bb(plan, at.previous, insn, has_barriers))
                lane_place_bb(func, at.bb = lane_split(&at));
    }
    if (sweeps_finish(plan)->first->op != LANE_RETURN)
        add_end(func);
}
