/* The parts of ssa_instrument, and what they tell the lowering. They change no result. */
#ifndef HOSTWARP_JIT_SSA_INSTRUMENT_H
#define HOSTWARP_JIT_SSA_INSTRUMENT_H

#include "jit/ssa/ssa.h"

enum { SSA_MOST_GROUPS = 12 };

/* Loads, a constant apart, that share a test of their valid range. */
struct ssa_group {
    const struct ssa_batch *batch;
    const struct ssa_insn *first;
    uint32_t count;
    int32_t lowest, highest; /* of their distances from the first */
};

/* Loads of one basic block that are all tested before the first of them. Between them stand only
 * pure instructions, and none that an address of theirs needs. */
struct ssa_batch {
    struct ssa_insn *first, *last;
    struct ssa_group groups[SSA_MOST_GROUPS];
    uint32_t group_count;
};

/* The race detector has to see every other access, so a test would be wasted on it. */
static inline bool ssa_may_get_range(const struct jit_spec *spec, const struct ssa_insn *insn,
                                     enum jit_access_kind kind, enum ptx_space space)
{
    return !(spec->hooks & JIT_HOOK_SYNC) || (insn->imm & JIT_ACCESS_RACE_FREE) ||
           (kind == JIT_LOAD && space != PTX_SHARED && !(insn->imm & JIT_ACCESS_STRONG));
}

/* batches.c: sets the `group` of each load that may get a range. */
void ssa_batch_loads(struct ssa_func *func);
/* uses.c: sets the `imm` of each PTX instruction to the flags of its accesses. */
void ssa_describe_uses(struct ssa_func *func);
/* intervals.c: adds JIT_ACCESS_RACE_FREE to those flags. */
void ssa_mark_race_free(struct ssa_program *program);
/* outputs.c: fills in program->outputs. */
void ssa_find_outputs(struct ssa_program *program);

#endif
