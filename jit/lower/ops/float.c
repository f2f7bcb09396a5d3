/* f32 and f64 arithmetic. The lane IR treats an f64 NaN as a GPU does; an f32 NaN may be any. */
#include "jit/lower/ops/float.h"

#include "jit/routines/float.h"

#include <math.h>
#include <string.h>

typedef struct val operation(struct builder *b, const struct val *src, enum ptx_mod rounding);

struct val flt_abs(struct builder *b, struct val x)
{
    return BLD_OP(b, LANE_FABS, x);
}

struct val flt_cmp(struct builder *b, enum ptx_mod test, struct val x, double y)
{
    return bld_cmp(b, test, x, bld_fimm(b, x.type, y));
}

/* `bound` where the test holds, and otherwise x. */
static struct val replace_if(struct builder *b, struct val x, enum ptx_mod test, double bound)
{
    return bld_select(b, flt_cmp(b, test, x, bound), bld_fimm(b, x.type, bound), x);
}

struct val flt_at_least(struct builder *b, struct val x, double low)
{
    return replace_if(b, x, MOD_LT, low);
}

struct val flt_at_most(struct builder *b, struct val x, double high)
{
    return replace_if(b, x, MOD_GT, high);
}

struct val flt_clamp_for(struct builder *b, const struct ptx_insn *insn, struct val x)
{
    if (ptx_has(insn, MOD_SAT))
        return flt_at_most(b, replace_if(b, x, MOD_LEU, 0), 1);
    return ptx_has(insn, MOD_RELU) ? replace_if(b, x, MOD_LE, 0) : x;
}

struct val flt_flush_result(struct builder *b, struct val result, struct val doubled)
{
    double limit = 2 * flt_least_normal(result.type);
    return flt_zero_if(b, flt_cmp(b, MOD_LT, flt_abs(b, doubled), limit), result);
}

/* Whether x is a literal, and its value. */
static bool is_literal(struct val x, double *value)
{
    uint64_t bits;
    float single;
    if (!bld_is_const(x, &bits))
        return false;
    memcpy(&single, &bits, sizeof single);
    memcpy(value, &bits, sizeof *value);
    *value = x.type == PTX_F32 ? single : *value;
    return true;
}

/* Hides the f64 literals that a compiler would fold to another NaN than a GPU gives: x * 1 would
 * leave a signalling NaN as it is, x * -1 would change a NaN's sign, and 0 / 0 would have none. */
static struct val unfoldable(struct builder *b, struct val x)
{
    double value;
    if (x.type != PTX_F64 || !is_literal(x, &value))
        return x;
    bool harmless = isfinite(value) && value != 0 && fabs(value) != 1;
    return harmless ? x : BLD_OP(b, LANE_OPAQUE, x);
}

/* ---- The operations, in any rounding ---- */

static struct val call_directed(struct builder *b, const char *routine, const struct val *src,
                                unsigned count, enum ptx_mod rounding)
{
    uint64_t mode = lane_rounding_of(rounding) | (src[0].type == PTX_F64 ? FLOAT_MODE_DOUBLE : 0);
    return bld_call_lanes(b, routine, mode, src[0].type, src, count);
}

struct val flt_fma(struct builder *b, const struct val *xyz, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_op(b, LANE_FMA, 0, xyz, 3);
    if (b->target->has_directed_fma)
        return bld_op(b, LANE_FMA_DIRECTED, lane_rounding_of(rounding), xyz, 3);
    return call_directed(b, "hw_directed_fma", xyz, 3, rounding);
}

static struct val add(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_add(b, src[0], src[1]);
    return flt_fma(b, (struct val[]){src[1], bld_fimm(b, src[0].type, 1), src[0]}, rounding);
}

static struct val subtract(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_sub(b, src[0], src[1]);
    return flt_fma(b, (struct val[]){src[1], bld_fimm(b, src[0].type, -1), src[0]}, rounding);
}

static struct val multiply(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_mul(b, src[0], src[1]);
    /* The zero that leaves both zeros as they are. */
    struct val zero = bld_fimm(b, src[0].type, rounding == MOD_RM ? 0.0 : -0.0);
    return flt_fma(b, (struct val[]){src[0], src[1], zero}, rounding);
}

static struct val divide(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_div(b, src[0], src[1]);
    return call_directed(b, "hw_directed_divide", src, 2, rounding);
}

static struct val reciprocal(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    return divide(b, (struct val[]){bld_fimm(b, src[0].type, 1), src[0]}, rounding);
}

static struct val square_root(struct builder *b, const struct val *src, enum ptx_mod rounding)
{
    if (rounding == MOD_RN)
        return bld_op(b, LANE_SQRT, 0, src, 1);
    return call_directed(b, "hw_directed_sqrt", src, 1, rounding);
}

/* ---- Instructions ---- */

/* `scaling` has a bit for each source that must be doubled to double the result. It is 0 for the
 * operations that never round a result up from just below the least normal number. */
