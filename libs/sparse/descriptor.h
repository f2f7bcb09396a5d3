/* What the descriptors of sparse and of dense operands share. */
#ifndef HOSTWARP_LIBS_SPARSE_DESCRIPTOR_H
#define HOSTWARP_LIBS_SPARSE_DESCRIPTOR_H

#include "libs/sparse/handle.h"
#include "libs/sparse/matrix.h"

#include <stdlib.h>

/* A second name for a function, such as the one that takes a constant descriptor. */
#define ALSO(other, function)                               \
    EXPORTED __typeof__(cusparse##function) cusparse##other \
        __attribute__((alias("cusparse" #function)));

static inline bool is_aligned_for(const void *values, enum number_type type)
{
    return (uintptr_t)values % number_size(number_real_type(type)) == 0;
}

/* From one member of a batch to the next. With 0, all are the same. */
static inline bool is_stride(int64_t stride, int batch_count, int64_t least)
{
    return stride == 0 || stride >= (batch_count > 1 ? least : 0);
}

#define GETTER(function, descriptor, type, value)                                   \
    EXPORTED int cusparse##function(const struct descriptor *operand, type *result) \
    {                                                                               \
        const char *name = __func__;                                                \
        REQUIRE(operand &&result);                                                  \
        *result = (value);                                                          \
        return SPARSE_SUCCESS;                                                      \
    }

/* Every kind of descriptor has these functions. */
#define VALUE_HOLDER(kind, descriptor, member)                                       \
    GETTER(kind##GetValues, descriptor, void *, operand->member)                     \
    ALSO(Const##kind##GetValues, kind##GetValues)                                    \
    EXPORTED int cusparse##kind##SetValues(struct descriptor *operand, void *values) \
    {                                                                                \
        const char *name = __func__;                                                 \
        REQUIRE(operand &&is_aligned_for(values, operand->type));                    \
        operand->member = values;                                                    \
        return SPARSE_SUCCESS;                                                       \
    }                                                                                \
    EXPORTED int cusparseDestroy##kind(struct descriptor *operand)                   \
    {                                                                                \
        free(operand);                                                               \
        return SPARSE_SUCCESS;                                                       \
    }

#endif
