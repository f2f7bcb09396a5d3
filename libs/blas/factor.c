/* The batched factorizations and solvers, on OpenBLAS's LAPACK. */
#include "libs/blas/rows.h"

#include <stdlib.h>

static int *pivots_of(const struct blas_call *call)
{
    int *all = call->pointers[POINTER_PIVOTS];
    return all ? all + call->member * call->sizes[SIZE_N] : NULL;
}

static void set_info(const struct blas_call *call, int info)
{
    int *all = call->pointers[POINTER_INFO];
    if (all)
        all[call->member] = info;
}

/* Whether the device can reach this member's info and its pivots, if it has them. */
static bool may_access_outputs(const struct blas_call *call, enum access of_pivots)
{
    const int *infos = call->pointers[POINTER_INFO], *pivots = pivots_of(call);
    const struct lib_op *op = &call->op;
    return (!infos ||
            lib_op_may_access(op, "info", infos + call->member, 1, sizeof(int), WRITES)) &&
           (!pivots || lib_op_may_access(op, "the pivots", pivots, call->sizes[SIZE_N], sizeof(int),
                                         of_pivots));
}

/* Brings the element of column k with the largest modulus up to the diagonal, and returns its row.
 */
static int64_t exchange_rows(const struct matrix *a, int64_t k)
{
    int64_t best = k;
    for (int64_t i = k + 1; i < a->rows; i++)
        best = cabs(matrix_get(a, i, k)) > cabs(matrix_get(a, best, k)) ? i : best;
    for (int64_t j = 0; j < a->columns; j++) {
        double complex upper = matrix_get(a, k, j);
        matrix_set(a, k, j, matrix_get(a, best, j));
        matrix_set(a, best, j, upper);
    }
    return best;
}

/* LAPACK always pivots, and compares complex numbers by |re| + |im|, where a GPU takes the modulus.
 * `pivots` may be NULL. Returns the place of the first pivot that is 0, counted from 1. */
static int eliminate(const struct matrix *a, int *pivots)
{
    int info = 0;
    for (int64_t k = 0; k < a->rows; k++) {
        if (pivots)
            pivots[k] = (int)exchange_rows(a, k) + 1;
        double complex pivot = matrix_get(a, k, k);
        if (pivot == 0) {
            info = info ?: (int)k + 1;
            continue;
        }
        for (int64_t i = k + 1; i < a->rows; i++)
            matrix_set(a, i, k, matrix_get(a, i, k) / pivot);
        for (int64_t j = k + 1; j < a->rows; j++) {
            double complex above = matrix_get(a, k, j);
            for (int64_t i = k + 1; i < a->rows; i++)
                matrix_set(a, i, j, matrix_get(a, i, j) - matrix_get(a, i, k) * above);
        }
    }
    return info;
}

static bool run_getrf(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix;
    int info = 0, n = (int)a->rows;
    if (!may_access_outputs(call, WRITES))
        return false;
    if (pivots_of(call) && !number_is_complex(call->type))
        FORTRAN(call->function, &n, &n, a->data, BY_ADDRESS(a->step), pivots_of(call), &info);
    else
        info = eliminate(a, pivots_of(call));
    set_info(call, info);
    return true;
}

/* A pivot is the number of a row, so a wild one is a wild address. */
static bool check_pivots(const struct blas_call *call)
{
    const int *pivots = pivots_of(call);
    for (int64_t i = 0; pivots && i < call->sizes[SIZE_N]; i++) {
        if (pivots[i] < 1 || pivots[i] > call->sizes[SIZE_N])
            return lib_op_fail_out_of_bounds(&call->op, "the pivot %d is not a row of the matrix",
                                             pivots[i]);
    }
    return true;
}

/* Solves for B, given the factors in A. */
static bool run_getrs(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix, *b = &call->operands[B].matrix;
    int *in_order = NULL, n = (int)a->rows, info = 0;
    if (!may_access_outputs(call, READS) || !check_pivots(call))
        return false;
    if (!pivots_of(call) && !(in_order = calloc(n, sizeof(int))))
        return false;
    for (int i = 0; in_order && i < n; i++)
        in_order[i] = i + 1;
    FORTRAN(call->function, &"NTC"[call->choices[CHOICE_TRANSA]], &n, BY_ADDRESS(b->columns),
            a -> data, BY_ADDRESS(a->step), in_order ?: pivots_of(call), b -> data,
            BY_ADDRESS(b->step), &info);
    free(in_order);
    return true;
}

static void set_identity(const struct matrix *matrix)
{
    for (int64_t j = 0; j < matrix->columns; j++) {
        for (int64_t i = 0; i < matrix->rows; i++)
            matrix_set(matrix, i, j, i == j);
    }
}

/* Counted from 1, and 0 if there is none. */
static int first_zero_on_diagonal(const struct matrix *a)
{
    for (int i = 0; i < a->columns; i++) {
        if (matrix_get(a, i, i) == 0)
            return i + 1;
    }
    return 0;
}

