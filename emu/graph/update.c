/* Changes to an executable graph, and a GPU's limits on them. */
#include "emu/device/lock.h"
#include "emu/graph/exec.h"

#include <string.h>

/* A GPU tells the memory that it has allocated, wherever that is, from the program's own. */
static bool is_pageable(const struct emu_region *region)
{
    return !emu_heap_covers(region->base) && !emu_memory_find(region->base);
}

static bool joins_fields(const struct emu_extent *extent)
{
    return extent->height == 1 && extent->depth == 1;
}

static bool same_shape(const struct emu_extent *old, const struct emu_extent *new)
{
    return (joins_fields(old) && joins_fields(new)) || memcmp(old, new, sizeof *old) == 0;
}

static enum cudaGraphExecUpdateResult compare(const struct emu_node_params *old,
                                              const struct emu_node_params *new)
{
    const struct emu_op *was = &old->op, *is = &new->op;
    bool allowed = true;
    if (old->type != new->type)
        return cudaGraphExecUpdateErrorNodeTypeChanged;
    if (old->type == cudaGraphNodeTypeKernel) {
        if (was->launch.cooperative != is->launch.cooperative)
            return cudaGraphExecUpdateErrorAttributesChanged;
        allowed = was->launch.kernel->module->context == is->launch.kernel->module->context;
    } else if (old->type == cudaGraphNodeTypeMemcpy) {
        allowed = same_shape(&was->copy.extent, &is->copy.extent) &&
                  is_pageable(&was->copy.to) == is_pageable(&is->copy.to) &&
                  is_pageable(&was->copy.from) == is_pageable(&is->copy.from);
    } else if (old->type == cudaGraphNodeTypeMemset) {
        allowed = same_shape(&was->fill.extent, &is->fill.extent);
    } else if (old->type == cudaGraphNodeTypeMemAlloc) {
        allowed = old->memory.request.bytesize == new->memory.request.bytesize;
    } else if (old->type == cudaGraphNodeTypeConditional) {
        allowed = old->conditional.type == new->conditional.type &&
                  old->conditional.size == new->conditional.size;
    }
    return allowed ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorParametersChanged;
}

/* The nodes of an executable graph that have a twin in the new graph, in the order found. */
struct pairing {
    struct emu_node **found;
    size_t count;
    cudaGraphExecUpdateResultInfo *info;
};

static enum status mismatch(cudaGraphExecUpdateResultInfo *info,
                            enum cudaGraphExecUpdateResult result, const struct emu_node *node,
                            const struct emu_node *from)
{
    *info = (cudaGraphExecUpdateResultInfo){result, node ? node->handle : NULL,
                                            from ? from->handle : NULL};
    return refuse(ST_UPDATE_FAILURE, "the graphs differ: cudaGraphExecUpdateResult %d", result);
}

static bool pair(struct pairing *pairing, struct emu_node *old, struct emu_node *new)
{
    if (old->twin || new->twin)
        return old->twin == new;
    old->twin = new;
    new->twin = old;
    pairing->found[pairing->count++] = old;
    return true;
}

/* As a GPU does, this pairs the last nodes in the order they were made, and then goes back along
 * each node's edges in the order they were made. */
static enum status pair_all(struct pairing *pairing, const struct emu_graph *old,
                            const struct emu_graph *new)
{
    const enum cudaGraphExecUpdateResult changed = cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->node_count; i++)
        old->nodes[i]->twin = new->nodes[i]->twin = NULL;
    size_t at = 0;
    EMU_EACH_NODE (node, new) {
        if (node->out.count)
            continue;
        while (at < old->node_count && old->nodes[at]->out.count)
            at++;
        if (at == old->node_count)
            return mismatch(pairing->info, changed, node, NULL);
        pair(pairing, old->nodes[at++], node);
    }
    for (size_t next = 0; next < pairing->count; next++) {
        const struct emu_node *node = pairing->found[next], *twin = node->twin;
        if (node->in.count != twin->in.count)
            return mismatch(pairing->info, changed, twin, NULL);
        for (size_t i = 0; i < node->in.count; i++)
            if (!pair(pairing, node->in.at[i].node, twin->in.at[i].node))
                return mismatch(pairing->info, changed, twin, twin->in.at[i].node);
    }
    return pairing->count == old->node_count ? ST_OK : mismatch(pairing->info, changed, NULL, NULL);
}

