/* How many blocks one multiprocessor of a card holds. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_DEVICE_OCCUPANCY_H
#define HOSTWARP_EMU_DEVICE_OCCUPANCY_H

#include "emu/device/card.h"

enum emu_sm_resource {
    EMU_SM_WARPS,
    EMU_SM_BLOCKS,
    EMU_SM_REGISTERS,
    EMU_SM_SHARED,
    EMU_SM_RESOURCES
};

struct emu_occupancy {
    uint32_t blocks;
    uint32_t allowed[EMU_SM_RESOURCES]; /* by each resource alone; UINT32_MAX if none is used */
    double fraction;                    /* of the multiprocessor's warps */
};

/* `threads` is not 0. `registers` are a thread's, and `shared` is a block's bytes. */
struct emu_occupancy emu_occupancy(const struct emu_card *card, uint32_t threads,
                                   uint32_t registers, uint32_t shared);
/* The most threads that a block can have with that many registers each, or with 0 for unknown. */
uint32_t emu_fitting_threads(const struct emu_card *card, uint32_t registers);
/* How many blocks the shared memory allows if the kernel prefers that percentage of it. */
uint32_t emu_carveout_blocks(const struct emu_card *card, uint32_t percent, uint32_t shared);
/* The bytes of shared memory that a block's are rounded up to a multiple of. */
uint32_t emu_shared_step(const struct emu_card *card);

#endif
