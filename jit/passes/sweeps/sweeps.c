/* The stages that sweeps.h declares, in order. */
#include "jit/passes/sweeps/sweeps.h"

#include "jit/passes/passes.h"

static const struct lane_insn *find_mark(const struct lane_func *func)
{
    lane_foreach_insn (insn, func->bbs[0])
        if (insn->op == LANE_WARPS)
            return insn;
    return NULL;
}

void lane_make_sweeps(struct lane_func *func)
{
    struct plan plan = {.func = func, .mark = find_mark(func)};
    if (!plan.mark)
        return;
    plan.most_warps = (uint32_t)lane_constant_bits(plan.mark->src[WARPS_MOST], 0);
    sweeps_prepare(&plan);
    if (sweeps_plan(&plan)) {
        sweeps_hoist(&plan);
        if (plan.sweep_count > 1)
            sweeps_keep_state(&plan);
        sweeps_add_loops(&plan);
        func->program->sweep_count = plan.sweep_count;
    }
    struct lane_cursor at = {func, func->bbs[0], NULL};
    lane_move_up_to(&at, plan.mark);
    lane_remove(at.previous, (struct lane_insn *)plan.mark);
    lane_tidy_blocks(func);
    if (plan.sweep_count > 1 && !sweeps_switched_off(&plan, DEBUG_NO_SHARING))
        lane_share_subexpressions(func);
    if (plan.sweep_count > 1)
        lane_remove_dead(func);
}
