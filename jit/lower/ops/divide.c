/* Integer division. Processors have none for vectors, and their scalar one may trap, where a GPU's
 * gives all ones for a zero divisor and wraps when the least number is divided by -1. */
#include "jit/lower/ops/integer.h"

/* Below 2^52, an integer is the low bits of the double 2^52 plus that integer. */
static const double two_to_52 = 0x1p52;

static struct val divide_scalars(struct builder *b, struct val x, struct val y)
{
    struct val one = bld_imm(b, y.type, 1);
    struct val traps = bld_cmp_imm(b, MOD_EQ, y, 0);
    if (ptx_type_is_signed(x.type)) {
        struct val least = bld_cmp_imm(b, MOD_EQ, x, UINT64_C(1) << (width_of(x) - 1));
        traps = bld_or(b, traps, bld_and(b, least, bld_cmp_imm(b, MOD_EQ, y, UINT64_MAX)));
    }
    return bld_div(b, x, bld_select(b, traps, one, y));
}

/* The truncated quotient of doubles is exact for 32-bit integers. A uniform divisor becomes a
 * reciprocal, made a little too large so that no exact quotient falls short of its integer. */
static struct val divide_as_doubles(struct builder *b, struct val x, struct val y)
{
    struct val dividend = bld_convert(b, PTX_F64, x);
    struct val divisor = bld_convert(b, PTX_F64, y);
    struct val quotient =
        bld_is_varying(y)
            ? bld_div(b, dividend, divisor)
            : bld_mul(b, dividend, bld_div(b, bld_fimm(b, PTX_F64, 1 + 0x1p-40), divisor));
    return bld_convert(b, x.type, bld_convert(b, width_of(x) < 32 ? PTX_S32 : x.type, quotient));
}

/* The whole part of x * factor, which is below 2^52. */
static struct val whole_product(struct builder *b, struct val x, struct val factor)
{
    struct val whole = BLD_OP(b, LANE_CHOP, bld_mul(b, bld_convert(b, PTX_F64, x), factor));
    struct val shifted = bld_add(b, whole, bld_fimm(b, PTX_F64, two_to_52));
    return int_field(b, as_unsigned(b, shifted), 0, 52);
}

/* The reciprocal is made too small by more than all roundings together. The first estimate then
 * falls short by under 2^17, and the second, of that rest, by at most 1. */
static struct val divide_long(struct builder *b, struct val x, struct val y)
{
    struct val reciprocal =
        bld_div(b, bld_fimm(b, PTX_F64, 1 - 0x1p-50), bld_convert(b, PTX_F64, y));
    struct val scaled = bld_mul(b, reciprocal, bld_fimm(b, PTX_F64, 0x1p-16));
    struct val upper = BLD_IMM(bld_shl, b, whole_product(b, x, scaled), 16);
    struct val rest = bld_sub(b, x, bld_mul(b, upper, y));
    struct val lower = int_field(b, whole_product(b, rest, reciprocal), 0, 32);
    rest = bld_sub(b, rest, bld_mul(b, lower, y));
    struct val short_by_one = bld_convert(b, PTX_U64, bld_cmp(b, MOD_HS, rest, y));
    return bld_add(b, bld_add(b, upper, lower), short_by_one);
}

/* Granlund and Montgomery's multiplication, for a divisor that is no power of two. */
static struct val divide_long_by_literal(struct builder *b, struct val x, uint64_t divisor)
{
    unsigned bits = 64 - __builtin_clzll(divisor);
    __uint128_t excess = ((__uint128_t)1 << bits) - divisor;
    struct val high = BLD_IMM(int_mul_hi, b, x, (uint64_t)((excess << 64) / divisor) + 1);
    struct val sum = bld_add(b, high, BLD_IMM(bld_shr, b, bld_sub(b, x, high), 1));
    return BLD_IMM(bld_shr, b, sum, bits - 1);
}

static struct val magnitude(struct builder *b, struct val x)
{
    if (!ptx_type_is_signed(x.type))
        return x;
    return as_unsigned(b, int_abs(b, x));
}

static struct val divide_long_vectors(struct builder *b, struct val x, struct val y)
{
    struct val dividend = magnitude(b, x);
    struct val divisor = magnitude(b, y);
    uint64_t literal;
    struct val quotient;
    if (!bld_is_const(divisor, &literal) || !literal)
        quotient = divide_long(b, dividend, divisor);
    else if (literal & (literal - 1))
        quotient = divide_long_by_literal(b, dividend, literal);
    else
        quotient = BLD_IMM(bld_shr, b, dividend, __builtin_ctzll(literal));
    quotient = bld_as(b, x.type, quotient);
    if (!ptx_type_is_signed(x.type))
        return quotient;
    struct val negative = bld_cmp_imm(b, MOD_LT, bld_xor(b, x, y), 0);
    return bld_select(b, negative, bld_neg(b, quotient), quotient);
}

/* Whether y is a literal that cannot trap, and by which compiled code divides with a
 * multiplication. */
static bool is_easy_divisor(struct val y)
{
    uint64_t bits;
    uint64_t all = UINT64_MAX >> (64 - width_of(y));
    return width_of(y) < 64 && bld_is_const(y, &bits) && (bits & all) && (~bits & all);
}

/* The result for a zero divisor is arbitrary. */
static struct val quotient_of(struct builder *b, struct val x, struct val y)
{
    if (is_easy_divisor(y))
        return bld_div(b, x, y);
    if (!bld_is_varying(x) && !bld_is_varying(y))
        return divide_scalars(b, x, y);
    return width_of(x) < 64 ? divide_as_doubles(b, x, y) : divide_long_vectors(b, x, y);
}

static struct val unless_by_zero(struct builder *b, struct val result, struct val divisor)
{
    struct val all_ones = bld_imm(b, result.type, UINT64_MAX);
    return bld_select(b, bld_cmp_imm(b, MOD_EQ, divisor, 0), all_ones, result);
}

void lower_div(struct builder *b, const struct operands *o)
{
    o->dst[0] = unless_by_zero(b, quotient_of(b, o->src[0], o->src[1]), o->src[1]);
}

void lower_rem(struct builder *b, const struct operands *o)
{
    struct val x = o->src[0];
    struct val y = o->src[1];
    o->dst[0] = unless_by_zero(b, bld_sub(b, x, bld_mul(b, quotient_of(b, x, y), y)), y);
}
