/* For `check`: narrows a vector load to the elements that the program uses.
 *
 * nvcc reads three members of a float4 with one `ld.v4`. The fourth is no access of the source, and
 * so cannot race. Each element that is used gets a load of its own here. The vector load stays,
 * with no result used, so that its bounds and alignment are still checked. Needs the counts of
 * uses, and must come after the last removal of dead code. */
#include "jit/ssa/ssa.h"

static bool is_widened(const struct ssa_insn *insn)
{
    if ((!ssa_is_op(insn, OP_LD) && !ssa_is_op(insn, OP_LDU)) || ssa_is_strong(insn))
        return false;
    enum ptx_space space = insn->ptx->space;
    bool may_race = space == PTX_GLOBAL || space == PTX_SHARED || space == PTX_GENERIC;
    for (uint32_t i = 0; may_race && i < insn->dst_count; i++)
        if (insn->dst[i]->uses == 0)
            return true;
    return false;
}

static void load_apart(struct ssa_cursor *at, struct ssa_insn *vector, uint32_t index)
{
    struct ssa_value *result = vector->dst[index];
    struct ssa_use address = vector->src[0];
    uint64_t offset = index * ptx_type_bits(vector->ptx->types[0]) / 8;
    if (offset)
        address.value =
            ssa_binary(at, OP_ADD, address.value, ssa_const(at->func, address.value->type, offset));
    struct ssa_insn *load = ssa_insert(at, SSA_PTX, 1, 1);
    load->ptx = vector->ptx;
    load->src[0] = address;
    load->dst[0] = result;
    result->def = load;
    ssa_define(at->func, vector, index, result->type);
}

void ssa_narrow_loads(struct ssa_func *func)
{
    if (!(func->program->spec->hooks & JIT_HOOK_USES))
        return;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if (!is_widened(insn))
                continue;
            struct ssa_cursor at = {func, bb, insn->next, insn->site};
            for (uint32_t i = 0; i < insn->dst_count; i++)
                if (insn->dst[i]->uses > 0)
                    load_apart(&at, insn, i);
        }
    }
}
