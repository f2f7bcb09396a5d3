/* An operation in a stream's queue. For the files that make up streams. */
#ifndef HOSTWARP_EMU_STREAM_TASK_H
#define HOSTWARP_EMU_STREAM_TASK_H

#include "emu/stream/stream.h"
#include "emu/stream/workers.h"

/* A task or a host thread that waits until a stream has ended `count` operations. */
struct emu_waiter {
    uint64_t count;
    struct emu_task *task; /* or NULL */
    struct emu_signal signal;
    LIST_ENTRY(emu_waiter) link;
};

enum { EMU_TASK_PARAM_BYTES = 256 };

struct emu_task {
    STAILQ_ENTRY(emu_task) link;
    struct emu_stream *stream;
    uint64_t serial; /* among all tasks of its context */
    bool started, done;
    bool has_workers; /* a library's call has taken them all */
    void *watch;      /* the observer's */
    void *trace;      /* the tracer's */
    struct emu_op op;
    struct emu_job job; /* of a kernel, copy, fill or library's call */
    union {
        enum status fault; /* of a library's call */
        struct emu_grid *grid;
        struct {
            _Atomic size_t claimed, moved;
            size_t size, chunk;
        } transfer;
        struct emu_waiter waiter;
        STAILQ_ENTRY(emu_task) call_link;
    };
    struct emu_allocation *memory[2]; /* what a copy or fill keeps alive */
    void *buffer; /* from malloc: parameters that do not fit below, or a copy's staged source */
    /* Last, since it is not cleared. */
    _Alignas(16) uint8_t params[EMU_TASK_PARAM_BYTES];
};

/* ---- task.c ---- */

/* Holds what the operation needs, so that the caller's copy can go. */
enum status emu_task_create(const struct emu_op *op, struct emu_task **result);
void emu_task_release(struct emu_task *task);
/* For a kernel, copy or fill that has come to the head of its stream. */
void emu_task_start_work(struct emu_task *task);

/* ---- queue.c ---- */

void emu_queue_append(struct emu_stream *stream, struct emu_task *task);

/* ---- host_call.c ---- */

/* For a host function, or a library's call that waits. */
void emu_host_call_start(struct emu_task *task);
/* Whether this thread is one that runs host functions. */
bool emu_in_host_call(void);

/* ---- wait.c ---- */

/* Refuses a thread whose wait for a stream might never end. */
enum status emu_check_may_wait(void);

#endif
