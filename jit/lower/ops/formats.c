/* The bit layouts of the floating-point formats, and exact conversions between them. */
#include "jit/lower/ops/float.h"

#include <math.h>

static const struct {
    uint8_t exponent, mantissa;
} field_bits[PTX_TYPE_COUNT] = {
    [PTX_F64] = {11, 52}, [PTX_F32] = {8, 23}, [PTX_TF32] = {8, 10}, [PTX_BF16] = {8, 7},
    [PTX_F16] = {5, 10},  [PTX_E5M2] = {5, 2}, [PTX_E4M3] = {4, 3},  [PTX_E3M2] = {3, 2},
    [PTX_E2M3] = {2, 3},  [PTX_E2M1] = {2, 1},
};

static int bias_of(enum ptx_type type)
{
    return (1 << field_bits[type].exponent) / 2 - 1;
}

unsigned flt_mantissa_bits(enum ptx_type type)
{
    return field_bits[type].mantissa;
}

double flt_least_normal(enum ptx_type type)
{
    return ldexp(1, 1 - bias_of(type));
}

uint64_t flt_sign_bit(enum ptx_type type)
{
    return UINT64_C(1) << (field_bits[type].exponent + field_bits[type].mantissa);
}

static unsigned used_bits(enum ptx_type type)
{
    return 1 + field_bits[type].exponent + field_bits[type].mantissa;
}

/* e4m3 has no infinity. What follows its greatest number is its NaN. Smaller formats have neither.
 */
uint64_t flt_infinity_bits(enum ptx_type type)
{
    if (used_bits(type) < 8)
        return flt_sign_bit(type);
    return flt_sign_bit(type) - (type == PTX_E4M3 ? 1 : UINT64_C(1) << flt_mantissa_bits(type));
}

uint64_t flt_one_bits(enum ptx_type type)
{
    return (uint64_t)bias_of(type) << flt_mantissa_bits(type);
}

struct val flt_magnitude(struct builder *b, struct val x)
{
    return BLD_IMM(bld_and, b, as_unsigned(b, x), flt_sign_bit(x.type) - 1);
}

struct val flt_sign(struct builder *b, struct val x)
{
    return BLD_IMM(bld_and, b, as_unsigned(b, x), flt_sign_bit(x.type));
}

struct val flt_is_nan(struct builder *b, struct val x)
{
    if (ptx_type_is_float(x.type))
        return bld_cmp(b, MOD_NAN, x, x);
    enum ptx_mod test = x.type == PTX_E4M3 ? MOD_EQ : MOD_HI;
    return bld_cmp_imm(b, test, flt_magnitude(b, x), flt_infinity_bits(x.type));
}

struct val flt_zero_if(struct builder *b, struct val pred, struct val x)
{
    return bld_as(b, x.type, bld_select(b, pred, flt_sign(b, x), as_unsigned(b, x)));
}

struct val flt_flush(struct builder *b, struct val x)
{
    if (bld_is_flushed(b, x))
        return x;
    uint64_t field = flt_infinity_bits(x.type);
    if (ptx_type_is_float(x.type)) {
        /* Without its fraction, a subnormal is the very zero that it is to become. */
        struct val bare = BLD_IMM(bld_and, b, x, field | flt_sign_bit(x.type));
        return bld_select(b, flt_cmp(b, MOD_EQ, bare, 0), bare, x);
    }
    struct val exponent = BLD_IMM(bld_and, b, as_unsigned(b, x), field);
    return flt_zero_if(b, bld_cmp_imm(b, MOD_EQ, exponent, 0), x);
}

struct val flt_flush_for(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    return ptx_has(insn, MOD_FTZ) ? flt_flush(b, x) : x;
}

struct val flt_canonical(struct builder *b, struct val x)
{
    return bld_select(b, flt_is_nan(b, x), bld_imm(b, x.type, flt_sign_bit(x.type) - 1), x);
}

/* ---- Widening ---- */

/* Moves the fields to where an f32 has them, and makes up for the difference in bias. */
static struct val widen_by_scaling(struct builder *b, struct val x)
{
    struct val magnitude = bld_convert(b, PTX_U32, flt_magnitude(b, x));
    struct val moved = BLD_IMM(bld_shl, b, magnitude, 23 - flt_mantissa_bits(x.type));
    struct val scale = bld_fimm(b, PTX_F32, ldexp(1, bias_of(PTX_F32) - bias_of(x.type)));
    struct val finite = as_unsigned(b, bld_mul(b, bld_as(b, PTX_F32, moved), scale));
    struct val special = BLD_IMM(bld_or, b, moved, flt_infinity_bits(PTX_F32));
    struct val is_finite = bld_cmp_imm(b, MOD_LO, magnitude, flt_infinity_bits(x.type));
    struct val sign =
        BLD_IMM(bld_shl, b, bld_convert(b, PTX_U32, flt_sign(b, x)), 32 - used_bits(x.type));
    return bld_as(b, PTX_F32, bld_or(b, bld_select(b, is_finite, finite, special), sign));
}

