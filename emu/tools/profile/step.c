/* Sorts instructions into the mix, and says how much arithmetic each does. */
#include "emu/tools/profile/profile.h"

#include <stdlib.h>

/* By the file that has the instruction's row. mix_of makes the exceptions. */
static const uint8_t categories[OP_COUNT] = {
#define OP(id, ...) [OP_##id] = CATEGORY,
#define CATEGORY COUNT_MIX_ATOMIC
#include "ptx/ops/atomic.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_MEMORY
#include "ptx/ops/async.def"
#include "ptx/ops/memory.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_COMPARE
#include "ptx/ops/compare.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_CONTROL
#include "ptx/ops/control.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_CONVERT
#include "ptx/ops/convert.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_F32
#include "ptx/ops/float.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_TENSOR
#include "ptx/ops/matrix.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_SYNC
#include "ptx/ops/sync.def"
#undef CATEGORY
#define CATEGORY COUNT_MIX_TEXTURE
#include "ptx/ops/texture.def"
#undef CATEGORY
#undef OP
};

static enum counter mix_of(const struct ptx_insn *insn)
{
    enum counter category = categories[insn->op] ? categories[insn->op] : COUNT_MIX_INTEGER;
    unsigned traits = ptx_ops[insn->op].traits;
    if (insn->access == PTX_ACCESS_FENCE || insn->access == PTX_ACCESS_MBARRIER ||
        insn->op == OP_CP_ARRIVE || insn->op == OP_CP_COMMIT || insn->op == OP_CP_WAIT ||
        insn->op == OP_CP_WAIT_ALL)
        return COUNT_MIX_SYNC;
    if (traits & SPECIAL_UNIT)
        return COUNT_MIX_SPECIAL;
    if (category == COUNT_MIX_F32 && insn->types[0] == PTX_F64)
        return COUNT_MIX_F64;
    if (category == COUNT_MIX_F32)
        return insn->types[0] == PTX_F32 || insn->types[0] == PTX_F32X2 ? category : COUNT_MIX_F16;
    if ((traits & ONLY_MOVES) || insn->space == PTX_PARAM)
        return COUNT_MIX_MOVE;
    if (traits & (LOADS | STORES | PREFETCHES))
        return COUNT_MIX_MEMORY;
    return category;
}

/* Of the whole warp: a shape such as m16n8k16 is m * n * k multiplications and as many additions.
 */
static uint32_t tensor_operations(const struct ptx_insn *insn)
{
    uint32_t product = 0;
    /* A wgmma's warp has 16 rows, of whose sums each lane holds a 32nd. A row has 32 stored bytes.
     */
    if (ptx_ops[insn->op].traits & ACCUMULATES)
        return 2 * JIT_LANES * (insn->operands[0].count << (insn->types[0] == PTX_F16)) * 256 /
               ptx_type_bits(insn->types[1]);
    for (unsigned i = 0; i < PTX_MAX_MODS && insn->mods[i]; i++) {
        char *rest = (char *)ptx_mod_spellings[insn->mods[i]];
        if (rest[0] != 'm' || rest[1] < '1' || rest[1] > '9')
            continue;
        for (product = 2; *rest;)
            product *= (uint32_t)strtoul(rest + 1, &rest, 10);
    }
    if (insn->op == OP_MMA_QUADS)
        return 4 * product;
    return ptx_has(insn, MOD_SP) || ptx_has(insn, MOD_SP_ORDERED_METADATA) ? product / 2 : product;
}

static void set_flops(struct step *step)
{
    const struct ptx_insn *insn = step->insn;
    if (step->mix == COUNT_MIX_TENSOR) {
        enum ptx_type factor = insn->types[1];
        bool is_wide = insn->op == OP_WMMA_F16 || factor == PTX_F16 || factor == PTX_BF16 ||
                       factor == PTX_TF32;
        step->flop_kind = is_wide ? COUNT_FLOPS_TENSOR : COUNT_OTHER_TENSOR_OPS;
        step->flops = tensor_operations(insn) / JIT_LANES;
    } else if (step->mix >= COUNT_MIX_F16 && step->mix <= COUNT_MIX_F64) {
        step->flop_kind = COUNT_FLOPS_F16 + (step->mix - COUNT_MIX_F16);
        unsigned traits = ptx_ops[insn->op].traits;
        step->flops = traits & TWO_FLOPS ? 2 : (traits & ONE_FLOP) != 0;
        step->flops *= ptx_types[insn->types[0]].parts;
    }
}

static bool is_query(const struct ptx_insn *insn)
{
    return insn->op == OP_TXQ || insn->op == OP_TXQ_LEVEL || insn->op == OP_SUQ;
}

struct step step_of(const struct ptx_insn *insn)
{
    struct step step = {.insn = insn, .mix = mix_of(insn)};
    set_flops(&step);
    step.branches = step.mix == COUNT_MIX_CONTROL &&
                    (insn->guard >= 0 || insn->op == OP_BRX ||
                     (insn->op == OP_CALL && insn->operands[1].kind == PTX_OPERAND_REG));
    step.is_barrier = insn->wait >= PTX_WAIT_BLOCK && insn->op != OP_CLUSTER_ARRIVE;
    step.is_unmeasured = (step.mix == COUNT_MIX_TEXTURE && !is_query(insn)) ||
                         (step.mix == COUNT_MIX_MEMORY && ptx_has(insn, MOD_BULK));
    return step;
}
