/* Warp collectives. The forms without `.sync` involve whichever lanes are active. */
#include "jit/lower/sync.h"

#include <string.h>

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

/* It has a source only if the warp may have split; see jit/ir/convergence.c. */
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

static LLVMValueRef slice(struct builder *b, LLVMValueRef x, LLVMValueRef y, unsigned first,
                          unsigned count)
{
    LLVMValueRef lanes[JIT_LANES];
    for (unsigned i = 0; i < count; i++)
        lanes[i] = bld_imm(b, PTX_U32, first + i).ref;
    return LLVMBuildShuffleVector(b->llvm, x, y, LLVMConstVector(lanes, count), "");
}

static LLVMValueRef call_intrinsic(struct builder *b, const char *name, LLVMValueRef *args,
                                   unsigned count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(b->module, id, NULL, 0);
    return LLVMBuildCall2(b->llvm, LLVMGlobalGetValueType(function), function, args, count, "");
}

static LLVMValueRef permute_avx512(struct builder *b, LLVMValueRef x, LLVMValueRef sources)
{
    LLVMValueRef halves[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef args[] = {slice(b, x, x, 0, 16), slice(b, sources, sources, 16 * i, 16),
                               slice(b, x, x, 16, 16)};
        halves[i] = call_intrinsic(b, "llvm.x86.avx512.vpermi2var.d.512", args, 3);
    }
    return slice(b, halves[0], halves[1], 0, JIT_LANES);
}

/* Every lane takes from the same quarter of x, at its source modulo 8. */
static struct val permute_quarter_avx2(struct builder *b, LLVMValueRef x, LLVMValueRef sources,
                                       unsigned quarter)
{
    LLVMValueRef parts[4];
    for (unsigned i = 0; i < 4; i++) {
        LLVMValueRef args[] = {slice(b, x, x, 8 * quarter, 8),
                               slice(b, sources, sources, 8 * i, 8)};
        parts[i] = call_intrinsic(b, "llvm.x86.avx2.permd", args, 2);
    }
    return (struct val){slice(b, slice(b, parts[0], parts[1], 0, 16),
                              slice(b, parts[2], parts[3], 0, 16), 0, JIT_LANES),
                        PTX_U32};
}

/* Both are u32 vectors, and each source is below 32. */
static struct val permute(struct builder *b, struct val x, struct val sources)
{
    struct val result = x;
    if (LLVMIsConstant(sources.ref)) {
        result.ref = LLVMBuildShuffleVector(b->llvm, x.ref, x.ref, sources.ref, "");
    } else if (b->cpu.avx512) {
        result.ref = permute_avx512(b, x.ref, sources.ref);
    } else if (b->cpu.avx2) {
        result = permute_quarter_avx2(b, x.ref, sources.ref, 0);
        for (unsigned quarter = 1; quarter < 4; quarter++)
            result = bld_select(b, bld_cmp_imm(b, MOD_GE, bld_as(b, PTX_S32, sources), 8 * quarter),
                                permute_quarter_avx2(b, x.ref, sources.ref, quarter), result);
    } else {
        for (unsigned i = 0; i < JIT_LANES; i++) {
            struct val lane = bld_imm(b, PTX_U32, i);
            struct val item = bld_extract(b, x, bld_extract(b, sources, lane));
            result.ref = LLVMBuildInsertElement(b->llvm, result.ref, item.ref, lane.ref, "");
        }
    }
    return result;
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
    if (LLVMIsConstant(sources.ref) && !LLVMIsConstant(valid.ref))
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
    struct val args[] = {meet(b, o, NULL), bld_imm(b, PTX_PRED, 0)};
    struct val leader = bld_intrinsic(b, "llvm.cttz", args, 2);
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

static const char *reduction_of(const struct ptx_insn *insn, uint64_t *identity)
{
    bool is_signed = ptx_type_is_signed(insn->types[0]);
    uint64_t sign = is_signed ? UINT64_C(1) << (ptx_type_bits(insn->types[0]) - 1) : 0;
    *identity = 0;
    switch (sync_operation(insn)) {
    case MOD_MIN:
        *identity = ~sign;
        return is_signed ? "llvm.vector.reduce.smin" : "llvm.vector.reduce.umin";
    case MOD_MAX:
        *identity = sign;
        return is_signed ? "llvm.vector.reduce.smax" : "llvm.vector.reduce.umax";
    case MOD_AND:
        *identity = UINT64_MAX;
        return "llvm.vector.reduce.and";
    case MOD_OR:
        return "llvm.vector.reduce.or";
    case MOD_XOR:
        return "llvm.vector.reduce.xor";
    default:
        return "llvm.vector.reduce.add";
    }
}

struct val warp_reduce(struct builder *b, const struct ptx_insn *insn, struct val lanes,
                       struct val x)
{
    uint64_t identity = 0;
    const char *reduction = reduction_of(insn, &identity);
    x = bld_splat(b, bld_select(b, bld_unballot(b, lanes), x, bld_imm(b, x.type, identity)));
    return bld_intrinsic(b, reduction, &x, 1);
}

struct val warp_sum_before(struct builder *b, struct val lanes, struct val x)
{
    struct val zero = bld_splat(b, bld_imm(b, x.type, 0));
    x = bld_select(b, bld_unballot(b, lanes), x, zero);
    struct val sum = x;
    for (unsigned step = 1; step < JIT_LANES; step *= 2) {
        LLVMValueRef earlier = slice(b, zero.ref, sum.ref, JIT_LANES - step, JIT_LANES);
        sum = bld_add(b, sum, (struct val){earlier, x.type});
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