static struct val rounded(struct builder *b, const struct operands *o, unsigned part,
                          operation *compute, unsigned scaling)
{
    enum ptx_mod rounding = rounding_of(o->insn);
    struct val src[3] = {0};
    for (unsigned i = 0; i < o->src_count; i++) {
        src[i] =
            o->src[i].type == PTX_F32X2 ? pair_part(b, o->src[i], part) : flt_widen(b, o->src[i]);
        src[i] = unfoldable(b, flt_flush_for(b, o->insn, src[i]));
    }
    struct val result = compute(b, src, rounding);
    bool flushes = ptx_has(o->insn, MOD_FTZ) && !bld_needs_no_flush(b);
    if (flushes && scaling) {
        for (unsigned i = 0; i < o->src_count; i++)
            if (scaling >> i & 1)
                src[i] = bld_add(b, src[i], src[i]);
        result = flt_flush_result(b, result, compute(b, src, rounding));
    } else if (flushes) {
        result = flt_flush(b, result);
    }
    return flt_clamp_for(b, o->insn, result);
}

static void lower_rounded(struct builder *b, const struct operands *o, operation *compute,
                          unsigned scaling)
{
    o->dst[0] = rounded(b, o, 0, compute, scaling);
    if (o->insn->types[0] != PTX_F32X2)
        return;
    struct val low = flt_canonical(b, o->dst[0]);
    o->dst[0] = pair_join(b, PTX_F32X2, low, flt_canonical(b, rounded(b, o, 1, compute, scaling)));
}

void lower_fadd(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, add, 0);
}

void lower_fsub(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, subtract, 0);
}

void lower_fmul(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, multiply, 1U << 0);
}

void lower_fma(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, flt_fma, 1U << 0 | 1U << 2);
}

void lower_fdiv(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, divide, 1U << 0);
}

void lower_rcp(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, reciprocal, 0);
}

void lower_sqrt(struct builder *b, const struct operands *o)
{
    lower_rounded(b, o, square_root, 0);
}

void lower_fneg(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_neg(b, flt_flush_for(b, o->insn, o->src[0]));
}

void lower_fabs(struct builder *b, const struct operands *o)
{
    o->dst[0] = flt_abs(b, flt_flush_for(b, o->insn, o->src[0]));
}

void lower_copysign(struct builder *b, const struct operands *o)
{
    o->dst[0] = BLD_OP(b, LANE_COPYSIGN, o->src[1], o->src[0]);
}

/* The lesser (MOD_LT) or the greater (MOD_GT). A NaN loses, and -0 is less than +0. */
static struct val extreme(struct builder *b, enum ptx_mod test, struct val x, struct val y)
{
    double literal;
    if (is_literal(x, &literal)) {
        struct val other = y;
        y = x;
        x = other;
    }
    /* One comparison gives y for a tie or a NaN, which is right for most literals. */
    if (is_literal(y, &literal) && !isnan(literal) &&
        (literal != 0 || !signbit(literal) == (test == MOD_GT)))
        return bld_select(b, bld_cmp(b, test, x, y), x, y);

    y = bld_select(b, flt_is_nan(b, y), x, y);
    struct val winner = bld_select(b, bld_cmp(b, test, x, y), x, y);
    struct val tie = (test == MOD_LT ? bld_or : bld_and)(b, as_unsigned(b, x), as_unsigned(b, y));
    return bld_select(b, bld_cmp(b, MOD_EQ, x, y), bld_as(b, x.type, tie), winner);
}

static struct val extreme_for(struct builder *b, const struct ptx_insn *insn, enum ptx_mod test,
                              struct val x, struct val y)
{
    struct val result = ptx_has(insn, MOD_ABS) ? extreme(b, test, flt_abs(b, x), flt_abs(b, y))
                                               : extreme(b, test, x, y);
    if (ptx_has(insn, MOD_XORSIGN)) {
        struct val sign = bld_xor(b, flt_sign(b, x), flt_sign(b, y));
        result = bld_as(b, x.type, bld_or(b, as_unsigned(b, result), sign));
    }
    if (ptx_has(insn, MOD_KEEP_NAN))
        result = bld_select(b, bld_cmp(b, MOD_NAN, x, y), bld_fimm(b, x.type, NAN), result);
    return result;
}

static void lower_extreme(struct builder *b, const struct operands *o, enum ptx_mod test)
{
    o->dst[0] = flt_flush_for(b, o->insn, o->src[0]);
    for (unsigned i = 1; i < o->src_count; i++)
        o->dst[0] = extreme_for(b, o->insn, test, o->dst[0], flt_flush_for(b, o->insn, o->src[i]));
}

void lower_fmin(struct builder *b, const struct operands *o)
{
    lower_extreme(b, o, MOD_LT);
}

void lower_fmax(struct builder *b, const struct operands *o)
{
    lower_extreme(b, o, MOD_GT);
}
