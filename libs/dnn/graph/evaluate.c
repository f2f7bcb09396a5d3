/* Runs a graph, whole or a slice at a time. */
#include "libs/dnn/graph/graph.h"

#include <stdlib.h>

struct evaluation {
    const struct lib_op *op;
    const struct graph *graph;
    struct tensor *given;  /* by value: the caller's tensors */
    struct tensor *totals; /* by value: those of the summed ones */
    /* A piece's slices. It has all those that add to one total, so the order of a sum is fixed. */
    int64_t entries, heads;
};

int64_t slice_index(const struct frame *frame, const struct tensor *whole, int axis)
{
    const struct graph *graph = frame->graph;
    if (!graph->batch || axis > 1 || whole->size[axis] == 1)
        return 0;
    return axis ? frame->head / (graph->heads / whole->size[1]) : frame->entry;
}

static struct tensor slice_of(const struct frame *frame, const struct tensor *whole)
{
    if (!frame->graph->batch || whole->rank != 4)
        return tensor_with_rank(whole, whole->rank);
    struct tensor entry = tensor_narrow(whole, 0, slice_index(frame, whole, 0), 1);
    return tensor_narrow(&entry, 1, slice_index(frame, whole, 1), 1);
}

/* Copies the rows that a ragged tensor has in this slice to or from a padded copy. */
static bool move_ragged(const struct evaluation *evaluation, const struct frame *frame, int index,
                        const struct tensor *padded, enum access access)
{
    const struct value *value = &frame->graph->values[index];
    const struct tensor *offsets = &evaluation->given[value->offsets];
    double unit = (double)body_integer(value->body, TENSOR_OFFSET_UNIT, 1);
    double start = tensor_get(offsets, frame->entry * offsets->stride[0]) * unit;
    double end = tensor_get(offsets, (frame->entry + 1) * offsets->stride[0]) * unit;
    struct tensor rows = evaluation->given[index];
    rows.stride[0] = 0;
    rows = slice_of(frame, &rows);
    /* Keys come transposed, with their sequence along the last axis. */
    int axis = rows.size[3] > 1 && rows.stride[3] > rows.stride[2] ? 3 : 2;
    double count = fmin((end - start) / (double)MAX(rows.stride[axis], 1), (double)rows.size[axis]);
    if (!(count >= 1))
        return true;
    if (!(start >= 0 && start < 0x1p52))
        return lib_op_fail_out_of_bounds(frame->op, "%s has the offset %g", value->name, start);
    rows.size[axis] = (int64_t)count;
    rows.data += (size_t)start * element_size(rows.type);
    struct tensor copy = tensor_narrow(padded, axis, 0, rows.size[axis]);
    return tensor_may_access(frame->op, value->name, &rows, access | IN_PART) &&
           (access == READS ? tensor_copy(&copy, REPLACE, &rows)
                            : tensor_copy(&rows, REPLACE, &copy));
}

static bool open_value(const struct evaluation *evaluation, const struct frame *frame, int index)
{
    const struct value *value = &frame->graph->values[index];
    const struct tensor *whole =
        &(value->is_summed ? evaluation->totals : evaluation->given)[index];
    struct tensor *tensor = &frame->tensors[index];
    *tensor = value->is_whole ? *whole : slice_of(frame, whole);
    if (value->is_summed || (!value->is_virtual && value->offsets == NONE))
        return true;
    *tensor = tensor_like(tensor, tensor->type);
    if (value->is_virtual)
        return tensor->data && (!value->is_updated || tensor_fill(tensor, 0));
    return tensor_fill(tensor, 0) &&
           (value->producer != NONE || move_ragged(evaluation, frame, index, tensor, READS));
}

static bool close_value(const struct evaluation *evaluation, const struct frame *frame, int index)
{
    const struct value *value = &frame->graph->values[index];
    struct tensor *tensor = &frame->tensors[index];
    bool done = value->offsets == NONE || value->producer == NONE || value->is_summed ||
                move_ragged(evaluation, frame, index, tensor, WRITES);
    tensor_release(tensor);
    tensor->data = NULL;
    return done;
}

static bool run_node(const struct evaluation *evaluation, struct frame *frame, int index)
{
    const struct node *node = frame->node = &frame->graph->nodes[index];
    bool done = true;
    for (int slot = 0; done && slot < SLOT_COUNT; slot++) {
        if (node->values[slot] != NONE && !frame->tensors[node->values[slot]].data)
            done = open_value(evaluation, frame, node->values[slot]);
    }
    done = done && node->operation->run(frame);
    for (int slot = 0; done && slot < SLOT_COUNT; slot++) {
        const struct value *value = value_in(frame->graph, node, slot);
        if (value && value->last_user == index && frame->tensors[node->values[slot]].data)
            done = close_value(evaluation, frame, node->values[slot]);
    }
    return done;
}

