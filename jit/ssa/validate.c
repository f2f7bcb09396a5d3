/* Checks what ir.h promises of a function in SSA form. */
#include "jit/ssa/ssa.h"

struct validator {
    const struct ssa_func *func;
    const char *pass;
    bool *defined; /* by value */
};

static void require(const struct validator *v, bool holds, const struct ssa_bb *bb,
                    const struct ssa_insn *insn, const char *rule)
{
    if (holds)
        return;
    ssa_print(v->func, insn, stderr);
    ssa_fail(v->func->program, PTX_UNSUPPORTED, "a fault in hostwarp: after %s, in bb%u of %s, %s",
             v->pass, bb->id, v->func->ptx->name, rule);
}

static void check_use(const struct validator *v, const struct ssa_value *value,
                      const struct ssa_bb *at, const struct ssa_insn *insn)
{
    require(v, !value->same, at, insn, "a replaced value is still used");
    if (!value->def)
        return;
    require(v, v->defined[value->id], at, insn, "a value is used before it is defined");
    require(v, ssa_is_below(at, value->def->bb), at, insn,
            "a value does not dominate its use, or leaves a loop without a phi");
}

static void check_insn(const struct validator *v, const struct ssa_insn *insn)
{
    const struct ssa_bb *bb = insn->bb;
    require(v, insn->kind != SSA_READ, bb, insn, "a register is left");
    if (insn->kind == SSA_PHI) {
        require(v, !insn->prev || insn->prev->kind == SSA_PHI, bb, insn, "a phi is not first");
        require(v, insn->src_count == bb->pred_count, bb, insn, "a phi does not fit its block");
    }
    for (uint32_t i = 0; i < insn->src_count; i++) {
        const struct ssa_use *use = &insn->src[i];
        require(v, ptx_type_bits(use->type) == ssa_bits(use->value), bb, insn,
                "a source has the wrong width");
        if (insn->kind != SSA_PHI)
            check_use(v, use->value, bb, insn);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++) {
        require(v, insn->dst[i]->def == insn && !v->defined[insn->dst[i]->id], bb, insn,
                "a value has two definitions");
        v->defined[insn->dst[i]->id] = true;
    }
}

static void check_edge(const struct validator *v, const struct ssa_bb *from,
                       const struct ssa_bb *to)
{
    bool goes_round = ssa_is_header(to) && to->loop->latch == from;
    require(v, goes_round ? from->id == to->last_below : to->id > from->id, from, NULL,
            "an edge leads backward");
    require(v, ssa_loop_has(from->loop, to) || to->pred_count == 1, from, NULL,
            "a loop's exit has other predecessors");
    require(v, ssa_is_below(from, to->parent), from, NULL, "an edge bypasses a block's parent");
    ssa_foreach_phi (phi, to)
        check_use(v, phi->src[ssa_pred_index(to, from)].value, from, phi);
}

void ssa_validate(const struct ssa_func *func, const char *pass)
{
    struct validator v = {func, pass, ARENA_NEW(func->program->arena, bool, func->value_count)};
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb)
            check_insn(&v, insn);
        if (bb->cond) {
            check_use(&v, bb->cond, bb, NULL);
            require(&v, bb->cond->type == PTX_PRED, bb, NULL, "a condition is no predicate");
        }
        for (uint32_t i = 0; i < bb->succ_count; i++)
            check_edge(&v, bb, bb->succ[i]);
    }
}
