/* Sets ssa_value.likely for loads from a fixed place in the frame, to what was last stored there by
 * position. A debug build keeps its structs in local memory, and the passes of races.h would
 * otherwise lose sight of the pointers and indices in them. It is a guess, so no code is changed.
 */
#include "jit/ssa/races.h"

enum { WORD = 4 };

/* The word of the frame at which the access starts, or UINT64_MAX. */
static uint64_t word_of(const struct ssa_insn *access)
{
    uint64_t offset = 0;
    const struct ssa_insn *base = ssa_base_of(access->src[0].value, &offset);
    return base && base->kind == SSA_FRAME && offset % WORD == 0 ? offset / WORD : UINT64_MAX;
}

void ssa_guess_copies(struct ssa_func *func)
{
    uint32_t count = func->frame_bytes / WORD;
    if (count == 0 || func->program->interleaved)
        return;
    struct ssa_value **stored = ARENA_NEW(func->program->arena, struct ssa_value *, count);
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            bool is_scalar = insn->src_count + insn->dst_count == 2;
            uint64_t word = is_scalar && ssa_may_access(insn, PTX_LOCAL) ? word_of(insn) : count;
            if (word >= count)
                continue;
            if (!ssa_is_load(insn))
                stored[word] = insn->src[1].value;
            else if (stored[word] && ssa_bits(stored[word]) == ssa_bits(insn->dst[0]))
                insn->dst[0]->likely = stored[word];
        }
    }
}
