/* A sparse matrix's entries as one list, whatever its format. This is where a program's indices are
 * validated. The list is a private copy, so nothing that the program or a routine's own output does
 * later can make an index wild. All but the fast products work from it.
 *
 * A function that returns false has failed the operation, or else memory ran out. */
#ifndef HOSTWARP_LIBS_SPARSE_PATTERN_H
#define HOSTWARP_LIBS_SPARSE_PATTERN_H

#include "libs/common/lib_op.h"
#include "libs/sparse/matrix.h"

struct entry {
    int64_t row, column; /* of an element, from 0 */
    int64_t place;       /* among the matrix's values */
};

struct pattern {
    int64_t rows, columns, count;
    struct entry *entries;
    int64_t *starts; /* of each row, and the end; NULL until the entries are grouped */
};

#define FOREACH_ENTRY(each, pattern)                                                            \
    for (struct entry *each = (pattern)->entries; each < (pattern)->entries + (pattern)->count; \
         each++)
#define FOREACH_IN_ROW(each, pattern, row)                                 \
    for (struct entry *each = (pattern)->entries + (pattern)->starts[row]; \
         each < (pattern)->entries + (pattern)->starts[(row) + 1]; each++)

/* Names all of the arrays that hold the indices. */
bool sparse_may_access_indices(const struct lib_op *op, const struct sparse *a, enum access access);
bool sparse_may_access_values(const struct lib_op *op, const struct sparse *a, enum access access);
/* Gives a count of -1 the value that the last offset implies. */
bool sparse_settle_count(const struct lib_op *op, struct sparse *a);

/* Lists the entries as they are stored. The caller frees the pattern whatever the result. */
bool pattern_list(const struct lib_op *op, const struct sparse *a, struct pattern *pattern);
/* An empty pattern with room for `count` entries. */
bool pattern_create(struct pattern *pattern, int64_t rows, int64_t columns, int64_t count);
void pattern_free(struct pattern *pattern);

static inline void pattern_add(struct pattern *pattern, int64_t row, int64_t column, int64_t place)
{
    pattern->entries[pattern->count++] = (struct entry){row, column, place};
}

/* Orders the entries by row, and keeps their order within each. */
bool pattern_group(struct pattern *pattern);
/* The same, and then by column and place. */
bool pattern_sort(struct pattern *pattern);
/* That order for a bare list, which takes no memory for empty rows. */
void entries_sort(struct entry *entries, int64_t count);

/* These name exactly what the entries use: their values, and the rows of a dense matrix that their
 * columns select. */
bool pattern_may_access_values(const struct lib_op *op, const struct pattern *pattern,
                               const struct sparse *a, enum access access);
bool pattern_may_access_rows(const struct lib_op *op, const char *what,
                             const struct pattern *pattern, const struct dense *x,
                             enum access access);
bool dense_may_access(const struct lib_op *op, const char *what, const struct dense *x,
                      enum access access);

/* A CSR matrix of our own with the grouped entries of `a`, and values of that type. The caller
 * frees it whatever the result. */
bool pattern_to_csr(const struct pattern *pattern, const struct sparse *a, enum number_type type,
                    struct sparse *csr);

/* These write a grouped pattern, whose rows are the lines of `c`, into the program's arrays. The
 * second also writes the rows of COO. The third copies blocks of values of its type. */
bool pattern_write_offsets(const struct lib_op *op, const struct pattern *pattern,
                           const struct sparse *c);
bool pattern_write_indices(const struct lib_op *op, const struct pattern *pattern,
                           const struct sparse *c);
bool pattern_write_values(const struct lib_op *op, const struct pattern *pattern,
                          const struct sparse *c, const void *values);

#endif
