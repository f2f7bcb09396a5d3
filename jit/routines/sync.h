/* What the lowerings of barriers, collectives, atomics and asynchronous copies pass to their
 * routines. Addresses are generic. */
#ifndef HOSTWARP_JIT_ROUTINES_SYNC_H
#define HOSTWARP_JIT_ROUTINES_SYNC_H

#include "jit/abi.h"
#include "ptx/module.h"

#define FOREACH_BIT(bit, mask)                                              \
    for (uint32_t bit##_rest = (mask), bit = 0;                             \
         bit##_rest && ((bit) = (uint32_t)__builtin_ctz(bit##_rest), true); \
         bit##_rest &= bit##_rest - 1)

static inline void lanes_fill(struct jit_lanes *lanes, uint64_t value)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        lanes->lane[lane] = value;
}

/* The mode of hw_barrier, whose inputs are the barrier's number, its thread count or 0, and for
 * BARRIER_COUNT a mask of the lanes to count. hw_cluster_barrier has the first two modes.
 * BARRIER_WARPGROUP takes no input, and waits for the four warps that run a `wgmma` together. */
enum barrier_mode { BARRIER_WAIT, BARRIER_ARRIVE, BARRIER_COUNT, BARRIER_WARPGROUP };

/* The mode of hw_load_lines: each lane loads `count` items of `bytes` bytes. */
#define LINE_LOAD_MODE(count, bytes) ((count) << 8 | (bytes))

/* The mode of the other routines. */
union sync_mode {
    struct {
        uint16_t operation;     /* enum ptx_mod */
        uint8_t type;           /* enum ptx_type */
        uint8_t space;          /* enum ptx_space */
        bool releases;          /* it orders earlier writes, even if it changes nothing */
        bool one_address;       /* in all lanes */
        bool expects_bytes : 1; /* an mbarrier arrival whose operand is a byte count */
        bool shows_pieces : 1;  /* a bulk copy that calls the access hook for all it moves */
        bool may_be_late : 1;   /* see jit_delays_work */
        bool is_im2col : 1;     /* these three are of a tensor copy */
        bool gathers : 1;
        uint8_t rank : 3;
        uint8_t lanes_at; /* if not 0, the input with the lanes that a hook lets go ahead */
    };
    uint64_t bits;
};

static inline uint32_t sync_lanes(union sync_mode mode, uint32_t active, const struct jit_lanes *in)
{
    return mode.lanes_at ? active & (uint32_t)in[mode.lanes_at].lane[0] : active;
}

/* An mbarrier, and the state that an arrival returns. */
struct mbarrier {
    uint64_t pending : 21;
    uint64_t expected : 20;
    int64_t bytes : 22; /* below zero when a copy has completed before it was announced */
    uint64_t phase : 1;
};
enum { MBARRIER_PENDING_MASK = (1 << 21) - 1 };

void mbarrier_complete_bytes(uint64_t address, uint32_t bytes);
/* Combines `count` elements at `source` into those at `target`, each atomically. */
void atomic_reduce_array(union sync_mode mode, uint64_t target, uint64_t source, size_t count);

#endif
