/* Communicators that are made from another. To split or shrink, each rank that takes part mails the
 * others an offer, and works out the new communicator from theirs. */
#include "libs/nccl/create.h"
#include "libs/nccl/meeting.h"

#include <stdlib.h>
#include <string.h>

struct offer {
    int color, key, rank; /* the rank is in the parent */
    uint64_t box;
};

/* The offer that holds an id to grow by has this number. */
static const uint64_t growth = UINT64_MAX;

static void make_offer(struct comm *parent, int rank, uint64_t number, const void *data,
                       size_t size)
{
    struct mail *mail = mail_create(MAIL_OFFER, data, size);
    if (mail)
        mail->envelope.number = number;
    comm_send(parent, rank, mail);
}

static bool take_offer(struct peer *peer, uint64_t number, void *data, size_t size)
{
    struct mail_queue *inbox = &peer->inboxes[MAIL_OFFER];
    struct mail *mail = STAILQ_FIRST(inbox);
    while (mail && mail->envelope.number != number)
        mail = STAILQ_NEXT(mail, next);
    if (!mail)
        return false;
    STAILQ_REMOVE(inbox, mail, mail, next);
    memcpy(data, mail->data, size);
    free(mail);
    return true;
}

/* NULL, or why the wait for that rank's offer must end. */
static const char *hindrance(const struct comm *parent, int rank, uint64_t start)
{
    const struct farewell *farewell = peer_farewell(&parent->peers[rank]);
    if (parent->end.is_final)
        return parent->end.why;
    if (farewell && farewell->is_final)
        return farewell->why;
    if (status_is_overdue(post_clock() - start, FOR_JOINING))
        return "it has not called in time; " TIMEOUT_VARIABLE " sets the limit";
    return post_absence(parent->peers[rank].link);
}

static int compare_offers(const void *left, const void *right)
{
    const struct offer *one = left, *other = right;
    return (one->key > other->key) - (one->key < other->key) ?: one->rank - other->rank;
}

static void take_places(struct comm *comm, const struct comm *parent, struct offer *offers,
                        int count)
{
    qsort(offers, (size_t)count, sizeof *offers, compare_offers);
    comm->count = count;
    for (int i = 0; i < count; i++) {
        comm->peers[i].link = parent->peers[offers[i].rank].link;
        comm->peers[i].box = offers[i].box;
        if (offers[i].rank == parent->rank)
            comm->rank = i;
    }
}

static ncclResult_t await_offers(struct job *job)
{
    struct comm *parent = job->parent, *comm = job->comm;
    struct offer *offers = calloc((size_t)parent->count, sizeof *offers);
    const char *why = offers ? NULL : "host memory has run out";
    uint64_t start = post_clock();
    int count = 0, rank = 0;
    while (!why && rank < parent->count && !(comm && comm->is_stopped)) {
        if (job->is_excluded && job->is_excluded[rank]) {
            rank++;
        } else if (take_offer(&parent->peers[rank], job->offer, &offers[count], sizeof *offers)) {
            count += offers[count].color == job->color;
            rank++;
        } else if (!(why = hindrance(parent, rank, start))) {
            post_wait();
        }
    }
    if (why)
        comm_fail(comm ?: parent, ncclRemoteError, false,
                  "rank %d takes no part in the split or the shrink: %s", rank, why);
    else if (comm && !comm->is_stopped)
        take_places(comm, parent, offers, count);
    free(offers);
    /* Ranks of other colors need our offer too. */
    if (!why)
        comm_settle(parent);
    if (!comm)
        return why ? ncclRemoteError : ncclSuccess;
    return create_conclude(job);
}

