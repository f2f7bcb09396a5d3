/* Handles, and what the library says of itself. */
#include "libs/dnn/handle.h"

EXPORTED size_t cudnnGetVersion(void)
{
    return stand_in_version[VERSION_MAJOR] * 10000 + stand_in_version[VERSION_MINOR] * 100 +
           stand_in_version[VERSION_PATCH];
}

/* One soname serves CUDA 12 and 13. cudnn-frontend looks for the runtime by this number. */
EXPORTED size_t cudnnGetCudartVersion(void)
{
    return stand_in_runtime_version;
}

EXPORTED size_t cudnnGetMaxDeviceVersion(void)
{
    return 1210;
}

EXPORTED enum dnn_status cudnnGetProperty(unsigned part, int *value)
{
    REQUIRE(stand_in_get_version_part(part, value), "no such property, or a NULL result");
    return DNN_SUCCESS;
}

/* The sub-libraries are built together with this one, so their versions cannot differ. */
#define VERSION_CHECK(Part)                                  \
    EXPORTED enum dnn_status cudnn##Part##VersionCheck(void) \
    {                                                        \
        return DNN_SUCCESS;                                  \
    }
VERSION_CHECK(Graph)
VERSION_CHECK(Ops)
VERSION_CHECK(Cnn)
VERSION_CHECK(Adv)

EXPORTED enum dnn_status cudnnCreate(struct dnn_handle **handle)
{
    REQUIRE(handle, "the result's address is NULL");
    struct emu_context *context = stand_in_has_device() ? hostwarp_private_context() : NULL;
    REQUIRE_OR(DNN_NOT_INITIALIZED, context, "there is no device");
    if (!(*handle = malloc(sizeof **handle)))
        return DNN_NO_MEMORY;
    **handle = (struct dnn_handle){.context = context};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnDestroy(struct dnn_handle *handle)
{
    if (handle)
        hostwarp_private_wait(handle->context);
    free(handle);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetStream(struct dnn_handle *handle, cudaStream_t stream)
{
    REQUIRE(handle, "the handle is NULL");
    handle->stream = stream;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetStream(struct dnn_handle *handle, cudaStream_t *stream)
{
    REQUIRE(handle && stream, "an argument is NULL");
    *stream = handle->stream;
    return DNN_SUCCESS;
}

/* It tells of overflows in the persistent batch normalization, which cannot happen here. */
EXPORTED enum dnn_status cudnnQueryRuntimeError(struct dnn_handle *handle, enum dnn_status *status,
                                                unsigned mode, void *tag)
{
    enum { BLOCKING = 2 };
    (void)tag;
    REQUIRE(handle && status && mode <= BLOCKING, "an argument is NULL, or there is no such mode");
    if (mode == BLOCKING && cudaStreamSynchronize(handle->stream) != cudaSuccess)
        return DNN_EXECUTION_FAILED_CUDART;
    *status = DNN_SUCCESS;
    return DNN_SUCCESS;
}
