/* Graphs: operations, and the order that they must keep. */
#ifndef HOSTWARP_EMU_GRAPH_GRAPH_H
#define HOSTWARP_EMU_GRAPH_GRAPH_H

#include "emu/stream/stream.h"
#include "include/cuda_graph.h"

#include <stdlib.h>

/* A capture makes such a node of an EMU_OP_WORD. Only the driver API has a name for the type. */
#define EMU_NODE_TYPE_WORD ((enum cudaGraphNodeType)12)
/* And this of a library's call. The program sees a kernel that it does not know, as on a GPU. */
#define EMU_NODE_TYPE_LIBRARY_CALL ((enum cudaGraphNodeType)14)

/* A kernel node's attributes that mean nothing to a CPU. */
struct emu_kernel_hints {
    struct emu_stream_hints shared_with_streams;
    int priority;
    unsigned cluster_policy, carveout;
};

/* What a node does. One that a caller fills in owns nothing. */
struct emu_node_params {
    enum cudaGraphNodeType type;
    struct emu_op op;  /* of a kernel, copy, fill, host, event, word or library node */
    bool counts_bytes; /* `copy` is in the driver's terms */
    union {
        struct cudaMemcpy3DParms copy; /* as the program described it, to be read back */
        struct {
            struct emu_graph *graph;
            bool move;
        } child;
        struct {
            struct emu_context *context;
            struct cudaMemAllocNodeParams request; /* a free node has only `dptr` */
        } memory;
        struct cudaConditionalNodeParams conditional;
    };
};

struct emu_edge {
    struct emu_node *node; /* at the other end */
    cudaGraphEdgeData data;
};

struct emu_edges {
    struct emu_edge *at;
    size_t count;
};

struct emu_node {
    void *handle; /* NULL in an executable graph */
    struct emu_graph *graph;
    size_t index;
    /* Ids rise with the index. An executable graph's nodes keep those of the graph that it was
     * made from. `origin` is the id of the node that a clone was made from. */
    uint64_t id, origin;
    struct emu_edges in, out;
    struct emu_node_params params;
    struct emu_kernel_hints hints;
    struct emu_graph **children; /* a child graph, or the bodies of a conditional */
    unsigned child_count;
    struct emu_graph_memory *memory; /* what it allocates or frees */
    void *lent;                      /* an array that the program has been shown; from malloc */
    bool disabled;
    uint64_t seen_in; /* the last walk over ancestors that has come to it */
    union {           /* for one walk over the graph */
        size_t waiting;
        bool reaches_end;
        struct emu_node *twin;
        struct emu_point end;
    };
};

/* The value that steers a conditional node. Its handle is its address. */
struct emu_condition {
    struct emu_allocation *value;
    uint32_t initial;
    bool resets, used;
};

struct emu_holding {
    struct emu_user_object *object;
    uint64_t count;
};

struct emu_graph {
    unsigned references; /* only an executable graph is shared, with its launches */
    void *handle;
    struct emu_node *parent; /* the node that owns it, if any */
    struct emu_node **nodes;
    struct emu_node **order; /* of an executable graph: each node after all that it needs */
    struct emu_condition *conditions;
    struct emu_holding *holdings;
    size_t node_count, condition_count, holding_count;
    uint64_t capture_id;            /* of the first capture into it, which later ones report too */
    size_t reusable, largest_freed; /* how many allocations it leaves freed, and a bound on them */
    bool capturing, has_memory;
    bool reads_pageable; /* its latest launch has queued a copy that needs the program to wait */
    void *exec;          /* the handle of the latest executable graph made from it */
    uint32_t id, correlation; /* the tracer's; the second is of the launch that is being queued */
};

/* Nodes as a program lists them. `data` may be NULL. */
struct emu_node_list {
    const cudaGraphNode_t *handles;
    const cudaGraphEdgeData *data;
    size_t count;
};

