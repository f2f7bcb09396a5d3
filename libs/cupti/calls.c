/* Follows each call of the API: its correlation id, its records, and the subscriber's callbacks. */
#include "libs/cupti/cupti.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXTERNAL_KINDS = 6 };

struct callback_data {
    enum { AT_ENTRY, AT_EXIT } site;
    const char *function;
    const void *parameters;
    int *result;
    const char *symbol;
    void *context;
    uint32_t context_id;
    uint64_t *subscribers_word;
    uint32_t correlation;
};

/* The calls that our callbacks make are not followed, so a thread needs one frame. */
static _Thread_local struct thread {
    struct frame frame;
    bool in_call, hidden;
    struct stack {
        uint64_t *ids;
        size_t count, room;
    } external[EXTERNAL_KINDS];
} thread;

static uint32_t process;

const struct frame *calls_current(void)
{
    return thread.in_call ? &thread.frame : NULL;
}

bool calls_hide(bool hidden)
{
    bool was_hidden = thread.hidden;
    thread.hidden = hidden;
    return was_hidden;
}

static uint32_t current_correlation(void)
{
    return thread.in_call ? thread.frame.correlation : 0;
}

/* ---- The program's own ids ---- */

static pthread_key_t stack_owners;

static void free_stacks(void *unused)
{
    (void)unused;
    for (size_t kind = 0; kind < EXTERNAL_KINDS; kind++) {
        free(thread.external[kind].ids);
        thread.external[kind] = (struct stack){0};
    }
}

static void create_key(void)
{
    pthread_key_create(&stack_owners, free_stacks);
}

