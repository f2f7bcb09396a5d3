/* Queues a plan's work in a stream, or puts it in a CUDA graph. */
#include "libs/dnn/graph/graph.h"
#include "libs/dnn/handle.h"

struct execution {
    struct lib_op op;
    struct body *graph;
    void **data;      /* by value */
    int64_t *scalars; /* by value: the bits of those that were passed by value */
};

static bool run(const struct lib_op *op)
{
    const struct execution *execution = (const struct execution *)op;
    return graph_evaluate(op, execution->graph->graph, execution->data);
}

static void release(struct lib_op *op)
{
    struct execution *execution = (struct execution *)op;
    body_release(execution->graph);
    free(execution->data);
    free(execution->scalars);
}

static enum dnn_status bind(const struct execution *execution, const struct body *pack)
{
    const struct graph *graph = execution->graph->graph;
    const struct setting *uids = body_find(pack, PACK_UIDS),
                         *pointers = body_find(pack, PACK_POINTERS);
    for (int i = 0; i < graph->value_count; i++) {
        const struct value *value = &graph->values[i];
        if (value->is_virtual)
            continue;
        const struct setting *constant = body_find(value->body, TENSOR_CONSTANT_BITS);
        void *address = constant ? (void *)constant->items : NULL;
        for (int64_t j = 0; !address && j < uids->count; j++)
            address = uids->items[j].integer == value->uid ? pointers->items[j].pointer : NULL;
        REQUIRE(address, "the variant pack has no pointer for a tensor");
        if (value->is_by_value)
            address = memcpy(&execution->scalars[i], address, element_size(value->tensor.type));
        REQUIRE_OR(DNN_BAD_PARAM_MISALIGNED_POINTER,
                   (uintptr_t)address % element_size(value->tensor.type) == 0,
                   "a pointer is misaligned");
        execution->data[i] = address;
    }
    return DNN_SUCCESS;
}

static enum dnn_status check_arguments(const struct dnn_handle *handle,
                                       const struct descriptor *plan, const struct descriptor *pack)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, handle && plan && pack, "an argument is NULL");
    REQUIRE(plan->body->kind == KIND_PLAN && pack->body->kind == KIND_PACK,
            "a descriptor is of the wrong kind");
    REQUIRE_OR(DNN_BAD_PARAM_NOT_FINALIZED, plan->body->is_final && pack->body->is_final,
               "a descriptor is not finalized");
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnBackendExecute(const struct dnn_handle *handle,
                                             const struct descriptor *plan,
                                             const struct descriptor *pack)
{
    TRY(check_arguments(handle, plan, pack));
    struct body *engine =
        body_part(body_part(plan->body, PLAN_CONFIGURATION), CONFIGURATION_ENGINE);
    struct body *graph = body_part(engine, ENGINE_GRAPH);
    struct execution execution = {{.name = __func__, .run = run, .release = release},
                                  body_retain(graph),
                                  calloc(graph->graph->value_count, sizeof(void *)),
                                  calloc(graph->graph->value_count, sizeof(int64_t))};
    enum dnn_status status =
        execution.data && execution.scalars ? bind(&execution, pack->body) : DNN_NO_MEMORY;
    if (!status && !lib_op_choose_stream(&execution.op, handle->stream))
        status = DNN_EXECUTION_FAILED_CUDART;
    if (status) {
        release(&execution.op);
        return status;
    }
    return lib_op_submit_copy(&execution.op, sizeof execution) ? DNN_SUCCESS
                                                               : DNN_EXECUTION_FAILED_CUDART;
}

EXPORTED enum dnn_status cudnnGetExecutionPlanWorkspaceSize(const struct dnn_handle *handle,
                                                            const struct descriptor *plan,
                                                            const struct descriptor *pack,
                                                            size_t *size)
{
    TRY(check_arguments(handle, plan, pack));
    return give_no_bytes(handle, size);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const void *after,
                                          const void *edges, size_t count,
                                          enum cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node);

/* A plan is one node. It takes the place of the old one, if the graph is to have one. */
static enum dnn_status fill_graph(const struct dnn_handle *handle, const struct descriptor *plan,
                                  const struct descriptor *pack, cudaGraph_t graph,
                                  size_t old_nodes)
{
    enum { NON_BLOCKING = 1 };
    TRY(check_arguments(handle, plan, pack));
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, graph, "the graph is NULL");
    cudaGraphNode_t old[2];
    size_t count = COUNT_OF(old);
    REQUIRE_OR(DNN_BAD_PARAM_CUDA_GRAPH_MISMATCH,
               !cudaGraphGetNodes(graph, old, &count) && count == old_nodes,
               "the graph has other nodes than it should");
    struct dnn_handle capturing = *handle;
    if (cudaStreamCreateWithFlags(&capturing.stream, NON_BLOCKING))
        return DNN_EXECUTION_FAILED_CUDART;
    enum dnn_status status = DNN_EXECUTION_FAILED_CUDART;
    if (!cudaStreamBeginCaptureToGraph(capturing.stream, graph, NULL, NULL, 0,
                                       cudaStreamCaptureModeRelaxed)) {
        status = cudnnBackendExecute(&capturing, plan, pack);
        if (cudaStreamEndCapture(capturing.stream, &graph) ||
            (!status && count && cudaGraphDestroyNode(old[0])))
            status = DNN_EXECUTION_FAILED_CUDART;
    }
    cudaStreamDestroy(capturing.stream);
    return status;
}

EXPORTED enum dnn_status cudnnBackendPopulateCudaGraph(const struct dnn_handle *handle,
                                                       const struct descriptor *plan,
                                                       const struct descriptor *pack,
                                                       cudaGraph_t graph)
{
    return fill_graph(handle, plan, pack, graph, 0);
}

EXPORTED enum dnn_status cudnnBackendUpdateCudaGraph(const struct dnn_handle *handle,
                                                     const struct descriptor *plan,
                                                     const struct descriptor *pack,
                                                     cudaGraph_t graph)
{
    return fill_graph(handle, plan, pack, graph, 1);
}
