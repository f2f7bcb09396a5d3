/* Under a schedule seed, lets `wgmma.wait_group` spoil the sums.
 *
 * A product is made when it starts, since its sums are values and cannot change later. A card may
 * read the factors at any time until the wait, so if they have changed by then the sums are
 * undefined. The wait says whether they have, and then every accumulator becomes a NaN. A correct
 * program keeps its values, so it does no harm to take too many registers for accumulators. */
#include "jit/ssa/translate.h"

static bool is_register_move(const struct ptx_insn *insn)
{
    return insn->op == OP_MOV && insn->operands[0].kind == PTX_OPERAND_REG &&
           insn->operands[1].kind == PTX_OPERAND_REG;
}

/* Compilers move the sums about, so two rounds follow them also along a loop's back edge. */
static bool *find_accumulators(struct body *body)
{
    const struct ptx_function *ptx = body->ptx;
    bool *holds_sum = ARENA_NEW(body_arena(body), bool, ptx->register_count);
    for (uint32_t i = 0; i < 2 * ptx->insn_count; i++) {
        const struct ptx_insn *insn = &ptx->insns[i % ptx->insn_count];
        const struct ptx_operand *result = insn->operands;
        if (is_register_move(insn))
            holds_sum[result->reg] |= holds_sum[insn->operands[1].reg];
        for (uint32_t k = 0; (ptx_ops[insn->op].traits & ACCUMULATES) && k < result->count; k++)
            if (result->items[k].kind == PTX_OPERAND_REG)
                holds_sum[result->items[k].reg] = true;
    }
    return holds_sum;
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

    if (!body->accumulators)
        body->accumulators = find_accumulators(body);
    for (uint32_t i = 0; i < body->ptx->register_count; i++) {
        struct ssa_register *reg = body->registers[i];
        if (body->accumulators[i] && reg->write_count && ptx_type_bits(reg->type) == 32)
            ssa_write(at, reg, ssa_select(at, spoiled, nan, ssa_read(at, reg)));
    }
}
