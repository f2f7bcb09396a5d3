/* Keeps all workers busy to the end of a grid that has few blocks.
 *
 * Blocks that take equally long run in rounds, and the last round may leave workers idle: 24 blocks
 * keep 16 workers busy for only three quarters of the time. There are two remedies, and
 * jit/ssa/balance.c decides which a kernel allows.
 *
 * The blocks of a *divisible* kernel are cut into parts of a few warps, which grid.c hands out as
 * it would clusters. Those of a *preemptible* one stay whole, but are cut in time: in the last two
 * rounds a block is parked after each time slice, and the worker goes on with the one that has
 * waited longest. So 24 blocks take three rounds of half a block each. A slice is counted in ticks
 * (see jit_warp.ticks), as a share of those that the last block to end has taken. */
#ifndef HOSTWARP_EMU_EXEC_BALANCE_H
#define HOSTWARP_EMU_EXEC_BALANCE_H

#include "emu/exec/launch.h"

/* Sets the grid's `parts` and `slices`, given its count of blocks in `cluster_count`. */
void balance_plan(struct emu_grid *grid);
/* Readies a cluster of one block for its `number` in the grid, and returns that of the block. */
uint64_t balance_start(struct cluster *cluster, uint64_t number);
/* For a grid with more than one slice: the cluster has ended. */
void balance_end(struct cluster *cluster);
/* Called on a warp's stack when its ticks have run out. It may return on another thread. */
void balance_tick(struct jit_warp *warp);

#endif
