/* Blocks that have started. The unit is a cluster, which is one block unless the launch says
 * otherwise. One thread at a time runs a cluster, so nothing here locks.
 *
 * A block is in one of two states. In the ring, its warps jump straight to each other at
 * `bar.sync 0`: those from the first to the running one have arrived and the rest have not. Any
 * other wait dissolves the ring into strands, which the scheduler runs and counts one by one. */
#ifndef HOSTWARP_EMU_EXEC_CLUSTER_H
#define HOSTWARP_EMU_EXEC_CLUSTER_H

#include "emu/exec/grid.h"
#include "jit/routines/sync.h"

enum {
    NAMED_BARRIERS = 16,
    BLOCK_BARRIERS = NAMED_BARRIERS + 8, /* each warpgroup has one of its own */
    /* Stack for the C routines that compiled code calls, and for the program's signal handlers. */
    ROUTINE_STACK = 128 << 10,
};

enum wait_kind {
    WAIT_NOTHING,
    WAIT_YIELD,
    WAIT_OTHERS,      /* it has given way to the other warps of its block */
    WAIT_CONVERGENCE, /* at `activemask`, for the other strands of its warp */
    WAIT_WAVE,
    WAIT_MEETING,
    WAIT_INLINE,  /* what compiled code means when it switches by itself: `bar.sync 0` */
    WAIT_WARP,    /* at a barrier, for the rest of its own warp */
    WAIT_BARRIER, /* at a barrier, for other warps */
    WAIT_CLUSTER,
    WAIT_EXIT,
    WAIT_FOR_EVER, /* the launch has failed */
};

struct wait {
    enum wait_kind kind;
    uint32_t lanes; /* those that wait; the strand's other lanes are split off */
    jit_site site;
    uint32_t result; /* the lanes that met, a barrier's votes, or the lanes that were stopped */
    union {
        uint32_t polls; /* WAIT_YIELD: how much spinning it stands for */
        uint32_t place; /* WAIT_CONVERGENCE */
        struct {
            uint32_t id, threads; /* 0 threads: the whole block */
            uint32_t votes;
            bool arrive_only;
        } barrier;
        struct {
            uint32_t pending, count;
            const struct jit_lanes *members; /* both point into the strand's stack */
            struct jit_lanes *values;
        } meeting;
    };
};

struct strand {
    struct strand *next;
    uint32_t lanes;
    struct wait wait;
    /* Its recent yields with idle lanes: all of them, and those alike in site and active lanes. */
    uint32_t stalls, repeats, stalled_lanes;
    jit_site stalled_site;
    /* Its context and the used part of its stack, while another strand has the warp's. */
    struct stack_context context;
    uint8_t *saved;
    size_t saved_capacity;
};

struct warp {
    _Alignas(64) struct jit_warp jit;
    struct warp *previous; /* in the ring */
    uint8_t *stack_top;
    uint32_t bit;         /* its place in the block's masks of warps */
    uint32_t first_lanes; /* those that it starts with */
    uint32_t cluster_arrivals;
    uint32_t giving_way;  /* in the ring: the place at which it stands back, or 0 */
    uint32_t idle_yields; /* by its strands, while others wait to converge */
    bool has_split;
    bool has_spoiled_sums;             /* see jit/ssa/accumulators.c */
    struct strand *strands, *resident; /* NULL in the ring; `resident` is the one on the stack */
    struct wait wait;                  /* passes between the running strand and the scheduler */
};

struct barrier {
    uint32_t warps; /* a mask of those that have arrived */
    uint32_t arrivals, threads, votes;
};

struct block {
    struct jit_block jit;
    struct cluster *cluster;
    struct warp *warps;
    struct warp *first; /* in the ring */
    const struct jit_code *code;
    jit_entry *entry;    /* as the code had it when the block started */
    uint32_t run_length; /* the `count` of jit_entry */
    uint32_t live;       /* a mask of the warps that have not exited */
    bool in_ring, barriers_used;
    void *watch; /* the observer's */
    struct barrier barriers[BLOCK_BARRIERS];
};

struct region {
    uint8_t *base;
    size_t size;
};

struct cluster {
    struct stack_context scheduler;
    struct emu_grid *grid;
    struct cluster *next; /* in the cache of idle clusters, or in its grid's queue */
    struct block *blocks;
    struct warp *warps;
    uint32_t block_count, warps_per_block;
    uint32_t polls;                   /* spent on yields since a strand last split or ended */
    bool barrier_pending;             /* some lane has arrived at the cluster's barrier */
    uint64_t number;                  /* in the order in which its grid starts them */
    bool awaits_wave;                 /* some strand does */
    bool is_stalled;                  /* and nothing else can run */
    bool aborted;                     /* a fault has left its warps in no state to go on */
    struct warp *preempted;           /* the warp that is to go on in the ring, or NULL */
    uint64_t granted_ticks;           /* see balance.c */
    struct replay *replay;            /* set while it runs only to find the thread behind a fault */
    uint64_t random_state;            /* used under a schedule seed */
    uint32_t longest_turn, turn_left; /* and the accesses before another warp may go first */
    uint32_t flight_count;            /* and the work that it keeps in flight */
    struct {
        bool raised, address_known;
        uint64_t address;
        const uint8_t *sp;
    } signal;
    struct {
        const struct jit_warp *warp; /* NULL unless a device service is running */
        jit_site site;
        uint32_t lane;
    } service;

