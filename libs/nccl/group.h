/* The calling thread's group. A call outside one is a group of its own. These are called
 * without the lock. */
#ifndef HOSTWARP_LIBS_NCCL_GROUP_H
#define HOSTWARP_LIBS_NCCL_GROUP_H

#include "libs/nccl/call.h"

/* The second half of making or ending a communicator, which waits for other ranks or for work. The
 * first halves of a group's calls all come before these, so one thread can serve several ranks. */
struct job {
    ncclResult_t (*finish)(struct job *job); /* called with the lock */
    /* Either may be NULL. The job holds a reference to each. */
    struct comm *comm, *parent;
    bool is_blocking;
    struct comm **handle; /* the program's, to be cleared if a blocking job fails to make it */
    struct link *host;    /* of the meeting */
    uint64_t offer;       /* its number among the parent's */
    int color;
    bool *is_excluded; /* for each of the parent's ranks, or NULL; the job frees it */
    struct job *next;
};

void group_start(void);
/* `status` is that of the call which has started the group. A failure spoils any outer group. */
ncclResult_t group_end(ncclResult_t status);

/* Each copies its argument. A job that cannot be added is finished at once. */
ncclResult_t group_add_call(const struct call *call);
ncclResult_t group_add_job(const struct job *job);

#endif
