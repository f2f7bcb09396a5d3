/* Removes the instructions that nothing needs, and counts each value's uses. */
#include "jit/ssa/ssa.h"

struct worklist {
    struct arena *arena;
    struct ssa_insn **items;
    uint32_t count;
};

/* A load stays even if unused, when it orders memory. */
static bool is_removable(const struct ssa_insn *insn)
{
    bool is_plain_load =
        ssa_is_op(insn, OP_LD) && (!insn->ptx->order || insn->ptx->order == PTX_ORDER_RELAXED);
    return ssa_is_pure(insn) || is_plain_load || insn->kind == SSA_ARGUMENT;
}

static bool is_needed(const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (insn->dst[i]->uses > 0)
            return true;
    return !is_removable(insn);
}

static void use(struct worklist *work, struct ssa_value *value)
{
    if (value->def && !is_needed(value->def))
        ARENA_PUSH(work->arena, work->items, work->count, value->def);
    value->uses++;
}

static void use_sources(struct worklist *work, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++)
        use(work, insn->src[i].value);
}

void ssa_remove_dead(struct ssa_func *func)
{
    struct worklist work = {.arena = func->program->arena};
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->dst_count; i++)
                insn->dst[i]->uses = 0;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb)
            if (!is_removable(insn))
                use_sources(&work, insn);
        if (bb->cond)
            use(&work, bb->cond);
    }
    for (uint32_t i = 0; i < work.count; i++)
        use_sources(&work, work.items[i]);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (!is_needed(insn))
                ssa_remove(insn);
}
