#include "emu/graph/memory.h"

#include "emu/memory/pool.h"

#include <sys/param.h>

/* Those that are backed, from the one that was launched longest ago. */
static TAILQ_HEAD(, emu_graph_memory) backed = TAILQ_HEAD_INITIALIZER(backed);
static uint64_t backed_bytes, memory_count, reservations;

/* As on a GPU, the figures are whole chunks, and fall only when the program trims them. */
enum { CHUNK = 32 << 20, SPARE_BYTES = 256 << 20, SEARCH_PATIENCE = 1024 };
static struct account {
    uint64_t bytes;                                        /* of what is allocated now */
    uint64_t figures[cudaGraphMemAttrReservedMemHigh + 1]; /* by enum cudaGraphMemAttributeType */
} accounts[EMU_MAX_DEVICES];

static struct account *account_of(const struct emu_graph_memory *memory)
{
    return &accounts[memory->allocation->context->device->ordinal];
}

static uint64_t whole_chunks(uint64_t bytes)
{
    return (bytes + CHUNK - 1) / CHUNK * CHUNK;
}

static void leave_backed(struct emu_graph_memory *memory)
{
    TAILQ_REMOVE(&backed, memory, link);
    backed_bytes -= memory->allocation->size;
}

/* Gives up idle pages until `most` bytes are left, but not those that `sparing` has reserved. */
static void shrink_to(uint64_t most, uint64_t sparing)
{
    for (struct emu_graph_memory *memory = TAILQ_FIRST(&backed), *next;
         memory && backed_bytes > most; memory = next) {
        next = TAILQ_NEXT(memory, link);
        struct emu_allocation *allocation = memory->allocation;
        if (allocation->freed && allocation->references == 1 && memory->reserved_by != sparing) {
            leave_backed(memory);
            emu_memory_unback(allocation);
        }
    }
}

static enum status back(struct emu_graph_memory *memory)
{
    struct emu_allocation *allocation = memory->allocation;
    if (!allocation->unbacked) {
        leave_backed(memory);
    } else {
        if (allocation->size > emu_memory_available(allocation->context->device))
            shrink_to(0, memory->reserved_by);
        TRY(emu_memory_back(allocation));
    }
    TAILQ_INSERT_TAIL(&backed, memory, link);
    backed_bytes += allocation->size;
    return ST_OK;
}

void emu_graph_memory_freed(const struct emu_graph_memory *memory)
{
    account_of(memory)->bytes -= memory->allocation->size;
}

void emu_graph_memory_settle(void)
{
    if (backed_bytes <= SPARE_BYTES)
        return;
    uint64_t most = SPARE_BYTES;
    for (int i = 0; i < emu_device_count(); i++)
        most += accounts[i].figures[cudaGraphMemAttrReservedMemCurrent];
    shrink_to(most, 0);
}

void emu_graph_memory_release(struct emu_graph_memory *memory)
{
    if (--memory->references)
        return;
    if (!memory->allocation->freed)
        emu_graph_memory_freed(memory);
    if (!memory->allocation->unbacked)
        leave_backed(memory);
    memory_count--;
    memory->allocation->graph_memory = NULL;
    emu_memory_release(memory->allocation);
    free(memory);
}

/* A search for the best fit among the allocations that are freed before a node starts. */
struct search {
    const struct emu_node *node;
    struct emu_graph_memory *best;
    size_t unseen;   /* of the graph's reusable allocations */
    size_t patience; /* how many more nodes to look at for a better fit */
};

static bool consider(const struct emu_node *earlier, void *context)
{
    struct search *search = context;
    struct emu_graph_memory *memory = earlier->memory;
    if (memory && memory->free_node == earlier->id) {
        const struct emu_allocation *allocation = memory->allocation;
        search->unseen--;
        if (allocation->context == search->node->params.memory.context &&
            allocation->size >= search->node->params.memory.request.bytesize &&
            (!search->best || allocation->size < search->best->allocation->size))
            search->best = memory;
    }
    return search->unseen && (!search->best || --search->patience);
}

