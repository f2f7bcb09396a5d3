/* Video instructions: arithmetic on selected bytes and half-words, with no overflow on the way. */
#include "jit/lower/ops/integer.h"

#include <string.h>

struct field {
    unsigned start, length;
};

static const char *selector_of(const struct operands *o, unsigned operand)
{
    return o->insn->operands[operand].selector;
}

/* The part of a word that a scalar instruction's `.b2` or `.h1` names. */
static struct field field_of(const struct operands *o, unsigned operand)
{
    const char *selector = selector_of(o, operand);
    if (!selector)
        return (struct field){0, 32};
    unsigned length = selector[0] == 'b' ? 8 : 16;
    return (struct field){(selector[1] - '0') * length % 32, length};
}

static struct val scalar_source(struct builder *b, const struct operands *o, unsigned index)
{
    struct field field = field_of(o, index + 1);
    return bld_convert(b, PTX_S64, int_field(b, o->src[index], field.start, field.length));
}

static struct val merge(struct builder *b, struct val word, struct field field, struct val x)
{
    uint64_t mask = UINT64_MAX >> (64 - field.length) << field.start;
    struct val moved = BLD_IMM(bld_shl, b, bld_convert(b, PTX_U32, x), field.start);
    return bld_or(b, BLD_IMM(bld_and, b, moved, mask), BLD_IMM(bld_and, b, word, ~mask));
}

/* Halves are rounded away from zero. */
static struct val average(struct builder *b, struct val x, struct val y)
{
    struct val sum = bld_add(b, x, y);
    struct val up = bld_convert(b, sum.type, bld_cmp_imm(b, MOD_GE, sum, 0));
    return BLD_IMM(bld_shr, b, bld_add(b, sum, up), 1);
}

static struct val shift_count(struct builder *b, const struct ptx_insn *insn, struct val count)
{
    return ptx_has(insn, MOD_WRAP) ? BLD_IMM(bld_and, b, count, 31)
                                   : BLD_IMM(bld_min, b, count, 32);
}

/* x and y have a signed type that is wide enough for the result. */
static struct val operate(struct builder *b, const struct ptx_insn *insn, struct val x,
                          struct val y)
{
    switch (insn->op) {
    case OP_VADD:
    case OP_VADD2:
    case OP_VADD4:
        return bld_add(b, x, y);
    case OP_VSUB:
    case OP_VSUB2:
    case OP_VSUB4:
        return bld_sub(b, x, y);
    case OP_VABSDIFF:
    case OP_VABSDIFF2:
    case OP_VABSDIFF4:
        return int_abs(b, bld_sub(b, x, y));
    case OP_VMIN:
    case OP_VMIN2:
    case OP_VMIN4:
        return bld_min(b, x, y);
    case OP_VMAX:
    case OP_VMAX2:
    case OP_VMAX4:
        return bld_max(b, x, y);
    case OP_VAVRG2:
    case OP_VAVRG4:
        return average(b, x, y);
    case OP_VSHL:
        return bld_shl(b, x, shift_count(b, insn, y));
    case OP_VSHR:
        return bld_shr(b, x, shift_count(b, insn, y));
    default:
        return bld_convert(b, x.type, bld_cmp(b, modifier_among(insn, MOD_EQ, MOD_GE), x, y));
    }
}

/* ---- One number in a word. A GPU has these only as short programs, which depart from the ISA
 * in the ways that the comments name. ---- */

static struct val saturate(struct builder *b, const struct ptx_insn *insn, struct val x,
                           unsigned bits)
{
    bool is_signed = ptx_type_is_signed(insn->types[0]);
    /* For a part of a word, a negative number counts as a great one. */
    if (bits < 32)
        return BLD_IMM(bld_min, b, as_unsigned(b, x), (UINT64_C(1) << (bits - is_signed)) - 1);
    /* An unsigned sum is limited only from below. */
    if (!is_signed && insn->op != OP_VSHL)
        return BLD_IMM(bld_max, b, x, 0);
    return int_clamp(b, x, bits, is_signed);
}

