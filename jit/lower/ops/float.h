/* Floating-point building blocks that several families of lowerings share. A rounding is MOD_RN,
 * MOD_RZ, MOD_RM or MOD_RP. */
#ifndef HOSTWARP_JIT_LOWER_OPS_FLOAT_H
#define HOSTWARP_JIT_LOWER_OPS_FLOAT_H

#include "jit/lower/ops/integer.h"

static inline enum ptx_mod rounding_of(const struct ptx_insn *insn)
{
    enum ptx_mod rounding = modifier_among(insn, MOD_RN, MOD_RNA);
    return rounding ? rounding : MOD_RN;
}

static inline enum lane_rounding lane_rounding_of(enum ptx_mod rounding)
{
    return rounding == MOD_RM   ? LANE_DOWNWARD
           : rounding == MOD_RP ? LANE_UPWARD
           : rounding == MOD_RZ ? LANE_TO_ZERO
                                : LANE_TO_NEAREST;
}

/* ---- formats.c: these take any of the formats, from e2m1 to f64 ---- */

unsigned flt_mantissa_bits(enum ptx_type type);
double flt_least_normal(enum ptx_type type);
uint64_t flt_sign_bit(enum ptx_type type);
uint64_t flt_infinity_bits(enum ptx_type type);
uint64_t flt_one_bits(enum ptx_type type);

/* The bits of x without its sign, and the sign alone, as unsigned integers. */
struct val flt_magnitude(struct builder *b, struct val x);
struct val flt_sign(struct builder *b, struct val x);
struct val flt_is_nan(struct builder *b, struct val x);
/* x, or where `pred` holds a zero of x's sign. */
struct val flt_zero_if(struct builder *b, struct val pred, struct val x);
/* x, with zeros for subnormals. */
struct val flt_flush(struct builder *b, struct val x);
/* The same if the instruction has .ftz, and otherwise x. */
struct val flt_flush_for(struct builder *b, const struct ptx_insn *insn, struct val x);
/* An x of 16 or 32 bits, with the GPU's one NaN for any. */
struct val flt_canonical(struct builder *b, struct val x);
/* The exact value as an f32; an f32 or f64 stays as it is. */
struct val flt_widen(struct builder *b, struct val x);
/* Rounds an f32 or f64 to a narrower format; MOD_RNA is allowed too. With `finite`, the greatest
 * finite number stands in for infinity. NaNs come out as on a GPU. */
struct val flt_narrow(struct builder *b, enum ptx_type type, struct val x, enum ptx_mod rounding,
                      bool finite);

/* ---- float.c: these take f32 and f64 ---- */

struct val flt_abs(struct builder *b, struct val x);
struct val flt_cmp(struct builder *b, enum ptx_mod test, struct val x, double y);
/* x, but no less than `low`, or no more than `high`. A NaN stays. */
struct val flt_at_least(struct builder *b, struct val x, double low);
struct val flt_at_most(struct builder *b, struct val x, double high);
/* What the instruction's .sat or .relu makes of a result. */
struct val flt_clamp_for(struct builder *b, const struct ptx_insn *insn, struct val x);
struct val flt_fma(struct builder *b, const struct val *xyz, enum ptx_mod rounding);
/* .ftz for a result. It asks whether the result would be subnormal if it were rounded with no
 * limit on the exponent, which `doubled`, the rounding of twice the exact result, tells. */
struct val flt_flush_result(struct builder *b, struct val result, struct val doubled);

/* ---- approximate.c: these take f32 ---- */

struct val flt_exp2(struct builder *b, struct val x, bool flush);
struct val flt_tanh(struct builder *b, struct val x);

#endif
