/* The .approx instructions, as short vector code within the ISA's error bounds. The polynomials
 * are minimax fits. Only rsqrt.approx.f32 depends on the CPU, in its last bit. */
#include "jit/lower/ops/float.h"

#include <math.h>

/* Adding this to a small f32 rounds it to an integer, which then stands in the sum's low bits. */
static const double integer_shifter = 0x1.8p23;

static struct val number(struct builder *b, double value)
{
    return bld_fimm(b, PTX_F32, value);
}

static struct val fused(struct builder *b, struct val x, struct val y, struct val z)
{
    return BLD_OP(b, LANE_FMA, x, y, z);
}

/* The coefficients start with the constant term. */
#define POLYNOMIAL(b, x, ...) \
    polynomial(b, x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

static struct val polynomial(struct builder *b, struct val x, const float *coefficients,
                             unsigned count)
{
    struct val sum = number(b, coefficients[--count]);
    while (count--)
        sum = fused(b, sum, x, number(b, coefficients[count]));
    return sum;
}

/* ---- Division and roots ---- */

/* div.approx multiplies by a reciprocal, which for a divisor above 2^126 is flushed to zero. */
void lower_div_approx(struct builder *b, const struct operands *o)
{
    struct val x = flt_flush_for(b, o->insn, o->src[0]);
    struct val y = flt_flush_for(b, o->insn, o->src[1]);
    if (o->insn->op == OP_DIV_APPROX)
        y = bld_select(b, flt_cmp(b, MOD_GT, flt_abs(b, y), 0x1p126), bld_mul(b, y, number(b, 4)),
                       y);
    o->dst[0] = flt_flush_for(b, o->insn, bld_div(b, x, y));
}

static struct val exact_rsqrt(struct builder *b, struct val x)
{
    return bld_div(b, bld_fimm(b, x.type, 1), BLD_OP(b, LANE_SQRT, x));
}

/* The processor's 14-bit estimate and one step of Newton's method. For zero and infinity the step
 * gives a NaN, but the estimate is exact. */
static struct val refined_rsqrt(struct builder *b, struct val x)
{
    struct val estimate = BLD_OP(b, LANE_RSQRT_ESTIMATE, x);
    struct val error = fused(b, bld_neg(b, bld_mul(b, x, estimate)), estimate, number(b, 1));
    struct val refined = fused(b, bld_mul(b, estimate, number(b, 0.5)), error, estimate);
    return bld_select(b, flt_is_nan(b, error), estimate, refined);
}

void lower_rsqrt(struct builder *b, const struct operands *o)
{
    struct val x = flt_flush_for(b, o->insn, o->src[0]);
    o->dst[0] = x.type == PTX_F32 && b->target->has_rsqrt_estimate ? refined_rsqrt(b, x)
                                                                   : exact_rsqrt(b, x);
}

static struct val upper_word(struct builder *b, struct val x)
{
    return bld_as(b, PTX_F64, BLD_IMM(bld_and, b, as_unsigned(b, x), UINT64_MAX << 32));
}

/* rcp and rsqrt.approx.ftz.f64 read and write only the upper word. */
void lower_coarse(struct builder *b, const struct operands *o)
{
    struct val x = flt_flush(b, upper_word(b, o->src[0]));
    struct val result =
        o->insn->op == OP_RSQRT_COARSE ? exact_rsqrt(b, x) : bld_div(b, bld_fimm(b, PTX_F64, 1), x);
    result = bld_select(b, flt_is_nan(b, result), bld_imm(b, PTX_F64, INT64_MAX), result);
    o->dst[0] = upper_word(b, flt_flush(b, result));
}

/* ---- Exponentials and logarithms ---- */

/* 2^n for a whole n from -127, which gives zero, to 128, which gives infinity. */
static struct val power_of_two(struct builder *b, struct val n)
{
    struct val biased = as_unsigned(b, bld_add(b, n, number(b, integer_shifter + 127)));
    return bld_as(b, PTX_F32, BLD_IMM(bld_shl, b, biased, 23));
}

struct val flt_exp2(struct builder *b, struct val x, bool flush)
{
    if (!b->target->has_scale)
        x = flt_at_most(b, flt_at_least(b, x, flush ? -127 : -126 - 127), 128);
    struct val whole = BLD_OP(b, LANE_FLOOR, x);
    struct val power = POLYNOMIAL(b, bld_sub(b, x, whole), 1, 0.693147004F, 0.240229502F,
                                  0.0554841831F, 0.00967799593F, 0.00124415709F, 0.00021712415F);
    if (b->target->has_scale) {
        /* An infinite exponent gives infinity or zero, even though the power is then a NaN. */
        power = BLD_OP(b, LANE_SCALE, power, whole);
        return flush ? bld_select(b, flt_cmp(b, MOD_LT, x, -126), number(b, 0), power) : power;
    }
    if (flush)
        return bld_mul(b, power, power_of_two(b, whole));
    struct val normal = flt_at_least(b, whole, -126);
    power = bld_mul(b, power, power_of_two(b, normal));
    return bld_mul(b, power, power_of_two(b, bld_sub(b, whole, normal)));
}

void lower_ex2(struct builder *b, const struct operands *o)
{
    o->dst[0] = flt_exp2(b, o->src[0], ptx_has(o->insn, MOD_FTZ));
}

/* Splits a positive, normal x into a power of two and a factor between sqrt(1/2) and sqrt(2). */
static struct val log2_of_normal(struct builder *b, struct val x)
{
    enum { SQRT_HALF_BITS = 0x3f3504f3 };
    struct val offset = BLD_IMM(bld_sub, b, bld_as(b, PTX_S32, x), SQRT_HALF_BITS);
    struct val exponent = bld_convert(b, PTX_F32, BLD_IMM(bld_shr, b, offset, 23));
    struct val factor = BLD_IMM(bld_add, b, BLD_IMM(bld_and, b, offset, 0x7fffff), SQRT_HALF_BITS);
    struct val excess = bld_sub(b, bld_as(b, PTX_F32, factor), number(b, 1));
    struct val slope =
        POLYNOMIAL(b, excess, 1.4426949F, -0.721347272F, 0.480916768F, -0.360711694F, 0.287788749F,
                   -0.238749489F, 0.216518149F, -0.208657816F, 0.125574842F);
    return fused(b, slope, excess, exponent);
}

void lower_lg2(struct builder *b, const struct operands *o)
{
    struct val x = o->src[0];
    struct val tiny = flt_cmp(b, MOD_LT, flt_abs(b, x), flt_least_normal(PTX_F32));
    struct val is_zero = tiny;
    struct val result;
    if (ptx_has(o->insn, MOD_FTZ)) {
        result = log2_of_normal(b, x);
    } else {
        is_zero = flt_cmp(b, MOD_EQ, x, 0);
        result = log2_of_normal(b, bld_select(b, tiny, bld_mul(b, x, number(b, 0x1p24)), x));
        result = bld_select(b, tiny, bld_sub(b, result, number(b, 24)), result);
    }
    result = bld_select(b, flt_cmp(b, MOD_EQ, x, INFINITY), x, result);
    result = bld_select(b, flt_cmp(b, MOD_LTU, x, 0), number(b, NAN), result);
    o->dst[0] = bld_select(b, is_zero, number(b, -INFINITY), result);
}

/* (1 - e) / (1 + e) with e = exp(-2|x|). Near zero that cancels, and x itself is closer. */
struct val flt_tanh(struct builder *b, struct val x)
{
    struct val size = flt_abs(b, x);
    struct val e = flt_exp2(b, bld_mul(b, size, number(b, -2 * M_LOG2E)), true);
    struct val ratio = bld_div(b, bld_sub(b, number(b, 1), e), bld_add(b, number(b, 1), e));
    return bld_select(b, flt_cmp(b, MOD_LT, size, 0x1p-8), x, BLD_OP(b, LANE_COPYSIGN, ratio, x));
}

void lower_tanh(struct builder *b, const struct operands *o)
{
    o->dst[0] = flt_tanh(b, o->src[0]);
}

/* ---- Sine and cosine ---- */

/* Takes the nearest multiple of pi off x. An odd one changes the sign of both functions. */
static struct val wave(struct builder *b, struct val x, bool sine)
{
    /* Below pi, so that both parts have one sign and -0 stays -0. */
    static const double pi_high = 0x1.921fb4p1;
    struct val shifted = fused(b, x, number(b, M_1_PI), number(b, integer_shifter));
    struct val turns = bld_sub(b, shifted, number(b, integer_shifter));
    struct val rest = fused(b, turns, number(b, -pi_high), x);
    rest = fused(b, turns, number(b, pi_high - M_PI), rest);
    struct val square = bld_mul(b, rest, rest);
    struct val result = sine ? bld_mul(b, rest,
                                       POLYNOMIAL(b, square, 1, -0.166666597F, 0.00833306555F,
                                                  -0.000198095193F, 2.60558568e-06F))
                             : POLYNOMIAL(b, square, 1, -0.499999315F, 0.0416639782F,
                                          -0.00138558424F, 2.31923514e-05F);
    result = flt_at_most(b, flt_at_least(b, result, -1), 1);
    struct val flip = BLD_IMM(bld_shl, b, as_unsigned(b, shifted), 31);
    return bld_as(b, PTX_F32, bld_xor(b, as_unsigned(b, result), flip));
}

void lower_sin(struct builder *b, const struct operands *o)
{
    o->dst[0] = wave(b, flt_flush_for(b, o->insn, o->src[0]), true);
}

void lower_cos(struct builder *b, const struct operands *o)
{
    o->dst[0] = wave(b, o->src[0], false);
}
