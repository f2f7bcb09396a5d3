#include "libs/nccl/meeting.h"

#include "libs/nccl/comm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Its last digit is the version of the mail's format. */
static const char magic[8] = "hostwrp1";

/* The meeting at the address in NCCL_COMM_ID, which rank 0 hosts, is number 0. */
struct id {
    char magic[sizeof magic];
    uint64_t number;
    struct card host;
};
_Static_assert(sizeof(struct id) <= sizeof(ncclUniqueId), "an id holds all that a rank needs");

struct request {
    int count, device;
};

struct meeting {
    LIST_ENTRY(meeting) next;
    uint64_t number;
    int count, arrived;
    struct farewell refusal; /* once it has failed */
    struct guest {
        struct link *link;
        struct seat seat;
    } guests[];
};

static LIST_HEAD(, meeting) meetings;
static uint64_t last_number;

void meeting_forget_all(void)
{
    LIST_INIT(&meetings);
}

/* ---- A rank's side ---- */

/* Every rank must arrive at the same key with no word between them. This is FNV-1a. */
static struct key key_of_address(const char *address)
{
    struct key key = {{0xcbf29ce484222325, 0}};
    memcpy(&key.words[1], magic, sizeof magic);
    for (; *address; address++)
        key.words[0] = (key.words[0] ^ (unsigned char)*address) * 0x100000001b3;
    return key;
}

ncclResult_t meeting_make_id(ncclUniqueId *id, enum audience audience)
{
    struct id made = {0};
    const char *fixed = audience == ANY_PROCESS ? getenv("NCCL_COMM_ID") : NULL;
    if (fixed && *fixed) {
        const char *port = strrchr(fixed, ':');
        long number = port && port != fixed ? strtol(port + 1, NULL, 10) : 0;
        if (number <= 0 || number > UINT16_MAX || strlen(fixed) >= ADDRESS_SIZE)
            return status_report(ncclInvalidArgument, "NCCL_COMM_ID must be HOST:PORT, not %s",
                                 fixed);
        made.host.key = key_of_address(fixed);
        snprintf(made.host.address, ADDRESS_SIZE, "%s", fixed);
    } else {
        if (audience == ANY_PROCESS)
            RETURN_ON_FAILURE(post_open(false));
        made = (struct id){.number = ++last_number, .host = *post_own_card()};
    }
    memcpy(made.magic, magic, sizeof magic);
    memcpy(id, &made, sizeof made);
    return ncclSuccess;
}

static ncclResult_t prepare_to_reach(const struct id *id, int rank)
{
    const char *address = id->host.address;
    if (!*address)
        return status_report(ncclSystemError, "the process that made this ncclUniqueId cannot be "
                                              "reached, since it lacks NNG; install libnng1");
    RETURN_ON_FAILURE(post_open(true));
    if (!id->number)
        return rank == 0 ? post_open_alias(&id->host) : ncclSuccess;
    if (!address_is_loopback(address) && address_is_loopback(post_own_card()->address))
        return status_report(ncclInvalidUsage,
                             "this rank listens only on loopback, but the ncclUniqueId is from %s; "
                             "set NCCL_SOCKET_IFNAME for every rank",
                             address);
    return ncclSuccess;
}

ncclResult_t meeting_join(const ncclUniqueId *id, const struct comm *comm, struct link **host)
{
    struct id given;
    memcpy(&given, id, sizeof given);
    given.host.address[ADDRESS_SIZE - 1] = '\0';
    if (memcmp(given.magic, magic, sizeof magic) != 0)
        return status_report(ncclInvalidArgument, "the ncclUniqueId does not come from "
                                                  "ncclGetUniqueId under this release of hostwarp");
    if (!post_is_own(&given.host.key))
        RETURN_ON_FAILURE(prepare_to_reach(&given, comm->rank));
    struct request request = {comm->count, comm->device};
    struct mail *mail = mail_create(MAIL_JOIN, &request, sizeof request);
    if (!mail || !(*host = post_link(&given.host, !given.number))) {
        free(mail);
        return status_out_of_memory();
    }
    mail->envelope.to_box = given.number;
    mail->envelope.from_box = comm->box;
    mail->envelope.from_rank = comm->rank;
    post_send(*host, mail);
    return ncclSuccess;
}

