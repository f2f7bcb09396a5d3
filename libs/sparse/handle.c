/* Handles, the legacy routines' matrix descriptors, and what the library says of itself. */
#include "libs/sparse/handle.h"

#include "libs/sparse/mat_descr.h"

#include <stdlib.h>

EXPORTED int cusparseCreate(struct sparse_handle **handle)
{
    const char *name = __func__;
    REQUIRE(handle);
    DEMAND(stand_in_has_device(), SPARSE_NOT_INITIALIZED);
    DEMAND(*handle = calloc(1, sizeof(**handle)), SPARSE_ALLOC_FAILED);
    (*handle)->context = hostwarp_private_context();
    return SPARSE_SUCCESS;
}

/* Queued work holds nothing of the handle, so there is no need to wait for it. */
EXPORTED int cusparseDestroy(struct sparse_handle *handle)
{
    free(handle);
    return SPARSE_SUCCESS;
}

#define HANDLE_SETTING(setting, type, member, is_valid)                                 \
    EXPORTED int cusparseSet##setting(struct sparse_handle *handle, type value)         \
    {                                                                                   \
        const char *name = __func__;                                                    \
        REQUIRE(handle && (is_valid));                                                  \
        handle->member = value;                                                         \
        return SPARSE_SUCCESS;                                                          \
    }                                                                                   \
    EXPORTED int cusparseGet##setting(const struct sparse_handle *handle, type *result) \
    {                                                                                   \
        const char *name = __func__;                                                    \
        REQUIRE(handle &&result);                                                       \
        *result = handle->member;                                                       \
        return SPARSE_SUCCESS;                                                          \
    }

HANDLE_SETTING(Stream, cudaStream_t, stream, true)
HANDLE_SETTING(PointerMode, int, scalars_on_device, (unsigned)value <= 1)

EXPORTED int cusparseCreateMatDescr(struct mat_descr **descr)
{
    const char *name = __func__;
    REQUIRE(descr);
    return (*descr = calloc(1, sizeof(**descr))) ? SPARSE_SUCCESS : SPARSE_ALLOC_FAILED;
}

EXPORTED int cusparseDestroyMatDescr(struct mat_descr *descr)
{
    free(descr);
    return SPARSE_SUCCESS;
}

#define MATRIX_SETTING(setting, member, last)                                     \
    EXPORTED int cusparseSetMat##setting(struct mat_descr *descr, unsigned value) \
    {                                                                             \
        const char *name = __func__;                                              \
        DEMAND(descr, SPARSE_NOT_INITIALIZED);                                    \
        REQUIRE(value <= (last));                                                 \
        descr->member = (int)value;                                               \
        return SPARSE_SUCCESS;                                                    \
    }                                                                             \
    EXPORTED int cusparseGetMat##setting(const struct mat_descr *descr)           \
    {                                                                             \
        return descr ? descr->member : -1;                                        \
    }

MATRIX_SETTING(Type, type, MATRIX_TRIANGULAR)
MATRIX_SETTING(FillMode, fill, MATRIX_FILL_UPPER)
MATRIX_SETTING(DiagType, diagonal, MATRIX_UNIT)
MATRIX_SETTING(IndexBase, base, 1)

EXPORTED int cusparseGetVersion(const struct sparse_handle *handle, int *version)
{
    const char *name = __func__;
    REQUIRE(handle && version);
    *version = stand_in_version[VERSION_MAJOR] * 1000 + stand_in_version[VERSION_MINOR] * 100 +
               stand_in_version[VERSION_PATCH];
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseGetProperty(unsigned part, int *value)
{
    return stand_in_get_version_part(part, value) ? SPARSE_SUCCESS : SPARSE_INVALID_VALUE;
}

static const char *describe(unsigned status, bool by_name)
{
    static const char *const words[][2] = {
#define STATUS(name, code, text) [code] = {text, "CUSPARSE_STATUS_" #name},
        SPARSE_STATUSES(STATUS)
#undef STATUS
    };
    return status < sizeof words / sizeof *words ? words[status][by_name]
                                                 : "unrecognized error code";
}

EXPORTED const char *cusparseGetErrorName(unsigned status)
{
    return describe(status, true);
}

EXPORTED const char *cusparseGetErrorString(unsigned status)
{
    return describe(status, false);
}
