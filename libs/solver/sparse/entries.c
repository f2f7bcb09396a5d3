#include "libs/solver/sparse/entries.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

struct entries entries_make(struct arena *scratch, int rows, int columns, size_t capacity)
{
    if (capacity > INT_MAX)
        scratch_abandon(scratch);
    return (struct entries){rows, columns, 0, ARENA_NEW(scratch, struct entry, capacity)};
}

struct entries entries_shifted(struct arena *scratch, const struct entries *list,
                               double complex shift)
{
    int diagonal = shift == 0 ? 0 : MIN(list->rows, list->columns);
    struct entries copy = entries_make(scratch, list->rows, list->columns, list->count + diagonal);
    copy.count = list->count;
    memcpy(copy.items, list->items, list->count * sizeof *list->items);
    for (int i = 0; i < diagonal; i++)
        entries_add(&copy, i, i, -shift);
    return copy;
}

void entries_keep_lower(struct entries *list, bool has_diagonal)
{
    size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        if (list->items[i].row + has_diagonal > list->items[i].column)
            list->items[list->count++] = list->items[i];
}

void entries_transpose(struct entries *list)
{
    *list = (struct entries){list->columns, list->rows, list->count, list->items};
    for (struct entry *entry = list->items; entry < list->items + list->count; entry++)
        *entry = (struct entry){entry->column, entry->row, entry->value};
}

static int *inverse_of(struct arena *scratch, const int *order, int count)
{
    int *inverse = ARENA_NEW(scratch, int, count);
    for (int i = 0; i < count; i++)
        inverse[order[i]] = i;
    return inverse;
}

void entries_permute(struct arena *scratch, struct entries *list, const int *rows,
                     const int *columns)
{
    const int *new_rows = inverse_of(scratch, rows, list->rows);
    const int *new_columns = inverse_of(scratch, columns, list->columns);
    for (struct entry *entry = list->items; entry < list->items + list->count; entry++)
        *entry = (struct entry){new_rows[entry->row], new_columns[entry->column], entry->value};
}

/* One stable pass of a counting sort. */
static void distribute(struct arena *scratch, const struct entries *list, bool by_rows,
                       const struct entry *from, struct entry *to)
{
    int key_count = by_rows ? list->rows : list->columns;
    int *next = ARENA_NEW(scratch, int, key_count + 1L);
    for (size_t i = 0; i < list->count; i++)
        next[(by_rows ? from[i].row : from[i].column) + 1]++;
    for (int key = 0; key < key_count; key++)
        next[key + 1] += next[key];
    for (size_t i = 0; i < list->count; i++)
        to[next[by_rows ? from[i].row : from[i].column]++] = from[i];
}

void entries_sort(struct arena *scratch, struct entries *list)
{
    struct entry *spare = ARENA_NEW(scratch, struct entry, list->count);
    distribute(scratch, list, true, list->items, spare);
    distribute(scratch, list, false, spare, list->items);
}

struct compressed entries_compress(struct arena *scratch, struct entries *list,
                                   enum number_type type)
{
    entries_sort(scratch, list);
    struct compressed matrix = {(int)list->count,
                                list->rows,
                                list->columns,
                                ARENA_NEW(scratch, int, list->columns + 1L),
                                ARENA_NEW(scratch, int, list->count),
                                arena_alloc(scratch, list->count, number_size(type)),
                                -1};
    int last = -1;
    for (struct entry *entry = list->items; entry < list->items + list->count; entry++) {
        if (last < 0 || entry->row != entry[-1].row || entry->column != entry[-1].column) {
            matrix.indices[++last] = entry->row;
            matrix.starts[entry->column + 1]++;
        }
        number_store(type, matrix.values, last,
                     number_load(type, matrix.values, last) + entry->value);
    }
    for (int j = 0; j < list->columns; j++)
        matrix.starts[j + 1] += matrix.starts[j];
    return matrix;
}

struct entries entries_of(struct arena *scratch, const struct compressed *matrix,
                          enum number_type type)
{
    struct entries list =
        entries_make(scratch, matrix->rows, matrix->columns, matrix->starts[matrix->columns]);
    for (int j = 0; j < matrix->columns; j++)
        for (int at = matrix->starts[j]; at < matrix->starts[j + 1]; at++)
            entries_add(&list, matrix->indices[at], j, number_load(type, matrix->values, at));
    return list;
}
