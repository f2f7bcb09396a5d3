#include "emu/stream/event.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/share/event.h"

#include <stdlib.h>

static void destroy_resource(struct emu_resource *resource)
{
    emu_event_destroy(EMU_CONTAINER(resource, struct emu_event, resource));
}

enum status emu_event_create(struct emu_context *context, unsigned flags, struct emu_event **result)
{
    if (flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return refuse(ST_INVALID_VALUE, "%#x are no flags of an event", flags);
    if (flags & cudaEventInterprocess && !(flags & cudaEventDisableTiming))
        return refuse(ST_INVALID_VALUE, "an interprocess event cannot be timed");
    struct emu_event *event = malloc(sizeof *event);
    void *handle = event ? emu_handle_create(EMU_HANDLE_EVENT, event) : NULL;
    if (!handle) {
        free(event);
        return ST_NO_MEMORY;
    }
    *event =
        (struct emu_event){.references = 1, .handle = handle, .context = context, .flags = flags};
    emu_context_own(context, &event->resource, destroy_resource);
    *result = event;
    return ST_OK;
}

void emu_event_destroy(struct emu_event *event)
{
    emu_context_disown(&event->resource);
    emu_handle_release(event->handle);
    event->handle = NULL;
    emu_event_release(event);
}

void emu_event_retain(struct emu_event *event)
{
    event->references++;
}

void emu_event_release(struct emu_event *event)
{
    if (--event->references)
        return;
    emu_event_bind(event, (struct emu_point){0});
    if (event->shared)
        emu_shared_event_release(event->shared);
    free(event);
}

enum status emu_event_find(const void *handle, struct emu_event **event)
{
    *event = emu_handle_find(EMU_HANDLE_EVENT, handle);
    return *event ? ST_OK : refuse(ST_INVALID_HANDLE, "%p is not an event", handle);
}

void emu_event_bind(struct emu_event *event, struct emu_point point)
{
    emu_capture_forget_event(event);
    if (point.stream)
        emu_stream_retain(point.stream);
    if (event->point.stream)
        emu_stream_release(event->point.stream);
    event->point = point;
}

enum status emu_event_query(struct emu_event *event)
{
    TRY(emu_capture_exclude_event(event));
    TRY(emu_capture_check_unsafe());
    bool is_pending = event->shared && !emu_shared_event_reached(event->shared);
    TRY(emu_point_query(event->point));
    return is_pending ? ST_NOT_READY : ST_OK;
}

enum status emu_event_synchronize(struct emu_event *event)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_capture_exclude_event(event));
    TRY(emu_capture_check_unsafe());
    emu_event_retain(event);
    enum status status = emu_point_synchronize(event->point);
    if (status == ST_OK && event->shared)
        emu_shared_event_await(event->shared, event->context);
    emu_event_release(event);
    return status;
}

enum status emu_event_elapsed(struct emu_event *start, struct emu_event *end, float *milliseconds)
{
    if (start->captured || end->captured)
        return refuse(ST_CAPTURED_EVENT, "an event was last recorded in a capture");
    if (!start->point.stream || !end->point.stream)
        return refuse(ST_INVALID_HANDLE, "an event has not been recorded");
    if ((start->flags | end->flags) & cudaEventDisableTiming)
        return refuse(ST_INVALID_HANDLE, "an event is not timed");
    if (start->context != end->context)
        return refuse(ST_INVALID_HANDLE, "the events belong to different contexts");
    if (!emu_point_reached(start->point) || !emu_point_reached(end->point))
        return ST_NOT_READY;
    *milliseconds = (float)((double)(int64_t)(end->nanoseconds - start->nanoseconds) / 1e6);
    return ST_OK;
}
