/* Events. */
#include "emu/stream/event.h"

#include "runtime/api.h"
#include "runtime/resolve.h"

enum status impl_cudaEventCreateWithFlags(struct call *call, cudaEvent_t *event, unsigned flags)
{
    REQUIRE(event);
    struct emu_event *created = NULL;
    TRY(emu_event_create(call->context, flags, &created));
    *event = created->handle;
    return ST_OK;
}

enum status impl_cudaEventCreate(struct call *call, cudaEvent_t *event)
{
    return impl_cudaEventCreateWithFlags(call, event, 0);
}

enum status impl_cudaEventDestroy(struct call *call, cudaEvent_t event)
{
    struct emu_event *found = NULL;
    TRY(emu_event_find(event, &found));
    emu_event_destroy(found);
    return ST_OK;
}

enum status impl_cudaEventRecordWithFlags(struct call *call, cudaEvent_t event, cudaStream_t stream,
                                          unsigned flags)
{
    struct emu_op op = {.kind = EMU_OP_RECORD, .external = flags};
    struct emu_stream *found = NULL;
    TRY(emu_event_find(event, &op.event));
    TRY(resolve_stream(call, stream, &found));
    if (flags > cudaEventRecordExternal)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of a record", flags);
    if (op.event->context != found->context)
        return refuse(ST_INVALID_HANDLE, "the event and the stream belong to different devices");
    return emu_submit(found, &op);
}

enum status impl_cudaEventRecord(struct call *call, cudaEvent_t event, cudaStream_t stream)
{
    return impl_cudaEventRecordWithFlags(call, event, stream, 0);
}

enum status impl_cudaStreamWaitEvent(struct call *call, cudaStream_t stream, cudaEvent_t event,
                                     unsigned flags)
{
    struct emu_op op = {.kind = EMU_OP_WAIT_EVENT, .external = flags};
    TRY(emu_event_find(event, &op.event));
    if (flags > cudaEventWaitExternal)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of a wait", flags);
    return submit_to(call, stream, &op);
}

enum status impl_cudaEventQuery(struct call *call, cudaEvent_t event)
{
    struct emu_event *found = NULL;
    TRY(emu_event_find(event, &found));
    return emu_event_query(found);
}

enum status impl_cudaEventSynchronize(struct call *call, cudaEvent_t event)
{
    struct emu_event *found = NULL;
    TRY(emu_event_find(event, &found));
    return emu_event_synchronize(found);
}

enum status impl_cudaEventElapsedTime(struct call *call, float *ms, cudaEvent_t start,
                                      cudaEvent_t end)
{
    REQUIRE(ms);
    struct emu_event *first = NULL, *second = NULL;
    TRY(emu_event_find(start, &first));
    TRY(emu_event_find(end, &second));
    return emu_event_elapsed(first, second, ms);
}