/* It takes `job.is_excluded` over. */
static ncclResult_t derive(const char *function, struct job job, int key,
                           const struct comm_config *config)
{
    struct comm *parent = job.parent;
    bool is_blocking = job.is_blocking = parent->is_blocking;
    ncclResult_t status = create_read_config(function, config, &is_blocking);
    post_lock();
    if (!status && job.color != NO_COLOR &&
        !(job.comm = comm_create(parent->count, parent->device, is_blocking)))
        status = status_out_of_memory();
    struct offer offer = {job.color, key, parent->rank, job.comm ? job.comm->box : 0};
    job.finish = await_offers;
    job.offer = status ? 0 : parent->offers++;
    for (int i = 0; !status && i < parent->count; i++) {
        if (!job.is_excluded || !job.is_excluded[i])
            make_offer(parent, i, job.offer, &offer, sizeof offer);
    }
    post_unlock();
    *job.handle = job.comm;
    if (status)
        free(job.is_excluded);
    group_start();
    return group_end(status ?: group_add_job(&job));
}

NCCL_API(ncclCommSplit, struct comm *comm, int color, int key, struct comm **child,
         const struct comm_config *config)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!child)
        return BAD_ARGUMENT("newcomm is NULL");
    return derive(__func__, (struct job){.parent = comm, .handle = child, .color = color}, key,
                  config);
}

NCCL_API(ncclCommShrink, struct comm *comm, const int *excluded, int count, struct comm **child,
         const struct comm_config *config, int flags)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!child || !excluded || count <= 0 || flags & ~SHRINK_ABORT)
        return BAD_ARGUMENT("newcomm is NULL, no rank is excluded, or a flag is unknown");
    for (int i = 0; i < count; i++) {
        if (excluded[i] < 0 || excluded[i] >= comm->count || excluded[i] == comm->rank)
            return BAD_ARGUMENT("an excluded rank is the caller's, or is not in the communicator");
    }
    struct job job = {.parent = comm, .handle = child};
    if (!(job.is_excluded = calloc((size_t)comm->count, sizeof *job.is_excluded)))
        return status_out_of_memory();
    for (int i = 0; i < count; i++)
        job.is_excluded[excluded[i]] = true;
    if (flags & SHRINK_ABORT) {
        post_lock();
        comm_leave(comm, (struct farewell){0}, "has aborted its work to shrink the communicator");
        post_unlock();
    }
    return derive(__func__, job, 0, config);
}

/* ---- Growing ---- */

NCCL_API(ncclCommGetUniqueId, struct comm *comm, ncclUniqueId *id)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!id)
        return BAD_ARGUMENT("uniqueId is NULL");
    post_lock();
    ncclResult_t status = meeting_make_id(id, ANY_PROCESS);
    for (int i = 0; !status && i < comm->count; i++)
        make_offer(comm, i, growth, id, sizeof *id);
    post_unlock();
    return status;
}

static ncclResult_t await_id(struct comm *parent, ncclUniqueId *id)
{
    for (uint64_t start = post_clock();; post_wait()) {
        for (int i = 0; i < parent->count; i++) {
            if (take_offer(&parent->peers[i], growth, id, sizeof *id))
                return ncclSuccess;
        }
        for (int i = 0; i < parent->count; i++) {
            const char *why = hindrance(parent, i, start);
            if (why)
                return status_report(ncclRemoteError, "rank %d takes no part in growing: %s", i,
                                     why);
        }
    }
}

NCCL_API(ncclCommGrow, struct comm *comm, int count, const ncclUniqueId *id, int rank,
         struct comm **grown, const struct comm_config *config)
{
    if (!comm)
        return id ? create_on_current_device(
                        grown, id, (struct entrant){__func__, count, .rank = rank}, config)
                  : BAD_ARGUMENT("a new rank needs uniqueId");
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (rank != -1 || count <= comm->count)
        return BAD_ARGUMENT("rank is not -1, or nRanks is no more than before");
    struct entrant entrant = {__func__, count, comm->rank, comm->device, comm->is_blocking};
    RETURN_ON_FAILURE(create_read_config(__func__, config, &entrant.is_blocking));
    ncclUniqueId offered;
    post_lock();
    ncclResult_t status = await_id(comm, &offered);
    post_unlock();
    group_start();
    return group_end(status ?: create_by_meeting(grown, &offered, entrant));
}
