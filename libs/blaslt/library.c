/* Handles, and what the library says of itself. */
#include "libs/blas/status.h"
#include "libs/common/openblas.h"

#include <stdlib.h>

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
