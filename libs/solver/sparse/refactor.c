#include "libs/solver/sparse/refactor.h"

#include <math.h>
#include <string.h>

void refactor_release(struct refactoring *state)
{
    void *arrays[] = {state->starts, state->columns, state->diagonals, state->factors,
                      state->values};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    state->starts = state->columns = state->diagonals = NULL;
    state->factors = state->values = NULL;
    state->n = 0;
    state->is_analyzed = false;
}

static struct entries read_in_format(struct sparse_call *call, const struct csr *matrix)
{
    struct entries list = sparse_read(call, matrix);
    if (((const struct refactoring *)call->object)->format == FORMAT_CSC)
        entries_transpose(&list);
    return list;
}

static int ascending(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

/* The place of an element among the factors, or -1. */
static int place_of(const struct refactoring *state, int row, int column)
{
    const int *first = state->columns + state->starts[row];
    const int *found = bsearch(&column, first, state->starts[row + 1] - state->starts[row],
                               sizeof column, ascending);
    return found ? (int)(found - state->columns) : -1;
}

static void take_values(struct sparse_call *call, struct refactoring *state)
{
    struct entries a = read_in_format(call, &call->a);
    const int *rows = sparse_read_order(call, "P", call->p, a.rows);
    entries_permute(call->scratch, &a, rows, sparse_read_order(call, "Q", call->q, a.rows));
    memset(state->values, 0, state->starts[state->n] * sizeof *state->values);
    for (const struct entry *entry = a.items; entry < a.items + a.count; entry++) {
        int place = place_of(state, entry->row, entry->column);
        if (place < 0)
            sparse_reject(call, "row %d of A has an entry outside the pattern of L and U",
                          rows[entry->row]);
        state->values[place] += creal(entry->value);
    }
}

/* Moves the diagonal from L to U if `power` is 1, and back if it is -1. */
static void move_diagonal(struct arena *scratch, struct entries *list, int power)
{
    double *diagonal = ARENA_NEW(scratch, double, list->rows);
    struct entry *end = list->items + list->count;
    for (const struct entry *entry = list->items; entry < end; entry++)
        if (entry->row == entry->column)
            diagonal[entry->row] += creal(entry->value);
    for (struct entry *entry = list->items; entry < end; entry++) {
        if (entry->row > entry->column)
            entry->value *= pow(diagonal[entry->column], -power);
        else if (entry->row < entry->column)
            entry->value *= pow(diagonal[entry->row], power);
    }
}

void refactor_set_up(struct sparse_call *call)
{
    struct refactoring *state = call->object;
    struct arena *scratch = call->scratch;
    refactor_release(state);
    struct entries parts[] = {read_in_format(call, &call->lower),
                              read_in_format(call, &call->upper)};
    int n = parts[0].rows, unit_part = (int)(state->unit_diagonal & UNIT_IN_U);
    struct entries both = entries_make(scratch, n, n, parts[0].count + parts[1].count + n);
    for (int i = 0; i < n; i++)
        entries_add(&both, i, i, 0);
    for (int part = 0; part < 2; part++) {
        for (size_t i = 0; i < parts[part].count; i++) {
            struct entry entry = parts[part].items[i];
            if (part ? entry.row > entry.column : entry.row < entry.column)
                sparse_reject(call, "%c is not triangular: it has an entry in row %d and column %d",
                              "LU"[part], entry.row, entry.column);
            if (entry.row != entry.column || part != unit_part)
                entries_add(&both, entry.row, entry.column, entry.value);
        }
    }
    if (unit_part)
        move_diagonal(scratch, &both, 1);
    entries_transpose(&both);
    struct compressed rows = entries_compress(scratch, &both, R_64F);
    size_t count = rows.starts[n];
    state->starts = scratch_keep(scratch, rows.starts, (n + 1L) * sizeof(int));
    state->columns = scratch_keep(scratch, rows.indices, count * sizeof(int));
    state->factors = scratch_keep(scratch, rows.values, count * sizeof(double));
    state->values = scratch_keep(scratch, NULL, count * sizeof(double));
    state->diagonals = scratch_keep(scratch, NULL, n * sizeof(int));
    for (int i = 0; i < n; i++)
        state->diagonals[i] = place_of(state, i, i);
    state->n = n;
    take_values(call, state);
}

void refactor_reset_values(struct sparse_call *call)
{
    struct refactoring *state = call->object;
    DEMAND(call, state->n > 0 && call->a.rows == state->n);
    take_values(call, state);
}

/* Eliminates one row after another in a dense copy. What falls outside the pattern is dropped. */
void refactor_compute(struct sparse_call *call)
{
    struct refactoring *state = call->object;
    DEMAND(call, state->is_analyzed);
    const int *starts = state->starts, *columns = state->columns, *diagonals = state->diagonals;
    double *row = ARENA_NEW(call->scratch, double, state->n), *factors = state->factors;
    state->was_boosted = false;
    for (int i = 0; i < state->n; i++) {
        for (int at = starts[i]; at < starts[i + 1]; at++)
            row[columns[at]] = state->values[at];
        for (int at = starts[i]; at < diagonals[i]; at++) {
            int k = columns[at];
            double multiple = row[k] /= factors[diagonals[k]];
            for (int other = diagonals[k] + 1; other < starts[k + 1]; other++)
                row[columns[other]] -= multiple * factors[other];
        }
        if (fabs(row[i]) <= state->zero) {
            row[i] = state->boost;
            state->was_boosted = true;
        }
        if (row[i] == 0)
            *call->status = SOLVER_ZERO_PIVOT;
        for (int at = starts[i]; at < starts[i + 1]; at++)
            factors[at] = row[columns[at]];
    }
}

static void substitute(const struct refactoring *state, double *x)
{
    for (int i = 0; i < state->n; i++)
        for (int at = state->starts[i]; at < state->diagonals[i]; at++)
            x[i] -= state->factors[at] * x[state->columns[at]];
    for (int i = state->n - 1; i >= 0; i--) {
        for (int at = state->diagonals[i] + 1; at < state->starts[i + 1]; at++)
            x[i] -= state->factors[at] * x[state->columns[at]];
        x[i] /= state->factors[state->diagonals[i]];
    }
}

void refactor_solve(struct sparse_call *call)
{
    const struct refactoring *state = call->object;
    DEMAND(call, state->is_analyzed && call->batch == 1 && call->step >= state->n);
    const int *rows = sparse_read_order(call, "P", call->p, state->n);
    const int *columns = sparse_read_order(call, "Q", call->q, state->n);
    double *work = ARENA_NEW(call->scratch, double, state->n);
    double *x = call->x;
    sparse_use(call, "XF", x, state->n, sizeof *x, UPDATES);
    for (int i = 0; i < state->n; i++)
        work[i] = x[rows[i]];
    substitute(state, work);
    for (int i = 0; i < state->n; i++)
        x[columns[i]] = work[i];
}

static struct entries bundle_of(struct sparse_call *call)
{
    const struct refactoring *state = call->object;
    DEMAND(call, state->n > 0);
    struct compressed rows = {0, state->n, state->n, state->starts, state->columns, state->factors,
                              -1};
    struct entries list = entries_of(call->scratch, &rows, R_64F);
    entries_transpose(&list);
    if (state->unit_diagonal & UNIT_IN_U)
        move_diagonal(call->scratch, &list, -1);
    return list;
}

static void hand_over(struct sparse_call *call, struct entries *list, struct csr *result)
{
    if (((const struct refactoring *)call->object)->format == FORMAT_CSC)
        entries_transpose(list);
    *result = (struct csr){list->rows, list->rows, .count = (int64_t)list->count};
    result->starts = scratch_keep(call->scratch, NULL, (list->rows + 1L) * sizeof(int));
    result->indices = scratch_keep(call->scratch, NULL, list->count * sizeof(int));
    result->values = scratch_keep(call->scratch, NULL, list->count * sizeof(double));
    sparse_write(call, result, list);
}

void refactor_extract_bundled(struct sparse_call *call)
{
    struct entries list = bundle_of(call);
    hand_over(call, &list, call->value_result);
}

void refactor_extract_split(struct sparse_call *call)
{
    unsigned unit_diagonal = ((const struct refactoring *)call->object)->unit_diagonal;
    for (unsigned part = 0; part < 2; part++) {
        struct entries list = bundle_of(call);
        bool is_unit = part == (unit_diagonal & UNIT_IN_U);
        if (part)
            entries_transpose(&list);
        entries_keep_lower(&list, !is_unit);
        if (part)
            entries_transpose(&list);
        if (is_unit && !(unit_diagonal & UNIT_IS_ASSUMED))
            list = entries_shifted(call->scratch, &list, -1);
        hand_over(call, &list, (struct csr *)call->value_result + part);
    }
}