EXPORTED enum result cuptiActivityPushExternalCorrelationId(unsigned kind, uint64_t id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(kind && kind < EXTERNAL_KINDS);
    struct stack *stack = &thread.external[kind];
    if (stack->count == stack->room) {
        size_t room = 2 * stack->room + 16;
        uint64_t *ids = reallocarray(stack->ids, room, sizeof id);
        if (!ids)
            return fail(CUPTI_OUT_OF_MEMORY);
        *stack = (struct stack){ids, stack->count, room};
        pthread_once(&once, create_key);
        pthread_setspecific(stack_owners, stack);
    }
    stack->ids[stack->count++] = id;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityPopExternalCorrelationId(unsigned kind, uint64_t *id)
{
    REQUIRE(kind && kind < EXTERNAL_KINDS);
    struct stack *stack = &thread.external[kind];
    if (!stack->count)
        return fail(CUPTI_QUEUE_EMPTY);
    stack->count--;
    if (id)
        *id = stack->ids[stack->count];
    return CUPTI_SUCCESS;
}

static void record_external_ids(const struct frame *frame)
{
    for (uint32_t kind = 0; kind < EXTERNAL_KINDS; kind++) {
        const struct stack *stack = &thread.external[kind];
        if (stack->count)
            buffers_add(&(struct external_record){KIND_EXTERNAL, kind, stack->ids[stack->count - 1],
                                                  frame->correlation, 0});
    }
}

/* ---- Waits ---- */

static void record_wait(const struct frame *frame, uint64_t end)
{
    enum { NONE = -1 };
    static const struct wait {
        const char *verb;
        enum wait_type type;
        int stream, event; /* which parameter each is */
    } waits[] = {
        {"EventSynchronize", WAIT_FOR_EVENT, NONE, 0},
        {"StreamWaitEvent", WAIT_IN_STREAM, 0, 1},
        {"StreamSynchronize", WAIT_FOR_STREAM, 0, NONE},
        {"DeviceSynchronize", WAIT_FOR_CONTEXT, NONE, NONE},
        {"CtxSynchronize", WAIT_FOR_CONTEXT, NONE, NONE},
    };
    const struct wait *wait = waits;
    while (!starts_with(frame_verb(frame), wait->verb))
        if (++wait == waits + COUNT_OF(waits))
            return;
    struct wait_record record = {
        KIND_WAIT,          wait->type,           frame->start,        end,
        frame->correlation, .stream = UINT32_MAX, .event = UINT32_MAX, .record = UINT64_MAX};
    struct activity_identity found = {0};
    /* cuCtxSynchronize_v2 names its context, and the other forms have zeros there. */
    if (wait->type == WAIT_FOR_CONTEXT)
        hostwarp_private_identify(OF_CONTEXT, frame_pointer(frame, 0), NULL, &found);
    if (wait->event != NONE &&
        hostwarp_private_identify(OF_EVENT, NULL, frame_pointer(frame, (size_t)wait->event),
                                  &found)) {
        record.event = (uint32_t)found.id;
        record.record = found.record;
    }
    if (wait->stream != NONE &&
        hostwarp_private_identify(frame->call.per_thread ? OF_THREAD_STREAM : OF_STREAM, NULL,
                                  frame_pointer(frame, 0), &found))
        record.stream = found.place.stream;
    record.context = found.place.context;
    buffers_add(&record);
}

/* ---- Entry and exit ---- */

static const char *kernel_of(const struct frame *frame)
{
    const char *verb = frame_verb(frame);
    if (frame->call.routine)
        return frame->call.routine;
    if (!starts_with(verb, "Launch") || starts_with(verb, "LaunchHostFunc"))
        return NULL;
    const void *function = frame_pointer(frame, starts_with(verb, "LaunchKernelEx"));
    return names_keep(hostwarp_private_kernel_name(function, frame->call.from_driver) ?: "");
}

static void tell_subscriber(struct frame *frame, bool at_exit)
{
    struct activity_identity current;
    hostwarp_private_identify(OF_CONTEXT, NULL, NULL, &current);
    struct callback_data data = {at_exit ? AT_EXIT : AT_ENTRY,
                                 frame->function,
                                 frame->call.parameters,
                                 &frame->result,
                                 frame->symbol,
                                 current.context,
                                 current.place.context,
                                 &frame->subscribers_word,
                                 frame->correlation};
    subscriber_call(frame->domain, frame->id, &data);
}

static bool begin_call(const struct activity_call *call)
{
    static _Atomic uint32_t last_correlation;
    if (thread.in_call || thread.hidden)
        return false;
    struct frame *frame = &thread.frame;
    *frame = (struct frame){.call = *call};
    if (!names_look_up(frame))
        return false;
    thread.in_call = true;
    frame->correlation = ++last_correlation;
    frame->has_subscriber = subscriber_wants(frame->domain, frame->id);
    if (frame->has_subscriber) {
        frame->symbol = kernel_of(frame);
        tell_subscriber(frame, false);
    }
    resources_before(frame);
    frame->recorded = activity_records_call(frame->domain, frame->id);
    if (frame->recorded && activity_is_enabled(KIND_EXTERNAL))
        record_external_ids(frame);
    if (frame->recorded || activity_is_enabled(KIND_WAIT))
        frame->start = activity_now();
    return true;
}

static void end_call(int result)
{
    struct frame *frame = &thread.frame;
    uint64_t end = frame->start ? activity_now() : 0;
    frame->result = result;
    if (frame->recorded)
        buffers_add(&(struct call_record){
            frame->domain == DOMAIN_DRIVER ? KIND_DRIVER : KIND_RUNTIME, frame->id, frame->start,
            end, process, activity_thread_id(), frame->correlation, (uint32_t)result});
    if (frame->start && result == 0 && activity_is_enabled(KIND_WAIT))
        record_wait(frame, end);
    buffers_deliver();
    resources_after(frame);
    if (frame->has_subscriber)
        tell_subscriber(frame, true);
    thread.in_call = false;
}

enum result calls_listen(void)
{
    static const struct activity_listener listener = {
        begin_call, end_call, activity_now, current_correlation, work_queued, work_ended};
    static atomic_bool reported;
    process = (uint32_t)getpid();
    if (hostwarp_private_listen(&listener))
        return CUPTI_SUCCESS;
    if (!atomic_exchange(&reported, true))
        hw_message(
            "the process has used CUPTI of two major versions, and only the first can trace");
    return fail(CUPTI_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
}
