/* A graph's life, and copies of it. */
#include "emu/graph/graph.h"

#include "emu/device/handle.h"
#include "emu/graph/user_object.h"

enum status emu_grow(void **array, size_t count, size_t size)
{
    if (count & (count - 1))
        return ST_OK;
    void *larger = reallocarray(*array, count ? 2 * count : 1, size);
    if (!larger)
        return ST_NO_MEMORY;
    *array = larger;
    return ST_OK;
}

static enum status create(bool with_handle, struct emu_graph **result)
{
    struct emu_graph *graph = calloc(1, sizeof *graph);
    if (!graph || (with_handle && !(graph->handle = emu_handle_create(EMU_HANDLE_GRAPH, graph)))) {
        free(graph);
        return ST_NO_MEMORY;
    }
    graph->references = 1;
    *result = graph;
    return ST_OK;
}

enum status emu_graph_create(struct emu_graph **graph)
{
    return create(true, graph);
}

enum status emu_graph_find(const void *handle, struct emu_graph **graph)
{
    *graph = emu_handle_find(EMU_HANDLE_GRAPH, handle);
    return *graph ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not a graph", handle);
}

void emu_graph_release(struct emu_graph *graph)
{
    if (--graph->references)
        return;
    EMU_EACH_NODE (node, graph)
        emu_node_free(node);
    for (size_t i = 0; i < graph->condition_count; i++)
        emu_memory_release(graph->conditions[i].value);
    while (graph->holding_count)
        emu_graph_let_go(graph, graph->holdings->object, graph->holdings->count);
    emu_handle_release(graph->handle);
    free(graph->nodes);
    free(graph->order);
    free(graph->conditions);
    free(graph->holdings);
    free(graph);
}

enum status emu_graph_destroy(struct emu_graph *graph)
{
    if (graph->parent)
        return refuse(ST_INVALID_VALUE, "the graph belongs to a node");
    if (graph->capturing)
        return refuse(ST_ILLEGAL_STATE, "the graph is being captured");
    emu_graph_release(graph);
    return ST_OK;
}

static int compare_id(const void *id, const void *element)
{
    uint64_t wanted = *(const uint64_t *)id, other = (*(struct emu_node *const *)element)->id;
    return (wanted > other) - (wanted < other);
}

struct emu_node *emu_graph_node_with_id(const struct emu_graph *graph, uint64_t id)
{
    if (!graph->node_count)
        return NULL;
    struct emu_node **at =
        bsearch(&id, graph->nodes, graph->node_count, sizeof(struct emu_node *), compare_id);
    return at ? *at : NULL;
}

struct emu_node *emu_graph_any(const struct emu_graph *graph, unsigned types)
{
    EMU_EACH_NODE (node, graph) {
        struct emu_node *found = types >> node->params.type & 1 ? node : NULL;
        for (unsigned i = 0; i < node->child_count && !found; i++)
            found = emu_graph_any(node->children[i], types);
        if (found)
            return found;
    }
    return NULL;
}

static enum status copy_graph(const struct emu_graph *model, bool with_handles,
                              struct emu_graph **result);

static enum status copy_node(struct emu_graph *graph, const struct emu_node *model)
{
    struct emu_node *node = NULL;
    TRY(emu_node_create(graph, graph->handle, &node));
    node->origin = graph->handle ? model->id : model->origin;
    node->id = graph->handle ? node->id : model->id;
    node->disabled = model->disabled;
    TRY(emu_node_assign(node, model));
    for (unsigned i = 0; i < model->child_count; i++) {
        TRY(EMU_GROW(node->children, i));
        TRY(copy_graph(model->children[i], graph->handle, &node->children[i]));
        node->children[node->child_count++]->parent = node;
    }
    return ST_OK;
}

static enum status copy_edges(const struct emu_graph *graph, struct emu_edges *edges,
                              struct emu_edges model)
{
    for (size_t i = 0; i < model.count; i++)
        TRY(emu_edges_append(
            edges, (struct emu_edge){graph->nodes[model.at[i].node->index], model.at[i].data}));
    return ST_OK;
}

static enum status copy_contents(struct emu_graph *graph, const struct emu_graph *model)
{
    EMU_EACH_NODE (node, model)
        TRY(copy_node(graph, node));
    EMU_EACH_NODE (node, graph) {
        TRY(copy_edges(graph, &node->in, model->nodes[node->index]->in));
        TRY(copy_edges(graph, &node->out, model->nodes[node->index]->out));
    }
    for (size_t i = 0; i < model->condition_count; i++) {
        TRY(EMU_GROW(graph->conditions, i));
        graph->conditions[graph->condition_count++] = model->conditions[i];
        emu_memory_retain(model->conditions[i].value);
    }
    for (size_t i = 0; i < model->holding_count; i++)
        TRY(emu_graph_hold(graph, model->holdings[i].object, model->holdings[i].count));
    return ST_OK;
}

static enum status copy_graph(const struct emu_graph *model, bool with_handles,
                              struct emu_graph **result)
{
    struct emu_graph *graph = NULL;
    TRY(create(with_handles, &graph));
    enum status status = copy_contents(graph, model);
    if (status == ST_OK)
        *result = graph;
    else
        emu_graph_release(graph);
    return status;
}

enum status emu_graph_clone(const struct emu_graph *graph, struct emu_graph **clone)
{
    if (emu_graph_any(graph, EMU_UNIQUE_NODES))
        return refuse(ST_NOT_SUPPORTED, "a graph with memory or conditional nodes has no copies");
    return copy_graph(graph, true, clone);
}

enum status emu_graph_snapshot(const struct emu_graph *graph, struct emu_graph **copy)
{
    return copy_graph(graph, false, copy);
}
