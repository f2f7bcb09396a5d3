/* cp.async and the bulk copies. Only a schedule seed lets one outlast its instruction. */
#include "jit/lower/ops/sync.h"

enum { BULK_ALIGNMENT = 16 };

/* `limit` is a number of bytes, or a predicate that says to read none. */
static void copy_and_fill(struct builder *b, const struct operands *o, unsigned bytes,
                          struct val limit)
{
    struct sync_call call = sync_call_for(b, o->insn);
    struct val size = bld_imm(b, PTX_U32, bytes);
    limit = limit.type == PTX_PRED ? bld_select(b, limit, bld_imm(b, PTX_U32, 0), size)
                                   : bld_min(b, bld_convert(b, PTX_U32, limit), size);
    sync_add_address(b, &call, JIT_STORE, PTX_SHARED, o->src[0], bytes);
    /* A source that is not read may be any address at all. */
    struct val source = bld_select(b, bld_cmp_imm(b, MOD_EQ, limit, 0), call.in[0],
                                   bld_generic_address(b, PTX_GLOBAL, o->src[1]));
    sync_add_address(b, &call, JIT_LOAD, PTX_GENERIC, source, bytes);
    sync_add(&call, size);
    sync_add(&call, limit);
    sync_emit(b, call, "hw_copy_and_fill", NULL, 0);
}

void lower_cp_async(struct builder *b, const struct operands *o)
{
    uint64_t bytes = 0;
    bld_is_const(o->src[2], &bytes);
    if (bytes != 4 && bytes != 8 && bytes != 16) {
        bld_fault_if(b, bld_imm(b, PTX_PRED, 1), JIT_FAULT_ILLEGAL_INSTRUCTION,
                     bld_imm(b, PTX_U64, 0));
        return;
    }
    uint64_t limit = 0;
    bool is_limited = o->src_count - ptx_has(o->insn, MOD_L2_CACHE_HINT) > 3;
    bool may_fill = is_limited && !(bld_is_const(o->src[3], &limit) && limit == bytes);
    if (may_fill || jit_delays_work(b->spec)) {
        copy_and_fill(b, o, (unsigned)bytes, o->src[may_fill ? 3 : 2]);
        return;
    }
    struct val words[4] = {{.type = PTX_B32}};
    bld_load(b, PTX_GLOBAL, o->src[1], words, (unsigned)bytes / 4);
    bld_store(b, PTX_SHARED, o->src[0], words, (unsigned)bytes / 4);
}

void lower_cp_bulk(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    bool from_global = insn->space == PTX_SHARED && ptx_has(insn, MOD_GLOBAL);
    struct sync_call call = sync_call_for(b, insn);
    sync_add_address(b, &call, ptx_has(insn, MOD_REDUCE) ? JIT_ATOMIC : JIT_STORE, insn->space,
                     o->src[0], BULK_ALIGNMENT);
    sync_add_address(b, &call, JIT_LOAD, from_global ? PTX_GLOBAL : PTX_SHARED, o->src[1],
                     BULK_ALIGNMENT);
    sync_add(&call, o->src[2]);
    if (insn->space == PTX_SHARED) {
        sync_add_address(b, &call, JIT_ATOMIC, PTX_SHARED, o->src[3], sizeof(struct mbarrier));
        sync_add(&call, ptx_has(insn, MOD_MULTICAST_CLUSTER) ? o->src[4] : bld_imm(b, PTX_U16, 0));
    }
    sync_emit(b, call, "hw_bulk_copy", NULL, 0);
}
