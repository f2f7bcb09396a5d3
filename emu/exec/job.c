#include "emu/exec/job.h"

#include <search.h>
#include <stdlib.h>

enum {
    /* CUDA's handles for streams that always exist. Those below are the default stream. */
    TAIL_LAUNCH = 3,
    FIRE_AND_FORGET = 4,
    FIRST_HANDLE = 0x1000,
    /* A job's first slots. Blocks that share a default stream only lose some overlap by it. */
    DEFAULT_STREAMS = 61,
    TAIL_SLOT = DEFAULT_STREAMS,
    FIXED_SLOTS,
};

struct thread_error {
    uint64_t thread;
    enum status error;
};

void job_release(struct job *job)
{
    if (job && --job->references == 0)
        free(job);
}

void job_clear(struct job *job)
{
    for (size_t i = 0; i < job->slot_count; i++)
        job_release(job->slots[i].last);
    free(job->slots);
    for (struct job_buffer *buffer = LIST_FIRST(&job->buffers), *next; buffer; buffer = next) {
        next = LIST_NEXT(buffer, link);
        free(buffer);
    }
    tdestroy(job->errors, free);
}

static void lock(struct job *job)
{
    pthread_mutex_lock(&job->family->lock);
}

static enum status unlock(struct job *job, enum status status)
{
    pthread_mutex_unlock(&job->family->lock);
    return status;
}

/* ---- Parameter buffers ---- */

struct job_buffer *job_buffer_create(struct job *job, size_t size)
{
    struct job_buffer *buffer = aligned_alloc(64, sizeof *buffer + ((size + 63) & -(size_t)64));
    if (!buffer)
        return NULL;
    *buffer = (struct job_buffer){.owner = job, .size = size};
    lock(job);
    LIST_INSERT_HEAD(&job->buffers, buffer, link);
    unlock(job, ST_OK);
    return buffer;
}

struct job_buffer *job_buffer_find(const struct job *job, void *params)
{
    struct job_buffer *buffer = params ? EMU_CONTAINER(params, struct job_buffer, params) : NULL;
    return buffer && buffer->owner == job ? buffer : NULL;
}

/* ---- Streams and events ---- */

static enum status grow_slots(struct job *job, size_t count)
{
    if (count > job->slot_capacity) {
        struct job_slot *slots = reallocarray(job->slots, 2 * count, sizeof *slots);
        if (!slots)
            return ST_NO_MEMORY;
        job->slots = slots;
        job->slot_capacity = 2 * count;
    }
    while (job->slot_count < count)
        job->slots[job->slot_count++] = (struct job_slot){JOB_STREAM, NULL};
    return ST_OK;
}

static enum status find_slot(struct job *job, enum job_handle_kind kind, uint64_t handle,
                             struct job_slot **slot)
{
    uint64_t index = handle - FIRST_HANDLE;
    if (index < FIXED_SLOTS || index >= job->slot_count || job->slots[index].kind != kind)
        return refuse(ST_INVALID_HANDLE, "this grid has made no such stream or event");
    *slot = &job->slots[index];
    return ST_OK;
}

static enum status find_stream(struct job *job, struct job_stream stream, struct job_slot **slot)
{
    TRY(grow_slots(job, FIXED_SLOTS));
    if (stream.handle > TAIL_LAUNCH)
        return find_slot(job, JOB_STREAM, stream.handle, slot);
    *slot = &job->slots[stream.handle == TAIL_LAUNCH ? TAIL_SLOT : stream.block % DEFAULT_STREAMS];
    return ST_OK;
}

static void set_last(struct job_slot *slot, struct job *last)
{
    if (last)
        last->references++;
    job_release(slot->last);
    slot->last = last;
}

enum status job_handle_create(struct job *job, enum job_handle_kind kind, uint64_t *handle)
{
    lock(job);
    size_t index = job->slot_count ? job->slot_count : FIXED_SLOTS;
    enum status status = grow_slots(job, index + 1);
    if (status == ST_OK)
        job->slots[index].kind = kind;
    *handle = FIRST_HANDLE + index;
    return unlock(job, status);
}

enum status job_handle_destroy(struct job *job, enum job_handle_kind kind, uint64_t handle)
{
    struct job_slot *slot = NULL;
    lock(job);
    enum status status = find_slot(job, kind, handle, &slot);
    if (status == ST_OK) {
        set_last(slot, NULL);
        slot->kind = JOB_NO_HANDLE;
    }
    return unlock(job, status);
}

