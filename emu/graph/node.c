/* A node's life, and what it owns. */
#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/graph/graph.h"
#include "emu/graph/memory.h"

#include <string.h>

static bool has_op(enum cudaGraphNodeType type)
{
    return type <= cudaGraphNodeTypeHost || type == cudaGraphNodeTypeWaitEvent ||
           type == cudaGraphNodeTypeEventRecord || type == EMU_NODE_TYPE_WORD ||
           type == EMU_NODE_TYPE_LIBRARY_CALL;
}

enum status emu_node_create(struct emu_graph *graph, bool with_handle, struct emu_node **result)
{
    static uint64_t last_id;
    TRY(EMU_GROW(graph->nodes, graph->node_count));
    struct emu_node *node = calloc(1, sizeof *node);
    if (!node || (with_handle && !(node->handle = emu_handle_create(EMU_HANDLE_NODE, node)))) {
        free(node);
        return ST_NO_MEMORY;
    }
    node->graph = graph;
    node->index = graph->node_count++;
    node->id = ++last_id;
    node->params.type = cudaGraphNodeTypeEmpty;
    node->hints.shared_with_streams.domain_map.remote = 1;
    *result = graph->nodes[node->index] = node;
    return ST_OK;
}

static void release_params(struct emu_node_params *params)
{
    if (has_op(params->type))
        emu_op_release(&params->op);
    if (params->type == cudaGraphNodeTypeMemAlloc)
        free((void *)params->memory.request.accessDescs);
}

static enum status store_params(struct emu_node *node, const struct emu_node_params *params)
{
    struct emu_node_params own = *params;
    if (node->params.type == cudaGraphNodeTypeKernel &&
        node->params.op.launch.kernel == params->op.launch.kernel) {
        /* The program may hold pointers to the arguments, and go on to use them. */
        size_t size = own.op.launch.kernel->entry->param_bytes;
        own.op.launch.params = node->params.op.launch.params;
        if (size)
            memcpy((void *)own.op.launch.params, params->op.launch.params, size);
        node->params = own;
        return ST_OK;
    }
    if (has_op(params->type))
        TRY(emu_op_clone(&own.op, &params->op));
    if (params->type == cudaGraphNodeTypeMemAlloc) {
        const struct cudaMemAllocNodeParams *request = &params->memory.request;
        size_t size = request->accessDescCount * sizeof *request->accessDescs;
        void *access = size ? malloc(size) : NULL;
        if (size && !access)
            return ST_NO_MEMORY;
        own.memory.request.accessDescs = size ? memcpy(access, request->accessDescs, size) : NULL;
    }
    release_params(&node->params);
    free(node->lent);
    node->lent = NULL;
    node->params = own;
    return ST_OK;
}

enum status emu_node_assign(struct emu_node *node, const struct emu_node *model)
{
    TRY(store_params(node, &model->params));
    node->hints = model->hints;
    if ((node->memory = model->memory))
        node->memory->references++;
    return ST_OK;
}

void emu_node_free(struct emu_node *node)
{
    release_params(&node->params);
    for (unsigned i = 0; i < node->child_count; i++) {
        node->children[i]->parent = NULL;
        emu_graph_release(node->children[i]);
    }
    if (node->memory)
        emu_graph_memory_release(node->memory);
    emu_handle_release(node->handle);
    free(node->children);
    free(node->in.at);
    free(node->out.at);
    free(node->lent);
    free(node);
}

static void remove_node(struct emu_node *node)
{
    struct emu_graph *graph = node->graph;
    emu_node_isolate(node);
    graph->node_count--;
    for (size_t i = node->index; i < graph->node_count; i++) {
        graph->nodes[i] = graph->nodes[i + 1];
        graph->nodes[i]->index = i;
    }
    emu_node_free(node);
}

enum status emu_node_destroy(struct emu_node *node)
{
    if (node->graph->has_memory)
        return refuse(ST_NOT_SUPPORTED, "a graph with memory nodes cannot lose a node");
    remove_node(node);
    return ST_OK;
}

static enum status set_child(struct emu_node *node, struct emu_graph *child, bool move)
{
    for (const struct emu_node *holder = node; holder; holder = holder->graph->parent)
        if (holder->graph == child)
            return refuse(ST_INVALID_VALUE, "a graph cannot contain itself");
    if (move && (child->parent || child->capturing))
        return refuse(ST_INVALID_VALUE, "the child graph is not the program's to give");
    TRY(EMU_GROW(node->children, 0));
    if (!move)
        TRY(emu_graph_clone(child, &child));
    if (node->child_count) {
        node->children[0]->parent = NULL;
        emu_graph_release(node->children[0]);
    }
    node->children[0] = child;
    node->child_count = 1;
    child->parent = node;
    return ST_OK;
}

static enum status set_up(struct emu_node *node, const struct emu_node_params *params)
{
    TRY(store_params(node, params));
    switch (params->type) {
    case cudaGraphNodeTypeGraph:
        return set_child(node, params->child.graph, params->child.move);
    case cudaGraphNodeTypeMemAlloc:
        return emu_alloc_node_set_up(node);
    case cudaGraphNodeTypeMemFree:
        return emu_free_node_set_up(node);
    case cudaGraphNodeTypeConditional:
        return emu_conditional_set_up(node);
    default:
        return ST_OK;
    }
}

