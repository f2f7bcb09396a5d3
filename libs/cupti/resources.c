/* The callbacks about contexts, streams and graphs, which follow from the call that a thread is in.
 */
#include "libs/cupti/cupti.h"

#include <stdlib.h>

enum resource {
    CONTEXT_CREATED = 1,
    CONTEXT_ENDING = 2,
    STREAM_CREATED = 3,
    STREAM_ENDING = 4,
    GRAPH_CREATED = 9,
    GRAPH_ENDING = 10,
    GRAPH_CLONED = 11,
    NODE_CREATED = 13,
    EXEC_CREATED = 18,
    EXEC_ENDING = 19,
    NODE_CLONED = 20,
};

struct graph_data {
    void *graph, *original_graph, *node, *original_node;
    enum cudaGraphNodeType type;
    void *dependency, *exec;
};

struct resource_data {
    void *context, *stream;
    const struct graph_data *graph;
};

cudaError_t cudaGraphGetNodes(void *graph, void **nodes, size_t *count);
cudaError_t cudaGraphNodeFindInClone(void **node, void *original, void *clone);
cudaError_t cudaGraphNodeGetType(void *node, enum cudaGraphNodeType *type);

bool resources_has_callback(uint32_t id)
{
    return (id >= CONTEXT_CREATED && id <= STREAM_ENDING) ||
           (id >= GRAPH_CREATED && id <= GRAPH_CLONED) || id == NODE_CREATED ||
           (id >= EXEC_CREATED && id <= NODE_CLONED);
}

static bool is_wanted(enum resource id)
{
    return subscriber_wants(DOMAIN_RESOURCE, id);
}

static void tell_of_context(enum resource id, void *context)
{
    struct activity_identity found;
    if (is_wanted(id) && hostwarp_private_identify(OF_CONTEXT, context, NULL, &found))
        subscriber_call(DOMAIN_RESOURCE, id, &(struct resource_data){.context = found.context});
}

static void tell_of_stream(enum resource id, void *stream)
{
    struct activity_identity found;
    if (is_wanted(id) && stream && hostwarp_private_identify(OF_STREAM, NULL, stream, &found))
        subscriber_call(DOMAIN_RESOURCE, id, &(struct resource_data){found.context, stream, NULL});
}

static void tell_of_graph(enum resource id, struct graph_data graph)
{
    struct activity_identity found;
    if (!is_wanted(id) || !hostwarp_private_identify(graph.exec ? OF_EXEC : OF_GRAPH, NULL,
                                                     graph.exec ?: graph.graph, &found))
        return;
    if (graph.node)
        cudaGraphNodeGetType(graph.node, &graph.type);
    hostwarp_private_identify(OF_CONTEXT, NULL, NULL, &found);
    subscriber_call(DOMAIN_RESOURCE, id, &(struct resource_data){found.context, NULL, &graph});
}

/* For a graph that has come whole, from `original` or, if that is NULL, from a capture. */
static void tell_of_nodes(void *graph, void *original)
{
    size_t count = 0;
    enum resource id = original ? NODE_CLONED : NODE_CREATED;
    if (!is_wanted(id) || cudaGraphGetNodes(original ?: graph, NULL, &count) != cudaSuccess ||
        !count)
        return;
    void **nodes = (void **)calloc(count, sizeof *nodes);
    if (!nodes || cudaGraphGetNodes(original ?: graph, nodes, &count) != cudaSuccess)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct graph_data data = {graph, original, nodes[i],
                                  .original_node = original ? nodes[i] : NULL};
        if (!original || cudaGraphNodeFindInClone(&data.node, nodes[i], graph) == cudaSuccess)
            tell_of_graph(id, data);
    }
    free((void *)nodes);
}

void resources_before(const struct frame *frame)
{
    const char *verb = frame_verb(frame);
    void *first = frame_pointer(frame, 0);
    if (starts_with(verb, "DeviceReset") || (starts_with(verb, "CtxDestroy") && first))
        tell_of_context(CONTEXT_ENDING, first);
    else if (starts_with(verb, "StreamDestroy"))
        tell_of_stream(STREAM_ENDING, first);
    else if (strcmp(verb, "GraphDestroy") == 0)
        tell_of_graph(GRAPH_ENDING, (struct graph_data){.graph = first});
    else if (strcmp(verb, "GraphExecDestroy") == 0)
        tell_of_graph(EXEC_ENDING, (struct graph_data){.exec = first});
}

static void *result_at(const struct frame *frame, size_t index)
{
    void *const *place = (void *const *)frame_pointer(frame, index);
    return place ? *place : NULL;
}

void resources_after(const struct frame *frame)
{
    const char *verb = frame_verb(frame);
    void *second = frame_pointer(frame, 1);
    for (void *context; (context = hostwarp_private_new_context());)
        tell_of_context(CONTEXT_CREATED, context);
    if (frame->result != 0)
        return;
    if (starts_with(verb, "StreamCreate")) {
        tell_of_stream(STREAM_CREATED, result_at(frame, 0));
    } else if (strcmp(verb, "GraphCreate") == 0) {
        tell_of_graph(GRAPH_CREATED, (struct graph_data){.graph = result_at(frame, 0)});
    } else if (strcmp(verb, "StreamEndCapture") == 0 && result_at(frame, 1)) {
        tell_of_graph(GRAPH_CREATED, (struct graph_data){.graph = result_at(frame, 1)});
        tell_of_nodes(result_at(frame, 1), NULL);
    } else if (strcmp(verb, "GraphClone") == 0) {
        tell_of_nodes(result_at(frame, 0), second);
        tell_of_graph(GRAPH_CLONED,
                      (struct graph_data){result_at(frame, 0), .original_graph = second});
    } else if (starts_with(verb, "GraphAdd") && strstr(verb, "Node")) {
        tell_of_graph(NODE_CREATED, (struct graph_data){second, .node = result_at(frame, 0)});
    } else if (starts_with(verb, "GraphInstantiate")) {
        tell_of_graph(EXEC_CREATED, (struct graph_data){second, .exec = result_at(frame, 0)});
    }
}
