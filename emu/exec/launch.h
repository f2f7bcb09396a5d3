/* The inside of a grid, shared by the files that run it. */
#ifndef HOSTWARP_EMU_EXEC_LAUNCH_H
#define HOSTWARP_EMU_EXEC_LAUNCH_H

#include "emu/exec/wave.h"

#include <pthread.h>
#include <stdatomic.h>

/* The fields that workers write have cache lines of their own. */
struct emu_grid {
    struct emu_grid_config config;
    uint32_t extent[3]; /* in clusters */
    uint32_t cluster_blocks, block_threads, largest_batch;
    uint32_t parts, slices; /* of each block, usually 1; see balance.h */
    bool has_choice;        /* see jit_code_has_choice */
    uint64_t cluster_count; /* each part counts as one */
    size_t param_capacity;
    struct nested_op *nested; /* if its kernel can launch others, or another has launched it */
    struct emu_grid *root;    /* the one that the host launched, whose error counts for all */
    _Atomic enum emu_grid_error error;
    _Atomic uint64_t deadline; /* under a timeout, once it has begun */
    uint32_t blocks_shown;     /* in the report of a timeout; under the grid's lock */

    _Alignas(64) _Atomic uint64_t next_cluster;
    _Atomic uint64_t unfinished; /* clusters */

    /* Clusters that wait for something outside them, oldest first. */
    _Alignas(64) pthread_mutex_t lock;
    struct cluster *first_parked, *last_parked;
    _Atomic uint32_t parked_count;
    uint32_t held;       /* clusters that have been parked and have not ended */
    uint32_t admissions; /* how many more to start before going back to those */
    uint64_t polls;      /* spent by them since one ended or more were admitted */
    struct wave wave;

    _Alignas(64) uint32_t workspace[16];
    _Alignas(64) uint8_t params[];
};

static inline bool grid_has_failed(const struct emu_grid *grid)
{
    return atomic_load_explicit(&grid->root->error, memory_order_relaxed) != EMU_GRID_OK;
}

/* After a timeout, started blocks still run a little; see timeout.c. */
static inline bool grid_drops_blocks(const struct emu_grid *grid)
{
    return grid_has_failed(grid) && grid->root->error != EMU_GRID_TIMEOUT;
}

/* These are emu/exec/grid.h's calls for one grid, without regard to its launch tree. */
struct emu_grid *grid_create(const struct emu_grid_config *config);
void grid_release(struct emu_grid *grid);
enum emu_grid_progress grid_work(struct emu_grid *grid);
/* Whether some cluster is waiting for a thread to run it. */
bool grid_has_work(const struct emu_grid *grid);

/* Adds a chain of `count` clusters. The caller holds the grid's own lock. */
void grid_add_parked(struct emu_grid *grid, struct cluster *first, struct cluster *last,
                     uint32_t count);

/* Ends the launch. Returns whether this is its first error, which is the one to report. */
bool grid_fail(struct emu_grid *grid, enum emu_grid_error error);

#endif
