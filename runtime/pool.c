/* Stream-ordered allocation and its pools. */
#include "emu/memory/pool.h"

#include "emu/observer.h"
#include "runtime/api.h"
#include "runtime/location.h"
#include "runtime/resolve.h"

#include <string.h>

static enum status allocate(struct emu_stream *stream, struct emu_pool *pool, size_t size,
                            void **address)
{
    REQUIRE(address);
    if (pool->imported)
        return refuse(ST_INVALID_VALUE, "an imported pool cannot allocate");
    struct emu_op op = {.kind = EMU_OP_ALLOC, .alloc = {.pool = pool, .size = size}};
    enum status status = size ? emu_submit(stream, &op) : ST_OK;
    *address = op.alloc.address;
    return status;
}

enum status impl_cudaMallocAsync(struct call *call, void **devPtr, size_t size, cudaStream_t stream)
{
    struct emu_stream *found = NULL;
    struct emu_pool *pool = NULL;
    TRY(resolve_stream(call, stream, &found));
    TRY(emu_pool_current(found->context->device, EMU_MEMORY_DEVICE, &pool));
    return allocate(found, pool, size, devPtr);
}

enum status impl_cudaMallocFromPoolAsync(struct call *call, void **ptr, size_t size,
                                         cudaMemPool_t memPool, cudaStream_t stream)
{
    struct emu_stream *found = NULL;
    struct emu_pool *pool = NULL;
    TRY(resolve_stream(call, stream, &found));
    TRY(emu_pool_find(memPool, &pool));
    return allocate(found, pool, size, ptr);
}

static bool is_free_excused(void)
{
    return EMU_OBSERVES(excuses_free) && emu_observer->excuses_free();
}

enum status impl_cudaFreeAsync(struct call *call, void *devPtr, cudaStream_t stream)
{
    if (!devPtr)
        return ST_OK;
    struct emu_stream *found = NULL;
    enum status status = resolve_stream(call, stream, &found);
    if (status == ST_INVALID_HANDLE && is_free_excused())
        status = emu_context_synchronize(call->context) ?: resolve_stream(call, NULL, &found);
    TRY(status);
    struct emu_allocation *allocation =
        found->capture ? emu_memory_find_usable(devPtr) : emu_memory_find(devPtr);
    if (!allocation && is_free_excused())
        return ST_OK;
    if (!allocation || allocation->base != devPtr || allocation->internal ||
        emu_memory_needs_host_free(allocation))
        return refuse(ST_INVALID_VALUE, "%p is not an allocation of device memory", devPtr);
    if (allocation->kind == EMU_MEMORY_MANAGED && !allocation->pool)
        return refuse(ST_NOT_SUPPORTED, "memory from cudaMallocManaged needs cudaFree");
    struct emu_op op = {.kind = EMU_OP_FREE, .allocation = allocation};
    return emu_submit(found, &op);
}

struct place {
    struct emu_device *device; /* NULL for the host */
    enum emu_memory_kind kind;
};

static enum status resolve_place(const struct cudaMemLocation *location,
                                 enum cudaMemAllocationType type, struct place *place)
{
    REQUIRE(location);
    bool managed = type == cudaMemAllocationTypeManaged;
    bool on_host =
        location_is_host(location) || (location->type == cudaMemLocationTypeInvalid && managed);
    *place = (struct place){.kind = managed   ? EMU_MEMORY_MANAGED
                                    : on_host ? EMU_MEMORY_PINNED
                                              : EMU_MEMORY_DEVICE};
    if ((!managed && type != cudaMemAllocationTypePinned) ||
        (!on_host && (location->type != cudaMemLocationTypeDevice ||
                      emu_device_find(location->id, &place->device) != ST_OK)))
        return refuse(ST_INVALID_VALUE, "no pool is of that type at that location");
    return ST_OK;
}

enum status impl_cudaMemPoolCreate(struct call *call, cudaMemPool_t *memPool,
                                   const struct cudaMemPoolProps *poolProps)
{
    REQUIRE(memPool);
    REQUIRE(poolProps);
    struct place place;
    TRY(resolve_place(&poolProps->location, poolProps->allocType, &place));
    TRY(location_check_host(&poolProps->location,
                            poolProps->handleTypes && place.kind == EMU_MEMORY_PINNED));
    if (poolProps->handleTypes > cudaMemHandleTypePosixFileDescriptor ||
        (poolProps->handleTypes && place.kind == EMU_MEMORY_MANAGED))
        return report(ST_NOT_SUPPORTED,
                      "only a pool of pinned memory can be shared, and only by a file descriptor");
    struct emu_pool *pool = NULL;
    TRY(emu_pool_create(place.device, place.kind, &pool));
    pool->shareable = poolProps->handleTypes;
    pool->max_size = poolProps->maxSize;
    *memPool = pool->handle;
    return ST_OK;
}

