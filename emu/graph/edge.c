/* A graph's edges, and the orders that follow from them. */
#include "emu/graph/graph.h"

#include <string.h>

bool emu_edge_is_plain(cudaGraphEdgeData data)
{
    return !data.from_port && !data.to_port && !data.type;
}

enum status emu_edges_append(struct emu_edges *edges, struct emu_edge edge)
{
    TRY(EMU_GROW(edges->at, edges->count));
    edges->at[edges->count++] = edge;
    return ST_OK;
}

static struct emu_edge *find_edge(struct emu_edges edges, const struct emu_node *other)
{
    for (size_t i = 0; i < edges.count; i++)
        if (edges.at[i].node == other)
            return &edges.at[i];
    return NULL;
}

static struct emu_edge *edge_between(const struct emu_node *from, const struct emu_node *to)
{
    return from->out.count < to->in.count ? find_edge(from->out, to) : find_edge(to->in, from);
}

static void drop_edge(struct emu_edges *edges, const struct emu_node *other)
{
    struct emu_edge *edge = find_edge(*edges, other);
    *edge = edges->at[--edges->count];
}

/* An edge that lets a kernel start early is kept as it is, but waits for the end like any other. */
static enum status check_data(const struct emu_node *from, const struct emu_node *to,
                              cudaGraphEdgeData data)
{
    static const unsigned char zeros[sizeof data.reserved];
    if (data.to_port || memcmp(data.reserved, zeros, sizeof zeros) != 0 ||
        data.from_port > cudaGraphKernelNodePortLaunchCompletion ||
        data.type > cudaGraphDependencyTypeProgrammatic ||
        (!emu_edge_is_plain(data) && from->params.type != cudaGraphNodeTypeKernel) ||
        (data.type && to->params.type != cudaGraphNodeTypeKernel))
        return refuse(ST_INVALID_VALUE, "the edge's data do not suit its nodes");
    return ST_OK;
}

static enum status connect(struct emu_node *from, struct emu_node *to, cudaGraphEdgeData data)
{
    if (from == to || edge_between(from, to))
        return refuse(ST_INVALID_VALUE, "the edge is a loop, or is there already");
    TRY(check_data(from, to, data));
    TRY(EMU_GROW(to->in.at, to->in.count));
    TRY(emu_edges_append(&from->out, (struct emu_edge){to, data}));
    to->in.at[to->in.count++] = (struct emu_edge){from, data};
    return ST_OK;
}

static enum status disconnect(struct emu_node *from, struct emu_node *to, cudaGraphEdgeData data)
{
    const struct emu_edge *edge = edge_between(from, to);
    if (!edge || (!emu_edge_is_plain(data) && memcmp(&edge->data, &data, sizeof data) != 0))
        return refuse(ST_INVALID_VALUE, "there is no such edge");
    drop_edge(&from->out, to);
    drop_edge(&to->in, from);
    return ST_OK;
}

void emu_node_route_from_kernels(struct emu_node *node, cudaGraphEdgeData data)
{
    for (struct emu_edge *edge = node->in.at; edge < node->in.at + node->in.count; edge++)
        if (edge->node->params.type == cudaGraphNodeTypeKernel && emu_edge_is_plain(edge->data))
            edge->data = find_edge(edge->node->out, node)->data = data;
}

enum status emu_graph_member(const struct emu_graph *graph, const void *handle,
                             struct emu_node **node)
{
    TRY(emu_node_find(handle, node));
    return (*node)->graph == graph ? ST_OK
                                   : refuse(ST_INVALID_VALUE, "%p is in another graph", handle);
}

static enum status each_edge(enum status (*change)(struct emu_node *, struct emu_node *,
                                                   cudaGraphEdgeData),
                             const struct emu_graph *graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, const cudaGraphEdgeData *data, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct emu_node *first = NULL, *second = NULL;
        REQUIRE(from && to);
        TRY(emu_graph_member(graph, from[i], &first));
        TRY(emu_graph_member(graph, to[i], &second));
        TRY(change(first, second, data ? data[i] : (cudaGraphEdgeData){0}));
    }
    return ST_OK;
}

enum status emu_graph_connect(struct emu_graph *graph, const cudaGraphNode_t *from,
                              const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                              size_t count)
{
    return each_edge(connect, graph, from, to, data, count);
}

enum status emu_graph_disconnect(struct emu_graph *graph, const cudaGraphNode_t *from,
                                 const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                 size_t count)
{
    if (graph->has_memory)
        return refuse(ST_NOT_SUPPORTED, "a graph with memory nodes cannot lose an edge");
    return each_edge(disconnect, graph, from, to, data, count);
}

enum status emu_node_connect(struct emu_node *node, struct emu_node_list after)
{
    for (size_t i = 0; i < after.count; i++) {
        struct emu_node *earlier = NULL;
        REQUIRE(after.handles);
        TRY(emu_graph_member(node->graph, after.handles[i], &earlier));
        TRY(connect(earlier, node, after.data ? after.data[i] : (cudaGraphEdgeData){0}));
    }
    return ST_OK;
}

void emu_node_isolate(struct emu_node *node)
{
    while (node->in.count)
        drop_edge(&node->in.at[--node->in.count].node->out, node);
    while (node->out.count)
        drop_edge(&node->out.at[--node->out.count].node->in, node);
}

enum status emu_node_visit_ancestors(struct emu_node *node, emu_node_visitor *visit, void *context)
{
    static uint64_t walks;
    struct emu_edges found = {0};
    enum status status = emu_edges_append(&found, (struct emu_edge){.node = node});
    node->seen_in = ++walks;
    for (size_t next = 0; next < found.count && status == ST_OK; next++) {
        const struct emu_node *later = found.at[next].node;
        if (next && !visit(later, context))
            break;
        for (size_t i = 0; i < later->in.count && status == ST_OK; i++) {
            struct emu_node *earlier = later->in.at[i].node;
            if (earlier->seen_in != walks)
                status = emu_edges_append(&found, later->in.at[i]);
            earlier->seen_in = walks;
        }
    }
    free(found.at);
    return status;
}

enum status emu_graph_sort(struct emu_graph *graph)
{
    struct emu_node **order = calloc(graph->node_count + 1, sizeof(struct emu_node *));
    if (!order)
        return ST_NO_MEMORY;
    free(graph->order);
    graph->order = order;
    size_t count = 0;
    EMU_EACH_NODE (node, graph) {
        for (unsigned i = 0; i < node->child_count; i++)
            TRY(emu_graph_sort(node->children[i]));
        if (!(node->waiting = node->in.count))
            order[count++] = node;
    }
    for (size_t next = 0; next < count; next++)
        for (size_t i = 0; i < order[next]->out.count; i++) {
            struct emu_node *later = order[next]->out.at[i].node;
            if (!--later->waiting)
                order[count++] = later;
        }
    return count == graph->node_count ? ST_OK : refuse(ST_INVALID_VALUE, "the graph has a cycle");
}
