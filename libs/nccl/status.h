/* How a call fails, and how long a wait may last. */
#ifndef HOSTWARP_LIBS_NCCL_STATUS_H
#define HOSTWARP_LIBS_NCCL_STATUS_H

#include "libs/nccl/abi.h"

enum { REASON_SIZE = 384 };

/* Each keeps the text for ncclGetLastError, and returns `status`. A refusal is for a bad argument,
 * and is printed only under HOSTWARP_DEBUG=api. A report is always printed. */
ncclResult_t status_refuse(ncclResult_t status, const char *function, const char *reason);
ncclResult_t status_report(ncclResult_t status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define BAD_ARGUMENT(reason) status_refuse(ncclInvalidArgument, __func__, reason)
ncclResult_t status_out_of_memory(void);

#define RETURN_ON_FAILURE(expression)        \
    do {                                     \
        ncclResult_t failure = (expression); \
        if (failure != ncclSuccess)          \
            return failure;                  \
    } while (0)

#define TIMEOUT_VARIABLE "HOSTWARP_NCCL_TIMEOUT"

/* The seconds that each may last by default. */
enum patience {
    FOR_EXIT = 5,     /* a wait in a process that is exiting */
    FOR_NOTICE = 10,  /* a failure that the program has not asked about */
    FOR_ABORT = 120,  /* one that it knows of; PyTorch first writes out its records */
    FOR_SILENCE = 60, /* a process that sends no heartbeat */
    FOR_IDLERS = 600, /* a wait during which no other rank computes */
    FOR_JOINING = 1800,
};

/* Whether TIMEOUT_VARIABLE replaces those. */
bool status_has_timeout(void);
bool status_is_overdue(uint64_t seconds, enum patience patience);

#endif