/* As on a GPU, a singular matrix is divided by all the same, and gives infinities. */
static bool run_getri(const struct blas_call *call)
{
    set_identity(&call->operands[B].matrix);
    if (!run_getrs(call))
        return false;
    set_info(call, first_zero_on_diagonal(&call->operands[A].matrix));
    return true;
}

enum { LARGEST_MATINV = 32 };

static bool run_matinv(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix, *inverse = &call->operands[B].matrix;
    if (!may_access_outputs(call, READS))
        return false;
    union number elements[LARGEST_MATINV * LARGEST_MATINV];
    int pivots[LARGEST_MATINV], n = (int)a->rows, info = 0;
    matrix_copy(&(struct matrix){(char *)elements, a->type, n, n, n}, a);
    set_identity(inverse);
    FORTRAN(call->function, &n, &n, elements, &n, pivots, inverse->data, BY_ADDRESS(inverse->step),
            &info);
    set_info(call, info);
    return true;
}

static bool run_geqrf(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix;
    struct matrix work = matrix_allocate(call->type, a->columns, 1);
    int info = 0;
    if (!work.data)
        return false;
    FORTRAN(call->function, BY_ADDRESS(a->rows), BY_ADDRESS(a->columns), a->data,
            BY_ADDRESS(a->step), call->operands[X].matrix.data, work.data, BY_ADDRESS(work.rows),
            &info);
    free(work.data);
    return true;
}

static bool run_gels(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix, *c = &call->operands[C].matrix;
    if (!may_access_outputs(call, READS))
        return false;
    struct matrix work = matrix_allocate(call->type, 2 * a->columns + c->columns, 1);
    int info = 0;
    if (!work.data)
        return false;
    FORTRAN(call->function, "N", BY_ADDRESS(a->rows), BY_ADDRESS(a->columns),
            BY_ADDRESS(c->columns), a->data, BY_ADDRESS(a->step), c->data, BY_ADDRESS(c->step),
            work.data, BY_ADDRESS(work.rows), &info);
    set_info(call, first_zero_on_diagonal(a)); /* LAPACK has no complaint if all of A is 0 */
    free(work.data);
    return true;
}

/* The place of the first bad argument after the handle, counted from 1. */
static int bad_argument(const struct blas_call *call)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        bool bad = false;
        if (argument->kind == ARGUMENT_CHOICE)
            bad = (unsigned)call->choices[argument->slot] > OP_C;
        else if (argument->kind == ARGUMENT_SIZE)
            bad = call->sizes[argument->slot] < 0;
        else if (argument->kind == ARGUMENT_STEP)
            bad =
                call->operands[argument->slot].matrix.step < (call->sizes[argument[-1].rows] ?: 1);
        if (bad)
            return (int)(argument - call->routine->arguments) + 1;
    }
    return 0;
}

/* Some of these routines also tell the host which argument is bad, as LAPACK does. */
static int give_verdict(const struct blas_call *call, int status)
{
    int *verdict = call->pointers[POINTER_VERDICT];
    if (verdict)
        *verdict = status ? -bad_argument(call) : 0;
    return status;
}

static int check_matinv(const struct blas_call *call, int status)
{
    if (!status && call->sizes[SIZE_N] > LARGEST_MATINV)
        return stand_in_refuse(BLAS_INVALID_VALUE, call->op.name, "n is above 32");
    return give_verdict(call, status);
}

static int check_gels(const struct blas_call *call, int status)
{
    status = give_verdict(call, status);
    if (!status &&
        (call->sizes[SIZE_M] < call->sizes[SIZE_N] || call->choices[CHOICE_TRANSA] != OP_N))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, call->op.name, "A is wide or transposed");
    return status;
}

/* clang-format off */
#define BATCHED(id, pattern, check, ...)                                               \
    CHECKED_ROUTINE(id##Batched, pattern, run_##id, check, LISTS, __VA_ARGS__, BATCH)  \
    ALL_FOUR(ONE, id##Batched)
#define SQUARE(slot, access) MATRIX(slot, access, N, N)

BATCHED(getrf, "?getrf", give_verdict, N, SQUARE(A, UPDATES), POINTER(PIVOTS), POINTER(INFO))
BATCHED(getrs, "?getrs", give_verdict, TRANSA, N, K, SQUARE(A, READS), POINTER(PIVOTS),
        MATRIX(B, UPDATES, N, K), POINTER(VERDICT))
BATCHED(getri, "?getrs", give_verdict,
        N, SQUARE(A, READS), POINTER(PIVOTS), SQUARE(B, WRITES), POINTER(INFO))
BATCHED(matinv, "?gesv", check_matinv, N, SQUARE(A, READS), SQUARE(B, WRITES), POINTER(INFO))
BATCHED(geqrf, "?geqrf", give_verdict,
        M, N, MATRIX(A, UPDATES, M, N), DENSE(X, WRITES, LEAST), POINTER(VERDICT))
BATCHED(gels, "?gels", check_gels, TRANSA, M, N, K, MATRIX(A, UPDATES, M, N),
        MATRIX(C, UPDATES, M, K), POINTER(VERDICT), POINTER(INFO))
/* clang-format on */
