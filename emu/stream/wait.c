/* How the host waits for streams, and asks how far they are. */
#include "emu/graph/capture.h"
#include "emu/graph/memory.h"
#include "emu/memory/pool.h"
#include "emu/observer.h"
#include "emu/stream/task.h"

#include <sched.h>

/* The job that holds the stream up. A waiting thread takes no other, which might keep it long after
 * its wait is over, unless an action hides what the stream is waiting for. */
static struct emu_job *job_in_the_way(void *stream)
{
    struct emu_task *task = STAILQ_FIRST(&((struct emu_stream *)stream)->tasks);
    while (task && task->op.kind == EMU_OP_WAIT_POINT)
        task = STAILQ_FIRST(&task->op.point.stream->tasks);
    return task && task->op.kind != EMU_OP_ACTION ? &task->job : NULL;
}

void emu_point_wait(struct emu_point point)
{
    EMU_ASSERT_LOCKED();
    /* In a signal handler the wait might never end. Callers that rely on it have refused by now. */
    if (emu_point_reached(point) || emu_in_job())
        return;
    struct emu_waiter waiter = {.count = point.count};
    LIST_INSERT_HEAD(&point.stream->waiters, &waiter, link);
    emu_stream_retain(point.stream);
    emu_workers_await(&waiter.signal, job_in_the_way, point.stream);
    emu_stream_release(point.stream);
}

static enum status conclude(struct emu_context *context)
{
    if (context->flush_output)
        context->flush_output(context);
    emu_pools_settle();
    emu_graph_memory_settle();
    return context->reported_fault = context->fault;
}

enum status emu_check_may_wait(void)
{
    if (emu_in_job())
        return report(ST_NOT_PERMITTED, "a signal handler cannot wait for the device, because its "
                                        "thread was running a kernel or copy; set a flag in the "
                                        "handler, and clean up after it has returned");
    return emu_in_host_call() ? refuse(ST_NOT_PERMITTED, "a host function cannot wait") : ST_OK;
}

enum status emu_point_synchronize(struct emu_point point)
{
    EMU_ASSERT_LOCKED();
    if (!point.stream)
        return ST_OK;
    TRY(emu_check_may_wait());
    struct emu_context *context = point.stream->context;
    emu_stream_retain(point.stream);
    emu_point_wait(point);
    EMU_OBSERVE(host_saw, context, point);
    emu_stream_release(point.stream);
    return conclude(context);
}

enum status emu_stream_synchronize(struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_capture_exclude(stream));
    if (stream == stream->context->legacy_stream)
        TRY(emu_stream_order(stream));
    return emu_point_synchronize(emu_stream_end(stream));
}

/* This waits only for what was queued before the call, so that other threads cannot keep it from
 * returning. */
enum status emu_context_synchronize(struct emu_context *context)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_check_may_wait());
    uint64_t horizon = context->submissions;
    for (struct emu_stream *stream = LIST_FIRST(&context->busy_streams); stream;) {
        if (STAILQ_FIRST(&stream->tasks)->serial > horizon) {
            stream = LIST_NEXT(stream, busy_link);
            continue;
        }
        struct emu_point point = {stream, stream->ended};
        for (const struct emu_task *task = STAILQ_FIRST(&stream->tasks);
             task && task->serial <= horizon; task = STAILQ_NEXT(task, link))
            point.count++;
        emu_point_wait(point);
        stream = LIST_FIRST(&context->busy_streams);
    }
    EMU_OBSERVE(host_saw, context, (struct emu_point){NULL, horizon});
    return conclude(context);
}

enum status emu_point_query(struct emu_point point)
{
    EMU_ASSERT_LOCKED();
    if (!point.stream)
        return ST_OK;
    struct emu_context *context = point.stream->context;
    if (emu_point_reached(point) || context->fault != ST_OK) {
        EMU_OBSERVE(host_saw, context, point);
        return conclude(context);
    }
    /* The caller is likely to ask again at once, and must not starve those it waits for. */
    emu_workers_urge();
    emu_unlock();
    sched_yield();
    emu_lock();
    return ST_NOT_READY;
}

enum status emu_stream_query(struct emu_stream *stream)
{
    struct emu_stream *busy = NULL;
    if (stream == stream->context->legacy_stream)
        busy = LIST_FIRST(&stream->context->busy_streams);
    while (busy && !busy->blocking)
        busy = LIST_NEXT(busy, busy_link);
    return emu_point_query(emu_stream_end(busy ? busy : stream));
}
