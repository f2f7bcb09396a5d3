/* mbarrier, and the stores and reductions that signal one. */
#include "jit/lower/ops/sync.h"

static void update(struct builder *b, struct sync_call call, enum ptx_space space,
                   struct val address, struct val operand, struct val *state)
{
    struct val before = {.type = PTX_B64};
    /* libcu++ gives cp.async.mbarrier.arrive a shared address without naming the space. */
    if (ptx_type_bits(address.type) == 32)
        space = PTX_SHARED;
    sync_add_address(b, &call, JIT_ATOMIC, space, address, sizeof(struct mbarrier));
    sync_add(&call, operand);
    call.mode.one_address = !bld_is_varying(address);
    sync_emit(b, call, "hw_mbarrier_update", &before, 1);
    if (state)
        *state = before;
}

void lower_mbarrier_update(struct builder *b, const struct operands *o)
{
    struct sync_call call = sync_call_for(b, o->insn);
    call.mode.expects_bytes = ptx_has(o->insn, MOD_EXPECT_TX);
    update(b, call, o->insn->space, o->src[0],
           o->src_count > 1 ? o->src[1] : bld_imm(b, PTX_U32, 1), o->dst_count ? o->dst : NULL);
}

void lower_mbarrier_test(struct builder *b, const struct operands *o)
{
    struct sync_call call = sync_call_for(b, o->insn);
    struct val complete = {.type = PTX_U32};
    sync_add_address(b, &call, JIT_ATOMIC, o->insn->space, o->src[0], sizeof(struct mbarrier));
    sync_add(&call, o->src[1]);
    call.mode.one_address = !bld_is_varying(o->src[0]);
    sync_emit(b, call, "hw_mbarrier_test", &complete, 1);
    o->dst[0] = bld_cmp_imm(b, MOD_NE, complete, 0);
}

void lower_mbarrier_pending(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_convert(b, PTX_U32, BLD_IMM(bld_and, b, o->src[0], MBARRIER_PENDING_MASK));
}

/* The thread's copies are complete, so the arrival is due at once. Without `.noinc` the pending
 * count has first gone up by one, and the two cancel. */
void lower_cp_arrive(struct builder *b, const struct operands *o)
{
    lower_wait_all(b, o);
    if (ptx_has(o->insn, MOD_NOINC))
        lower_mbarrier_update(b, o);
}

static void signal_bytes(struct builder *b, const struct operands *o)
{
    struct sync_call call = sync_call_for(b, o->insn);
    unsigned bytes = (o->src_count - 2) * ptx_type_bits(o->insn->types[0]) / 8;
    call.mode.operation = MOD_COMPLETE_TX;
    update(b, call, o->insn->space, o->src[o->src_count - 1], bld_imm(b, PTX_U32, bytes), NULL);
}

void lower_st_async(struct builder *b, const struct operands *o)
{
    bld_store(b, o->insn->space, o->src[0], &o->src[1], o->src_count - 2);
    signal_bytes(b, o);
}

void lower_red_async(struct builder *b, const struct operands *o)
{
    lower_atomic(b, o);
    signal_bytes(b, o);
}