/* An e5m2 is the upper byte of an f16. The fields of an e4m3 fit into one too, but for the bias. */
static struct val widen_byte(struct builder *b, struct val x)
{
    struct val half = BLD_IMM(bld_shl, b, bld_convert(b, PTX_S16, as_unsigned(b, x)), 8);
    if (x.type == PTX_E5M2)
        return flt_widen(b, bld_as(b, PTX_F16, half));
    enum { TOP_OF_EXPONENT = 0x4000, MOVED_NAN = 0x3f80 };
    half = BLD_IMM(bld_and, b, BLD_IMM(bld_shr, b, half, 1), ~(uint64_t)TOP_OF_EXPONENT);
    /* Adding one to a NaN's magnitude carries into that bit, which makes it an f16's NaN. */
    struct val carried = BLD_IMM(bld_add, b, half, TOP_OF_EXPONENT - MOVED_NAN);
    half = bld_or(b, half, BLD_IMM(bld_and, b, carried, TOP_OF_EXPONENT));
    struct val scale = bld_fimm(b, PTX_F32, ldexp(1, bias_of(PTX_F16) - bias_of(PTX_E4M3)));
    return bld_mul(b, flt_widen(b, bld_as(b, PTX_F16, half)), scale);
}

struct val flt_widen(struct builder *b, struct val x)
{
    if (ptx_type_is_float(x.type))
        return x;
    if (x.type == PTX_BF16)
        return pair_join(b, PTX_F32, bld_imm(b, PTX_U16, 0), x);
    if (used_bits(x.type) == 8)
        return widen_byte(b, x);
    if (x.type == PTX_F16 && b->target->has_halves)
        return bld_make(b, LANE_FROM_HALF, PTX_F32, bld_is_varying(x), 0, &x, 1);
    return widen_by_scaling(b, x);
}

/* ---- Narrowing ---- */

/* Whether the rounding takes an inexact x away from zero; for rounding to nearest, whether it may.
 */
static struct val rounds_away(struct builder *b, struct val x, enum ptx_mod rounding)
{
    if (rounding == MOD_RM || rounding == MOD_RP)
        return bld_cmp_imm(b, rounding == MOD_RM ? MOD_NE : MOD_EQ, flt_sign(b, x), 0);
    return bld_imm(b, PTX_PRED, rounding != MOD_RZ);
}

static struct val shift_and_round(struct builder *b, struct val bits, struct val shift,
                                  enum ptx_mod rounding, struct val away)
{
    struct val lost = BLD_IMM(bld_sub, b, bld_shl(b, bld_imm(b, bits.type, 1), shift), 1);
    struct val nearly_half = BLD_IMM(bld_shr, b, lost, 1);
    struct val increment;
    if (rounding == MOD_RN)
        increment = bld_add(b, nearly_half, BLD_IMM(bld_and, b, bld_shr(b, bits, shift), 1));
    else if (rounding == MOD_RNA)
        increment = BLD_IMM(bld_add, b, nearly_half, 1);
    else
        increment = bld_select(b, away, lost, bld_imm(b, bits.type, 0));
    return bld_shr(b, bld_add(b, bits, increment), shift);
}

/* An f32's magnitude in the fields of `type`, rounded to nearest by adding a power of two whose
 * last place is the result's. The sum's low bits are then the significand. */
static struct val round_by_adding(struct builder *b, enum ptx_type type, struct val x, bool finite)
{
    unsigned lost = flt_mantissa_bits(PTX_F32) - flt_mantissa_bits(type);
    uint64_t least = (uint64_t)(bias_of(PTX_F32) + 1 - bias_of(type)) << flt_mantissa_bits(PTX_F32);
    uint64_t rebias = least - (UINT64_C(1) << flt_mantissa_bits(PTX_F32));
    uint64_t greatest = ((flt_infinity_bits(type) - finite) << lost) + rebias;
    struct val size = BLD_IMM(bld_min, b, flt_magnitude(b, x), greatest);
    struct val power =
        BLD_IMM(bld_max, b, BLD_IMM(bld_and, b, size, flt_infinity_bits(PTX_F32)), least);
    struct val shifter = BLD_IMM(bld_add, b, power, (uint64_t)lost << flt_mantissa_bits(PTX_F32));
    struct val sum = as_unsigned(b, bld_add(b, bld_as(b, PTX_F32, size), shifter));
    struct val exponent = BLD_IMM(bld_shr, b, BLD_IMM(bld_sub, b, power, least), lost);
    return bld_add(b, bld_sub(b, sum, shifter), exponent);
}

