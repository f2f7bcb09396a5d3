/* How ranks find each other. An ncclUniqueId names a meeting in the process that made it. Each rank
 * joins there, and when all have come, each gets the roster. Everything here needs the lock. */
#ifndef HOSTWARP_LIBS_NCCL_MEETING_H
#define HOSTWARP_LIBS_NCCL_MEETING_H

#include "libs/nccl/post.h"

struct comm;

/* An entry of the roster. */
struct seat {
    struct card card;
    uint64_t box;
    int64_t device;
};

enum { RANK_LIMIT = MAIL_DATA_LIMIT / sizeof(struct seat) };

enum audience { THIS_PROCESS, ANY_PROCESS };
ncclResult_t meeting_make_id(ncclUniqueId *id, enum audience audience);
/* Asks for the roster, and gives the way to the process that will send it. */
ncclResult_t meeting_join(const ncclUniqueId *id, const struct comm *comm, struct link **host);

/* For the post. */
void meeting_admit(struct link *sender, const struct mail *request);
void meeting_lose(const struct link *link);
void meeting_forget_all(void);

#endif
