#include "emu/exec/nested.h"

#include <search.h>
#include <stdlib.h>

enum {
    /* CUDA's handles for streams that always exist. Those below are the default stream. */
    TAIL_LAUNCH = 3,
    FIRE_AND_FORGET = 4,
    FIRST_HANDLE = 0x1000,
    /* An operation's first slots. Blocks that share a default stream only lose some overlap by
     * it. */
    DEFAULT_STREAMS = 61,
    TAIL_SLOT = DEFAULT_STREAMS,
    FIXED_SLOTS,
};

struct thread_error {
    uint64_t thread;
    enum status error;
};

void nested_release(struct nested_op *op)
{
    if (op && --op->references == 0)
        free(op);
}

void nested_clear(struct nested_op *op)
{
    for (size_t i = 0; i < op->slot_count; i++)
        nested_release(op->slots[i].last);
    free(op->slots);
    for (struct nested_buffer *buffer = LIST_FIRST(&op->buffers), *next; buffer; buffer = next) {
        next = LIST_NEXT(buffer, link);
        free(buffer);
    }
    tdestroy(op->errors, free);
}

static void lock(struct nested_op *op)
{
    pthread_mutex_lock(&op->tree->lock);
}

static enum status unlock(struct nested_op *op, enum status status)
{
    pthread_mutex_unlock(&op->tree->lock);
    return status;
}

/* ---- Parameter buffers ---- */

struct nested_buffer *nested_buffer_create(struct nested_op *op, size_t size)
{
    struct nested_buffer *buffer = aligned_alloc(64, sizeof *buffer + ((size + 63) & -(size_t)64));
    if (!buffer)
        return NULL;
    *buffer = (struct nested_buffer){.owner = op, .size = size};
    lock(op);
    LIST_INSERT_HEAD(&op->buffers, buffer, link);
    unlock(op, ST_OK);
    return buffer;
}

struct nested_buffer *nested_buffer_find(const struct nested_op *op, void *params)
{
    struct nested_buffer *buffer =
        params ? EMU_CONTAINER(params, struct nested_buffer, params) : NULL;
    return buffer && buffer->owner == op ? buffer : NULL;
}

/* ---- Streams and events ---- */

static enum status grow_slots(struct nested_op *op, size_t count)
{
    if (count > op->slot_capacity) {
        struct nested_slot *slots = reallocarray(op->slots, 2 * count, sizeof *slots);
        if (!slots)
            return ST_NO_MEMORY;
        op->slots = slots;
        op->slot_capacity = 2 * count;
    }
    while (op->slot_count < count)
        op->slots[op->slot_count++] = (struct nested_slot){NESTED_STREAM, NULL};
    return ST_OK;
}

static enum status find_slot(struct nested_op *op, enum nested_handle_kind kind, uint64_t handle,
                             struct nested_slot **slot)
{
    uint64_t index = handle - FIRST_HANDLE;
    if (index < FIXED_SLOTS || index >= op->slot_count || op->slots[index].kind != kind)
        return refuse(ST_INVALID_HANDLE, "this grid has made no such stream or event");
    *slot = &op->slots[index];
    return ST_OK;
}

static enum status find_stream(struct nested_op *op, struct nested_stream stream,
                               struct nested_slot **slot)
{
    TRY(grow_slots(op, FIXED_SLOTS));
    if (stream.handle > TAIL_LAUNCH)
        return find_slot(op, NESTED_STREAM, stream.handle, slot);
    *slot = &op->slots[stream.handle == TAIL_LAUNCH ? TAIL_SLOT : stream.block % DEFAULT_STREAMS];
    return ST_OK;
}

static void set_last(struct nested_slot *slot, struct nested_op *last)
{
    if (last)
        last->references++;
    nested_release(slot->last);
    slot->last = last;
}

enum status nested_handle_create(struct nested_op *op, enum nested_handle_kind kind,
                                 uint64_t *handle)
{
    lock(op);
    size_t index = op->slot_count ? op->slot_count : FIXED_SLOTS;
    enum status status = grow_slots(op, index + 1);
    if (status == ST_OK)
        op->slots[index].kind = kind;
    *handle = FIRST_HANDLE + index;
    return unlock(op, status);
}

enum status nested_handle_destroy(struct nested_op *op, enum nested_handle_kind kind,
                                  uint64_t handle)
{
    struct nested_slot *slot = NULL;
    lock(op);
    enum status status = find_slot(op, kind, handle, &slot);
    if (status == ST_OK) {
        set_last(slot, NULL);
        slot->kind = NESTED_NO_HANDLE;
    }
    return unlock(op, status);
}

