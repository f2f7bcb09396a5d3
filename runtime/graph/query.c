/* Reading a node back, and the attributes of kernel nodes. */
#include "emu/graph/graph.h"
#include "emu/stream/event.h"
#include "runtime/api.h"
#include "runtime/registry.h"
#include "runtime/resolve.h"

static enum status find(cudaGraphNode_t handle, enum cudaGraphNodeType type, const void *value,
                        struct emu_node **node)
{
    REQUIRE(value);
    return emu_node_find_typed(handle, type, node);
}

enum status impl_cudaGraphNodeGetType(struct call *call, cudaGraphNode_t node,
                                      enum cudaGraphNodeType *type)
{
    struct emu_node *found = NULL;
    REQUIRE(type);
    TRY(emu_node_find(node, &found));
    *type = emu_node_type(found);
    return ST_OK;
}

enum status impl_cudaGraphKernelNodeGetParams(struct call *call, cudaGraphNode_t node,
                                              struct cudaKernelNodeParams *params)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeKernel, params, &found));
    const struct emu_launch *launch = &found->params.op.launch;
    const uint32_t *grid = launch->grid_dim, *block = launch->block_dim;
    *params = (struct cudaKernelNodeParams){.gridDim = {grid[0], grid[1], grid[2]},
                                            .blockDim = {block[0], block[1], block[2]},
                                            .sharedMemBytes = launch->dynamic_shared};
    TRY(registry_name_kernel(launch->kernel, &params->func));
    return emu_node_arguments(found, &params->kernelParams);
}

enum status impl_cudaGraphMemcpyNodeGetParams(struct call *call, cudaGraphNode_t node,
                                              struct cudaMemcpy3DParms *params)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeMemcpy, params, &found));
    *params = found->params.copy;
    size_t unit = 1;
    if (found->params.counts_bytes != call->from_driver)
        TRY(resolve_copy_unit(params, &unit));
    size_t *counts[] = {&params->srcPos.x, &params->dstPos.x, &params->extent.width};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = call->from_driver ? *counts[i] * unit : *counts[i] / unit;
    return ST_OK;
}

enum status impl_cudaGraphMemsetNodeGetParams(struct call *call, cudaGraphNode_t node,
                                              struct cudaMemsetParams *params)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeMemset, params, &found));
    const struct emu_fill *fill = &found->params.op.fill;
    *params = (struct cudaMemsetParams){fill->to.base,
                                        fill->to.pitch,
                                        fill->value,
                                        fill->element_size,
                                        fill->extent.width / fill->element_size,
                                        fill->extent.height};
    return ST_OK;
}

enum status impl_cudaGraphHostNodeGetParams(struct call *call, cudaGraphNode_t node,
                                            struct cudaHostNodeParams *params)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeHost, params, &found));
    *params =
        (struct cudaHostNodeParams){found->params.op.host.function, found->params.op.host.data};
    return ST_OK;
}

enum status impl_cudaGraphEventRecordNodeGetEvent(struct call *call, cudaGraphNode_t node,
                                                  cudaEvent_t *event)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeEventRecord, event, &found));
    *event = found->params.op.event->handle;
    return ST_OK;
}

enum status impl_cudaGraphEventWaitNodeGetEvent(struct call *call, cudaGraphNode_t node,
                                                cudaEvent_t *event)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeWaitEvent, event, &found));
    *event = found->params.op.event->handle;
    return ST_OK;
}

enum status impl_cudaGraphChildGraphNodeGetGraph(struct call *call, cudaGraphNode_t node,
                                                 cudaGraph_t *child)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeGraph, child, &found));
    *child = found->children[0]->handle;
    return ST_OK;
}

enum status impl_cudaGraphMemAllocNodeGetParams(struct call *call, cudaGraphNode_t node,
                                                struct cudaMemAllocNodeParams *params)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeMemAlloc, params, &found));
    *params = found->params.memory.request;
    return ST_OK;
}

enum status impl_cudaGraphMemFreeNodeGetParams(struct call *call, cudaGraphNode_t node,
                                               void **address)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeMemFree, address, &found));
    *address = found->params.memory.request.dptr;
    return ST_OK;
}

enum status impl_cudaGraphKernelNodeGetAttribute(struct call *call, cudaGraphNode_t node,
                                                 cudaLaunchAttributeID id,
                                                 cudaLaunchAttributeValue *value)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeKernel, value, &found));
    return emu_node_get_attribute(found, id, value);
}

enum status impl_cudaGraphKernelNodeSetAttribute(struct call *call, cudaGraphNode_t node,
                                                 cudaLaunchAttributeID id,
                                                 const cudaLaunchAttributeValue *value)
{
    struct emu_node *found = NULL;
    TRY(find(node, cudaGraphNodeTypeKernel, value, &found));
    return emu_node_set_attribute(found, id, value);
}

enum status impl_cudaGraphKernelNodeCopyAttributes(struct call *call, cudaGraphNode_t to,
                                                   cudaGraphNode_t from)
{
    struct emu_node *node = NULL, *model = NULL;
    TRY(emu_node_find_typed(to, cudaGraphNodeTypeKernel, &node));
    TRY(emu_node_find_typed(from, cudaGraphNodeTypeKernel, &model));
    return emu_node_copy_attributes(node, model);
}
