/* cvt, between integers and floats of all widths. */
#include "jit/lower/ops/float.h"

#include <math.h>

/* ---- Integer to integer ---- */

void lower_cvt_int(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, o->insn->types[0], o->src[0]);
}

static struct val clamp_to(struct builder *b, enum ptx_type type, struct val x)
{
    return int_clamp(b, x, ptx_type_bits(type), ptx_type_is_signed(type));
}

void lower_cvt_sat(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, o->insn->types[0], clamp_to(b, o->insn->types[0], o->src[0]));
}

void lower_cvt_pack(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    unsigned bits = ptx_type_bits(type);
    struct val packed = o->src_count == 3 ? o->src[2] : bld_imm(b, PTX_U32, 0);
    for (unsigned i = 0; i < 2; i++) {
        struct val field = int_field(b, as_unsigned(b, clamp_to(b, type, o->src[i])), 0, bits);
        packed = bld_or(b, BLD_IMM(bld_shl, b, packed, bits), field);
    }
    o->dst[0] = packed;
}

/* ---- Integer to float ---- */

/* x as an f32 or f64, rounded toward zero, and whether that lost anything. */
static struct val truncate_to_float(struct builder *b, enum ptx_type type, struct val x,
                                    struct val *inexact)
{
    bool is_signed = ptx_type_is_signed(x.type);
    struct val size = as_unsigned(b, is_signed ? int_abs(b, x) : x);
    /* Shifting by the zeros in size | 1 stays in range, and a size of 0 has nothing to lose. */
    struct val zeros = int_leading_zeros(b, BLD_IMM(bld_or, b, size, 1));
    uint64_t beyond = UINT64_MAX >> (64 - width_of(x)) >> (flt_mantissa_bits(type) + 1);
    struct val lost = bld_and(b, size, bld_shr(b, bld_imm(b, size.type, beyond), zeros));
    *inexact = bld_cmp_imm(b, MOD_NE, lost, 0);
    struct val result = bld_convert(b, type, bld_xor(b, size, lost));
    if (!is_signed)
        return result;
    return bld_select(b, bld_cmp_imm(b, MOD_LT, x, 0), bld_neg(b, result), result);
}

static struct val integer_to_float(struct builder *b, enum ptx_type type, struct val x,
                                   enum ptx_mod rounding)
{
    if (rounding == MOD_RN || width_of(x) <= flt_mantissa_bits(type))
        return bld_convert(b, type, x);
    struct val inexact;
    struct val result = truncate_to_float(b, type, x, &inexact);
    if (rounding == MOD_RZ)
        return result;
    struct val away =
        bld_and(b, inexact, flt_cmp(b, rounding == MOD_RM ? MOD_LT : MOD_GT, result, 0));
    struct val bits = as_unsigned(b, result);
    return bld_as(b, type, bld_add(b, bits, bld_convert(b, bits.type, away)));
}

/* An f32 that rounds to the same half as x does. For f16, what f32 cannot hold overflows anyway. */
static struct val integer_for_half(struct builder *b, enum ptx_type type, struct val x)
{
    if (type == PTX_F16 || width_of(x) <= 16)
        return bld_convert(b, PTX_F32, x);
    struct val inexact;
    struct val bits = as_unsigned(b, truncate_to_float(b, PTX_F32, x, &inexact));
    return bld_as(b, PTX_F32, bld_or(b, bits, bld_convert(b, PTX_U32, inexact)));
}

void lower_cvt_from_int(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    enum ptx_mod rounding = rounding_of(o->insn);
    if (ptx_type_is_float(type)) {
        o->dst[0] = flt_clamp_for(b, o->insn, integer_to_float(b, type, o->src[0], rounding));
        return;
    }
    struct val wide = flt_clamp_for(b, o->insn, integer_for_half(b, type, o->src[0]));
    o->dst[0] = flt_narrow(b, type, wide, rounding, false);
}

/* ---- Float to integer ---- */

static struct val round_to_whole(struct builder *b, struct val x, enum ptx_mod rounding)
{
    static const enum lane_op ops[] = {LANE_NEAREST, LANE_CHOP, LANE_FLOOR, LANE_CEIL};
    return BLD_OP(b, ops[rounding - MOD_RNI], x);
}

