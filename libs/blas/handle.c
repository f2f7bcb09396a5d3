/* Handles and their settings, and what the library says of itself. */
#include "libs/blas/handle.h"

#include "libs/blas/status.h"
#include "libs/common/openblas.h"

#include <stdlib.h>

EXPORTED int cublasCreate_v2(struct blas_handle **handle)
{
    if (!handle)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "handle is NULL");
    if (!stand_in_has_device())
        return BLAS_NOT_INITIALIZED;
    if (!(*handle = malloc(sizeof(**handle))))
        return BLAS_ALLOC_FAILED;
    **handle = (struct blas_handle){.context = hostwarp_private_context(), .block_size = 1024};
    openblas_watch_exit();
    return BLAS_SUCCESS;
}

EXPORTED int cublasDestroy_v2(struct blas_handle *handle)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    hostwarp_private_wait(handle->context);
    free(handle);
    return BLAS_SUCCESS;
}

#define SETTING(set, get, type, member, is_valid)                                       \
    EXPORTED int set(struct blas_handle *handle, type value)                            \
    {                                                                                   \
        if (!handle)                                                                    \
            return BLAS_NOT_INITIALIZED;                                                \
        if (!(is_valid))                                                                \
            return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "unknown " #member);   \
        handle->member = value;                                                         \
        return BLAS_SUCCESS;                                                            \
    }                                                                                   \
    EXPORTED int get(const struct blas_handle *handle, type *value)                     \
    {                                                                                   \
        if (!handle)                                                                    \
            return BLAS_NOT_INITIALIZED;                                                \
        if (!value)                                                                     \
            return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "the result is NULL"); \
        *value = handle->member;                                                        \
        return BLAS_SUCCESS;                                                            \
    }

/* One mode in the low three bits, and two flags. */
static bool is_math_mode(unsigned value)
{
    return value < 32 && value % 8 <= 4;
}

SETTING(cublasSetStream_v2, cublasGetStream_v2, cudaStream_t, stream, true)
SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, int, pointer_mode, (unsigned)value <= 1)
SETTING(cublasSetAtomicsMode, cublasGetAtomicsMode, int, atomics_mode, (unsigned)value <= 1)
SETTING(cublasSetMathMode, cublasGetMathMode, int, math_mode, is_math_mode(value))
SETTING(cublasSetSmCountTarget, cublasGetSmCountTarget, int, sm_count_target,
        value >= 0 && value <= stand_in_device_attribute(cudaDevAttrMultiProcessorCount))
SETTING(cublasSetEmulationStrategy, cublasGetEmulationStrategy, int, emulation_strategy,
        (unsigned)value <= 2)
SETTING(cublasSetEnvironmentMode, cublasGetEnvironmentMode, int, environment_mode,
        (unsigned)value <= 1)
SETTING(cublasXtSetBlockDim, cublasXtGetBlockDim, int, block_size, value > 0)
SETTING(cublasXtSetPinningMemMode, cublasXtGetPinningMemMode, int, pinning_mode,
        (unsigned)value <= 1)

/* Our scratch memory is the host's, so the workspace goes unused. NVIDIA's library takes any
 * address for it, though its manual says otherwise. */
EXPORTED int cublasSetWorkspace_v2(const struct blas_handle *handle)
{
    return handle ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

EXPORTED int cublasXtCreate(struct blas_handle **handle)
{
    return cublasCreate_v2(handle);
}

EXPORTED int cublasXtDestroy(struct blas_handle *handle)
{
    return cublasDestroy_v2(handle);
}

/* All devices share the same processors, so the choice changes nothing. */
EXPORTED int cublasXtDeviceSelect(const struct blas_handle *handle, int count, const int *devices)
{
    int present = 0;
    if (!handle || cudaGetDeviceCount(&present) != cudaSuccess)
        return BLAS_NOT_INITIALIZED;
    bool valid = count > 0 && devices;
    for (int i = 0; valid && i < count; i++)
        valid = devices[i] >= 0 && devices[i] < present;
    return valid ? BLAS_SUCCESS : stand_in_refuse(BLAS_INVALID_VALUE, __func__, "no such device");
}

EXPORTED int cublasGetVersion_v2(const struct blas_handle *handle, int *version)
{
    (void)handle;
    if (!version)
        return BLAS_INVALID_VALUE;
    *version = blas_version();
    return BLAS_SUCCESS;
}

EXPORTED int cublasGetProperty(unsigned part, int *value)
{
    return stand_in_get_version_part(part, value) ? BLAS_SUCCESS : BLAS_INVALID_VALUE;
}

EXPORTED size_t cublasGetCudartVersion(void)
{
    return stand_in_runtime_version;
}

EXPORTED const char *cublasGetStatusName(enum blas_status status)
{
    return blas_status_name(status);
}

EXPORTED const char *cublasGetStatusString(enum blas_status status)
{
    return blas_status_text(status);
}
