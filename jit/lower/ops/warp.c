/* Warp collectives. The forms without `.sync` involve whichever lanes are active. */
#include "jit/lower/ops/sync.h"

/* Brings in the other members' `value`, if given. Returns each lane's members that are there. */
static struct val meet(struct builder *b, const struct operands *o, struct val *value)
{
    if (!ptx_has(o->insn, MOD_SYNC))
        return b->active;
    struct val members = bld_as(b, PTX_U32, o->src[o->src_count - 1]);
    return bld_and(b, members, bld_meet(b, members, value, value ? 1 : 0));
}

void lower_bar_warp(struct builder *b, const struct operands *o)
{
    bld_meet(b, bld_as(b, PTX_U32, o->src[0]), NULL, 0);
}

/* It has a source only if the warp may have split; see jit/ssa/convergence.c. */
void lower_activemask(struct builder *b, const struct operands *o)
{
    struct val own = o->dst[0] = b->active;
    if (o->src_count == 0)
        return;
    struct val lanes = {.type = PTX_U32};
    struct bld_branch split =
        bld_if(b, bld_cmp_imm(b, MOD_NE, BLD_WARP(b, others, PTX_U32), 0), true);
    bld_call_warp(b, "hw_converge", 0, o->src, 1, &lanes, 1);
    o->dst[0] = bld_extract(b, lanes, bld_imm(b, PTX_U32, 0));
    bld_end_if(b, split, o->dst, &own, 1);
}

/* ---- Shuffles ---- */

/* Both are u32 vectors, and each source is below 32. */
static struct val permute(struct builder *b, struct val x, struct val sources)
{
    if (!bld_is_known(sources))
        return BLD_OP(b, LANE_PERMUTE, x, sources);
    unsigned from[JIT_LANES];
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        from[lane] = (unsigned)lane_constant_bits(sources.ref, lane);
    return bld_shuffle(b, x.type, &x, 1, sizeof(uint32_t), from);
}

/* The lane that each lane names, and in `valid` whether that is in range. */
static struct val shuffle_sources(struct builder *b, const struct operands *o, struct val *valid)
{
    struct val lane = bld_as(b, PTX_S32, bld_lane_ids(b));
    struct val operand = bld_as(b, PTX_S32, BLD_IMM(bld_and, b, o->src[1], 31));
    struct val control = bld_as(b, PTX_S32, o->src[2]);
    struct val segment = BLD_IMM(bld_and, b, BLD_IMM(bld_shr, b, control, 8), 31);
    struct val within = BLD_IMM(bld_xor, b, segment, 31);
    struct val first = bld_and(b, lane, segment);
    struct val bound = bld_or(b, first, bld_and(b, control, within));
    struct val source;
    if (ptx_has(o->insn, MOD_UP))
        source = bld_sub(b, lane, operand);
    else if (ptx_has(o->insn, MOD_DOWN))
        source = bld_add(b, lane, operand);
    else if (ptx_has(o->insn, MOD_BFLY))
        source = bld_xor(b, lane, operand);
    else
        source = bld_or(b, first, bld_and(b, operand, within));
    *valid = bld_cmp(b, ptx_has(o->insn, MOD_UP) ? MOD_GE : MOD_LE, source, bound);
    return bld_as(b, PTX_U32, source);
}

/* A lane whose source is out of range keeps its own value. A fixed pattern is far cheaper than any
 * other, so a bound that varies is applied afterwards. */
static struct val shuffle(struct builder *b, struct val x, struct val sources, struct val valid)
{
    if (bld_is_known(sources) && !bld_is_known(valid))
        return bld_select(b, valid, permute(b, x, BLD_IMM(bld_and, b, sources, 31)), x);
    return permute(b, x, bld_select(b, valid, sources, bld_as(b, PTX_U32, bld_lane_ids(b))));
}

static bool is_broadcast(const struct operands *o)
{
    uint64_t control = 0;
    return ptx_has(o->insn, MOD_IDX) && !bld_is_varying(o->src[1]) &&
           bld_is_const(o->src[2], &control) && (control & 0x1f1f) == 0x1f;
}

