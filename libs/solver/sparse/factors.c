#include "libs/solver/sparse/factors.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

void factors_release(struct factors *factors)
{
    if (factors->order || factors->symbolic) {
        const struct cxsparse *library = cxsparse_for(factors->type);
        library->free(factors->order);
        library->sfree(factors->symbolic);
        library->nfree(factors->numeric);
    }
    *factors = (struct factors){0};
}

/* CXSparse's indices are ints, and it does not see them overflow. */
static void take_symbolic(struct sparse_call *call, struct factors *factors,
                          struct cx_symbolic *symbolic)
{
    sparse_library(call)->sfree(factors->symbolic);
    factors->symbolic = symbolic;
    if (!symbolic || symbolic->lower_count > INT_MAX || symbolic->upper_count > INT_MAX)
        scratch_abandon(call->scratch);
}

/* CXSparse returns NULL both for a breakdown and when memory runs out. */
static bool take_numeric(struct sparse_call *call, struct factors *factors,
                         struct cx_numeric *numeric)
{
    if (!numeric && errno == ENOMEM)
        scratch_abandon(call->scratch);
    factors->numeric = numeric;
    return numeric;
}

/* CXSparse reads the upper triangle. */
static struct compressed upper_triangle_of(struct sparse_call *call, struct entries *list)
{
    for (struct entry *entry = list->items; entry < list->items + list->count; entry++) {
        if (entry->row > entry->column)
            *entry = (struct entry){entry->column, entry->row, conj(entry->value)};
        else if (entry->row == entry->column)
            entry->value = creal(entry->value);
    }
    return entries_compress(call->scratch, list, sparse_working_type(call));
}

static bool try_cholesky(struct sparse_call *call, struct factors *factors, struct compressed upper,
                         int size)
{
    const struct cxsparse *library = sparse_library(call);
    upper.rows = upper.columns = size;
    take_symbolic(call, factors, library->schol(CX_NATURAL, &upper));
    errno = 0;
    return take_numeric(call, factors, library->chol(&upper, factors->symbolic));
}

static void factor_cholesky(struct sparse_call *call, struct factors *factors, struct entries *list,
                            bool reorders)
{
    const struct cxsparse *library = sparse_library(call);
    entries_keep_lower(list, true);
    struct compressed upper = upper_triangle_of(call, list);
    if (reorders) {
        if (!(factors->order = library->amd(CX_FOR_CHOLESKY, &upper)))
            scratch_abandon(call->scratch);
        entries_permute(call->scratch, list, factors->order, factors->order);
        upper = upper_triangle_of(call, list);
    }
    if (try_cholesky(call, factors, upper, list->rows))
        return;
    /* CXSparse does not say where it broke down, so we bisect for the largest definite corner. */
    int definite = 0;
    for (int indefinite = list->rows; indefinite - definite > 1;) {
        int middle = definite + (indefinite - definite) / 2;
        *(try_cholesky(call, factors, upper, middle) ? &definite : &indefinite) = middle;
        factors->numeric = library->nfree(factors->numeric);
    }
    factors->breakdown = definite;
}

static void factor_qr(struct sparse_call *call, struct factors *factors, const struct compressed *a,
                      bool reorders)
{
    const struct cxsparse *library = sparse_library(call);
    factors->method = METHOD_QR;
    take_symbolic(call, factors, library->sqr(reorders ? CX_FOR_QR : CX_NATURAL, a, true));
    if (!(factors->numeric = library->qr(a, factors->symbolic)))
        scratch_abandon(call->scratch);
}

static void factor_lu(struct sparse_call *call, struct factors *factors, const struct compressed *a,
                      bool reorders, double threshold)
{
    const struct cxsparse *library = sparse_library(call);
    take_symbolic(call, factors, library->sqr(reorders ? CX_FOR_LU : CX_NATURAL, a, false));
    errno = 0;
    /* With a threshold of 0, CXSparse would take a diagonal element of 0. */
    if (take_numeric(call, factors, library->lu(a, factors->symbolic, fmax(threshold, 0x1p-1000))))
        return;
    /* The matrix is singular, though rounding may leave a trace where QR should have a zero. */
    factor_qr(call, factors, a, reorders);
    factors->breakdown = 0;
    for (int j = 1; j < a->columns; j++)
        if (cabs(factors_diagonal(factors, j)) <
            cabs(factors_diagonal(factors, factors->breakdown)))
            factors->breakdown = j;
}

void factors_compute(struct sparse_call *call, struct factors *factors, enum method method,
                     struct entries *list, bool reorders, double threshold)
{
    factors_release(factors);
    *factors = (struct factors){method, sparse_working_type(call), list->rows, list->columns,
                                .breakdown = -1};
    if (method == METHOD_CHOLESKY) {
        factor_cholesky(call, factors, list, reorders);
    } else {
        struct compressed a = entries_compress(call->scratch, list, factors->type);
        if (method == METHOD_LU)
            factor_lu(call, factors, &a, reorders, threshold);
        else
            factor_qr(call, factors, &a, reorders);
    }
    factors->is_ready = true;
}

double complex factors_diagonal(const struct factors *factors, int column)
{
    if (!factors->numeric)
        return NAN;
    const struct compressed *lower = factors->numeric->lower, *upper = factors->numeric->upper;
    if (factors->method == METHOD_CHOLESKY)
        return number_load(factors->type, lower->values, lower->starts[column]);
    return number_load(factors->type, upper->values, upper->starts[column + 1] - 1);
}

int factors_zero_pivot(const struct factors *factors, double tolerance)
{
    for (int j = 0; j < factors->columns; j++)
        if (j == factors->breakdown || cabs(factors_diagonal(factors, j)) <= tolerance)
            return j;
    return -1;
}

static int place_of(const int *places, int index)
{
    return places ? places[index] : index;
}

void factors_solve(struct arena *scratch, const struct factors *factors, const struct matrix *b,
                   const struct matrix *x)
{
    const struct cxsparse *library = cxsparse_for(factors->type);
    const struct cx_symbolic *symbolic = factors->symbolic;
    const struct cx_numeric *numeric = factors->numeric;
    if (!numeric) {
        matrix_fill_with_nan(x, WHOLE_MATRIX);
        return;
    }
    bool is_qr = factors->method == METHOD_QR;
    struct matrix work =
        scratch_matrix(scratch, factors->type, is_qr ? symbolic->padded_rows : b->rows, 1);
    const int *row_places = is_qr ? symbolic->row_places : numeric->row_places;
    for (int i = 0; i < factors->rows; i++)
        matrix_set(&work, place_of(row_places, i), 0,
                   matrix_get(b, place_of(factors->order, i), 0));
    for (int j = 0; is_qr && j < factors->columns; j++)
        library->happly(numeric->lower, j, numeric->reflector_factors[j], work.data);
    if (!is_qr)
        library->lsolve(numeric->lower, work.data);
    if (factors->method == METHOD_CHOLESKY)
        library->ltsolve(numeric->lower, work.data);
    else
        library->usolve(numeric->upper, work.data);
    for (int j = 0; j < factors->columns; j++)
        matrix_set(x, place_of(factors->order ?: symbolic->column_order, j), 0,
                   matrix_get(&work, j, 0));
}

void factors_solve_for(struct sparse_call *call, const struct factors *factors, const void *b,
                       void *x)
{
    struct matrix given = sparse_read_vector(call, "b", b, factors->rows);
    struct matrix result = matrix_block(&given, 0, 0, factors->columns, 1);
    factors_solve(call->scratch, factors, &given, &result);
    sparse_write_vector(call, x, &result);
}
