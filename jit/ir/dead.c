/* Removes the instructions that nothing needs, and counts each value's uses. */
#include "jit/ir/ir.h"

struct worklist {
    struct arena *arena;
    struct ir_insn **items;
    uint32_t count;
};

/* A load stays even if unused, when it orders memory. */
static bool is_removable(const struct ir_insn *insn)
{
    bool is_plain_load =
        ir_is_op(insn, OP_LD) && (!insn->ptx->order || insn->ptx->order == PTX_ORDER_RELAXED);
    return ir_is_pure(insn) || is_plain_load || insn->kind == IR_ARGUMENT;
}

static bool is_needed(const struct ir_insn *insn)
{
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (insn->dst[i]->uses > 0)
            return true;
    return !is_removable(insn);
}

static void use(struct worklist *work, struct ir_value *value)
{
    if (value->def && !is_needed(value->def))
        ARENA_PUSH(work->arena, work->items, work->count, value->def);
    value->uses++;
}

static void use_sources(struct worklist *work, const struct ir_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++)
        use(work, insn->src[i].value);
}

void ir_remove_dead(struct ir_func *func)
{
    struct worklist work = {.arena = func->program->arena};
    ir_foreach_bb (bb, func)
        ir_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->dst_count; i++)
                insn->dst[i]->uses = 0;
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb)
            if (!is_removable(insn))
                use_sources(&work, insn);
        if (bb->cond)
            use(&work, bb->cond);
    }
    for (uint32_t i = 0; i < work.count; i++)
        use_sources(&work, work.items[i]);
    ir_foreach_bb (bb, func)
        ir_foreach_insn (insn, bb)
            if (!is_needed(insn))
                ir_remove(insn);
}
