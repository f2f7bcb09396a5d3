/* Gustavson's method: each row of the product is a sum of rows of B. A hash table gathers it, so
 * that neither time nor memory depends on how wide the matrices are. One pass counts the entries of
 * each row, and a second stores them. */
#include "libs/sparse/expand.h"

#include "libs/sparse/multiply.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct factor {
    struct pattern pattern;
    const struct sparse *matrix;
};

struct job {
    struct factor a, b;
    struct kept *product;
    int64_t piece_count;
    bool stores;
};

struct table {
    int64_t *keys; /* a column plus 1, or 0 in a slot that is free */
    double complex *sums;
    int64_t size, room;
};

static int64_t count_terms(const struct job *job, int64_t row)
{
    const int64_t *starts = job->b.pattern.starts;
    int64_t count = 0;
    FOREACH_IN_ROW (entry, &job->a.pattern, row) {
        count += starts[entry->column + 1] - starts[entry->column];
    }
    return count;
}

/* Each row of the product is at least as long as the longest that it sums. This refuses at once
 * most products that would take minutes to prove too large. */
static int64_t least_count(const struct job *job)
{
    const int64_t *starts = job->b.pattern.starts;
    int64_t count = 0;
    for (int64_t row = 0; row < job->a.pattern.rows; row++) {
        int64_t longest = 0;
        FOREACH_IN_ROW (entry, &job->a.pattern, row) {
            longest = MAX(longest, starts[entry->column + 1] - starts[entry->column]);
        }
        count += MIN(longest, job->b.pattern.columns);
    }
    return count;
}

/* Empties the table, and sizes it so that it stays half empty. */
static bool reset(struct table *table, int64_t most)
{
    for (table->size = 2; table->size < 2 * most;)
        table->size *= 2;
    if (table->size > table->room) {
        free(table->keys);
        free(table->sums);
        table->room = table->size;
        table->keys = sparse_allocate(table->room, sizeof *table->keys);
        table->sums = sparse_allocate(table->room, sizeof *table->sums);
    }
    if (!table->keys || !table->sums)
        return false;
    memset(table->keys, 0, table->size * sizeof *table->keys);
    return true;
}

/* A table with a slot for every column keeps them in order, which spares the sort. */
static int64_t find_slot(const struct table *table, int64_t column, int64_t columns)
{
    if (columns <= table->size)
        return column;
    int64_t slot =
        (int64_t)((uint64_t)column * 0x9e3779b97f4a7c15U >> (__builtin_clzll(table->size) + 1));
    while (table->keys[slot] && table->keys[slot] != column + 1)
        slot = (slot + 1) & (table->size - 1);
    return slot;
}

/* Returns the number of the row's entries. */
static int64_t gather_row(const struct job *job, int64_t row, const struct table *table)
{
    bool adds = job->stores && job->product->numbers;
    int64_t count = 0;
    FOREACH_IN_ROW (left, &job->a.pattern, row) {
        double complex factor = adds ? sparse_value(job->a.matrix, left->place) : 0;
        FOREACH_IN_ROW (right, &job->b.pattern, left->column) {
            int64_t slot = find_slot(table, right->column, job->b.pattern.columns);
            if (!table->keys[slot]) {
                table->keys[slot] = right->column + 1;
                table->sums[slot] = 0;
                count++;
            }
            if (adds)
                table->sums[slot] += times(factor, sparse_value(job->b.matrix, right->place));
        }
    }
    return count;
}

static void store_row(struct kept *product, int64_t row, const struct table *table)
{
    int64_t first = product->pattern.starts[row], end = first;
    struct entry *entries = product->pattern.entries;
    for (int64_t slot = 0; slot < table->size; slot++) {
        if (table->keys[slot])
            entries[end++] = (struct entry){row, table->keys[slot] - 1, slot};
    }
    entries_sort(entries + first, end - first);
    for (int64_t k = first; product->numbers && k < end; k++)
        ((double complex *)product->numbers)[k] = table->sums[entries[k].place];
}

static bool expand_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    int64_t rows = job->a.pattern.rows, end = sparse_piece_start(rows, piece + 1, job->piece_count);
    struct table table = {0};
    int64_t row = sparse_piece_start(rows, piece, job->piece_count);
    for (; row < end && reset(&table, MIN(count_terms(job, row), job->b.pattern.columns)); row++) {
        int64_t count = gather_row(job, row, &table);
        if (job->stores)
            store_row(job->product, row, &table);
        else
            job->product->pattern.starts[row + 1] = count;
    }
    free(table.keys);
    free(table.sums);
    return row == end;
}

static bool expand(struct job *job, const struct sparse *c, enum expansion expansion)
{
    struct pattern *pattern = &job->product->pattern;
    *pattern = (struct pattern){.rows = job->a.pattern.rows, .columns = job->b.pattern.columns};
    if (is_too_large(c, pattern->count = least_count(job)))
        return true;
    if (!(pattern->starts = sparse_allocate(pattern->rows + 1, sizeof *pattern->starts)) ||
        !lib_op_share(job->piece_count, expand_piece, job))
        return false;
    for (int64_t i = 0; i < pattern->rows; i++)
        pattern->starts[i + 1] += pattern->starts[i];
    pattern->count = pattern->starts[pattern->rows];
    if (is_too_large(c, pattern->count))
        return true;
    job->stores = true;
    return (pattern->entries = sparse_allocate(pattern->count, sizeof *pattern->entries)) &&
           (expansion != WITH_VALUES ||
            (job->product->numbers = sparse_allocate(pattern->count, sizeof(double complex)))) &&
           lib_op_share(job->piece_count, expand_piece, job);
}

static bool list_factor(const struct lib_op *op, struct factor *factor, enum expansion expansion)
{
    return pattern_list(op, factor->matrix, &factor->pattern) && pattern_group(&factor->pattern) &&
           (expansion != WITH_VALUES ||
            pattern_may_access_values(op, &factor->pattern, factor->matrix, READS));
}

bool sparse_expand(const struct sparse_call *call, enum expansion expansion, struct kept *product,
                   int64_t *term_count)
{
    struct job job = {.a.matrix = &call->a, .b.matrix = &call->b, .product = product};
    bool done =
        list_factor(&call->op, &job.a, expansion) && list_factor(&call->op, &job.b, expansion);
    *term_count = 0;
    for (int64_t row = 0; done && row < job.a.pattern.rows; row++)
        *term_count += count_terms(&job, row);
    job.piece_count = sparse_piece_count(8 * (double)*term_count, job.a.pattern.rows);
    done = done && (expansion == TERMS_ONLY || expand(&job, &call->c, expansion));
    pattern_free(&job.a.pattern);
    pattern_free(&job.b.pattern);
    return done;
}
