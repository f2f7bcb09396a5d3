/* Temporary matrices, and the simple loops over a matrix that several routines need. */
#ifndef HOSTWARP_LIBS_SOLVER_SCRATCH_H
#define HOSTWARP_LIBS_SOLVER_SCRATCH_H

#include "base/arena.h"
#include "libs/common/number.h"

/* Runs `work` with an arena that is released afterwards. If memory runs out, the work is abandoned
 * on the spot, so it checks no allocation, and the result is false. */
bool scratch_run(void (*work)(void *data, struct arena *scratch), void *data);
_Noreturn void scratch_abandon(struct arena *scratch);
/* A copy from malloc that outlives the arena, or zeros if `data` is NULL. */
void *scratch_keep(struct arena *scratch, const void *data, size_t size);

/* A dense matrix of zeros. */
struct matrix scratch_matrix(struct arena *scratch, enum number_type type, int64_t rows,
                             int64_t columns);
struct matrix scratch_copy(struct arena *scratch, enum number_type type, const struct matrix *from);

static inline struct matrix matrix_block(const struct matrix *matrix, int64_t row, int64_t column,
                                         int64_t rows, int64_t columns)
{
    return (struct matrix){matrix_address(matrix, row, column), matrix->type, rows, columns,
                           matrix->step};
}

static inline struct matrix matrix_columns(const struct matrix *matrix, int64_t first,
                                           int64_t count)
{
    return matrix_block(matrix, 0, first, matrix->rows, count);
}

/* In the second, both parts of a complex element become NaN. */
void matrix_fill(const struct matrix *matrix, enum matrix_part part, double complex value);
void matrix_fill_with_nan(const struct matrix *matrix, enum matrix_part part);
/* The shape is that of `to`. */
void matrix_copy_adjoint(const struct matrix *to, const struct matrix *from);

enum finiteness { ALL_FINITE, HAS_INFINITY, HAS_NAN };
/* Some of LAPACK's routines print a complaint, loop or go astray unless all is finite. */
enum finiteness matrix_finiteness(const struct matrix *matrix, enum matrix_part part);

#endif
