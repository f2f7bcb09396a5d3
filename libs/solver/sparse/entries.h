/* Sparse matrices in our own memory: as a list of entries, and compressed. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_ENTRIES_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_ENTRIES_H

#include "libs/solver/scratch.h"

struct entry {
    int row, column;
    double complex value;
};

/* In any order. Entries at the same place add up. */
struct entries {
    int rows, columns;
    size_t count;
    struct entry *items;
};

/* Compressed columns, laid out as CXSparse's matrix. Read as rows, it is the transpose. */
struct compressed {
    int capacity, rows, columns;
    int *starts, *indices;
    void *values;      /* double or double complex */
    int triplet_count; /* always -1 */
};

struct entries entries_make(struct arena *scratch, int rows, int columns, size_t capacity);

static inline void entries_add(struct entries *list, int row, int column, double complex value)
{
    list->items[list->count++] = (struct entry){row, column, value};
}

/* A copy, with `shift` taken off the diagonal. */
struct entries entries_shifted(struct arena *scratch, const struct entries *list,
                               double complex shift);
void entries_keep_lower(struct entries *list, bool has_diagonal);
void entries_transpose(struct entries *list);
/* Row `rows[i]` becomes row i, and the same for the columns. */
void entries_permute(struct arena *scratch, struct entries *list, const int *rows,
                     const int *columns);
/* Orders them by column, and then by row. */
void entries_sort(struct arena *scratch, struct entries *list);
/* Each column of the result is sorted, and has no row twice. */
struct compressed entries_compress(struct arena *scratch, struct entries *list,
                                   enum number_type type);
struct entries entries_of(struct arena *scratch, const struct compressed *matrix,
                          enum number_type type);

#endif
