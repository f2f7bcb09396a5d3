/* Moves the data of calls, a piece at a time, so that a call of any size needs little memory.
 *
 * A collective goes in rounds. In each, every rank mails every rank, itself too, and then takes one
 * mail from each. A mail with no data still bears the signature, so each rank sees a mismatch for
 * itself, and none can get more than a round ahead. Terms are combined in the order of the ranks,
 * so every rank gets the same bits, whatever the size and the timing. */
#include "libs/nccl/call.h"
#include "libs/nccl/reduce.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    PIECE_BYTES = MAIL_DATA_LIMIT,
    LEAST_SLICED_BYTES = 64 << 10,
    /* A card buffers this much of a send, and programs rely on that. */
    WINDOW_BYTES = 4 << 20,
    LEAST_COST = 1 << 10,
};

struct span {
    char *start;
    size_t count;
};

static size_t element_size(const struct call *call)
{
    return elements[call->signature.type].size;
}

static struct span span_in(const struct call *call, const char *buffer, size_t first, size_t count)
{
    return (struct span){count ? (char *)buffer + first * element_size(call) : NULL, count};
}

static struct mail *pack(const struct call *call, enum mail_kind kind, struct span span)
{
    struct mail *mail = mail_create(kind, span.start, span.count * element_size(call));
    if (mail)
        mail->envelope.signature = call->signature;
    return mail;
}

static void unpack(const struct mail *mail, struct span span)
{
    if (span.count)
        memcpy(span.start, mail->data, mail->size);
}

static bool matches(const struct call *call, const struct mail *mail)
{
    const struct signature *theirs = &mail->envelope.signature;
    const char *difference = signature_difference(&call->signature, theirs);
    if (!difference)
        return true;
    struct description own = signature_describe(&call->signature);
    struct description other = signature_describe(theirs);
    comm_fail(call->comm, ncclInvalidUsage, true,
              "the %s differ: rank %d calls %s, but rank %d calls %s", difference, call->comm->rank,
              own.text, mail->envelope.from_rank, other.text);
    return false;
}

static bool advance(struct lane *lane, size_t count)
{
    lane->done += count;
    if (lane->done == lane->call->signature.count)
        *lane = (struct lane){lane->call + 1, .end = lane->end};
    return true;
}

/* ---- Collectives ---- */

/* Each rank reduces a slice and then hands it round, so that its traffic does not grow with the
 * number of ranks. */
static bool is_sliced(const struct call *call)
{
    return call->signature.kind == ALL_REDUCE && call->comm->count > 2 &&
           call->signature.count * element_size(call) >= LEAST_SLICED_BYTES;
}

static size_t round_count(const struct lane *lane)
{
    const struct call *call = lane->call;
    size_t pieces = is_collective(&call->signature) && is_sliced(call) ? call->comm->count : 1;
    return MIN(call->signature.count - lane->done, pieces * PIECE_BYTES / element_size(call));
}

static struct span slice(const struct lane *lane, const char *buffer, int rank)
{
    size_t count = round_count(lane), ranks = (size_t)lane->call->comm->count;
    size_t first = count * (size_t)rank / ranks, end = count * ((size_t)rank + 1) / ranks;
    return span_in(lane->call, buffer, lane->done + first, end - first);
}

/* Where this round's data from one rank to another lie: in the sender's buffer, or in the other's.
 */
static struct span locate(const struct lane *lane, int from, int to, bool in_sender)
{
    const struct call *call = lane->call;
    const struct signature *signature = &call->signature;
    const struct pattern *pattern = &patterns[signature->kind];
    const char *buffer = in_sender ? call->source : call->target;
    if (lane->is_gathering)
        return from == to ? (struct span){0} : slice(lane, call->target, from);
    if (is_sliced(call))
        return slice(lane, buffer, to);
    if (!takes_part(pattern->source, signature, from) ||
        !takes_part(pattern->target, signature, to))
        return (struct span){0};
    size_t block = 0;
    if ((in_sender ? pattern->source : pattern->target) & IN_BLOCKS)
        block = (size_t)(in_sender ? to : from);
    return span_in(call, buffer, block * signature->count + lane->done, round_count(lane));
}

static void weigh_terms(const struct call *call, void *terms, size_t count)
{
    const struct element *element = &elements[call->signature.type];
    if (call->signature.reduction == PREMUL_SUM && count)
        element->scale(terms, count, call->premul.on_device ?: &call->premul.value);
    else if (call->signature.reduction == ncclAvg && !element->is_integer)
        element->divide(terms, count, call->comm->count);
}

