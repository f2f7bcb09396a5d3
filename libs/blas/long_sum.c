#include "libs/blas/long_sum.h"

#include "libs/common/openblas.h"

#include <stdlib.h>
#include <sys/param.h>

enum { VECTOR_LENGTH = 16 }; /* OpenBLAS is fastest on multiples of this */

/* Adding a piece is a pass over the result, so a larger result gets longer pieces. One that fills a
 * GPU is not split there, and is not split here. */
static int64_t piece_length(const struct long_sum *sum, const struct matrix *result)
{
    enum { SHORTEST = 128, LONGEST = 4096, LANES = 8, FILLS_A_GPU = 1 << 20 };
    int64_t elements = result->rows * result->columns;
    if (elements >= FILLS_A_GPU)
        return INT64_MAX;
    return MIN(MAX(elements / 4, SHORTEST), LONGEST) * (sum->sums_in_lanes ? LANES : 1);
}

static void add_elements(enum number_type type, void *to, const void *from, int64_t count)
{
    count *= number_is_complex(type) ? 2 : 1;
    if (number_real_type(type) == R_32F) {
        for (int64_t i = 0; i < count; i++)
            ((float *)to)[i] += ((const float *)from)[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] += ((const double *)from)[i];
    }
}

static void add_matrix(const struct matrix *to, const struct matrix *from, enum matrix_part part)
{
    for (int64_t column = 0; column < to->columns; column++) {
        struct row_range rows = matrix_part_rows(to, part, column);
        add_elements(to->type, matrix_address(to, rows.first, column),
                     matrix_address(from, rows.first, column), rows.end - rows.first);
    }
}

static bool sum_range(const struct long_sum *sum, int64_t first, int64_t count,
                      const struct matrix *into)
{
    int64_t length = piece_length(sum, into);
    if (count <= length) {
        sum->sum_piece(sum->data, first, count, into);
        return true;
    }
    int64_t half = roundup(count / 2, VECTOR_LENGTH);
    if (!sum_range(sum, first, half, into))
        return false;
    struct matrix rest = matrix_allocate(into->type, into->rows, into->columns);
    bool done = rest.data && sum_range(sum, first + half, count - half, &rest);
    if (done)
        add_matrix(into, &rest, sum->part);
    free(rest.data);
    return done;
}

bool long_sum_compute(const struct long_sum *sum, int64_t terms, const struct matrix *result)
{
    return sum_range(sum, 0, terms, result);
}

static bool transposes(const char *operation)
{
    return *operation == 'T' || *operation == 'C';
}

static void multiply_piece(const void *data, int64_t first, int64_t count,
                           const struct matrix *into)
{
    const struct plain_product *product = data;
    const struct matrix *a = &product->a, *b = &product->b;
    union number alpha, zero = {0};
    number_store(into->type, &alpha, 0, product->alpha);
    FORTRAN(product->gemm, product->op_a, product->op_b, BY_ADDRESS(into->rows),
            BY_ADDRESS(into->columns), BY_ADDRESS(count), &alpha,
            transposes(product->op_a) ? matrix_address(a, first, 0) : matrix_address(a, 0, first),
            BY_ADDRESS(a->step),
            transposes(product->op_b) ? matrix_address(b, 0, first) : matrix_address(b, first, 0),
            BY_ADDRESS(b->step), &zero, into->data, BY_ADDRESS(into->step));
}

bool long_sum_multiply(const struct plain_product *product, int64_t terms,
                       const struct matrix *result)
{
    struct long_sum sum = {.sum_piece = multiply_piece, .data = product};
    return long_sum_compute(&sum, terms, result);
}
