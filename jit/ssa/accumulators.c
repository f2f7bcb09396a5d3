/* Under a schedule seed, lets `wgmma.wait_group` spoil the sums.
 *
 * A product is made when it starts, since its sums are values and cannot change later. A card may
 * read the factors at any time until the wait, so if they have changed by then the sums are
 * undefined. From then on each wait says so, and turns the accumulators into NaNs. A correct
 * program keeps its values. */
#include "jit/ssa/translate.h"

/* Reads on through the text, up to the wait. Order matters: nvcc may start a loop's counter as a
 * copy of an accumulator that is still zero. */
static void follow_sums(struct body *body, const struct ptx_insn *wait)
{
    if (!body->holds_sum)
        body->holds_sum = ARENA_NEW(body_arena(body), bool, body->ptx->register_count);
    for (; &body->ptx->insns[body->sums_followed] < wait; body->sums_followed++) {
        const struct ptx_insn *insn = &body->ptx->insns[body->sums_followed];
        const struct ptx_operand *result = insn->operands;
        if (insn->op == OP_MOV && result->kind == PTX_OPERAND_REG)
            body->holds_sum[result->reg] =
                insn->operands[1].kind == PTX_OPERAND_REG && body->holds_sum[insn->operands[1].reg];
        for (uint32_t k = 0; (ptx_ops[insn->op].traits & ACCUMULATES) && k < result->count; k++)
            if (result->items[k].kind == PTX_OPERAND_REG)
                body->holds_sum[result->items[k].reg] = true;
    }
}

void translate_product_wait(struct body *body, const struct ptx_insn *insn)
{
    struct ssa_cursor *at = body->at;
    struct ssa_value *spared = translate_read(body, &insn->operands[0]);
    struct ssa_insn *wait = ssa_insert(at, SSA_PTX, 1, 1);
    wait->ptx = insn;
    wait->src[0] = (struct ssa_use){spared, spared->type};
    struct ssa_value *spoiled = ssa_define(at->func, wait, 0, PTX_PRED);
    /* These bits are a NaN as an f32, and two as a pair of f16s. */
    struct ssa_value *nan = ssa_const(at->func, PTX_U32, INT32_MAX);

    follow_sums(body, insn);
    for (uint32_t i = 0; i < body->ptx->register_count; i++) {
        struct ssa_register *reg = body->registers[i];
        if (body->holds_sum[i] && ptx_type_bits(reg->type) == 32)
            ssa_write(at, reg, ssa_select(at, spoiled, nan, ssa_read(at, reg)));
    }
}