static enum status find_reusable(struct emu_node *node, struct emu_graph_memory **memory)
{
    struct emu_graph *graph = node->graph;
    struct search search = {.node = node, .unseen = graph->reusable, .patience = SEARCH_PATIENCE};
    if (graph->reusable && graph->largest_freed >= node->params.memory.request.bytesize)
        TRY(emu_node_visit_ancestors(node, consider, &search));
    graph->reusable -= search.best != NULL;
    *memory = search.best;
    return ST_OK;
}

static enum status create(struct emu_context *context, size_t size,
                          struct emu_graph_memory **result)
{
    struct emu_allocation *allocation = NULL;
    TRY(emu_memory_alloc_unbacked(context, size, &allocation));
    emu_memory_retain(allocation);
    emu_memory_free(allocation);
    if (!(*result = allocation->graph_memory = calloc(1, sizeof **result))) {
        emu_memory_release(allocation);
        return ST_NO_MEMORY;
    }
    (*result)->allocation = allocation;
    memory_count++;
    return ST_OK;
}

static void attach(struct emu_node *node, struct emu_graph_memory *memory)
{
    memory->references++;
    node->memory = memory;
    node->graph->has_memory = true;
    node->params.memory.request.dptr = memory->allocation->base;
}

static enum status check_may_have_memory(const struct emu_graph *graph)
{
    const struct emu_node *parent = graph->parent;
    if (parent && !(parent->params.type == cudaGraphNodeTypeGraph && parent->params.child.move))
        return refuse(ST_NOT_SUPPORTED, "a node's graph cannot be given memory nodes");
    return ST_OK;
}

enum status emu_alloc_node_set_up(struct emu_node *node)
{
    const struct cudaMemAllocNodeParams *request = &node->params.memory.request;
    if (!request->bytesize || request->poolProps.handleTypes != cudaMemHandleTypeNone ||
        request->poolProps.allocType != cudaMemAllocationTypePinned)
        return refuse(ST_INVALID_VALUE, "a graph allocates some bytes of plain device memory");
    TRY(check_may_have_memory(node->graph));
    struct emu_graph_memory *memory = NULL;
    TRY(find_reusable(node, &memory));
    if (!memory)
        TRY(create(node->params.memory.context, request->bytesize, &memory));
    memory->alloc_node = node->id;
    memory->free_node = 0;
    attach(node, memory);
    return ST_OK;
}

static bool frees(const struct emu_graph *graph, const struct emu_graph_memory *memory)
{
    EMU_EACH_NODE (node, graph)
        if (node->memory == memory && node->id > memory->alloc_node)
            return true;
    return false;
}

enum status emu_free_node_set_up(struct emu_node *node)
{
    const void *address = node->params.memory.request.dptr;
    const struct emu_allocation *allocation = emu_memory_find_kept(address);
    struct emu_graph_memory *memory = allocation ? allocation->graph_memory : NULL;
    if (!memory || allocation->base != address || memory->free_node)
        return refuse(ST_INVALID_VALUE, "no graph leaves %p allocated", address);
    TRY(check_may_have_memory(node->graph));
    struct emu_graph *graph = node->graph;
    bool own = emu_graph_node_with_id(graph, memory->alloc_node);
    if (memory->freed_elsewhere && (own || frees(graph, memory)))
        return refuse(ST_INVALID_VALUE, "the allocation at %p is not there to free", address);
    if (own) {
        graph->reusable++;
        graph->largest_freed = MAX(graph->largest_freed, allocation->size);
    }
    memory->free_node = own ? node->id : 0;
    memory->freed_elsewhere |= !own;
    attach(node, memory);
    return ST_OK;
}

void emu_alloc_node_describe(const struct emu_pool_request *request, struct emu_node_params *params)
{
    struct emu_device *device = request->pool->device;
    struct cudaMemPoolProps *props = &params->memory.request.poolProps;
    params->memory.request.bytesize = request->size;
    if (!device || request->pool->kind != EMU_MEMORY_DEVICE)
        return;
    params->memory.context = &device->primary;
    props->allocType = cudaMemAllocationTypePinned;
    props->location = (struct cudaMemLocation){cudaMemLocationTypeDevice, device->ordinal};
}

