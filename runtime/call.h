/* What happens around every API call: the lock, the context, the trace and the last error. */
#ifndef HOSTWARP_RUNTIME_CALL_H
#define HOSTWARP_RUNTIME_CALL_H

#include "emu/device/status.h"
#include "include/cuda_types.h"
#include "runtime/exports.h"

#include <stdatomic.h>

/* What a row's wrapper does before it calls the implementation. A row may combine them. */
enum call_rule {
    ANYTIME = 0,
    /* Finds the devices, and fails if there are none. */
    DEVICES = 1 << 0,
    /* Also finds or starts the thread's context, and fails if a kernel has faulted there. */
    CONTEXT = DEVICES | 1 << 1,
    /* The result does not become the thread's last error. */
    UNRECORDED = 1 << 2,
    /* With DEVICES: a stream capture forbids it, unless the capture modes say otherwise. */
    UNSAFE = 1 << 3,
    /* In the driver API: as CONTEXT, for a call whose handles name their own context, so that none
     * need be current. */
    BY_HANDLE = CONTEXT | 1 << 4,
};

/* Joins the caller's ABI in the `origin` of a call that came through a _ptsz or _ptds twin. */
enum { ORIGIN_PER_THREAD = 1 << 8 };
/* The same for a call that runtime/activity.h has told a profiler of. */
enum { ORIGIN_ANNOUNCED = 1 << 9 };

struct call {
    const char *name;
    struct emu_context *context; /* under the rule CONTEXT; it outlives the call */
    enum abi abi;                /* the caller's: exactly one */
    enum call_rule rules;
    bool per_thread; /* stream 0 is the thread's own stream, not the legacy one */
    bool traced, announced, from_driver;
    bool locked_out; /* it comes from a signal handler that has interrupted the lock's holder */
    bool borrows_context; /* under BY_HANDLE: none is current, and `context` is some other */
};

enum trace_kind { TRACE_SIGNED, TRACE_UNSIGNED, TRACE_POINTER, TRACE_STRING, TRACE_STRUCT };
#define TRACE_KIND(value)                                                                      \
    _Generic(value,                                                                            \
        const char *: TRACE_STRING,                                                            \
        int: TRACE_SIGNED,                                                                     \
        default: __builtin_classify_type(value) == __builtin_classify_type(0) ? TRACE_UNSIGNED \
        : __builtin_classify_type(value) == __builtin_classify_type("")       ? TRACE_POINTER  \
                                                                              : TRACE_STRUCT)

/* What a pointer to one of these types holds after the call is shown in its place. */
#define TRACE_RESULT(value)                                                 \
    _Generic(value,                                                         \
        int *: (struct trace_type){sizeof(int), TRACE_SIGNED},              \
        unsigned *: (struct trace_type){sizeof(int), TRACE_UNSIGNED},       \
        size_t *: (struct trace_type){sizeof(size_t), TRACE_UNSIGNED},      \
        void **: (struct trace_type){sizeof(void *), TRACE_POINTER},        \
        cudaStream_t *: (struct trace_type){sizeof(void *), TRACE_POINTER}, \
        cudaEvent_t *: (struct trace_type){sizeof(void *), TRACE_POINTER},  \
        default: (struct trace_type){0})

struct trace_type {
    unsigned size;
    enum trace_kind kind;
};

struct trace_argument {
    const char *name; /* NULL ends a list */
    const void *value;
    unsigned size;
    enum trace_kind kind;
    struct trace_type result;
};

#define TRACED(type, name) {#name, &name, sizeof(type), TRACE_KIND(name), TRACE_RESULT(name)}

struct thread_state {
    cudaError_t last_error;
    struct emu_context *context; /* the current one, or NULL; it may have been destroyed */
    int device;
    unsigned calls;  /* in progress: more than one if a signal handler has made the last */
    bool has_chosen; /* its device, by cudaSetDevice */
};
extern _Thread_local struct thread_state thread_state __attribute__((tls_model("initial-exec")));

struct emu_device;
/* The calling thread's device. */
enum status call_device(struct emu_device **device);
/* Makes the device's context the call's, and starts it if need be. */
enum status call_enter(struct call *call, struct emu_device *device);
/* The code that the caller's version of CUDA has for a status. */
cudaError_t call_error(const struct call *call, enum status status);

/* Whatever it returns, call_end or call_leave must follow, which release the core's lock. */
enum status call_begin(struct call *call, const char *name, unsigned origin, enum call_rule rules);
void call_trace(const struct call *call, enum status status, const struct trace_argument *list);
void call_leave(const struct call *call, enum status status);
cudaError_t call_end(struct call *call, enum status status);
cudaError_t call_missing(const char *name, atomic_bool *reported);

#endif
