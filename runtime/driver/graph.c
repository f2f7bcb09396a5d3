/* The nodes that the driver describes in structures of its own. */
#include "emu/graph/graph.h"
#include "runtime/driver/api.h"
#include "runtime/registry.h"

#include <string.h>

static enum status enter(struct call *call, CUcontext context)
{
    return context ? driver_enter(call, context) : ST_OK;
}

/* ---- Kernels ---- */

static enum status import_kernel(struct call *call, const CUDA_KERNEL_NODE_PARAMS *given,
                                 struct cudaKernelNodeParams *params)
{
    REQUIRE(given);
    memcpy(params, given, sizeof *params);
    params->func = given->func ?: given->kern;
    const struct symbol *symbol = registry_find(params->func);
    if (symbol && symbol->binary->context)
        return enter(call, (CUcontext)symbol->binary->context);
    return enter(call, given->func ? NULL : given->ctx);
}

enum status impl_cuGraphAddKernelNode_v2(struct call *call, cudaGraphNode_t *out, cudaGraph_t graph,
                                         const cudaGraphNode_t *after, size_t count,
                                         const CUDA_KERNEL_NODE_PARAMS *given)
{
    struct cudaKernelNodeParams params;
    TRY(import_kernel(call, given, &params));
    return impl_cudaGraphAddKernelNode(call, out, graph, after, count, &params);
}

enum status impl_cuGraphKernelNodeSetParams_v2(struct call *call, cudaGraphNode_t node,
                                               const CUDA_KERNEL_NODE_PARAMS *given)
{
    struct cudaKernelNodeParams params;
    TRY(import_kernel(call, given, &params));
    return impl_cudaGraphKernelNodeSetParams(call, node, &params);
}

enum status impl_cuGraphExecKernelNodeSetParams_v2(struct call *call, cudaGraphExec_t exec,
                                                   cudaGraphNode_t node,
                                                   const CUDA_KERNEL_NODE_PARAMS *given)
{
    struct cudaKernelNodeParams params;
    TRY(import_kernel(call, given, &params));
    return impl_cudaGraphExecKernelNodeSetParams(call, exec, node, &params);
}

enum status impl_cuGraphKernelNodeGetParams(struct call *call, cudaGraphNode_t node,
                                            struct cudaKernelNodeParams *params)
{
    TRY(impl_cudaGraphKernelNodeGetParams(call, node, params));
    return symbol_handle(registry_find(params->func), &params->func);
}

enum status impl_cuGraphKernelNodeGetParams_v2(struct call *call, cudaGraphNode_t node,
                                               CUDA_KERNEL_NODE_PARAMS *given)
{
    REQUIRE(given);
    struct cudaKernelNodeParams params;
    struct emu_node *found = NULL;
    TRY(impl_cuGraphKernelNodeGetParams(call, node, &params));
    TRY(emu_node_find(node, &found));
    memcpy(given, &params, sizeof params);
    given->kern = params.func;
    given->ctx = (CUcontext)found->params.op.launch.kernel->module->context;
    return ST_OK;
}

/* ---- Copies and fills ---- */

enum status impl_cuGraphAddMemcpyNode(struct call *call, cudaGraphNode_t *out, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      const CUDA_MEMCPY3D *given, CUcontext context)
{
    struct cudaMemcpy3DParms copy;
    TRY(enter(call, context));
    TRY(driver_copy_import(given, &copy));
    return impl_cudaGraphAddMemcpyNode(call, out, graph, after, count, &copy);
}

enum status impl_cuGraphMemcpyNodeSetParams(struct call *call, cudaGraphNode_t node,
                                            const CUDA_MEMCPY3D *given)
{
    struct cudaMemcpy3DParms copy;
    TRY(driver_copy_import(given, &copy));
    return impl_cudaGraphMemcpyNodeSetParams(call, node, &copy);
}

