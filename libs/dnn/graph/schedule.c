/* Puts a graph's nodes in order, checks them, and decides whether it is sliced. */
#include "libs/dnn/graph/graph.h"
#include "libs/dnn/math/pointwise.h"

#include <stdlib.h>

static enum dnn_status find_producers(struct graph *graph)
{
    for (int i = 0; i < graph->value_count; i++)
        graph->values[i].producer = NONE;
    for (int i = 0; i < graph->node_count; i++) {
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            struct value *value = value_in(graph, &graph->nodes[i], slot);
            if (!value || !(graph->nodes[i].outputs >> slot & 1))
                continue;
            REQUIRE(value->producer == NONE, "a tensor is written twice");
            REQUIRE(!value->is_by_value, "a tensor that is passed by value is written");
            value->producer = i;
        }
    }
    return DNN_SUCCESS;
}

enum mark { UNSEEN, OPEN, PLACED };

struct ordering {
    struct graph *graph;
    enum mark *marks;
    struct node *nodes;
    int count;
};

/* Places a node right after what it needs, which keeps the lives of virtual tensors short. */
static bool place(struct ordering *ordering, int index)
{
    if (ordering->marks[index] != UNSEEN)
        return ordering->marks[index] == PLACED;
    ordering->marks[index] = OPEN;
    const struct node *node = &ordering->graph->nodes[index];
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        struct value *value = value_in(ordering->graph, node, slot);
        if (!value || node->outputs >> slot & 1 || value->producer == NONE)
            continue;
        if (value->producer == index && !value->is_virtual)
            value->is_updated = true;
        else if (!place(ordering, value->producer))
            return false;
    }
    ordering->marks[index] = PLACED;
    ordering->nodes[ordering->count++] = *node;
    return true;
}

static enum dnn_status order_nodes(struct graph *graph)
{
    enum { MOST_NODES = 4096 };
    LACKING_UNLESS(graph->node_count <= MOST_NODES, "a graph has too many operations; divide it");
    TRY(find_producers(graph));
    struct ordering ordering = {graph, calloc(graph->node_count, sizeof(enum mark)),
                                calloc(graph->node_count, sizeof(struct node)), 0};
    bool has_memory = ordering.marks && ordering.nodes, is_ordered = has_memory;
    for (int i = 0; is_ordered && i < graph->node_count; i++)
        is_ordered = place(&ordering, i);
    free(ordering.marks);
    free(is_ordered ? graph->nodes : ordering.nodes);
    if (!has_memory)
        return DNN_NO_MEMORY;
    REQUIRE(is_ordered, "the graph has a cycle");
    graph->nodes = ordering.nodes;
    for (int i = 0; i < graph->node_count; i++) {
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            struct value *value = value_in(graph, &graph->nodes[i], slot);
            if (value)
                value->last_user = i;
        }
    }
    return find_producers(graph);
}

static bool fills_slices(const struct graph *graph, const struct tensor *tensor)
{
    return tensor->rank == 4 && tensor->size[0] == graph->batch && tensor->size[1] == graph->heads;
}

/* A reduction over the batch or the heads is summed, if nothing in the graph needs its result. */
static bool plan_sum(struct graph *graph, const struct frame *frame)
{
    const struct tensor *x = operand(frame, REDUCTION_X), *y = operand(frame, REDUCTION_Y);
    if (x->size[0] == y->size[0] && x->size[1] == y->size[1])
        return true;
    struct value *value = &graph->values[frame->node->values[SLOT(REDUCTION_Y)]];
    int64_t how = body_integer(body_part(frame->node->body, REDUCTION_HOW), REDUCER_OPERATOR, 0);
    value->is_summed = true;
    value->fold = reduction_fold(how, false);
    return how != REDUCE_AVG && how != REDUCE_NORM2 && fills_slices(graph, x);
}

static bool value_slices(const struct graph *graph, const struct value *value)
{
    const struct tensor *tensor = &value->tensor;
    if (value->is_whole)
        return value->producer == NONE && value->offsets == NONE;
    if (value->offsets != NONE && (tensor->rank != 4 || tensor->size[0] != graph->batch ||
                                   graph->values[value->offsets].tensor.size[0] <= graph->batch))
        return false;
    if (value->producer == NONE && tensor_count(tensor) == 1)
        return true;
    if (tensor->rank != 4 || (tensor->size[0] != 1 && tensor->size[0] != graph->batch) ||
        graph->heads % tensor->size[1])
        return false;
    if (value->is_summed)
        return !value->is_virtual && value->last_user == value->producer;
    return value->is_virtual || value->producer == NONE || fills_slices(graph, tensor);
}

