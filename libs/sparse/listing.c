/* Reads each format's indices into a pattern, and finds those that are wild. */
#include "libs/sparse/pattern.h"

#include <inttypes.h>

struct listing {
    const struct lib_op *op;
    const struct sparse *a;
    struct pattern *pattern;
    int64_t length; /* of a line */
};

static int64_t major_count(const struct sparse *a)
{
    if (a->format == SLICED_ELL)
        return a->rows ? (sparse_line_count(a) - 1) / a->slice_height + 2 : 0;
    return sparse_has_offsets(a) ? sparse_line_count(a) + 1 : a->format == COO ? a->count : 0;
}

static bool may_access_major(const struct lib_op *op, const struct sparse *a, enum access access)
{
    return lib_op_may_access(op, a->format == COO ? "the row array" : "the offset array",
                             a->major.data, major_count(a), index_size(a->major), access);
}

static bool may_access_minor(const struct lib_op *op, const struct sparse *a, int64_t first,
                             int64_t end, enum access access)
{
    size_t size = index_size(a->minor);
    return a->lacks_minor ||
           lib_op_may_access(op, "the index array", (char *)a->minor.data + first * size,
                             end - first, size, access);
}

bool sparse_may_access_indices(const struct lib_op *op, const struct sparse *a, enum access access)
{
    return may_access_major(op, a, access) && may_access_minor(op, a, 0, a->count, access);
}

bool sparse_may_access_values(const struct lib_op *op, const struct sparse *a, enum access access)
{
    struct matrix values = {a->values, a->type, sparse_value_count(a), 1, 1};
    return lib_op_may_access_matrix(op, "the value array", &values, access);
}

static int64_t from_zero(const struct sparse *a, struct indices array, int64_t k)
{
    return (int64_t)((uint64_t)index_get(array, k) - a->descr.base);
}

static bool fail_index(const struct listing *listing, const char *what, int64_t k, int64_t value,
                       int64_t first, int64_t last)
{
    int base = listing->a->descr.base;
    return lib_op_fail_out_of_bounds(listing->op,
                                     "%s %" PRId64 " of a sparse operand is %" PRId64
                                     ", and must be from %" PRId64 " to %" PRId64,
                                     what, k, (int64_t)((uint64_t)value + base), first + base,
                                     last + base);
}

bool sparse_settle_count(const struct lib_op *op, struct sparse *a)
{
    if (a->count >= 0)
        return true;
    if (!may_access_major(op, a, READS))
        return false;
    int64_t last = sparse_line_count(a);
    a->count = from_zero(a, a->major, last);
    return a->count >= 0 ||
           fail_index(&(struct listing){op, .a = a}, "offset", last, a->count, 0, INT32_MAX - 1);
}

/* Lists block number k. Its element (r, c) has the place `first + r * down + c * across`. */
static bool list_block(const struct listing *listing, int64_t line, int64_t k, int64_t first,
                       int64_t down, int64_t across)
{
    const struct sparse *a = listing->a;
    int64_t minor = a->lacks_minor ? 0 : from_zero(a, a->minor, k);
    bool is_padded = a->format == SLICED_ELL || a->format == BLOCKED_ELL;
    if (is_padded && (minor == -1 || minor == -1 - a->descr.base))
        return true;
    if (minor < 0 || minor >= listing->length)
        return fail_index(listing, "index", k, minor, 0, listing->length - 1);
    for (int64_t r = 0; r < a->block_height; r++) {
        for (int64_t c = 0; c < a->block_width; c++) {
            int64_t i = line * a->block_height + r, j = minor * a->block_width + c;
            pattern_add(listing->pattern, a->transposed ? j : i, a->transposed ? i : j,
                        first + r * down + c * across);
        }
    }
    return true;
}

static bool list_stored_block(const struct listing *listing, int64_t line, int64_t k)
{
    const struct sparse *a = listing->a;
    return list_block(listing, line, k, k * a->block_height * a->block_width,
                      sparse_place_in_block(a, 1, 0), sparse_place_in_block(a, 0, 1));
}

/* The offsets may start late and end early, as they do for a part of a larger matrix. */
static bool list_by_offsets(const struct listing *listing)
{
    const struct sparse *a = listing->a;
    int64_t first = 0, k = 0, height = a->format == SLICED_ELL ? a->slice_height : 1;
    for (int64_t i = 0, lines = sparse_line_count(a), total = major_count(a); i < total; i++) {
        int64_t start = k, end = from_zero(a, a->major, i);
        if (end < start || end > a->count)
            return fail_index(listing, "offset", i, end, start, a->count);
        if (i == 0)
            first = k = end;
        for (; k < end; k++) {
            int64_t line = height == 1 ? i - 1 : (i - 1) * height + (k - start) % height;
            if (line < lines && !list_stored_block(listing, line, k))
                return false;
        }
    }
    return may_access_minor(listing->op, a, first, k, READS);
}

static bool list_coordinates(const struct listing *listing)
{
    const struct sparse *a = listing->a;
    for (int64_t k = 0, lines = sparse_line_count(a); k < a->count; k++) {
        int64_t line = a->format == COO ? from_zero(a, a->major, k) : 0;
        if (line < 0 || line >= lines)
            return fail_index(listing, "row index", k, line, 0, lines - 1);
        if (!list_stored_block(listing, line, k))
            return false;
    }
    return true;
}

/* The values of blocked ELL form one row-major matrix. */
static bool list_blocked_ell(const struct listing *listing)
{
    const struct sparse *a = listing->a;
    int64_t per_line = a->count / sparse_line_count(a), step = per_line * a->block_width;
    for (int64_t k = 0; k < a->count; k++) {
        int64_t line = k / per_line;
        int64_t first = line * a->block_height * step + k % per_line * a->block_width;
        if (!list_block(listing, line, k, first, step, 1))
            return false;
    }
    return true;
}

bool pattern_list(const struct lib_op *op, const struct sparse *a, struct pattern *pattern)
{
    *pattern = (struct pattern){0};
    if (!a->count)
        return pattern_create(pattern, a->rows, a->columns, 0);
    bool by_offsets = sparse_has_offsets(a) || a->format == SLICED_ELL;
    /* The count is trusted with memory only once the arrays have proved that long. */
    if (!may_access_major(op, a, READS) ||
        !may_access_minor(op, a, 0, a->count, by_offsets ? EXISTS : READS) ||
        !pattern_create(pattern, a->rows, a->columns, sparse_value_count(a)))
        return false;
    struct listing listing = {op, a, pattern, sparse_line_length(a)};
    if (by_offsets)
        return list_by_offsets(&listing);
    return a->format == BLOCKED_ELL ? list_blocked_ell(&listing) : list_coordinates(&listing);
}
