/* What the stand-ins for NVIDIA's libraries need of libhostwarp.so beyond CUDA's own API. Their
 * work is host code, yet takes its turn in a stream and is watched by the tools as a kernel is.
 * Errors are values of cudaError_t. None of these calls sets the thread's last error. */
#ifndef HOSTWARP_INCLUDE_LIBRARY_SUPPORT_H
#define HOSTWARP_INCLUDE_LIBRARY_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

/* One call of a library's routine. Embed it in the description of the work. */
struct library_call {
    const char *name; /* of the routine; it must stay for good */
    /* Returns what is to be the context's sticky error, or 0. It must leave the description as it
     * is, since a graph runs it many times, even at once. */
    int (*run)(const struct library_call *call);
    /* Called when no stream or graph holds the call any more. Neither function may call CUDA. */
    void (*destroy)(struct library_call *call);
    /* It waits for another stream or process, so it gets a thread of its own and no worker. */
    bool waits;
    unsigned references; /* the runtime's */
};

enum library_access {
    LIBRARY_READS = 1,
    LIBRARY_WRITES = 2,
    /* Only some of the elements are used, and it is not said which. So `check` reports no race,
     * and an uninitialized read only if nothing there has a value. */
    LIBRARY_IN_PART = 4,
    /* It may lie in the program's own memory, which a kernel could not reach. */
    LIBRARY_ON_HOST = 8,
    /* What is read need have no value, as when it is only copied. */
    LIBRARY_MAY_BE_UNSET = 16,
    /* A framework has chosen to read it, so it needs a value only if a user's kernel has had it. */
    LIBRARY_BY_FRAMEWORK = 32,
};

/* `count` stretches of `width` bytes, which start `pitch` bytes apart. */
struct library_operand {
    const char *name;
    const void *address;
    size_t width, count, pitch;
    size_t element_size, alignment;
    unsigned access; /* enum library_access. With neither of the first two, it need only exist. */
};

#pragma GCC visibility push(default)

/* Queues the call in the cudaStream_t, or adds it to the graph that captures the stream. The call
 * is taken over even if this fails. */
int hostwarp_private_submit(void *stream, struct library_call *call);

/* A call that its own thread runs, between these two. The first waits until the stream gets there,
 * and the second follows only if it has returned 0. No CUDA call between them may wait for the
 * stream. `fault` is as the result of `run`. */
int hostwarp_private_begin(void *stream, const char *name);
void hostwarp_private_end(int fault);

/* ---- For a call that is running. Outside one, they act as on a device with one worker. ---- */

/* Names memory that the call is about to use. Returns 0 if a kernel could use it, and otherwise
 * says why not and returns the fault that a GPU would raise. */
int hostwarp_private_access(const char *routine, const struct library_operand *operand);
/* Whether `check` follows the operands, so that it pays to name them exactly. */
bool hostwarp_private_is_checked(void);
/* Tells `check` that an operand holds what the routine cannot take, such as a wild index. */
void hostwarp_private_report(const char *kind, const char *message);

/* Runs pieces 0 to `count` - 1, on this thread and on the workers that are free. */
void hostwarp_private_share(size_t count, void (*run)(void *data, size_t piece), void *data);
/* For code that has threads of its own: the workers stand back until the call ends. */
void hostwarp_private_take_workers(void);

/* ---- At any time ---- */

unsigned hostwarp_private_worker_count(void);
/* The id of the card that the device has, or would have if it started now. */
const char *hostwarp_private_card(void);
/* Replaces the calling thread's last error, and returns what it was. */
int hostwarp_private_swap_error(int error);
/* The calling thread's context, or NULL if it can have none. The pointer stays valid for good. */
struct emu_context *hostwarp_private_context(void);
/* Waits for the context's work as cudaFree does, which leaves a stream capture intact. */
void hostwarp_private_wait(struct emu_context *context);

#pragma GCC visibility pop

#endif
