/* An operation: one piece of work for a stream, as a plain description that can be stored and
 * queued any number of times. One that a caller fills in owns nothing; a clone owns its share. */
#ifndef HOSTWARP_EMU_STREAM_OP_H
#define HOSTWARP_EMU_STREAM_OP_H

#include "emu/device/launch.h"
#include "emu/memory/transfer.h"
#include "emu/stream/word.h"
#include "include/library_support.h"

struct emu_task;

/* A place in a stream, which is reached once `count` of its operations have ended. */
struct emu_point {
    struct emu_stream *stream; /* NULL for a point that is always reached */
    uint64_t count;
};

/* Exactly one function is set. A callback is called after a fault too; a function is not. */
struct emu_host_call {
    void (*function)(void *data);
    void (*callback)(void *stream_handle, enum status fault, void *data);
    void *stream_handle, *data;
    /* If set, the call is put off until this holds or the device has faulted, and takes no thread
     * meanwhile. It is polled, and must not unlock. */
    bool (*is_ready)(const void *data);
};

struct emu_pool_request {
    struct emu_pool *pool;
    size_t size;
    void *address; /* the result */
};

/* Work of any other kind. Embed it in your own state. */
struct emu_action {
    unsigned references;
    /* Called when the stream gets there, after a fault too, and must not unlock. The stream goes
     * on when emu_task_finish is called, now or later. */
    void (*start)(struct emu_action *action, struct emu_task *task);
    void (*destroy)(struct emu_action *action);
};

enum emu_op_kind {
    EMU_OP_KERNEL,       /* launch: prepared */
    EMU_OP_COPY,         /* copy: checked */
    EMU_OP_FILL,         /* fill: checked */
    EMU_OP_HOST,         /* host */
    EMU_OP_RECORD,       /* event */
    EMU_OP_WAIT_EVENT,   /* event: for the record that is its latest when this is queued */
    EMU_OP_WAIT_POINT,   /* point */
    EMU_OP_ALLOC,        /* alloc */
    EMU_OP_FREE,         /* allocation: it counts as freed once this is queued */
    EMU_OP_WORD,         /* word: checked */
    EMU_OP_ACTION,       /* action */
    EMU_OP_LIBRARY_CALL, /* call */
};

struct emu_op {
    enum emu_op_kind kind;
    bool external; /* a record or wait that a capture is to keep as a node */
    union {
        struct emu_launch launch;
        struct emu_copy copy;
        struct emu_fill fill;
        struct emu_host_call host;
        struct emu_event *event;
        struct emu_point point;
        struct emu_pool_request alloc;
        struct emu_allocation *allocation;
        struct emu_word word;
        struct emu_action *action;
        struct library_call *call;
    };
};

/* Copies a launch's parameters, and takes a reference to the object that the operation names. */
enum status emu_op_clone(struct emu_op *clone, const struct emu_op *op);
void emu_op_release(struct emu_op *clone);
/* Take and drop that reference alone. */
void emu_op_hold(const struct emu_op *op);
void emu_op_drop(const struct emu_op *op);

#endif
