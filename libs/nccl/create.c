/* Communicators that are made from an id. */
#include "libs/nccl/create.h"

#include "libs/nccl/meeting.h"

#include <stdlib.h>
#include <string.h>

ncclResult_t create_read_config(const char *function, const struct comm_config *config,
                                bool *is_blocking)
{
    const char *fault = NULL;
    if (config && !is_initialized(&config->head, offsetof(struct comm_config, cluster_size)))
        fault = "config has not been set to NCCL_CONFIG_INITIALIZER";
    else if (config && config->blocking != UNSET && (unsigned)config->blocking > 1)
        fault = "blocking is neither 0 nor 1";
    else if (config && config->head.size >= sizeof *config) {
        int least = config->min_blocks, most = config->max_blocks;
        if ((config->cluster_size != UNSET && config->cluster_size < 0) ||
            (least != UNSET && least <= 0) || (most != UNSET && (most <= 0 || least > most)))
            fault = "cgaClusterSize, minCTAs or maxCTAs is out of range";
    }
    if (fault)
        return status_refuse(ncclInvalidArgument, function, fault);
    if (config && config->blocking != UNSET)
        *is_blocking = config->blocking;
    const char *forced = getenv("NCCL_COMM_BLOCKING");
    if (forced && (strcmp(forced, "0") == 0 || strcmp(forced, "1") == 0))
        *is_blocking = *forced == '1';
    return ncclSuccess;
}

ncclResult_t create_conclude(struct job *job)
{
    struct comm *comm = job->comm;
    if (!comm->is_stopped) {
        comm->is_formed = true;
        /* The others may still need the roster or the offer that this process has sent. */
        comm_settle(comm);
        return ncclSuccess;
    }
    if (job->is_blocking) {
        *job->handle = NULL;
        comm_retire(comm);
    }
    return comm->status ?: ncclInvalidUsage;
}

/* Two ranks on one device of a process would wait for each other in its default stream. Each
 * process has devices of its own, so ranks in different ones may all use device 0. */
static void take_seats(struct comm *comm, const struct seat *seats)
{
    for (int i = 0; i < comm->count && !comm->is_stopped; i++) {
        struct peer *peer = &comm->peers[i];
        peer->box = seats[i].box;
        if (!(peer->link = post_link(&seats[i].card, false)))
            comm_fail(comm, ncclSystemError, false, "out of host memory");
        for (int other = 0; other < i; other++) {
            if (comm->peers[other].link == peer->link && seats[other].device == seats[i].device)
                comm_fail(comm, ncclInvalidUsage, false,
                          "ranks %d and %d are both on device %d of one process; "
                          "`hostwarp run --devices N` gives it more",
                          other, i, (int)seats[i].device);
        }
    }
}

static ncclResult_t await_roster(struct job *job)
{
    struct comm *comm = job->comm;
    const char *address = job->host->card.address;
    for (uint64_t start = post_clock(); !comm->roster && !comm->is_stopped;) {
        const char *absence = post_absence(job->host);
        if (absence)
            comm_fail(comm, ncclRemoteError, false,
                      "the process at %s that made the ncclUniqueId is lost: %s%s", address,
                      absence,
                      address_is_loopback(address)
                          ? "; if it is on another machine, set NCCL_SOCKET_IFNAME for every rank"
                          : "");
        else if (status_is_overdue(post_clock() - start, FOR_JOINING))
            comm_fail(comm, ncclRemoteError, false,
                      "not all of the %d ranks have joined in time; %s sets the limit", comm->count,
                      TIMEOUT_VARIABLE);
        else
            post_wait();
    }
    if (!comm->is_stopped && comm->roster->envelope.number)
        comm_stop(comm, (const void *)comm->roster->data);
    if (!comm->is_stopped)
        take_seats(comm, (const void *)comm->roster->data);
    return create_conclude(job);
}

