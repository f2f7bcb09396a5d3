/* Turns operation descriptors into the nodes and values of a graph. */
#include "libs/dnn/graph/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct operation *operation_of(enum kind kind)
{
    static const struct operation *const operations[KIND_COUNT] = {
        [KIND_CONVOLVE] = &convolution_operation,
        [KIND_DATA_GRADIENT] = &convolution_operation,
        [KIND_FILTER_GRADIENT] = &convolution_operation,
        [KIND_POINTWISE] = &pointwise_operation,
        [KIND_SUMS] = &sums_operation,
        [KIND_MATMUL] = &matmul_operation,
        [KIND_REDUCTION] = &reduction_operation,
        [KIND_RESAMPLE] = &resample_operation,
        [KIND_RESAMPLE_BACK] = &resample_operation,
        [KIND_CONCAT] = &concat_operation,
        [KIND_PAGES] = &pages_operation,
        [KIND_NORM] = &norm_operation,
        [KIND_NORM_BACK] = &norm_operation,
        [KIND_RESHAPE] = &reshape_operation,
        [KIND_RANDOM] = &random_operation,
        [KIND_ATTEND] = &attend_operation,
        [KIND_ATTEND_BACK] = &attend_back_operation,
        [KIND_BAND] = &band_operation,
        [KIND_SOFTMAX] = &softmax_operation,
        [KIND_TRANSPOSE] = &view_operation,
        [KIND_SLICE] = &view_operation,
    };
    return operations[kind];
}

bool tensor_from_body(const struct body *body, struct tensor *tensor)
{
    int64_t rank = body_find(body, TENSOR_SIZES)->count;
    *tensor = (struct tensor){.type = body_integer(body, TENSOR_TYPE, 0), .rank = (int)rank};
    return rank <= MAX_RANK &&
           body_integers(body, TENSOR_SIZES, rank, 1, INT64_MAX, tensor->size) &&
           body_integers(body, TENSOR_STRIDES, rank, 0, 1L << 52, tensor->stride) &&
           tensor_is_sane(tensor);
}

/* Makes room for one more element. The capacity is the count's next power of two. */
static bool grow(void *array, int count, size_t size)
{
    void *grown =
        powerof2(count) ? reallocarray(*(void **)array, MAX(2 * count, 1), size) : *(void **)array;
    if (grown)
        *(void **)array = grown;
    return grown;
}

static int find_value(const struct graph *graph, int64_t uid)
{
    for (int i = 0; i < graph->value_count; i++) {
        if (graph->values[i].body && graph->values[i].uid == uid)
            return i;
    }
    return NONE;
}

static enum dnn_status append_value(struct graph *graph, struct value value, int *index)
{
    if (!grow(&graph->values, graph->value_count, sizeof value))
        return DNN_NO_MEMORY;
    value.producer = value.last_user = NONE;
    snprintf(value.name, sizeof value.name, "tensor %ld", value.uid);
    graph->values[ *index = graph->value_count++] = value;
    return DNN_SUCCESS;
}

static enum dnn_status add_value(struct graph *graph, const struct body *body, int *index)
{
    struct value value = {
        .body = body,
        .uid = body_integer(body, TENSOR_UID, 0),
        .is_virtual = body_integer(body, TENSOR_IS_VIRTUAL, 0),
        .is_by_value =
            body_integer(body, TENSOR_IS_BY_VALUE, 0) || body_find(body, TENSOR_CONSTANT_BITS),
        .offsets = NONE,
    };
    tensor_from_body(body, &value.tensor);
    if (graph->values && (*index = find_value(graph, value.uid)) != NONE) {
        const struct value *known = &graph->values[*index];
        REQUIRE(
            memcmp(known->tensor.size, value.tensor.size, sizeof value.tensor.size) == 0 &&
                memcmp(known->tensor.stride, value.tensor.stride, sizeof value.tensor.size) == 0 &&
                known->tensor.type == value.tensor.type && known->is_virtual == value.is_virtual,
            "two different tensors have one identifier");
        return DNN_SUCCESS;
    }
    const struct body *offsets = body_part(body, TENSOR_OFFSETS);
    if (offsets && !value.is_virtual) {
        REQUIRE(!body_find(offsets, TENSOR_OFFSETS) && !value.is_by_value &&
                    !body_integer(offsets, TENSOR_IS_VIRTUAL, 0),
                "the ragged offsets are bad");
        TRY(add_value(graph, offsets, &value.offsets));
        graph->values[value.offsets].is_whole = true;
    }
    return append_value(graph, value, index);
}

