/* The general matrix product in all its forms. */
#include "libs/blas/compute.h"
#include "libs/blas/rows.h"

#include <stdlib.h>

/* With half-precision sums, a GPU rounds the product before it scales it, and may overflow. */
static bool run_with_half_sums(const struct blas_call *call)
{
    const struct matrix *c = &call->operands[C].matrix;
    struct blas_call plain = *call;
    struct matrix *sums = &plain.operands[C].matrix;
    *sums = matrix_allocate(call->type, c->rows, c->columns);
    blas_set_scalar(&plain, SCALAR_ALPHA, 1);
    blas_set_scalar(&plain, SCALAR_BETA, 0);
    bool done = sums->data && blas_run_product(&plain);
    double alpha = creal(blas_scalar(call, SCALAR_ALPHA));
    double beta = creal(blas_scalar(call, SCALAR_BETA));
    for (int64_t j = 0; done && j < c->columns; j++) {
        for (int64_t i = 0; i < c->rows; i++) {
            double sum = creal(number_round(R_16F, matrix_get(sums, i, j)));
            matrix_set(c, i, j, alpha * sum + (beta != 0 ? beta * creal(matrix_get(c, i, j)) : 0));
        }
    }
    free(sums->data);
    return done;
}

static bool run_gemm(const struct blas_call *call)
{
    return call->execution_type == R_16F ? run_with_half_sums(call) : blas_run_product(call);
}

/* clang-format off */
#define GEMM(after_address, after_step)                                                      \
    TRANSA, TRANSB, M, N, K, ALPHA,                                                          \
    MATRIX_AT(A, READS, M, K, TRANSA), after_address(A) STEP(A), after_step(A)               \
    MATRIX_AT(B, READS, K, N, TRANSB), after_address(B) STEP(B), after_step(B) BETA,         \
    MATRIX_AT(C, UPDATES, M, N, NONE), after_address(C) STEP(C), after_step(C)
#define GEMM_ROUTINE(id, traits, ...) \
    OWN_ROUTINE(id, "?gemm", run_gemm, SUMS_OVER_K | (traits), __VA_ARGS__)
#define NOTHING(slot)
#define ITS_TYPE(slot) TYPE(slot),
#define ITS_STRIDE(slot) STRIDE(slot),

GEMM_ROUTINE(gemm, 0, GEMM(NOTHING, NOTHING))
GEMM_ROUTINE(gemmBatched, LISTS, GEMM(NOTHING, NOTHING) BATCH)
GEMM_ROUTINE(gemmStridedBatched, 0, GEMM(NOTHING, ITS_STRIDE) BATCH)
GEMM_ROUTINE(gemmEx, PRODUCT, GEMM(ITS_TYPE, NOTHING))
GEMM_ROUTINE(GemmEx, PRODUCT, GEMM(ITS_TYPE, NOTHING) COMPUTE_TYPE, ALGORITHM)
GEMM_ROUTINE(GemmBatchedEx, PRODUCT | LISTS,
             GEMM(ITS_TYPE, NOTHING) BATCH, COMPUTE_TYPE, ALGORITHM)
GEMM_ROUTINE(GemmStridedBatchedEx, PRODUCT,
             GEMM(ITS_TYPE, ITS_STRIDE) BATCH, COMPUTE_TYPE, ALGORITHM)

ALL_FOUR(V2_XT, gemm) ALL_FOUR(BOTH, gemmBatched) ALL_FOUR(BOTH, gemmStridedBatched)
TYPED(BOTH, Hgemm, gemm, R_16F)
TYPED(BOTH, HgemmBatched, gemmBatched, R_16F)
TYPED(BOTH, HgemmStridedBatched, gemmStridedBatched, R_16F)
TYPED(BOTH, SgemmEx, gemmEx, R_32F)
TYPED(BOTH, CgemmEx, gemmEx, C_32F)
UNTYPED(GemmEx, GemmEx)
UNTYPED(GemmBatchedEx, GemmBatchedEx)
UNTYPED(GemmStridedBatchedEx, GemmStridedBatchedEx)

