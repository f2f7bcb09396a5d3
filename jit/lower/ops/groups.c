/* The commits and waits of asynchronous work, which have something to do only under a seed. */
#include "jit/routines/groups.h"
#include "jit/lower/ops/sync.h"

static enum group_kind kind_of(const struct ptx_insn *insn)
{
    if (insn->op == OP_WGMMA_COMMIT || insn->op == OP_WGMMA_WAIT)
        return GROUP_PRODUCTS;
    return ptx_has(insn, MOD_BULK) ? GROUP_STORES : GROUP_COPIES;
}

void lower_commit_group(struct builder *b, const struct operands *o)
{
    if (jit_delays_work(b->spec))
        bld_call_warp(b, "hw_commit_group", kind_of(o->insn), NULL, 0, NULL, 0);
}

/* For the result that a wait may have, see jit/ssa/accumulators.c. */
void lower_wait_group(struct builder *b, const struct operands *o)
{
    if (!jit_delays_work(b->spec))
        return;
    struct val spoiled = {.type = PTX_PRED};
    bld_call_warp(b, "hw_wait_group", kind_of(o->insn), o->src, 1, &spoiled, 1);
    if (o->dst_count)
        o->dst[0] = spoiled;
}

void lower_wait_all(struct builder *b, const struct operands *o)
{
    struct val none = bld_imm(b, PTX_U32, 0);
    lower_commit_group(b, o);
    lower_wait_group(b, &(struct operands){.insn = o->insn, .src = &none, .src_count = 1});
}