static bool try_slices(struct graph *graph, struct frame *frame)
{
    graph->batch = graph->heads = 1;
    for (int i = 0; i < graph->value_count; i++) {
        const struct value *value = &graph->values[i];
        if (!value->is_whole && value->tensor.rank == 4) {
            graph->batch = MAX(graph->batch, value->tensor.size[0]);
            graph->heads = MAX(graph->heads, value->tensor.size[1]);
        }
    }
    bool slices = true;
    for (int i = 0; slices && i < graph->node_count; i++) {
        frame->node = &graph->nodes[i];
        slices = frame->node->operation->slices && frame->node->operation->slices(frame) &&
                 (frame->node->body->kind != KIND_REDUCTION || plan_sum(graph, frame));
    }
    for (int i = 0; slices && i < graph->value_count; i++)
        slices = value_slices(graph, &graph->values[i]);
    if (slices)
        return true;
    graph->batch = graph->heads = 0;
    for (int i = 0; i < graph->value_count; i++)
        graph->values[i].is_summed = false;
    return false;
}

/* The fused backward pass takes the modified scores' gradient for that of the scores. */
static bool only_adds_and_masks(const struct graph *graph, const struct node *last)
{
    int value = last->values[SLOT(ATTEND_BACK_MODIFIED)];
    while (graph->values[value].producer != NONE) {
        const struct node *node = &graph->nodes[graph->values[value].producer];
        int64_t mode = pointwise_mode(node);
        if (node->operation == &scores_operation)
            return true;
        if (node->body->kind != KIND_BAND && mode != MODE_ADD && mode != MODE_SUB &&
            mode != MODE_SELECT && mode != MODE_IDENTITY)
            return false;
        value = node->values[SLOT(node->body->kind == KIND_BAND ? BAND_X : POINTWISE_X)];
    }
    return false;
}

static enum dnn_status check_nodes(struct graph *graph, struct frame *frame)
{
    unsigned wish = SLICES_IF_OTHERS_DO, products = 0, exponentials = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const struct node *node = frame->node = &graph->nodes[i];
        TRY(node->operation->check(frame));
        wish = MAX(wish, node->operation->wish);
        products += node->body->kind == KIND_MATMUL;
        exponentials += pointwise_mode(node) == MODE_EXP;
        /* Summing groups of heads, as for a shared key's gradient, exists only in slices. */
        if (node->body->kind == KIND_REDUCTION &&
            !tensor_broadcasts_to(operand(frame, REDUCTION_Y), operand(frame, REDUCTION_X)))
            wish = NEEDS_SLICES;
        if (node->operation == &attend_back_operation && !only_adds_and_masks(graph, node))
            graph->lack = "the fused attention's gradient allows only biases and masks";
    }
    graph->is_attention = products >= 2 && exponentials;
    for (int i = 0; i < graph->value_count; i++) {
        if (graph->values[i].offsets != NONE)
            wish = NEEDS_SLICES;
        if (graph->values[i].is_virtual && graph->values[i].producer == NONE)
            graph->lack = "no operation writes one of its virtual tensors";
    }
    if (wish != SLICES_IF_OTHERS_DO && !try_slices(graph, frame) && wish == NEEDS_SLICES)
        graph->lack = "it has parts of attention, but cannot be run a head at a time";
    return DNN_SUCCESS;
}

enum dnn_status graph_schedule(struct graph *graph)
{
    TRY(order_nodes(graph));
    struct frame frame = {.graph = graph,
                          .tensors = calloc(graph->value_count, sizeof(struct tensor))};
    if (!frame.tensors)
        return DNN_NO_MEMORY;
    for (int i = 0; i < graph->value_count; i++)
        frame.tensors[i] = graph->values[i].tensor;
    enum dnn_status status = check_nodes(graph, &frame);
    free(frame.tensors);
    return status;
}
