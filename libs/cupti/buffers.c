/* Gets records into the program's buffers.
 *
 * The device's work ends while the device's lock is held, when none of the program's functions may
 * be called. So a record first waits in a queue of ours, and the next call of the API to return
 * moves it on. Kineto flushes only if it has lent a buffer, so we ask for one as soon as a record
 * is expected. */
#include "libs/cupti/cupti.h"

#include <pthread.h>
#include <stdlib.h>

typedef void request_function(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void complete_function(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used);

struct queue {
    uint8_t *bytes;
    size_t size, used;
};

struct lent_buffer {
    uint8_t *bytes;
    size_t size, used, records, most_records;
};

/* Take the delivery's lock first. It guards the buffer, and is held while the program is called. */
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct queue waiting, moving;
static struct lent_buffer lent;
static bool delivering;
static request_function *request;
static complete_function *complete;
static atomic_bool has_news;
static atomic_size_t dropped;

/* 0 if we make no such record. */
static size_t size_of(const void *record)
{
    static const size_t sizes[KIND_LIMIT] = {
        [KIND_COPY] = sizeof(struct copy_record),
        [KIND_FILL] = sizeof(struct fill_record),
        [KIND_KERNEL] = sizeof(struct kernel_record),
        [KIND_DRIVER] = sizeof(struct call_record),
        [KIND_RUNTIME] = sizeof(struct call_record),
        [KIND_CONCURRENT_KERNEL] = sizeof(struct kernel_record),
        [KIND_PEER_COPY] = sizeof(struct peer_copy_record),
        [KIND_EVENT] = sizeof(struct event_record),
        [KIND_WAIT] = sizeof(struct wait_record),
        [KIND_EXTERNAL] = sizeof(struct external_record),
    };
    enum kind kind = 0;
    memcpy(&kind, record, sizeof kind);
    return kind < KIND_LIMIT ? sizes[kind] : 0;
}

static bool make_room(struct queue *queue, size_t size)
{
    if (size <= queue->size - queue->used)
        return true;
    size_t larger = 2 * (queue->size + size);
    uint8_t *bytes = realloc(queue->bytes, larger);
    if (bytes)
        *queue = (struct queue){bytes, larger, queue->used};
    return bytes;
}

void buffers_add(const void *record)
{
    size_t size = size_of(record);
    pthread_mutex_lock(&queue_lock);
    if (make_room(&waiting, size)) {
        memcpy(waiting.bytes + waiting.used, record, size);
        waiting.used += size;
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&queue_lock);
    has_news = true;
}

void buffers_expect(void)
{
    has_news = true;
}

static void borrow(void)
{
    if (lent.bytes || !request)
        return;
    lent = (struct lent_buffer){0};
    request(&lent.bytes, &lent.size, &lent.most_records);
}

static void hand_back(void)
{
    struct lent_buffer full = lent;
    lent.bytes = NULL;
    if (full.bytes)
        complete(NULL, 0, full.bytes, full.size, full.used);
}

static bool fits(size_t size)
{
    return lent.bytes && size <= lent.size - lent.used &&
           (!lent.most_records || lent.records < lent.most_records);
}

static void put(const uint8_t *record, size_t size)
{
    if (!fits(size)) {
        hand_back();
        borrow();
    }
    if (!fits(size)) {
        dropped++;
        return;
    }
    memcpy(lent.bytes + lent.used, record, size);
    lent.used += size;
    lent.records++;
}

/* Ends with `last`, and releases the delivery's lock. A function of the program's that comes back
 * here finds the delivery under way. */
static void deliver_and_unlock(void (*last)(void))
{
    if (!delivering) {
        bool was_hidden = calls_hide(true);
        delivering = true;
        has_news = false;
        pthread_mutex_lock(&queue_lock);
        struct queue taken = waiting;
        waiting = moving;
        pthread_mutex_unlock(&queue_lock);
        for (size_t at = 0; at < taken.used; at += size_of(taken.bytes + at))
            put(taken.bytes + at, size_of(taken.bytes + at));
        moving = (struct queue){taken.bytes, taken.size, 0};
        last();
        delivering = false;
        calls_hide(was_hidden);
    }
    pthread_mutex_unlock(&delivery_lock);
}

void buffers_deliver(void)
{
    if (has_news && pthread_mutex_trylock(&delivery_lock) == 0)
        deliver_and_unlock(borrow);
}

static void hand_back_and_forget(void)
{
    hand_back();
    request = NULL;
}

void buffers_close(void)
{
    pthread_mutex_lock(&delivery_lock);
    deliver_and_unlock(hand_back_and_forget);
}

/* The threads that held the locks are gone, and the records are the parent's. */
static void restart_in_child(void)
{
    queue_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    delivery_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    waiting = moving = (struct queue){0};
    lent.used = 0;
    delivering = false;
}

EXPORTED enum result cuptiActivityRegisterCallbacks(request_function *requested,
                                                    complete_function *completed)
{
    REQUIRE(requested && completed);
    pthread_mutex_lock(&delivery_lock);
    if (!complete)
        pthread_atfork(NULL, NULL, restart_in_child);
    else if (completed != complete)
        hand_back(); /* to whoever lent it */
    request = requested;
    complete = completed;
    pthread_mutex_unlock(&delivery_lock);
    return CUPTI_SUCCESS;
}

/* Work that has not ended has no record yet, so a forced flush is like any other. */
EXPORTED enum result cuptiActivityFlushAll(uint32_t flags)
{
    (void)flags;
    pthread_mutex_lock(&delivery_lock);
    deliver_and_unlock(hand_back);
    return CUPTI_SUCCESS;
}

/* All contexts and streams share the buffer. */
EXPORTED enum result cuptiActivityFlush(void *context, uint32_t stream, uint32_t flags)
{
    (void)context, (void)stream;
    return cuptiActivityFlushAll(flags);
}

/* The period bounds how long a full buffer is kept, and we keep none. */
EXPORTED enum result cuptiActivityFlushPeriod(uint32_t milliseconds)
{
    (void)milliseconds;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream,
                                                       size_t *count)
{
    (void)context, (void)stream;
    REQUIRE(count);
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, uint8_t **record)
{
    REQUIRE(buffer && record);
    size_t offset = *record ? (uintptr_t)*record - (uintptr_t)buffer : 0;
    if (*record && offset < used)
        offset += size_of(*record) ?: used;
    if (offset >= used || used - offset < sizeof(enum kind))
        return CUPTI_MAX_LIMIT_REACHED;
    if (!size_of(buffer + offset) || size_of(buffer + offset) > used - offset)
        return fail(CUPTI_INVALID_KIND);
    *record = buffer + offset;
    return CUPTI_SUCCESS;
}