/* Inference with a batch normalization reads the statistics that training writes. */
static bool is_output(const struct body *body, const struct attribute *attribute)
{
    enum { BATCH_NORM = 2 };
    if (attribute->name == NORM_MEAN || attribute->name == NORM_INVERSE)
        return body_integer(body, NORM_PHASE, 0) || body_integer(body, NORM_MODE, 0) != BATCH_NORM;
    return attribute->flags & IS_OUTPUT;
}

/* Whether this is an output to which the operation adds. */
static bool blends(const struct body *body, enum name name)
{
    static const enum name betas[][2] = {
        {CONVOLVE_Y, CONVOLVE_BETA},
        {DATA_GRADIENT_DX, DATA_GRADIENT_BETA},
        {FILTER_GRADIENT_DW, FILTER_GRADIENT_BETA},
        {RESAMPLE_Y, RESAMPLE_BETA},
        {RESAMPLE_BACK_DX, RESAMPLE_BACK_BETA},
    };
    for (size_t i = 0; i < COUNT_OF(betas); i++) {
        if (betas[i][0] == name)
            return body_real(body, betas[i][1], 0) != 0;
    }
    return false;
}

static enum dnn_status add_operands(struct graph *graph, struct node *node, const struct body *body)
{
    for (const struct setting *setting = body->settings; setting; setting = setting->next) {
        const struct attribute *attribute = setting->attribute;
        /* The softmax inside a fused attention lends only its statistics and its sink. */
        bool is_unused =
            body != node->body && (attribute->name == SOFTMAX_X || attribute->name == SOFTMAX_Y);
        if (!(attribute->flags & (IS_INPUT | IS_OUTPUT)) || setting->type != TYPE_DESCRIPTOR ||
            is_unused)
            continue;
        LACKING_UNLESS(setting->count <= SLOT_COUNT - FIRST_PART_SLOT,
                       "a concatenation has too many parts; join them in stages");
        for (int i = 0; i < setting->count; i++) {
            unsigned slot =
                attribute->flags & MANY ? FIRST_PART_SLOT + (unsigned)i : SLOT(attribute->name);
            TRY(add_value(graph, setting->items[i].body, &node->values[slot]));
            node->outputs |= (uint64_t)is_output(body, attribute) << slot;
            struct value *value = &graph->values[node->values[slot]];
            value->is_whole |= (attribute->flags & WHOLE) != 0;
            value->is_summed |= (attribute->flags & SUMMED) != 0;
            value->is_updated |= blends(body, attribute->name);
            graph->has_lengths |= (attribute->flags & LENGTHS) != 0;
        }
    }
    return DNN_SUCCESS;
}

static enum dnn_status append_node(struct graph *graph, const struct node *node)
{
    if (!grow(&graph->nodes, graph->node_count, sizeof *node))
        return DNN_NO_MEMORY;
    graph->nodes[graph->node_count++] = *node;
    return DNN_SUCCESS;
}

static enum dnn_status add_operations(struct graph *graph, const union item *bodies, int64_t count);

