/* Matrix-vector routines. */
#include "libs/blas/rows.h"

#include <math.h>

static bool has_argument(const struct blas_call *call, enum argument_kind kind, unsigned slot)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == kind && argument->slot == slot)
            return true;
    }
    return false;
}

/* A += alpha x y', and the same with x and y exchanged if there is a y. */
static bool run_symmetric_update(const struct blas_call *call)
{
    const struct operand *x = &call->operands[X];
    const struct operand *y = call->operands[Y].matrix.data ? &call->operands[Y] : x;
    const struct matrix *a = &call->operands[A].matrix;
    double complex alpha = blas_scalar(call, SCALAR_ALPHA);
    bool lower = call->choices[CHOICE_UPLO] == FILL_LOWER;
    bool hermitian = call->routine->traits & HERMITIAN,
         packed = !has_argument(call, ARGUMENT_STEP, A);
    int64_t n = call->sizes[SIZE_N], packed_index = 0;
    for (int64_t j = 0; j < n && alpha != 0; j++) {
        double complex by_x = alpha * (hermitian ? conj(vector_get(y, j)) : vector_get(y, j));
        double complex by_y = hermitian ? conj(alpha * vector_get(x, j)) : alpha * vector_get(x, j);
        for (int64_t i = lower ? j : 0; i < (lower ? n : j + 1); i++) {
            int64_t index = packed ? packed_index++ : i + j * a->step;
            double complex sum = number_load(a->type, a->data, index) + by_x * vector_get(x, i);
            sum += y != x ? by_y * vector_get(y, i) : 0;
            number_store(a->type, a->data, index, hermitian && i == j ? creal(sum) : sum);
        }
    }
    return true;
}

static bool is_finite(const struct matrix *vector)
{
    for (int64_t i = 0; vector->data && i < vector->columns; i++) {
        double complex value = matrix_get(vector, 0, i);
        if (!isfinite(creal(value)) || !isfinite(cimag(value)))
            return false;
    }
    return true;
}

/* OpenBLAS skips the column of a 0, where a GPU multiplies that 0 by a NaN or an infinity. */
static bool run_rank_update(const struct blas_call *call)
{
    bool finite = is_finite(&call->operands[X].matrix) && is_finite(&call->operands[Y].matrix) &&
                  !number_is_nan(blas_scalar(call, SCALAR_ALPHA));
    return finite ? blas_run_fortran(call) : run_symmetric_update(call);
}

/* clang-format off */
#define READ_X   VECTOR(X, READS, N)
#define READ_Y   VECTOR(Y, READS, N)
#define UPDATE_X VECTOR(X, UPDATES, N)
#define UPDATE_Y VECTOR(Y, UPDATES, N)
#define GEMV_X   VECTOR_AT(X, READS, N, M, TRANSA), STEP(X)
#define GEMV_Y   VECTOR_AT(Y, UPDATES, M, N, TRANSA), STEP(Y)
#define SQUARE(access) MATRIX(A, access, N, N)
#define BANDED         MATRIX(A, READS, K_BAND, N)
#define PACKED(access) DENSE(A, access, PACKED)

