/* Streams: queues of operations that run behind the host. */
#ifndef HOSTWARP_EMU_STREAM_STREAM_H
#define HOSTWARP_EMU_STREAM_STREAM_H

#include "emu/stream/op.h"
#include "include/cuda_launch.h"

enum { EMU_LEAST_PRIORITY = 0, EMU_GREATEST_PRIORITY = -5 };

static inline int emu_clamp_priority(int priority)
{
    return priority > EMU_LEAST_PRIORITY      ? EMU_LEAST_PRIORITY
           : priority < EMU_GREATEST_PRIORITY ? EMU_GREATEST_PRIORITY
                                              : priority;
}

/* Hints that a program can set and read back. They mean nothing to a CPU. */
struct emu_stream_hints {
    struct cudaAccessPolicyWindow window;
    enum cudaSynchronizationPolicy policy;
    cudaLaunchMemSyncDomainMap domain_map;
    unsigned domain;
};

struct emu_stream {
    unsigned references;
    void *handle; /* NULL once destroyed */
    struct emu_context *context;
    uint64_t id;
    uint64_t trunk; /* if it runs a branch of a graph, the id of the stream that got the graph */
    bool blocking;  /* it and the legacy stream wait for each other */
    int priority;
    struct emu_stream_hints hints;
    struct emu_capture *capture; /* while its operations go into a graph */
    struct emu_resource resource;
    void *watch; /* the observer's */

    /* The queue's own. */
    uint64_t queued, ended;
    /* How much of the legacy stream it has waited for, and how much of it the legacy stream has. */
    uint64_t legacy_seen, seen_by_legacy;
    uint64_t gate_seen; /* the same for its context's gate */
    bool due;
    STAILQ_HEAD(, emu_task) tasks;
    LIST_HEAD(, emu_waiter) waiters;
    LIST_ENTRY(emu_stream) busy_link;
    STAILQ_ENTRY(emu_stream) due_link;
};

/* The context owns the stream. The priority is clamped. */
enum status emu_stream_create(struct emu_context *context, bool blocking, int priority,
                              struct emu_stream **result);
/* Ends the handle and drops the creator's reference. Queued work still runs. */
void emu_stream_destroy(struct emu_stream *stream);
void emu_stream_retain(struct emu_stream *stream);
void emu_stream_release(struct emu_stream *stream);
/* Resolves a program's handle, the special ones included. `per_thread` says what NULL means. */
enum status emu_stream_find(struct emu_context *context, const void *handle, bool per_thread,
                            struct emu_stream **stream);

/* The one way in for the work that a program asks for. It orders the operation against the legacy
 * stream, deals with pageable memory as a GPU does (a source has been read and a destination
 * written on return), and holds the caller back if the queue is very long. May unlock. */
enum status emu_submit(struct emu_stream *stream, struct emu_op *op);
/* Only appends a clone to the queue, and never unlocks. An EMU_OP_ALLOC gets its address. */
enum status emu_enqueue(struct emu_stream *stream, struct emu_op *op);
/* The same for a graph's copy, which reads a pageable source now. If that is too much to keep, it
 * sets `*must_wait`: the program may not go on before the copy has ended. */
enum status emu_enqueue_copy(struct emu_stream *stream, const struct emu_op *op, bool *must_wait);
/* Queues an action as emu_enqueue does, and drops the caller's reference to it in any case. */
enum status emu_enqueue_action(struct emu_stream *stream, struct emu_action *action);
/* Holds the caller back if the queue is very long. May unlock. */
void emu_stream_throttle(struct emu_stream *stream);
/* Makes the stream wait for what its context's gate and the legacy stream's rules put before its
 * next operation. */
enum status emu_stream_order(struct emu_stream *stream);
/* Ends the EMU_OP_ACTION that this task started. */
void emu_task_finish(struct emu_task *task);

/* The end of what is queued now. It holds no reference. */
static inline struct emu_point emu_stream_end(struct emu_stream *stream)
{
    return (struct emu_point){stream, stream->queued};
}

static inline bool emu_point_reached(struct emu_point point)
{
    return !point.stream || point.stream->ended >= point.count;
}

/* Helps with the work until the point is reached, and does nothing else. May unlock. */
void emu_point_wait(struct emu_point point);
/* These waits help with the work, flush device output and return the context's fault. They may
 * unlock. A query returns ST_NOT_READY instead of waiting. */
enum status emu_point_synchronize(struct emu_point point);
enum status emu_stream_synchronize(struct emu_stream *stream);
enum status emu_context_synchronize(struct emu_context *context);
enum status emu_point_query(struct emu_point point);
enum status emu_stream_query(struct emu_stream *stream);

/* Drops the context's queued work and ends its running kernels. The first fault sticks. */
void emu_context_fail(struct emu_context *context, enum status fault);

#endif
