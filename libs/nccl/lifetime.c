/* What a program can ask of a communicator, and the ways to end one. */
#include "libs/nccl/group.h"

#include <string.h>

#define QUERY(name, member)                                    \
    NCCL_API(name, struct comm *comm, int *value)              \
    {                                                          \
        RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED)); \
        if (!value)                                            \
            return BAD_ARGUMENT("the result is NULL");         \
        *value = comm->member;                                 \
        return ncclSuccess;                                    \
    }
QUERY(ncclCommCount, count)
QUERY(ncclCommUserRank, rank)
QUERY(ncclCommCuDevice, device)

/* The start of ncclCommProperties_t. The rest tells of what kernels can do, where 0 means no. */
struct properties {
    struct versioned head;
    int rank, count, device, nvml_device;
};

NCCL_API(ncclCommQueryProperties, struct comm *comm, struct properties *properties)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!properties || !is_initialized(&properties->head, sizeof *properties))
        return BAD_ARGUMENT("props has not been set to NCCL_COMM_PROPERTIES_INITIALIZER");
    *properties =
        (struct properties){properties->head, comm->rank, comm->count, comm->device, comm->device};
    memset(properties + 1, 0, properties->head.size - sizeof *properties);
    return ncclSuccess;
}

NCCL_API(ncclCommGetAsyncError, struct comm *comm, ncclResult_t *state)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, EXISTING));
    if (!state)
        return BAD_ARGUMENT("asyncError is NULL");
    post_lock();
    *state = comm->status ?: comm->jobs ? ncclInProgress : ncclSuccess;
    comm->is_noticed |= comm->status != ncclSuccess;
    post_unlock();
    return ncclSuccess;
}

/* The call returns any failure of the work, so the work need not wait for an abort. */
static ncclResult_t flush(struct job *job)
{
    struct comm *comm = job->comm;
    comm->is_released = true;
    post_wake();
    post_unlock();
    launch_wait(comm);
    post_lock();
    ncclResult_t status = comm->is_noticed ? ncclSuccess : comm->status;
    comm->is_noticed |= job->is_blocking && status;
    return status;
}

static void halt(struct comm *comm, struct farewell farewell, const char *deed)
{
    comm_leave(comm, farewell, deed);
    while (comm->is_running)
        post_wait();
}

static void dismantle(struct comm *comm)
{
    comm_see_off(comm);
    post_unlock();
    launch_drop_events(comm);
    post_lock();
    comm_retire(comm);
}

/* A small send ends without its receive, so nothing else would tell of this. */
static void mention_unreceived(struct comm *comm)
{
    for (int i = 0; i < comm->count && !comm->is_stopped; i++) {
        const struct mail *mail = STAILQ_FIRST(&comm->peers[i].inboxes[MAIL_PIECE_OF_SEND]);
        if (!mail)
            continue;
        struct description send = signature_describe(&mail->envelope.signature);
        hw_message("NCCL: rank %d destroys the communicator, but has not received %s from rank %d",
                   comm->rank, send.text, i);
    }
}

static ncclResult_t destroy(struct job *job)
{
    struct comm *comm = job->comm;
    ncclResult_t status = flush(job);
    mention_unreceived(comm);
    halt(comm, (struct farewell){.is_mismatch = true, .is_final = true},
         "has destroyed the communicator");
    dismantle(comm);
    return status;
}

static ncclResult_t add_job(struct job job)
{
    group_start();
    return group_end(group_add_job(&job));
}

NCCL_API(ncclCommFinalize, struct comm *comm)
{
    if (!comm)
        return ncclSuccess;
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (comm->is_finalized || comm->is_revoked)
        return BAD_ARGUMENT("comm has been finalized or revoked");
    comm->is_finalized = true;
    return add_job((struct job){flush, comm, .is_blocking = comm->is_blocking});
}

NCCL_API(ncclCommDestroy, struct comm *comm)
{
    if (!comm)
        return ncclSuccess;
    RETURN_ON_FAILURE(comm_check(__func__, comm, EXISTING));
    return add_job((struct job){destroy, comm, .is_blocking = true});
}

NCCL_API(ncclCommAbort, struct comm *comm)
{
    if (!comm)
        return ncclSuccess;
    RETURN_ON_FAILURE(comm_check(__func__, comm, EXISTING));
    post_lock();
    comm->references++;
    halt(comm, (struct farewell){.is_final = true}, "has aborted the communicator");
    dismantle(comm);
    comm_release(comm);
    post_unlock();
    return ncclSuccess;
}

NCCL_API(ncclCommRevoke, struct comm *comm, int flags)
{
    if (!comm)
        return ncclSuccess;
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (flags || comm->is_finalized || comm->is_revoked)
        return BAD_ARGUMENT("a flag is unknown, or comm has been finalized or revoked");
    post_lock();
    halt(comm, (struct farewell){0}, "has revoked the communicator");
    comm->is_revoked = true;
    comm->status = ncclSuccess;
    post_unlock();
    return ncclSuccess;
}

/* A communicator holds no device memory, so there is none to give up. */
static ncclResult_t set_suspended(const char *function, struct comm *comm, bool is_suspended)
{
    RETURN_ON_FAILURE(comm_check(function, comm, FORMED));
    if (comm->is_suspended == is_suspended)
        return status_refuse(ncclInvalidUsage, function, "comm is in that state already");
    comm->is_suspended = is_suspended;
    launch_wait(comm);
    return ncclSuccess;
}

NCCL_API(ncclCommSuspend, struct comm *comm, int flags)
{
    enum { SUSPEND_MEMORY = 1 };
    return flags & SUSPEND_MEMORY ? set_suspended(__func__, comm, true)
                                  : comm_check(__func__, comm, FORMED);
}

NCCL_API(ncclCommResume, struct comm *comm)
{
    return set_suspended(__func__, comm, false);
}

NCCL_API(ncclCommMemStats, struct comm *comm, unsigned figure, uint64_t *value)
{
    enum { IS_SUSPENDED = 1, FIGURE_COUNT = 4 };
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!value || figure >= FIGURE_COUNT)
        return BAD_ARGUMENT("value is NULL, or stat is unknown");
    *value = figure == IS_SUSPENDED && comm->is_suspended;
    return ncclSuccess;
}
