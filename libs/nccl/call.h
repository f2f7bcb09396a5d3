/* A collective, a send or a receive, on its way from the caller through a group to a stream. */
#ifndef HOSTWARP_LIBS_NCCL_CALL_H
#define HOSTWARP_LIBS_NCCL_CALL_H

#include "libs/common/lib_op.h"
#include "libs/nccl/comm.h"
#include "libs/nccl/reduce.h"

struct call {
    const char *name;
    struct signature signature;
    const char *source;
    char *target;
    struct comm *comm; /* of which it holds a reference, once it is in a group */
    cudaStream_t stream;
    struct premul premul;
    cudaEvent_t launched; /* optional: recorded just before the work */
    size_t place;         /* in its group */
};

/* The size of the caller's buffer on that side of its pattern. */
static inline size_t call_bytes(const struct call *call, unsigned side)
{
    const struct signature *signature = &call->signature;
    size_t blocks = side & IN_BLOCKS ? (size_t)call->comm->count : 1;
    return takes_part(side, signature, call->comm->rank)
               ? blocks * signature->count * elements[signature->type].size
               : 0;
}

/* ---- launch.c, without the lock ---- */

/* Queues a group's calls, which it reorders. Their references stay the caller's. */
ncclResult_t launch_calls(struct call *calls, size_t count);
/* Waits for all that has been queued for the communicator. */
void launch_wait(struct comm *comm);
void launch_drop_events(struct comm *comm);

/* ---- batch.c, without the lock ---- */

/* Queues calls that make progress together as one operation, in the stream that `op` has chosen. */
bool batch_submit(const struct lib_op *op, const struct call *calls, size_t count);

/* ---- lane.c ---- */

/* Calls of a batch that follow each other: a communicator's collectives, or its sends to one peer,
 * or its receives from one. */
struct lane {
    const struct call *call, *end;
    size_t done;       /* elements of the first call */
    bool has_sent;     /* its part of the collective's round */
    bool is_gathering; /* in the second round of a sliced ncclAllReduce */
};

/* Moves one piece, for which it unlocks. Or else it keeps the lock throughout, marks the peers that
 * it awaits, and returns false. A failure stops the communicator. */
bool lane_step(struct lane *lane);

/* ---- stall.c ---- */

/* A batch's time without progress. */
struct stall {
    uint64_t start; /* by post_clock */
    bool is_told;
};

/* For a communicator whose lanes all wait. Stops it if the marked peers will never answer. */
void stall_examine(struct comm *comm, struct stall *stall);

#endif
