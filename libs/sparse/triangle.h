/* Solving with one triangle of a sparse matrix. The other triangle's entries are ignored. */
#ifndef HOSTWARP_LIBS_SPARSE_TRIANGLE_H
#define HOSTWARP_LIBS_SPARSE_TRIANGLE_H

#include "libs/sparse/call.h"

/* Each fills in part of a `struct kept`, which starts as zeros and which the caller frees whatever
 * the result. The first lists the entries that are used, and the second copies their values. */
bool triangle_list(const struct lib_op *op, const struct sparse *a, struct kept *triangle);
bool triangle_load(const struct lib_op *op, const struct sparse *a, struct kept *triangle);

/* Y = alpha X, divided by the triangle. The two may be the same. */
bool triangle_solve(const struct sparse_call *call, const struct kept *triangle);

#endif
