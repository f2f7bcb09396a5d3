/* Conversions of the microscaling formats that do not fill whole bytes, or that have no mantissa.
 */
#include "jit/lower/ops/float.h"

static struct val to_nibble(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    return as_unsigned(b, flt_narrow(b, PTX_E2M1, flt_clamp_for(b, insn, x), MOD_RN, true));
}

void lower_cvt_to_nibbles(struct builder *b, const struct operands *o)
{
    struct val high = BLD_IMM(bld_shl, b, to_nibble(b, o->insn, o->src[0]), 4);
    o->dst[0] = bld_as(b, PTX_E2M1X2, bld_or(b, high, to_nibble(b, o->insn, o->src[1])));
}

void lower_cvt_from_nibbles(struct builder *b, const struct operands *o)
{
    struct val halves[2];
    for (unsigned i = 0; i < 2; i++) {
        struct val nibble = BLD_IMM(bld_shr, b, as_unsigned(b, o->src[0]), i ? 4 : 0);
        struct val wide = flt_clamp_for(b, o->insn, flt_widen(b, bld_as(b, PTX_E2M1, nibble)));
        halves[i] = flt_narrow(b, PTX_F16, wide, MOD_RN, false);
    }
    o->dst[0] = pair_join(b, PTX_F16X2, halves[0], halves[1]);
}

/* A ue8m0 is an f32's exponent, but its 0 stands for the subnormal 2^-127. */
enum { LEAST_SCALE_AS_F32 = 0x400000, LEAST_SCALE_AS_BF16 = 0x40, SCALE_NAN = 0xff };

static struct val to_scale(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    struct val bits = flt_magnitude(b, flt_widen(b, x));
    unsigned mantissa = flt_mantissa_bits(PTX_F32);
    if (ptx_has(insn, MOD_RP))
        bits = bld_select(b, bld_cmp_imm(b, MOD_HI, bits, LEAST_SCALE_AS_F32),
                          BLD_IMM(bld_add, b, bits, (UINT64_C(1) << mantissa) - 1), bits);
    struct val scale = BLD_IMM(bld_min, b, BLD_IMM(bld_shr, b, bits, mantissa),
                               SCALE_NAN - ptx_has(insn, MOD_SATFINITE));
    return bld_convert(b, PTX_U8,
                       bld_select(b, flt_is_nan(b, x), bld_imm(b, PTX_U32, SCALE_NAN), scale));
}

void lower_cvt_to_scales(struct builder *b, const struct operands *o)
{
    struct val low = o->src_count == 1 ? pair_part(b, o->src[0], 0) : o->src[1];
    struct val high = o->src_count == 1 ? pair_part(b, o->src[0], 1) : o->src[0];
    o->dst[0] = pair_join(b, PTX_UE8M0X2, to_scale(b, o->insn, low), to_scale(b, o->insn, high));
}

void lower_cvt_from_scales(struct builder *b, const struct operands *o)
{
    struct val halves[2];
    for (unsigned i = 0; i < 2; i++) {
        struct val scale = int_field(b, as_unsigned(b, o->src[0]), 8 * i, 8);
        scale = bld_convert(b, PTX_U16, scale);
        struct val bits = BLD_IMM(bld_shl, b, scale, flt_mantissa_bits(PTX_BF16));
        halves[i] = bld_select(b, bld_cmp_imm(b, MOD_EQ, scale, SCALE_NAN),
                               bld_imm(b, PTX_U16, flt_sign_bit(PTX_BF16) - 1),
                               BLD_IMM(bld_max, b, bits, LEAST_SCALE_AS_BF16));
    }
    o->dst[0] = pair_join(b, PTX_BF16X2, halves[0], halves[1]);
}
