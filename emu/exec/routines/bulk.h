/* What the bulk copies share with the tensor copies. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_BULK_H
#define HOSTWARP_EMU_EXEC_ROUTINES_BULK_H

#include "emu/memory/tensor_map.h"
#include "jit/routines/sync.h"

enum { BULK_PIECE = 16 };

/* One lane's copy. */
struct bulk_copy {
    struct jit_warp *warp;
    uint32_t lane;
    jit_site site;
    union sync_mode mode;
    void (*move)(const struct bulk_copy *copy, uint64_t place);
    uint64_t place; /* its target or, of a tensor copy, its end in shared memory */
    uint32_t size;
    /* Of a copy to shared memory: */
    uint64_t mbarrier;
    uint32_t ranks; /* the blocks of a multicast, or 0 */
    /* Of a plain copy: */
    uint64_t source;
    /* Of a tensor copy: */
    struct tensor_map map;
    int64_t start[TENSOR_MOST_AXES];   /* of a gather: the column, and then each row */
    int64_t offsets[TENSOR_MOST_AXES]; /* of im2col, by axis */
    uint32_t element_bytes, row_bytes, row_count;
    uint32_t pitch; /* from row to row in shared memory */
};

/* Shows `size` bytes to the access hook, if the mode says so, in units of `unit` bytes. */
bool bulk_is_allowed(const struct bulk_copy *copy, enum jit_access_kind kind, uint64_t address,
                     uint32_t size, uint32_t unit);
/* The lanes that have a copy to make, of whose inputs there are `count`. CUTLASS lets a whole warp
 * start one store, which is made once. */
uint32_t bulk_lanes(union sync_mode mode, uint32_t active, const struct jit_lanes *in,
                    unsigned count);
/* Moves the bytes and tells the mbarrier, now or later. */
void bulk_start(const struct bulk_copy *copy);

#endif
