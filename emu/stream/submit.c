/* The rules between a program's call and a stream's queue. */
#include "emu/graph/capture.h"
#include "emu/memory/pool.h"
#include "emu/stream/task.h"

#include <stdlib.h>

enum {
    /* A GPU holds the host back after about a thousand operations. */
    MAX_QUEUED = 4096,
    MAX_STAGED_BYTES = 4 << 20,
};

/* `seen` is how much of `other` the stream has been made to wait for already. */
static enum status follow(struct emu_stream *stream, struct emu_stream *other, uint64_t *seen)
{
    struct emu_op wait = {.kind = EMU_OP_WAIT_POINT, .point = emu_stream_end(other)};
    if (*seen == other->queued || emu_point_reached(wait.point))
        return ST_OK;
    TRY(emu_enqueue(stream, &wait));
    *seen = wait.point.count;
    return ST_OK;
}

enum status emu_stream_order(struct emu_stream *stream)
{
    struct emu_stream *legacy = stream->context->legacy_stream;
    if (stream->context->gate)
        TRY(follow(stream, stream->context->gate, &stream->gate_seen));
    if (stream != legacy)
        return stream->blocking && legacy ? follow(stream, legacy, &stream->legacy_seen) : ST_OK;
    for (struct emu_stream *other = LIST_FIRST(&stream->context->busy_streams); other;
         other = LIST_NEXT(other, busy_link))
        if (other->blocking && other != legacy)
            TRY(follow(legacy, other, &other->seen_by_legacy));
    return ST_OK;
}

/* Lets the caller go on while the stream is busy, by taking the source's bytes now. */
static bool stage(struct emu_task *task)
{
    struct emu_copy *copy = &task->op.copy;
    size_t size = emu_extent_bytes(&copy->extent);
    if (size > MAX_STAGED_BYTES || !(task->buffer = malloc(size)))
        return false;
    struct emu_copy staging = *copy;
    staging.to = (struct emu_region){task->buffer, copy->extent.width,
                                     copy->extent.width * copy->extent.height};
    emu_copy_run(&staging, 0, size);
    copy->from = staging.to;
    return true;
}

/* A GPU's driver does a copy within the host itself, and one into what it takes for pageable
 * memory through a buffer of its own. */
static bool ends_before_return(const struct emu_task *task)
{
    const struct emu_allocation *to = task->memory[0], *from = task->memory[1];
    return !to || (emu_memory_on_host(to) && (!from || emu_memory_on_host(from))) ||
           (to->kind == EMU_MEMORY_MANAGED && task->op.copy.downloads);
}

static struct emu_stream *legacy_stream_at(const struct emu_region *region)
{
    const struct emu_allocation *memory = emu_memory_find(region->base);
    bool on_device = memory && memory->kind == EMU_MEMORY_DEVICE && memory->context;
    return on_device ? memory->context->legacy_stream : NULL;
}

/* It waits even for work that has ended, so that `check` learns of the order. */
static enum status follow_end(struct emu_stream *stream, struct emu_stream *other)
{
    struct emu_op wait = {.kind = EMU_OP_WAIT_POINT, .point = emu_stream_end(other)};
    return other == stream ? ST_OK : emu_enqueue(stream, &wait);
}

/* It comes after the earlier work of both devices' legacy streams, and before their later work. */
static enum status submit_peer_copy(struct emu_stream *stream, struct emu_op *op,
                                    struct emu_stream *to, struct emu_stream *from)
{
    TRY(emu_stream_order(to));
    TRY(emu_stream_order(from));
    TRY(follow_end(stream, to));
    TRY(follow_end(stream, from));
    TRY(emu_enqueue(stream, op));
    TRY(follow_end(to, stream));
    return follow_end(from, stream);
}

static enum status submit_copy(struct emu_stream *stream, struct emu_op *op)
{
    if (stream == stream->context->legacy_stream && emu_device_count() > 1) {
        struct emu_stream *to = legacy_stream_at(&op->copy.to);
        struct emu_stream *from = legacy_stream_at(&op->copy.from);
        if (to && from && to->context->device != from->context->device)
            return submit_peer_copy(stream, op, to, from);
    }
    struct emu_task *task = NULL;
    TRY(emu_task_create(op, &task));
    bool must_wait = ends_before_return(task) ||
                     (!task->memory[1] && (stream->ended == stream->queued || !stage(task)));
    emu_queue_append(stream, task);
    return must_wait && emu_extent_bytes(&op->copy.extent)
               ? emu_point_synchronize(emu_stream_end(stream))
               : ST_OK;
}

enum status emu_enqueue_copy(struct emu_stream *stream, const struct emu_op *op, bool *must_wait)
{
    struct emu_task *task = NULL;
    TRY(emu_task_create(op, &task));
    const struct emu_allocation *to = task->memory[0];
    if (to && !emu_memory_on_host(to) && !task->memory[1] && !stage(task))
        *must_wait = true;
    emu_queue_append(stream, task);
    return ST_OK;
}

/* Memory that queued work has yet to free may be all that is missing. */
static enum status submit_alloc(struct emu_stream *stream, struct emu_op *op)
{
    enum status status = emu_enqueue(stream, op);
    if (status != ST_NO_MEMORY || LIST_EMPTY(&op->alloc.pool->draining))
        return status;
    emu_op_hold(op);
    status = emu_context_synchronize(stream->context);
    if (status == ST_OK)
        status = stream->handle ? emu_enqueue(stream, op) : ST_CONTEXT_DESTROYED;
    emu_op_drop(op);
    return status;
}

enum status emu_enqueue_action(struct emu_stream *stream, struct emu_action *action)
{
    struct emu_op op = {.kind = EMU_OP_ACTION, .action = action};
    enum status status = emu_enqueue(stream, &op);
    emu_op_drop(&op);
    return status;
}

void emu_stream_throttle(struct emu_stream *stream)
{
    EMU_ASSERT_LOCKED();
    if (stream->queued - stream->ended > MAX_QUEUED && !emu_in_host_call())
        emu_point_wait((struct emu_point){stream, stream->queued - MAX_QUEUED / 2});
}

enum status emu_submit(struct emu_stream *stream, struct emu_op *op)
{
    EMU_ASSERT_LOCKED();
    if (emu_capture_concerns(stream, op))
        return emu_capture_submit(stream, op);
    TRY(emu_capture_exclude(stream));
    if (op->kind == EMU_OP_ALLOC || op->kind == EMU_OP_FREE)
        TRY(emu_capture_check_unsafe());
    TRY(emu_stream_order(stream));
    emu_stream_retain(stream);
    enum status status = op->kind == EMU_OP_COPY    ? submit_copy(stream, op)
                         : op->kind == EMU_OP_ALLOC ? submit_alloc(stream, op)
                                                    : emu_enqueue(stream, op);
    bool is_launch =
        op->kind == EMU_OP_KERNEL || (op->kind == EMU_OP_LIBRARY_CALL && !op->call->waits);
    if (emu_debugging.blocks_launches && is_launch && status == ST_OK)
        status = emu_point_synchronize(emu_stream_end(stream));
    emu_stream_throttle(stream);
    emu_stream_release(stream);
    return status;
}