enum status impl_cudaMemPoolDestroy(struct call *call, cudaMemPool_t memPool)
{
    struct emu_pool *pool = NULL;
    TRY(emu_pool_find(memPool, &pool));
    if (pool->is_default)
        return refuse(ST_INVALID_VALUE, "a default pool cannot be destroyed");
    emu_pool_destroy(pool);
    return ST_OK;
}

enum status impl_cudaMemPoolTrimTo(struct call *call, cudaMemPool_t memPool, size_t minBytesToKeep)
{
    struct emu_pool *pool = NULL;
    TRY(emu_pool_find(memPool, &pool));
    emu_pool_trim(pool, minBytesToKeep);
    return ST_OK;
}

static enum status find_attribute(cudaMemPool_t handle, enum cudaMemPoolAttr attr, void **field,
                                  size_t *size)
{
    struct emu_pool *pool = NULL;
    TRY(emu_pool_find(handle, &pool));
    void *const fields[] = {
        [cudaMemPoolReuseFollowEventDependencies] = &pool->reuse[0],
        [cudaMemPoolReuseAllowOpportunistic] = &pool->reuse[1],
        [cudaMemPoolReuseAllowInternalDependencies] = &pool->reuse[2],
        [cudaMemPoolAttrReleaseThreshold] = &pool->release_threshold,
        [cudaMemPoolAttrReservedMemCurrent] = &pool->reserved,
        [cudaMemPoolAttrReservedMemHigh] = &pool->reserved_high,
        [cudaMemPoolAttrUsedMemCurrent] = &pool->used,
        [cudaMemPoolAttrUsedMemHigh] = &pool->used_high,
    };
    if (!attr || attr >= COUNT_OF(fields))
        return refuse(ST_INVALID_VALUE, "a pool has no attribute %d", attr);
    *field = fields[attr];
    *size = attr < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
    return ST_OK;
}

enum status impl_cudaMemPoolGetAttribute(struct call *call, cudaMemPool_t memPool,
                                         enum cudaMemPoolAttr attr, void *value)
{
    REQUIRE(value);
    void *field = NULL;
    size_t size = 0;
    TRY(find_attribute(memPool, attr, &field, &size));
    memcpy(value, field, size);
    return ST_OK;
}

enum status impl_cudaMemPoolSetAttribute(struct call *call, cudaMemPool_t memPool,
                                         enum cudaMemPoolAttr attr, const void *value)
{
    REQUIRE(value);
    void *field = NULL;
    size_t size = 0;
    TRY(find_attribute(memPool, attr, &field, &size));
    if (attr < cudaMemPoolAttrReleaseThreshold) {
        *(int *)field = *(const int *)value != 0;
        return ST_OK;
    }
    if (attr == cudaMemPoolAttrReleaseThreshold) {
        memcpy(field, value, size);
        return ST_OK;
    }
    if ((attr != cudaMemPoolAttrReservedMemHigh && attr != cudaMemPoolAttrUsedMemHigh) ||
        *(const uint64_t *)value)
        return refuse(ST_INVALID_VALUE, "only a high mark can be set, and only to 0");
    /* Each high mark follows the count that it falls back to. */
    return impl_cudaMemPoolGetAttribute(call, memPool, attr - 1, field);
}

enum status impl_cudaMemPoolGetAccess(struct call *call, enum cudaMemAccessFlags *flags,
                                      cudaMemPool_t memPool, const struct cudaMemLocation *location)
{
    REQUIRE(flags);
    struct emu_pool *pool = NULL;
    struct place place;
    TRY(emu_pool_find(memPool, &pool));
    TRY(resolve_place(location, cudaMemAllocationTypePinned, &place));
    bool reaches = pool->kind == EMU_MEMORY_MANAGED ||
                   (place.device ? pool->readers >> place.device->ordinal & 1 : !pool->device);
    *flags = reaches ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    return ST_OK;
}

