/* The barriers of a block and of a cluster, fences, and sleeping. */
#include "jit/lower/ops/sync.h"
#include "jit/routines/warpgroup.h"

/* `threads` is NULL for all of the block's. */
static void call_barrier(struct builder *b, enum barrier_mode mode, struct val id,
                         const struct val *threads)
{
    struct val in[] = {id, threads ? *threads : bld_imm(b, PTX_U32, 0)};
    bld_call_warp(b, "hw_barrier", mode, in, 2, NULL, 0);
}

/* `sources` counts the barrier's number and, if there is one, its thread count. */
static bool is_whole_block_barrier(const struct builder *b, const struct operands *o,
                                   unsigned sources)
{
    uint64_t threads = jit_block_threads(b->spec);
    uint64_t id = 0;
    uint64_t count = 0;
    return bld_is_const(o->src[0], &id) && id == 0 &&
           (sources == 1 ||
            (bld_is_const(o->src[1], &count) && count == threads && count % JIT_LANES == 0));
}

static void sync_block(struct builder *b)
{
    /* A debugger can step over a call, but not over a jump to another warp. */
    if (b->spec->supports & JIT_SUPPORT_DEBUGGER) {
        call_barrier(b, BARRIER_WAIT, bld_imm(b, PTX_U32, 0), NULL);
        return;
    }
    if (b->together) {
        bld_switch_warp(b);
        return;
    }
    struct val apart = bld_cmp(b, MOD_NE, b->active, BLD_WARP(b, lanes, PTX_U32));
    struct bld_branch split = bld_if(b, apart, true);
    call_barrier(b, BARRIER_WAIT, bld_imm(b, PTX_U32, 0), NULL);
    bld_end_if(b, split, NULL, NULL, 0);
    struct bld_branch whole = bld_if(b, bld_not(b, apart), false);
    bld_switch_warp(b);
    bld_end_if(b, whole, NULL, NULL, 0);
}

void lower_barrier_sync(struct builder *b, const struct operands *o)
{
    if (is_whole_block_barrier(b, o, o->src_count))
        sync_block(b);
    else
        call_barrier(b, BARRIER_WAIT, o->src[0], o->src_count > 1 ? &o->src[1] : NULL);
}

/* On a card the four warps make a product together. So it starts after all have come to the fence,
 * and a wait by one of them ends it for all. */
void lower_warpgroup_barrier(struct builder *b, const struct operands *o)
{
    if (o->insn->op == OP_WGMMA_COMMIT)
        lower_commit_group(b, o);
    if (jit_block_threads(b->spec) == WARPGROUP_WARPS * JIT_LANES && !b->spec->hooks)
        sync_block(b);
    else
        bld_call_warp(b, "hw_barrier", BARRIER_WARPGROUP, NULL, 0, NULL, 0);
}

void lower_barrier_arrive(struct builder *b, const struct operands *o)
{
    call_barrier(b, BARRIER_ARRIVE, o->src[0], &o->src[1]);
}

/* Two turns of the ring cost far less than one through the scheduler. The second keeps a warp from
 * voting again before all have read the tally. */
static struct val count_in_block(struct builder *b, struct val ballot)
{
    ballot = bld_and(b, ballot, b->active);
    struct val votes = bld_add(b, BLD_BLOCK(b, votes, PTX_U32), BLD_OP(b, LANE_POPC, ballot));
    SET_BLOCK(b, votes, votes);
    SET_BLOCK(b, tally, votes);
    sync_block(b);
    struct val tally = BLD_BLOCK(b, tally, PTX_U32);
    SET_BLOCK(b, votes, bld_imm(b, PTX_U32, 0));
    sync_block(b);
    return tally;
}

static struct val count_at_barrier(struct builder *b, const struct operands *o, struct val ballot)
{
    struct val in[] = {o->src[0], o->src_count > 2 ? o->src[1] : bld_imm(b, PTX_U32, 0), ballot};
    struct val count = {.type = PTX_U32};
    bld_call_warp(b, "hw_barrier", BARRIER_COUNT, in, 3, &count, 1);
    return bld_extract(b, count, bld_imm(b, PTX_U32, 0));
}

/* `and` counts the threads that disagree. */
void lower_barrier_red(struct builder *b, const struct operands *o)
{
    bool is_and = ptx_has(o->insn, MOD_AND);
    struct val vote = o->src[o->src_count - 1];
    struct val ballot = bld_ballot(b, is_and ? bld_not(b, vote) : vote);
    struct val count = is_whole_block_barrier(b, o, o->src_count - 1)
                           ? count_in_block(b, ballot)
                           : count_at_barrier(b, o, ballot);
    o->dst[0] =
        ptx_has(o->insn, MOD_POPC) ? count : bld_cmp_imm(b, is_and ? MOD_EQ : MOD_NE, count, 0);
}

void lower_cluster_barrier(struct builder *b, const struct operands *o)
{
    enum barrier_mode mode = ptx_has(o->insn, MOD_ARRIVE) ? BARRIER_ARRIVE : BARRIER_WAIT;
    bld_call_warp(b, "hw_cluster_barrier", mode, NULL, 0, NULL, 0);
}

/* One thread runs a whole cluster, so only a fence that reaches beyond it has to be sequential. */
void lower_fence(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    bool is_sequential = insn->order == PTX_ORDER_SC && !ptx_stays_in_cluster(insn);
    bld_insn(b, LANE_FENCE, 0, NULL, 0)->flags = is_sequential ? LANE_ORDERED : 0;
}

void lower_nanosleep(struct builder *b, const struct operands *o)
{
    bld_call_warp(b, "hw_nanosleep", 0, o->src, 1, NULL, 0);
}
