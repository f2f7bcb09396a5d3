/* What the bulk copies share with the tensor copies. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_BULK_H
#define HOSTWARP_EMU_EXEC_ROUTINES_BULK_H

#include "jit/routines/sync.h"

enum { BULK_PIECE = 16 };

/* One lane's copy. */
struct bulk_copy {
    struct jit_warp *warp;
    uint32_t lane;
    jit_site site;
    union sync_mode mode;
};

/* Shows `size` bytes to the access hook, if the mode says so, in units of `unit` bytes. */
bool bulk_is_allowed(const struct bulk_copy *copy, enum jit_access_kind kind, uint64_t address,
                     uint32_t size, uint32_t unit);

/* The same place in the shared memory of another block of the cluster. */
static inline uint64_t bulk_in_block(const struct jit_warp *warp, uint64_t address, uint32_t rank)
{
    uint64_t base = (uintptr_t)warp->block->shared;
    return base + (uint64_t)rank * JIT_SHARED_WINDOW + (address - base) % JIT_SHARED_WINDOW;
}

#endif
