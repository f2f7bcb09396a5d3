/* Prints a graph in Graphviz's language. */
#include "emu/graph/graph.h"
#include "emu/stream/event.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    unsigned flag; /* that asks for its parameters */
} types[] = {
    [cudaGraphNodeTypeKernel] = {"KERNEL", cudaGraphDebugDotFlagsKernelNodeParams},
    [cudaGraphNodeTypeMemcpy] = {"MEMCPY", cudaGraphDebugDotFlagsMemcpyNodeParams},
    [cudaGraphNodeTypeMemset] = {"MEMSET", cudaGraphDebugDotFlagsMemsetNodeParams},
    [cudaGraphNodeTypeHost] = {"HOST", cudaGraphDebugDotFlagsHostNodeParams},
    [cudaGraphNodeTypeGraph] = {"GRAPH", 0},
    [cudaGraphNodeTypeEmpty] = {"EMPTY", 0},
    [cudaGraphNodeTypeWaitEvent] = {"EVENT_WAIT", cudaGraphDebugDotFlagsEventNodeParams},
    [cudaGraphNodeTypeEventRecord] = {"EVENT_RECORD", cudaGraphDebugDotFlagsEventNodeParams},
    [cudaGraphNodeTypeMemAlloc] = {"MEM_ALLOC", 0},
    [cudaGraphNodeTypeMemFree] = {"MEM_FREE", 0},
    [EMU_NODE_TYPE_WORD] = {"BATCH_MEM_OP", 0},
    [cudaGraphNodeTypeConditional] = {"CONDITIONAL", cudaGraphDebugDotFlagsConditionalNodeParams},
    [EMU_NODE_TYPE_LIBRARY_CALL] = {"KERNEL", 0},
};

static void print_params(FILE *file, const struct emu_node_params *params)
{
    static const char *const conditionals[] = {"if", "while", "switch"};
    const struct emu_op *op = &params->op;
    const uint32_t *grid = op->launch.grid_dim, *block = op->launch.block_dim;
    switch (params->type) {
    case cudaGraphNodeTypeKernel:
        fprintf(file, "\\n<<<(%u, %u, %u), (%u, %u, %u), %zu>>>", grid[0], grid[1], grid[2],
                block[0], block[1], block[2], op->launch.dynamic_shared);
        break;
    case cudaGraphNodeTypeMemcpy:
        fprintf(file, "\\n%zu bytes from %p to %p", emu_extent_bytes(&op->copy.extent),
                op->copy.from.base, op->copy.to.base);
        break;
    case cudaGraphNodeTypeMemset:
        fprintf(file, "\\n%zu bytes at %p with %#x", emu_extent_bytes(&op->fill.extent),
                op->fill.to.base, op->fill.value);
        break;
    case cudaGraphNodeTypeHost:
        fprintf(file, "\\n%p(%p)", op->host.function, op->host.data);
        break;
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord:
        fprintf(file, "\\nevent %p", op->event->handle);
        break;
    case cudaGraphNodeTypeMemAlloc:
        fprintf(file, "\\n%zu bytes at %p", params->memory.request.bytesize,
                params->memory.request.dptr);
        break;
    case cudaGraphNodeTypeMemFree:
        fprintf(file, "\\n%p", params->memory.request.dptr);
        break;
    case cudaGraphNodeTypeConditional:
        fprintf(file, "\\n%s %#llx", conditionals[params->conditional.type],
                params->conditional.handle);
        break;
    default:
        break;
    }
}

static void print_node(FILE *file, const struct emu_node *node, unsigned flags)
{
    const struct emu_node_params *params = &node->params;
    fprintf(file, "  n%" PRIu64 " [label=\"%zu %s", node->id, node->index,
            types[params->type].name);
    if (params->type == cudaGraphNodeTypeKernel)
        fprintf(file, "\\n%s", params->op.launch.kernel->entry->name);
    if (params->type == EMU_NODE_TYPE_LIBRARY_CALL)
        fprintf(file, "\\n%s", params->op.call->name);
    if (flags & (cudaGraphDebugDotFlagsVerbose | types[params->type].flag))
        print_params(file, params);
    if (params->type == cudaGraphNodeTypeKernel &&
        flags & (cudaGraphDebugDotFlagsVerbose | cudaGraphDebugDotFlagsKernelNodeAttributes))
        fprintf(file, "\\ncooperative %d, priority %d", params->op.launch.cooperative,
                node->hints.priority);
    if (flags & (cudaGraphDebugDotFlagsVerbose | cudaGraphDebugDotFlagsHandles))
        fprintf(file, "\\nhandle %p", node->handle);
    fputs("\"];\n", file);
}

static void print_nodes(FILE *file, const struct emu_graph *graph, unsigned flags)
{
    EMU_EACH_NODE (node, graph) {
        print_node(file, node, flags);
        for (size_t i = 0; i < node->in.count; i++)
            fprintf(file, "  n%" PRIu64 " -> n%" PRIu64 ";\n", node->in.at[i].node->id, node->id);
        for (unsigned i = 0; i < node->child_count; i++) {
            fprintf(file, "subgraph cluster_%" PRIu64 "_%u {\n  label=\"graph %u of node %zu\";\n",
                    node->id, i, i, node->index);
            print_nodes(file, node->children[i], flags);
            fputs("}\n", file);
        }
    }
}

enum status emu_graph_print(const struct emu_graph *graph, const char *path, unsigned flags)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return refuse(ST_OPERATING_SYSTEM, "cannot create %s: %m", path);
    fputs("digraph dot {\n  node [shape=box];\n", file);
    print_nodes(file, graph, flags);
    fputs("}\n", file);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? refuse(ST_OPERATING_SYSTEM, "cannot write %s", path)
                                       : ST_OK;
}
