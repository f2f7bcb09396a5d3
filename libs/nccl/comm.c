#include "libs/nccl/comm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static LIST_HEAD(, comm) comms;
static uint64_t last_box;

void comm_forget_all(void)
{
    LIST_INIT(&comms);
}

static atomic_bool is_exiting;

static void note_exit(void)
{
    is_exiting = true;
}

bool comm_is_exiting(void)
{
    return is_exiting;
}

struct comm *comm_create(int capacity, int device, bool is_blocking)
{
    struct comm *comm = calloc(1, sizeof *comm + (size_t)capacity * sizeof(struct peer));
    if (!comm)
        return NULL;
    if (!last_box) {
        atexit(note_exit);
        status_has_timeout(); /* which names a bad value now, and not in some later wait */
    }
    *comm = (struct comm){.box = ++last_box,
                          .references = 1,
                          .capacity = capacity,
                          .device = device,
                          .is_blocking = is_blocking};
    for (int i = 0; i < capacity; i++) {
        for (int kind = 0; kind < INBOX_COUNT; kind++)
            STAILQ_INIT(&comm->peers[i].inboxes[kind]);
    }
    LIST_INSERT_HEAD(&comms, comm, next);
    return comm;
}

void comm_release(struct comm *comm)
{
    if (!comm || --comm->references)
        return;
    for (struct peer *peer = comm->peers; peer < comm->peers + comm->capacity; peer++) {
        for (int kind = 0; kind < INBOX_COUNT; kind++)
            mail_drop_all(&peer->inboxes[kind]);
        free(peer->farewell);
        free(peer->stall);
    }
    for (struct registration *each = LIST_FIRST(&comm->registrations), *later; each; each = later) {
        later = LIST_NEXT(each, next);
        free(each);
    }
    free(comm->premuls);
    free(comm->roster);
    free(comm);
}

static bool exists(const struct comm *handle)
{
    struct comm *comm = LIST_FIRST(&comms);
    while (comm && comm != handle)
        comm = LIST_NEXT(comm, next);
    return comm;
}

void comm_retire(struct comm *comm)
{
    if (!exists(comm))
        return;
    LIST_REMOVE(comm, next);
    comm_release(comm);
}

/* Whoever is given another rank's failure will queue no more work, which the rest must hear. */
static ncclResult_t notice_failure(struct comm *comm)
{
    for (int i = 0; i < comm->count && !comm->is_stopped; i++) {
        const struct farewell *farewell = peer_farewell(&comm->peers[i]);
        if (farewell && farewell->status)
            comm_stop(comm, farewell);
    }
    comm->is_noticed = true;
    return comm->status;
}

static ncclResult_t judge(const char *function, struct comm *comm, enum comm_need need)
{
    if (!exists(comm))
        return status_refuse(ncclInvalidArgument, function,
                             "comm is no communicator of this process");
    if (need == EXISTING)
        return ncclSuccess;
    if (comm->status && (need == WORKING || !comm->is_formed))
        return notice_failure(comm);
    if (!comm->is_formed)
        return status_refuse(ncclInvalidArgument, function, "comm is still being made");
    if (need == WORKING && (comm->is_stopped || comm->is_finalized || comm->is_suspended))
        return status_refuse(ncclInvalidUsage, function, "comm is revoked, finalized or suspended");
    return ncclSuccess;
}

ncclResult_t comm_check(const char *function, struct comm *comm, enum comm_need need)
{
    post_lock();
    ncclResult_t status = judge(function, comm, need);
    post_unlock();
    return status;
}

/* ---- Mail ---- */

static bool moves_work_on(const struct mail *mail)
{
    uint64_t kind = mail->envelope.kind;
    return kind == MAIL_PIECE_OF_COLLECTIVE || kind == MAIL_PIECE_OF_SEND || kind == MAIL_CREDIT;
}

void comm_send(struct comm *comm, int rank, struct mail *mail)
{
    struct peer *peer = &comm->peers[rank];
    if (mail) {
        mail->envelope.to_box = peer->box;
        mail->envelope.from_box = comm->box;
        mail->envelope.to_rank = rank;
        mail->envelope.from_rank = comm->rank;
        peer->sent += moves_work_on(mail);
    }
    post_send(peer->link, mail);
}

