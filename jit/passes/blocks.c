/* Drops the blocks that nothing reaches, and joins a block to the one before it if only that one's
 * plain jump leads to it. The lowering leaves both behind wherever a branch's test is known. */
#include "jit/passes/passes.h"

static bool may_join(const struct lane_bb *previous, const struct lane_bb *bb)
{
    const struct lane_insn *end = previous->last;
    return end->op == LANE_JUMP && !end->flags && previous->succ[0] == bb;
}

static void join(struct lane_bb *previous, struct lane_insn *before_end, struct lane_bb *bb)
{
    *(before_end ? &before_end->next : &previous->first) = bb->first;
    lane_foreach_insn (insn, bb)
        insn->bb = previous;
    previous->last = bb->last;
    previous->succ[0] = bb->succ[0];
    previous->succ[1] = bb->succ[1];
}

/* The last but one instruction of the block that `first` is in, or else `otherwise`. */
static struct lane_insn *last_but_one(struct lane_insn *first, struct lane_insn *otherwise)
{
    for (struct lane_insn *insn = first; insn->next; insn = insn->next)
        otherwise = insn;
    return otherwise;
}

void lane_tidy_blocks(struct lane_func *func)
{
    uint32_t *edges = ARENA_NEW(func->program->arena, uint32_t, func->bb_count);
    lane_foreach_bb (bb, func)
        for (unsigned i = 0; (bb->id == 0 || edges[bb->id]) && i < lane_succ_count(bb); i++)
            edges[bb->succ[i]->id]++;

    uint32_t count = 1;
    struct lane_insn *before_end = last_but_one(func->bbs[0]->first, NULL);
    for (uint32_t id = 1; id < func->bb_count; id++) {
        struct lane_bb *previous = func->bbs[count - 1];
        struct lane_bb *bb = func->bbs[id];
        if (!edges[id])
            continue;
        if (edges[id] == 1 && may_join(previous, bb)) {
            join(previous, before_end, bb);
        } else {
            before_end = NULL;
            bb->id = count;
            func->bbs[count++] = bb;
        }
        before_end = last_but_one(bb->first, before_end);
    }
    func->bb_count = count;
}
