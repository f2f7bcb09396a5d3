/* Stable sorts of a matrix's indices in place. Each applies the same moves to a permutation. */
#include "libs/sparse/legacy.h"

#include <stdlib.h>
#include <string.h>

static const char PERMUTATION[] = "the permutation";

static bool run_identity(struct sparse_call *call)
{
    int *order = call->arrays[0];
    if (!lib_op_may_access(&call->op, PERMUTATION, order, call->a.count, sizeof *order, WRITES))
        return false;
    for (int k = 0; k < call->a.count; k++)
        order[k] = k;
    return true;
}

static int identity(struct legacy *in)
{
    in->call.a.count = in->n;
    return legacy_submit(in, run_identity);
}

/* The sorted entries take the places from `first` on. */
static bool write_back(const struct sparse_call *call, const struct pattern *pattern, int64_t first)
{
    const struct lib_op *op = &call->op;
    struct sparse lines = call->a;
    if (lines.transposed) {
        lines.major = call->a.minor;
        lines.minor = call->a.major;
    }
    lines.minor.data = (int *)lines.minor.data + first;
    int *order = (int *)call->arrays[0] + first;
    if (!lib_op_may_access(op, PERMUTATION, order, pattern->count, sizeof *order, UPDATES) ||
        !pattern_write_indices(op, pattern, &lines))
        return false;
    int *moved = sparse_allocate(pattern->count, sizeof *moved);
    if (!moved)
        return false;
    for (int64_t k = 0; k < pattern->count; k++)
        moved[k] = order[pattern->entries[k].place - first];
    memcpy(order, moved, pattern->count * sizeof *order);
    free(moved);
    return true;
}

static bool run_sort(struct sparse_call *call)
{
    struct pattern pattern;
    bool done = pattern_list(&call->op, &call->a, &pattern);
    if (done && pattern.count) {
        int64_t first = pattern.entries[0].place;
        /* Grouping is faster, but takes memory for each row. */
        if (pattern.rows / 4 > pattern.count)
            entries_sort(pattern.entries, pattern.count);
        else
            done = pattern_sort(&pattern);
        done = done && write_back(call, &pattern, first);
    }
    pattern_free(&pattern);
    return done;
}

/* With no rows or no columns, a GPU does nothing. */
static int submit_sort(struct legacy *in, struct sparse a)
{
    in->call.a = a;
    return in->m && in->n ? legacy_submit(in, run_sort) : SPARSE_SUCCESS;
}

/* The base is not given, so the indices of either are let through. */
static int sort_coordinates(struct legacy *in, int operation)
{
    struct sparse a = legacy_matrix(in, &in->a, in->m + 1L, in->n + 1L);
    a.format = COO;
    return submit_sort(in, sparse_apply(operation, &a));
}

static int sort_by_row(struct legacy *in)
{
    return sort_coordinates(in, OP_N);
}

static int sort_by_column(struct legacy *in)
{
    return sort_coordinates(in, OP_T);
}

static int csrsort(struct legacy *in)
{
    return submit_sort(in, legacy_matrix(in, &in->a, in->m, in->n));
}

/* clang-format off */
#define ANY_DESCR ARGUMENT(a.descr, NOT_NULL)
UNTYPED(CreateIdentityPermutation, identity, N, ARRAY(0))
UNTYPED(Xcoosort_bufferSizeExt, legacy_answer_size, M, N, NNZ(a), PATTERN(a), SIZE)
UNTYPED(Xcsrsort_bufferSizeExt, legacy_answer_size, M, N, NNZ(a), PATTERN(a), SIZE)
UNTYPED(Xcscsort_bufferSizeExt, legacy_answer_size, M, N, NNZ(a), PATTERN(a), SIZE)
UNTYPED(XcoosortByRow, sort_by_row, M, N, NNZ(a), PATTERN(a), ARRAY(0), BUFFER)
UNTYPED(XcoosortByColumn, sort_by_column, M, N, NNZ(a), PATTERN(a), ARRAY(0), BUFFER)
UNTYPED(Xcsrsort, csrsort, M, N, NNZ(a), ANY_DESCR, PATTERN(a), ARRAY(0), BUFFER)
UNTYPED(Xcscsort, csrsort, N, M, NNZ(a), ANY_DESCR, PATTERN(a), ARRAY(0), BUFFER)
/* clang-format on */