/* The magnitude of x in the fields of `type`, with no limit on the exponent from above. */
static struct val round_magnitude(struct builder *b, enum ptx_type type, struct val x,
                                  enum ptx_mod rounding, struct val away)
{
    unsigned mantissa = flt_mantissa_bits(x.type);
    unsigned rebias = bias_of(x.type) - bias_of(type);
    struct val bits = flt_magnitude(b, x);
    struct val shift = bld_imm(b, bits.type, mantissa - flt_mantissa_bits(type));
    if (rebias) {
        /* What cannot be taken off the exponent without passing 1 makes the result subnormal. */
        struct val exponent = BLD_IMM(bld_max, b, BLD_IMM(bld_shr, b, bits, mantissa), 1);
        struct val taken = BLD_IMM(bld_min, b, BLD_IMM(bld_sub, b, exponent, 1), rebias);
        bits = bld_sub(b, bits, BLD_IMM(bld_shl, b, taken, mantissa));
        shift = bld_sub(b, BLD_IMM(bld_add, b, shift, rebias), taken);
        shift = BLD_IMM(bld_min, b, shift, mantissa + 2);
    }
    return shift_and_round(b, bits, shift, rounding, away);
}

/* The NaN of `type` that a NaN x becomes: an f64 keeps its sign and payload. */
static struct val narrow_nan(struct builder *b, enum ptx_type type, struct val x, struct val sign)
{
    if (x.type == PTX_F32)
        return bld_imm(b, PTX_U32, flt_sign_bit(type) - 1);
    unsigned mantissa = flt_mantissa_bits(type);
    struct val payload = int_field(b, as_unsigned(b, x), 52 - mantissa, mantissa);
    uint64_t quiet_nan = flt_infinity_bits(type) | UINT64_C(1) << (mantissa - 1);
    return bld_or(b, sign, BLD_IMM(bld_or, b, payload, quiet_nan));
}

static struct val narrow_magnitude(struct builder *b, enum ptx_type type, struct val x,
                                   enum ptx_mod rounding, bool finite)
{
    if (x.type == PTX_F32 && rounding == MOD_RN && bias_of(type) != bias_of(x.type))
        return round_by_adding(b, type, x, finite);
    struct val away = rounds_away(b, x, rounding);
    struct val result = round_magnitude(b, type, x, rounding, away);
    struct val limit = bld_imm(b, result.type, flt_infinity_bits(type) - 1);
    struct val overflows = bld_or(b, away, flt_cmp(b, MOD_EQ, flt_abs(b, x), INFINITY));
    if (!finite)
        limit = bld_add(b, limit, bld_convert(b, result.type, overflows));
    return bld_min(b, result, limit);
}

static struct val narrow_by_bits(struct builder *b, enum ptx_type type, struct val x,
                                 enum ptx_mod rounding, bool finite)
{
    unsigned bits = used_bits(type);
    struct val sign = BLD_IMM(bld_shr, b, flt_sign(b, x), width_of(x) - bits);
    struct val result;
    /* With the same range of exponents, the sign can stay where it is, and the carry of rounding
     * makes infinity by itself. */
    if (bias_of(type) == bias_of(x.type) && !finite)
        result = shift_and_round(b, as_unsigned(b, x), bld_imm(b, PTX_U32, width_of(x) - bits),
                                 rounding, rounds_away(b, x, rounding));
    else
        result = bld_or(b, narrow_magnitude(b, type, x, rounding, finite), sign);
    result = bld_select(b, flt_is_nan(b, x), narrow_nan(b, type, x, sign), result);
    if (type == PTX_TF32)
        result = BLD_IMM(bld_shl, b, result, ptx_type_bits(type) - bits);
    return bld_as(b, type, bld_convert(b, ptx_int_type(ptx_type_bits(type), false), result));
}

struct val flt_narrow(struct builder *b, enum ptx_type type, struct val x, enum ptx_mod rounding,
                      bool finite)
{
    if (type == PTX_F16 && x.type == PTX_F32 && b->target->has_halves && !finite)
        return flt_canonical(b, bld_make(b, LANE_TO_HALF, type, bld_is_varying(x),
                                         lane_rounding_of(rounding), &x, 1));
    if (type == PTX_F32 && rounding == MOD_RN)
        return bld_convert(b, type, x);
    return narrow_by_bits(b, type, x, rounding, finite);
}
