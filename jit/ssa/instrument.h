/* The parts of ssa_instrument. They need shapes, and change no result. */
#ifndef HOSTWARP_JIT_SSA_INSTRUMENT_H
#define HOSTWARP_JIT_SSA_INSTRUMENT_H

#include "jit/ssa/ssa.h"

/* uses.c: sets the `imm` of each PTX instruction to the flags of its accesses. */
void ssa_describe_uses(struct ssa_func *func);
/* intervals.c: adds JIT_ACCESS_RACE_FREE to those flags. */
void ssa_mark_race_free(struct ssa_program *program);
/* outputs.c: fills in program->outputs. */
void ssa_find_outputs(struct ssa_program *program);

#endif
