/* One warp's share of a `wgmma`: 16 rows of the product, as tiles of jit/routines/matrix.h. */
#ifndef HOSTWARP_JIT_ROUTINES_WARPGROUP_H
#define HOSTWARP_JIT_ROUTINES_WARPGROUP_H

#include "jit/routines/matrix.h"

enum { WARPGROUP_WARPS = 4, WARPGROUP_MOST_COLUMNS = 256 };

union warpgroup_mode {
    struct {
        uint8_t a_type, b_type; /* enum ptx_type */
        uint8_t tile_count;     /* of 8 columns each */
        uint8_t selector;       /* of the metadata */
        bool a_in_registers : 1, sparse : 1, half_sums : 1, saturates : 1;
        bool negates : 1, transposes_a : 1, transposes_b : 1;
        bool shows_reads : 1; /* it calls the access hook for all that it reads */
        bool may_be_late : 1; /* see jit_delays_work */
    };
    uint64_t bits;
};

struct warpgroup_operands {
    _Alignas(64) uint32_t a[2][2][JIT_LANES]; /* by step and half, as in struct tile_operands */
    uint32_t metadata[JIT_LANES];
    union warpgroup_mode mode;
    uint64_t a_descriptor, b_descriptor;
    uint32_t keeps_sums;
    _Alignas(64) tile_sums sums[]; /* also the result */
};

/* `product` is the target's hw_tile_product. */
void hw_warpgroup_product(struct jit_warp *warp, uint32_t active, jit_site site,
                          struct warpgroup_operands *operands, tile_product *product);

#endif