static struct val second_operation(struct builder *b, const struct operands *o, struct val x)
{
    const struct ptx_insn *insn = o->insn;
    struct field target = field_of(o, 0);
    /* Signed or not as the result is, whatever x's sign. */
    struct val third =
        bld_convert(b, ptx_int_type(64, ptx_type_is_signed(o->src[2].type)), o->src[2]);
    if (ptx_has(insn, MOD_ADD))
        return bld_add(b, x, third);
    if (ptx_has(insn, MOD_MIN) || ptx_has(insn, MOD_MAX)) {
        /* A sum has lost its carry by now. */
        if (insn->op == OP_VADD || insn->op == OP_VSUB)
            x = int_field(b, x, 0, 32);
        return (ptx_has(insn, MOD_MIN) ? bld_min : bld_max)(b, third, x);
    }
    /* `.h1` gets the upper half of x, not the lower. */
    if (target.start == 16 && target.length == 16)
        x = BLD_IMM(bld_shr, b, x, 16);
    return merge(b, o->src[2], target, x);
}

void lower_video(struct builder *b, const struct operands *o)
{
    struct val result = operate(b, o->insn, scalar_source(b, o, 0), scalar_source(b, o, 1));
    if (o->insn->op == OP_VSHL)
        result = int_field(b, result, 0, 34);
    if (ptx_has(o->insn, MOD_SAT))
        result = saturate(b, o->insn, result, field_of(o, 0).length);
    if (o->src_count == 3)
        result = second_operation(b, o, result);
    o->dst[0] = bld_convert(b, PTX_U32, result);
}

/* All three sources count as signed words. */
void lower_vmad(struct builder *b, const struct operands *o)
{
    const struct ptx_operand *sources = o->insn->operands + 1;
    bool negate_product = sources[0].negated != sources[1].negated;
    bool is_signed = ptx_type_is_signed(o->src[0].type) || ptx_type_is_signed(o->src[1].type) ||
                     negate_product || sources[2].negated;
    struct val product = bld_mul(b, int_field(b, scalar_source(b, o, 0), 0, 32),
                                 int_field(b, scalar_source(b, o, 1), 0, 32));
    struct val addend = bld_convert(b, PTX_S64, bld_as(b, PTX_S32, o->src[2]));
    if (sources[2].negated)
        addend = bld_not(b, addend);
    if (negate_product)
        product = bld_not(b, product);
    bool plus_one = ptx_has(o->insn, MOD_PO) || negate_product || sources[2].negated;
    struct val sum = BLD_IMM(bld_add, b, bld_add(b, addend, product), plus_one);
    enum ptx_mod scale = modifier_among(o->insn, MOD_SHR7, MOD_SHR15);
    if (scale)
        sum = BLD_IMM(bld_shr, b, bld_as(b, ptx_int_type(64, is_signed), sum),
                      scale == MOD_SHR7 ? 7 : 15);
    if (ptx_has(o->insn, MOD_SAT))
        sum = int_clamp(b, bld_as(b, PTX_S64, sum), 32, is_signed);
    o->dst[0] = bld_convert(b, PTX_U32, sum);
}

/* ---- Two or four numbers in a word ---- */

/* A source's selector has a digit for each part, highest first, which counts through the parts of
 * both sources. */
static struct val simd_source(struct builder *b, const struct operands *o, unsigned index,
                              unsigned parts, unsigned part)
{
    const char *selector = selector_of(o, index + 1);
    unsigned chosen = index * parts + part;
    if (selector && strlen(selector) > parts)
        chosen = selector[parts - part] - '0';
    struct val word = bld_as(b, o->src[index].type, o->src[chosen / parts % 2]);
    return bld_as(b, PTX_S32, int_field(b, word, chosen % parts * 32 / parts, 32 / parts));
}

/* The result's selector lists the parts that take part. */
static void lower_simd(struct builder *b, const struct operands *o, unsigned parts)
{
    const char *mask = selector_of(o, 0);
    struct val word = o->src[2];
    for (unsigned part = 0; part < parts; part++) {
        if (mask && !strchr(mask, '0' + (int)part))
            continue;
        struct field field = {part * 32 / parts, 32 / parts};
        struct val x = simd_source(b, o, 0, parts, part);
        struct val result = operate(b, o->insn, x, simd_source(b, o, 1, parts, part));
        if (ptx_has(o->insn, MOD_SAT))
            result = int_clamp(b, result, field.length, ptx_type_is_signed(o->insn->types[0]));
        word = ptx_has(o->insn, MOD_ADD) ? bld_add(b, word, result) : merge(b, word, field, result);
    }
    o->dst[0] = word;
}

void lower_video2(struct builder *b, const struct operands *o)
{
    lower_simd(b, o, 2);
}

void lower_video4(struct builder *b, const struct operands *o)
{
    lower_simd(b, o, 4);
}
