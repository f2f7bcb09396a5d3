/* Describes calls, tasks and handles in the terms of include/activity.h. */
#include "runtime/activity.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/graph/exec.h"
#include "emu/stream/event.h"
#include "emu/stream/task.h"
#include "include/activity.h"
#include "runtime/driver/api.h"
#include "runtime/driver/call.h"
#include "runtime/resolve.h"

#include <string.h>
#include <sys/param.h>

static const struct activity_listener *listener;
static _Atomic uint64_t told_of_context;

/* ---- Calls ---- */

static unsigned announce(struct activity_call *call, const struct activity_argument *list)
{
    if (emu_lock_is_held || emu_forked())
        return 0;
    for (size_t offset = 0; list->value; offset += list++->size) {
        offset = roundup(offset, list->alignment);
        assert(offset + list->size <= sizeof call->parameters);
        memcpy(call->parameters + offset, list->value, list->size);
    }
    return listener->call_began(call) ? ORIGIN_ANNOUNCED : 0;
}

unsigned activity_begin(const char *name, unsigned origin, const struct activity_argument *list)
{
    struct activity_call call = {
        .name = name, .from_driver = !(origin & ABI_ALL), .per_thread = origin & ORIGIN_PER_THREAD};
    return announce(&call, list);
}

unsigned activity_begin_library(const char *routine, void *stream)
{
    if (!EMU_TRACES())
        return 0;
    struct {
        void *function;
        unsigned shape[6], shared;
        void *stream;
    } launch = {.shape = {1, 1, 1, 1, 1, 1}, .stream = stream};
    struct activity_call call = {.name = "cuLaunchKernel", .routine = routine, .from_driver = true};
    return announce(&call, (const struct activity_argument[]){
                               ACTIVITY_ARGUMENT(__typeof__(launch), launch), {0}});
}

void activity_end(int result)
{
    listener->call_ended(result);
}

/* ---- Ids ---- */

/* Only objects that a profiler meets get one. */
static uint32_t assign_id(uint32_t *id)
{
    static uint32_t last;
    return *id ?: (*id = ++last);
}

static uint64_t id_of_node(const struct emu_node *node)
{
    return (uint64_t)assign_id(&node->graph->id) << 32 | node->index;
}

static struct activity_place place_of(const struct emu_context *context,
                                      const struct emu_stream *stream)
{
    return (struct activity_place){(uint32_t)context->device->ordinal, (uint32_t)context->id,
                                   stream ? (uint32_t)stream->id : 0};
}

static enum status identify_in_graph(enum activity_object kind, const void *handle, uint64_t *id)
{
    struct emu_graph *graph = NULL;
    struct emu_exec *exec = NULL;
    struct emu_node *node = NULL;
    /* XLA asks for an executable graph's id as for a graph's, which NVIDIA's CUPTI allows. */
    if (kind == OF_GRAPH && emu_handle_find(EMU_HANDLE_EXEC, handle))
        kind = OF_EXEC;
    if (kind == OF_GRAPH) {
        TRY(emu_graph_find(handle, &graph));
        *id = assign_id(&graph->id);
    } else if (kind == OF_EXEC) {
        TRY(emu_exec_find(handle, &exec));
        *id = assign_id(&exec->id);
    } else {
        TRY(emu_node_find(handle, &node));
        *id = id_of_node(node);
    }
    return ST_OK;
}

static enum status identify(enum activity_object kind, void *given, const void *handle,
                            struct activity_identity *identity)
{
    if (kind >= OF_GRAPH)
        return identify_in_graph(kind, handle, &identity->id);
    struct emu_context *context = thread_state.context;
    struct emu_stream *stream = NULL;
    struct emu_event *event = NULL;
    if (given)
        TRY(driver_context(given, &context));
    if (kind == OF_EVENT) {
        TRY(emu_event_find(handle, &event));
        context = event->context;
        identity->id = assign_id(&event->id);
        identity->record = event->record_id;
    } else if (kind != OF_CONTEXT) {
        /* Only a default stream needs a context to say which it is. */
        if (!context && (uintptr_t)handle > (uintptr_t)cudaStreamPerThread)
            context = emu_context_next(NULL);
        TRY(context ? emu_stream_find(context, handle, kind == OF_THREAD_STREAM, &stream)
                    : ST_INVALID_CONTEXT);
        context = stream->context;
    }
    if (!context || !context->active)
        return ST_INVALID_CONTEXT;
    identity->context = context;
    identity->place = place_of(context, stream);
    return ST_OK;
}

bool hostwarp_private_identify(enum activity_object kind, void *context, const void *handle,
                               struct activity_identity *identity)
{
    *identity = (struct activity_identity){0};
    if (emu_lock_is_held || emu_forked())
        return false;
    emu_lock();
    enum status status = identify(kind, context, handle, identity);
    emu_unlock();
    return status == ST_OK;
}

void *hostwarp_private_new_context(void)
{
    if (told_of_context == emu_last_context_id)
        return NULL;
    emu_lock();
    struct emu_context *oldest = NULL;
    for (struct emu_context *context = NULL; (context = emu_context_next(context));)
        if (context->id > told_of_context && (!oldest || context->id < oldest->id))
            oldest = context;
    told_of_context = oldest ? oldest->id : emu_last_context_id;
    emu_unlock();
    return oldest;
}