    /* What it keeps from launch to launch. */
    uint32_t block_capacity, warp_capacity, window_count;
    uint8_t *windows;
    struct region stacks, locals;
    struct strand *spare_strands;
    struct flight *flights;
    void *watch; /* the observer's */
};

static inline uint32_t warps_for(uint32_t block_threads)
{
    return (block_threads + JIT_LANES - 1) / JIT_LANES;
}

/* The lanes of a block's warp that are threads: all, unless it is a partial last warp. */
static inline uint32_t existing_lanes(uint32_t block_threads, uint32_t warp_index)
{
    uint32_t threads = block_threads - warp_index * JIT_LANES;
    return threads < JIT_LANES ? (1U << threads) - 1 : UINT32_MAX;
}

static inline struct warp *warp_of(struct jit_warp *warp)
{
    return (struct warp *)warp;
}

static inline struct block *block_of(const struct warp *warp)
{
    return (struct block *)warp->jit.block;
}

static inline struct cluster *cluster_of(const struct jit_warp *warp)
{
    return ((struct block *)warp->block)->cluster;
}

static inline uint32_t warp_live_lanes(const struct warp *warp)
{
    return warp->jit.lanes | warp->jit.others;
}

static inline struct warp *ring_next(const struct warp *warp)
{
    return (struct warp *)warp->jit.next;
}

/* The warp itself keeps its links. */
static inline void ring_remove(struct block *block, const struct warp *warp)
{
    warp->previous->jit.next = warp->jit.next;
    ring_next(warp)->previous = warp->previous;
    if (block->first == warp)
        block->first = ring_next(warp);
}

/* ---- cluster_cache.c ---- */

/* A cluster laid out for the grid's code, or NULL if memory is short. */
struct cluster *cluster_acquire(struct emu_grid *grid);
/* Lays it out anew for other code of the same launch. Its shared memory stays where it is. */
bool cluster_lay_out(struct cluster *cluster, const struct jit_code *code);
/* It may be in any state, but not running. */
void cluster_release(struct cluster *cluster);

/* ---- windows.c ---- */

/* Shared memory for `count` blocks, JIT_SHARED_WINDOW apart; count is a power of two up to 32. */
uint8_t *windows_acquire(uint32_t count);
void windows_release(uint8_t *windows, uint32_t count);

/* ---- scheduler.c ---- */

/* `position` counts in clusters. Straight code runs `run_length` blocks from there. */
void cluster_start(struct cluster *cluster, const uint32_t position[3], uint32_t run_length);
/* Returns true when it has ended, also by a fault, and false once it has spent `patience` polls
 * or is stalled or preempted. */
bool cluster_run(struct cluster *cluster, uint32_t patience);
/* Links the block's live warps, each one strand that is ready to run, in a ring. */
void block_form_ring(struct block *block);
/* Called on a warp's stack. Returns the wait's result, or 0 in a copy that has lost its lanes. */
uint32_t warp_wait(struct jit_warp *warp, const struct wait *wait);
/* Called on the stack of a warp in the ring: makes cluster_run return, and returns at the next. */
void warp_preempt(struct jit_warp *warp);
/* Called on a warp's stack: drops the whole cluster. */
_Noreturn void warp_abort(struct jit_warp *warp);

/* ---- strand.c. What returns false or NULL has run out of memory. ---- */

/* Makes what is on the warp's stack its only strand. */
struct strand *strand_adopt(struct warp *warp);
/* Moves `lanes` from the resident strand to a copy of it, which is ready to run. */
bool strand_split(struct warp *warp, uint32_t lanes);
/* Puts the strand on the warp's stack. */
bool strand_load(struct warp *warp, struct strand *strand);
void strand_remove(struct warp *warp, struct strand *strand);
/* Where an object on the strand's stack is now. */
void *strand_locate(const struct warp *warp, const struct strand *strand, const void *object);

/* ---- yield.c, meeting.c, converge.c and barrier.c: each settles one kind of wait ---- */

/* Accounts for the resident strand's yield, and returns the idle lanes to split off, if any. */
uint32_t yield_lanes_to_split(struct warp *warp);
void meeting_settle(struct warp *warp);
void convergence_settle(struct warp *warp);
/* Counts the warp in if all of its strands are at one barrier, or out if it has exited. */
void barrier_settle(struct warp *warp);
void barrier_count_in(struct warp *warp);
/* Returns whether that has completed the cluster's barrier. */
bool cluster_barrier_settle(struct cluster *cluster);

#endif