void comm_settle(struct comm *comm)
{
    for (int i = 0; i < comm->count; i++)
        comm->peers[i].receipt = post_ask_for_receipt(comm->peers[i].link);
    for (const struct peer *peer = comm->peers; peer < comm->peers + comm->count; peer++) {
        while (peer->link->receipts < peer->receipt && !post_absence(peer->link) &&
               !comm->is_stopped)
            post_wait();
    }
}

/* A rank that has left while the communicator was forming could not say so then. */
static void return_to_sender(struct link *sender, const struct envelope *envelope)
{
    struct farewell farewell = {.is_final = true};
    snprintf(farewell.why, REASON_SIZE, "rank %d has left the communicator", envelope->to_rank);
    struct mail *reply = mail_create(MAIL_FAREWELL, &farewell, sizeof farewell);
    if (reply) {
        reply->envelope.to_box = envelope->from_box;
        reply->envelope.from_rank = envelope->to_rank;
    }
    post_send(sender, reply);
}

static void replace(struct mail **slot, struct mail *mail)
{
    free(*slot);
    *slot = mail;
}

/* The first reason is the one to keep. */
static void hear_farewell(struct comm *comm, struct peer *peer, struct mail *mail)
{
    const struct farewell *farewell = (const void *)mail->data;
    if (farewell->status && !comm->status && !comm->is_stopped)
        comm->status = status_report(farewell->status, "a communicator of rank %d fails: %s",
                                     comm->rank, farewell->why);
    if (!peer->farewell) {
        peer->farewell = mail;
        return;
    }
    ((struct farewell *)peer->farewell->data)->is_final |= farewell->is_final;
    free(mail);
}

void comm_deliver(struct link *sender, struct mail *mail)
{
    const struct envelope *envelope = &mail->envelope;
    struct comm *comm = LIST_FIRST(&comms);
    while (comm && comm->box != envelope->to_box)
        comm = LIST_NEXT(comm, next);
    if (!comm || envelope->from_rank < 0 || envelope->from_rank >= comm->capacity) {
        if (envelope->kind == MAIL_STALL || envelope->kind == MAIL_OFFER)
            return_to_sender(sender, envelope);
        free(mail);
        return;
    }
    struct peer *peer = &comm->peers[envelope->from_rank];
    peer->received += moves_work_on(mail);
    if (envelope->kind < INBOX_COUNT) {
        STAILQ_INSERT_TAIL(&peer->inboxes[envelope->kind], mail, next);
    } else if (envelope->kind == MAIL_CREDIT) {
        peer->unconsumed -= envelope->number;
        free(mail);
    } else if (envelope->kind == MAIL_FAREWELL) {
        hear_farewell(comm, peer, mail);
    } else {
        replace(envelope->kind == MAIL_STALL ? &peer->stall : &comm->roster, mail);
    }
}

/* ---- The end ---- */

void comm_stop(struct comm *comm, const struct farewell *farewell)
{
    if (comm->is_stopped && (comm->end.is_final || !farewell->is_final))
        return;
    if (!comm->is_stopped)
        comm->end = *farewell;
    comm->is_stopped = true;
    comm->end.is_final |= farewell->is_final;
    if (farewell->status && !comm->status)
        comm->status = status_report(farewell->status, "a communicator of rank %d fails: %s",
                                     comm->rank, farewell->why);
    for (int i = 0; comm->is_formed && i < comm->count; i++) {
        if (i != comm->rank)
            comm_send(comm, i, mail_create(MAIL_FAREWELL, &comm->end, sizeof comm->end));
    }
    post_wake();
}

void comm_fail(struct comm *comm, ncclResult_t status, bool is_mismatch, const char *format, ...)
{
    struct farewell farewell = {status, .is_mismatch = is_mismatch};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(farewell.why, sizeof farewell.why, format, arguments);
    va_end(arguments);
    comm_stop(comm, &farewell);
}

void comm_leave(struct comm *comm, struct farewell farewell, const char *deed)
{
    snprintf(farewell.why, sizeof farewell.why, "rank %d %s", comm->rank, deed);
    comm->is_released = true;
    comm_stop(comm, &farewell);
    post_wake();
}

void comm_see_off(const struct comm *comm)
{
    uint64_t start = post_clock();
    for (int i = 0; comm->is_formed && i < comm->count; i++) {
        struct link *link = comm->peers[i].link;
        uint64_t receipt = post_ask_for_receipt(link);
        while (link->receipts < receipt && !post_absence(link) && post_clock() - start < 2)
            post_wait();
    }
}
