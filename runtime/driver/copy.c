/* The driver's copies, in the runtime's terms. */
#include "runtime/driver/api.h"
#include "runtime/resolve.h"

enum status impl_cuMemcpy(struct call *call, void *to, const void *from, size_t size)
{
    return impl_cudaMemcpy(call, to, from, size, cudaMemcpyDefault);
}

enum status impl_cuMemcpyAsync(struct call *call, void *to, const void *from, size_t size,
                               cudaStream_t stream)
{
    return impl_cudaMemcpyAsync(call, to, from, size, cudaMemcpyDefault, stream);
}

enum status impl_cuMemcpyHtoD_v2(struct call *call, void *to, const void *from, size_t size)
{
    return impl_cudaMemcpy(call, to, from, size, cudaMemcpyHostToDevice);
}

enum status impl_cuMemcpyHtoDAsync_v2(struct call *call, void *to, const void *from, size_t size,
                                      cudaStream_t stream)
{
    return impl_cudaMemcpyAsync(call, to, from, size, cudaMemcpyHostToDevice, stream);
}

enum status impl_cuMemcpyDtoH_v2(struct call *call, void *to, const void *from, size_t size)
{
    return impl_cudaMemcpy(call, to, from, size, cudaMemcpyDeviceToHost);
}

enum status impl_cuMemcpyDtoHAsync_v2(struct call *call, void *to, const void *from, size_t size,
                                      cudaStream_t stream)
{
    return impl_cudaMemcpyAsync(call, to, from, size, cudaMemcpyDeviceToHost, stream);
}

enum status impl_cuMemcpyDtoD_v2(struct call *call, void *to, const void *from, size_t size)
{
    return impl_cudaMemcpy(call, to, from, size, cudaMemcpyDeviceToDevice);
}

enum status impl_cuMemcpyDtoDAsync_v2(struct call *call, void *to, const void *from, size_t size,
                                      cudaStream_t stream)
{
    return impl_cudaMemcpyAsync(call, to, from, size, cudaMemcpyDeviceToDevice, stream);
}

/* ---- Arrays of one dimension ---- */

enum status impl_cuMemcpyHtoA_v2(struct call *call, cudaArray_t to, size_t offset, const void *from,
                                 size_t size)
{
    return impl_cudaMemcpyToArray(call, to, offset, 0, from, size, cudaMemcpyDefault);
}

enum status impl_cuMemcpyHtoAAsync_v2(struct call *call, cudaArray_t to, size_t offset,
                                      const void *from, size_t size, cudaStream_t stream)
{
    return impl_cudaMemcpyToArrayAsync(call, to, offset, 0, from, size, cudaMemcpyDefault, stream);
}

enum status impl_cuMemcpyAtoH_v2(struct call *call, void *to, cudaArray_t from, size_t offset,
                                 size_t size)
{
    return impl_cudaMemcpyFromArray(call, to, from, offset, 0, size, cudaMemcpyDefault);
}

enum status impl_cuMemcpyAtoHAsync_v2(struct call *call, void *to, cudaArray_t from, size_t offset,
                                      size_t size, cudaStream_t stream)
{
    return impl_cudaMemcpyFromArrayAsync(call, to, from, offset, 0, size, cudaMemcpyDefault,
                                         stream);
}

enum status impl_cuMemcpyAtoA_v2(struct call *call, cudaArray_t to, size_t to_offset,
                                 cudaArray_t from, size_t from_offset, size_t size)
{
    return impl_cudaMemcpyArrayToArray(call, to, to_offset, 0, from, from_offset, 0, size,
                                       cudaMemcpyDeviceToDevice);
}

/* ---- Two and three dimensions ---- */

/* `array` and `volume` come in with all that the caller gave, and keep what the type uses. */
static enum status import_side(const CUDA_MEMCPY3D *given, CUmemorytype type, void *host,
                               cudaArray_t *array, struct cudaPitchedPtr *volume, struct cudaPos at)
{
    if (type < CU_MEMORYTYPE_HOST || type > CU_MEMORYTYPE_UNIFIED)
        return refuse(ST_INVALID_VALUE, "there is no type of memory %d", type);
    if (type == CU_MEMORYTYPE_ARRAY) {
        *volume = (struct cudaPitchedPtr){0};
        return ST_OK;
    }
    *array = NULL;
    volume->ptr = type == CU_MEMORYTYPE_HOST ? host : volume->ptr;
    bool has_slices = given->Depth > 1 || at.z;
    if (!volume->pitch && (has_slices || given->Height > 1 || at.y))
        volume->pitch = given->WidthInBytes;
    if (!volume->ysize && has_slices)
        volume->ysize = given->Height;
    return ST_OK;
}

static enum cudaMemcpyKind direction(CUmemorytype to, CUmemorytype from)
{
    if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (to == CU_MEMORYTYPE_HOST)
        return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyDeviceToHost;
    return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice;
}

enum status driver_copy_import(const CUDA_MEMCPY3D *given, struct cudaMemcpy3DParms *copy)
{
    REQUIRE(given && !given->srcLOD && !given->dstLOD);
    *copy = (struct cudaMemcpy3DParms){
        .srcArray = given->srcArray,
        .srcPos = {given->srcXInBytes, given->srcY, given->srcZ},
        .srcPtr = {given->srcDevice, given->srcPitch, given->WidthInBytes, given->srcHeight},
        .dstArray = given->dstArray,
        .dstPos = {given->dstXInBytes, given->dstY, given->dstZ},
        .dstPtr = {given->dstDevice, given->dstPitch, given->WidthInBytes, given->dstHeight},
        .extent = {given->WidthInBytes, given->Height, given->Depth},
        .kind = direction(given->dstMemoryType, given->srcMemoryType),
    };
    TRY(import_side(given, given->srcMemoryType, given->srcHost, &copy->srcArray, &copy->srcPtr,
                    copy->srcPos));
    return import_side(given, given->dstMemoryType, given->dstHost, &copy->dstArray, &copy->dstPtr,
                       copy->dstPos);
}