enum status impl_cuGraphExecMemcpyNodeSetParams(struct call *call, cudaGraphExec_t exec,
                                                cudaGraphNode_t node, const CUDA_MEMCPY3D *given,
                                                CUcontext context)
{
    struct cudaMemcpy3DParms copy;
    TRY(enter(call, context));
    TRY(driver_copy_import(given, &copy));
    return impl_cudaGraphExecMemcpyNodeSetParams(call, exec, node, &copy);
}

enum status impl_cuGraphMemcpyNodeGetParams(struct call *call, cudaGraphNode_t node,
                                            CUDA_MEMCPY3D *given)
{
    REQUIRE(given);
    struct cudaMemcpy3DParms copy;
    TRY(impl_cudaGraphMemcpyNodeGetParams(call, node, &copy));
    driver_copy_export(&copy, given);
    return ST_OK;
}

enum status impl_cuGraphAddMemsetNode(struct call *call, cudaGraphNode_t *out, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      const struct cudaMemsetParams *params, CUcontext context)
{
    TRY(enter(call, context));
    return impl_cudaGraphAddMemsetNode(call, out, graph, after, count, params);
}

enum status impl_cuGraphExecMemsetNodeSetParams(struct call *call, cudaGraphExec_t exec,
                                                cudaGraphNode_t node,
                                                const struct cudaMemsetParams *params,
                                                CUcontext context)
{
    TRY(enter(call, context));
    return impl_cudaGraphExecMemsetNodeSetParams(call, exec, node, params);
}

/* ---- Any type ---- */

static enum status import_node(struct call *call, const CUgraphNodeParams *given,
                               struct cudaGraphNodeParams *params)
{
    REQUIRE(given);
    memcpy(params, given, sizeof *params);
    if ((int)given->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        return report(ST_NOT_SUPPORTED, "nodes that write or await words can only be captured");
    if (given->type == cudaGraphNodeTypeKernel)
        return import_kernel(call, &given->kernel, &params->kernel);
    if (given->type != cudaGraphNodeTypeMemcpy)
        return ST_OK;
    params->memcpy = (struct cudaMemcpyNodeParams){.flags = given->memcpy.flags};
    TRY(enter(call, given->memcpy.copyCtx));
    return driver_copy_import(&given->memcpy.copyParams, &params->memcpy.copyParams);
}

enum status impl_cuGraphAddNode_v2(struct call *call, cudaGraphNode_t *out, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, const cudaGraphEdgeData *data,
                                   size_t count, CUgraphNodeParams *given)
{
    struct cudaGraphNodeParams params;
    TRY(import_node(call, given, &params));
    TRY(impl_cudaGraphAddNode(call, out, graph, after, data, count, &params));
    if (params.type == cudaGraphNodeTypeMemAlloc || params.type == cudaGraphNodeTypeConditional)
        memcpy(given, &params, sizeof params); /* with their results */
    return ST_OK;
}

enum status impl_cuGraphAddNode(struct call *call, cudaGraphNode_t *out, cudaGraph_t graph,
                                const cudaGraphNode_t *after, size_t count,
                                CUgraphNodeParams *given)
{
    return impl_cuGraphAddNode_v2(call, out, graph, after, NULL, count, given);
}

enum status impl_cuGraphNodeSetParams(struct call *call, cudaGraphNode_t node,
                                      const CUgraphNodeParams *given)
{
    struct cudaGraphNodeParams params;
    TRY(import_node(call, given, &params));
    return impl_cudaGraphNodeSetParams(call, node, &params);
}

enum status impl_cuGraphExecNodeSetParams(struct call *call, cudaGraphExec_t exec,
                                          cudaGraphNode_t node, const CUgraphNodeParams *given)
{
    struct cudaGraphNodeParams params;
    TRY(import_node(call, given, &params));
    return impl_cudaGraphExecNodeSetParams(call, exec, node, &params);
}

enum status impl_cuGraphConditionalHandleCreate(struct call *call, cudaGraphConditionalHandle *out,
                                                cudaGraph_t graph, CUcontext context,
                                                unsigned initial, unsigned flags)
{
    TRY(enter(call, context));
    return impl_cudaGraphConditionalHandleCreate(call, out, graph, initial, flags);
}
