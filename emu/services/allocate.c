/* malloc and free in device code, and the device runtime's names for them. */
#include "emu/memory/heap.h"
#include "emu/services/service.h"

#include <inttypes.h>
#include <stdio.h>

static void *allocate(const struct service_call *call, size_t size, size_t alignment)
{
    struct emu_services *services = service_state(call->warp);
    pthread_mutex_lock(&services->lock);
    if (!services->heap)
        services->heap = heap_create(call->context->limits[cudaLimitMallocHeapSize]);
    if (services->heap && emu_heap_is_spread())
        heap_spread(services->heap);
    void *block = services->heap ? heap_allocate(services->heap, size, alignment) : NULL;
    pthread_mutex_unlock(&services->lock);
    return block;
}

static bool release(const struct service_call *call, void *block)
{
    if (!block)
        return true;
    struct emu_services *services = service_state(call->warp);
    pthread_mutex_lock(&services->lock);
    bool released = services->heap && heap_free(services->heap, block);
    pthread_mutex_unlock(&services->lock);
    return released;
}

bool allocate_holds(const struct service_call *call, const void *address, size_t size)
{
    struct emu_services *services = service_state(call->warp);
    pthread_mutex_lock(&services->lock);
    bool holds = services->heap && heap_holds(services->heap, address, size);
    pthread_mutex_unlock(&services->lock);
    return holds;
}

bool allocate_was_freed(const struct service_call *call, const void *address)
{
    struct emu_services *services = service_state(call->warp);
    pthread_mutex_lock(&services->lock);
    bool was_freed = services->heap && heap_was_freed(services->heap, address);
    pthread_mutex_unlock(&services->lock);
    return was_freed;
}

DEFINE_SERVICE(hw_malloc, 0)
{
    return (uintptr_t)allocate(call, service_argument(call, 0), 1);
}

DEFINE_SERVICE(hw_aligned_malloc, 0)
{
    size_t alignment = service_argument(call, 1);
    if (!alignment || (alignment & (alignment - 1)))
        return 0;
    return (uintptr_t)allocate(call, service_argument(call, 0), alignment);
}

DEFINE_SERVICE(hw_free, SERVICE_VOID | SERVICE_ACTS)
{
    if (release(call, service_pointer(call, 0)))
        return 0;
    char what[96];
    snprintf(what, sizeof what, "free of 0x%" PRIx64 ", which is no block of the device's heap,",
             service_argument(call, 0));
    service_fault(call, EMU_GRID_ILLEGAL_ADDRESS, what);
}

DEFINE_SERVICE(hw_cuda_malloc, SERVICE_API)
{
    void **block = service_pointer(call, 0);
    REQUIRE(block);
    if (!service_argument(call, 1))
        return refuse(ST_INVALID_VALUE, "device code cannot allocate 0 bytes");
    *block = allocate(call, service_argument(call, 1), 1);
    return *block ? ST_OK : ST_NO_MEMORY;
}

DEFINE_SERVICE(hw_cuda_free, SERVICE_API | SERVICE_ACTS)
{
    return release(call, service_pointer(call, 0)) ? ST_OK : ST_INVALID_VALUE;
}
