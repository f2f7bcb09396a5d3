/* Makes a loop yield now and then if it may be waiting for another thread, which is to say that it
 * reads something that can change under it. Needs the use counts. */
#include "jit/ssa/ssa.h"

static bool is_fresh_load(const struct ssa_insn *insn)
{
    return ssa_is_op(insn, OP_LD) && (insn->ptx->order || insn->ptx->uncached);
}

static bool observes(const struct ssa_insn *insn)
{
    if (insn->kind != SSA_CLOCK && !(ssa_traits(insn) & POLLS) && !is_fresh_load(insn))
        return false;
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (insn->dst[i]->uses > 0)
            return true;
    return insn->dst_count == 0;
}

static bool any_callee_observes(const struct ssa_program *program)
{
    for (uint32_t i = 1; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (observes(insn))
                    return true;
    return false;
}

static void poll_in(struct ssa_func *func, struct ssa_loop *loop, jit_site site)
{
    for (; loop; loop = loop->parent) {
        if (loop->latch->last && loop->latch->last->kind == SSA_POLL)
            return;
        struct ssa_cursor at = {.func = func, .bb = loop->latch, .site = site};
        ssa_insert(&at, SSA_POLL, 0, 0);
        func->program->polls = true;
    }
}

void ssa_add_polls(struct ssa_program *program)
{
    bool calls_observe = any_callee_observes(program);
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (observes(insn) || (insn->kind == SSA_CALL && calls_observe))
                    poll_in(program->funcs[i], bb->loop, insn->site);
}
