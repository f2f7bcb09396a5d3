/* An `mma` with a .kind: factors of 4, 6 or 8 bits, whose rows and columns may be scaled in blocks.
 *
 * The ISA leaves the order and the rounding of the sum open. It is made in f64 and rounded once. */
#ifndef HOSTWARP_JIT_ROUTINES_MICROSCALE_H
#define HOSTWARP_JIT_ROUTINES_MICROSCALE_H

#include "jit/routines/matrix.h"

union microscale_mode {
    struct {
        uint8_t a_type, b_type, scale_type; /* enum ptx_type */
        uint8_t steps;
        uint8_t block_count; /* along k; 0 for no scales */
        bool sparse;
        bool two_in_a_byte;
    };
    uint64_t bits;
};

/* Every lane offers four scales. The selectors name the first byte, and the lanes of each quad. */
struct microscale_scales {
    uint32_t bytes[JIT_LANES], first_byte[JIT_LANES], holder[JIT_LANES];
};

struct microscale_operands {
    struct tile_operands tile;
    struct microscale_scales scales[2]; /* of A and of B */
};

void hw_microscale_product(struct microscale_operands *operands, uint64_t bits); /* of the mode */

#endif
