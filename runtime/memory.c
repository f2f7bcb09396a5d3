/* Allocating and freeing device, managed and host memory. */
#include "emu/memory/registered.h"
#include "emu/stream/stream.h"
#include "emu/stream/workers.h"
#include "runtime/api.h"

#include <string.h>

static enum status allocate(const struct call *call, enum emu_memory_kind kind, size_t size,
                            unsigned flags, void **address)
{
    REQUIRE(address);
    *address = NULL;
    if (!size)
        return ST_OK;
    struct emu_allocation *allocation = NULL;
    TRY(emu_memory_alloc(call->context, kind, size, &allocation));
    allocation->flags = flags;
    allocation->synchronous = kind == EMU_MEMORY_MANAGED;
    *address = allocation->base;
    return ST_OK;
}

enum status impl_cudaMalloc(struct call *call, void **devPtr, size_t size)
{
    return allocate(call, EMU_MEMORY_DEVICE, size, 0, devPtr);
}

enum status impl_cudaMallocPitch(struct call *call, void **devPtr, size_t *pitch, size_t width,
                                 size_t height)
{
    REQUIRE(pitch);
    size_t padded = (width + EMU_HEAP_ALIGN - 1) & -(size_t)EMU_HEAP_ALIGN;
    size_t size = 0;
    if (padded < width || __builtin_mul_overflow(padded, height, &size))
        size = SIZE_MAX;
    TRY(impl_cudaMalloc(call, devPtr, size));
    *pitch = size ? padded : 0;
    return ST_OK;
}

enum status impl_cudaMalloc3D(struct call *call, struct cudaPitchedPtr *pitchedDevPtr,
                              struct cudaExtent extent)
{
    REQUIRE(pitchedDevPtr);
    size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        rows = SIZE_MAX;
    *pitchedDevPtr = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return impl_cudaMallocPitch(call, &pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width,
                                rows);
}

enum status impl_cudaMallocManaged(struct call *call, void **devPtr, size_t size, unsigned flags)
{
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of managed memory", flags);
    TRY(allocate(call, EMU_MEMORY_MANAGED, size, flags, devPtr));
    /* A GPU's managed memory starts as zeros, and programs have come to rely on it. */
    if (*devPtr)
        emu_heap_clear(&emu_memory_find(*devPtr)->block);
    return ST_OK;
}