const char *hostwarp_private_kernel_name(const void *function, bool from_driver)
{
    struct call call;
    struct emu_kernel *kernel = NULL;
    enum status status = from_driver ? driver_begin(&call, "cuFuncGetName", 0, BY_HANDLE)
                                     : call_begin(&call, "cudaFuncGetName", ABI_13, CONTEXT);
    if (status == ST_OK)
        status = resolve_kernel(&call, function, &kernel);
    const char *name = status == ST_OK ? kernel->entry->name : NULL;
    call_leave(&call, status);
    return name;
}

/* ---- Tasks ---- */

static const struct emu_graph *chosen_root;
static const struct emu_node *chosen_node;

static void note_launch(struct emu_exec *exec)
{
    exec->graph->id = assign_id(&exec->id);
    exec->graph->correlation = listener->correlation();
}

static void choose_node(const struct emu_graph *root, const struct emu_node *node)
{
    chosen_root = root;
    chosen_node = node;
}

static struct activity_side side_of(const struct emu_allocation *memory)
{
    if (!memory || emu_memory_on_host(memory))
        return (struct activity_side){.memory = memory ? ACTIVITY_PINNED : ACTIVITY_PAGEABLE};
    struct activity_place place = place_of(memory->context, NULL);
    return (struct activity_side){memory->kind == EMU_MEMORY_MANAGED ? ACTIVITY_MANAGED
                                                                     : ACTIVITY_DEVICE,
                                  place.device, place.context};
}

static void describe_kernel(const struct emu_launch *launch, struct activity_work *work)
{
    work->kernel.name = launch->kernel->entry->name;
    memcpy(work->kernel.grid, launch->grid_dim, sizeof launch->grid_dim);
    memcpy(work->kernel.block, launch->block_dim, sizeof launch->block_dim);
    memcpy(work->kernel.cluster, launch->cluster_dim, sizeof launch->cluster_dim);
    work->kernel.registers = emu_kernel_registers(launch->kernel);
    work->kernel.static_shared = launch->kernel->ptx->static_shared;
    work->kernel.dynamic_shared = (uint32_t)launch->dynamic_shared;
    work->kernel.local = launch->kernel->ptx->local_bytes;
    work->kernel.cooperative = launch->cooperative;
}

/* False for a task that a profiler does not show. */
static bool describe(const struct emu_task *task, struct activity_work *work)
{
    static uint64_t last_record;
    const struct emu_op *op = &task->op;
    switch (op->kind) {
    case EMU_OP_KERNEL:
        describe_kernel(&op->launch, work);
        work->kernel.priority = task->stream->priority;
        return true;
    case EMU_OP_LIBRARY_CALL:
        work->kernel = (__typeof__(work->kernel)){
            op->call->name, {1, 1, 1}, {1, 1, 1}, .priority = task->stream->priority};
        return true;
    case EMU_OP_COPY:
        work->kind = ACTIVITY_COPY;
        work->transfer.to = side_of(task->memory[0]);
        work->transfer.from = side_of(task->memory[1]);
        return (work->transfer.bytes = emu_extent_bytes(&op->copy.extent)) != 0;
    case EMU_OP_FILL:
        work->kind = ACTIVITY_FILL;
        work->transfer.to = side_of(task->memory[0]);
        work->transfer.value = op->fill.value;
        return (work->transfer.bytes = emu_extent_bytes(&op->fill.extent)) != 0;
    case EMU_OP_RECORD:
        work->kind = ACTIVITY_EVENT;
        work->event.id = assign_id(&op->event->id);
        work->event.record = op->event->record_id = ++last_record;
        return true;
    default:
        return false;
    }
}

static void queue_task(struct emu_task *task)
{
    struct activity_work work;
    memset(&work, 0, sizeof work);
    if (!describe(task, &work))
        return;
    work.place = place_of(task->stream->context, task->stream);
    /* The branches of a graph get new streams at each launch, which would each be a track. */
    if (task->stream->trunk)
        work.place.stream = (uint32_t)task->stream->trunk;
    work.serial = task->serial;
    work.correlation = chosen_node ? chosen_root->correlation : listener->correlation();
    work.graph = chosen_node ? chosen_root->id : 0;
    work.node = chosen_node ? id_of_node(chosen_node) : 0;
    if (listener->work_queued(&work) && (task->trace = malloc(sizeof work)))
        memcpy(task->trace, &work, sizeof work);
}

static void start_task(struct emu_task *task)
{
    struct activity_work *work = task->trace;
    work->start = task->stream->context->fault == ST_OK ? listener->now() : 0;
}

static void end_task(struct emu_task *task)
{
    struct activity_work *work = task->trace;
    work->end = listener->now();
    if (work->start)
        listener->work_ended(work);
    free(work);
}

bool hostwarp_private_listen(const struct activity_listener *wanted)
{
    static const struct emu_tracer tracer = {queue_task, start_task, end_task, note_launch,
                                             choose_node};
    const struct activity_listener *earlier = NULL;
    if (!__atomic_compare_exchange_n(&listener, &earlier, wanted, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST) &&
        earlier != wanted)
        return false;
    if (!earlier)
        told_of_context = emu_last_context_id;
    emu_tracer = &tracer;
    return true;
}
