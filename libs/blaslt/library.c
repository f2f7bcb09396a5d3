/* Handles, the choice of an algorithm, and what the library says of itself. There is one algorithm,
 * and it needs no workspace. */
#include "libs/blaslt/matmul.h"
#include "libs/common/openblas.h"

#include <stdlib.h>

struct algorithm {
    uint64_t opaque[8];
};

struct heuristic_result {
    struct algorithm algorithm;
    size_t workspace_size;
    int status;
    float waves;
    int reserved[4];
};

/* No other call looks into a handle, so one of cuBLAS serves them as well. */
struct lt_handle {
    struct emu_context *context; /* in which it was made */
};

EXPORTED int cublasLtCreate(struct lt_handle **handle)
{
    if (!handle)
        return BLAS_INVALID_VALUE;
    if (!stand_in_has_device())
        return BLAS_NOT_INITIALIZED;
    if (!(*handle = malloc(sizeof(**handle))))
        return BLAS_ALLOC_FAILED;
    (*handle)->context = hostwarp_private_context();
    openblas_watch_exit();
    return BLAS_SUCCESS;
}

EXPORTED int cublasLtDestroy(struct lt_handle *handle)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    hostwarp_private_wait(handle->context);
    free(handle);
    return BLAS_SUCCESS;
}

static int try_algorithm(const char *function, const struct matmul_desc *desc,
                         const struct layout *a, const struct layout *b, const struct layout *c,
                         const struct layout *d, struct heuristic_result *result)
{
    struct matmul matmul;
    int status = matmul_describe(&matmul, function, desc, a, b, c, d);
    *result = (struct heuristic_result){.status = status, .waves = 1};
    return status;
}

EXPORTED int cublasLtMatmulAlgoGetHeuristic(const void *handle, const struct matmul_desc *desc,
                                            const struct layout *a, const struct layout *b,
                                            const struct layout *c, const struct layout *d,
                                            const struct preference *preference, int wanted,
                                            struct heuristic_result *results, int *found)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!preference || wanted <= 0 || !results || !found)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "NULL, or no room for a result");
    int status = try_algorithm(__func__, desc, a, b, c, d, results);
    *found = status == BLAS_SUCCESS;
    return status;
}

EXPORTED int cublasLtMatmulAlgoCheck(const void *handle, const struct matmul_desc *desc,
                                     const struct layout *a, const struct layout *b,
                                     const struct layout *c, const struct layout *d,
                                     const struct algorithm *algorithm,
                                     struct heuristic_result *result)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!algorithm || !result)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "the algorithm or the result is NULL");
    struct algorithm kept = result->algorithm;
    int status = try_algorithm(__func__, desc, a, b, c, d, result);
    result->algorithm = kept;
    return status;
}

EXPORTED size_t cublasLtGetVersion(void)
{
    return blas_version();
}

EXPORTED size_t cublasLtGetCudartVersion(void)
{
    return stand_in_runtime_version;
}

EXPORTED int cublasLtGetProperty(unsigned part, int *value)
{
    return stand_in_get_version_part(part, value) ? BLAS_SUCCESS : BLAS_INVALID_VALUE;
}

EXPORTED const char *cublasLtGetStatusName(enum blas_status status)
{
    return blas_status_name(status);
}

EXPORTED const char *cublasLtGetStatusString(enum blas_status status)
{
    return blas_status_text(status);
}
