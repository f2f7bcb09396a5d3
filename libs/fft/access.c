/* Names the elements of a side, and none of the gaps between them. */
#include "libs/fft/plan.h"

#include <stdlib.h>

struct extent {
    int64_t count, stride;
};

enum { EXTENT_COUNT = MAX_RANK + 1 };

static void list_extents(const struct fft_shape *shape, const struct fft_side *side,
                         struct extent *extents)
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        extents[axis] = (struct extent){shape->sizes[axis], side->strides[axis]};
    extents[LAST_AXIS].count = fft_row_length(shape, side->type);
    extents[MAX_RANK] = (struct extent){shape->batch, side->distance};
}

size_t fft_span(const struct fft_shape *shape, const struct fft_side *side)
{
    struct extent extents[EXTENT_COUNT];
    list_extents(shape, side, extents);
    size_t count = 1, span = 0;
    for (int i = 0; i < EXTENT_COUNT; i++) {
        if (__builtin_mul_overflow(extents[i].count - 1, extents[i].stride, &span) ||
            __builtin_add_overflow(count, span, &count))
            return SIZE_MAX;
    }
    return __builtin_mul_overflow(count, number_size(side->type), &span) ? SIZE_MAX : span;
}

static int by_stride(const void *a, const void *b)
{
    int64_t first = ((const struct extent *)a)->stride, second = ((const struct extent *)b)->stride;
    return (first > second) - (first < second);
}

/* Joins the extents that continue each other. The first of the result is a run with no gaps. */
static void simplify(struct extent *given, struct extent *joined)
{
    qsort(given, EXTENT_COUNT, sizeof(*given), by_stride);
    for (int i = 0; i <= EXTENT_COUNT; i++)
        joined[i] = (struct extent){1, 1};
    for (int i = 0; i < EXTENT_COUNT; i++) {
        if (given[i].count == 1)
            continue;
        if (given[i].stride == joined->count * joined->stride)
            joined->count *= given[i].count;
        else
            *++joined = given[i];
    }
}

struct naming {
    const struct lib_op *op;
    const char *what;
    enum access access;
    struct extent extents[EXTENT_COUNT + 1];
};

/* The first two extents make a matrix, and the others repeat it. */
static bool name_matrices(const struct naming *naming, struct matrix matrix, int level)
{
    if (level < 2)
        return lib_op_may_access_matrix(naming->op, naming->what, &matrix, naming->access);
    for (int64_t i = 0; i < naming->extents[level].count; i++) {
        if (!name_matrices(naming, matrix, level - 1))
            return false;
        matrix.data = matrix_address(&matrix, naming->extents[level].stride, 0);
    }
    return true;
}

bool fft_may_access(const struct lib_op *op, const char *what, const struct fft_shape *shape,
                    const struct fft_array *array, enum access access)
{
    bool is_checked = hostwarp_private_is_checked();
    bool exists = lib_op_may_access(op, what, array->data, fft_span(shape, &array->side), 1,
                                    is_checked ? EXISTS : access);
    if (!exists || !is_checked)
        return exists;
    struct naming naming = {op, what, .access = access};
    struct extent given[EXTENT_COUNT], *joined = naming.extents;
    list_extents(shape, &array->side, given);
    simplify(given, joined);
    struct matrix matrix = {array->data, array->side.type, joined[0].count, joined[1].count,
                            joined[1].stride};
    return name_matrices(&naming, matrix, EXTENT_COUNT);
}
