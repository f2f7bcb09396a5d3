/* Launches a graph by queueing all of its nodes at once. A chain of nodes shares a stream, and each
 * further branch gets one of its own for the launch, so that branches overlap as on a GPU. */
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/graph/exec.h"
#include "emu/graph/memory.h"
#include "emu/observer.h"
#include "emu/stream/tracer.h"

struct launch {
    struct emu_graph *root;
    struct emu_point start;
    struct emu_stream **branches;
    size_t branch_count;
};

static enum status wait_for(struct emu_stream *stream, struct emu_point point)
{
    struct emu_op wait = {.kind = EMU_OP_WAIT_POINT, .point = point};
    /* An observer learns the order from the waits, so it needs those that are over too. */
    bool is_over = emu_point_reached(point) && !emu_observer;
    return point.stream == stream || is_over ? ST_OK : emu_enqueue(stream, &wait);
}

static bool is_at_end(struct emu_point point)
{
    return point.count == point.stream->queued;
}

/* A stream in which nothing stands before the node that the node need not wait for. */
static enum status choose_stream(struct launch *launch, const struct emu_node *node,
                                 struct emu_stream **stream)
{
    *stream = !node->in.count && is_at_end(launch->start) ? launch->start.stream : NULL;
    for (size_t i = 0; i < node->in.count && !*stream; i++)
        if (is_at_end(node->in.at[i].node->end))
            *stream = node->in.at[i].node->end.stream;
    if (*stream)
        return ST_OK;
    const struct emu_stream *origin = launch->start.stream;
    TRY(EMU_GROW(launch->branches, launch->branch_count));
    TRY(emu_stream_create(origin->context, false, origin->priority, stream));
    (*stream)->trunk = origin->trunk ? origin->trunk : origin->id;
    launch->branches[launch->branch_count++] = *stream;
    return node->in.count ? ST_OK : wait_for(*stream, launch->start);
}

static enum status enqueue_work(struct emu_graph *root, struct emu_node *node,
                                struct emu_stream *stream)
{
    struct emu_op *op = &node->params.op;
    switch (node->params.type) {
    case cudaGraphNodeTypeEmpty:
        return ST_OK;
    case cudaGraphNodeTypeGraph:
        return emu_graph_enqueue(root, node->children[0], stream);
    case cudaGraphNodeTypeConditional:
        return emu_conditional_enqueue(root, node, stream);
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
        return emu_memory_node_enqueue(node, stream);
    case cudaGraphNodeTypeMemcpy:
        return node->disabled ? ST_OK : emu_enqueue_copy(stream, op, &root->reads_pageable);
    case cudaGraphNodeTypeMemset:
        if (!node->disabled)
            TRY(emu_fill_check(&op->fill));
        break;
    case cudaGraphNodeTypeKernel:
        if (op->launch.kernel->module->unloaded)
            return refuse(ST_INVALID_VALUE, "a node's kernel has been unloaded");
        break;
    default:
        break;
    }
    return node->disabled ? ST_OK : emu_enqueue(stream, op);
}

static enum status enqueue_node(struct launch *launch, struct emu_node *node)
{
    struct emu_stream *stream = NULL;
    TRY(choose_stream(launch, node, &stream));
    for (size_t i = 0; i < node->in.count; i++)
        TRY(wait_for(stream, node->in.at[i].node->end));
    EMU_TRACE(node_chosen, launch->root, node);
    enum status status = enqueue_work(launch->root, node, stream);
    EMU_TRACE(node_chosen, NULL, NULL);
    node->end = emu_stream_end(stream);
    return status;
}

/* A launch assigns each default once, that of a handle in a loop's body too. */
static enum status reset_conditions(const struct emu_graph *graph, struct emu_stream *stream)
{
    for (size_t i = 0; i < graph->condition_count; i++) {
        const struct emu_condition *condition = &graph->conditions[i];
        struct emu_op reset = {.kind = EMU_OP_FILL,
                               .fill = {.to.base = condition->value->base,
                                        .extent = {sizeof(uint32_t), 1, 1},
                                        .value = condition->initial,
                                        .element_size = sizeof(uint32_t)}};
        if (condition->resets)
            TRY(emu_enqueue(stream, &reset));
    }
    EMU_EACH_NODE (node, graph)
        for (unsigned i = 0; i < node->child_count; i++)
            TRY(reset_conditions(node->children[i], stream));
    return ST_OK;
}

enum status emu_graph_enqueue(struct emu_graph *root, struct emu_graph *graph,
                              struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    enum status status = ST_OK;
    struct launch launch = {.root = root, .start = emu_stream_end(stream)};
    for (size_t i = 0; i < graph->node_count && status == ST_OK; i++)
        status = enqueue_node(&launch, graph->order[i]);
    for (size_t i = 0; i < launch.branch_count; i++) {
        enum status joined = wait_for(stream, emu_stream_end(launch.branches[i]));
        status = status == ST_OK ? joined : status;
        emu_stream_destroy(launch.branches[i]);
    }
    free(launch.branches);
    return status;
}

/* Keeps a graph, and so its memory and user objects, until the stream gets here. */
struct keeper {
    struct emu_action action;
    struct emu_graph *graph;
};

static void pass(struct emu_action *action, struct emu_task *task)
{
    (void)action;
    emu_task_finish(task);
}

static void destroy_keeper(struct emu_action *action)
{
    struct keeper *keeper = EMU_CONTAINER(action, struct keeper, action);
    emu_graph_release(keeper->graph);
    free(keeper);
}

/* What ordinary nodes need, their queued operations hold themselves. */
static bool needs_keeping(const struct emu_graph *graph)
{
    bool needed = graph->holding_count || graph->condition_count;
    EMU_EACH_NODE (node, graph)
        needed = needed || node->memory || (node->child_count && needs_keeping(node->children[0]));
    return needed;
}

static enum status keep(struct emu_graph *graph, struct emu_stream *stream)
{
    struct keeper *keeper = malloc(sizeof *keeper);
    if (!keeper)
        return ST_NO_MEMORY;
    *keeper = (struct keeper){{1, pass, destroy_keeper}, graph};
    graph->references++;
    return emu_enqueue_action(stream, &keeper->action);
}

enum status emu_exec_launch(struct emu_exec *exec, struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_capture_exclude(stream));
    TRY(emu_graph_check_memory(exec->graph,
                               exec->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch));
    TRY(emu_graph_reserve_memory(exec->graph));
    TRY(emu_stream_order(stream));
    TRY(wait_for(stream, exec->last));
    TRY(reset_conditions(exec->graph, stream));
    exec->graph->reads_pageable = false;
    EMU_TRACE(graph_launched, exec);
    enum status status = emu_graph_enqueue(exec->graph, exec->graph, stream);
    enum status kept = needs_keeping(exec->graph) ? keep(exec->graph, stream) : ST_OK;
    emu_stream_retain(stream);
    if (exec->last.stream)
        emu_stream_release(exec->last.stream);
    exec->last = emu_stream_end(stream);
    status = status == ST_OK ? kept : status;
    if (status == ST_OK && (exec->graph->reads_pageable || emu_debugging.blocks_launches))
        return emu_point_synchronize(exec->last);
    emu_stream_throttle(stream);
    return status;
}

enum status emu_exec_upload(struct emu_exec *exec, struct emu_stream *stream)
{
    TRY(emu_capture_exclude(stream));
    return emu_graph_reserve_memory(exec->graph);
}