static void release_all(struct tensor *tensors, int count)
{
    for (int i = 0; tensors && i < count; i++)
        tensor_release(&tensors[i]);
    free(tensors);
}

static bool run_piece(const void *data, size_t piece)
{
    const struct evaluation *evaluation = data;
    const struct graph *graph = evaluation->graph;
    struct frame frame = {evaluation->op, graph,
                          .tensors = calloc(graph->value_count, sizeof(struct tensor))};
    int64_t across = MAX(graph->heads, 1) / evaluation->heads;
    bool done = frame.tensors;
    for (int64_t slice = 0; done && slice < evaluation->entries * evaluation->heads; slice++) {
        frame.entry = (int64_t)piece / across * evaluation->entries + slice / evaluation->heads;
        frame.head = (int64_t)piece % across * evaluation->heads + slice % evaluation->heads;
        for (int i = 0; done && i < graph->node_count; i++)
            done = run_node(evaluation, &frame, i);
    }
    release_all(frame.tensors, graph->value_count);
    return done;
}

static bool store_total(const struct evaluation *evaluation, int index)
{
    const struct graph *graph = evaluation->graph;
    const struct tensor *total = &evaluation->totals[index];
    if (graph->values[index].offsets == NONE)
        return tensor_copy(&evaluation->given[index], REPLACE, total);
    bool done = true;
    for (int64_t i = 0; done && i < total->size[0] * total->size[1]; i++) {
        struct frame frame = {evaluation->op, graph, .entry = i / total->size[1],
                              .head = i % total->size[1] * (graph->heads / total->size[1])};
        struct tensor slice = slice_of(&frame, total);
        done = move_ragged(evaluation, &frame, index, &slice, WRITES);
    }
    return done;
}

static bool prepare_value(struct evaluation *evaluation, int index)
{
    enum { MOST_IN_EACH_WORKER = 16 << 20 };
    const struct graph *graph = evaluation->graph;
    const struct value *value = &graph->values[index];
    const struct tensor *tensor = &evaluation->given[index];
    /* The workers share one large slice, rather than each holding one. */
    bool is_large = graph->batch && value->is_virtual &&
                    tensor->size[2] * tensor->size[3] > MOST_IN_EACH_WORKER;
    if (is_large || (value->is_summed && tensor->size[0] == 1))
        evaluation->entries = graph->batch;
    int64_t heads = is_large ? graph->heads : value->is_summed ? graph->heads / tensor->size[1] : 1;
    if (evaluation->heads % heads)
        evaluation->heads = heads % evaluation->heads ? graph->heads : heads;
    if (value->is_summed && !(evaluation->totals[index] = tensor_totals(tensor, value->fold)).data)
        return false;
    if (value->is_virtual || value->is_by_value || value->offsets != NONE)
        return true;
    enum access access = value->producer != NONE ? (value->is_updated ? UPDATES : WRITES)
                         : graph->has_lengths    ? READS_IN_PART
                                                 : READS;
    return tensor_may_access(evaluation->op, value->name, tensor, access);
}

bool graph_evaluate(const struct lib_op *op, const struct graph *graph, void *const *data)
{
    int count = graph->value_count;
    struct evaluation evaluation = {
        op, graph, calloc(count, sizeof(struct tensor)), calloc(count, sizeof(struct tensor)),
        1,  1};
    bool done = evaluation.given && evaluation.totals;
    /* The inputs are named first, since an output may lie in the same memory. */
    for (int i = 0; done && i < 2 * count; i++) {
        int index = i % count;
        evaluation.given[index] = graph->values[index].tensor;
        evaluation.given[index].data = data[index];
        if ((graph->values[index].producer != NONE) == (i >= count))
            done = prepare_value(&evaluation, index);
    }
    int64_t slices = MAX(graph->batch * graph->heads, 1);
    done =
        done && dnn_share(slices / evaluation.entries / evaluation.heads, run_piece, &evaluation);
    for (int i = 0; done && i < count; i++)
        done = !graph->values[i].is_summed || store_total(&evaluation, i);
    release_all(evaluation.given, count);
    release_all(evaluation.totals, count);
    return done;
}
