/* A library call's work, which takes its turn in a stream as a host function. Device memory is the
 * host's here, so the work reads and writes it in place. Work that fails leaves a sticky error, as
 * a kernel does. */
#ifndef HOSTWARP_LIBS_COMMON_JOB_H
#define HOSTWARP_LIBS_COMMON_JOB_H

#include "libs/common/number.h"
#include "libs/common/runtime.h"

#include <stdbool.h>

/* The first member of a call's description. */
struct job {
    const char *name; /* of the library's function */
    /* Must leave the job as it is: a graph runs it many times, even at once. It may not call the
     * runtime. False after a fault, or else if memory ran out. */
    bool (*run)(const struct job *job);
    void (*release)(struct job *job); /* optional: gives up what the job holds, but not the job */
    cudaStream_t stream;
    cudaGraph_t graph; /* the one that is capturing the stream, if any */
    bool on_host;      /* its operands may lie in the program's own memory */
};

/* Fills in the stream and the graph. False if the stream cannot take work. */
bool job_choose_stream(struct job *job, cudaStream_t stream);

/* Queues a copy of the job, or adds one to the graph. What the job holds is taken over even if this
 * fails. */
bool job_submit_copy(struct job *original, size_t size);
/* Runs the job on this thread once the stream is idle. It stays the caller's. */
bool job_run_in_turn(const struct job *job);
/* The same at once, and a failure leaves no sticky error. */
bool job_run(const struct job *job);

/* ---- For a job that is running ---- */

/* The values are those of cudaError_t. */
enum job_fault {
    FAULT_NONE = 0,
    FAULT_UNLOADING = 4,
    FAULT_ILLEGAL_ADDRESS = 700,
    FAULT_MISALIGNED = 716,
    FAULT_OUT_OF_MEMORY = 719, /* cudaErrorLaunchFailure */
};

/* Makes the job of this thread fail, whatever it returns. Always false. */
bool job_fail(enum job_fault fault);

enum access { READS = 1, WRITES = 2, UPDATES = READS | WRITES };

/* Whether a kernel could access the elements. If not, these say why and fail the job: a GPU would
 * fault, and we would crash or overwrite the program's own memory. They are asked when the work is
 * due, since earlier work may allocate the memory or write the pointer. */
bool job_may_access(const struct job *job, const char *what, const void *address, size_t count,
                    size_t element_size, enum access access);
bool job_may_access_matrix(const struct job *job, const char *what, const struct matrix *matrix,
                           enum access access);

#endif
