/* The factors of a sparse matrix, by any of the three methods. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_FACTORS_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_FACTORS_H

#include "libs/solver/sparse/call.h"

enum method { METHOD_CHOLESKY, METHOD_LU, METHOD_QR };

/* Zero-initialize it. It outlives a call that fails, so its owner must always release it. */
struct factors {
    enum method method; /* QR if LU has met a singular matrix, whose rank QR can tell */
    enum number_type type;
    int rows, columns;
    bool is_ready;
    int breakdown; /* the column at which the method could not go on, or -1 */
    int *order;    /* of Cholesky's rows and columns, if they are reordered */
    struct cx_symbolic *symbolic;
    struct cx_numeric *numeric; /* NULL after a breakdown of Cholesky's method */
};

/* Cholesky's method reads the lower triangle. `threshold` is how large LU's diagonal element must
 * be to be taken for the pivot, as a share of the largest. The list is spoilt. */
void factors_compute(struct sparse_call *call, struct factors *factors, enum method method,
                     struct entries *list, bool reorders, double threshold);
void factors_release(struct factors *factors);

/* Of L for Cholesky's method, and otherwise of U or R. */
double complex factors_diagonal(const struct factors *factors, int column);
/* The first column whose diagonal element is at most the tolerance, or -1. */
int factors_zero_pivot(const struct factors *factors, double tolerance);
/* Solves, or minimizes the residual. `x` may be `b`. */
void factors_solve(struct arena *scratch, const struct factors *factors, const struct matrix *b,
                   const struct matrix *x);
/* The same for the program's vectors. */
void factors_solve_for(struct sparse_call *call, const struct factors *factors, const void *b,
                       void *x);

#endif