/* ---- Children ---- */

/* The child starts with one blocker more, which the caller takes away when it has filled it in. */
static enum status add_child(struct nested_op *op, struct nested_stream stream,
                             struct nested_op **result)
{
    struct nested_slot *slot = NULL;
    if (stream.handle != FIRE_AND_FORGET)
        TRY(find_stream(op, stream, &slot));
    struct nested_op *child = *result = malloc(sizeof *child);
    if (!child)
        return ST_NO_MEMORY;
    *child = (struct nested_op){
        .tree = op->tree, .parent = op, .references = 1, .blockers = 1, .unfinished = 1};
    if (stream.handle != TAIL_LAUNCH) {
        op->unfinished++;
    } else if (op->tail_count++ == 0) {
        op->first_tail = child;
        child->blockers++;
    }
    if (slot && slot->last && !slot->last->is_complete) {
        slot->last->follower = child;
        child->blockers++;
    }
    if (slot)
        set_last(slot, child);
    return ST_OK;
}

enum status nested_launch(struct nested_op *op, struct nested_stream stream,
                          struct nested_buffer *buffer, size_t most_pending)
{
    struct nested_op *child = NULL;
    lock(op);
    if (op->tail_count >= most_pending)
        return unlock(op, refuse(ST_TOO_MANY_PENDING, "%zu launches are pending", most_pending));
    enum status status = add_child(op, stream, &child);
    if (status == ST_OK) {
        LIST_REMOVE(buffer, link);
        buffer->owner = NULL;
        buffer->launch.params = buffer->params;
        child->buffer = buffer;
        nested_unblock(child);
    }
    return unlock(op, status);
}

enum status nested_transfer(struct nested_op *op, struct nested_stream stream,
                            const struct nested_transfer *transfer)
{
    struct nested_op *child = NULL;
    lock(op);
    enum status status = add_child(op, stream, &child);
    if (status == ST_OK) {
        child->transfer = *transfer;
        nested_unblock(child);
    }
    return unlock(op, status);
}

static enum status find_both(struct nested_op *op, struct nested_stream stream, uint64_t event,
                             struct nested_slot **stream_slot, struct nested_slot **event_slot)
{
    if (stream.handle == TAIL_LAUNCH || stream.handle == FIRE_AND_FORGET)
        return refuse(ST_INVALID_VALUE, "tail and fire-and-forget launches take no events");
    TRY(find_stream(op, stream, stream_slot));
    return find_slot(op, NESTED_EVENT, event, event_slot);
}

enum status nested_record(struct nested_op *op, struct nested_stream stream, uint64_t event)
{
    struct nested_slot *from = NULL;
    struct nested_slot *to = NULL;
    lock(op);
    enum status status = find_both(op, stream, event, &from, &to);
    if (status == ST_OK)
        set_last(to, from->last);
    return unlock(op, status);
}

/* The wait is a child with no work, which has two operations to wait for. */
enum status nested_wait(struct nested_op *op, struct nested_stream stream, uint64_t event)
{
    struct nested_slot *waiting = NULL;
    struct nested_slot *recorded = NULL;
    struct nested_op *child = NULL;
    lock(op);
    enum status status = find_both(op, stream, event, &waiting, &recorded);
    if (status != ST_OK || !recorded->last || recorded->last->is_complete)
        return unlock(op, status);
    status = add_child(op, stream, &child);
    if (status == ST_OK) {
        child->next_waiter = recorded->last->first_waiter;
        recorded->last->first_waiter = child;
    }
    return unlock(op, status);
}

/* ---- Last errors ---- */

static int compare_threads(const void *a, const void *b)
{
    uint64_t x = ((const struct thread_error *)a)->thread;
    uint64_t y = ((const struct thread_error *)b)->thread;
    return (x > y) - (x < y);
}

bool nested_set_error(struct nested_op *op, uint64_t thread, enum status error)
{
    struct thread_error *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    entry->thread = thread;
    lock(op);
    struct thread_error **found = tsearch(entry, &op->errors, compare_threads);
    if (found)
        (*found)->error = error;
    if (!found || *found != entry)
        free(entry);
    unlock(op, ST_OK);
    return found;
}

enum status nested_error(struct nested_op *op, uint64_t thread, bool clear)
{
    lock(op);
    struct thread_error **found =
        tfind(&(struct thread_error){thread, ST_OK}, &op->errors, compare_threads);
    enum status error = found ? (*found)->error : ST_OK;
    if (found && clear)
        (*found)->error = ST_OK;
    return unlock(op, error);
}
