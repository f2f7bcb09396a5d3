/* What an instruction means for memory and for other threads. Everyone else reads the fields. */
#include "ptx/module.h"

static enum ptx_access access_of(unsigned traits)
{
    switch (traits & (LOADS | STORES | UPDATES | FENCES | ON_MBARRIER | PREFETCHES)) {
    case LOADS:
        return PTX_ACCESS_LOAD;
    case STORES:
        return PTX_ACCESS_STORE;
    case UPDATES:
        return PTX_ACCESS_ATOMIC;
    case FENCES:
        return PTX_ACCESS_FENCE;
    case ON_MBARRIER:
        return PTX_ACCESS_MBARRIER;
    case PREFETCHES:
        return PTX_ACCESS_PREFETCH;
    default:
        return PTX_ACCESS_NONE;
    }
}

static enum ptx_wait wait_of(const struct ptx_insn *insn, unsigned traits)
{
    if (traits & BLOCKS)
        return insn->scope == PTX_SCOPE_CLUSTER ? PTX_WAIT_CLUSTER : PTX_WAIT_BLOCK;
    if (!(traits & MEETS))
        return PTX_WAIT_NONE;
    if (insn->aligned)
        return PTX_WAIT_WARP;
    return traits & POLLS ? PTX_WAIT_POLL : PTX_WAIT_MEMBERS;
}

static void decode_modifier(struct ptx_insn *insn, enum ptx_mod mod)
{
    static const uint8_t orders[MOD_COUNT] = {[MOD_VOLATILE] = PTX_ORDER_VOLATILE,
                                              [MOD_MMIO] = PTX_ORDER_MMIO,
                                              [MOD_RELAXED] = PTX_ORDER_RELAXED,
                                              [MOD_ACQUIRE] = PTX_ORDER_ACQUIRE,
                                              [MOD_RELEASE] = PTX_ORDER_RELEASE,
                                              [MOD_ACQ_REL] = PTX_ORDER_ACQ_REL,
                                              [MOD_SC] = PTX_ORDER_SC};
    static const uint8_t scopes[MOD_COUNT] = {[MOD_CTA] = PTX_SCOPE_CTA,
                                              [MOD_CLUSTER] = PTX_SCOPE_CLUSTER,
                                              [MOD_GPU] = PTX_SCOPE_GPU,
                                              [MOD_GL] = PTX_SCOPE_GPU,
                                              [MOD_SYS] = PTX_SCOPE_SYS};
    /* .mmio comes with .relaxed, and says more. */
    if (orders[mod] && insn->order != PTX_ORDER_MMIO)
        insn->order = orders[mod];
    if (scopes[mod])
        insn->scope = scopes[mod];
    insn->async |= mod == MOD_ASYNC || mod == MOD_MMA_ASYNC || mod == MOD_WAIT_GROUP;
    if (mod == MOD_MMA_ASYNC)
        insn->space = PTX_SHARED;
    insn->uncached |= mod == MOD_CV || mod == MOD_CG || mod == MOD_WT;
    insn->aligned |= mod == MOD_ALIGNED;
}

void ptx_decode(struct ptx_insn *insn)
{
    unsigned traits = ptx_ops[insn->op].traits;
    insn->access = access_of(traits);
    insn->order = traits & IMPLIES_SC ? PTX_ORDER_SC : PTX_ORDER_NONE;
    insn->aligned = traits & IMPLIES_ALIGNED;
    for (unsigned i = 0; i < PTX_MAX_MODS && insn->mods[i]; i++)
        decode_modifier(insn, insn->mods[i]);
    insn->wait = wait_of(insn, traits);
}
