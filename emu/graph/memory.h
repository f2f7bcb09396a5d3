/* Memory nodes. An allocation node gets its address when it is made. The allocation there counts
 * as freed, except from a launch of that node until whatever frees it.
 *
 * It takes none of the machine's memory until its graph is launched or uploaded. Once it is idle,
 * which is freed with no work queued, it keeps its pages only for the speed of the next launch, and
 * gives them up if other graphs need them. */
#ifndef HOSTWARP_EMU_GRAPH_MEMORY_H
#define HOSTWARP_EMU_GRAPH_MEMORY_H

#include "emu/graph/graph.h"

struct emu_graph_memory {
    unsigned references; /* the nodes' */
    struct emu_allocation *allocation;
    /* The ids of its latest allocation node, and of the free node that follows that one in the
     * same graph, or 0. */
    uint64_t alloc_node, free_node;
    bool freed_elsewhere; /* another graph has a free node for it */
    uint64_t reserved_by; /* the serial of the last launch or upload that has counted it */
    TAILQ_ENTRY(emu_graph_memory) link; /* while its allocation is backed */
};

/* These give a new node, whose edges are in place, its `memory`. */
enum status emu_alloc_node_set_up(struct emu_node *node);
enum status emu_free_node_set_up(struct emu_node *node);
void emu_alloc_node_describe(const struct emu_pool_request *request,
                             struct emu_node_params *params);
void emu_graph_memory_release(struct emu_graph_memory *memory);

/* Refuses a launch that would allocate what is still allocated, or free what is not. */
enum status emu_graph_check_memory(const struct emu_graph *graph, bool auto_free);
enum status emu_graph_reserve_memory(const struct emu_graph *graph);
enum status emu_memory_node_enqueue(const struct emu_node *node, struct emu_stream *stream);
/* The program or a queued node has freed the allocation. */
void emu_graph_memory_freed(const struct emu_graph_memory *memory);
/* The host has waited: idle pages far beyond what a GPU would have reserved are given up. */
void emu_graph_memory_settle(void);

enum status emu_graph_memory_get(const struct emu_device *device,
                                 enum cudaGraphMemAttributeType attribute, uint64_t *value);
enum status emu_graph_memory_set(const struct emu_device *device,
                                 enum cudaGraphMemAttributeType attribute, uint64_t value);
void emu_graph_memory_trim(const struct emu_device *device);

#endif
