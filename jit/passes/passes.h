/* The passes on the lane IR. None changes what a program computes, and each that is not needed for
 * valid IR has a word of HOSTWARP_DEBUG that turns it off. */
#ifndef HOSTWARP_JIT_PASSES_PASSES_H
#define HOSTWARP_JIT_PASSES_PASSES_H

#include "jit/lanes/lanes.h"

/* Runs them in order. If the validator is on and objects,
 * this prints the program and returns false. */
bool lane_run_passes(struct lane_program *program, struct ptx_error *error);

void lane_tidy_blocks(struct lane_func *func);
void lane_share_subexpressions(struct lane_func *func);
void lane_remove_dead(struct lane_func *func);
void lane_make_sweeps(struct lane_func *func);
void lane_cut_regions(struct lane_func *func);

#endif
