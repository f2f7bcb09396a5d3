/* The product of a sparse matrix and a dense one. */
#ifndef HOSTWARP_LIBS_SPARSE_MULTIPLY_H
#define HOSTWARP_LIBS_SPARSE_MULTIPLY_H

#include "libs/sparse/call.h"

/* Y = alpha A X + beta Y, for each member of Y's batch. */
bool sparse_run_product(struct sparse_call *call);

/* Into how many pieces for the workers to cut that many terms of sums, and at most `limit`. */
static inline int64_t sparse_piece_count(double terms, int64_t limit)
{
    enum { TERMS_IN_A_PIECE = 1 << 15, MOST = 256 };
    double count = 1 + terms / TERMS_IN_A_PIECE;
    limit = limit < 1 ? 1 : limit < MOST ? limit : MOST;
    return count < (double)limit ? (int64_t)count : limit;
}

/* Where a piece of `total` things starts. */
static inline int64_t sparse_piece_start(int64_t total, size_t piece, int64_t count)
{
    return (int64_t)((__int128)total * piece / count);
}

#endif