static enum dnn_status add_own_scores(struct graph *graph, const struct node *node, bool is_forward,
                                      int *index)
{
    struct value scores = {.is_virtual = true, .offsets = NONE};
    scores.tensor = graph->values[node->values[SLOT(is_forward ? ATTEND_Q : ATTEND_BACK_Q)]].tensor;
    scores.tensor.type = ELEMENT_FLOAT;
    scores.tensor.size[3] =
        graph->values[node->values[SLOT(is_forward ? ATTEND_K : ATTEND_BACK_K)]].tensor.size[2];
    int table = is_forward ? node->values[SLOT(ATTEND_K_TABLE)] : NONE;
    REQUIRE((table == NONE ||
             !__builtin_mul_overflow(scores.tensor.size[3], graph->values[table].tensor.size[2],
                                     &scores.tensor.size[3])) &&
                scores.tensor.rank == 4 && tensor_is_sane(&scores.tensor),
            "the shapes do not suit attention");
    tensor_pack(&scores.tensor, false);
    return append_value(graph, scores, index);
}

/* A fused attention becomes a node that gives the scores, the nodes of the graph that modifies
 * them, and a node for the rest. */
static enum dnn_status split_attention(struct graph *graph, struct node *rest)
{
    const struct body *body = rest->body;
    bool is_forward = body->kind == KIND_ATTEND;
    enum name given = is_forward ? ATTEND_SCORES : ATTEND_BACK_SCORES;
    enum name taken = is_forward ? ATTEND_MODIFIED : ATTEND_BACK_MODIFIED;
    if (body_find(body, ATTEND_SOFTMAX))
        TRY(add_operands(graph, rest, body_part(body, ATTEND_SOFTMAX)));
    if (is_forward && rest->values[SLOT(ATTEND_STATS)] != NONE) {
        rest->values[SLOT(SOFTMAX_STATS)] = rest->values[SLOT(ATTEND_STATS)];
        rest->values[SLOT(ATTEND_STATS)] = NONE;
        rest->outputs |= 1UL << SLOT(SOFTMAX_STATS);
    }
    for (int i = 0; is_forward && i < 2; i++) {
        struct value *pages = value_in(graph, rest, SLOT(ATTEND_K + i));
        if (pages && rest->values[SLOT(ATTEND_K_TABLE + i)] != NONE)
            pages->is_whole = true;
    }
    struct node first = {&scores_operation, body, .outputs = 1UL << SLOT(given)};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        first.values[slot] = rest->outputs >> slot & 1 ? NONE : rest->values[slot];

    int *scores = &first.values[SLOT(given)], *modified = &rest->values[SLOT(taken)];
    const struct setting *modifier = body_find(
        body_part(body, is_forward ? ATTEND_MODIFIER : ATTEND_BACK_MODIFIER), GRAPH_OPERATIONS);
    if (modifier) {
        TRY(add_operations(graph, modifier->items, modifier->count));
        *scores = find_value(graph, body_integer(body, given, 0));
        *modified = find_value(graph, body_integer(body, taken, 0));
        REQUIRE(*scores != NONE && *modified != NONE, "the subgraph lacks its input or its output");
    } else {
        TRY(add_own_scores(graph, rest, is_forward, scores));
        *modified = *scores;
    }
    return append_node(graph, &first);
}

static enum dnn_status add_operations(struct graph *graph, const union item *bodies, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const struct body *body = bodies[i].body;
        struct node node = {operation_of(body->kind), body, .outputs = 0};
        memset(node.values, NONE, sizeof node.values);
        TRY(add_operands(graph, &node, body));
        if (body->kind == KIND_ATTEND || body->kind == KIND_ATTEND_BACK)
            TRY(split_attention(graph, &node));
        TRY(append_node(graph, &node));
    }
    return DNN_SUCCESS;
}

enum dnn_status graph_build(const union item *operations, int64_t count, struct graph **result)
{
    if (!(*result = calloc(1, sizeof **result)))
        return DNN_NO_MEMORY;
    TRY(add_operations(*result, operations, count));
    return graph_schedule(*result);
}

void graph_destroy(struct graph *graph)
{
    if (graph) {
        free(graph->values);
        free(graph->nodes);
    }
    free(graph);
}
