/* Runs host functions, on threads of their own: one may block until another stream has gone on. */
#include "emu/device/debugging.h"
#include "emu/device/machine.h"
#include "emu/stream/library_call.h"
#include "emu/stream/turns.h"

#include <time.h>

enum { MAX_THREADS = 64, POLL_NANOSECONDS = 20000, POLLS_PER_PAUSE = 256 };

STAILQ_HEAD(call_list, emu_task);
static struct call_list calls = STAILQ_HEAD_INITIALIZER(calls);
static struct call_list unready = STAILQ_HEAD_INITIALIZER(unready);
static bool has_poller;
static pthread_cond_t arrival = PTHREAD_COND_INITIALIZER;
static unsigned unfinished, threads;
static _Thread_local bool is_calling_thread;

bool emu_in_host_call(void)
{
    return threads && is_calling_thread;
}

static void make_call(struct emu_task *task)
{
    const struct emu_host_call *call = &task->op.host;
    struct emu_context *context = task->stream->context;
    enum status fault = context->fault;
    if (context->flush_output)
        context->flush_output(context);
    emu_unlock();
    enum status raised = ST_OK;
    if (task->op.kind == EMU_OP_LIBRARY_CALL)
        raised = emu_library_call_run(task);
    else if (call->callback)
        call->callback(call->stream_handle, fault, call->data);
    else
        call->function(call->data);
    emu_lock();
    if (raised != ST_OK)
        emu_context_fail(context, raised);
    unfinished--;
    emu_task_finish(task);
    emu_turns_resume(EMU_DELAY_HOST_CALL);
}

/* Returns NULL if none has come for a long time. */
static struct emu_task *await_call(void)
{
    uint64_t deadline = emu_now() + EMU_THREAD_IDLE_TIME;
    while (STAILQ_EMPTY(&calls) && emu_now() < deadline)
        emu_lock_wait_until(&arrival, deadline);
    struct emu_task *task = STAILQ_FIRST(&calls);
    if (task)
        STAILQ_REMOVE_HEAD(&calls, call_link);
    return task;
}

static void *serve(void *unused)
{
    is_calling_thread = true;
    emu_lock();
    for (struct emu_task *task; (task = await_call());)
        make_call(task);
    threads--;
    emu_unlock();
    /* If this is the last thread of the process, it goes on to run the handlers of `exit`. */
    is_calling_thread = false;
    return unused;
}

static void fail_for_lack_of_thread(struct emu_task *task)
{
    hw_message("cannot start a thread for a host function");
    emu_context_fail(task->stream->context, ST_OPERATING_SYSTEM);
    emu_task_finish(task);
}

static void hand_over(struct emu_task *task)
{
    if (unfinished >= threads && threads < MAX_THREADS)
        threads += emu_machine_start_thread(serve, NULL, "hostwarp-call");
    if (!threads) {
        fail_for_lack_of_thread(task);
        return;
    }
    unfinished++;
    emu_turns_delay(EMU_DELAY_HOST_CALL);
    STAILQ_INSERT_TAIL(&calls, task, call_link);
    pthread_cond_signal(&arrival);
}

static bool is_ready(const struct emu_task *task)
{
    const struct emu_host_call *call = &task->op.host;
    return task->op.kind != EMU_OP_HOST || !call->is_ready ||
           task->stream->context->fault != ST_OK || call->is_ready(call->data);
}

/* Hands over the calls that have become ready, and returns how many it has looked at. */
static unsigned poll_once(void)
{
    struct call_list polled = STAILQ_HEAD_INITIALIZER(polled);
    STAILQ_CONCAT(&polled, &unready);
    unsigned count = 0;
    for (struct emu_task *task; (task = STAILQ_FIRST(&polled)); count++) {
        STAILQ_REMOVE_HEAD(&polled, call_link);
        if (is_ready(task))
            hand_over(task);
        else
            STAILQ_INSERT_TAIL(&unready, task, call_link);
    }
    return count;
}

/* A long list gets a longer pause, so that it does not keep the lock from everyone else. */
static void *poll_calls(void *unused)
{
    static const struct timespec pause = {.tv_nsec = POLL_NANOSECONDS};
    emu_lock();
    for (unsigned count; (count = poll_once());) {
        emu_unlock();
        for (unsigned i = 0; i < count; i += POLLS_PER_PAUSE)
            nanosleep(&pause, NULL);
        emu_lock();
    }
    has_poller = false;
    emu_unlock();
    return unused;
}

static void call_when_ready(struct emu_job *job)
{
    struct emu_task *task = EMU_CONTAINER(job, struct emu_task, job);
    if (is_ready(task)) {
        hand_over(task);
        return;
    }
    has_poller = has_poller || emu_machine_start_thread(poll_calls, NULL, "hostwarp-poll");
    if (has_poller)
        STAILQ_INSERT_TAIL(&unready, task, call_link);
    else
        fail_for_lack_of_thread(task);
}

static enum emu_grid_progress no_work(struct emu_job *job)
{
    (void)job;
    return EMU_GRID_FINISHED;
}

void emu_host_call_start(struct emu_task *task)
{
    EMU_ASSERT_LOCKED();
    if (!emu_debugging.random_schedule) {
        call_when_ready(&task->job);
        return;
    }
    task->job = (struct emu_job){.work = no_work, .finish = call_when_ready};
    emu_turns_offer(&task->job);
}