static bool send_round(struct lane *lane)
{
    const struct call *call = lane->call;
    struct comm *comm = call->comm;
    for (int i = 1; i <= comm->count && !comm->is_stopped; i++) {
        int rank = (comm->rank + i) % comm->count;
        post_unlock();
        struct span span = locate(lane, comm->rank, rank, true);
        struct mail *mail = pack(call, MAIL_PIECE_OF_COLLECTIVE, span);
        if (mail && !lane->is_gathering)
            weigh_terms(call, mail->data, span.count);
        post_lock();
        comm_send(comm, rank, mail);
    }
    return lane->has_sent = true;
}

static void use_round(const struct lane *lane, struct mail_queue *round)
{
    const struct call *call = lane->call;
    const struct element *element = &elements[call->signature.type];
    int self = call->comm->rank;
    struct mail *mail = STAILQ_FIRST(round);
    if (lane->is_gathering || !patterns[call->signature.kind].reduces) {
        for (; mail; mail = STAILQ_NEXT(mail, next))
            unpack(mail, locate(lane, mail->envelope.from_rank, self, false));
        return;
    }
    struct span span = locate(lane, self, self, false);
    unpack(mail, span);
    while ((mail = STAILQ_NEXT(mail, next)))
        element->combine(span.start, mail->data, span.count, call->signature.reduction);
    if (call->signature.reduction == ncclAvg && element->is_integer)
        element->divide(span.start, span.count, call->comm->count);
}

static bool receive_round(struct lane *lane)
{
    const struct call *call = lane->call;
    struct comm *comm = call->comm;
    bool is_complete = true;
    for (struct peer *peer = comm->peers; peer < comm->peers + comm->count; peer++) {
        const struct mail *mail = STAILQ_FIRST(&peer->inboxes[MAIL_PIECE_OF_COLLECTIVE]);
        if (mail && !matches(call, mail))
            return false;
        if (!mail)
            peer->awaited_by = &call->signature;
        is_complete = is_complete && mail;
    }
    if (!is_complete)
        return false;
    struct mail_queue round = STAILQ_HEAD_INITIALIZER(round);
    for (int i = 0; i < comm->count; i++) {
        struct mail *mail = mail_take(&comm->peers[i].inboxes[MAIL_PIECE_OF_COLLECTIVE]);
        STAILQ_INSERT_TAIL(&round, mail, next);
    }
    post_unlock();
    use_round(lane, &round);
    mail_drop_all(&round);
    post_lock();
    lane->has_sent = false;
    lane->is_gathering = is_sliced(call) && !lane->is_gathering;
    return lane->is_gathering || advance(lane, round_count(lane));
}

/* ---- Sends and receives ---- */

static uint64_t cost_of(const struct call *call, struct span span)
{
    return MAX(span.count * element_size(call), LEAST_COST);
}

static bool send_piece(struct lane *lane, struct peer *peer)
{
    const struct call *call = lane->call;
    struct span span = span_in(call, call->source, lane->done, round_count(lane));
    if (peer->unconsumed + cost_of(call, span) > WINDOW_BYTES || peer->farewell ||
        peer->link->loss) {
        peer->awaited_by = &call->signature;
        return false;
    }
    post_unlock();
    struct mail *mail = pack(call, MAIL_PIECE_OF_SEND, span);
    post_lock();
    peer->unconsumed += cost_of(call, span);
    comm_send(call->comm, call->signature.root, mail);
    return advance(lane, span.count);
}

static bool receive_piece(struct lane *lane, struct peer *peer)
{
    const struct call *call = lane->call;
    struct span span = span_in(call, call->target, lane->done, round_count(lane));
    struct mail *mail = mail_take(&peer->inboxes[MAIL_PIECE_OF_SEND]);
    if (!mail)
        peer->awaited_by = &call->signature;
    if (!mail || !matches(call, mail)) {
        free(mail);
        return false;
    }
    struct mail *credit = mail_create(MAIL_CREDIT, NULL, 0);
    if (credit)
        credit->envelope.number = cost_of(call, span);
    comm_send(call->comm, call->signature.root, credit);
    post_unlock();
    unpack(mail, span);
    free(mail);
    post_lock();
    return advance(lane, span.count);
}

bool lane_step(struct lane *lane)
{
    const struct signature *signature = &lane->call->signature;
    if (is_collective(signature))
        return lane->has_sent ? receive_round(lane) : send_round(lane);
    struct peer *peer = &lane->call->comm->peers[signature->root];
    return signature->kind == SEND ? send_piece(lane, peer) : receive_piece(lane, peer);
}
