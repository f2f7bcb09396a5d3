/* Keeps a pair of halves in one word from one basic block to the next.
 *
 * nvcc takes a `half2` apart wherever control flow joins, and packs it again for each instruction.
 * That is free on a card, but here a loop's sum would move between vectors of two widths in every
 * turn. So two phis whose results are packed become one phi, whose sources are packed instead, and
 * simplifying then cancels those packs against the parts that they are made of. */
#include "jit/ssa/ssa.h"

static bool packs_two_phis(const struct ssa_insn *insn)
{
    if (insn->kind != SSA_PACK || insn->src_count != 2 || ssa_bits(insn->dst[0]) != 32)
        return false;
    const struct ssa_insn *low = ssa_resolve(insn->src[0].value)->def;
    const struct ssa_insn *high = ssa_resolve(insn->src[1].value)->def;
    return low && high && low != high && low->kind == SSA_PHI && high->kind == SSA_PHI &&
           low->bb == high->bb;
}

static void join_phis(struct ssa_func *func, const struct ssa_insn *pack)
{
    struct ssa_insn *halves[] = {ssa_resolve(pack->src[0].value)->def,
                                 ssa_resolve(pack->src[1].value)->def};
    struct ssa_bb *bb = halves[0]->bb;
    struct ssa_cursor at = {func, bb, bb->first, pack->site};
    struct ssa_insn *phi = ssa_insert(&at, SSA_PHI, bb->pred_count, 1);
    struct ssa_value *pair = ssa_define(func, phi, 0, PTX_B32);
    for (uint32_t i = 0; i < bb->pred_count; i++) {
        struct ssa_cursor end = {func, bb->preds[i], NULL, pack->site};
        struct ssa_value *parts[] = {halves[0]->src[i].value, halves[1]->src[i].value};
        phi->src[i] = (struct ssa_use){ssa_pack(&end, parts, 2), PTX_B32};
    }
    while (at.before && at.before->kind == SSA_PHI)
        at.before = at.before->next;
    for (uint64_t i = 0; i < 2; i++) {
        halves[i]->dst[0]->same = ssa_simple(&at, SSA_PART, PTX_U16, 16 * i, pair);
        ssa_remove(halves[i]);
    }
}

void ssa_join_pairs(struct ssa_func *func)
{
    if (ssa_switched_off(func->program, DEBUG_NO_PAIRS))
        return;
    bool joined_any = false;
    /* The new packs stand in earlier blocks, but for those of a loop's latch. */
    for (bool joined = true; joined; joined_any |= joined) {
        joined = false;
        for (uint32_t id = func->bb_count; id-- > 0;) {
            for (struct ssa_insn *insn = func->bbs[id]->first; insn; insn = insn->next) {
                if (!packs_two_phis(insn))
                    continue;
                join_phis(func, insn);
                joined = true;
            }
        }
    }
    if (!joined_any)
        return;
    ssa_apply_replacements(func);
    ssa_simplify(func);
}
