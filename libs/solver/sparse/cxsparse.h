/* CXSparse, of SuiteSparse. Its real and complex functions differ only in what `values` holds, and
 * these layouts are the same in its versions 3 and 4. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_CXSPARSE_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_CXSPARSE_H

#include "libs/solver/sparse/entries.h"

struct cx_symbolic {
    int *row_places, *column_order, *parents, *starts, *leftmost;
    int padded_rows; /* QR adds a row for each column that the pattern leaves without a pivot */
    double lower_count, upper_count;
};

struct cx_numeric {
    struct compressed *lower, *upper; /* for QR, the reflectors and R */
    int *row_places;
    double *reflector_factors;
};

/* What a fill-reducing order is for. */
enum cx_order { CX_NATURAL, CX_FOR_CHOLESKY, CX_FOR_LU, CX_FOR_QR };

#define CXSPARSE_FUNCTIONS(F)                                                           \
    F(int *, amd, int order, const struct compressed *)                                 \
    F(int *, maxtrans, const struct compressed *, int seed)                             \
    F(struct cx_symbolic *, schol, int order, const struct compressed *)                \
    F(struct cx_symbolic *, sqr, int order, const struct compressed *, int is_for_qr)   \
    F(struct cx_numeric *, chol, const struct compressed *, const struct cx_symbolic *) \
    F(struct cx_numeric *, qr, const struct compressed *, const struct cx_symbolic *)   \
    F(struct cx_numeric *, lu, const struct compressed *, const struct cx_symbolic *,   \
      double threshold)                                                                 \
    F(int, lsolve, const struct compressed *, void *x)                                  \
    F(int, ltsolve, const struct compressed *, void *x)                                 \
    F(int, usolve, const struct compressed *, void *x)                                  \
    F(int, happly, const struct compressed *, int column, double factor, void *x)       \
    F(void *, sfree, struct cx_symbolic *)                                              \
    F(void *, nfree, struct cx_numeric *)                                               \
    F(void *, free, void *)

struct cxsparse {
#define MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    CXSPARSE_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* Loads the library if need be. NULL, with a message, if it is not there. */
const struct cxsparse *cxsparse_for(enum number_type type);

#endif
