/* Matrix-matrix routines other than gemm. */
#include "libs/blas/long_sum.h"
#include "libs/blas/rows.h"

#include <stdlib.h>
#include <sys/param.h>

/* For an alpha of 0 or NaN OpenBLAS stores zeros, where a GPU multiplies. */
static bool run_trsm(const struct blas_call *call)
{
    double complex alpha = blas_scalar(call, SCALAR_ALPHA);
    if (alpha != 0 && !number_is_nan(alpha))
        return blas_run_fortran(call);
    matrix_scale(&call->operands[B].matrix, WHOLE_MATRIX, alpha);
    return true;
}

/* cuBLAS's trmm writes to a third matrix. OpenBLAS ignores the arguments for that. */
static bool run_trmm(const struct blas_call *call)
{
    struct blas_call in_place = *call;
    const struct matrix *b = &call->operands[B].matrix, *c = &call->operands[C].matrix;
    if (b->data != c->data)
        matrix_copy(c, b);
    in_place.operands[B] = call->operands[C];
    double complex alpha = blas_scalar(call, SCALAR_ALPHA);
    if (alpha == 0 || number_is_nan(alpha)) {
        matrix_scale(c, WHOLE_MATRIX, alpha);
        blas_set_scalar(&in_place, SCALAR_ALPHA, 1);
    }
    return blas_run_fortran(&in_place);
}

/* syrkx and herkx: a general product, of which one triangle is kept. */
static bool run_triangle_of_product(const struct blas_call *call)
{
    const struct matrix *c = &call->operands[C].matrix;
    bool hermitian = call->routine->traits & HERMITIAN;
    bool plain = call->choices[CHOICE_TRANSA] == OP_N;
    const char *flipped = hermitian ? "C" : "T";
    struct plain_product factors = {
        .gemm = call->function,
        .a = call->operands[A].matrix,
        .b = call->operands[B].matrix,
        .op_a = plain ? "N" : flipped,
        .op_b = plain ? flipped : "N",
        .alpha = blas_scalar(call, SCALAR_ALPHA),
    };
    struct matrix product = matrix_allocate(call->type, c->rows, c->columns);
    if (!product.data || !long_sum_multiply(&factors, call->sizes[SIZE_K], &product)) {
        free(product.data);
        return false;
    }
    double complex beta = blas_scalar(call, SCALAR_BETA);
    bool lower = call->choices[CHOICE_UPLO] == FILL_LOWER;
    for (int64_t j = 0; j < c->columns; j++) {
        for (int64_t i = lower ? j : 0; i < (lower ? c->rows : j + 1); i++) {
            double complex sum =
                matrix_get(&product, i, j) + (beta != 0 ? beta * matrix_get(c, i, j) : 0);
            matrix_set(c, i, j, hermitian && i == j ? creal(sum) : sum);
        }
    }
    free(product.data);
    return true;
}

static double complex scaled_element(double complex factor, const struct matrix *matrix, int op,
                                     int64_t row, int64_t column)
{
    if (factor == 0)
        return 0;
    double complex value =
        op == OP_N ? matrix_get(matrix, row, column) : matrix_get(matrix, column, row);
    value = op == OP_C ? conj(value) : value;
    return cimag(factor) == 0 ? creal(factor) * value : factor * value;
}

static bool run_geam(const struct blas_call *call)
{
    enum { BAND = 32 }; /* rows at a time, so that a transposed operand stays in the cache */
    const struct matrix *a = &call->operands[A].matrix, *b = &call->operands[B].matrix;
    const struct matrix *c = &call->operands[C].matrix;
    double complex alpha = blas_scalar(call, SCALAR_ALPHA), beta = blas_scalar(call, SCALAR_BETA);
    int transa = call->choices[CHOICE_TRANSA], transb = call->choices[CHOICE_TRANSB];
    int64_t band = transa == OP_N && transb == OP_N ? c->rows : BAND;
    for (int64_t top = 0; top < c->rows; top += band) {
        for (int64_t j = 0; j < c->columns; j++) {
            for (int64_t i = top; i < MIN(top + band, c->rows); i++)
                matrix_set(c, i, j,
                           scaled_element(alpha, a, transa, i, j) +
                               scaled_element(beta, b, transb, i, j));
        }
    }
    return true;
}

static bool overlaps_badly(const struct blas_call *call, enum operand_slot slot, enum choice op)
{
    const struct matrix *source = &call->operands[slot].matrix, *c = &call->operands[C].matrix;
    return source->data == c->data && (call->choices[op] != OP_N || source->step != c->step);
}

static int check_geam(const struct blas_call *call, int status)
{
    if (!status &&
        (overlaps_badly(call, A, CHOICE_TRANSA) || overlaps_badly(call, B, CHOICE_TRANSB)))
        return stand_in_refuse(BLAS_INVALID_VALUE, call->op.name,
                               "C is an operand of another layout");
    return status;
}