ncclResult_t create_by_meeting(struct comm **handle, const ncclUniqueId *id, struct entrant entrant)
{
    if (!handle || entrant.rank < 0 || entrant.rank >= entrant.count)
        return status_refuse(ncclInvalidArgument, entrant.function,
                             "comm is NULL, or rank is not below nranks");
    *handle = NULL;
    if (entrant.count > RANK_LIMIT)
        return status_report(ncclInvalidArgument,
                             "a communicator can have at most %d ranks, not %d", RANK_LIMIT,
                             entrant.count);
    struct job job = {await_roster, .is_blocking = entrant.is_blocking, .handle = handle};
    post_lock();
    job.comm = comm_create(entrant.count, entrant.device, entrant.is_blocking);
    if (!job.comm) {
        post_unlock();
        return status_out_of_memory();
    }
    job.comm->count = entrant.count;
    job.comm->rank = entrant.rank;
    ncclResult_t status = meeting_join(id, job.comm, &job.host);
    if (status)
        comm_retire(job.comm);
    post_unlock();
    RETURN_ON_FAILURE(status);
    *handle = job.comm;
    return group_add_job(&job);
}

ncclResult_t create_on_current_device(struct comm **handle, const ncclUniqueId *id,
                                      struct entrant entrant, const struct comm_config *config)
{
    group_start();
    entrant.is_blocking = true;
    ncclResult_t status = create_read_config(entrant.function, config, &entrant.is_blocking);
    if (!status && cudaGetDevice(&entrant.device) != cudaSuccess)
        status = status_refuse(ncclUnhandledCudaError, entrant.function, "there is no device");
    return group_end(status ?: create_by_meeting(handle, id, entrant));
}

static ncclResult_t make_id(ncclUniqueId *id, enum audience audience)
{
    *id = (ncclUniqueId){0};
    post_lock();
    ncclResult_t status = meeting_make_id(id, audience);
    post_unlock();
    return status;
}

NCCL_API(ncclGetUniqueId, ncclUniqueId *id)
{
    return id ? make_id(id, ANY_PROCESS) : BAD_ARGUMENT("uniqueId is NULL");
}

#define ENTRANT ((struct entrant){__func__, count, .rank = rank})

NCCL_API(ncclCommInitRank, struct comm **comm, int count, ncclUniqueId id, int rank)
{
    return create_on_current_device(comm, &id, ENTRANT, NULL);
}

NCCL_API(ncclCommInitRankConfig, struct comm **comm, int count, ncclUniqueId id, int rank,
         const struct comm_config *config)
{
    return create_on_current_device(comm, &id, ENTRANT, config);
}

/* The other ids would only spread the load of a meeting of thousands. */
NCCL_API(ncclCommInitRankScalable, struct comm **comm, int count, int rank, int id_count,
         const ncclUniqueId *ids, const struct comm_config *config)
{
    if (!ids || id_count < 1 || id_count > count)
        return BAD_ARGUMENT("commIds is NULL, or nId is not from 1 to nranks");
    return create_on_current_device(comm, ids, ENTRANT, config);
}

static ncclResult_t check_devices(int count, const int *devices)
{
    int present = 0;
    if (cudaGetDeviceCount(&present) != cudaSuccess)
        return status_refuse(ncclUnhandledCudaError, "ncclCommInitAll", "there is no device");
    for (int i = 0; i < count; i++) {
        int device = devices ? devices[i] : i;
        if (device < 0 || device >= present)
            return status_report(devices ? ncclInvalidArgument : ncclUnhandledCudaError,
                                 "ncclCommInitAll asks for device %d, but there are %d; "
                                 "`hostwarp run --devices N` gives more",
                                 device, present);
        for (int other = 0; devices && other < i; other++) {
            if (devices[other] == device)
                return status_refuse(ncclInvalidUsage, "ncclCommInitAll",
                                     "a device is listed twice");
        }
    }
    return ncclSuccess;
}

NCCL_API(ncclCommInitAll, struct comm **comms, int count, const int *devices)
{
    if (!comms || count < 0)
        return BAD_ARGUMENT("comms is NULL, or ndev is negative");
    RETURN_ON_FAILURE(check_devices(count, devices));
    ncclUniqueId id;
    ncclResult_t status = make_id(&id, THIS_PROCESS);
    group_start();
    for (int i = 0; i < count && !status; i++)
        status = create_by_meeting(
            &comms[i], &id, (struct entrant){__func__, count, i, devices ? devices[i] : i, true});
    return group_end(status);
}
