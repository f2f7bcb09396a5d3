/* What the ways to make a communicator share. */
#ifndef HOSTWARP_LIBS_NCCL_CREATE_H
#define HOSTWARP_LIBS_NCCL_CREATE_H

#include "libs/nccl/group.h"

/* Sets `is_blocking` if the configuration or the environment has a say. `config` may be NULL. */
ncclResult_t create_read_config(const char *function, const struct comm_config *config,
                                bool *is_blocking);

struct entrant {
    const char *function;
    int count, rank, device;
    bool is_blocking;
};
/* Adds the job of joining the id's meeting to the group. It is called without the lock. */
ncclResult_t create_by_meeting(struct comm **handle, const ncclUniqueId *id,
                               struct entrant entrant);
/* The same as a whole call, which fills in the entrant's device and whether it blocks. */
ncclResult_t create_on_current_device(struct comm **handle, const ncclUniqueId *id,
                                      struct entrant entrant, const struct comm_config *config);

/* The end of a job whose communicator has its peers by now, or else is stopped. */
ncclResult_t create_conclude(struct job *job);

#endif