static bool run_dgmm(const struct blas_call *call)
{
    const struct matrix *a = &call->operands[A].matrix, *c = &call->operands[C].matrix;
    bool left = call->choices[CHOICE_SIDE] == SIDE_LEFT;
    for (int64_t j = 0; j < c->columns; j++) {
        for (int64_t i = 0; i < c->rows; i++)
            matrix_set(c, i, j, matrix_get(a, i, j) * vector_get(&call->operands[X], left ? i : j));
    }
    return true;
}

/* clang-format off */
#define SIDED_A  MATRIX(A, READS, SIDED, SIDED)
#define RANK_A   OP_MATRIX(A, N, K, TRANSA)
#define RANK_B   OP_MATRIX(B, N, K, TRANSA)
#define SQUARE_C MATRIX(C, UPDATES, N, N)
#define READ_B   MATRIX(B, READS, M, N)
#define UPDATE_B MATRIX(B, UPDATES, M, N)
#define UPDATE_C MATRIX(C, UPDATES, M, N)
#define WRITE_C  MATRIX(C, WRITES, M, N)
#define SYM_K    (SUMS_OVER_K | SYMMETRIC)
#define HER_K    (SUMS_OVER_K | HERMITIAN)

/* A routine with cuBLAS's name in OpenBLAS, in these precisions. */
#define SAME(precisions, id, ...) PRODUCT_ROUTINE(id, "?" #id, __VA_ARGS__) precisions(V2_XT, id)

SAME(ALL_FOUR,  symm,  0, SIDE, UPLO, M, N, ALPHA, SIDED_A, READ_B, BETA, UPDATE_C)
SAME(COMPLEXES, hemm,  0, SIDE, UPLO, M, N, ALPHA, SIDED_A, READ_B, BETA, UPDATE_C)
SAME(ALL_FOUR,  syrk,  SYM_K, UPLO, TRANSA, N, K, ALPHA, RANK_A, BETA, SQUARE_C)
SAME(COMPLEXES, herk,  HER_K, UPLO, TRANSA, N, K, REAL_ALPHA, RANK_A, REAL_BETA, SQUARE_C)
SAME(ALL_FOUR,  syr2k, SYM_K, UPLO, TRANSA, N, K, ALPHA, RANK_A, RANK_B, BETA, SQUARE_C)
SAME(COMPLEXES, her2k, HER_K, UPLO, TRANSA, N, K, ALPHA, RANK_A, RANK_B, REAL_BETA, SQUARE_C)

#define TRSM SIDE, UPLO, TRANSA, DIAG, M, N, ALPHA, SIDED_A, UPDATE_B
OWN_ROUTINE(trsm, "?trsm", run_trsm, 0, TRSM)
OWN_ROUTINE(trsmBatched, "?trsm", run_trsm, LISTS, TRSM, BATCH)
OWN_ROUTINE(trmm, "?trmm", run_trmm, READS_DESPITE_ZERO,
            SIDE, UPLO, TRANSA, DIAG, M, N, ALPHA, SIDED_A, READ_B, WRITE_C)
OWN_ROUTINE(syrkx, "?gemm", run_triangle_of_product, SYM_K,
            UPLO, TRANSA, N, K, ALPHA, RANK_A, RANK_B, BETA, SQUARE_C)
OWN_ROUTINE(herkx, "?gemm", run_triangle_of_product, HER_K,
            UPLO, TRANSA, N, K, ALPHA, RANK_A, RANK_B, REAL_BETA, SQUARE_C)
OWN_ROUTINE(dgmm, NULL, run_dgmm, ANY_INCREMENT,
            SIDE, M, N, MATRIX(A, READS, M, N), VECTOR(X, READS, SIDED), WRITE_C)
CHECKED_ROUTINE(geam, NULL, run_geam, check_geam, BETA_SCALES_B, TRANSA, TRANSB, M, N,
                ALPHA, OP_MATRIX(A, M, N, TRANSA), BETA, OP_MATRIX(B, M, N, TRANSB), WRITE_C)
ALL_FOUR(BOTH, trsmBatched) ALL_FOUR(V2_XT, trmm) ALL_FOUR(BOTH_XT, syrkx) COMPLEXES(BOTH_XT, herkx)
ALL_FOUR(V2_XT, trsm) ALL_FOUR(BOTH, dgmm) ALL_FOUR(BOTH, geam)

#define RANK_EX(alpha, beta) UPLO, TRANSA, N, K, \
    alpha, MATRIX_AT(A, READS, N, K, TRANSA), TYPE(A), STEP(A), \
    beta, MATRIX_AT(C, UPDATES, N, N, NONE), TYPE(C), STEP(C)
PRODUCT_ROUTINE(syrkEx, "?syrk", PRODUCT | SYM_K, RANK_EX(ALPHA, BETA))
PRODUCT_ROUTINE(herkEx, "?herk", PRODUCT | HER_K, RANK_EX(REAL_ALPHA, REAL_BETA))
TYPED(BOTH, CsyrkEx, syrkEx, C_32F) TYPED(BOTH, Csyrk3mEx, syrkEx, C_32F)
TYPED(BOTH, CherkEx, herkEx, C_32F) TYPED(BOTH, Cherk3mEx, herkEx, C_32F)
    /* clang-format on */
