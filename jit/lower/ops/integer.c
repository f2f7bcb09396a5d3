/* Integer arithmetic, but for division. */
#include "jit/lower/ops/integer.h"

struct val int_abs(struct builder *b, struct val x)
{
    return BLD_OP(b, LANE_ABS, x);
}

struct val int_clamp(struct builder *b, struct val x, unsigned bits, bool is_signed)
{
    bool from_signed = ptx_type_is_signed(x.type);
    uint64_t greatest = UINT64_MAX >> (64 - bits + is_signed);
    if (bits - is_signed < width_of(x) - from_signed)
        x = BLD_IMM(bld_min, b, x, greatest);
    if (from_signed && (!is_signed || bits < width_of(x)))
        x = BLD_IMM(bld_max, b, x, is_signed ? ~greatest : 0);
    return x;
}

static struct val mul_wide(struct builder *b, struct val x, struct val y)
{
    enum ptx_type wide = ptx_int_type(2 * width_of(x), ptx_type_is_signed(x.type));
    return bld_mul(b, bld_convert(b, wide, x), bld_convert(b, wide, y));
}

/* Vectors multiply only 32 bits by 32. */
static struct val mul_hi_by_words(struct builder *b, struct val x, struct val y)
{
    struct val xs[2];
    struct val ys[2];
    for (unsigned i = 0; i < 2; i++) {
        xs[i] = int_field(b, as_unsigned(b, x), 32 * i, 32);
        ys[i] = int_field(b, as_unsigned(b, y), 32 * i, 32);
    }
    struct val low = bld_mul(b, xs[0], ys[0]);
    struct val first = bld_add(b, bld_mul(b, xs[1], ys[0]), int_field(b, low, 32, 32));
    struct val second = bld_add(b, bld_mul(b, xs[0], ys[1]), int_field(b, first, 0, 32));
    struct val carries = bld_add(b, int_field(b, first, 32, 32), int_field(b, second, 32, 32));
    struct val high = bld_as(b, x.type, bld_add(b, bld_mul(b, xs[1], ys[1]), carries));
    if (!ptx_type_is_signed(x.type))
        return high;
    high = bld_sub(b, high, bld_and(b, BLD_IMM(bld_shr, b, x, 63), y));
    return bld_sub(b, high, bld_and(b, BLD_IMM(bld_shr, b, y, 63), x));
}

struct val int_mul_hi(struct builder *b, struct val x, struct val y)
{
    if (width_of(x) >= 32 && (bld_is_varying(x) || bld_is_varying(y)))
        return width_of(x) == 64
                   ? mul_hi_by_words(b, x, y)
                   : BLD_OP(b, ptx_type_is_signed(x.type) ? LANE_SMULHI : LANE_UMULHI, x, y);
    return bld_convert(b, x.type, BLD_IMM(bld_shr, b, mul_wide(b, x, y), width_of(x)));
}

void lower_add(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_add(b, o->src[0], o->src[1]);
}

void lower_sub(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_sub(b, o->src[0], o->src[1]);
}

void lower_add_sat(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_op(b, LANE_ADD_SAT, 0, o->src, 2);
}

void lower_sub_sat(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_op(b, LANE_SUB_SAT, 0, o->src, 2);
}

void lower_neg(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_neg(b, o->src[0]);
}

void lower_abs(struct builder *b, const struct operands *o)
{
    o->dst[0] = int_abs(b, o->src[0]);
}

/* The product, plus the third source if the instruction has one. */
static struct val accumulate(struct builder *b, const struct operands *o, struct val product)
{
    if (o->src_count < 3)
        return product;
    if (ptx_has(o->insn, MOD_SAT))
        return BLD_OP(b, LANE_ADD_SAT, product, o->src[2]);
    return bld_add(b, product, o->src[2]);
}

void lower_mul_lo(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_mul(b, o->src[0], o->src[1]);
}

void lower_mad_lo(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_add(b, bld_mul(b, o->src[0], o->src[1]), o->src[2]);
}

void lower_mul_wide(struct builder *b, const struct operands *o)
{
    o->dst[0] = mul_wide(b, o->src[0], o->src[1]);
}

void lower_mad_wide(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_add(b, mul_wide(b, o->src[0], o->src[1]), o->src[2]);
}

