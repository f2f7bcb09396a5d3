/* The choices that a schedule seed makes within a launch. */
#ifndef HOSTWARP_EMU_EXEC_RANDOM_SCHEDULE_H
#define HOSTWARP_EMU_EXEC_RANDOM_SCHEDULE_H

#include "emu/device/debugging.h"
#include "emu/exec/cluster.h"

/* Which cluster is the `turn`th to start. */
uint64_t random_cluster_order(const struct emu_grid *grid, uint64_t turn);
/* Gives a cluster that starts its own stream of random numbers, so that no other can disturb
 * them. */
void random_start(struct cluster *cluster);
/* A strand of the block that is ready to run, and its warp. NULL if there is none. */
struct strand *random_pick(struct block *block, struct warp **warp);

/* Before an access: may let other warps go first. */
void random_preempt(struct jit_warp *warp, jit_site site);
/* Of `lanes`, those that go ahead: where several store to one address, any one. */
uint32_t random_stores(struct jit_warp *warp, uint32_t lanes, jit_site site,
                       const struct jit_lanes *addresses);

#endif
