/* Executable graphs: a copy of a graph that can be launched, and changed within limits. */
#ifndef HOSTWARP_EMU_GRAPH_EXEC_H
#define HOSTWARP_EMU_GRAPH_EXEC_H

#include "emu/graph/graph.h"

struct emu_exec {
    void *handle;
    uint64_t flags;          /* those of enum cudaGraphInstantiateFlags that a GPU reports */
    struct emu_graph *graph; /* sorted; launches may share it, and then it must not change */
    struct emu_point last;   /* the end of its latest launch; holds a reference to the stream */
    uint32_t id;             /* the tracer's */
    struct emu_resource resource;
};

/* ---- exec.c ---- */

/* The context owns the result. `params` gives the flags, and is told why a graph is refused. */
enum status emu_exec_create(struct emu_context *context, struct emu_graph *graph,
                            cudaGraphInstantiateParams *params, struct emu_exec **result);
/* Launches that are queued still run. */
void emu_exec_destroy(struct emu_exec *exec);
enum status emu_exec_find(const void *handle, struct emu_exec **exec);
/* Its own node for one of the graph that it was made from. With `to_change`, no launch shares it.
 */
enum status emu_exec_node(struct emu_exec *exec, const void *handle, bool to_change,
                          struct emu_node **node);

/* ---- update.c ---- */

enum status emu_exec_update(struct emu_exec *exec, const struct emu_graph *graph,
                            cudaGraphExecUpdateResultInfo *info);
/* Takes handles, because it may unlock. A kernel need not be prepared. */
enum status emu_exec_set(const void *exec, const void *handle, struct emu_node_params *params);

/* ---- launch.c ---- */

/* May unlock. ST_NO_MEMORY for its allocations comes before anything is queued. */
enum status emu_exec_launch(struct emu_exec *exec, struct emu_stream *stream);
/* Sets aside the memory that a launch would. Nothing else has to go to a CPU. */
enum status emu_exec_upload(struct emu_exec *exec, struct emu_stream *stream);
/* Queues `graph`, which is `root` or a part of it, and never unlocks. */
enum status emu_graph_enqueue(struct emu_graph *root, struct emu_graph *graph,
                              struct emu_stream *stream);

#endif
