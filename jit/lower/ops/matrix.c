/* Shapes, operands and lane permutations for the tensor-core instructions. */
#include "jit/lower/ops/matrix.h"

#include <stdlib.h>

struct matrix_shape matrix_shape_of(const struct ptx_insn *insn)
{
    const char *spelling = ptx_mod_spellings[modifier_among(insn, MOD_M8N8K4, MOD_M8N32K16)];
    char *rest;
    struct matrix_shape shape;
    shape.m = strtoul(spelling + 1, &rest, 10);
    shape.n = strtoul(rest + 1, &rest, 10);
    shape.k = strtoul(rest + 1, &rest, 10);
    return shape;
}

unsigned matrix_steps(struct matrix_shape shape, enum ptx_type element)
{
    return element == PTX_F64 ? shape.k / 4 : shape.k * ptx_type_bits(element) / 128;
}

bool matrix_check_sizes(struct builder *b, const struct operands *o, unsigned first,
                        const unsigned *sizes, unsigned count)
{
    bool fits = true;
    for (unsigned i = 0; i < count; i++) {
        const struct ptx_operand *operand = &o->insn->operands[first + i];
        fits &= ptx_item_count(operand) == sizes[i];
        for (unsigned n = 0; fits && n < sizes[i]; n++) {
            unsigned bits = ptx_type_bits(ptx_items(operand)[n].type);
            fits = bits == (o->insn->types[0] == PTX_F64 ? 64 : 32);
        }
    }
    if (fits)
        return true;
    bld_fault_if(b, bld_imm(b, PTX_PRED, 1), JIT_FAULT_ILLEGAL_INSTRUCTION, bld_imm(b, PTX_U64, 0));
    const struct ptx_operand *results = o->insn->operands;
    for (unsigned i = 0; i < o->dst_count; i++)
        o->dst[i] = bld_imm(b, ptx_items(results)[i].type, 0);
    return false;
}

struct val matrix_meet(struct builder *b, const struct val *values, unsigned count, struct val *all)
{
    for (unsigned i = 0; i < count; i++)
        all[i] = values[i];
    return bld_meet(b, bld_imm(b, PTX_U32, UINT32_MAX), all, count);
}

struct val matrix_gather(struct builder *b, const struct val *values, unsigned count,
                         const unsigned *from)
{
    return bld_shuffle(b, values[0].type, values, count, width_of(values[0]) / 8, from);
}

struct val matrix_from_quad(struct builder *b, struct val x, const unsigned *sources)
{
    unsigned from[JIT_LANES];
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        from[lane] = lane / 4 * 4 + sources[lane % 4];
    return matrix_gather(b, &x, 1, from);
}
