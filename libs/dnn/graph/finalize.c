/* Checks a descriptor that is complete, and fills in what follows from it. */
#include "libs/dnn/graph/graph.h"
#include "libs/dnn/math/pointwise.h"

#include <string.h>

static enum dnn_status set_integer(struct body *body, enum name name, int64_t value)
{
    return body_set(body, name, attribute_find(name)->type, 1, &(union item){value});
}

static enum dnn_status set_part(struct body *body, enum name name, struct body *part)
{
    return body_set(body, name, TYPE_DESCRIPTOR, 1, &(union item){.body = part});
}

static enum dnn_status finalize_tensor(struct body *body)
{
    int64_t type = body_integer(body, TENSOR_TYPE, 0);
    int64_t alignment = body_integer(body, TENSOR_ALIGNMENT, 0);
    REQUIRE(type >= 0 && type < ELEMENT_TYPE_COUNT, "there is no such type");
    LACKING_UNLESS(element_size(type), "tensors of data type %ld are not supported", type);
    LACKING_UNLESS(body_integer(body, TENSOR_VECTOR_COUNT, 1) == 1 &&
                       !body_integer(body, TENSOR_REORDERING, 0),
                   "vectorized and reordered tensors are not supported; use a plain layout");
    struct tensor tensor;
    REQUIRE(tensor_from_body(body, &tensor), "the sizes or the strides are bad");
    REQUIRE(alignment > 0 && alignment % (int64_t)element_size(type) == 0, "the alignment is bad");
    bool is_virtual = body_integer(body, TENSOR_IS_VIRTUAL, 0);
    bool is_by_value = body_integer(body, TENSOR_IS_BY_VALUE, 0);
    REQUIRE(!is_virtual || !is_by_value, "a virtual tensor has no value to pass");
    const struct setting *constant = body_find(body, TENSOR_CONSTANT);
    LACKING_UNLESS(tensor_count(&tensor) == 1 ||
                       !(is_by_value || constant || body_find(body, TENSOR_CONSTANT_BITS)),
                   "only scalars can be passed by value");
    LACKING_UNLESS(type != ELEMENT_BOOLEAN || is_virtual || is_by_value,
                   "tensors of packed booleans are not supported; use bytes");
    if (!constant)
        return DNN_SUCCESS;
    REQUIRE(constant->items[0].pointer, "the constant's address is NULL");
    int64_t bits = 0;
    memcpy(&bits, constant->items[0].pointer, element_size(type));
    return set_integer(body, TENSOR_CONSTANT_BITS, bits);
}

static enum dnn_status finalize_function(struct body *body)
{
    REQUIRE(pointwise_find(body_integer(body, FUNCTION_MODE, 0)), "there is no such mode");
    return DNN_SUCCESS;
}

static enum dnn_status finalize_sliding(struct body *body)
{
    struct convolution convolution;
    return convolution_from_body(body, &convolution);
}

static enum dnn_status finalize_sampler(struct body *body)
{
    struct pool pool;
    return pool_from_body(body, &pool);
}

static enum dnn_status finalize_reducer(struct body *body)
{
    REQUIRE((uint64_t)body_integer(body, REDUCER_OPERATOR, 0) < REDUCTION_COUNT,
            "there is no such operator");
    return DNN_SUCCESS;
}

static enum dnn_status finalize_operation(struct body *body)
{
    struct graph *graph = NULL;
    enum dnn_status status = graph_build(&(union item){.body = body}, 1, &graph);
    graph_destroy(graph);
    return status;
}

static enum dnn_status finalize_graph(struct body *body)
{
    const struct setting *operations = body_find(body, GRAPH_OPERATIONS);
    graph_destroy(body->graph);
    TRY(graph_build(operations->items, operations->count, &body->graph));
    return set_integer(body, GRAPH_ENGINE_COUNT, 1);
}

