/* The product of two sparse matrices. */
#ifndef HOSTWARP_LIBS_SPARSE_EXPAND_H
#define HOSTWARP_LIBS_SPARSE_EXPAND_H

#include "libs/sparse/call.h"

enum expansion { TERMS_ONLY, PATTERN_ONLY, WITH_VALUES };

/* Multiplies the call's A and B, and counts the terms of all the sums. The product's pattern is
 * sorted, and keeps sums that cancel. Its numbers are double complex. `product` starts as zeros,
 * and the caller frees it whatever the result. If it is too large for C's offsets, it gets only a
 * count that is so. */
bool sparse_expand(const struct sparse_call *call, enum expansion expansion, struct kept *product,
                   int64_t *term_count);

static inline bool is_too_large(const struct sparse *c, int64_t count)
{
    return !c->major.wide && count >= INT32_MAX;
}

#endif
