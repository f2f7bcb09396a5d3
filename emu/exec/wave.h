/* A launch whose output lies on an input that other blocks read runs in waves, as on a card: all
 * the blocks that the card would hold at once come to their first store to that output, or end,
 * before any of them makes it. jit/ssa/overlaps.c finds the pointers and makes the code wait. */
#ifndef HOSTWARP_EMU_EXEC_WAVE_H
#define HOSTWARP_EMU_EXEC_WAVE_H

#include "emu/exec/cluster.h"

#include <stdatomic.h>

/* Clusters are numbered in the order in which they start. The grid's lock covers all changes. */
struct wave {
    uint64_t size;          /* 0 unless the launch runs in waves */
    _Atomic uint64_t begin; /* the clusters before this one may store */
    _Atomic uint64_t end;   /* those from this one on may not start yet */
    uint64_t readers;       /* how many in between have neither come to a store nor ended */
    struct cluster *first_waiting, *last_waiting;
    uint32_t waiting_count;
};

void wave_init(struct emu_grid *grid);
/* These need the grid's lock, and may add to its parked clusters. */
void wave_count_ended(struct emu_grid *grid, const struct cluster *cluster);
/* Keeps a cluster that can only wait for its wave. Returns false if that has gone on meanwhile. */
bool wave_keep(struct emu_grid *grid, struct cluster *cluster);
/* Lets all clusters start and store from now on. */
void wave_give_up(struct emu_grid *grid);

#endif