void lower_mul_hi(struct builder *b, const struct operands *o)
{
    o->dst[0] = accumulate(b, o, int_mul_hi(b, o->src[0], o->src[1]));
}

/* .hi is bits 16 to 47 of the 48-bit product. */
void lower_mul24(struct builder *b, const struct operands *o)
{
    struct val x = int_field(b, o->src[0], 0, 24);
    struct val y = int_field(b, o->src[1], 0, 24);
    struct val product = ptx_has(o->insn, MOD_LO)
                             ? bld_mul(b, x, y)
                             : bld_convert(b, x.type, BLD_IMM(bld_shr, b, mul_wide(b, x, y), 16));
    o->dst[0] = accumulate(b, o, product);
}

void lower_sad(struct builder *b, const struct operands *o)
{
    struct val greater = bld_max(b, o->src[0], o->src[1]);
    o->dst[0] = bld_add(b, bld_sub(b, greater, bld_min(b, o->src[0], o->src[1])), o->src[2]);
}

void lower_dot_product(struct builder *b, const struct operands *o)
{
    if (o->insn->op == OP_DP4A && b->target->has_byte_operations && bld_any_varying(o->src, 2)) {
        int64_t are_signed = ptx_type_is_signed(o->src[0].type) | ptx_type_is_signed(o->src[1].type)
                                                                      << 1;
        o->dst[0] = bld_add(b, o->src[2], bld_op(b, LANE_DOT_BYTES, are_signed, o->src, 2));
        return;
    }
    unsigned terms = o->insn->op == OP_DP4A ? 4 : 2;
    unsigned first_byte = ptx_has(o->insn, MOD_HI) ? 2 : 0;
    struct val sum = o->src[2];
    for (unsigned i = 0; i < terms; i++) {
        struct val x = int_field(b, o->src[0], i * 32 / terms, 32 / terms);
        sum = bld_add(b, sum, bld_mul(b, x, int_field(b, o->src[1], 8 * (first_byte + i), 8)));
    }
    o->dst[0] = sum;
}

/* ---- Forms that may hold two numbers ---- */

static struct val add_part(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    (void)insn;
    return bld_add(b, src[0], src[1]);
}

static struct val rectify(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    return ptx_has(insn, MOD_RELU) ? BLD_IMM(bld_max, b, x, 0) : x;
}

static struct val min_part(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    return rectify(b, insn, bld_min(b, src[0], src[1]));
}

static struct val max_part(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    return rectify(b, insn, bld_max(b, src[0], src[1]));
}

void lower_add_pair(struct builder *b, const struct operands *o)
{
    pair_map(b, o, add_part);
}

void lower_min(struct builder *b, const struct operands *o)
{
    pair_map(b, o, min_part);
}

void lower_max(struct builder *b, const struct operands *o)
{
    pair_map(b, o, max_part);
}

/* ---- Extended precision ---- */

/* x + y + carry, where the carry is the flag if the row reads it, and otherwise `usual`. */
static void add_with_carry(struct builder *b, const struct operands *o, struct val x, struct val y,
                           bool usual)
{
    bool reads_flag = ptx_ops[o->insn->op].traits & CARRY_IN;
    struct val carry = reads_flag ? o->src[o->src_count - 1] : bld_imm(b, PTX_PRED, usual);
    x = as_unsigned(b, x);
    struct val sum = bld_add(b, bld_add(b, x, y), bld_convert(b, x.type, carry));
    o->dst[0] = sum;
    if (ptx_has(o->insn, MOD_CC))
        o->dst[1] =
            bld_or(b, bld_cmp(b, MOD_LT, sum, x), bld_and(b, carry, bld_cmp(b, MOD_EQ, sum, x)));
}

void lower_add_carry(struct builder *b, const struct operands *o)
{
    add_with_carry(b, o, o->src[0], o->src[1], false);
}

/* A GPU subtracts by adding the complement, so its flag is the opposite of the borrow. */
void lower_sub_carry(struct builder *b, const struct operands *o)
{
    add_with_carry(b, o, o->src[0], bld_not(b, o->src[1]), true);
}

void lower_mad_carry(struct builder *b, const struct operands *o)
{
    struct val product = (ptx_has(o->insn, MOD_HI) ? int_mul_hi : bld_mul)(b, o->src[0], o->src[1]);
    add_with_carry(b, o, product, o->src[2], false);
}