/* ---- The host's side ---- */

/* The envelope's number says whether the data are the seats or a farewell. */
static void answer(const struct guest *guest, bool is_refusal, const void *data, size_t size)
{
    struct mail *mail = mail_create(MAIL_ROSTER, data, size);
    if (mail) {
        mail->envelope.to_box = guest->seat.box;
        mail->envelope.number = is_refusal;
    }
    post_send(guest->link, mail);
}

static void forget(struct meeting *meeting)
{
    LIST_REMOVE(meeting, next);
    free(meeting);
}

/* The meeting stays, to turn away those who come later. Number 0 is used again, so it starts anew.
 */
static void break_up(struct meeting *meeting)
{
    for (int i = 0; i < meeting->count; i++) {
        struct guest guest = meeting->guests[i];
        meeting->guests[i].link = NULL;
        if (guest.link)
            answer(&guest, true, &meeting->refusal, sizeof meeting->refusal);
    }
    if (!meeting->number)
        forget(meeting);
}

static void conclude(struct meeting *meeting)
{
    size_t size = (size_t)meeting->count * sizeof(struct seat);
    struct seat *roster = malloc(size);
    if (!roster) {
        meeting->refusal = (struct farewell){ncclSystemError, .why = "out of host memory"};
        break_up(meeting);
        return;
    }
    LIST_REMOVE(meeting, next);
    for (int i = 0; i < meeting->count; i++)
        roster[i] = meeting->guests[i].seat;
    for (int i = 0; i < meeting->count; i++)
        answer(&meeting->guests[i], false, roster, size);
    free(roster);
    free(meeting);
}

static struct meeting *find_or_start(uint64_t number, int count)
{
    struct meeting *meeting = NULL;
    LIST_FOREACH(meeting, &meetings, next)
    {
        if (meeting->number == number)
            return meeting;
    }
    if ((meeting = calloc(1, sizeof *meeting + (size_t)count * sizeof(struct guest)))) {
        meeting->number = number;
        meeting->count = count;
        LIST_INSERT_HEAD(&meetings, meeting, next);
    }
    return meeting;
}

void meeting_admit(struct link *sender, const struct mail *request)
{
    const struct envelope *envelope = &request->envelope;
    const struct request *asked = (const void *)request->data;
    int rank = envelope->from_rank;
    if (request->size != sizeof *asked || rank < 0 || rank >= asked->count ||
        asked->count > RANK_LIMIT)
        return;
    struct meeting *meeting = find_or_start(envelope->to_box, asked->count);
    if (!meeting) {
        post_send(sender, NULL);
        return;
    }
    struct guest guest = {sender, {envelope->from, envelope->from_box, asked->device}};
    struct farewell *refusal = &meeting->refusal;
    if (!refusal->status && asked->count == meeting->count && !meeting->guests[rank].link) {
        meeting->guests[rank] = guest;
        if (++meeting->arrived == meeting->count)
            conclude(meeting);
        return;
    }
    if (!refusal->status && asked->count != meeting->count)
        snprintf(refusal->why, REASON_SIZE, "rank %d counts %d ranks, where another counts %d",
                 rank, asked->count, meeting->count);
    else if (!refusal->status)
        snprintf(refusal->why, REASON_SIZE, "two callers claim to be rank %d", rank);
    refusal->status = refusal->status ?: ncclInvalidUsage;
    answer(&guest, true, refusal, sizeof *refusal);
    break_up(meeting);
}

void meeting_lose(const struct link *link)
{
    for (struct meeting *meeting = LIST_FIRST(&meetings), *later; meeting; meeting = later) {
        later = LIST_NEXT(meeting, next);
        int rank = 0;
        while (rank < meeting->count && meeting->guests[rank].link != link)
            rank++;
        if (rank == meeting->count || meeting->refusal.status)
            continue;
        meeting->refusal.status = ncclRemoteError;
        snprintf(meeting->refusal.why, REASON_SIZE, "rank %d at %s is lost: %s", rank,
                 link->card.address, link->loss);
        break_up(meeting);
    }
}
