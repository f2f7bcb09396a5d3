/* Executable graphs. The calls that set their nodes' parameters are with the nodes. */
#include "emu/graph/exec.h"
#include "emu/graph/capture.h"
#include "runtime/api.h"
#include "runtime/resolve.h"

enum status impl_cudaGraphInstantiateWithParams(struct call *call, cudaGraphExec_t *out,
                                                cudaGraph_t graph,
                                                cudaGraphInstantiateParams *params)
{
    struct emu_graph *found = NULL;
    struct emu_stream *stream = NULL;
    struct emu_exec *exec = NULL;
    REQUIRE(out && params);
    params->result_out = cudaGraphInstantiateError;
    TRY(emu_graph_find(graph, &found));
    if (params->flags & cudaGraphInstantiateFlagUpload)
        TRY(resolve_stream(call, params->uploadStream, &stream));
    TRY(emu_exec_create(call->context, found, params, &exec));
    *out = exec->handle;
    return ST_OK;
}

enum status impl_cudaGraphInstantiateWithFlags(struct call *call, cudaGraphExec_t *out,
                                               cudaGraph_t graph, unsigned long long flags)
{
    if (flags & cudaGraphInstantiateFlagUpload)
        return refuse(ST_INVALID_VALUE, "an upload needs a stream");
    return impl_cudaGraphInstantiateWithParams(call, out, graph,
                                               &(cudaGraphInstantiateParams){.flags = flags});
}

enum status impl_cudaGraphInstantiate_11(struct call *call, cudaGraphExec_t *out, cudaGraph_t graph,
                                         cudaGraphNode_t *culprit, char *log, size_t size)
{
    cudaGraphInstantiateParams params = {0};
    enum status status = impl_cudaGraphInstantiateWithParams(call, out, graph, &params);
    if (culprit)
        *culprit = params.errNode_out;
    if (log && size)
        *log = '\0';
    return status;
}

enum status impl_cudaGraphExecDestroy(struct call *call, cudaGraphExec_t exec)
{
    struct emu_exec *found = NULL;
    TRY(emu_exec_find(exec, &found));
    emu_exec_destroy(found);
    return ST_OK;
}

enum status impl_cudaGraphExecGetFlags(struct call *call, cudaGraphExec_t exec,
                                       unsigned long long *flags)
{
    struct emu_exec *found = NULL;
    REQUIRE(flags);
    TRY(emu_exec_find(exec, &found));
    *flags = found->flags;
    return ST_OK;
}

static enum status launch(const struct call *call, cudaGraphExec_t exec, cudaStream_t stream)
{
    struct emu_exec *found = NULL;
    struct emu_stream *queue = NULL;
    TRY(emu_exec_find(exec, &found));
    TRY(resolve_stream(call, stream, &queue));
    return emu_exec_launch(found, queue);
}

/* Memory that queued graphs have yet to free may be all that is missing. */
enum status impl_cudaGraphLaunch(struct call *call, cudaGraphExec_t exec, cudaStream_t stream)
{
    enum status status = launch(call, exec, stream);
    if (status != ST_NO_MEMORY)
        return status;
    TRY(emu_context_synchronize(call->context));
    return launch(call, exec, stream);
}

enum status impl_cudaGraphUpload(struct call *call, cudaGraphExec_t exec, cudaStream_t stream)
{
    struct emu_exec *found = NULL;
    struct emu_stream *queue = NULL;
    TRY(emu_exec_find(exec, &found));
    TRY(resolve_stream(call, stream, &queue));
    return emu_exec_upload(found, queue);
}

enum status impl_cudaGraphExecUpdate(struct call *call, cudaGraphExec_t exec, cudaGraph_t graph,
                                     cudaGraphExecUpdateResultInfo *info)
{
    struct emu_exec *found = NULL;
    struct emu_graph *model = NULL;
    cudaGraphExecUpdateResultInfo unwanted;
    info = info ? info : &unwanted;
    *info = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    TRY(emu_exec_find(exec, &found));
    TRY(emu_graph_find(graph, &model));
    return emu_exec_update(found, model, info);
}

enum status impl_cudaGraphExecUpdate_11(struct call *call, cudaGraphExec_t exec, cudaGraph_t graph,
                                        cudaGraphNode_t *culprit,
                                        enum cudaGraphExecUpdateResult *outcome)
{
    cudaGraphExecUpdateResultInfo info;
    enum status status = impl_cudaGraphExecUpdate(call, exec, graph, &info);
    if (culprit)
        *culprit = info.errorNode;
    if (outcome)
        *outcome = info.result;
    return status;
}

static enum status find_switchable(cudaGraphExec_t exec, cudaGraphNode_t node, bool to_change,
                                   struct emu_node **own)
{
    struct emu_exec *found = NULL;
    TRY(emu_exec_find(exec, &found));
    TRY(emu_exec_node(found, node, to_change, own));
    if (emu_node_type(*own) > cudaGraphNodeTypeMemset)
        return refuse(ST_INVALID_VALUE, "only kernel, copy and fill nodes can be disabled");
    return ST_OK;
}

enum status impl_cudaGraphNodeGetEnabled(struct call *call, cudaGraphExec_t exec,
                                         cudaGraphNode_t node, unsigned *enabled)
{
    struct emu_node *own = NULL;
    REQUIRE(enabled);
    TRY(find_switchable(exec, node, false, &own));
    *enabled = !own->disabled;
    return ST_OK;
}

enum status impl_cudaGraphNodeSetEnabled(struct call *call, cudaGraphExec_t exec,
                                         cudaGraphNode_t node, unsigned enabled)
{
    struct emu_node *own = NULL;
    TRY(find_switchable(exec, node, true, &own));
    own->disabled = !enabled;
    return ST_OK;
}