static bool allocates(const struct emu_graph *graph, const struct emu_graph_memory *memory)
{
    EMU_EACH_NODE (node, graph)
        if (node->child_count
                ? allocates(node->children[0], memory)
                : node->memory == memory && node->params.type == cudaGraphNodeTypeMemAlloc)
            return true;
    return false;
}

static enum status check_part(const struct emu_graph *root, const struct emu_graph *graph,
                              bool auto_free)
{
    EMU_EACH_NODE (node, graph) {
        if (node->child_count)
            TRY(check_part(root, node->children[0], auto_free));
        const struct emu_graph_memory *memory = node->memory;
        if (!memory)
            continue;
        const struct emu_allocation *allocation = memory->allocation;
        if (node->params.type == cudaGraphNodeTypeMemAlloc && !allocation->freed && !auto_free)
            return refuse(ST_INVALID_VALUE, "%p is still allocated", allocation->base);
        if (allocation->freed && memory->freed_elsewhere && !allocates(root, memory))
            return refuse(ST_INVALID_VALUE, "%p is not allocated", allocation->base);
    }
    return ST_OK;
}

enum status emu_graph_check_memory(const struct emu_graph *graph, bool auto_free)
{
    return memory_count ? check_part(graph, graph, auto_free) : ST_OK;
}

/* `needed` sums, for each device, what the graph will allocate. */
static enum status reserve_part(const struct emu_graph *graph, uint64_t *needed)
{
    EMU_EACH_NODE (node, graph) {
        if (node->child_count)
            TRY(reserve_part(node->children[0], needed));
        struct emu_graph_memory *memory = node->memory;
        if (node->params.type != cudaGraphNodeTypeMemAlloc || memory->reserved_by == reservations)
            continue;
        memory->reserved_by = reservations;
        TRY(back(memory));
        if (memory->allocation->freed)
            needed[account_of(memory) - accounts] += memory->allocation->size;
    }
    return ST_OK;
}

enum status emu_graph_reserve_memory(const struct emu_graph *graph)
{
    if (!memory_count)
        return ST_OK;
    uint64_t needed[EMU_MAX_DEVICES] = {0};
    reservations++;
    TRY(reserve_part(graph, needed));
    for (int device = 0; device < emu_device_count(); device++) {
        struct account *account = &accounts[device];
        uint64_t peak = whole_chunks(account->bytes + needed[device]);
        for (size_t i = 0; needed[device] && i < COUNT_OF(account->figures); i++)
            account->figures[i] = MAX(account->figures[i], peak);
    }
    return ST_OK;
}

enum status emu_memory_node_enqueue(const struct emu_node *node, struct emu_stream *stream)
{
    struct emu_allocation *allocation = node->memory->allocation;
    if (node->params.type == cudaGraphNodeTypeMemFree)
        return emu_enqueue(stream, &(struct emu_op){.kind = EMU_OP_FREE, .allocation = allocation});
    if (allocation->freed) {
        account_of(node->memory)->bytes += allocation->size;
        emu_memory_revive(allocation);
    }
    return ST_OK;
}

enum status emu_graph_memory_get(const struct emu_device *device,
                                 enum cudaGraphMemAttributeType attribute, uint64_t *value)
{
    if (attribute > cudaGraphMemAttrReservedMemHigh)
        return refuse(ST_INVALID_VALUE, "graph memory has no attribute %d", attribute);
    *value = accounts[device->ordinal].figures[attribute];
    return ST_OK;
}

enum status emu_graph_memory_set(const struct emu_device *device,
                                 enum cudaGraphMemAttributeType attribute, uint64_t value)
{
    if (value ||
        (attribute != cudaGraphMemAttrUsedMemHigh && attribute != cudaGraphMemAttrReservedMemHigh))
        return refuse(ST_INVALID_VALUE, "only a high-water mark can be set, and only to 0");
    accounts[device->ordinal].figures[attribute] = accounts[device->ordinal].figures[attribute - 1];
    return ST_OK;
}

void emu_graph_memory_trim(const struct emu_device *device)
{
    struct account *account = &accounts[device->ordinal];
    shrink_to(0, 0);
    account->figures[cudaGraphMemAttrUsedMemCurrent] = whole_chunks(account->bytes);
    account->figures[cudaGraphMemAttrReservedMemCurrent] = whole_chunks(account->bytes);
}
