/* Products with a long inner dimension. OpenBLAS keeps running totals, whose error grows with the
 * number of terms, where a GPU spreads a long sum over many threads. So we have OpenBLAS sum short
 * pieces, and add those pairwise: the error then grows with the logarithm. */
#ifndef HOSTWARP_LIBS_BLAS_LONG_SUM_H
#define HOSTWARP_LIBS_BLAS_LONG_SUM_H

#include "libs/common/number.h"

struct long_sum {
    /* Sums `count` terms from `first` on. The piece at 0 goes into the result itself, and every
     * other one into a dense matrix of zeros. */
    void (*sum_piece)(const void *data, int64_t first, int64_t count, const struct matrix *into);
    const void *data;
    enum matrix_part part; /* of the result */
    bool sums_in_lanes;    /* OpenBLAS spreads each sum of a piece over the lanes of a vector */
};

/* `result` has a working type. False if memory ran out. */
bool long_sum_compute(const struct long_sum *sum, int64_t terms, const struct matrix *result);

/* alpha op(A) op(B). The operations are OpenBLAS's letters. */
struct plain_product {
    void *gemm;
    struct matrix a, b;
    const char *op_a, *op_b;
    double complex alpha;
};

/* Overwrites `result`, whose working type the factors have too. False if memory ran out. */
bool long_sum_multiply(const struct plain_product *product, int64_t terms,
                       const struct matrix *result);

#endif
