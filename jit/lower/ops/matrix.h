/* What the lowerings of the tensor-core instructions share.
 *
 * Their registers are made of blocks of 8 lines. Lane 4g + t holds the t-th quarter of line g: a
 * word of a row of A or of a column of B, or two neighbours in a row of the sums. */
#ifndef HOSTWARP_JIT_LOWER_OPS_MATRIX_H
#define HOSTWARP_JIT_LOWER_OPS_MATRIX_H

#include "jit/lower/ops/float.h"

enum { MATRIX_MAX_STEPS = 4, MATRIX_MAX_OPERANDS = 24, MATRIX_SCALE_OPERANDS = 6 };

/* ---- matrix.c ---- */

struct matrix_shape {
    unsigned m, n, k;
};
struct matrix_shape matrix_shape_of(const struct ptx_insn *insn);

/* How many blocks of a factor lie side by side along k. */
unsigned matrix_steps(struct matrix_shape shape, enum ptx_type element);

/* Whether the instruction's operands, from `first` on, have these numbers of registers. If they
 * have not, the instruction is lowered to a fault. */
bool matrix_check_sizes(struct builder *b, const struct operands *o, unsigned first,
                        const unsigned *sizes, unsigned count);

/* Waits for the whole warp, and copies `count` values to `all` with every lane filled in. Returns
 * the mask of the lanes that came. */
struct val matrix_meet(struct builder *b, const struct val *values, unsigned count,
                       struct val *all);

/* Lane n gets lane from[n] % 32 of values[from[n] / 32]. */
struct val matrix_gather(struct builder *b, const struct val *values, unsigned count,
                         const unsigned *from);
/* Lane 4g + t gets lane 4g + sources[t]. */
struct val matrix_from_quad(struct builder *b, struct val x, const unsigned *sources);

/* ---- matrix_tile.c ---- */

/* A product of 16 rows and 8 columns. Index h is for row g + 8h, and c for column 2t + c. */
struct matrix_tile {
    enum ptx_type a_type, b_type;
    unsigned steps;
    bool sparse, half_sums;
    struct val a[MATRIX_MAX_STEPS][2];
    struct val present[MATRIX_MAX_STEPS][2]; /* if sparse: all ones for the numbers that A has */
    struct val b[MATRIX_MAX_STEPS];
    struct val sum[2][2]; /* [h][c]: f32, f64 or s32; with half_sums, f16 */
};

/* The f16 that a result of the routine stands for. */
struct val matrix_narrow_sum(struct builder *b, struct val sum);
/* Adds the product to tile->sum. */
void matrix_multiply(struct builder *b, const struct ptx_insn *insn, struct matrix_tile *tile);
/* The same for an mma with a .kind, whose sums come out as f32s. `scales` are its last sources. */
void matrix_multiply_scaled(struct builder *b, const struct ptx_insn *insn,
                            struct matrix_tile *tile, const struct val *scales);

/* ---- matrix_sparse.c ---- */

/* Spreads out tile->a, whose first half of the steps holds the numbers that are kept. */
void matrix_expand(struct builder *b, struct matrix_tile *tile, struct val metadata,
                   unsigned selector);

#endif
