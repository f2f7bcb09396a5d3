#include "libs/sparse/triangle.h"

#include "libs/sparse/kernels.h"
#include "libs/sparse/multiply.h"

#include <stdlib.h>

bool triangle_list(const struct lib_op *op, const struct sparse *a, struct kept *triangle)
{
    struct pattern *pattern = &triangle->pattern;
    if (!sparse_may_access_values(op, a, EXISTS) || !pattern_list(op, a, pattern))
        return false;
    int64_t count = 0;
    FOREACH_ENTRY (entry, pattern) {
        if (entry->row == entry->column
                ? a->descr.diagonal == MATRIX_NON_UNIT
                : (entry->row < entry->column) == (a->descr.fill == MATRIX_FILL_UPPER))
            pattern->entries[count++] = *entry;
    }
    pattern->count = count;
    return pattern_group(pattern);
}

/* As on a GPU, a diagonal element that is not stored counts as 1. */
static void load_diagonal(const struct pattern *pattern, const struct sparse *a, void *diagonal)
{
    for (int64_t i = 0; i < pattern->rows; i++) {
        double complex sum = 0;
        bool is_stored = false;
        FOREACH_IN_ROW (entry, pattern, i) {
            if (entry->column == i) {
                sum += sparse_value(a, entry->place);
                is_stored = true;
            }
        }
        number_store(a->type, diagonal, i, is_stored ? sum : 1);
    }
}

bool triangle_load(const struct lib_op *op, const struct sparse *a, struct kept *triangle)
{
    const struct pattern *pattern = &triangle->pattern;
    struct pattern strict;
    if (!pattern_may_access_values(op, pattern, a, READS) ||
        !pattern_create(&strict, pattern->rows, pattern->columns, pattern->count))
        return false;
    FOREACH_ENTRY (entry, pattern) {
        if (entry->row != entry->column)
            pattern_add(&strict, entry->row, entry->column, entry->place);
    }
    struct kept loaded = {0};
    bool done = pattern_group(&strict) && pattern_to_csr(&strict, a, a->type, &loaded.matrix);
    pattern_free(&strict);
    if (done && a->descr.diagonal == MATRIX_NON_UNIT &&
        (done = (loaded.numbers = sparse_allocate(pattern->rows, number_size(a->type)))))
        load_diagonal(pattern, a, loaded.numbers);
    if (!done) {
        kept_free(&loaded);
        return false;
    }
    sparse_free(&triangle->matrix);
    free(triangle->numbers);
    triangle->matrix = loaded.matrix;
    triangle->matrix.descr.fill = a->descr.fill;
    triangle->numbers = loaded.numbers;
    triangle->source_count = a->count;
    return true;
}

/* The columns of a piece fill whole cache lines. */
enum { COLUMNS_TOGETHER = 16 };

struct job {
    const struct kept *triangle;
    struct dense unknowns;
    int64_t group_count, piece_count;
};

static bool solve_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    int64_t first = sparse_piece_start(job->group_count, piece, job->piece_count);
    int64_t end = sparse_piece_start(job->group_count, piece + 1, job->piece_count);
    struct dense part = job->unknowns;
    part.data = dense_address(&part, 0, first * COLUMNS_TOGETHER);
    part.columns = (end == job->group_count ? part.columns : end * COLUMNS_TOGETHER) -
                   first * COLUMNS_TOGETHER;
    sparse_kernels(part.type)->substitute(&job->triangle->matrix, job->triangle->numbers, &part);
    return true;
}

bool triangle_solve(const struct sparse_call *call, const struct kept *triangle)
{
    const struct lib_op *op = &call->op;
    const struct sparse *a = &triangle->matrix;
    if (!call->y.rows || !call->y.columns)
        return true;
    if (a->rows != call->y.rows || a->type != call->y.type)
        return lib_op_fail_out_of_bounds(op, "the analysis of this matrix has not run yet");
    if (!dense_may_access(op, "the right-hand side", &call->x, READS) ||
        !dense_may_access(op, "the solution", &call->y, WRITES))
        return false;
    struct job job = {triangle, dense_duplicate(&call->x, a->type),
                      .group_count = (call->y.columns - 1) / COLUMNS_TOGETHER + 1};
    if (!job.unknowns.data)
        return false;
    job.piece_count =
        sparse_piece_count((double)(a->count + a->rows) * (double)call->y.columns, job.group_count);
    dense_scale(&job.unknowns, call->alpha.value);
    bool done = lib_op_share(job.piece_count, solve_piece, &job);
    dense_copy(&call->y, &job.unknowns);
    free(job.unknowns.data);
    return done;
}
