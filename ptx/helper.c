/* Operands that compute, such as `a[i+1]` and `r+4`. ptxas puts instructions before the one that
 * has them, and so do we. */
#include "ptx/body.h"

static struct ptx_operand literal(enum ptx_type type, uint64_t bits)
{
    unsigned width = ptx_type_bits(type);
    bits &= width < 64 ? (1ULL << width) - 1 : UINT64_MAX;
    return (struct ptx_operand){.kind = PTX_OPERAND_IMM, .type = type, .bits = bits};
}

/* Appends `insn` with these sources, and returns its result, which is a new register. */
static struct ptx_operand append(struct body *body, struct ptx_insn insn,
                                 const struct ptx_operand *sources, unsigned count)
{
    struct parser *p = body->p;
    struct ptx_operand *operands = ARENA_NEW(p->arena, struct ptx_operand, count + 1);
    operands[0] = (struct ptx_operand){
        .kind = PTX_OPERAND_REG, .type = insn.types[0], .reg = body->register_count};
    memcpy(operands + 1, sources, count * sizeof *sources);
    ARENA_PUSH(&p->scratch, body->registers, body->register_count,
               (struct ptx_register){"(temporary)", insn.types[0]});
    insn.guard = -1;
    insn.result_count = 1;
    insn.operand_count = (uint8_t)(count + 1);
    insn.operands = operands;
    insn.line = body->start.line;
    insn.text = body->start.span.text;
    insn.loc = body->loc;
    ARENA_PUSH(&p->scratch, body->insns, body->insn_count, insn);
    return operands[0];
}

static enum ptx_type integer_type(struct body *body, const struct ptx_operand *reg)
{
    enum ptx_kind kind = ptx_types[reg->type].kind;
    if (reg->kind != PTX_OPERAND_REG || reg->selector || ptx_type_bits(reg->type) > 64 ||
        (kind != PTX_KIND_BITS && kind != PTX_KIND_SIGNED && kind != PTX_KIND_UNSIGNED))
        MALFORMED(body->p, body->start, "an index or an offset needs an integer register");
    return ptx_int_type(ptx_type_bits(reg->type), kind == PTX_KIND_SIGNED);
}

struct ptx_operand helper_sum(struct body *body, struct ptx_operand reg, int64_t offset)
{
    enum ptx_type own = reg.type;
    reg.type = integer_type(body, &reg);
    const struct ptx_operand sources[] = {reg, literal(reg.type, (uint64_t)offset)};
    struct ptx_operand sum =
        append(body, (struct ptx_insn){.op = OP_ADD, .types = {reg.type}}, sources, 2);
    sum.type = own;
    return sum;
}

struct ptx_operand helper_address(struct body *body, struct ptx_operand variable)
{
    variable.type = PTX_U64;
    return append(body, (struct ptx_insn){.op = OP_MOV, .types = {PTX_U64}}, &variable, 1);
}

struct ptx_operand helper_element(struct body *body, struct ptx_operand array,
                                  struct ptx_operand index)
{
    index.type = integer_type(body, &index);
    struct ptx_operand sources[3];
    sources[0] = append(body, (struct ptx_insn){.op = OP_CVT_INT, .types = {PTX_U64, index.type}},
                        &index, 1);
    sources[1] = literal(PTX_U64, ptx_type_bits(array.variable->type) / 8);
    sources[2] = helper_address(body, array);
    return append(body, (struct ptx_insn){.op = OP_MAD_LO, .types = {PTX_U64}, .mods = {MOD_LO}},
                  sources, 3);
}