/* It always saturates. A NaN gives 0, or the top bit alone if either type has 64 bits. */
void lower_cvt_to_int(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    unsigned bits = ptx_type_bits(type);
    bool is_signed = ptx_type_is_signed(type);
    enum ptx_mod rounding = modifier_among(o->insn, MOD_RNI, MOD_RPI);
    struct val x = flt_widen(b, o->src[0]);
    if (o->src[0].type == PTX_F32 && (rounding == MOD_RMI || rounding == MOD_RPI))
        x = flt_flush_for(b, o->insn, x);
    if (rounding != MOD_RZI)
        x = round_to_whole(b, x, rounding);

    double end = ldexp(1, (int)bits - is_signed);
    double least = is_signed ? -end : 0;
    struct val raised = bld_select(b, flt_cmp(b, MOD_GT, x, least), x, bld_fimm(b, x.type, least));
    struct val result = bld_convert(b, bits < 32 ? PTX_S32 : type, raised);
    struct val greatest = bld_imm(b, result.type, UINT64_MAX >> (64 - bits + is_signed));
    result = bld_select(b, flt_cmp(b, MOD_GE, x, end), greatest, result);

    /* So far a NaN has given the least number. */
    bool top_bit = bits == 64 || x.type == PTX_F64;
    if (top_bit != is_signed) {
        struct val for_nan = bld_imm(b, result.type, (uint64_t)top_bit << (bits - 1));
        result = bld_select(b, flt_is_nan(b, x), for_nan, result);
    }
    o->dst[0] = bld_convert(b, type, result);
}

/* ---- Float to float ---- */

/* A compiler promises nothing of a NaN's bits when it folds, so it must not see a literal. */
static struct val unfoldable(struct builder *b, struct val x)
{
    uint64_t bits;
    return bld_is_const(x, &bits) ? BLD_OP(b, LANE_OPAQUE, x) : x;
}

static struct val float_source(struct builder *b, const struct ptx_insn *insn, enum ptx_type to,
                               struct val x)
{
    /* Whatever the ISA says, a GPU does not flush what it rounds to f16. */
    if (!ptx_has(insn, MOD_FTZ) || x.type == PTX_F64 || x.type == PTX_F16 || to == PTX_F16)
        return flt_widen(b, x);
    x = flt_flush(b, flt_widen(b, x));
    /* It flushes with f32 arithmetic, which has only one NaN. */
    return to == PTX_F64 ? bld_select(b, flt_is_nan(b, x), bld_imm(b, PTX_F32, 0x7fffffff), x) : x;
}

static struct val convert_float(struct builder *b, const struct ptx_insn *insn, enum ptx_type to,
                                struct val x)
{
    enum ptx_mod to_whole = modifier_among(insn, MOD_RNI, MOD_RPI);
    enum ptx_mod rounding = rounding_of(insn);
    x = float_source(b, insn, to, x);
    if (to == PTX_F64 || x.type == PTX_F64)
        x = unfoldable(b, x);
    if (to_whole)
        x = round_to_whole(b, x, to_whole);
    x = flt_clamp_for(b, insn, x);
    if (to == x.type)
        return x;
    if (to == PTX_F64)
        return bld_convert(b, to, x);
    struct val result = flt_narrow(b, to, x, rounding, ptx_has(insn, MOD_SATFINITE));
    if (to == PTX_F32 && ptx_has(insn, MOD_FTZ))
        return flt_flush_result(b, result, flt_narrow(b, to, bld_add(b, x, x), rounding, false));
    return result;
}

void lower_cvt_float(struct builder *b, const struct operands *o)
{
    o->dst[0] = convert_float(b, o->insn, o->insn->types[0], o->src[0]);
}

static struct val convert_part(struct builder *b, const struct ptx_insn *insn,
                               const struct val *src)
{
    return convert_float(b, insn, pair_part_type(insn->types[0]), src[0]);
}

/* Of two sources, the first goes to the upper half. */
void lower_cvt_pair(struct builder *b, const struct operands *o)
{
    if (o->src_count == 1) {
        pair_map(b, o, convert_part);
        return;
    }
    struct val low = convert_part(b, o->insn, &o->src[1]);
    o->dst[0] = pair_join(b, o->insn->types[0], low, convert_part(b, o->insn, &o->src[0]));
}
