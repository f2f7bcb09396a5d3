/* Gathers and scatters. As calls they compile many times faster than inline code, and on most
 * processors they run as fast as the instructions. */
#ifndef HOSTWARP_JIT_ROUTINES_ACCESS_H
#define HOSTWARP_JIT_ROUTINES_ACCESS_H

#include "base/x86/attributes.h"
#include "jit/abi.h"

/* Moves the bytes of each of `lanes` between memory and its place in `dense`. A lane is at
 * `base + scale * index`, where `indices` holds 32 int32_t. If `scale` is 0, it holds uint64_t
 * offsets instead. */
#define ACCESS_PARAMETERS \
    (uint8_t *dense, uint64_t base, const void *indices, int64_t scale, uint32_t lanes)

/* These keep every register, so that the caller need not save its vectors. */
#define ACCESS_ROUTINE CPU_KEEPS_REGISTERS void
#define ACCESS_DECLARE(bytes)                           \
    ACCESS_ROUTINE hw_gather_##bytes ACCESS_PARAMETERS; \
    ACCESS_ROUTINE hw_scatter_##bytes ACCESS_PARAMETERS;
ACCESS_DECLARE(1)
ACCESS_DECLARE(2)
ACCESS_DECLARE(3)
ACCESS_DECLARE(4)
ACCESS_DECLARE(6)
ACCESS_DECLARE(8)
ACCESS_DECLARE(12)
ACCESS_DECLARE(16)
ACCESS_DECLARE(32)
/* Adds, with no lock. */
ACCESS_ROUTINE hw_add_4 ACCESS_PARAMETERS;

/* These move a lane's 16 bytes in one piece. */
void hw_gather_whole_16 ACCESS_PARAMETERS;
void hw_scatter_whole_16 ACCESS_PARAMETERS;

/* Replaces lanes[0] by the routine's results for lanes[0..count). */
void hw_each_lane(jit_lane_routine *routine, uint64_t mode, struct jit_lanes *lanes,
                  uint32_t count);

#endif
