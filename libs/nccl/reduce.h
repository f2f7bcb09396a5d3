/* The arithmetic of reductions. As on a GPU, each step rounds to the element's type, and integers
 * wrap. */
#ifndef HOSTWARP_LIBS_NCCL_REDUCE_H
#define HOSTWARP_LIBS_NCCL_REDUCE_H

#include "libs/nccl/abi.h"

extern const struct element {
    const char *name;
    size_t size;
    /* Each of `values` becomes its sum, product, maximum or minimum with the same of `others`. */
    void (*combine)(void *values, const void *others, size_t count, enum reduction reduction);
    void (*scale)(void *values, size_t count, const void *factor);
    /* An average divides each rank's floating-point values before the sum, so that it does not
     * overflow, but the sum of integers. */
    void (*divide)(void *values, size_t count, int ranks);
    bool is_integer;
} elements[TYPE_COUNT];

#endif
