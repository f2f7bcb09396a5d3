/* Tells a rank that is slow from one that will never answer.
 *
 * A rank that has waited for a second mails all a report: whom it awaits, and how many mails it has
 * sent to and received from each. Say that rank 0 is in ncclRecv from rank 1, which is in
 * ncclAllReduce. Each awaits the other, and has received all that the other has sent. Neither can
 * move before the other does, so this is a deadlock, however old the reports are. The same holds
 * for any set of ranks that await only each other. A cycle through several communicators is not
 * seen, and is left to the time limit. */
#include "libs/nccl/call.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SECONDS_BEFORE_REPORT = 2, SECONDS_BEFORE_MENTION = 60 };

/* A report has one for each rank. */
struct entry {
    uint64_t sent, received, is_awaited;
};

static void tell_all(struct comm *comm, const struct signature *any)
{
    for (int to = 0; to < comm->count; to++) {
        struct mail *mail =
            mail_create(MAIL_STALL, NULL, (size_t)comm->count * sizeof(struct entry));
        for (int i = 0; mail && i < comm->count; i++) {
            const struct peer *peer = &comm->peers[i];
            ((struct entry *)mail->data)[i] =
                (struct entry){peer->sent, peer->received, peer->awaited_by != NULL};
        }
        if (mail)
            mail->envelope.signature = *(comm->peers[to].awaited_by ?: any);
        comm_send(comm, to, mail);
    }
}

static const struct entry *report_of(const struct comm *comm, int rank)
{
    const struct mail *mail = comm->peers[rank].stall;
    return mail ? (const void *)mail->data : NULL;
}

static bool is_stuck(const struct comm *comm, int rank, bool *is_seen)
{
    const struct entry *report = report_of(comm, rank);
    is_seen[rank] = true;
    for (int i = 0; i < comm->count; i++) {
        const struct entry *other = report_of(comm, i);
        if (report[i].is_awaited && (!other || other[rank].sent != report[i].received ||
                                     (!is_seen[i] && !is_stuck(comm, i, is_seen))))
            return false;
    }
    return true;
}

static bool is_deadlocked(const struct comm *comm)
{
    bool *is_seen = calloc((size_t)comm->count, sizeof *is_seen);
    bool is_so = is_seen && report_of(comm, comm->rank) && is_stuck(comm, comm->rank, is_seen);
    free(is_seen);
    return is_so;
}

static void fail_if_gone(struct comm *comm, int rank)
{
    const struct peer *peer = &comm->peers[rank];
    const struct farewell *farewell = peer_farewell(peer);
    const char *absence = post_absence(peer->link);
    if (!farewell && !absence)
        return;
    struct description own = signature_describe(peer->awaited_by);
    if (farewell && farewell->status)
        comm_fail(comm, farewell->status, farewell->is_mismatch, "%s", farewell->why);
    else if (farewell)
        comm_fail(comm, ncclRemoteError, farewell->is_mismatch, "rank %d calls %s, but %s",
                  comm->rank, own.text, farewell->why);
    else
        comm_fail(comm, ncclRemoteError, false, "rank %d calls %s, but rank %d is lost: %s",
                  comm->rank, own.text, rank, absence);
}

static bool is_overdue(const struct comm *comm, int rank, uint64_t seconds)
{
    if (comm_is_exiting())
        return status_is_overdue(seconds, FOR_EXIT);
    uint64_t idle = post_idle_seconds(post_is_own(&comm->peers[rank].link->card.key));
    return status_is_overdue(status_has_timeout() || seconds < idle ? seconds : idle, FOR_IDLERS);
}

void stall_examine(struct comm *comm, struct stall *stall)
{
    int rank = -1;
    for (int i = comm->count - 1; i >= 0 && !comm->is_stopped; i--) {
        if (comm->peers[i].awaited_by)
            fail_if_gone(comm, rank = i);
    }
    uint64_t seconds = post_clock() - stall->start;
    if (rank < 0 || comm->is_stopped || seconds < SECONDS_BEFORE_REPORT)
        return;
    const struct peer *peer = &comm->peers[rank];
    struct description own = signature_describe(peer->awaited_by);
    if (!stall->is_told)
        tell_all(comm, peer->awaited_by);
    stall->is_told = true;
    if (is_deadlocked(comm)) {
        struct description other = signature_describe(&peer->stall->envelope.signature);
        comm_fail(comm, ncclInvalidUsage, true,
                  "the ranks wait for each other: rank %d calls %s, but rank %d calls %s",
                  comm->rank, own.text, rank, other.text);
    } else if (is_overdue(comm, rank, seconds)) {
        comm_fail(comm, ncclRemoteError, false,
                  "rank %d calls %s, but rank %d has not answered in %" PRIu64
                  " s; %s sets the limit",
                  comm->rank, own.text, rank, seconds, TIMEOUT_VARIABLE);
    } else if (seconds >= SECONDS_BEFORE_MENTION && !comm->has_mentioned_wait) {
        hw_message("NCCL: rank %d has waited a minute for rank %d in %s, and goes on waiting",
                   comm->rank, rank, own.text);
        comm->has_mentioned_wait = true;
    }
}