enum status impl_cudaMemPoolSetAccess(struct call *call, cudaMemPool_t memPool,
                                      const struct cudaMemAccessDesc *descList, size_t count)
{
    REQUIRE(descList || !count);
    struct emu_pool *pool = NULL;
    TRY(emu_pool_find(memPool, &pool));
    uint32_t readers = pool->readers;
    for (size_t i = 0; i < count; i++) {
        const struct cudaMemAccessDesc *desc = &descList[i];
        struct emu_device *device = NULL;
        if (desc->flags == cudaMemAccessFlagsProtRead)
            return refuse(ST_NOT_SUPPORTED, "a pool cannot be made read-only");
        if (location_is_host(&desc->location) && !pool->device &&
            desc->flags == cudaMemAccessFlagsProtReadWrite)
            continue;
        if (desc->location.type != cudaMemLocationTypeDevice &&
            (pool->device || location_is_host(&desc->location)))
            return refuse(ST_NOT_SUPPORTED, "the host's access to a pool cannot be changed");
        if (desc->location.type != cudaMemLocationTypeDevice ||
            (desc->flags && desc->flags != cudaMemAccessFlagsProtReadWrite))
            return refuse(ST_INVALID_VALUE, "access is for a device, and all or nothing");
        TRY(emu_device_find(desc->location.id, &device));
        if (!desc->flags && device == pool->device)
            return refuse(ST_INVALID_DEVICE, "a pool's own device keeps its access");
        uint32_t bit = 1U << device->ordinal;
        readers = desc->flags ? readers | bit : readers & ~bit;
    }
    pool->readers = readers;
    return ST_OK;
}

static enum status get_pool(enum status (*get)(struct emu_device *, enum emu_memory_kind,
                                               struct emu_pool **),
                            const struct cudaMemLocation *location, enum cudaMemAllocationType type,
                            cudaMemPool_t *memPool)
{
    REQUIRE(memPool);
    struct place place;
    struct emu_pool *pool = NULL;
    if (location && location->type == cudaMemLocationTypeHostNumaCurrent)
        return refuse(ST_NOT_SUPPORTED, "a pool's NUMA node must be named");
    TRY(resolve_place(location, type, &place));
    TRY(location_check_host(location, false));
    TRY(get(place.device, place.kind, &pool));
    *memPool = pool->handle;
    return ST_OK;
}

enum status impl_cudaMemGetDefaultMemPool(struct call *call, cudaMemPool_t *memPool,
                                          const struct cudaMemLocation *location,
                                          enum cudaMemAllocationType type)
{
    return get_pool(emu_pool_default, location, type, memPool);
}

enum status impl_cudaMemGetMemPool(struct call *call, cudaMemPool_t *memPool,
                                   const struct cudaMemLocation *location,
                                   enum cudaMemAllocationType type)
{
    return get_pool(emu_pool_current, location, type, memPool);
}

enum status impl_cudaMemSetMemPool(struct call *call, const struct cudaMemLocation *location,
                                   enum cudaMemAllocationType type, cudaMemPool_t memPool)
{
    struct place place;
    struct emu_pool *pool = NULL;
    TRY(resolve_place(location, type, &place));
    TRY(emu_pool_find(memPool, &pool));
    if (pool->device != place.device || pool->kind != place.kind)
        return refuse(ST_INVALID_VALUE, "the pool is for another location or type");
    emu_pool_make_current(pool);
    return ST_OK;
}

static enum status locate(int ordinal, struct cudaMemLocation *location)
{
    struct emu_device *device = NULL;
    *location = (struct cudaMemLocation){cudaMemLocationTypeDevice, ordinal};
    return emu_device_find(ordinal, &device);
}

enum status impl_cudaDeviceGetDefaultMemPool(struct call *call, cudaMemPool_t *memPool, int device)
{
    struct cudaMemLocation location;
    TRY(locate(device, &location));
    return get_pool(emu_pool_default, &location, cudaMemAllocationTypePinned, memPool);
}

enum status impl_cudaDeviceGetMemPool(struct call *call, cudaMemPool_t *memPool, int device)
{
    struct cudaMemLocation location;
    TRY(locate(device, &location));
    return get_pool(emu_pool_current, &location, cudaMemAllocationTypePinned, memPool);
}

enum status impl_cudaDeviceSetMemPool(struct call *call, int device, cudaMemPool_t memPool)
{
    struct cudaMemLocation location;
    TRY(locate(device, &location));
    return impl_cudaMemSetMemPool(call, &location, cudaMemAllocationTypePinned, memPool);
}
