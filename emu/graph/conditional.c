/* Conditional nodes. Each is one operation in its stream, which queues a body in another stream
 * and then itself behind that, until the condition lets it end. */
#include "emu/graph/exec.h"

enum status emu_condition_create(struct emu_graph *graph, struct emu_context *context,
                                 uint32_t initial, bool resets, cudaGraphConditionalHandle *handle)
{
    struct emu_allocation *value = NULL;
    TRY(EMU_GROW(graph->conditions, graph->condition_count));
    TRY(emu_memory_alloc(context, EMU_MEMORY_DEVICE, sizeof initial, &value));
    emu_memory_retain(value);
    emu_memory_free(value);
    value->internal = true;
    *(uint32_t *)value->base = 0;
    graph->conditions[graph->condition_count++] =
        (struct emu_condition){.value = value, .initial = initial, .resets = resets};
    *handle = (uintptr_t)value->base;
    return ST_OK;
}

static struct emu_condition *find_condition(const struct emu_node *node, uint64_t handle)
{
    for (; node; node = node->graph->parent)
        for (size_t i = 0; i < node->graph->condition_count; i++)
            if ((uintptr_t)node->graph->conditions[i].value->base == handle)
                return &node->graph->conditions[i];
    return NULL;
}

enum status emu_conditional_set_up(struct emu_node *node)
{
    static const unsigned most_bodies[] = {[cudaGraphCondTypeIf] = 2,
                                           [cudaGraphCondTypeWhile] = 1,
                                           [cudaGraphCondTypeSwitch] = 1 << 20};
    struct cudaConditionalNodeParams *params = &node->params.conditional;
    struct emu_condition *condition = find_condition(node, params->handle);
    if (!condition || condition->used)
        return refuse(ST_INVALID_VALUE, "the handle is not this graph's, or has a node already");
    if (params->type >= COUNT_OF(most_bodies) || !params->size ||
        params->size > most_bodies[params->type])
        return refuse(ST_INVALID_VALUE, "no conditional of type %u has %u bodies", params->type,
                      params->size);
    if (!(node->lent = params->phGraph_out = calloc(params->size, sizeof(cudaGraph_t))))
        return ST_NO_MEMORY;
    for (unsigned i = 0; i < params->size; i++) {
        TRY(EMU_GROW(node->children, i));
        TRY(emu_graph_create(&node->children[i]));
        node->children[node->child_count++]->parent = node;
        params->phGraph_out[i] = node->children[i]->handle;
    }
    condition->used = true;
    return ST_OK;
}

struct conditional {
    struct emu_action action;
    struct emu_graph *root;
    const struct emu_node *node;
    struct emu_stream *stream; /* for the bodies */
    struct emu_task *task;     /* the node's own, once it has started */
    uint32_t correlation;      /* of its own launch, after which the graph may have had others */
};

static struct emu_graph *next_body(const struct emu_node *node, bool first)
{
    const struct cudaConditionalNodeParams *params = &node->params.conditional;
    uint32_t value = *(const uint32_t *)(uintptr_t)params->handle;
    uint32_t index = params->type == cudaGraphCondTypeSwitch ? value : !value;
    bool runs = index < node->child_count && (first || params->type == cudaGraphCondTypeWhile);
    return runs ? node->children[index] : NULL;
}

/* A body that ends at once would make the loop spin with the lock held. */
static void let_others_in(void *unused)
{
    (void)unused;
}

static enum status enqueue_turn(struct conditional *self, struct emu_graph *body)
{
    struct emu_op pause = {.kind = EMU_OP_HOST, .host.function = let_others_in};
    struct emu_op again = {.kind = EMU_OP_ACTION, .action = &self->action};
    self->stream->context->queuing_bodies++;
    uint32_t latest = self->root->correlation;
    self->root->correlation = self->correlation;
    enum status status = emu_graph_enqueue(self->root, body, self->stream);
    self->root->correlation = latest;
    self->stream->context->queuing_bodies--;
    TRY(status);
    if (!emu_graph_any(body, EMU_NODE_BIT(Kernel)))
        TRY(emu_enqueue(self->stream, &pause));
    return emu_enqueue(self->stream, &again);
}

static void step(struct emu_action *action, struct emu_task *task)
{
    struct conditional *self = EMU_CONTAINER(action, struct conditional, action);
    struct emu_context *context = self->stream->context;
    bool first = !self->task;
    if (first)
        self->task = task;
    else
        emu_task_finish(task);
    struct emu_graph *body = context->fault == ST_OK ? next_body(self->node, first) : NULL;
    if (body && enqueue_turn(self, body) == ST_OK)
        return;
    if (body)
        emu_context_fail(context, report(ST_LAUNCH_FAILURE, "cannot launch a conditional's body"));
    emu_task_finish(self->task);
}

static void destroy(struct emu_action *action)
{
    struct conditional *self = EMU_CONTAINER(action, struct conditional, action);
    emu_stream_destroy(self->stream);
    emu_graph_release(self->root);
    free(self);
}

enum status emu_conditional_enqueue(struct emu_graph *root, const struct emu_node *node,
                                    struct emu_stream *stream)
{
    struct conditional *self = malloc(sizeof *self);
    struct emu_stream *own = NULL;
    if (!self || emu_stream_create(stream->context, false, stream->priority, &own) != ST_OK) {
        free(self);
        return ST_NO_MEMORY;
    }
    *self = (struct conditional){{1, step, destroy}, root, node, own, NULL, root->correlation};
    root->references++;
    return emu_enqueue_action(stream, &self->action);
}