static enum dnn_status finalize_engine(struct body *body)
{
    enum { CAN_FILL_CUDA_GRAPHS = 3 };
    REQUIRE(body_integer(body, ENGINE_INDEX, 0) >= 0, "the engine's index is negative");
    LACKING_UNLESS(body_integer(body, ENGINE_INDEX, 0) == 0,
                   "there is only engine 0; take the engine from the heuristics");
    const char *lack = body_part(body, ENGINE_GRAPH)->graph->lack;
    LACKING_UNLESS(!lack, "a graph is not supported, since %s", lack);
    return set_integer(body, ENGINE_BEHAVIOR_NOTES, CAN_FILL_CUDA_GRAPHS);
}

static enum dnn_status finalize_configuration(struct body *body)
{
    LACKING_UNLESS(!body_find(body, CONFIGURATION_KNOBS),
                   "the engine has no knobs; take its configuration from the heuristics");
    return DNN_SUCCESS;
}

static enum dnn_status finalize_heuristics(struct body *body)
{
    enum { MODE_COUNT = 4 };
    REQUIRE((uint64_t)body_integer(body, HEURISTICS_MODE, 0) < MODE_COUNT, "there is no such mode");
    struct body *engine = body_create(KIND_ENGINE), *result = body_create(KIND_CONFIGURATION);
    enum dnn_status status = engine && result ? DNN_SUCCESS : DNN_NO_MEMORY;
    status = status ?: set_part(engine, ENGINE_GRAPH, body_part(body, HEURISTICS_GRAPH));
    status = status ?: set_integer(engine, ENGINE_INDEX, 0);
    status = status ?: body_finalize(engine);
    status = status ?: set_part(result, CONFIGURATION_ENGINE, engine);
    status = status ?: body_finalize(result);
    status = status ?: set_part(body, HEURISTICS_RESULTS, result);
    body_release(engine);
    body_release(result);
    /* For a graph that the engine cannot run, the list of results is empty. */
    return status == DNN_NOT_SUPPORTED ? DNN_SUCCESS : status;
}

static enum dnn_status finalize_plan(struct body *body)
{
    const struct setting *json = body_find(body, PLAN_JSON);
    REQUIRE(json || body_find(body, PLAN_CONFIGURATION), "the plan has no engine configuration");
    if (!json)
        return DNN_SUCCESS;
    struct body *configuration = NULL;
    enum dnn_status status = body_from_json(json, &configuration);
    status = status ?: set_part(body, PLAN_CONFIGURATION, configuration);
    body_release(configuration);
    return status;
}

static enum dnn_status finalize_pack(struct body *body)
{
    REQUIRE(body_find(body, PACK_UIDS)->count == body_find(body, PACK_POINTERS)->count,
            "the numbers of identifiers and of pointers differ");
    return DNN_SUCCESS;
}

enum dnn_status body_finalize(struct body *body)
{
    static enum dnn_status (*const finalizers[KIND_COUNT])(struct body *) = {
        [KIND_TENSOR] = finalize_tensor,
        [KIND_FUNCTION] = finalize_function,
        [KIND_SLIDING] = finalize_sliding,
        [KIND_SAMPLER] = finalize_sampler,
        [KIND_REDUCER] = finalize_reducer,
        [KIND_GRAPH] = finalize_graph,
        [KIND_ENGINE] = finalize_engine,
        [KIND_CONFIGURATION] = finalize_configuration,
        [KIND_HEURISTICS] = finalize_heuristics,
        [KIND_PLAN] = finalize_plan,
        [KIND_PACK] = finalize_pack,
    };
    REQUIRE(body_has_all_it_needs(body), "a required attribute is not set");
    for (const struct setting *setting = body->settings; setting; setting = setting->next) {
        for (int64_t i = 0; setting->type == TYPE_DESCRIPTOR && i < setting->count; i++)
            REQUIRE_OR(DNN_BAD_PARAM_NOT_FINALIZED, setting->items[i].body->is_final,
                       "a descriptor in it is not finalized");
    }
    if (operation_of(body->kind))
        TRY(finalize_operation(body));
    else if (finalizers[body->kind])
        TRY(finalizers[body->kind](body));
    body->is_final = true;
    return DNN_SUCCESS;
}
