#include "jit/lower/ops/sync.h"

#include "base/debug.h"

enum ptx_mod sync_operation(const struct ptx_insn *insn)
{
    static const enum ptx_mod operations[] = {
        MOD_ADD,         MOD_MIN,         MOD_MAX,       MOD_AND,    MOD_OR,
        MOD_XOR,         MOD_INC,         MOD_DEC,       MOD_EXCH,   MOD_CAS,
        MOD_ALL,         MOD_ANY,         MOD_INIT,      MOD_INVAL,  MOD_ARRIVE,
        MOD_ARRIVE_DROP, MOD_COMPLETE_TX, MOD_EXPECT_TX, MOD_PARITY,
    };
    for (unsigned i = 0; i < PTX_MAX_MODS && insn->mods[i]; i++)
        for (unsigned k = 0; k < COUNT_OF(operations); k++)
            if (insn->mods[i] == operations[k])
                return operations[k];
    return MOD_NONE;
}

enum lane_op sync_lane_op(const struct ptx_insn *insn)
{
    bool is_signed = ptx_type_is_signed(insn->types[0]);
    switch (sync_operation(insn)) {
    case MOD_MIN:
        return is_signed ? LANE_SMIN : LANE_UMIN;
    case MOD_MAX:
        return is_signed ? LANE_SMAX : LANE_UMAX;
    case MOD_AND:
        return LANE_AND;
    case MOD_OR:
        return LANE_OR;
    case MOD_XOR:
        return LANE_XOR;
    default:
        return LANE_ADD;
    }
}

struct sync_call sync_call_for(struct builder *b, const struct ptx_insn *insn)
{
    struct sync_call call = {.lanes = b->active};
    call.mode.operation = sync_operation(insn);
    call.mode.type = insn->types[0];
    call.mode.space = insn->space;
    call.mode.releases = ptx_releases(insn);
    call.mode.shows_pieces = b->spec->hooks & JIT_HOOK_USES;
    call.mode.may_be_late = jit_delays_work(b->spec);
    return call;
}

void sync_add(struct sync_call *call, struct val value)
{
    call->in[call->count++] = value;
}

void sync_add_address(struct builder *b, struct sync_call *call, enum jit_access_kind kind,
                      enum ptx_space space, struct val address, unsigned bytes)
{
    struct val lanes;
    sync_add(call, bld_checked_address(b, kind, space, address, bytes, &lanes));
    if (b->spec->hooks & JIT_HOOK_ACCESS)
        call->lanes = bld_and(b, call->lanes, lanes);
}

void sync_emit(struct builder *b, struct sync_call call, const char *routine, struct val *out,
               unsigned out_count)
{
    if (b->spec->hooks & JIT_HOOK_ACCESS) {
        call.mode.lanes_at = (uint8_t)call.count;
        sync_add(&call, call.lanes);
    }
    bld_call_warp(b, routine, call.mode.bits, call.in, call.count, out, out_count);
}
