/* Sets ir_value.likely for loads from a fixed place in the frame, to what was last stored there by
 * position. A debug build keeps its structs in local memory, and the passes of races.h would
 * otherwise lose sight of the pointers and indices in them. It is a guess, so no code is changed.
 */
#include "jit/ir/races.h"

enum { WORD = 4 };

/* The word of the frame at which the access starts, or UINT64_MAX. */
static uint64_t word_of(const struct ir_insn *access)
{
    uint64_t offset = 0;
    const struct ir_insn *base = ir_base_of(access->src[0].value, &offset);
    return base && base->kind == IR_FRAME && offset % WORD == 0 ? offset / WORD : UINT64_MAX;
}

void ir_guess_copies(struct ir_func *func)
{
    uint32_t count = func->frame_bytes / WORD;
    if (count == 0 || func->program->interleaved)
        return;
    struct ir_value **stored = ARENA_NEW(func->program->arena, struct ir_value *, count);
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb) {
            bool is_scalar = insn->src_count + insn->dst_count == 2;
            uint64_t word = is_scalar && ir_may_access(insn, PTX_LOCAL) ? word_of(insn) : count;
            if (word >= count)
                continue;
            if (!ir_is_load(insn))
                stored[word] = insn->src[1].value;
            else if (stored[word] && ir_bits(stored[word]) == ir_bits(insn->dst[0]))
                insn->dst[0]->likely = stored[word];
        }
    }
}
