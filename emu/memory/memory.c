#include "emu/memory/memory.h"

#include "emu/graph/memory.h"
#include "emu/memory/pool.h"
#include "emu/observer.h"
#include "emu/share/ledger.h"
#include "emu/share/memory.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

static void *map;               /* a tsearch tree of allocations, which never overlap */
static uint64_t backed, in_use; /* of this machine's memory, by all devices */

static int compare_ranges(const void *left, const void *right)
{
    const struct emu_allocation *a = left, *b = right;
    if ((uintptr_t)a->base < (uintptr_t)b->base)
        return (uintptr_t)b->base - (uintptr_t)a->base >= a->size ? -1 : 0;
    return (uintptr_t)a->base - (uintptr_t)b->base >= b->size ? 1 : 0;
}

static struct emu_allocation *find_overlap(const void *base, size_t size)
{
    struct emu_allocation key;
    key.base = (char *)base;
    key.size = size;
    struct emu_allocation **node = (struct emu_allocation **)tfind(&key, &map, compare_ranges);
    return node ? *node : NULL;
}

void emu_memory_configure(uint64_t bytes)
{
    backed = bytes;
    emu_heap_configure(bytes);
}

static uint64_t left_of(uint64_t total, uint64_t used)
{
    return total > used ? total - used : 0;
}

/* What this process could still have if it were alone. NULL stands for the host. */
static uint64_t left_in_process(const struct emu_device *device)
{
    uint64_t left = left_of(backed, in_use);
    return device ? MIN(left, left_of(device->memory_total, device->memory_used)) : left;
}

uint64_t emu_memory_available(const struct emu_device *device)
{
    uint64_t on_machine = left_of(emu_ledger_room(), in_use);
    return MIN(left_in_process(device), on_machine);
}

enum status emu_memory_claim(const struct emu_device *device, size_t size)
{
    static bool reported;
    if (size > left_in_process(device))
        return refuse(ST_NO_MEMORY, "%zu bytes are wanted and %lu are free", size,
                      left_in_process(device));
    if (emu_ledger_claim(in_use + size))
        return ST_OK;
    if (!reported)
        hw_message("cannot allocate %zu bytes, because other processes under hostwarp hold the "
                   "machine's memory; run fewer at once, or limit each with HOSTWARP_MEMORY_MB",
                   size);
    reported = true;
    return refuse(ST_NO_MEMORY, "other processes hold the memory");
}

void emu_memory_account(struct emu_device *device, int64_t bytes)
{
    in_use += (uint64_t)bytes;
    if (device)
        device->memory_used += (uint64_t)bytes;
    emu_ledger_settle(in_use + emu_heap_idle_bytes());
}

static void destroy_resource(struct emu_resource *resource)
{
    emu_memory_free(EMU_CONTAINER(resource, struct emu_allocation, resource));
}

static enum status add(const struct emu_allocation *model, struct emu_allocation **result)
{
    static uint64_t last_id;
    struct emu_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return ST_NO_MEMORY;
    *allocation = *model;
    if (!tsearch(allocation, &map, compare_ranges)) {
        free(allocation);
        return ST_NO_MEMORY;
    }
    allocation->id = ++last_id;
    allocation->references = 1;
    emu_context_own(allocation->context, &allocation->resource, destroy_resource);
    EMU_OBSERVE(allocated, allocation);
    *result = allocation;
    return ST_OK;
}

static enum status add_from_heap(struct emu_allocation model, struct emu_allocation **allocation)
{
    if (!emu_heap_take(model.size, model.pool != NULL, model.kind != EMU_MEMORY_DEVICE,
                       &model.block))
        return refuse(ST_NO_MEMORY, "there are no addresses for %zu bytes", model.size);
    model.base = model.block.base;
    enum status status = add(&model, allocation);
    if (status != ST_OK)
        emu_heap_give_back(&model.block);
    return status;
}

static struct emu_device *charged_device(const struct emu_allocation *allocation)
{
    return allocation->kind == EMU_MEMORY_DEVICE ? allocation->context->device : NULL;
}

static enum status allocate(struct emu_context *context, enum emu_memory_kind kind, size_t size,
                            struct emu_pool *pool, struct emu_allocation **allocation)
{
    struct emu_allocation model = {.size = size, .kind = kind, .context = context, .pool = pool};
    TRY(emu_memory_claim(charged_device(&model), size));
    enum status status = add_from_heap(model, allocation);
    emu_memory_account(charged_device(&model),
                       status == ST_OK ? (int64_t)(*allocation)->block.capacity : 0);
    return status;
}

enum status emu_memory_alloc(struct emu_context *context, enum emu_memory_kind kind, size_t size,
                             struct emu_allocation **allocation)
{
    return allocate(context, kind, size, NULL, allocation);
}