/* A routine with cuBLAS's name in OpenBLAS, in these precisions. */
#define SAME(precisions, id, ...) ROUTINE(id, "?" #id, 0, __VA_ARGS__) precisions(V2, id)
#define WITH_BETA(precisions, id, ...) PRODUCT_ROUTINE(id, "?" #id, 0, __VA_ARGS__) precisions(V2, id)
#define UPDATE(precisions, id, ...) \
    OWN_ROUTINE(id, "?" #id, run_rank_update, __VA_ARGS__) precisions(V2, id)
#define GEMV (SUMS_OVER_X | ANY_INCREMENT)

PRODUCT_ROUTINE(gemv, "?gemv", GEMV, TRANSA, M, N, ALPHA, MATRIX(A, READS, M, N), GEMV_X, BETA, GEMV_Y)
ALL_FOUR(V2, gemv)
/* clang-format on */

static struct operand part_of(const struct operand *vector, int64_t first, int64_t count)
{
    struct operand part = *vector;
    part.matrix.data = matrix_address(
        &vector->matrix, 0, vector->backwards ? vector->matrix.columns - first - count : first);
    part.matrix.columns = count;
    return part;
}

/* The call for the square on the diagonal that has these rows. */
static struct blas_call diagonal_block(const struct blas_call *call, int64_t first, int64_t count)
{
    struct blas_call block = *call;
    block.sizes[SIZE_N] = count;
    block.operands[A].matrix.data = matrix_address(&call->operands[A].matrix, first, first);
    block.operands[X] = part_of(&call->operands[X], first, count);
    block.operands[Y] = part_of(&call->operands[Y], first, count);
    return block;
}

/* Adds the products of the stored block that has the rows of one square and the columns of another,
 * and of its mirror image. */
static bool add_off_diagonal(const struct blas_call *rows, const struct blas_call *columns,
                             char *block, int mirror)
{
    struct blas_call gemv = *rows;
    gemv.routine = &routine_gemv;
    gemv.function = openblas_find(routine_gemv.fortran, rows->type);
    gemv.sizes[SIZE_M] = rows->sizes[SIZE_N];
    gemv.sizes[SIZE_N] = columns->sizes[SIZE_N];
    gemv.operands[A].matrix.data = block;
    gemv.operands[X] = columns->operands[X];
    gemv.choices[CHOICE_TRANSA] = OP_N;
    blas_set_scalar(&gemv, SCALAR_BETA, 1);
    if (!gemv.function || !blas_run_product(&gemv))
        return false;
    gemv.choices[CHOICE_TRANSA] = mirror;
    gemv.operands[X] = rows->operands[X];
    gemv.operands[Y] = columns->operands[Y];
    return blas_run_product(&gemv);
}

/* A GPU sums symv and hemv in tiles, where OpenBLAS keeps running totals. Halving the matrix leaves
 * most terms to gemv, which sums pairwise. In the banded, packed and triangular products a GPU
 * keeps running totals too. */
static bool run_in_halves(const struct blas_call *call, int mirror)
{
    enum { LARGEST_WHOLE = 256 };
    int64_t n = call->sizes[SIZE_N], half = n / 2;
    if (n <= LARGEST_WHOLE || blas_scalar(call, SCALAR_ALPHA) == 0)
        return blas_run_product(call);
    const struct matrix *a = &call->operands[A].matrix;
    struct blas_call top = diagonal_block(call, 0, half);
    struct blas_call bottom = diagonal_block(call, half, n - half);
    if (!run_in_halves(&top, mirror) || !run_in_halves(&bottom, mirror))
        return false;
    return call->choices[CHOICE_UPLO] == FILL_LOWER
               ? add_off_diagonal(&bottom, &top, matrix_address(a, half, 0), mirror)
               : add_off_diagonal(&top, &bottom, matrix_address(a, 0, half), mirror);
}

static bool run_symv(const struct blas_call *call)
{
    return run_in_halves(call, OP_T);
}

static bool run_hemv(const struct blas_call *call)
{
    return run_in_halves(call, OP_C);
}

/* clang-format off */
OWN_ROUTINE(symv, "?symv", run_symv, 0, UPLO, N, ALPHA, SQUARE(READS), READ_X, BETA, UPDATE_Y)
OWN_ROUTINE(hemv, "?hemv", run_hemv, 0, UPLO, N, ALPHA, SQUARE(READS), READ_X, BETA, UPDATE_Y)
REALS(V2, symv) COMPLEXES(ONLY_V2, symv) COMPLEXES(V2, hemv)
WITH_BETA(ALL_FOUR,  gbmv, TRANSA, M, N, KL, KU, ALPHA, MATRIX(A, READS, BAND, N), GEMV_X, BETA, GEMV_Y)
WITH_BETA(REALS,     sbmv, UPLO, N, K, ALPHA, BANDED, READ_X, BETA, UPDATE_Y)
WITH_BETA(COMPLEXES, hbmv, UPLO, N, K, ALPHA, BANDED, READ_X, BETA, UPDATE_Y)
WITH_BETA(REALS,     spmv, UPLO, N, ALPHA, PACKED(READS), READ_X, BETA, UPDATE_Y)
WITH_BETA(COMPLEXES, hpmv, UPLO, N, ALPHA, PACKED(READS), READ_X, BETA, UPDATE_Y)

SAME(ALL_FOUR, trmv, UPLO, TRANSA, DIAG, N, SQUARE(READS), UPDATE_X)
SAME(ALL_FOUR, trsv, UPLO, TRANSA, DIAG, N, SQUARE(READS), UPDATE_X)
SAME(ALL_FOUR, tbmv, UPLO, TRANSA, DIAG, N, K, BANDED, UPDATE_X)
SAME(ALL_FOUR, tbsv, UPLO, TRANSA, DIAG, N, K, BANDED, UPDATE_X)
SAME(ALL_FOUR, tpmv, UPLO, TRANSA, DIAG, N, PACKED(READS), UPDATE_X)
SAME(ALL_FOUR, tpsv, UPLO, TRANSA, DIAG, N, PACKED(READS), UPDATE_X)

SAME(REALS,     ger,  M, N, ALPHA, VECTOR(X, READS, M), READ_Y, MATRIX(A, UPDATES, M, N))
SAME(COMPLEXES, geru, M, N, ALPHA, VECTOR(X, READS, M), READ_Y, MATRIX(A, UPDATES, M, N))
SAME(COMPLEXES, gerc, M, N, ALPHA, VECTOR(X, READS, M), READ_Y, MATRIX(A, UPDATES, M, N))
UPDATE(REALS,     syr, 0, UPLO, N, ALPHA, READ_X, SQUARE(UPDATES)) COMPLEXES(ONLY_V2, syr)
UPDATE(COMPLEXES, her, HERMITIAN, UPLO, N, REAL_ALPHA, READ_X, SQUARE(UPDATES))
UPDATE(REALS,     spr, 0, UPLO, N, ALPHA, READ_X, PACKED(UPDATES))
UPDATE(COMPLEXES, hpr, HERMITIAN, UPLO, N, REAL_ALPHA, READ_X, PACKED(UPDATES))
UPDATE(REALS,     syr2, 0, UPLO, N, ALPHA, READ_X, READ_Y, SQUARE(UPDATES))
UPDATE(COMPLEXES, her2, HERMITIAN, UPLO, N, ALPHA, READ_X, READ_Y, SQUARE(UPDATES))
UPDATE(REALS,     spr2, 0, UPLO, N, ALPHA, READ_X, READ_Y, PACKED(UPDATES))
UPDATE(COMPLEXES, hpr2, HERMITIAN, UPLO, N, ALPHA, READ_X, READ_Y, PACKED(UPDATES))

/* BLAS has no complex syr2. */
OWN_ROUTINE(complex_syr2, NULL, run_symmetric_update, 0,
            UPLO, N, ALPHA, READ_X, READ_Y, SQUARE(UPDATES))
TYPED(ONLY_V2, Csyr2, complex_syr2, C_32F) TYPED(ONLY_V2, Zsyr2, complex_syr2, C_64F)

PRODUCT_ROUTINE(gemvBatched, "?gemv", GEMV | LISTS,
                TRANSA, M, N, ALPHA, MATRIX(A, READS, M, N), GEMV_X, BETA, GEMV_Y, BATCH)
PRODUCT_ROUTINE(gemvStridedBatched, "?gemv", GEMV,
                TRANSA, M, N, ALPHA, MATRIX(A, READS, M, N), STRIDE(A),
                GEMV_X, STRIDE(X), BETA, GEMV_Y, STRIDE(Y), BATCH)

#define WITH_HALVES(id)                         \
    ALL_FOUR(BOTH, id)                          \
    BOTH(HSH##id, id, R_16F, R_16F, R_32F)      \
    BOTH(HSS##id, id, R_16F, R_32F, R_32F)      \
    BOTH(TST##id, id, R_16BF, R_16BF, R_32F)    \
    BOTH(TSS##id, id, R_16BF, R_32F, R_32F)
WITH_HALVES(gemvBatched) WITH_HALVES(gemvStridedBatched)

ROUTINE(tpttr, "?tpttr", 0, UPLO, N, PACKED(READS), MATRIX(B, WRITES, N, N))
ROUTINE(trttp, "?trttp", 0, UPLO, N, MATRIX(B, READS, N, N), PACKED(WRITES))
ALL_FOUR(ONE, tpttr) ALL_FOUR(ONE, trttp)
    /* clang-format on */
