/* The operands of `wgmma`, of tensor copies and of scaled products, whose numbers the rows leave
 * open. */
#include "ptx/body.h"

enum { MOST_COLUMNS = 256, A_REGISTERS = 4 };

static bool has_items(const struct ptx_operand *operand, uint32_t count, unsigned bits)
{
    const struct ptx_operand *items = ptx_items(operand);
    for (uint32_t i = 0; i < ptx_item_count(operand); i++)
        if (ptx_type_bits(items[i].type) != bits || items[i].kind == PTX_OPERAND_SINK)
            return false;
    return ptx_item_count(operand) == count;
}

static const char *literals_fault(const struct ptx_insn *insn, bool a_in_registers)
{
    bool sparse = ptx_has(insn, MOD_SP);
    unsigned first = sparse ? 6 : 4;
    unsigned bits = ptx_type_bits(insn->types[1]);
    if (bits == 16 && insn->operand_count != first + (a_in_registers ? 3 : 4))
        return "takes a transposition for each matrix in shared memory";
    if (sparse && insn->operands[4].bits > (bits == 8 ? 0 : 1))
        return "has no such sparsity selector";
    for (unsigned i = first; i < insn->operand_count; i++) {
        uint64_t literal = insn->operands[i].bits;
        if (literal != 1 && literal != (i < first + 2 ? UINT64_MAX : 0))
            return "takes 1 or -1 as a scale, and 0 or 1 as a transposition";
    }
    return NULL;
}

static const char *product_fault(const struct form *form, const struct ptx_insn *insn)
{
    unsigned columns = form->columns;
    unsigned unit = insn->types[0] == PTX_S32 && columns > 32 ? 16 : 8;
    bool a_in_registers = insn->operands[1].kind == PTX_OPERAND_LIST;
    if (columns == 0 || columns > MOST_COLUMNS || columns % unit)
        return "has a number of columns that no card has";
    if (!has_items(&insn->operands[0], columns / (insn->types[0] == PTX_F16 ? 4 : 2), 32))
        return "needs as many 32-bit accumulators as its shape says";
    if (a_in_registers ? !has_items(&insn->operands[1], A_REGISTERS, 32)
                       : !has_items(&insn->operands[1], 1, 64))
        return "needs four 32-bit registers or a descriptor for A";
    return literals_fault(insn, a_in_registers);
}

static const char *copy_fault(const struct ptx_insn *insn)
{
    static const enum ptx_mod ranks[] = {MOD_1D, MOD_2D, MOD_3D, MOD_4D, MOD_5D};
    unsigned rank = 1;
    while (!ptx_has(insn, ranks[rank - 1]))
        rank++;
    bool loads = insn->space == PTX_SHARED;
    bool has_offsets = ptx_has(insn, MOD_IM2COL);
    unsigned count = (ptx_has(insn, MOD_PREFETCH) ? 1 : 2 + loads) + has_offsets;
    bool gathers = ptx_has(insn, MOD_GATHER4);
    if (ptx_item_count(&insn->operands[loads]) != 1 + (gathers ? 5 : rank))
        return gathers ? "needs a column and four rows" : "needs a coordinate for each dimension";
    if (rank < 3 && (has_offsets || ptx_has(insn, MOD_IM2COL_NO_OFFS)))
        return "needs three dimensions for im2col";
    unsigned most = count + ptx_has(insn, MOD_MULTICAST_CLUSTER);
    if (insn->operand_count < most || insn->operand_count > most + ptx_has(insn, MOD_L2_CACHE_HINT))
        return "has the wrong number of operands";
    if (has_offsets && ptx_item_count(&insn->operands[count - 1]) != rank - 2)
        return "needs an offset for each spatial dimension";
    return NULL;
}

static const char *scales_fault(const struct ptx_insn *insn)
{
    const struct ptx_operand *scales = insn->operands + insn->operand_count - 4;
    for (unsigned i = 0; i < 4; i++)
        if (ptx_item_count(&scales[i]) != 1 + i % 2)
            return "needs a word of scales and two selectors for each factor";
    return NULL;
}

void ptx_check_operand_counts(struct body *body, const struct form *form,
                              const struct ptx_insn *insn)
{
    const char *fault = ptx_ops[insn->op].traits & ACCUMULATES ? product_fault(form, insn)
                        : ptx_has(insn, MOD_TENSOR)            ? copy_fault(insn)
                        : ptx_has(insn, MOD_BLOCK_SCALE)       ? scales_fault(insn)
                                                               : NULL;
    if (fault)
        MALFORMED(body->p, body->start, "%s %s", form->spelling, fault);
}
