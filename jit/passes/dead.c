/* Removes the instructions without an effect whose results nothing needs, and the variables that
 * nothing reads. One walk backwards finds them, since definitions come before their uses. */
#include "jit/passes/passes.h"

/* Setting a variable does not count as a use of it. */
static void count_uses(const struct lane_insn *insn, uint32_t *uses, uint32_t change)
{
    for (unsigned i = insn->op == LANE_SET; i < insn->src_count; i++)
        uses[insn->src[i]->id] += change;
}

static bool is_dead(const struct lane_insn *insn, const uint32_t *uses)
{
    if (insn->op == LANE_SET)
        return !uses[insn->src[0]->id];
    if (!(lane_ops[insn->op].traits & (LANE_IS_PURE | LANE_IS_READS)) ||
        (insn->flags & LANE_ORDERED))
        return false;
    for (unsigned i = 0; i < insn->dst_count; i++)
        if (uses[insn->dst[i].id])
            return false;
    return true;
}

void lane_remove_dead(struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    uint32_t *uses = ARENA_NEW(arena, uint32_t, func->value_count);
    struct lane_insn **insns = ARENA_NEW(arena, struct lane_insn *, lane_insn_count(func));
    uint32_t count = 0;
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            count_uses(insn, uses, 1);
            insns[count++] = insn;
        }
    }
    while (count-- > 0) {
        struct lane_insn *insn = insns[count];
        if (insn->op == LANE_VAR || !is_dead(insn, uses))
            continue;
        count_uses(insn, uses, -1U);
        lane_remove(insn == insn->bb->first ? NULL : insns[count - 1], insn);
    }
    /* A loop may set a variable after a reading that the walk only then found dead. */
    lane_foreach_bb (bb, func) {
        struct lane_insn *previous = NULL;
        lane_foreach_insn (insn, bb) {
            if ((insn->op == LANE_VAR || insn->op == LANE_SET) && is_dead(insn, uses))
                lane_remove(previous, insn);
            else
                previous = insn;
        }
    }
}
