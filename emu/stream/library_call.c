/* Runs the calls of libraries. One is a job for a single thread, which may offer the workers pieces
 * of it as a second job, or keep them idle for the sake of threads that the library has itself. */
#include "emu/stream/library_call.h"

#include "emu/device/debugging.h"
#include "emu/graph/capture.h"

#include <string.h>

static _Thread_local struct emu_task *running;
static _Thread_local bool in_piece;

struct emu_task *emu_library_call_running(void)
{
    return running;
}

static void give_back_workers(struct emu_task *task)
{
    if (task->has_workers)
        emu_workers_give_back();
    task->has_workers = false;
}

static void finish(struct emu_task *task, enum status fault)
{
    give_back_workers(task);
    if (fault != ST_OK)
        emu_context_fail(task->stream->context, fault);
    emu_task_finish(task);
}

enum status emu_library_call_run(struct emu_task *task)
{
    EMU_ASSERT_UNLOCKED();
    running = task;
    enum status fault = (enum status)task->op.call->run(task->op.call);
    running = NULL;
    return fault;
}

static enum emu_grid_progress work_on_call(struct emu_job *job)
{
    struct emu_task *task = EMU_CONTAINER(job, struct emu_task, job);
    task->fault = emu_library_call_run(task);
    return EMU_GRID_FINISHED;
}

static void finish_call(struct emu_job *job)
{
    struct emu_task *task = EMU_CONTAINER(job, struct emu_task, job);
    finish(task, task->fault);
}

void emu_library_call_start(struct emu_task *task)
{
    const struct library_call *call = task->op.call;
    if (!call->run) /* Its own thread is waiting for this moment. */
        return;
    if ((task->done = task->stream->context->fault != ST_OK))
        return;
    if (call->waits) {
        emu_host_call_start(task);
        return;
    }
    task->job = (struct emu_job){.work = work_on_call,
                                 .finish = finish_call,
                                 .width = 1,
                                 .priority = task->stream->priority,
                                 .needs_stack = true};
    emu_workers_offer(&task->job);
}

/* ---- A call that its own thread runs ---- */

/* The call lies where a kernel's parameters would. */
static void leave_in_task(struct library_call *call)
{
    (void)call;
}

enum status emu_library_call_begin(struct emu_stream *stream, const char *name)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_check_may_wait());
    TRY(emu_capture_exclude(stream));
    TRY(emu_stream_order(stream));
    struct library_call call = {name, .destroy = leave_in_task, .waits = true};
    struct emu_task *task = NULL;
    TRY(emu_task_create(&(struct emu_op){.kind = EMU_OP_LIBRARY_CALL, .call = &call}, &task));
    task->op.call = memcpy(task->params, &call, sizeof call);
    struct emu_point before = emu_stream_end(stream);
    emu_queue_append(stream, task);
    emu_point_wait(before);
    enum status status = stream->context->fault;
    if (status == ST_OK)
        running = task;
    else
        emu_task_finish(task);
    return status;
}

void emu_library_call_end(enum status fault)
{
    EMU_ASSERT_LOCKED();
    struct emu_task *task = running;
    running = NULL;
    finish(task, fault);
}

_Atomic unsigned emu_host_work_count;

enum status emu_host_work_enter(struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    if (stream->capture) /* The caller adds a node instead, so the capture stays valid. */
        return ST_CAPTURE_UNSUPPORTED;
    TRY(emu_check_may_wait());
    TRY(emu_capture_exclude(stream));
    TRY(emu_stream_order(stream));
    struct emu_context *context = stream->context;
    emu_point_wait(emu_stream_end(stream));
    emu_host_work_count += context->fault == ST_OK;
    return context->reported_fault = context->fault;
}

/* ---- More threads than one ---- */

struct pieces {
    struct emu_job job;
    struct emu_task *task;
    void (*run)(void *data, size_t piece);
    void *data;
    size_t count;
    _Atomic size_t next;
};

static enum emu_grid_progress work_on_pieces(struct emu_job *job)
{
    struct pieces *pieces = EMU_CONTAINER(job, struct pieces, job);
    struct emu_task *outer = running;
    bool was_in_piece = in_piece;
    running = pieces->task;
    in_piece = true;
    for (size_t piece; (piece = atomic_fetch_add(&pieces->next, 1)) < pieces->count;)
        pieces->run(pieces->data, piece);
    running = outer;
    in_piece = was_in_piece;
    return EMU_GRID_DRAINED;
}

void emu_library_call_share(size_t count, void (*run)(void *data, size_t piece), void *data)
{
    struct pieces pieces = {.task = running, .run = run, .data = data, .count = count};
    size_t threads = count < emu_workers_limit() ? count : emu_workers_limit();
    if (threads < 2 || !running || in_piece || emu_debugging.random_schedule) {
        work_on_pieces(&pieces.job);
        return;
    }
    pieces.job = (struct emu_job){.work = work_on_pieces,
                                  .width = (uint32_t)threads - 1,
                                  .priority = running->stream->priority,
                                  .needs_stack = true};
    emu_lock();
    give_back_workers(running);
    emu_workers_offer(&pieces.job);
    emu_unlock();
    work_on_pieces(&pieces.job);
    emu_lock();
    emu_workers_retract(&pieces.job);
    emu_unlock();
}

void emu_library_call_take_workers(void)
{
    if (!running || in_piece || running->has_workers || running->op.call->waits)
        return;
    emu_lock();
    running->has_workers = true;
    emu_workers_take_all();
    emu_unlock();
}