enum status emu_node_add(struct emu_graph *graph, struct emu_node_list after,
                         const struct emu_node_params *params, struct emu_node **node)
{
    TRY(emu_node_create(graph, true, node));
    /* Whether an edge is allowed depends on the type, and a memory node's address on its edges. */
    (*node)->params.type = params->type;
    enum status status = emu_node_connect(*node, after);
    (*node)->params.type = cudaGraphNodeTypeEmpty;
    if (status == ST_OK)
        status = set_up(*node, params);
    if (status != ST_OK)
        remove_node(*node);
    return status;
}

enum status emu_node_prepare(const struct emu_node *node, struct emu_node_params *params)
{
    EMU_ASSERT_LOCKED();
    if (node->params.type != cudaGraphNodeTypeKernel || params->type != cudaGraphNodeTypeKernel)
        return ST_OK;
    struct emu_launch *launch = &params->op.launch;
    launch->cooperative = node->params.op.launch.cooperative;
    memcpy(launch->cluster_dim, node->params.op.launch.cluster_dim, sizeof launch->cluster_dim);
    return emu_launch_prepare(launch);
}

enum status emu_node_arguments(struct emu_node *node, void ***arguments)
{
    const struct emu_launch *launch = &node->params.op.launch;
    const struct ptx_function *entry = launch->kernel->entry;
    if (!node->lent && !(node->lent = calloc(entry->param_count + 1, sizeof(void *))))
        return ST_NO_MEMORY;
    *arguments = node->lent;
    for (uint32_t i = 0; i < entry->param_count; i++)
        (*arguments)[i] = (char *)launch->params + entry->variables[i]->offset;
    return ST_OK;
}

enum status emu_node_set(struct emu_node *node, const struct emu_node_params *params)
{
    if (node->params.type != params->type)
        return refuse(ST_INVALID_VALUE, "the node is of another type");
    if (EMU_UNIQUE_NODES >> params->type & 1)
        return refuse(ST_NOT_SUPPORTED, "a memory or conditional node cannot be changed");
    return set_up(node, params);
}

enum status emu_node_find(const void *handle, struct emu_node **node)
{
    *node = emu_handle_find(EMU_HANDLE_NODE, handle);
    return *node ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not a node", handle);
}

enum status emu_node_find_typed(const void *handle, enum cudaGraphNodeType type,
                                struct emu_node **node)
{
    TRY(emu_node_find(handle, node));
    if (type == cudaGraphNodeTypeKernel && (*node)->params.type == EMU_NODE_TYPE_LIBRARY_CALL)
        return refuse(ST_INVALID_FUNCTION, "the node is a call of %s",
                      (*node)->params.op.call->name);
    return (*node)->params.type == type ? ST_OK
                                        : refuse(ST_INVALID_VALUE, "the node is of another type");
}

static struct cudaPitchedPtr describe_region(struct emu_region region, struct emu_extent extent)
{
    size_t pitch = extent.height * extent.depth > 1 ? region.pitch : 0;
    return (struct cudaPitchedPtr){region.base, pitch, 0,
                                   extent.depth > 1 && pitch ? region.slice_pitch / pitch : 0};
}

enum status emu_node_params_of(const struct emu_op *op, struct emu_node_params *params)
{
    static const enum cudaGraphNodeType types[] = {
        [EMU_OP_KERNEL] = cudaGraphNodeTypeKernel,
        [EMU_OP_COPY] = cudaGraphNodeTypeMemcpy,
        [EMU_OP_FILL] = cudaGraphNodeTypeMemset,
        [EMU_OP_HOST] = cudaGraphNodeTypeHost,
        [EMU_OP_RECORD] = cudaGraphNodeTypeEventRecord,
        [EMU_OP_WAIT_EVENT] = cudaGraphNodeTypeWaitEvent,
        [EMU_OP_ALLOC] = cudaGraphNodeTypeMemAlloc,
        [EMU_OP_FREE] = cudaGraphNodeTypeMemFree,
        [EMU_OP_WORD] = EMU_NODE_TYPE_WORD,
        [EMU_OP_LIBRARY_CALL] = EMU_NODE_TYPE_LIBRARY_CALL,
    };
    if (op->kind == EMU_OP_WAIT_POINT || op->kind == EMU_OP_ACTION ||
        (op->kind == EMU_OP_HOST && op->host.callback))
        return refuse(ST_CAPTURE_UNSUPPORTED, "no node can do this");
    *params = (struct emu_node_params){.type = types[op->kind], .op = *op};
    if (op->kind == EMU_OP_COPY) {
        struct emu_extent extent = op->copy.extent;
        params->copy = (struct cudaMemcpy3DParms){
            .srcPtr = describe_region(op->copy.from, extent),
            .dstPtr = describe_region(op->copy.to, extent),
            .extent = {extent.width, extent.height, extent.depth},
            .kind = cudaMemcpyDefault,
        };
    }
    if (op->kind == EMU_OP_ALLOC)
        emu_alloc_node_describe(&op->alloc, params);
    if (op->kind == EMU_OP_FREE)
        params->memory.request.dptr = op->allocation->base;
    return ST_OK;
}
