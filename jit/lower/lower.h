/* Turns the SSA form into the lane IR: it plans the masks, keeps each value in the form that its
 * shape allows, and calls one lowering for each instruction. */
#ifndef HOSTWARP_JIT_LOWER_LOWER_H
#define HOSTWARP_JIT_LOWER_LOWER_H

#include "jit/lanes/lanes.h"
#include "jit/ssa/ssa.h"
#include "jit/target.h"

/* `lanes` is empty, and has the program's arena. */
void lower_program(const struct ssa_program *program, const struct jit_target *target,
                   const struct jit_links *links, struct lane_program *lanes);

#endif