/* ---- Children ---- */

/* The child starts with one blocker more, which the caller takes away when it has filled it in. */
static enum status add_child(struct job *job, struct job_stream stream, struct job **result)
{
    struct job_slot *slot = NULL;
    if (stream.handle != FIRE_AND_FORGET)
        TRY(find_stream(job, stream, &slot));
    struct job *child = *result = malloc(sizeof *child);
    if (!child)
        return ST_NO_MEMORY;
    *child = (struct job){
        .family = job->family, .parent = job, .references = 1, .blockers = 1, .unfinished = 1};
    if (stream.handle != TAIL_LAUNCH) {
        job->unfinished++;
    } else if (job->tail_count++ == 0) {
        job->first_tail = child;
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

enum status job_launch(struct job *job, struct job_stream stream, struct job_buffer *buffer,
                       size_t most_pending)
{
    struct job *child = NULL;
    lock(job);
    if (job->tail_count >= most_pending)
        return unlock(job, refuse(ST_TOO_MANY_PENDING, "%zu launches are pending", most_pending));
    enum status status = add_child(job, stream, &child);
    if (status == ST_OK) {
        LIST_REMOVE(buffer, link);
        buffer->owner = NULL;
        buffer->launch.params = buffer->params;
        child->buffer = buffer;
        job_unblock(child);
    }
    return unlock(job, status);
}

enum status job_transfer(struct job *job, struct job_stream stream,
                         const struct job_transfer *transfer)
{
    struct job *child = NULL;
    lock(job);
    enum status status = add_child(job, stream, &child);
    if (status == ST_OK) {
        child->transfer = *transfer;
        job_unblock(child);
    }
    return unlock(job, status);
}

static enum status find_both(struct job *job, struct job_stream stream, uint64_t event,
                             struct job_slot **stream_slot, struct job_slot **event_slot)
{
    if (stream.handle == TAIL_LAUNCH || stream.handle == FIRE_AND_FORGET)
        return refuse(ST_INVALID_VALUE, "tail and fire-and-forget launches take no events");
    TRY(find_stream(job, stream, stream_slot));
    return find_slot(job, JOB_EVENT, event, event_slot);
}

enum status job_record(struct job *job, struct job_stream stream, uint64_t event)
{
    struct job_slot *from = NULL;
    struct job_slot *to = NULL;
    lock(job);
    enum status status = find_both(job, stream, event, &from, &to);
    if (status == ST_OK)
        set_last(to, from->last);
    return unlock(job, status);
}

/* The wait is a child with no work, which has two jobs to wait for. */
enum status job_wait(struct job *job, struct job_stream stream, uint64_t event)
{
    struct job_slot *waiting = NULL;
    struct job_slot *recorded = NULL;
    struct job *child = NULL;
    lock(job);
    enum status status = find_both(job, stream, event, &waiting, &recorded);
    if (status != ST_OK || !recorded->last || recorded->last->is_complete)
        return unlock(job, status);
    status = add_child(job, stream, &child);
    if (status == ST_OK) {
        child->next_waiter = recorded->last->first_waiter;
        recorded->last->first_waiter = child;
    }
    return unlock(job, status);
}

/* ---- Last errors ---- */

static int compare_threads(const void *a, const void *b)
{
    uint64_t x = ((const struct thread_error *)a)->thread;
    uint64_t y = ((const struct thread_error *)b)->thread;
    return (x > y) - (x < y);
}

bool job_set_error(struct job *job, uint64_t thread, enum status error)
{
    struct thread_error *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    entry->thread = thread;
    lock(job);
    struct thread_error **found = tsearch(entry, &job->errors, compare_threads);
    if (found)
        (*found)->error = error;
    if (!found || *found != entry)
        free(entry);
    unlock(job, ST_OK);
    return found;
}

enum status job_error(struct job *job, uint64_t thread, bool clear)
{
    lock(job);
    struct thread_error **found =
        tfind(&(struct thread_error){thread, ST_OK}, &job->errors, compare_threads);
    enum status error = found ? (*found)->error : ST_OK;
    if (found && clear)
        (*found)->error = ST_OK;
    return unlock(job, error);
}
