/* A pool keeps only the books: its allocations come from the heap like any other. It does hand a
 * block straight back to the stream that freed it, so that a host which runs far ahead of a loop of
 * allocations needs no more memory than one turn of it. */
#include "emu/memory/pool.h"

#include "emu/device/handle.h"
#include "emu/observer.h"

#include <stdlib.h>

/* A GPU's pools reserve memory in such steps. */
enum { RESERVE_STEP = 32 << 20, HOST = EMU_MAX_DEVICES, KINDS = EMU_MEMORY_PINNED + 1 };
enum { REUSE_CANDIDATES = 16 };

static LIST_HEAD(, emu_pool) pools;
static struct place {
    struct emu_pool *default_pool, *current;
} places[HOST + 1][KINDS];

static struct place *place_of(const struct emu_device *device, enum emu_memory_kind kind)
{
    return &places[device ? device->ordinal : HOST][kind];
}

enum status emu_pool_create(struct emu_device *device, enum emu_memory_kind kind,
                            struct emu_pool **result)
{
    struct emu_pool *pool = malloc(sizeof *pool);
    void *handle = pool ? emu_handle_create(EMU_HANDLE_POOL, pool) : NULL;
    if (!handle) {
        free(pool);
        return ST_NO_MEMORY;
    }
    *pool = (struct emu_pool){
        .references = 1,
        .handle = handle,
        .device = device,
        .kind = kind,
        .reuse = {1, 1, 1},
        .readers = device ? 1U << device->ordinal : 0,
    };
    LIST_INSERT_HEAD(&pools, pool, link);
    *result = pool;
    return ST_OK;
}

void emu_pool_destroy(struct emu_pool *pool)
{
    struct place *place = place_of(pool->device, pool->kind);
    if (place->current == pool)
        place->current = NULL;
    emu_handle_release(pool->handle);
    pool->handle = NULL;
    emu_pool_release(pool);
}

void emu_pool_retain(struct emu_pool *pool)
{
    pool->references++;
}

void emu_pool_release(struct emu_pool *pool)
{
    if (--pool->references)
        return;
    LIST_REMOVE(pool, link);
    free(pool);
}

enum status emu_pool_find(const void *handle, struct emu_pool **pool)
{
    *pool = emu_handle_find(EMU_HANDLE_POOL, handle);
    return *pool ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not a pool", handle);
}

enum status emu_pool_default(struct emu_device *device, enum emu_memory_kind kind,
                             struct emu_pool **pool)
{
    struct place *place = place_of(device, kind);
    if (!place->default_pool) {
        TRY(emu_pool_create(device, kind, &place->default_pool));
        place->default_pool->is_default = true;
    }
    *pool = place->default_pool;
    return ST_OK;
}

enum status emu_pool_current(struct emu_device *device, enum emu_memory_kind kind,
                             struct emu_pool **pool)
{
    *pool = place_of(device, kind)->current;
    return *pool ? ST_OK : emu_pool_default(device, kind, pool);
}

void emu_pool_make_current(struct emu_pool *pool)
{
    place_of(pool->device, pool->kind)->current = pool;
}

static uint64_t reserve_for(uint64_t bytes)
{
    return (bytes + RESERVE_STEP - 1) / RESERVE_STEP * RESERVE_STEP;
}

void emu_pool_trim(struct emu_pool *pool, uint64_t keep)
{
    if (keep < pool->reserved)
        pool->reserved = reserve_for(keep > pool->used ? keep : pool->used);
}

void emu_pools_settle(void)
{
    for (struct emu_pool *pool = LIST_FIRST(&pools); pool; pool = LIST_NEXT(pool, link))
        emu_pool_trim(pool, pool->release_threshold);
}

static struct emu_allocation *reuse(struct emu_pool *pool, const struct emu_stream *stream,
                                    size_t size)
{
    struct emu_allocation *allocation = LIST_FIRST(&pool->draining);
    for (unsigned i = 0; allocation && i < REUSE_CANDIDATES; i++) {
        size_t capacity = allocation->block.capacity;
        if (allocation->freed_in == stream->id && size <= capacity && size >= capacity / 2) {
            LIST_REMOVE(allocation, pool_link);
            allocation->size = size;
            allocation->freed_in = 0;
            emu_memory_revive(allocation);
            return allocation;
        }
        allocation = LIST_NEXT(allocation, pool_link);
    }
    return NULL;
}

static void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}

enum status emu_pool_alloc(struct emu_stream *stream, struct emu_pool_request *request)
{
    struct emu_pool *pool = request->pool;
    if (pool->max_size && request->size > reserve_for(pool->max_size) - pool->used)
        return refuse(ST_NO_MEMORY, "the pool is limited to %lu bytes", pool->max_size);
    struct emu_allocation *allocation =
        EMU_OBSERVES(released) ? NULL : reuse(pool, stream, request->size);
    if (!allocation) {
        struct emu_context *context = stream->context;
        if (pool->device && pool->device != context->device)
            context = &pool->device->primary;
        if (!context->active)
            TRY(emu_context_activate(context));
        TRY(emu_memory_alloc_pooled(context, pool, request->size, &allocation));
    }
    pool->used += allocation->size;
    raise_to(&pool->used_high, pool->used);
    raise_to(&pool->reserved, reserve_for(pool->used));
    raise_to(&pool->reserved_high, pool->reserved);
    request->address = allocation->base;
    return ST_OK;
}

void emu_pool_freed(struct emu_allocation *allocation)
{
    allocation->pool->used -= allocation->size;
    LIST_INSERT_HEAD(&allocation->pool->draining, allocation, pool_link);
}

void emu_pool_forget(struct emu_allocation *allocation)
{
    LIST_REMOVE(allocation, pool_link);
    emu_pool_release(allocation->pool);
}