static enum status check_update(struct emu_graph *old, const struct emu_graph *new,
                                cudaGraphExecUpdateResultInfo *info)
{
    if (old->node_count != new->node_count)
        return mismatch(info, cudaGraphExecUpdateErrorTopologyChanged, NULL, NULL);
    struct pairing pairing = {calloc(old->node_count + 1, sizeof(struct emu_node *)), 0, info};
    enum status status = pairing.found ? pair_all(&pairing, old, new) : ST_NO_MEMORY;
    free(pairing.found);
    TRY(status);
    EMU_EACH_NODE (node, old) {
        enum cudaGraphExecUpdateResult result = compare(&node->params, &node->twin->params);
        if (result != cudaGraphExecUpdateSuccess)
            return mismatch(info, result, node->twin, NULL);
        for (unsigned i = 0; i < node->child_count; i++)
            TRY(check_update(node->children[i], node->twin->children[i], info));
    }
    return ST_OK;
}

static int by_id(const void *left, const void *right)
{
    uint64_t a = (*(struct emu_node *const *)left)->id, b = (*(struct emu_node *const *)right)->id;
    return (a > b) - (a < b);
}

/* Lets the nodes of `copy`, a snapshot of the new graph, take the places of the old ones. */
static void inherit(struct emu_graph *copy, const struct emu_graph *old)
{
    EMU_EACH_NODE (node, old) {
        struct emu_node *heir = copy->nodes[node->twin->index];
        heir->id = node->id;
        heir->origin = node->origin;
        heir->disabled = node->disabled;
        for (unsigned i = 0; i < node->child_count; i++)
            inherit(heir->children[i], node->children[i]);
    }
    if (copy->node_count)
        qsort(copy->nodes, copy->node_count, sizeof(struct emu_node *), by_id);
    for (size_t i = 0; i < copy->node_count; i++)
        copy->nodes[i]->index = i;
}

static enum status replace(struct emu_graph **graph, const struct emu_graph *new,
                           cudaGraphExecUpdateResultInfo *info)
{
    *info = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    struct emu_graph *copy = NULL;
    TRY(check_update(*graph, new, info));
    TRY(emu_graph_snapshot(new, &copy));
    inherit(copy, *graph);
    enum status status = emu_graph_sort(copy);
    copy->parent = (*graph)->parent;
    emu_graph_release(status == ST_OK ? *graph : copy);
    TRY(status);
    *graph = copy;
    info->result = cudaGraphExecUpdateSuccess;
    return ST_OK;
}

enum status emu_exec_update(struct emu_exec *exec, const struct emu_graph *graph,
                            cudaGraphExecUpdateResultInfo *info)
{
    return replace(&exec->graph, graph, info);
}

static enum status find_to_change(const void *exec, const void *handle, struct emu_node **node)
{
    struct emu_exec *found = NULL;
    TRY(emu_exec_find(exec, &found));
    return emu_exec_node(found, handle, true, node);
}

enum status emu_exec_set(const void *exec, const void *handle, struct emu_node_params *params)
{
    EMU_ASSERT_LOCKED();
    struct emu_node *node = NULL;
    TRY(find_to_change(exec, handle, &node));
    TRY(emu_node_prepare(node, params));
    TRY(find_to_change(exec, handle, &node));
    if (compare(&node->params, params) != cudaGraphExecUpdateSuccess)
        return refuse(ST_INVALID_VALUE, "an executable graph's node cannot change that much");
    if (params->type == cudaGraphNodeTypeMemcpy && !joins_fields(&params->op.copy.extent))
        return refuse(ST_INVALID_VALUE, "only a copy of one dimension can be changed on its own");
    if (params->type != cudaGraphNodeTypeGraph)
        return emu_node_set(node, params);
    cudaGraphExecUpdateResultInfo info;
    enum status status = replace(node->children, params->child.graph, &info);
    return status == ST_UPDATE_FAILURE ? ST_INVALID_VALUE : status;
}
