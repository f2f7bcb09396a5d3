/* f16 and bf16 arithmetic, done in f32. That has over twice their precision, so a sum or a product
 * comes out the same for being rounded twice. */
#include "jit/lower/ops/float.h"

static struct val source(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    return flt_widen(b, flt_flush_for(b, insn, x));
}

static struct val round_result(struct builder *b, const struct ptx_insn *insn, enum ptx_type type,
                               struct val x)
{
    if (ptx_has(insn, MOD_FTZ)) {
        /* From here up, rounding with no limit on the exponent reaches the least normal number. */
        double limit = flt_least_normal(type) * (1 - 0.25 / (1U << flt_mantissa_bits(type)));
        x = flt_zero_if(b, flt_cmp(b, MOD_LT, flt_abs(b, x), limit), x);
    }
    return flt_narrow(b, type, flt_clamp_for(b, insn, x), MOD_RN, false);
}

/* x * y + z, rounded to odd by way of the sum's exact error (Knuth), which for an infinity is a
 * NaN.
 *
 * That needs the product to be an f32, as one of f16s always is. If one of bf16s is too small for
 * that, the sum is not near a tie; if it is too great, the sum is exact or overflows. */
static struct val fma_to_odd(struct builder *b, struct val x, struct val y, struct val z)
{
    struct val sum = BLD_OP(b, LANE_FMA, x, y, z);
    struct val less_product = bld_sub(b, z, sum);
    struct val error = bld_add(b, BLD_OP(b, LANE_FMA, x, y, less_product),
                               bld_sub(b, z, bld_add(b, sum, less_product)));
    struct val bits = as_unsigned(b, sum);
    struct val inexact = bld_convert(b, PTX_U32, flt_cmp(b, MOD_NE, error, 0));
    struct val too_far = BLD_IMM(bld_shr, b, bld_xor(b, bits, error), 31);
    return bld_as(b, PTX_F32, bld_or(b, bld_sub(b, bits, bld_and(b, too_far, inexact)), inexact));
}

/* A fused multiply-add can be rounded twice only if the first rounding is to the odd neighbour.
 * CUDA's headers also spell a plain sum or product of bf16s as one, and those need no such care. */
static struct val fused(struct builder *b, struct val x, struct val y, struct val z)
{
    if (lane_equals(y.ref, flt_one_bits(PTX_F32)) || lane_equals(z.ref, flt_sign_bit(PTX_F32)) ||
        lane_equals(y.ref, flt_one_bits(PTX_F32) | flt_sign_bit(PTX_F32)))
        return BLD_OP(b, LANE_FMA, x, y, z);
    if (!b->target->rounds_cheaply)
        return fma_to_odd(b, x, y, z);
    struct val down = flt_fma(b, (struct val[]){x, y, z}, MOD_RM);
    struct val odd = bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, as_unsigned(b, down), 1), 0);
    return bld_select(b, odd, down, flt_fma(b, (struct val[]){x, y, z}, MOD_RP));
}

static struct val arithmetic(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    struct val x = source(b, insn, src[0]);
    struct val y = source(b, insn, src[1]);
    struct val result;
    if (insn->op == OP_HFMA || insn->op == OP_HFMA_OOB)
        result = fused(b, x, y, source(b, insn, src[2]));
    else
        result = (insn->op == OP_HADD ? bld_add : insn->op == OP_HSUB ? bld_sub : bld_mul)(b, x, y);
    return round_result(b, insn, src[0].type, result);
}

void lower_half_arithmetic(struct builder *b, const struct operands *o)
{
    pair_map(b, o, arithmetic);
}

/* A factor that is the NaN with which tensor copies pad makes the result 0. */
static struct val fma_in_bounds(struct builder *b, const struct ptx_insn *insn,
                                const struct val *src)
{
    enum { OUT_OF_BOUNDS = 0x7ff7 };
    struct val outside = bld_or(b, bld_cmp_imm(b, MOD_EQ, flt_magnitude(b, src[0]), OUT_OF_BOUNDS),
                                bld_cmp_imm(b, MOD_EQ, flt_magnitude(b, src[1]), OUT_OF_BOUNDS));
    return bld_select(b, outside, bld_imm(b, src[0].type, 0), arithmetic(b, insn, src));
}

void lower_half_fma_oob(struct builder *b, const struct operands *o)
{
    pair_map(b, o, fma_in_bounds);
}

static struct val approximation(struct builder *b, const struct ptx_insn *insn,
                                const struct val *src)
{
    struct val x = source(b, insn, src[0]);
    struct val result = insn->op == OP_HEX2 ? flt_exp2(b, x, true) : flt_tanh(b, x);
    return round_result(b, insn, src[0].type, result);
}

void lower_half_approximation(struct builder *b, const struct operands *o)
{
    pair_map(b, o, approximation);
}

/* ---- Instructions that work on the 16 bits themselves ---- */

static struct val change_sign(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    struct val x = flt_flush_for(b, insn, src[0]);
    if (insn->op == OP_HABS)
        return flt_magnitude(b, x);
    return BLD_IMM(bld_xor, b, as_unsigned(b, x), flt_sign_bit(x.type));
}

void lower_half_sign(struct builder *b, const struct operands *o)
{
    pair_map(b, o, change_sign);
}

/* As signed integers, numbers are in order, with -0 below +0, unless both are negative. */
static struct val choose(struct builder *b, struct val x, struct val y, bool greatest)
{
    x = bld_as(b, PTX_S16, x);
    y = bld_as(b, PTX_S16, y);
    struct val reversed = bld_cmp_imm(b, MOD_LT, bld_and(b, x, y), 0);
    return bld_select(b, reversed, (greatest ? bld_min : bld_max)(b, x, y),
                      (greatest ? bld_max : bld_min)(b, x, y));
}

static struct val extreme(struct builder *b, const struct ptx_insn *insn, const struct val *src,
                          bool greatest)
{
    struct val x = flt_flush_for(b, insn, src[0]);
    struct val y = flt_flush_for(b, insn, src[1]);
    struct val sign = bld_xor(b, flt_sign(b, x), flt_sign(b, y));
    struct val x_is_nan = flt_is_nan(b, x);
    struct val y_is_nan = flt_is_nan(b, y);
    x = bld_select(b, x_is_nan, y, x);
    y = bld_select(b, y_is_nan, x, y);

    struct val result =
        ptx_has(insn, MOD_XORSIGN)
            ? bld_or(b, choose(b, flt_magnitude(b, x), flt_magnitude(b, y), greatest), sign)
            : choose(b, x, y, greatest);
    struct val is_nan = (ptx_has(insn, MOD_KEEP_NAN) ? bld_or : bld_and)(b, x_is_nan, y_is_nan);
    return bld_select(b, is_nan, bld_imm(b, result.type, 0x7fff), result);
}

static struct val lesser(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    return extreme(b, insn, src, false);
}

static struct val greater(struct builder *b, const struct ptx_insn *insn, const struct val *src)
{
    return extreme(b, insn, src, true);
}

void lower_half_min(struct builder *b, const struct operands *o)
{
    pair_map(b, o, lesser);
}

void lower_half_max(struct builder *b, const struct operands *o)
{
    pair_map(b, o, greater);
}
