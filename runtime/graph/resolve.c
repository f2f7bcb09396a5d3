#include "runtime/graph/resolve.h"

#include "emu/device/lock.h"
#include "emu/stream/event.h"

static enum status resolve_launch(const struct call *call, const struct cudaKernelNodeParams *given,
                                  void *buffer, struct emu_launch *launch)
{
    dim3 grid = given->gridDim, block = given->blockDim;
    *launch = (struct emu_launch){.grid_dim = {grid.x, grid.y, grid.z},
                                  .block_dim = {block.x, block.y, block.z},
                                  .dynamic_shared = given->sharedMemBytes,
                                  .params = buffer};
    TRY(resolve_kernel_to_run(call, given->func, &launch->kernel));
    return resolve_arguments(launch->kernel, given->kernelParams, given->extra, buffer);
}

static enum status resolve_fill(const struct cudaMemsetParams *given, struct emu_fill *fill)
{
    size_t size = given->elementSize, width = 0;
    if ((size != 1 && size != 2 && size != 4) || !given->width || !given->height ||
        __builtin_mul_overflow(given->width, size, &width) ||
        (given->height > 1 && (given->pitch < width || given->pitch % size)))
        return refuse(ST_INVALID_VALUE, "no fill has that shape");
    *fill = (struct emu_fill){
        {given->dst, given->pitch, 0}, {width, given->height, 1}, given->value, size};
    return emu_fill_check(fill);
}

static enum status resolve_alloc(const struct cudaMemAllocNodeParams *given,
                                 struct emu_node_params *params)
{
    struct emu_device *device = NULL;
    REQUIRE(given->accessDescs || !given->accessDescCount);
    if (given->poolProps.location.type != cudaMemLocationTypeDevice ||
        emu_device_find(given->poolProps.location.id, &device) != ST_OK ||
        given->accessDescCount > (size_t)emu_device_count())
        return refuse(ST_INVALID_VALUE, "the allocation names devices that are not there");
    params->memory.context = &device->primary;
    params->memory.request = *given;
    return device->primary.active ? ST_OK : emu_context_activate(&device->primary);
}

enum status resolve_node(const struct call *call, const struct cudaGraphNodeParams *given,
                         void *buffer, struct emu_node_params *params)
{
    EMU_ASSERT_LOCKED();
    REQUIRE(given);
    if (given->reserved0[0] || given->reserved0[1] || given->reserved0[2] || given->reserved2)
        return refuse(ST_INVALID_VALUE, "reserved fields must be 0");
    *params = (struct emu_node_params){.type = given->type};
    struct emu_op *op = &params->op;
    switch (given->type) {
    case cudaGraphNodeTypeKernel:
        op->kind = EMU_OP_KERNEL;
        return resolve_launch(call, &given->kernel, buffer, &op->launch);
    case cudaGraphNodeTypeMemcpy:
        op->kind = EMU_OP_COPY;
        params->copy = given->memcpy.copyParams;
        params->counts_bytes = call->from_driver;
        TRY(resolve_copy_3d(call, &params->copy, &op->copy));
        return emu_extent_bytes(&op->copy.extent) ? ST_OK
                                                  : refuse(ST_INVALID_VALUE, "the copy is empty");
    case cudaGraphNodeTypeMemset:
        op->kind = EMU_OP_FILL;
        return resolve_fill(&given->memset, &op->fill);
    case cudaGraphNodeTypeHost:
        REQUIRE(given->host.fn);
        op->kind = EMU_OP_HOST;
        op->host = (struct emu_host_call){.function = given->host.fn, .data = given->host.userData};
        return ST_OK;
    case cudaGraphNodeTypeGraph:
        params->child.move = given->graph.ownership == cudaGraphChildGraphOwnershipMove;
        return emu_graph_find(given->graph.graph, &params->child.graph);
    case cudaGraphNodeTypeEmpty:
        return ST_OK;
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord:
        REQUIRE(given->eventWait.event);
        op->kind = given->type == cudaGraphNodeTypeWaitEvent ? EMU_OP_WAIT_EVENT : EMU_OP_RECORD;
        return emu_event_find(given->eventWait.event, &op->event);
    case cudaGraphNodeTypeMemAlloc:
        return resolve_alloc(&given->alloc, params);
    case cudaGraphNodeTypeMemFree:
        params->memory.request.dptr = given->free.dptr;
        return ST_OK;
    case cudaGraphNodeTypeConditional:
        params->conditional = given->conditional;
        return ST_OK;
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
        return report(ST_NOT_SUPPORTED, "nodes for external semaphores are not supported");
    default:
        return refuse(ST_INVALID_VALUE, "there is no type of node %d", given->type);
    }
}
