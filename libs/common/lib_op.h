/* A library call's work, which takes its turn in a stream as a kernel does. Device memory is the
 * host's here, so the work reads and writes it in place, after naming it to lib_op_may_access.
 * Work that fails leaves a sticky error. */
#ifndef HOSTWARP_LIBS_COMMON_LIB_OP_H
#define HOSTWARP_LIBS_COMMON_LIB_OP_H

#include "include/library_support.h"
#include "libs/common/number.h"
#include "libs/common/runtime.h"

#include <stdbool.h>

/* The first member of a call's description. */
struct lib_op {
    const char *name; /* of the library's function; it must stay for good */
    /* Must leave the operation as it is: a graph runs it many times, even at once. False after a
     * fault, or else if memory ran out. Neither this nor the next may call the runtime. */
    bool (*run)(const struct lib_op *op);
    void (*release)(struct lib_op *op); /* optional: frees what `op` holds, but not `op` itself */
    cudaStream_t stream;
    cudaGraph_t graph; /* the one that is capturing the stream, if any */
    bool on_host;      /* its operands may lie in the program's own memory */
    bool waits;        /* for another stream or process, so it must not hold up a worker */
};

/* Fills in the stream and the graph. False if the stream cannot take work. */
bool lib_op_choose_stream(struct lib_op *op, cudaStream_t stream);

/* Queues a copy of the operation, or adds one to the graph. What the operation holds is taken over
 * even if this fails. */
bool lib_op_submit_copy(struct lib_op *original, size_t size);
/* For a call that returns a result to the host: runs the operation on this thread, when its stream
 * gets there. It stays the caller's, and `run` may write to what it points at. A capture fails. */
bool lib_op_run_in_turn(const struct lib_op *op);
/* The same, and a failure leaves no sticky error. */
bool lib_op_try_in_turn(const struct lib_op *op);
/* Runs it at once and in no stream, as the program's own code. */
bool lib_op_run(const struct lib_op *op);

/* ---- For an operation that is running ---- */

/* The values are those of cudaError_t. */
enum lib_op_fault {
    FAULT_NONE = 0,
    FAULT_UNLOADING = 4,
    FAULT_ILLEGAL_ADDRESS = 700,
    FAULT_MISALIGNED = 716,
    FAULT_LAUNCH_FAILURE = 719,
    FAULT_OUT_OF_MEMORY = FAULT_LAUNCH_FAILURE,
};

/* Makes the operation of this thread fail, whatever it returns. Always false. */
bool lib_op_fail(enum lib_op_fault fault);
/* The same for an operand that holds a wild index, which it explains to the user and to `check`. */
bool lib_op_fail_out_of_bounds(const struct lib_op *op, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `check` takes these at their word: what READS must have a value, and what WRITES gets one. */
enum access {
    EXISTS = 0, /* for a range whose elements are named later */
    READS = LIBRARY_READS,
    WRITES = LIBRARY_WRITES,
    UPDATES = READS | WRITES,
    IN_PART = LIBRARY_IN_PART,
    READS_IN_PART = READS | IN_PART,
    WRITES_IN_PART = WRITES | IN_PART,
    UPDATES_IN_PART = UPDATES | IN_PART,
};

/* Name all memory to these before using it: `check` hides the rest from the host. If a kernel could
 * not access the elements, they say why and fail the operation. They are asked when the work is
 * due, since earlier work may allocate the memory or write the pointer. */
bool lib_op_may_access(const struct lib_op *op, const char *what, const void *address, size_t count,
                       size_t element_size, enum access access);
bool lib_op_may_access_matrix(const struct lib_op *op, const char *what,
                              const struct matrix *matrix, enum access access);
/* All of the matrix must exist, but only the triangle is used, with or without its diagonal. */
bool lib_op_may_access_part(const struct lib_op *op, const char *what, const struct matrix *matrix,
                            enum matrix_part part, bool has_diagonal, enum access access);

/* Runs pieces 0 to `count` - 1 on this thread and the free workers, and returns whether all have
 * succeeded. A piece is as `run`, and should take some tens of microseconds or more. So that
 * results do not depend on the machine, do not let them depend on hostwarp_private_worker_count. */
bool lib_op_share(size_t count, bool (*piece)(const void *data, size_t index), const void *data);
/* Precedes code that uses threads of its own, at most hostwarp_private_worker_count of them. Unless
 * the operands that have been named are small, the workers stand back until the operation ends. */
void lib_op_take_workers(void);

#endif