/* Three real products in place of four are a matter of speed. */
TYPED(BOTH, Cgemm3m, gemm, C_32F)
TYPED(BOTH, Zgemm3m, gemm, C_64F)
TYPED(BOTH, Cgemm3mEx, gemmEx, C_32F)
TYPED(BOTH, Cgemm3mBatched, gemmBatched, C_32F)
TYPED(BOTH, Cgemm3mStridedBatched, gemmStridedBatched, C_32F)
    /* clang-format on */

    /* ---- Groups of batches ---- */

    struct groups {
    const char *name;
    enum interface interface;
    const int *transa, *transb;
    const void *m, *n, *k, *lda, *ldb, *ldc, *sizes;
    const char *alpha, *beta;
    void *const *a, *const *b, *const *c;
    enum number_type a_type, b_type, c_type;
    int compute_type;
    int64_t count;
};

static int enter_group(const char *name, const struct blas_handle *handle, ...)
{
    struct blas_entry entry = {name, &routine_GemmBatchedEx, SIZES_64, {NO_TYPE, NO_TYPE, NO_TYPE}};
    va_list list;
    va_start(list, handle);
    int status = blas_enter(&entry, handle, list);
    va_end(list);
    return status;
}

static int multiply_groups(const struct blas_handle *handle, const struct groups *g)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (g->count < 0 || (g->count && !(g->transa && g->transb && g->m && g->n && g->k && g->lda &&
                                       g->ldb && g->ldc && g->sizes && g->alpha && g->beta)))
        return stand_in_refuse(BLAS_INVALID_VALUE, g->name, "a list is NULL or the count negative");
    if (handle->pointer_mode != POINTER_MODE_HOST)
        return stand_in_refuse(BLAS_NOT_SUPPORTED, g->name, "its scalars must be on the host");
    size_t scalar_size = number_size(
        compute_scale_type(compute_accumulator(g->compute_type), g->a_type, g->b_type, g->c_type));
    int status = BLAS_SUCCESS;
#define ITS(list) \
    (g->interface == SIZES_64 ? ((const int64_t *)(list))[i] : ((const int *)(list))[i])
    for (int64_t i = 0, first = 0; i < g->count && !status; first += ITS(g->sizes), i++) {
        status = enter_group(
            g->name, handle, (int64_t)g->transa[i], (int64_t)g->transb[i], ITS(g->m), ITS(g->n),
            ITS(g->k), g->alpha + i * scalar_size, g->a + first, (int64_t)g->a_type, ITS(g->lda),
            g->b + first, (int64_t)g->b_type, ITS(g->ldb), g->beta + i * scalar_size, g->c + first,
            (int64_t)g->c_type, ITS(g->ldc), ITS(g->sizes), (int64_t)g->compute_type, (int64_t)0);
    }
    return status;
}

#define GROUPED_START                                                                      \
    const struct blas_handle *handle, const int *transa, const int *transb, const void *m, \
        const void *n, const void *k, const char *alpha
#define MULTIPLY_GROUPS(interface, ...)                                                           \
    multiply_groups(handle,                                                                       \
                    &(struct groups){__func__, interface, transa, transb, m, n, k, lda, ldb, ldc, \
                                     sizes, alpha, beta, a, b, c, __VA_ARGS__, count})
#define GROUPED_IN(name, interface, integer, type, compute_type)                          \
    EXPORTED int name(GROUPED_START, void *const *a, const void *lda, void *const *b,     \
                      const void *ldb, const char *beta, void *const *c, const void *ldc, \
                      integer count, const void *sizes)                                   \
    {                                                                                     \
        return MULTIPLY_GROUPS(interface, type, type, type, compute_type);                \
    }
#define GROUPED(suffix, interface, integer)                                                     \
    GROUPED_IN(cublasSgemmGroupedBatched##suffix, interface, integer, R_32F, COMPUTE_32F)       \
    GROUPED_IN(cublasDgemmGroupedBatched##suffix, interface, integer, R_64F, COMPUTE_64F)       \
    EXPORTED int cublasGemmGroupedBatchedEx##suffix(                                            \
        GROUPED_START, void *const *a, int a_type, const void *lda, void *const *b, int b_type, \
        const void *ldb, const char *beta, void *const *c, int c_type, const void *ldc,         \
        integer count, const void *sizes, int compute_type)                                     \
    {                                                                                           \
        return MULTIPLY_GROUPS(interface, a_type, b_type, c_type, compute_type);                \
    }

GROUPED(, SIZES_32, int)
GROUPED(_64, SIZES_64, int64_t)
