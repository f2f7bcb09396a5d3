/* A library call's work, which takes its turn in a stream as a host function. Device memory is the
 * host's here, so the work reads and writes it in place. Work that fails leaves a sticky error, as
 * a kernel does. */
#ifndef HOSTWARP_LIBS_COMMON_LIB_OP_H
#define HOSTWARP_LIBS_COMMON_LIB_OP_H

#include "libs/common/number.h"
#include "libs/common/runtime.h"

#include <stdbool.h>

/* The first member of a call's description. */
struct lib_op {
    const char *name; /* of the library's function */
    /* Must leave the operation as it is: a graph runs it many times, even at once. It may not call
     * the runtime. False after a fault, or else if memory ran out. */
    bool (*run)(const struct lib_op *op);
    void (*release)(struct lib_op *op); /* optional: frees what `op` holds, but not `op` itself */
    cudaStream_t stream;
    cudaGraph_t graph; /* the one that is capturing the stream, if any */
    bool on_host;      /* its operands may lie in the program's own memory */
};

/* Fills in the stream and the graph. False if the stream cannot take work. */
bool lib_op_choose_stream(struct lib_op *op, cudaStream_t stream);

/* Queues a copy of the operation, or adds one to the graph. What the operation holds is taken over
 * even if this fails. */
bool lib_op_submit_copy(struct lib_op *original, size_t size);
/* Runs the operation on this thread once the stream is idle. It stays the caller's. */
bool lib_op_run_in_turn(const struct lib_op *op);
/* The same at once, and a failure leaves no sticky error. */
bool lib_op_run(const struct lib_op *op);

/* ---- For an operation that is running ---- */

/* The values are those of cudaError_t. */
enum lib_op_fault {
    FAULT_NONE = 0,
    FAULT_UNLOADING = 4,
    FAULT_ILLEGAL_ADDRESS = 700,
    FAULT_MISALIGNED = 716,
    FAULT_OUT_OF_MEMORY = 719, /* cudaErrorLaunchFailure */
};

/* Makes the operation of this thread fail, whatever it returns. Always false. */
bool lib_op_fail(enum lib_op_fault fault);

enum access { READS = 1, WRITES = 2, UPDATES = READS | WRITES };

/* Whether a kernel could access the elements. If not, these say why and fail the operation: a GPU
 * would fault, and we would crash or overwrite the program's own memory. They are asked when the
 * work is due, since earlier work may allocate the memory or write the pointer. */
bool lib_op_may_access(const struct lib_op *op, const char *what, const void *address, size_t count,
                       size_t element_size, enum access access);
bool lib_op_may_access_matrix(const struct lib_op *op, const char *what,
                              const struct matrix *matrix, enum access access);

#endif