void lower_shfl(struct builder *b, const struct operands *o)
{
    struct val x = bld_splat(b, bld_as(b, PTX_U32, o->src[0]));
    meet(b, o, &x);
    struct val valid = bld_imm(b, PTX_PRED, 1);
    if (is_broadcast(o)) {
        o->dst[0] = bld_extract(b, x, BLD_IMM(bld_and, b, o->src[1], 31));
    } else {
        struct val sources = shuffle_sources(b, o, &valid);
        o->dst[0] = shuffle(b, x, bld_splat(b, sources), valid);
    }
    if (o->dst_count > 1)
        o->dst[1] = valid;
}

/* ---- Votes and reductions ---- */

void lower_vote(struct builder *b, const struct operands *o)
{
    struct val vote = o->src[0];
    struct val voters = meet(b, o, &vote);
    struct val ayes = bld_and(b, voters, bld_ballot(b, vote));
    if (ptx_has(o->insn, MOD_BALLOT)) {
        o->dst[0] = ayes;
        return;
    }
    struct val all = bld_cmp(b, MOD_EQ, ayes, voters);
    struct val any = bld_cmp_imm(b, MOD_NE, ayes, 0);
    if (ptx_has(o->insn, MOD_UNI))
        o->dst[0] = bld_or(b, all, bld_not(b, any));
    else
        o->dst[0] = ptx_has(o->insn, MOD_ALL) ? all : any;
}

void lower_elect(struct builder *b, const struct operands *o)
{
    struct val leader = BLD_OP(b, LANE_CTZ, meet(b, o, NULL));
    o->dst[0] = leader;
    o->dst[o->dst_count - 1] = bld_cmp(b, MOD_EQ, bld_lane_ids(b), leader);
}

static struct val call_collective(struct builder *b, const struct operands *o, const char *routine)
{
    struct val result = {.type = PTX_U32};
    bld_call_warp(b, routine, sync_call_for(b, o->insn).mode.bits, o->src, 2, &result, 1);
    return result;
}

void lower_match(struct builder *b, const struct operands *o)
{
    o->dst[0] = call_collective(b, o, "hw_match");
    if (o->dst_count > 1)
        o->dst[1] = bld_cmp_imm(b, MOD_NE, o->dst[0], 0);
}

struct val warp_reduce(struct builder *b, const struct ptx_insn *insn, struct val lanes,
                       struct val x)
{
    enum lane_op op = sync_lane_op(insn);
    uint64_t sign = UINT64_C(1) << (ptx_type_bits(x.type) - 1);
    uint64_t identity = op == LANE_AND || op == LANE_UMIN ? UINT64_MAX
                        : op == LANE_SMIN                 ? ~sign
                        : op == LANE_SMAX                 ? sign
                                                          : 0;
    x = bld_select(b, bld_unballot(b, lanes), x, bld_imm(b, x.type, identity));
    return bld_make(b, LANE_REDUCE, x.type, false, op, &x, 1);
}

struct val warp_sum_before(struct builder *b, struct val lanes, struct val x)
{
    struct val zero = bld_splat(b, bld_imm(b, x.type, 0));
    x = bld_select(b, bld_unballot(b, lanes), x, zero);
    struct val sum = x;
    for (unsigned step = 1; step < JIT_LANES; step *= 2) {
        unsigned from[JIT_LANES];
        for (unsigned lane = 0; lane < JIT_LANES; lane++)
            from[lane] = JIT_LANES - step + lane;
        sum = bld_add(
            b, sum, bld_shuffle(b, x.type, BLD_VALUES(zero, sum), ptx_type_bits(x.type) / 8, from));
    }
    return bld_sub(b, sum, x);
}

void lower_redux(struct builder *b, const struct operands *o)
{
    if (bld_is_varying(o->src[1])) {
        o->dst[0] = call_collective(b, o, "hw_redux");
        return;
    }
    struct val x = o->src[0];
    struct val lanes = meet(b, o, &x);
    o->dst[0] = warp_reduce(b, o->insn, lanes, x);
}
