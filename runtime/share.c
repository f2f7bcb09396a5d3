/* Memory, pools and events that are shared with other processes. */
#include "emu/memory/pool.h"
#include "emu/share/event.h"
#include "emu/share/memory.h"
#include "runtime/api.h"

#include <string.h>

/* CUDA's handles are bytes, and need not be aligned. */
static struct emu_ticket read_ticket(const void *handle)
{
    struct emu_ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    return ticket;
}

static enum status export_memory(struct emu_allocation *allocation, void *handle)
{
    struct emu_ticket ticket;
    TRY(emu_memory_export(allocation, &ticket));
    memcpy(handle, &ticket, sizeof ticket);
    return ST_OK;
}

static enum status import_memory(struct emu_context *context, const void *handle,
                                 enum emu_ticket_kind kind, void **address)
{
    struct emu_ticket ticket = read_ticket(handle);
    struct emu_allocation *allocation = NULL;
    TRY(emu_memory_import(context, &ticket, kind, &allocation));
    *address = allocation->base;
    return ST_OK;
}

enum status impl_cudaIpcGetMemHandle(struct call *call, cudaIpcMemHandle_t *handle, void *devPtr)
{
    REQUIRE(handle);
    struct emu_allocation *allocation = emu_memory_find(devPtr);
    if (!allocation || !emu_memory_is_plain(allocation))
        return refuse(ST_INVALID_VALUE, "%p is not from cudaMalloc", devPtr);
    return export_memory(allocation, handle);
}

enum status impl_cudaIpcOpenMemHandle(struct call *call, void **devPtr, cudaIpcMemHandle_t handle,
                                      unsigned flags)
{
    REQUIRE(devPtr);
    if (flags != cudaIpcMemLazyEnablePeerAccess)
        return refuse(ST_INVALID_VALUE, "the flags are %#x, not cudaIpcMemLazyEnablePeerAccess",
                      flags);
    return import_memory(call->context, &handle, EMU_TICKET_MEMORY, devPtr);
}

enum status impl_cudaIpcCloseMemHandle(struct call *call, void *devPtr)
{
    struct emu_allocation *allocation = emu_memory_find(devPtr);
    if (!allocation || allocation->base != devPtr || !allocation->import || !allocation->internal)
        return refuse(ST_INVALID_VALUE, "%p is not from cudaIpcOpenMemHandle", devPtr);
    if (!emu_import_close(allocation->import))
        return ST_OK;
    allocation->internal = false;
    return impl_cudaFree(call, devPtr);
}

enum status impl_cudaIpcGetEventHandle(struct call *call, cudaIpcEventHandle_t *handle,
                                       cudaEvent_t event)
{
    REQUIRE(handle && event);
    struct emu_event *found = NULL;
    struct emu_ticket ticket;
    TRY(emu_event_find(event, &found));
    TRY(emu_event_export(found, &ticket));
    memcpy(handle, &ticket, sizeof ticket);
    return ST_OK;
}

enum status impl_cudaIpcOpenEventHandle(struct call *call, cudaEvent_t *event,
                                        cudaIpcEventHandle_t handle)
{
    REQUIRE(event);
    struct emu_ticket ticket = read_ticket(&handle);
    struct emu_event *opened = NULL;
    TRY(emu_event_import(call->context, &ticket, &opened));
    *event = opened->handle;
    return ST_OK;
}

/* ---- Pools. An exported pointer finds its bytes by itself, so a pool's descriptor is only a
 * token: a file whose size tells where the pool is. ---- */

enum { DEVICE_POOL_TOKEN = 1, HOST_POOL_TOKEN = 2 };

static enum status check_handle_type(enum cudaMemAllocationHandleType type, unsigned flags)
{
    if (type != cudaMemHandleTypePosixFileDescriptor || flags)
        return refuse(ST_INVALID_VALUE, "a pool is shared by a file descriptor, without flags");
    return ST_OK;
}

enum status impl_cudaMemPoolExportToShareableHandle(struct call *call, void *shareableHandle,
                                                    cudaMemPool_t memPool,
                                                    enum cudaMemAllocationHandleType handleType,
                                                    unsigned flags)
{
    REQUIRE(shareableHandle);
    struct emu_pool *pool = NULL;
    TRY(check_handle_type(handleType, flags));
    TRY(emu_pool_find(memPool, &pool));
    if (!pool->shareable)
        return refuse(ST_INVALID_VALUE, "the pool was not created to be shared");
    return emu_file_create(pool->device ? DEVICE_POOL_TOKEN : HOST_POOL_TOKEN, shareableHandle);
}

enum status impl_cudaMemPoolImportFromShareableHandle(struct call *call, cudaMemPool_t *memPool,
                                                      void *shareableHandle,
                                                      enum cudaMemAllocationHandleType handleType,
                                                      unsigned flags)
{
    REQUIRE(memPool);
    TRY(check_handle_type(handleType, flags));
    size_t size = 0;
    if (!emu_file_measure((int)(intptr_t)shareableHandle, &size) ||
        (size != DEVICE_POOL_TOKEN && size != HOST_POOL_TOKEN))
        return refuse(ST_INVALID_VALUE, "the descriptor is not an exported pool");
    struct emu_pool *pool = NULL;
    TRY(size == HOST_POOL_TOKEN ? emu_pool_create(NULL, EMU_MEMORY_PINNED, &pool)
                                : emu_pool_create(call->context->device, EMU_MEMORY_DEVICE, &pool));
    pool->imported = true;
    *memPool = pool->handle;
    return ST_OK;
}

enum status impl_cudaMemPoolExportPointer(struct call *call,
                                          struct cudaMemPoolPtrExportData *exportData, void *ptr)
{
    REQUIRE(exportData);
    struct emu_allocation *allocation = emu_memory_find(ptr);
    if (!allocation || !allocation->pool || !allocation->pool->shareable)
        return refuse(ST_INVALID_VALUE, "%p is not from a pool that can be shared", ptr);
    return export_memory(allocation, exportData);
}

enum status impl_cudaMemPoolImportPointer(struct call *call, void **ptr, cudaMemPool_t memPool,
                                          const struct cudaMemPoolPtrExportData *exportData)
{
    REQUIRE(ptr && exportData);
    struct emu_pool *pool = NULL;
    TRY(emu_pool_find(memPool, &pool));
    if (!pool->imported)
        return refuse(ST_INVALID_VALUE, "the pool was not imported");
    TRY(import_memory(call->context, exportData, EMU_TICKET_POOLED, ptr));
    emu_memory_find(*ptr)->kind = pool->kind;
    return ST_OK;
}
