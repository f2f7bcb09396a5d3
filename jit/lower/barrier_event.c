/* Tells the hook of a __syncthreads() once for the block; see JIT_EVENT_BEFORE_BARRIER. */
#include "jit/lower/emitter.h"

bool emit_barrier_event(struct emitter *e, const struct ssa_insn *insn)
{
    struct builder *b = &e->b;
    bool arrives = insn->imm == JIT_EVENT_BEFORE_BARRIER;
    if ((!arrives && insn->imm != JIT_EVENT_AFTER_BARRIER) || e->program->may_split ||
        !(b->spec->hooks & JIT_HOOK_VALID_RANGES))
        return false;
    struct val own = bld_shl(b, bld_imm(b, PTX_U32, 1), e->warp_index);
    struct val waiting = BLD_BLOCK(b, waiting_warps, PTX_U32);
    /* Unlike its site, this name is a constant. */
    struct val name = bld_imm(
        b, PTX_U64, JIT_SITE(e->function_links[insn->site >> 32], (uint32_t)insn->site) + 1);
    if (arrives)
        SET_BLOCK(b, waiting_warps, bld_or(b, waiting, own));
    struct val is_news = arrives ? bld_cmp(b, MOD_NE, BLD_BLOCK(b, waiting_at, PTX_U64), name)
                                 : bld_cmp_imm(b, MOD_NE, bld_and(b, waiting, own), 0);
    struct bld_branch news = bld_if(b, is_news, true);
    if (arrives)
        SET_BLOCK(b, waiting_at, name);
    bld_call_warp(b, "hw_hook_event", insn->imm, NULL, 0, NULL, 0);
    bld_end_if(b, news, NULL, NULL, 0);
    return true;
}
