/* Comparison and selection. */
#include "jit/lower/ops/float.h"

#include <math.h>

static struct val compare(struct builder *b, const struct ptx_insn *insn, struct val x,
                          struct val y)
{
    enum ptx_mod test = modifier_among(insn, MOD_EQ, MOD_NAN);
    if (!test)
        test = modifier_among(insn, MOD_LO, MOD_HI);
    if (flt_mantissa_bits(x.type)) {
        bool flush = x.type != PTX_F64 && ptx_has(insn, MOD_FTZ);
        x = flt_widen(b, flush ? flt_flush(b, x) : x);
        y = flt_widen(b, flush ? flt_flush(b, y) : y);
    }
    return bld_cmp(b, test, x, y);
}

/* Joins an outcome with the instruction's predicate source, if it has one. */
static struct val combine(struct builder *b, const struct operands *o, struct val outcome)
{
    if (o->src_count < 3)
        return outcome;
    if (ptx_has(o->insn, MOD_XOR))
        return bld_xor(b, outcome, o->src[2]);
    return (ptx_has(o->insn, MOD_AND) ? bld_and : bld_or)(b, outcome, o->src[2]);
}

static bool compares_pairs(const struct operands *o)
{
    return ptx_types[o->src[0].type].parts == 2;
}

static struct val compare_part(struct builder *b, const struct operands *o, unsigned part)
{
    struct val x = pair_part(b, o->src[0], part);
    return combine(b, o, compare(b, o->insn, x, pair_part(b, o->src[1], part)));
}

void lower_setp(struct builder *b, const struct operands *o)
{
    if (compares_pairs(o)) {
        for (unsigned part = 0; part < o->dst_count; part++)
            o->dst[part] = compare_part(b, o, part);
        return;
    }
    struct val outcome = compare(b, o->insn, o->src[0], o->src[1]);
    o->dst[0] = combine(b, o, outcome);
    if (o->dst_count == 2)
        o->dst[1] = combine(b, o, bld_not(b, outcome));
}

/* True is 1.0 in a float type, and all ones in an integer. */
static struct val truth_as(struct builder *b, enum ptx_type type, struct val pred)
{
    uint64_t truth = flt_mantissa_bits(type) ? flt_one_bits(type) : UINT64_MAX;
    return bld_select(b, pred, bld_imm(b, type, truth), bld_imm(b, type, 0));
}

void lower_set(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    if (!compares_pairs(o)) {
        o->dst[0] = truth_as(b, type, combine(b, o, compare(b, o->insn, o->src[0], o->src[1])));
        return;
    }
    enum ptx_type part = ptx_types[type].parts == 2 ? pair_part_type(type) : PTX_U16;
    struct val low = truth_as(b, part, compare_part(b, o, 0));
    o->dst[0] = pair_join(b, type, low, truth_as(b, part, compare_part(b, o, 1)));
}

void lower_selp(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_select(b, o->src[2], o->src[0], o->src[1]);
}

void lower_slct(struct builder *b, const struct operands *o)
{
    struct val chooser = o->src[2];
    if (chooser.type == PTX_F32)
        chooser = flt_flush_for(b, o->insn, chooser);
    o->dst[0] = bld_select(b, bld_cmp_imm(b, MOD_GE, chooser, 0), o->src[0], o->src[1]);
}

static struct val is_of_class(struct builder *b, struct val x, enum ptx_mod class)
{
    struct val size = flt_abs(b, x);
    if (class == MOD_NUMBER || class == MOD_NOTANUMBER)
        return bld_cmp(b, class == MOD_NUMBER ? MOD_NUM : MOD_NAN, x, x);
    if (class == MOD_FINITE || class == MOD_INFINITE)
        return flt_cmp(b, class == MOD_FINITE ? MOD_LT : MOD_EQ, size, INFINITY);
    struct val subnormal =
        bld_and(b, flt_cmp(b, MOD_LT, size, flt_least_normal(x.type)), flt_cmp(b, MOD_NE, x, 0));
    if (class == MOD_SUBNORMAL)
        return subnormal;
    /* PTX counts zero as normal. */
    return bld_xor(b, flt_cmp(b, MOD_LT, size, INFINITY), subnormal);
}

void lower_testp(struct builder *b, const struct operands *o)
{
    o->dst[0] = is_of_class(b, o->src[0], modifier_among(o->insn, MOD_FINITE, MOD_SUBNORMAL));
}
