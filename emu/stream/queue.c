/* Moves streams along. Only the task at the head of a stream has started. */
#include "emu/memory/pool.h"
#include "emu/observer.h"
#include "emu/share/event.h"
#include "emu/stream/event.h"
#include "emu/stream/library_call.h"
#include "emu/stream/tracer.h"

const struct emu_tracer *_Atomic emu_tracer;

/* Streams whose head may have changed. One stream's progress releases others, and going through a
 * list keeps a long chain of them off the stack. */
static STAILQ_HEAD(, emu_stream) due = STAILQ_HEAD_INITIALIZER(due);
static bool advancing;

static void make_due(struct emu_stream *stream)
{
    if (stream->due)
        return;
    stream->due = true;
    emu_stream_retain(stream);
    STAILQ_INSERT_TAIL(&due, stream, due_link);
}

static void start_record(struct emu_task *task)
{
    struct emu_event *event = task->op.event;
    if (event->point.stream == task->stream && event->point.count == task->stream->ended + 1)
        event->nanoseconds = emu_now();
    task->done = true;
}

static void start_wait(struct emu_task *task)
{
    struct emu_point point = task->op.point;
    if ((task->done = emu_point_reached(point)))
        return;
    task->waiter = (struct emu_waiter){.count = point.count, .task = task};
    LIST_INSERT_HEAD(&point.stream->waiters, &task->waiter, link);
}

static void start(struct emu_task *task)
{
    bool dropped = task->stream->context->fault != ST_OK;
    task->started = true;
    EMU_OBSERVE(task_started, task);
    if (task->trace)
        emu_tracer->task_started(task);
    switch (task->op.kind) {
    case EMU_OP_KERNEL:
    case EMU_OP_COPY:
    case EMU_OP_FILL:
        if (!(task->done = dropped))
            emu_task_start_work(task);
        break;
    case EMU_OP_HOST:
        if (!(task->done = dropped && !task->op.host.callback))
            emu_host_call_start(task);
        break;
    case EMU_OP_LIBRARY_CALL:
        emu_library_call_start(task);
        break;
    case EMU_OP_RECORD:
        start_record(task);
        break;
    case EMU_OP_WAIT_POINT:
        start_wait(task);
        break;
    case EMU_OP_ACTION:
        task->op.action->start(task->op.action, task);
        break;
    default:
        task->done = true;
    }
}

static void release_waiters(struct emu_stream *stream)
{
    for (struct emu_waiter *waiter = LIST_FIRST(&stream->waiters), *next; waiter; waiter = next) {
        next = LIST_NEXT(waiter, link);
        if (waiter->count > stream->ended)
            continue;
        LIST_REMOVE(waiter, link);
        if (waiter->task) {
            waiter->task->done = true;
            make_due(waiter->task->stream);
        } else {
            emu_signal_raise(&waiter->signal);
        }
    }
}

static void add_busy(struct emu_stream *stream)
{
    struct emu_load *load = &stream->context->device->load;
    LIST_INSERT_HEAD(&stream->context->busy_streams, stream, busy_link);
    if (load->busy_streams++ == 0 && load->asked_at)
        load->busy_since = emu_now();
}

static void remove_busy(struct emu_stream *stream)
{
    struct emu_load *load = &stream->context->device->load;
    LIST_REMOVE(stream, busy_link);
    if (--load->busy_streams == 0 && load->asked_at)
        load->busy_time += emu_now() - load->busy_since;
}

static void advance(struct emu_stream *stream)
{
    for (struct emu_task *task; (task = STAILQ_FIRST(&stream->tasks));) {
        if (!task->started)
            start(task);
        if (!task->done)
            return;
        if (task->trace)
            emu_tracer->task_ended(task);
        EMU_OBSERVE(task_ended, task);
        STAILQ_REMOVE_HEAD(&stream->tasks, link);
        if (++stream->ended == stream->queued) {
            remove_busy(stream);
            stream->references--; /* being due keeps it */
        }
        release_waiters(stream);
        emu_task_release(task);
    }
}

static void advance_from(struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    make_due(stream);
    if (advancing)
        return;
    advancing = true;
    while ((stream = STAILQ_FIRST(&due))) {
        STAILQ_REMOVE_HEAD(&due, due_link);
        stream->due = false;
        advance(stream);
        emu_stream_release(stream);
    }
    advancing = false;
}

void emu_task_finish(struct emu_task *task)
{
    task->done = true;
    advance_from(task->stream);
}

void emu_queue_append(struct emu_stream *stream, struct emu_task *task)
{
    EMU_ASSERT_LOCKED();
    task->stream = stream;
    task->serial = ++stream->context->submissions;
    STAILQ_INSERT_TAIL(&stream->tasks, task, link);
    bool was_idle = stream->queued++ == stream->ended;
    EMU_OBSERVE(task_queued, task);
    EMU_TRACE(task_queued, task);
    if (task->op.kind == EMU_OP_RECORD)
        emu_event_bind(task->op.event, emu_stream_end(stream));
    if (task->op.kind == EMU_OP_FREE && !task->op.allocation->freed) {
        task->op.allocation->freed_in = stream->id;
        emu_memory_free(task->op.allocation);
    }
    if (was_idle) {
        emu_stream_retain(stream);
        add_busy(stream);
        advance_from(stream);
    }
}

enum status emu_enqueue(struct emu_stream *stream, struct emu_op *op)
{
    EMU_ASSERT_LOCKED();
    if ((op->kind == EMU_OP_RECORD || op->kind == EMU_OP_WAIT_EVENT) && op->event->shared)
        TRY(emu_shared_event_enqueue(stream, op));
    struct emu_task *task = NULL;
    TRY(emu_task_create(op, &task));
    enum status status = op->kind == EMU_OP_ALLOC ? emu_pool_alloc(stream, &op->alloc) : ST_OK;
    if (status == ST_OK)
        emu_queue_append(stream, task);
    else
        emu_task_release(task);
    return status;
}

void emu_context_fail(struct emu_context *context, enum status fault)
{
    EMU_ASSERT_LOCKED();
    if (context->fault != ST_OK)
        return;
    context->fault = fault;
    /* Work that is dropped because the process exits has not failed. */
    if (fault != ST_UNLOADING)
        failure_log("work on device %d has failed with CUDA error %d", context->device->ordinal,
                    fault);
    for (struct emu_stream *stream = LIST_FIRST(&context->busy_streams); stream;
         stream = LIST_NEXT(stream, busy_link)) {
        const struct emu_task *task = STAILQ_FIRST(&stream->tasks);
        if (task->op.kind == EMU_OP_KERNEL && task->grid)
            emu_grid_cancel(task->grid);
    }
}
