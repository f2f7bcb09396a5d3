/* The product at the heart of the tensor cores: 16 rows times 8 columns, added to a sum.
 *
 * An H100 multiplies floats exactly. A product's exponent is the sum of its factors' exponents, so
 * its significand lies below 4. All products and the old sum are cut off, toward zero, 25 bits
 * below the greatest of their exponents, and added exactly. That total is cut off to an f32 or
 * rounded to the nearest f16. A zero result is +0. */
#ifndef HOSTWARP_JIT_ROUTINES_MATRIX_H
#define HOSTWARP_JIT_ROUTINES_MATRIX_H

#include "jit/abi.h"

enum {
    TILE_STEPS = 8,
    TILE_FRACTION_BITS = 25,
    TILE_FRACTION_BITS_FP8 = 13, /* and an f32 result keeps no more of its own */
    /* The cut is never placed as for a lesser exponent than these. */
    TILE_LEAST_EXPONENT_F32 = -133,
    TILE_LEAST_EXPONENT_F16 = -21,
};

/* What a word of A or B holds: two numbers, one tf32, or 32 bits. The last two formats are for
 * `wgmma`. TILE_FP8's numbers have the form of f16s. */
enum tile_format { TILE_F16, TILE_BF16, TILE_TF32, TILE_S16, TILE_FP8, TILE_BITS };

typedef uint32_t tile_sums[2][2][JIT_LANES]; /* f32 or s32, by row and column */
typedef uint32_t tile_columns[TILE_STEPS][JIT_LANES];

/* A step is four words of each row of A and each column of B. Lane 4g + t has word t of column g
 * and of the rows g and g + 8, and the sums in those rows at the columns 2t and 2t + 1. */
struct tile_operands {
    _Alignas(64) tile_sums sum; /* also the result */
    uint32_t a[TILE_STEPS][2][JIT_LANES];
    tile_columns b;
    /* Only if sparse: like `a`, and not 0 for the numbers that take part, at most half of a row.
     * The others are 0 in `a`, but do not turn an infinity in B into a NaN. */
    uint32_t present[TILE_STEPS][2][JIT_LANES];
};

struct tile_mode {
    uint8_t format, steps;
    bool sparse : 1;
    /* The sums are f16s, held as f32s. The results are rounded to odd, for the caller to narrow. */
    bool half_sums : 1;
    uint8_t excess; /* of TILE_FP8: each product is to be multiplied by 2 to this power */
};

/* Tiles side by side, which share their A. */
struct tile_strip {
    uint32_t count; /* at most 32 */
    tile_sums *sums;
    tile_columns *b;
};

static inline struct tile_strip tile_strip_or_own(const struct tile_strip *strip,
                                                  struct tile_operands *tile)
{
    return strip ? *strip : (struct tile_strip){1, &tile->sum, &tile->b};
}

/* `mode` holds a struct tile_mode. A strip, unless it is NULL, takes the place of the tile's `b`
 * and `sum`. All three give the same bits. */
typedef void tile_product(struct tile_operands *tile, uint32_t mode,
                          const struct tile_strip *strip);
tile_product hw_tile_product, hw_tile_product_avx2, hw_tile_product_avx512;

union tile_mode_bits {
    struct tile_mode mode;
    uint32_t bits;
};

#endif