static CUmemorytype type_of(cudaArray_t array, enum cudaMemcpyKind kind,
                            enum cudaMemcpyKind with_host)
{
    if (array)
        return CU_MEMORYTYPE_ARRAY;
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    return kind == cudaMemcpyHostToHost || kind == with_host ? CU_MEMORYTYPE_HOST
                                                             : CU_MEMORYTYPE_DEVICE;
}

void driver_copy_export(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *given)
{
    *given = (CUDA_MEMCPY3D){
        .srcXInBytes = copy->srcPos.x,
        .srcY = copy->srcPos.y,
        .srcZ = copy->srcPos.z,
        .srcMemoryType = type_of(copy->srcArray, copy->kind, cudaMemcpyHostToDevice),
        .srcArray = copy->srcArray,
        .srcPitch = copy->srcPtr.pitch,
        .srcHeight = copy->srcPtr.ysize,
        .dstXInBytes = copy->dstPos.x,
        .dstY = copy->dstPos.y,
        .dstZ = copy->dstPos.z,
        .dstMemoryType = type_of(copy->dstArray, copy->kind, cudaMemcpyDeviceToHost),
        .dstArray = copy->dstArray,
        .dstPitch = copy->dstPtr.pitch,
        .dstHeight = copy->dstPtr.ysize,
        .WidthInBytes = copy->extent.width,
        .Height = copy->extent.height,
        .Depth = copy->extent.depth,
    };
    *(given->srcMemoryType == CU_MEMORYTYPE_HOST ? &given->srcHost : &given->srcDevice) =
        copy->srcPtr.ptr;
    *(given->dstMemoryType == CU_MEMORYTYPE_HOST ? &given->dstHost : &given->dstDevice) =
        copy->dstPtr.ptr;
}

enum status impl_cuMemcpy3D_v2(struct call *call, const CUDA_MEMCPY3D *given)
{
    struct cudaMemcpy3DParms copy;
    TRY(driver_copy_import(given, &copy));
    return impl_cudaMemcpy3D(call, &copy);
}

enum status impl_cuMemcpy3DAsync_v2(struct call *call, const CUDA_MEMCPY3D *given,
                                    cudaStream_t stream)
{
    struct cudaMemcpy3DParms copy;
    TRY(driver_copy_import(given, &copy));
    return impl_cudaMemcpy3DAsync(call, &copy, stream);
}

static CUDA_MEMCPY3D one_slice(const CUDA_MEMCPY2D *flat)
{
    return (CUDA_MEMCPY3D){
        .srcXInBytes = flat->srcXInBytes,
        .srcY = flat->srcY,
        .srcMemoryType = flat->srcMemoryType,
        .srcHost = flat->srcHost,
        .srcDevice = flat->srcDevice,
        .srcArray = flat->srcArray,
        .srcPitch = flat->srcPitch,
        .dstXInBytes = flat->dstXInBytes,
        .dstY = flat->dstY,
        .dstMemoryType = flat->dstMemoryType,
        .dstHost = flat->dstHost,
        .dstDevice = flat->dstDevice,
        .dstArray = flat->dstArray,
        .dstPitch = flat->dstPitch,
        .WidthInBytes = flat->WidthInBytes,
        .Height = flat->Height,
        .Depth = 1,
    };
}

enum status impl_cuMemcpy2D_v2(struct call *call, const CUDA_MEMCPY2D *given)
{
    REQUIRE(given);
    CUDA_MEMCPY3D slice = one_slice(given);
    return impl_cuMemcpy3D_v2(call, &slice);
}

enum status impl_cuMemcpy2DAsync_v2(struct call *call, const CUDA_MEMCPY2D *given,
                                    cudaStream_t stream)
{
    REQUIRE(given);
    CUDA_MEMCPY3D slice = one_slice(given);
    return impl_cuMemcpy3DAsync_v2(call, &slice, stream);
}

/* ---- Between contexts ---- */

/* A copy without a stream comes after the earlier work of both, and before their later work. */
static enum status await_contexts(CUcontext first, CUcontext second)
{
    const CUcontext handles[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        struct call other = {0};
        TRY(driver_enter(&other, handles[i]));
        TRY(emu_stream_synchronize(other.context->legacy_stream));
    }
    return ST_OK;
}

enum status impl_cuMemcpyPeer(struct call *call, void *to, CUcontext to_context, const void *from,
                              CUcontext from_context, size_t size)
{
    if (to_context == from_context && to_context == (CUcontext)call->context)
        return impl_cuMemcpy(call, to, from, size);
    TRY(await_contexts(to_context, from_context));
    TRY(impl_cuMemcpy(call, to, from, size));
    return impl_cudaStreamSynchronize(call, NULL);
}

enum status impl_cuMemcpyPeerAsync(struct call *call, void *to, CUcontext to_context,
                                   const void *from, CUcontext from_context, size_t size,
                                   cudaStream_t stream)
{
    struct emu_context *context = NULL;
    TRY(driver_context(to_context, &context));
    TRY(driver_context(from_context, &context));
    TRY(exclude_capture(call, stream));
    return impl_cuMemcpyAsync(call, to, from, size, stream);
}

enum status impl_cuMemcpy3DPeer(struct call *call, const CUDA_MEMCPY3D *given)
{
    REQUIRE(given);
    TRY(await_contexts(given->reserved1, given->reserved0));
    TRY(impl_cuMemcpy3D_v2(call, given));
    return impl_cudaStreamSynchronize(call, NULL);
}
