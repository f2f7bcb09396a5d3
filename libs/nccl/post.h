/* Mail between ranks, which is the same within a process and between processes.
 *
 * Each process has a random key, and takes only mail that bears it. The key travels in the
 * ncclUniqueId and in mail, so a stranger does not learn it by connecting.
 *
 * One lock guards all of the stand-in's shared state, and everything here but the first two groups
 * needs it. The runtime must not be called under it, since the runtime releases operations under
 * its own lock. */
#ifndef HOSTWARP_LIBS_NCCL_POST_H
#define HOSTWARP_LIBS_NCCL_POST_H

#include "libs/nccl/address.h"
#include "libs/nccl/signature.h"
#include "libs/nccl/status.h"
#include "libs/nccl/wire.h"

#include <pthread.h>
#include <sys/queue.h>

void post_lock(void);
void post_unlock(void);

struct key {
    uint64_t words[2];
};

/* How to reach a process. The address is empty if it does not listen. */
struct card {
    struct key key;
    char address[ADDRESS_SIZE];
};

enum mail_kind {
    /* These wait in a communicator's inboxes, one of each kind for each peer. */
    MAIL_PIECE_OF_COLLECTIVE,
    MAIL_PIECE_OF_SEND,
    MAIL_OFFER, /* towards a new communicator */
    INBOX_COUNT,
    /* A communicator acts on these as they come. */
    MAIL_CREDIT = INBOX_COUNT,
    MAIL_STALL,
    MAIL_FAREWELL,
    MAIL_ROSTER,
    /* These are for the process. */
    MAIL_JOIN,
    MAIL_HEARTBEAT,
    MAIL_PING,
    MAIL_RECEIPT,
};

/* A box is the number of a communicator or of a meeting in its process. */
struct envelope {
    struct key to;
    struct card from;
    uint64_t to_box, from_box;
    int to_rank, from_rank;
    uint64_t kind, number;
    struct signature signature;
};

enum { MAIL_DATA_LIMIT = WIRE_MESSAGE_LIMIT / 2 };

struct mail {
    STAILQ_ENTRY(mail) next;
    size_t size; /* of the data */
    struct envelope envelope;
    char data[];
};
STAILQ_HEAD(mail_queue, mail);

/* NULL if memory ran out. `data` may be NULL, and the caller then fills it in. */
struct mail *mail_create(enum mail_kind kind, const void *data, size_t size);
struct mail *mail_take(struct mail_queue *queue);
void mail_drop_all(struct mail_queue *queue);

/* The way to a process, perhaps this one. It stays valid for good. */
struct link {
    struct outlet outlet;
    struct card card;
    LIST_ENTRY(link) next;
    struct mail_queue queue;
    pthread_cond_t has_mail;
    const char *loss; /* why it has ended */
    uint64_t heard;   /* by post_clock */
    uint64_t pings, receipts;
    bool is_patient, has_unconfirmed;
};

const struct card *post_own_card(void);
bool post_is_own(const struct key *key);
/* Starts to listen. If it is not `needed`, a lack of NNG is no failure. */
ncclResult_t post_open(bool needed);
/* Also listens at this address, for mail that bears its key. */
ncclResult_t post_open_alias(const struct card *alias);

/* NULL if memory ran out. A patient link dials until somebody listens. */
struct link *post_link(const struct card *card, bool is_patient);
/* Takes the mail over and never blocks. NULL, for mail that could not be made, ends the link. */
void post_send(struct link *link, struct mail *mail);
/* NULL, or why nothing more can be expected from that process. */
const char *post_absence(const struct link *link);

/* All mail so far has arrived once the link's receipts reach the result. */
uint64_t post_ask_for_receipt(struct link *link);

/* Waits for post_wake, which each delivery calls, or for the clock's next tick. */
void post_wait(void);
void post_wake(void);
/* Counts the seconds for which this process has been waiting or linked, and not suspended. */
uint64_t post_clock(void);
/* Since another process last computed, or also this one. */
uint64_t post_idle_seconds(bool with_own);

#endif
