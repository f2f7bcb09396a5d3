/* One rank's communicator. Everything here needs the lock, unless it says otherwise. */
#ifndef HOSTWARP_LIBS_NCCL_COMM_H
#define HOSTWARP_LIBS_NCCL_COMM_H

#include "libs/nccl/post.h"

#define MISMATCH_FINDING "collective-mismatch"

/* Why a rank will do no more work. Its status is ncclSuccess if the program has chosen that. */
struct farewell {
    ncclResult_t status;
    bool is_mismatch; /* it is to blame on the calls of whoever still waits */
    bool is_final;    /* the rank will not split or shrink either */
    char why[REASON_SIZE];
};

struct peer {
    struct link *link;
    uint64_t box;
    struct mail_queue inboxes[INBOX_COUNT];
    struct mail *farewell, *stall;
    uint64_t unconsumed;     /* how much of our sends it has yet to receive */
    uint64_t sent, received; /* pieces and credits */
    uint64_t receipt;        /* the one that comm_settle waits for */
    const struct signature *awaited_by;
};

union scalar {
    uint64_t bits;
    double aligned;
};

/* A sum whose terms each rank first multiplies by a scalar of its own. */
struct premul {
    bool exists;
    enum data_type type;
    union scalar value;
    const void *on_device; /* if it is read when the work is due */
};

/* A buffer or a window. Device memory is the host's, so there is nothing to prepare. */
struct registration {
    LIST_ENTRY(registration) next;
    void *address;
};

struct comm {
    LIST_ENTRY(comm) next;
    uint64_t box;
    unsigned references;
    int rank, count, capacity, device;
    bool is_blocking;

    unsigned jobs;       /* those that threads of ours have yet to finish */
    ncclResult_t status; /* the asynchronous error */
    struct farewell end; /* once it is stopped */
    bool is_formed, is_finalized, is_revoked, is_suspended, is_stopped;
    bool is_noticed;  /* the program has been given the error */
    bool is_released; /* failed work no longer holds up its stream */
    bool is_running;  /* a batch is at work on it */
    bool has_mentioned_wait;

    struct mail *roster;
    uint64_t offers; /* how many communicators have been derived from it */
    struct premul *premuls;
    int premul_count;
    LIST_HEAD(, registration) registrations;

    /* These belong to the thread that makes calls on the communicator, and need no lock. */
    struct emu_context *context;
    cudaEvent_t joint, last_queued, last_captured;
    unsigned long long capture; /* the id of the last one, or 0 */
    uint64_t sorted_in;         /* the pass over a group that has set the next */
    bool is_in_batch;
    long own_sends; /* less its receives from itself, in the group that is ending */

    struct peer peers[];
};

/* With room for that many ranks, and one reference. NULL if memory ran out. */
struct comm *comm_create(int capacity, int device, bool is_blocking);
void comm_release(struct comm *comm);
/* The program's handle is no longer valid. This drops its reference. */
void comm_retire(struct comm *comm);

enum comm_need { EXISTING, FORMED, WORKING };
/* Whether a call may use the program's handle. This takes the lock itself. */
ncclResult_t comm_check(const char *function, struct comm *comm, enum comm_need need);

void comm_send(struct comm *comm, int rank, struct mail *mail);
/* Waits until the mail so far has arrived, or the communicator is stopped. A process may end as
 * soon as its stream is done, and must not take mail with it. */
void comm_settle(struct comm *comm);

/* Ends the work, and tells the other ranks. A failure is also printed. */
void comm_stop(struct comm *comm, const struct farewell *farewell);
void comm_fail(struct comm *comm, ncclResult_t status, bool is_mismatch, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Stops it at the program's wish. `deed` is such as "has aborted the communicator". */
void comm_leave(struct comm *comm, struct farewell farewell, const char *deed);

/* Gives the farewell a moment to arrive, since it says more than the end of the process would. */
void comm_see_off(const struct comm *comm);

/* The handlers of `exit` may still communicate, but must not hold the process up for long. */
bool comm_is_exiting(void);

/* For the post. */
void comm_deliver(struct link *sender, struct mail *mail);
void comm_forget_all(void);

static inline const struct farewell *peer_farewell(const struct peer *peer)
{
    return peer->farewell ? (const void *)peer->farewell->data : NULL;
}

#endif
