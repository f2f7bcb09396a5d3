/* The inner loops, compiled for each of the four working types. */
#ifndef HOSTWARP_LIBS_SPARSE_KERNELS_H
#define HOSTWARP_LIBS_SPARSE_KERNELS_H

#include "libs/sparse/matrix.h"

/* C = alpha A B + beta C. All have the working type, nothing is conjugated, and B's rows are
 * contiguous. With a beta of 0, C is not read. */
struct product {
    struct sparse a;
    struct dense b, c;
    double complex alpha, beta;
};

/* They read the program's indices in place, and return false at one that is wild. */
struct kernels {
    /* Computes the results of these lines of a matrix that has offsets and is not transposed. */
    bool (*multiply)(const struct product *product, int64_t first, int64_t end);
    /* For one column, and a matrix in COO or with offsets and transposed. Adds the terms of these
     * entries or lines to `sums`, which have double precision. */
    bool (*scatter)(const struct product *product, int64_t first, int64_t end, void *sums);
    /* Makes the sums of that many scatters, which lie end to end, the result. */
    void (*collect)(const struct product *product, const void *sums, int count);
    /* Solves in place in C, whose rows are contiguous. A is a strict triangle of our own. */
    void (*substitute)(const struct sparse *a, const void *diagonal, const struct dense *c);
    double complex (*dot)(const void *x, const void *y, int64_t count);
};

const struct kernels *sparse_kernels(enum number_type working_type);

#endif
