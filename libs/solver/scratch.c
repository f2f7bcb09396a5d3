#include "libs/solver/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The arena must not be a local of the function that calls setjmp, or the jump might reset it. */
__attribute__((noinline)) static bool attempt(void (*work)(void *data, struct arena *scratch),
                                              void *data, struct arena *scratch)
{
    if (setjmp(*scratch->on_failure))
        return false;
    work(data, scratch);
    return true;
}

bool scratch_run(void (*work)(void *data, struct arena *scratch), void *data)
{
    jmp_buf on_failure;
    struct arena scratch = {.on_failure = &on_failure};
    bool finished = attempt(work, data, &scratch);
    arena_release(&scratch);
    return finished;
}

void scratch_abandon(struct arena *scratch)
{
    longjmp(*scratch->on_failure, 1);
}

void *scratch_keep(struct arena *scratch, const void *data, size_t size)
{
    void *copy = calloc(MAX(size, 1), 1);
    if (!copy)
        scratch_abandon(scratch);
    return data ? memcpy(copy, data, size) : copy;
}

struct matrix scratch_matrix(struct arena *scratch, enum number_type type, int64_t rows,
                             int64_t columns)
{
    /* Some of OpenBLAS's vector loops read a little beyond their last element. */
    enum { SLACK = 4 };
    char *data = arena_alloc(scratch, rows * columns + SLACK, number_size(type));
    return (struct matrix){data, type, rows, columns, MAX(rows, 1)};
}

struct matrix scratch_copy(struct arena *scratch, enum number_type type, const struct matrix *from)
{
    struct matrix copy = scratch_matrix(scratch, type, from->rows, from->columns);
    matrix_copy(&copy, from);
    return copy;
}

void matrix_fill(const struct matrix *matrix, enum matrix_part part, double complex value)
{
    for (int64_t j = 0; j < matrix->columns; j++) {
        struct row_range rows = matrix_part_rows(matrix, part, j);
        for (int64_t i = rows.first; i < rows.end; i++)
            matrix_set(matrix, i, j, value);
    }
}

void matrix_fill_with_nan(const struct matrix *matrix, enum matrix_part part)
{
    matrix_fill(matrix, part, __builtin_complex((double)NAN, (double)NAN));
}

void matrix_copy_adjoint(const struct matrix *to, const struct matrix *from)
{
    enum { TILE = 16 };
    for (int64_t first = 0; first < to->rows; first += TILE)
        for (int64_t j = 0; j < to->columns; j++)
            for (int64_t i = first; i < MIN(first + TILE, to->rows); i++)
                matrix_set(to, i, j, conj(matrix_get(from, j, i)));
}

enum finiteness matrix_finiteness(const struct matrix *matrix, enum matrix_part part)
{
    enum finiteness found = ALL_FINITE;
    for (int64_t j = 0; j < matrix->columns; j++) {
        struct row_range rows = matrix_part_rows(matrix, part, j);
        for (int64_t i = rows.first; i < rows.end; i++) {
            double complex value = matrix_get(matrix, i, j);
            if (number_is_nan(value))
                return HAS_NAN;
            if (isinf(creal(value)) || isinf(cimag(value)))
                found = HAS_INFINITY;
        }
    }
    return found;
}