enum status emu_memory_alloc_pooled(struct emu_context *context, struct emu_pool *pool, size_t size,
                                    struct emu_allocation **allocation)
{
    TRY(allocate(context, pool->kind, size, pool, allocation));
    emu_context_disown(&(*allocation)->resource);
    emu_pool_retain(pool);
    return ST_OK;
}

enum status emu_memory_alloc_unbacked(struct emu_context *context, size_t size,
                                      struct emu_allocation **allocation)
{
    struct emu_allocation model = {
        .size = size, .kind = EMU_MEMORY_DEVICE, .context = context, .unbacked = true};
    return add_from_heap(model, allocation);
}

enum status emu_memory_back(struct emu_allocation *allocation)
{
    TRY(emu_memory_claim(charged_device(allocation), allocation->size));
    emu_memory_account(charged_device(allocation), (int64_t)allocation->block.capacity);
    allocation->unbacked = false;
    return ST_OK;
}

void emu_memory_unback(struct emu_allocation *allocation)
{
    emu_heap_discard(&allocation->block);
    emu_memory_account(charged_device(allocation), -(int64_t)allocation->block.capacity);
    allocation->unbacked = true;
}

enum status emu_memory_register(struct emu_context *context, void *base, size_t size,
                                struct emu_allocation **allocation)
{
    if (!base || !size || size > UINTPTR_MAX - (uintptr_t)base || emu_heap_covers(base))
        return refuse(ST_INVALID_VALUE, "%zu bytes at %p are not the program's own", size, base);
    const struct emu_allocation *other = find_overlap(base, size);
    if (other)
        return refuse(other->kind == EMU_MEMORY_REGISTERED ? ST_ALREADY_REGISTERED
                                                           : ST_INVALID_VALUE,
                      "the range overlaps the one at %p", other->base);
    struct emu_allocation model = {
        .base = base, .size = size, .kind = EMU_MEMORY_REGISTERED, .context = context};
    return add(&model, allocation);
}

enum status emu_memory_add_mapped(struct emu_device *device, char *base, size_t size,
                                  struct emu_allocation **allocation)
{
    if (find_overlap(base, size))
        return refuse(ST_INVALID_VALUE, "an earlier mapping at %p is still in use", base);
    enum emu_memory_kind kind = device ? EMU_MEMORY_DEVICE : EMU_MEMORY_PINNED;
    if (!device)
        TRY(emu_device_find(0, &device));
    struct emu_allocation model = {.base = base,
                                   .size = size,
                                   .kind = kind,
                                   .context = &device->primary,
                                   .internal = true,
                                   .mapped = true};
    TRY(add(&model, allocation));
    emu_context_disown(&(*allocation)->resource);
    return ST_OK;
}

enum status emu_memory_add_imported(struct emu_context *context, char *base, size_t size,
                                    struct emu_import *import, struct emu_allocation **allocation)
{
    struct emu_allocation model = {.base = base,
                                   .size = size,
                                   .kind = EMU_MEMORY_DEVICE,
                                   .context = context,
                                   .import = import};
    return find_overlap(base, size) ? ST_NO_MEMORY : add(&model, allocation);
}

void emu_memory_free(struct emu_allocation *allocation)
{
    emu_context_disown(&allocation->resource);
    allocation->freed = true;
    if (allocation->pool)
        emu_pool_freed(allocation);
    if (allocation->graph_memory)
        emu_graph_memory_freed(allocation->graph_memory);
    emu_memory_release(allocation);
}

void emu_memory_revive(struct emu_allocation *allocation)
{
    allocation->freed = false;
    allocation->references++;
}

void emu_memory_retain(struct emu_allocation *allocation)
{
    allocation->references++;
}

void emu_memory_release(struct emu_allocation *allocation)
{
    if (--allocation->references)
        return;
    EMU_OBSERVE(released, allocation);
    tdelete(allocation, &map, compare_ranges);
    if (allocation->pool)
        emu_pool_forget(allocation);
    if (allocation->import)
        emu_import_destroy(allocation->import);
    if (allocation->block.slab) {
        emu_heap_give_back(&allocation->block);
        emu_memory_account(charged_device(allocation),
                           allocation->unbacked ? 0 : -(int64_t)allocation->block.capacity);
    }
    free(allocation->advice);
    free(allocation);
}

struct emu_allocation *emu_memory_find_kept(const void *address)
{
    return find_overlap(address, 1);
}

struct emu_allocation *emu_memory_find(const void *address)
{
    struct emu_allocation *allocation = find_overlap(address, 1);
    return allocation && !allocation->freed ? allocation : NULL;
}

struct emu_allocation *emu_memory_find_usable(const void *address)
{
    struct emu_allocation *allocation = find_overlap(address, 1);
    return allocation && (!allocation->freed || allocation->graph_memory) ? allocation : NULL;
}
