/* Orders patterns, names what they use, and writes them out. */
#include "libs/sparse/pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool pattern_create(struct pattern *pattern, int64_t rows, int64_t columns, int64_t count)
{
    *pattern = (struct pattern){.rows = rows, .columns = columns};
    return (pattern->entries = sparse_allocate(count, sizeof(struct entry)));
}

void pattern_free(struct pattern *pattern)
{
    free(pattern->entries);
    free(pattern->starts);
    *pattern = (struct pattern){0};
}

/* ---- Order ---- */

bool pattern_group(struct pattern *pattern)
{
    free(pattern->starts);
    int64_t *starts = pattern->starts = calloc((size_t)pattern->rows + 2, sizeof *starts);
    if (!starts)
        return false;
    bool is_grouped = true;
    FOREACH_ENTRY (entry, pattern) {
        starts[entry->row + 1]++;
        is_grouped &= entry == pattern->entries || entry[-1].row <= entry->row;
    }
    for (int64_t i = 0; i < pattern->rows; i++)
        starts[i + 1] += starts[i];
    if (is_grouped)
        return true;
    struct entry *grouped = sparse_allocate(pattern->count, sizeof *grouped);
    if (!grouped)
        return false;
    FOREACH_ENTRY (entry, pattern) {
        grouped[starts[entry->row]++] = *entry;
    }
    /* Each start has moved on to the next row's. */
    memmove(starts + 1, starts, pattern->rows * sizeof *starts);
    starts[0] = 0;
    free(pattern->entries);
    pattern->entries = grouped;
    return true;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

void entries_sort(struct entry *entries, int64_t count)
{
    int64_t k = 1;
    while (k < count && compare_entries(&entries[k - 1], &entries[k]) <= 0)
        k++;
    if (k < count)
        qsort(entries, count, sizeof *entries, compare_entries);
}

bool pattern_sort(struct pattern *pattern)
{
    if (!pattern_group(pattern))
        return false;
    const int64_t *starts = pattern->starts;
    for (int64_t i = 0; i < pattern->rows; i++)
        entries_sort(pattern->entries + starts[i], starts[i + 1] - starts[i]);
    return true;
}

/* ---- What is used ---- */

bool dense_may_access(const struct lib_op *op, const char *what, const struct dense *x,
                      enum access access)
{
    struct matrix stored = {x->data, x->type, x->by_row ? x->columns : x->rows,
                            x->by_row ? x->rows : x->columns, x->step};
    return lib_op_may_access_matrix(op, what, &stored, access);
}

/* Names the rows that the entries' places or columns select, a run of them at a time. */
static bool may_access_selected(const struct lib_op *op, const char *what,
                                const struct pattern *pattern, bool by_place, const struct dense *x,
                                enum access access)
{
    if (!hostwarp_private_is_checked())
        return dense_may_access(op, what, x, access);
    if (!dense_may_access(op, what, x, EXISTS))
        return false;
    bool *used = calloc((size_t)x->rows + 1, sizeof *used);
    if (!used)
        return false;
    FOREACH_ENTRY (entry, pattern) {
        used[by_place ? entry->place : entry->column] = true;
    }
    bool allowed = true;
    for (int64_t first = 0; allowed && first < x->rows; first++) {
        if (!used[first])
            continue;
        struct dense run = *x;
        run.data = dense_address(x, first, 0);
        for (run.rows = 0; used[first]; first++)
            run.rows++;
        allowed = dense_may_access(op, what, &run, access);
    }
    free(used);
    return allowed;
}

bool pattern_may_access_values(const struct lib_op *op, const struct pattern *pattern,
                               const struct sparse *a, enum access access)
{
    struct dense values = {a->values, a->type, sparse_value_count(a), 1, .step = 1};
    return may_access_selected(op, "the value array", pattern, true, &values, access);
}

bool pattern_may_access_rows(const struct lib_op *op, const char *what,
                             const struct pattern *pattern, const struct dense *x,
                             enum access access)
{
    return may_access_selected(op, what, pattern, false, x, access);
}

/* ---- Results ---- */

bool pattern_to_csr(const struct pattern *pattern, const struct sparse *a, enum number_type type,
                    struct sparse *csr)
{
    *csr = (struct sparse){
        .format = CSR,
        .rows = pattern->rows,
        .columns = pattern->columns,
        .count = pattern->count,
        .block_height = 1,
        .block_width = 1,
        .major = {sparse_allocate(pattern->rows + 1, sizeof(int64_t)), true},
        .minor = {sparse_allocate(pattern->count, sizeof(int64_t)), true},
        .values = sparse_allocate(pattern->count, number_size(type)),
        .type = type,
    };
    if (!csr->major.data || !csr->minor.data || !csr->values)
        return false;
    memcpy(csr->major.data, pattern->starts, (pattern->rows + 1) * sizeof(int64_t));
    for (int64_t k = 0; k < pattern->count; k++) {
        index_set(csr->minor, k, pattern->entries[k].column);
        number_store(type, csr->values, k, sparse_value(a, pattern->entries[k].place));
    }
    return true;
}

static bool may_write(const struct lib_op *op, const char *what, struct indices array,
                      int64_t count)
{
    return lib_op_may_access(op, what, array.data, count, index_size(array), WRITES);
}

bool pattern_write_offsets(const struct lib_op *op, const struct pattern *pattern,
                           const struct sparse *c)
{
    if (!c->major.wide && pattern->count > INT32_MAX - c->descr.base)
        return lib_op_fail_out_of_bounds(op, "%" PRId64 " entries are too many for 32-bit offsets",
                                         pattern->count);
    if (!may_write(op, "the result's offset array", c->major, pattern->rows + 1))
        return false;
    for (int64_t i = 0; i <= pattern->rows; i++)
        index_set(c->major, i, pattern->starts[i] + c->descr.base);
    return true;
}

static bool has_room(const struct lib_op *op, const struct pattern *pattern, const struct sparse *c)
{
    return c->count < 0 || pattern->count <= c->count ||
           lib_op_fail_out_of_bounds(op,
                                     "the result has %" PRId64 " entries, and room for %" PRId64,
                                     pattern->count, c->count);
}

bool pattern_write_indices(const struct lib_op *op, const struct pattern *pattern,
                           const struct sparse *c)
{
    if (!has_room(op, pattern, c) ||
        (c->format == COO && !may_write(op, "the result's row array", c->major, pattern->count)) ||
        !may_write(op, "the result's index array", c->minor, pattern->count))
        return false;
    for (int64_t k = 0; k < pattern->count; k++) {
        if (c->format == COO)
            index_set(c->major, k, pattern->entries[k].row + c->descr.base);
        index_set(c->minor, k, pattern->entries[k].column + c->descr.base);
    }
    return true;
}

bool pattern_write_values(const struct lib_op *op, const struct pattern *pattern,
                          const struct sparse *c, const void *values)
{
    struct sparse written = *c;
    written.count = pattern->count;
    if (!has_room(op, pattern, c) || !sparse_may_access_values(op, &written, WRITES))
        return false;
    size_t size = number_size(c->type) * c->block_height * c->block_width;
    for (int64_t k = 0; k < pattern->count; k++)
        memmove((char *)c->values + k * size,
                (const char *)values + pattern->entries[k].place * size, size);
    return true;
}
