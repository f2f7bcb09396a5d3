/* Tensor copies and changes to tensor maps. */
#include "jit/routines/tensor.h"
#include "jit/lower/ops/sync.h"

/* An address is checked as that of the first 16 bytes. The routine does the rest. */
enum { PIECE = 16 };
_Static_assert(TENSOR_IN_COUNT - SYNC_MAX_INPUTS < 0, "a hook adds one more input");

static void add_padded(struct builder *b, struct sync_call *call, const struct val *values,
                       unsigned count, unsigned end)
{
    for (unsigned i = 0; call->count < end; i++)
        sync_add(call, i < count ? values[i] : bld_imm(b, PTX_U32, 0));
}

/* A load has: target, map, coordinates, mbarrier, offsets, blocks. A store: map, coordinates,
 * source.
 */
void lower_cp_tensor(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    bool loads = insn->space == PTX_SHARED;
    bool gathers = ptx_has(insn, MOD_GATHER4);
    unsigned coordinates = insn->operands[loads].count - 1;
    unsigned rank = gathers ? 2 : coordinates;
    unsigned offsets = ptx_has(insn, MOD_IM2COL) ? rank - 2 : 0;
    const struct val *map = o->src + loads;
    const struct val *after = map + 1 + coordinates;

    struct sync_call call = sync_call_for(b, insn);
    call.mode.rank = rank;
    call.mode.gathers = gathers;
    call.mode.is_im2col = offsets || ptx_has(insn, MOD_IM2COL_NO_OFFS);
    sync_add(&call, bld_generic_address(b, PTX_SHARED, loads ? o->src[0] : *after));
    sync_add_address(b, &call, JIT_LOAD, PTX_GENERIC, bld_as(b, PTX_U64, *map), PIECE);
    if (loads)
        sync_add_address(b, &call, JIT_ATOMIC, PTX_SHARED, *after, sizeof(struct mbarrier));
    add_padded(b, &call, after + 1 + offsets, ptx_has(insn, MOD_MULTICAST_CLUSTER),
               TENSOR_IN_COORDINATES);
    add_padded(b, &call, map + 1, coordinates, TENSOR_IN_OFFSETS);
    add_padded(b, &call, after + 1, offsets, TENSOR_IN_COUNT);
    sync_emit(b, call, "hw_tensor_copy", NULL, 0);
}

void lower_tensormap_replace(struct builder *b, const struct operands *o)
{
    struct sync_call call = sync_call_for(b, o->insn);
    for (const uint16_t *mod = o->insn->mods; *mod; mod++)
        if (*mod >= MOD_GLOBAL_ADDRESS && *mod <= MOD_FILL_MODE)
            call.mode.operation = *mod;
    sync_add_address(b, &call, JIT_STORE, o->insn->space, o->src[0], PIECE);
    sync_add(&call, o->src_count > 2 ? o->src[1] : bld_imm(b, PTX_U32, 0));
    sync_add(&call, o->src[o->src_count - 1]);
    sync_emit(b, call, "hw_tensor_map_replace", NULL, 0);
}

/* The lanes copy a word each, after all have come. */
void lower_tensormap_copy(struct builder *b, const struct operands *o)
{
    bld_meet(b, bld_imm(b, PTX_U32, UINT32_MAX), NULL, 0);
    struct val offset = BLD_IMM(bld_mul, b, bld_lane_ids(b), sizeof(uint32_t));
    struct val word = {.type = PTX_B32};
    bld_load(b, PTX_SHARED, bld_add(b, o->src[1], bld_convert(b, o->src[1].type, offset)), &word,
             1);
    bld_store(b, PTX_GLOBAL, bld_add(b, o->src[0], bld_convert(b, o->src[0].type, offset)), &word,
              1);
}