enum status impl_cudaHostAlloc(struct call *call, void **pHost, size_t size, unsigned flags)
{
    if (flags > (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return refuse(ST_INVALID_VALUE, "%#x are no flags of pinned memory", flags);
    return allocate(call, EMU_MEMORY_PINNED, size, flags, pHost);
}

enum status impl_cudaMallocHost(struct call *call, void **ptr, size_t size)
{
    return impl_cudaHostAlloc(call, ptr, size, 0);
}

enum status impl_cudaHostRegister(struct call *call, void *ptr, size_t size, unsigned flags)
{
    if (flags >= 2 * cudaHostRegisterReadOnly)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of registered memory", flags);
    struct emu_allocation *allocation = NULL;
    TRY(emu_register(call->context, ptr, size, flags & cudaHostRegisterReadOnly, &allocation));
    allocation->flags = flags;
    return ST_OK;
}

/* Waits for all work that may be using it, as a GPU does. For a pool's memory a GPU does not. */
static enum status free_when_idle(const struct call *call, struct emu_allocation *allocation)
{
    emu_memory_retain(allocation);
    if (emu_in_job()) {
        /* A signal handler has interrupted work that may use the bytes, so they stay for good. */
        emu_memory_free(allocation);
        return ST_OK;
    }
    struct emu_context *owner = allocation->context;
    enum status status = allocation->pool ? ST_OK : emu_context_synchronize(call->context);
    for (int i = 0; status == ST_OK && !allocation->pool && i < emu_device_count(); i++) {
        struct emu_device *device = NULL;
        emu_device_find(i, &device);
        struct emu_context *other = &device->primary;
        bool reaches = other == owner || allocation->kind != EMU_MEMORY_DEVICE ||
                       other->peers >> owner->device->ordinal & 1;
        if (other != call->context && other->active && reaches)
            emu_context_synchronize(other);
    }
    if (status == ST_OK && allocation->freed)
        status = refuse(ST_INVALID_VALUE, "another thread has freed it");
    if (status == ST_OK)
        emu_memory_free(allocation);
    emu_memory_release(allocation);
    return status;
}

enum status impl_cudaFree(struct call *call, void *devPtr)
{
    if (!devPtr)
        return ST_OK;
    struct emu_allocation *allocation = emu_memory_find(devPtr);
    if (!allocation || allocation->base != devPtr || allocation->internal ||
        emu_memory_needs_host_free(allocation))
        return refuse(ST_INVALID_VALUE, "%p is not an allocation of device memory", devPtr);
    return free_when_idle(call, allocation);
}

enum status impl_cudaFreeHost(struct call *call, void *ptr)
{
    if (!ptr)
        return ST_OK;
    struct emu_allocation *allocation = emu_memory_find(ptr);
    if (!allocation || allocation->base != ptr || allocation->kind != EMU_MEMORY_PINNED ||
        allocation->internal)
        return refuse(ST_INVALID_VALUE, "%p is not an allocation of pinned memory", ptr);
    return free_when_idle(call, allocation);
}

enum status impl_cudaHostUnregister(struct call *call, void *ptr)
{
    REQUIRE(ptr);
    struct emu_allocation *allocation = emu_memory_find(ptr);
    if (!allocation)
        return refuse(ST_NOT_REGISTERED, "%p is not registered", ptr);
    if (allocation->base != ptr || allocation->kind != EMU_MEMORY_REGISTERED)
        return refuse(ST_INVALID_VALUE, "%p does not start a registered range", ptr);
    return free_when_idle(call, allocation);
}

static enum status find_pinned(const void *address, const struct emu_allocation **allocation)
{
    *allocation = emu_memory_find(address);
    if (!*allocation || !emu_memory_on_host(*allocation))
        return refuse(ST_INVALID_VALUE, "%p is not in pinned memory", address);
    return ST_OK;
}

enum status impl_cudaHostGetDevicePointer(struct call *call, void **pDevice, void *pHost,
                                          unsigned flags)
{
    REQUIRE(pDevice);
    if (flags)
        return refuse(ST_INVALID_VALUE, "flags must be 0");
    const struct emu_allocation *allocation = NULL;
    TRY(find_pinned(pHost, &allocation));
    *pDevice = pHost;
    return ST_OK;
}

enum status impl_cudaHostGetFlags(struct call *call, unsigned *pFlags, void *pHost)
{
    REQUIRE(pFlags);
    const struct emu_allocation *allocation = NULL;
    TRY(find_pinned(pHost, &allocation));
    *pFlags = allocation->flags | cudaHostAllocMapped;
    return ST_OK;
}

enum status impl_cudaMemGetInfo(struct call *call, size_t *available, size_t *total)
{
    if (available)
        *available = emu_memory_available(call->context->device);
    if (total)
        *total = call->context->device->memory_total;
    return ST_OK;
}

enum status impl_cudaPointerGetAttributes(struct call *call,
                                          struct cudaPointerAttributes *attributes, const void *ptr)
{
    REQUIRE(attributes);
    struct cudaPointerAttributes all = {.device = cudaInvalidDeviceId, .hostPointer = (void *)ptr};
    const struct emu_allocation *allocation = emu_memory_find(ptr);
    if (allocation) {
        all.type = allocation->kind == EMU_MEMORY_DEVICE    ? cudaMemoryTypeDevice
                   : allocation->kind == EMU_MEMORY_MANAGED ? cudaMemoryTypeManaged
                                                            : cudaMemoryTypeHost;
        all.device = allocation->context->device->ordinal;
        all.devicePointer = (void *)ptr;
        all.hostPointer = all.type == cudaMemoryTypeDevice ? NULL : (void *)ptr;
    }
    memcpy(attributes, &all,
           call->abi == ABI_13 ? sizeof all : offsetof(struct cudaPointerAttributes, reserved));
    return ST_OK;
}
