/* Where the driver's allocations differ from the runtime's, and what it says of an address. */
#include "emu/memory/mapping.h"
#include "emu/memory/pool.h"
#include "runtime/driver/api.h"

#include <string.h>

enum status impl_cuMemAlloc_v2(struct call *call, void **address, size_t size)
{
    REQUIRE(size);
    return impl_cudaMalloc(call, address, size);
}

enum status impl_cuMemAllocManaged(struct call *call, void **address, size_t size, unsigned flags)
{
    REQUIRE(size);
    return impl_cudaMallocManaged(call, address, size, flags);
}

enum status impl_cuMemAllocPitch_v2(struct call *call, void **address, size_t *pitch, size_t width,
                                    size_t height, unsigned element_size)
{
    REQUIRE(width && height);
    if (element_size != 4 && element_size != 8 && element_size != 16)
        return refuse(ST_INVALID_VALUE, "an element cannot have %u bytes", element_size);
    return impl_cudaMallocPitch(call, address, pitch, width, height);
}

enum status impl_cuMemFree_v2(struct call *call, void *address)
{
    const struct emu_allocation *allocation = emu_memory_find(address);
    if (allocation && allocation->context->active)
        TRY(driver_enter(call, (CUcontext)allocation->context));
    else if (address || thread_state.context)
        TRY(driver_enter(call, thread_state.context ? NULL : (CUcontext)emu_context_next(NULL)));
    return impl_cudaFree(call, address);
}

enum status impl_cuMemGetAddressRange_v2(struct call *call, void **base, size_t *size,
                                         const void *address)
{
    const struct emu_allocation *allocation = emu_memory_find(address);
    if (!allocation)
        return refuse(ST_NOT_FOUND, "%p is not allocated", address);
    if (base)
        *base = allocation->base;
    if (size)
        *size = allocation->size;
    return ST_OK;
}

/* ---- Pointer attributes ---- */

struct answer {
    uint64_t value;
    size_t size; /* 0 if there is no such attribute */
};

static struct answer wide(uint64_t value)
{
    return (struct answer){value, sizeof(uint64_t)};
}

static struct answer narrow(uint64_t value)
{
    return (struct answer){value, sizeof(uint32_t)};
}

static struct answer describe(const struct emu_allocation *memory, CUpointer_attribute attribute,
                              uintptr_t address)
{
    /* For virtual memory, the range is the one that was reserved. */
    struct emu_span range = memory->mapped ? emu_range_at((void *)address)
                                           : (struct emu_span){memory->base, memory->size};
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return wide(memory->pool || memory->mapped ? 0 : (uintptr_t)memory->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return narrow(emu_memory_on_host(memory) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return wide(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return wide(memory->kind == EMU_MEMORY_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return narrow(memory->synchronous);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return wide(memory->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return narrow(memory->kind == EMU_MEMORY_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return narrow(memory->context ? memory->context->device->ordinal : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return wide((uintptr_t)range.base);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return wide((uintptr_t)memory->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return wide(range.size);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return wide(memory->size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return narrow(1);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return narrow(memory->read_only ? cudaMemAccessFlagsProtRead
                                        : cudaMemAccessFlagsProtReadWrite);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return wide(memory->pool ? (uintptr_t)memory->pool->handle : 0);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return wide(memory->pool && memory->pool->shareable);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return narrow(emu_memory_is_plain(memory));
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        return narrow(0);
    default:
        return (struct answer){0};
    }
}

/* Unlike cuPointerGetAttribute, it has an answer for any address. */
enum status impl_cuPointerGetAttributes(struct call *call, unsigned count,
                                        const CUpointer_attribute *attributes, void *const *data,
                                        const void *address)
{
    static const struct emu_allocation nothing;
    REQUIRE(count && attributes && data);
    const struct emu_allocation *memory = emu_memory_find_usable(address);
    for (unsigned i = 0; i < count; i++) {
        struct answer answer = describe(memory ?: &nothing, attributes[i], (uintptr_t)address);
        if (!answer.size || !data[i])
            return refuse(ST_INVALID_VALUE, "attribute %d cannot be given", attributes[i]);
        if (!memory)
            answer.value = attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER ? (uintptr_t)address
                           : attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
                               ? (uint64_t)cudaInvalidDeviceId
                               : 0;
        memcpy(data[i], &answer.value, answer.size);
    }
    return ST_OK;
}

enum status impl_cuPointerGetAttribute(struct call *call, void *data, CUpointer_attribute attribute,
                                       const void *address)
{
    const struct emu_allocation *memory = emu_memory_find_usable(address);
    if (!memory ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && memory->kind == EMU_MEMORY_DEVICE))
        return refuse(ST_INVALID_VALUE, "%p has no attribute %d", address, attribute);
    return impl_cuPointerGetAttributes(call, 1, &attribute, &data, address);
}

enum status impl_cuPointerSetAttribute(struct call *call, const unsigned *value,
                                       CUpointer_attribute attribute, const void *address)
{
    REQUIRE(value);
    struct emu_allocation *memory = emu_memory_find(address);
    if (!memory || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return refuse(ST_INVALID_VALUE, "attribute %d of %p cannot be set", attribute, address);
    memory->synchronous = *value;
    return ST_OK;
}

/* The driver's flags are wider than the runtime's. */
enum status impl_cuMemPoolExportToShareableHandle(struct call *call, void *descriptor,
                                                  cudaMemPool_t pool,
                                                  enum cudaMemAllocationHandleType type,
                                                  unsigned long long flags)
{
    return impl_cudaMemPoolExportToShareableHandle(call, descriptor, pool, type, flags != 0);
}

enum status impl_cuMemPoolImportFromShareableHandle(struct call *call, cudaMemPool_t *pool,
                                                    void *descriptor,
                                                    enum cudaMemAllocationHandleType type,
                                                    unsigned long long flags)
{
    return impl_cudaMemPoolImportFromShareableHandle(call, pool, descriptor, type, flags != 0);
}
