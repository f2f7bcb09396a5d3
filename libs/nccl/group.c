#include "libs/nccl/group.h"

#include "base/thread.h"

#include <stdlib.h>

static _Thread_local struct group {
    unsigned depth;
    ncclResult_t failure;
    struct call *calls;
    size_t count, capacity;
    struct job *first_job, *last_job;
} group;

/* ---- Jobs ---- */

/* A job that is not blocking shows as ncclInProgress on its communicators. */
static void count_job(const struct job *job, int change)
{
    if (job->comm && !job->is_blocking)
        job->comm->jobs += change;
    if (job->parent && !job->is_blocking)
        job->parent->jobs += change;
}

static ncclResult_t finish(struct job *job)
{
    post_lock();
    ncclResult_t status = job->finish(job);
    count_job(job, -1);
    comm_release(job->comm);
    comm_release(job->parent);
    post_wake();
    post_unlock();
    free(job->is_excluded);
    return status;
}

static void *finish_apart(void *job)
{
    finish(job);
    free(job);
    return NULL;
}

ncclResult_t group_add_job(const struct job *job)
{
    post_lock();
    if (job->comm)
        job->comm->references++;
    if (job->parent)
        job->parent->references++;
    count_job(job, 1);
    post_unlock();
    struct job *copy = malloc(sizeof *copy), spare = *job;
    if (!copy)
        return finish(&spare);
    *copy = *job;
    *(group.last_job ? &group.last_job->next : &group.first_job) = copy;
    group.last_job = copy;
    return ncclSuccess;
}

/* An error outweighs ncclInProgress. */
static ncclResult_t finish_jobs(struct job *job, ncclResult_t status)
{
    bool is_in_progress = false;
    for (struct job *later; job; job = later) {
        later = job->next;
        if (!job->is_blocking && thread_start_detached(finish_apart, job)) {
            is_in_progress = true;
            continue;
        }
        ncclResult_t own = finish(job);
        status = status ?: own;
        free(job);
    }
    return !status && is_in_progress ? ncclInProgress : status;
}

/* ---- Calls ---- */

ncclResult_t group_add_call(const struct call *call)
{
    if (group.count == group.capacity) {
        size_t capacity = 2 * group.capacity + 1;
        struct call *calls = reallocarray(group.calls, capacity, sizeof *calls);
        if (!calls)
            return status_out_of_memory();
        group.calls = calls;
        group.capacity = capacity;
    }
    group.calls[group.count] = *call;
    group.calls[group.count].place = group.count;
    group.count++;
    post_lock();
    call->comm->references++;
    post_unlock();
    return ncclSuccess;
}

/* A rank's sends to itself cannot wait for a later group. */
static ncclResult_t check_own_sends(const struct call *calls, size_t count)
{
    for (const struct call *call = calls; call < calls + count; call++)
        call->comm->own_sends = 0;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (!is_collective(&call->signature) && call->signature.root == call->comm->rank)
            call->comm->own_sends += call->signature.kind == SEND ? 1 : -1;
    }
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call->comm->own_sends)
            return status_report(ncclInvalidUsage,
                                 "rank %d sends to itself or receives from itself, but the group "
                                 "has no matching call",
                                 call->comm->rank);
    }
    return ncclSuccess;
}

static void drop_calls(struct call *calls, size_t count)
{
    post_lock();
    for (size_t i = 0; i < count; i++)
        comm_release(calls[i].comm);
    post_unlock();
    free(calls);
}

/* ---- Groups ---- */

void group_start(void)
{
    group.depth++;
}

ncclResult_t group_end(ncclResult_t status)
{
    group.failure = group.failure ?: status;
    if (--group.depth)
        return status;
    struct group ended = group;
    group = (struct group){0};
    status = ended.failure ?: check_own_sends(ended.calls, ended.count);
    status = status ?: launch_calls(ended.calls, ended.count);
    drop_calls(ended.calls, ended.count);
    return finish_jobs(ended.first_job, status);
}

NCCL_API(ncclGroupStart, void)
{
    group_start();
    return ncclSuccess;
}

NCCL_API(ncclGroupEnd, void)
{
    if (!group.depth)
        return status_refuse(ncclInvalidUsage, __func__, "no group has been started");
    return group_end(ncclSuccess);
}

/* We have no model of a GPU's times to ask. The group ends all the same, with its calls dropped. */
NCCL_API(ncclGroupSimulateEnd, void *estimate)
{
    (void)estimate;
    static atomic_bool reported;
    stand_in_report_missing(__func__, &reported);
    return group.depth ? group_end(ncclInvalidUsage) : ncclInvalidUsage;
}