#define EMU_EACH_NODE(node, graph)                                                          \
    for (struct emu_node * node, **node##_at = (graph)->nodes;                              \
         (size_t)(node##_at - (graph)->nodes) < (graph)->node_count && (node = *node##_at); \
         node##_at++)

/* Makes room for one more element in an array from malloc that has only ever grown this way. */
#define EMU_GROW(array, count) emu_grow((void **)&(array), count, sizeof(__typeof__(*(array))))
enum status emu_grow(void **array, size_t count, size_t size);

/* As the program sees it. */
static inline enum cudaGraphNodeType emu_node_type(const struct emu_node *node)
{
    enum cudaGraphNodeType type = node->params.type;
    return type == EMU_NODE_TYPE_LIBRARY_CALL ? cudaGraphNodeTypeKernel : type;
}

/* ---- graph.c ---- */

enum status emu_graph_create(struct emu_graph **graph);
enum status emu_graph_find(const void *handle, struct emu_graph **graph);
/* As a program asks for them: both refuse what a GPU refuses. */
enum status emu_graph_destroy(struct emu_graph *graph);
enum status emu_graph_clone(const struct emu_graph *graph, struct emu_graph **clone);
/* A deep copy for an executable graph: it has no handles, and keeps the ids. */
enum status emu_graph_snapshot(const struct emu_graph *graph, struct emu_graph **copy);
void emu_graph_release(struct emu_graph *graph);
/* Among its own nodes, not those of its children. NULL if there is none. */
struct emu_node *emu_graph_node_with_id(const struct emu_graph *graph, uint64_t id);

#define EMU_NODE_BIT(type) (1U << cudaGraphNodeType##type)
enum { EMU_MEMORY_NODES = EMU_NODE_BIT(MemAlloc) | EMU_NODE_BIT(MemFree) };
/* A graph with any of these cannot be copied, and has one executable graph at a time. */
enum { EMU_UNIQUE_NODES = EMU_MEMORY_NODES | EMU_NODE_BIT(Conditional) };
/* Its first node, at any depth, whose type is among those bits; or NULL. */
struct emu_node *emu_graph_any(const struct emu_graph *graph, unsigned types);

/* ---- node.c ---- */

/* A kernel must be prepared, and a copy or fill checked. */
enum status emu_node_add(struct emu_graph *graph, struct emu_node_list after,
                         const struct emu_node_params *params, struct emu_node **node);
enum status emu_node_find(const void *handle, struct emu_node **node);
/* Refuses a node of another type. */
enum status emu_node_find_typed(const void *handle, enum cudaGraphNodeType type,
                                struct emu_node **node);
/* Lets new parameters of a kernel node keep its attributes, and prepares them. May unlock. */
enum status emu_node_prepare(const struct emu_node *node, struct emu_node_params *params);
enum status emu_node_set(struct emu_node *node, const struct emu_node_params *params);
enum status emu_node_destroy(struct emu_node *node);
/* Pointers to a kernel node's own arguments, which last until it changes. */
enum status emu_node_arguments(struct emu_node *node, void ***arguments);
/* Describes a node that does what the operation does. */
enum status emu_node_params_of(const struct emu_op *op, struct emu_node_params *params);

/* For graph.c: a node that does nothing yet, a copy of all but another's edges and
 * children, and the end of a node whose edges nothing refers to. */
enum status emu_node_create(struct emu_graph *graph, bool with_handle, struct emu_node **result);
enum status emu_node_assign(struct emu_node *node, const struct emu_node *model);
void emu_node_free(struct emu_node *node);

/* ---- edge.c ---- */

/* Each list has `count` handles. They stop at the first edge that is refused. */
enum status emu_graph_connect(struct emu_graph *graph, const cudaGraphNode_t *from,
                              const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                              size_t count);
enum status emu_graph_disconnect(struct emu_graph *graph, const cudaGraphNode_t *from,
                                 const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                 size_t count);
enum status emu_graph_member(const struct emu_graph *graph, const void *handle,
                             struct emu_node **node);
enum status emu_node_connect(struct emu_node *node, struct emu_node_list after);
/* Gives these data to each plain edge that comes to the node from a kernel's. */
void emu_node_route_from_kernels(struct emu_node *node, cudaGraphEdgeData data);
void emu_node_isolate(struct emu_node *node);
enum status emu_edges_append(struct emu_edges *edges, struct emu_edge edge);
bool emu_edge_is_plain(cudaGraphEdgeData data);
/* Visits all that must end before the node starts, nearest first, while `visit` returns true. */
typedef bool emu_node_visitor(const struct emu_node *node, void *context);
enum status emu_node_visit_ancestors(struct emu_node *node, emu_node_visitor *visit, void *context);
/* Sets `order`, at every depth. ST_INVALID_VALUE for a cycle, whose nodes are left `waiting`. */
enum status emu_graph_sort(struct emu_graph *graph);

/* ---- listing.c ---- */

/* Where a program wants nodes or edges listed. If `to` is NULL they are only counted. Otherwise
 * `*count` goes in as the room in each array, and what is left of it is cleared. */
struct emu_listing {
    cudaGraphNode_t *from, *to;
    cudaGraphEdgeData *data;
    size_t *count;
};

enum status emu_graph_list_nodes(const struct emu_graph *graph, bool only_roots,
                                 struct emu_listing listing);
enum status emu_graph_list_edges(const struct emu_graph *graph, struct emu_listing listing);
enum status emu_edges_list(struct emu_edges edges, struct emu_listing listing);

/* ---- attribute.c ---- */

enum status emu_node_get_attribute(const struct emu_node *node, cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue *value);
/* Refuses a value that a launch or a node cannot have for a hint. Other attributes pass. */
enum status emu_hint_check(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value);
/* Keeps a checked value for reading back. Returns whether the attribute is such a hint. */
bool emu_node_set_hint(struct emu_node *node, cudaLaunchAttributeID id,
                       const cudaLaunchAttributeValue *value);
/* The node must be a kernel's. These two may unlock. */
enum status emu_node_set_attribute(struct emu_node *node, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value);
enum status emu_node_copy_attributes(struct emu_node *node, const struct emu_node *model);

/* ---- conditional.c ---- */

enum status emu_condition_create(struct emu_graph *graph, struct emu_context *context,
                                 uint32_t initial, bool resets, cudaGraphConditionalHandle *handle);
/* Gives a new conditional node its condition and its empty bodies. */
enum status emu_conditional_set_up(struct emu_node *node);
/* Queues the node, which is part of the executable graph `root`. */
enum status emu_conditional_enqueue(struct emu_graph *root, const struct emu_node *node,
                                    struct emu_stream *stream);

/* ---- dot.c ---- */

/* `flags` are of enum cudaGraphDebugDotFlags. */
enum status emu_graph_print(const struct emu_graph *graph, const char *path, unsigned flags);

#endif
