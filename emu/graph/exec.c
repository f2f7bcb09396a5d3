/* An executable graph's life, and the way from a program's nodes to its own. */
#include "emu/graph/exec.h"

#include "emu/device/handle.h"

enum {
    ALL_FLAGS = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUpload |
                cudaGraphInstantiateFlagDeviceLaunch | cudaGraphInstantiateFlagUseNodePriority,
    NOT_IN_BODIES =
        EMU_MEMORY_NODES | EMU_NODE_BIT(Host) | EMU_NODE_BIT(WaitEvent) | EMU_NODE_BIT(EventRecord),
};

static enum status check_graph(const struct emu_graph *graph, cudaGraphInstantiateParams *params)
{
    for (size_t i = 0; i < graph->condition_count; i++)
        if (!graph->conditions[i].used) {
            params->result_out = cudaGraphInstantiateConditionalHandleUnused;
            return refuse(ST_INVALID_VALUE, "a conditional handle has no node");
        }
    EMU_EACH_NODE (node, graph)
        for (unsigned i = 0; i < node->child_count; i++) {
            const struct emu_node *misfit = node->params.type == cudaGraphNodeTypeConditional
                                                ? emu_graph_any(node->children[i], NOT_IN_BODIES)
                                                : NULL;
            if (misfit) {
                params->result_out = cudaGraphInstantiateNodeOperationNotSupported;
                params->errNode_out = misfit->handle;
                return refuse(ST_INVALID_VALUE, "a conditional's body cannot have such a node");
            }
            TRY(check_graph(node->children[i], params));
        }
    return ST_OK;
}

static enum status sorted_snapshot(const struct emu_graph *graph, struct emu_graph **copy)
{
    TRY(emu_graph_snapshot(graph, copy));
    enum status status = emu_graph_sort(*copy);
    if (status != ST_OK)
        emu_graph_release(*copy);
    return status;
}

static void blame_cycle(struct emu_graph *graph, cudaGraphInstantiateParams *params)
{
    params->result_out = cudaGraphInstantiateInvalidStructure;
    emu_graph_sort(graph);
    EMU_EACH_NODE (node, graph)
        if (node->waiting && !params->errNode_out)
            params->errNode_out = node->handle;
}

static void destroy_resource(struct emu_resource *resource)
{
    emu_exec_destroy(EMU_CONTAINER(resource, struct emu_exec, resource));
}

enum status emu_exec_create(struct emu_context *context, struct emu_graph *graph,
                            cudaGraphInstantiateParams *params, struct emu_exec **result)
{
    params->result_out = cudaGraphInstantiateError;
    params->errNode_out = NULL;
    if (params->flags & ~(uint64_t)ALL_FLAGS)
        return refuse(ST_INVALID_VALUE, "%#llx are no flags of an executable graph", params->flags);
    if (params->flags & cudaGraphInstantiateFlagDeviceLaunch)
        return report_failure(ST_NOT_SUPPORTED,
                              "cudaGraphInstantiateFlagDeviceLaunch is not supported: "
                              "kernels cannot launch graphs");
    if (emu_handle_find(EMU_HANDLE_EXEC, graph->exec) && emu_graph_any(graph, EMU_UNIQUE_NODES))
        return refuse(ST_NOT_SUPPORTED, "this graph can have only one executable graph at a time");
    if (graph->parent && graph->parent->params.type == cudaGraphNodeTypeConditional)
        return refuse(ST_NOT_SUPPORTED, "a conditional's body cannot run on its own");
    TRY(check_graph(graph, params));
    struct emu_graph *copy = NULL;
    enum status status = sorted_snapshot(graph, &copy);
    if (status == ST_INVALID_VALUE)
        blame_cycle(graph, params);
    TRY(status);

    struct emu_exec *exec = malloc(sizeof *exec);
    void *handle = exec ? emu_handle_create(EMU_HANDLE_EXEC, exec) : NULL;
    if (!handle) {
        free(exec);
        emu_graph_release(copy);
        return ST_NO_MEMORY;
    }
    *exec = (struct emu_exec){.handle = handle,
                              .flags = params->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch,
                              .graph = copy};
    emu_context_own(context, &exec->resource, destroy_resource);
    graph->exec = handle;
    params->result_out = cudaGraphInstantiateSuccess;
    *result = exec;
    return ST_OK;
}

void emu_exec_destroy(struct emu_exec *exec)
{
    emu_context_disown(&exec->resource);
    emu_handle_release(exec->handle);
    emu_graph_release(exec->graph);
    if (exec->last.stream)
        emu_stream_release(exec->last.stream);
    free(exec);
}

enum status emu_exec_find(const void *handle, struct emu_exec **exec)
{
    *exec = emu_handle_find(EMU_HANDLE_EXEC, handle);
    return *exec ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not an executable graph", handle);
}

static struct emu_node *node_with_id(const struct emu_graph *graph, uint64_t id)
{
    struct emu_node *own = emu_graph_node_with_id(graph, id);
    if (own)
        return own;
    EMU_EACH_NODE (node, graph)
        for (unsigned i = 0; i < node->child_count; i++) {
            struct emu_node *found = node_with_id(node->children[i], id);
            if (found)
                return found;
        }
    return NULL;
}

enum status emu_exec_node(struct emu_exec *exec, const void *handle, bool to_change,
                          struct emu_node **node)
{
    TRY(emu_node_find(handle, node));
    if (to_change && exec->graph->references > 1) {
        struct emu_graph *copy = NULL;
        TRY(sorted_snapshot(exec->graph, &copy));
        emu_graph_release(exec->graph);
        exec->graph = copy;
    }
    *node = node_with_id(exec->graph, (*node)->id);
    return *node ? ST_OK : refuse(ST_INVALID_VALUE, "the executable graph has no node %p", handle);
}
