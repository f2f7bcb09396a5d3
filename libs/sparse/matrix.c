#include "libs/sparse/matrix.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

struct sparse sparse_apply(int operation, const struct sparse *a)
{
    struct sparse view = *a;
    if (operation != OP_N) {
        view.rows = a->columns;
        view.columns = a->rows;
        view.transposed = !a->transposed;
        view.conjugated ^= operation == OP_C && number_is_complex(a->type);
        view.descr.fill = !a->descr.fill;
    }
    return view;
}

struct dense dense_apply(int operation, const struct dense *x)
{
    struct dense view = *x;
    if (operation != OP_N) {
        view.rows = x->columns;
        view.columns = x->rows;
        view.by_row = !x->by_row;
        view.conjugated ^= operation == OP_C && number_is_complex(x->type);
    }
    return view;
}

/* The stride may be wild, so this wraps where a pointer's arithmetic would be undefined. */
static void *advance(void *address, int member, int64_t stride, size_t size)
{
    return (void *)((uintptr_t)address + (size_t)member * (size_t)stride * size);
}

struct sparse sparse_member(const struct sparse *a, int member)
{
    struct sparse view = *a;
    if (a->batch_count > 1) {
        view.major.data = advance(a->major.data, member, a->major_stride, index_size(a->major));
        view.minor.data = advance(a->minor.data, member, a->minor_stride, index_size(a->minor));
        view.values = advance(a->values, member, a->value_stride, number_size(a->type));
    }
    return view;
}

struct dense dense_member(const struct dense *x, int member)
{
    struct dense view = *x;
    if (x->batch_count > 1)
        view.data = advance(x->data, member, x->batch_stride, number_size(x->type));
    return view;
}

struct sparse sparse_of_blocks(const struct sparse *a)
{
    struct sparse view = *a;
    view.rows /= a->transposed ? a->block_width : a->block_height;
    view.columns /= a->transposed ? a->block_height : a->block_width;
    view.block_height = view.block_width = 1;
    return view;
}

/* Goes by bands of rows, so that neither order strays far in memory. A size of 0 converts, and a
 * caller that passes a constant gets a loop of its own. */
__attribute__((always_inline)) static inline void copy_as(size_t size, struct dense to,
                                                          struct dense from)
{
    enum { BAND = 16 };
    for (int64_t first = 0; first < from.rows; first += BAND) {
        for (int64_t j = 0; j < from.columns; j++) {
            for (int64_t i = first; i < MIN(first + BAND, from.rows); i++) {
                if (size)
                    memmove(to.data + dense_place(&to, i, j) * size,
                            from.data + dense_place(&from, i, j) * size, size);
                else
                    dense_set(&to, i, j, dense_get(&from, i, j));
            }
        }
    }
}

void dense_copy(const struct dense *to, const struct dense *from)
{
    size_t size = to->type == from->type && !from->conjugated ? number_size(to->type) : 0;
    if (!from->columns)
        return;
    if (size == sizeof(float))
        copy_as(sizeof(float), *to, *from);
    else if (size == sizeof(double))
        copy_as(sizeof(double), *to, *from);
    else
        copy_as(0, *to, *from);
}

struct dense dense_duplicate(const struct dense *x, enum number_type type)
{
    struct dense copy = {NULL, type, x->rows, x->columns, x->columns, .by_row = true};
    int64_t count = 0;
    if (!__builtin_mul_overflow(x->rows, x->columns, &count))
        copy.data = sparse_allocate(count, number_size(type));
    if (copy.data)
        dense_copy(&copy, x);
    return copy;
}

struct dense dense_by_rows(const struct dense *x, enum number_type type)
{
    if (!x->rows || !x->columns || x->type != type || x->conjugated ||
        (!x->by_row && x->columns != 1))
        return dense_duplicate(x, type);
    struct dense view = *x;
    view.step = x->by_row ? x->step : 1;
    view.by_row = true;
    return view;
}

void dense_release(const struct dense *copy, const struct dense *original)
{
    if (copy->data != original->data)
        free(copy->data);
}

void dense_scale(const struct dense *x, double complex factor)
{
    struct dense stored = dense_apply(x->by_row ? OP_T : OP_N, x);
    for (int64_t j = 0; factor != 1 && stored.rows && j < stored.columns; j++) {
        for (int64_t i = 0; i < stored.rows; i++)
            dense_set(&stored, i, j, times(factor, dense_get(&stored, i, j)));
    }
}

void dense_scale_result(const struct dense *x, double complex beta)
{
    struct dense stored = dense_apply(x->by_row ? OP_T : OP_N, x);
    if (beta != 0)
        dense_scale(x, beta);
    for (int64_t j = 0; beta == 0 && stored.rows && j < stored.columns; j++)
        memset(dense_address(&stored, 0, j), 0, stored.rows * number_size(x->type));
}

void *sparse_allocate(int64_t count, size_t size)
{
    /* Touching a large list's pages one by one would take longer than the work on it. */
    const size_t huge = 2 << 20;
    char *memory = calloc(count ? (size_t)count : 1, size);
    size_t skipped = -(uintptr_t)memory % huge;
    if (memory && count * size >= 2 * huge)
        madvise(memory + skipped, (count * size - skipped) / huge * huge, MADV_HUGEPAGE);
    return memory;
}

void sparse_free(struct sparse *a)
{
    free(a->major.data);
    free(a->minor.data);
    free(a->values);
    *a = (struct sparse){0};
}
