/* Logic, shifts and bit fields. */
#include "jit/lower/ops/integer.h"

void lower_and(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_and(b, o->src[0], o->src[1]);
}

void lower_or(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_or(b, o->src[0], o->src[1]);
}

void lower_xor(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_xor(b, o->src[0], o->src[1]);
}

void lower_not(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_not(b, o->src[0]);
}

void lower_cnot(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, o->src[0].type, bld_cmp_imm(b, MOD_EQ, o->src[0], 0));
}

/* The function of `count` inputs that has this truth table, in which the first input weighs most.
 * It is f0 ^ (input & (f0 ^ f1)), with f0 and f1 the two halves of the table. */
static struct val from_table(struct builder *b, const struct val *inputs, unsigned count,
                             unsigned table)
{
    if (!count || !table)
        return bld_imm(b, PTX_B32, table ? UINT32_MAX : 0);
    unsigned half = 1U << (count - 1);
    unsigned when_clear = table & ((1U << half) - 1);
    struct val change = from_table(b, inputs + 1, count - 1, when_clear ^ (table >> half));
    return bld_xor(b, from_table(b, inputs + 1, count - 1, when_clear),
                   bld_and(b, inputs[0], change));
}

void lower_lop3(struct builder *b, const struct operands *o)
{
    o->dst[0] = from_table(b, o->src, 3, o->insn->operands[4].bits & 0xff);
    if (o->dst_count == 2) {
        struct val any = bld_cmp_imm(b, MOD_NE, o->dst[0], 0);
        o->dst[1] = (ptx_has(o->insn, MOD_AND) ? bld_and : bld_or)(b, any, o->src[4]);
    }
}

/* ---- Shifts. PTX clamps a count to the width. ---- */

static struct val shift_or_zero(struct builder *b, struct val x, struct val count, bool left)
{
    struct val (*shift)(struct builder *, struct val, struct val) = left ? bld_shl : bld_shr;
    uint64_t literal;
    if (bld_is_const(count, &literal))
        return literal < width_of(x) ? shift(b, x, count) : bld_imm(b, x.type, 0);
    struct val shifted = shift(b, x, BLD_IMM(bld_and, b, count, width_of(x) - 1));
    struct val in_range = bld_cmp_imm(b, MOD_LO, count, width_of(x));
    return bld_select(b, in_range, shifted, bld_imm(b, x.type, 0));
}

static struct val shift_left(struct builder *b, struct val x, struct val count)
{
    return shift_or_zero(b, x, count, true);
}

/* Unlike bld_min, this leaves a literal a literal. */
static struct val at_most(struct builder *b, struct val count, unsigned limit)
{
    uint64_t literal;
    if (bld_is_const(count, &literal))
        return bld_imm(b, PTX_U32, literal < limit ? literal : limit);
    return BLD_IMM(bld_min, b, count, limit);
}

static struct val shift_right(struct builder *b, struct val x, struct val count)
{
    if (ptx_type_is_signed(x.type))
        return bld_shr(b, x, at_most(b, count, width_of(x) - 1));
    return shift_or_zero(b, x, count, false);
}

void lower_shl(struct builder *b, const struct operands *o)
{
    o->dst[0] = shift_left(b, o->src[0], o->src[1]);
}

void lower_shr(struct builder *b, const struct operands *o)
{
    o->dst[0] = shift_right(b, o->src[0], o->src[1]);
}

void lower_shf(struct builder *b, const struct operands *o)
{
    bool left = ptx_has(o->insn, MOD_L);
    struct val low = o->src[0];
    struct val high = o->src[1];
    o->dst[0] = BLD_OP(b, left ? LANE_FSHL : LANE_FSHR, high, low, o->src[2]);
    if (ptx_has(o->insn, MOD_CLAMP))
        o->dst[0] =
            bld_select(b, bld_cmp_imm(b, MOD_LO, o->src[2], 32), o->dst[0], left ? low : high);
}

/* ---- Counting ---- */

struct val int_leading_zeros(struct builder *b, struct val x)
{
    return BLD_OP(b, LANE_CLZ, x);
}

void lower_popc(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, PTX_U32, BLD_OP(b, LANE_POPC, o->src[0]));
}

void lower_clz(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, PTX_U32, int_leading_zeros(b, o->src[0]));
}

void lower_bfind(struct builder *b, const struct operands *o)
{
    struct val x = o->src[0];
    unsigned top = width_of(x) - 1;
    if (ptx_type_is_signed(x.type))
        x = bld_xor(b, x, BLD_IMM(bld_shr, b, x, top));
    struct val zeros = bld_convert(b, PTX_U32, int_leading_zeros(b, x));
    if (ptx_has(o->insn, MOD_SHIFTAMT))
        o->dst[0] =
            bld_select(b, bld_cmp_imm(b, MOD_EQ, x, 0), bld_imm(b, PTX_U32, UINT32_MAX), zeros);
    else
        o->dst[0] = bld_sub(b, bld_imm(b, PTX_U32, top), zeros);
}

void lower_fns(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_call_lanes(b, "hw_find_nth_set", 0, PTX_U32, o->src, 3);
}

void lower_brev(struct builder *b, const struct operands *o)
{
    o->dst[0] = BLD_OP(b, LANE_BREV, o->src[0]);
}

/* ---- Fields ---- */

struct val int_field(struct builder *b, struct val x, unsigned start, unsigned length)
{
    unsigned above = width_of(x) - start - length;
    if (ptx_type_is_signed(x.type))
        return BLD_IMM(bld_shr, b, BLD_IMM(bld_shl, b, x, above), above + start);
    return BLD_IMM(bld_and, b, BLD_IMM(bld_shr, b, x, start), UINT64_MAX >> (64 - length));
}

static struct val extract(struct builder *b, struct val x, struct val start, struct val length)
{
    struct val end = at_most(b, bld_add(b, start, length), width_of(x));
    struct val above = bld_sub(b, bld_imm(b, PTX_U32, width_of(x)), end);
    struct val field = shift_right(b, shift_left(b, x, above), bld_add(b, above, start));
    return bld_select(b, bld_cmp_imm(b, MOD_EQ, length, 0), bld_imm(b, x.type, 0), field);
}

static struct val field_mask(struct builder *b, enum ptx_type type, struct val start,
                             struct val length)
{
    return shift_left(b, bld_not(b, shift_left(b, bld_imm(b, type, UINT64_MAX), length)), start);
}

static struct val low_byte(struct builder *b, struct val x)
{
    return BLD_IMM(bld_and, b, x, 0xff);
}

static struct val wrapped_or_clamped(struct builder *b, const struct operands *o, unsigned source)
{
    struct val count = o->src[source];
    return ptx_has(o->insn, MOD_WRAP) ? BLD_IMM(bld_and, b, count, 31) : at_most(b, count, 32);
}

void lower_bfe(struct builder *b, const struct operands *o)
{
    o->dst[0] = extract(b, o->src[0], low_byte(b, o->src[1]), low_byte(b, o->src[2]));
}

void lower_bfi(struct builder *b, const struct operands *o)
{
    struct val start = low_byte(b, o->src[2]);
    struct val mask = field_mask(b, o->src[0].type, start, low_byte(b, o->src[3]));
    struct val field = bld_and(b, shift_left(b, o->src[0], start), mask);
    o->dst[0] = bld_or(b, field, bld_and(b, o->src[1], bld_not(b, mask)));
}

void lower_bmsk(struct builder *b, const struct operands *o)
{
    o->dst[0] = field_mask(b, PTX_B32, wrapped_or_clamped(b, o, 0), wrapped_or_clamped(b, o, 1));
}

void lower_szext(struct builder *b, const struct operands *o)
{
    o->dst[0] = extract(b, o->src[0], bld_imm(b, PTX_U32, 0), wrapped_or_clamped(b, o, 1));
}

/* ---- Byte permutation. Each hex digit of a selector names one of the eight source bytes, and its
 * top bit asks for that byte's sign instead. ---- */

static struct val selector_of(struct builder *b, const struct operands *o)
{
    /* A mode is a choice among four selectors. */
    static const uint64_t modes[] = {
        0x6543543243213210, /* f4e */
        0x0123701267015670, /* b4e */
        0x3333222211110000, /* rc8 */
        0x3333322232113210, /* ecl */
        0x3210221011100000, /* ecr */
        0x3232101032321010, /* rc16 */
    };
    enum ptx_mod mode = modifier_among(o->insn, MOD_F4E, MOD_RC16);
    if (!mode)
        return o->src[2];
    struct val place = BLD_IMM(bld_shl, b, BLD_IMM(bld_and, b, o->src[2], 3), 4);
    return bld_convert(b, PTX_B32, bld_shr(b, bld_imm(b, PTX_U64, modes[mode - MOD_F4E]), place));
}

static struct val has_bit(struct builder *b, struct val x, unsigned bit)
{
    return bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, x, 1U << bit), 0);
}

static struct val pick_byte(struct builder *b, const struct val *words, struct val digit)
{
    struct val word = bld_select(b, has_bit(b, digit, 2), words[1], words[0]);
    struct val byte = bld_shr(b, word, BLD_IMM(bld_shl, b, BLD_IMM(bld_and, b, digit, 3), 3));
    struct val sign = int_field(b, bld_as(b, PTX_S32, byte), 7, 1);
    return low_byte(b, bld_select(b, has_bit(b, digit, 3), bld_as(b, byte.type, sign), byte));
}

void lower_prmt(struct builder *b, const struct operands *o)
{
    struct val selector = selector_of(b, o);
    uint64_t literal;
    if (bld_is_const(selector, &literal) && !(literal & 0x8888) && bld_any_varying(o->src, 2)) {
        o->dst[0] = bld_op(b, LANE_BYTES, (uint16_t)literal, o->src, 2);
        return;
    }
    if (b->target->has_byte_operations && bld_any_varying(o->src, 3)) {
        o->dst[0] = BLD_OP(b, LANE_PICK_BYTES, o->src[0], o->src[1], selector);
        return;
    }
    struct val result = bld_imm(b, PTX_B32, 0);
    for (uint64_t i = 0; i < 4; i++) {
        struct val byte = pick_byte(b, o->src, BLD_IMM(bld_shr, b, selector, 4 * i));
        result = bld_or(b, result, BLD_IMM(bld_shl, b, byte, 8 * i));
    }
    o->dst[0] = result;
}
