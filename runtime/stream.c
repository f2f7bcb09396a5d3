/* Streams and host functions. */
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "runtime/api.h"
#include "runtime/resolve.h"

enum status submit_to(const struct call *call, cudaStream_t handle, struct emu_op *op)
{
    EMU_ASSERT_LOCKED();
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, handle, &stream));
    return emu_submit(stream, op);
}

enum status exclude_capture(const struct call *call, cudaStream_t handle)
{
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, handle, &stream));
    return emu_capture_exclude(stream);
}

enum status submit_and_wait(const struct call *call, struct emu_op *op)
{
    EMU_ASSERT_LOCKED();
    struct emu_stream *stream = NULL;
    TRY(submit_to(call, NULL, op));
    TRY(resolve_stream(call, NULL, &stream));
    return emu_point_synchronize(emu_stream_end(stream));
}

enum status impl_cudaStreamCreateWithPriority(struct call *call, cudaStream_t *pStream,
                                              unsigned flags, int priority)
{
    REQUIRE(pStream);
    if (flags > cudaStreamNonBlocking)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of a stream", flags);
    struct emu_stream *stream = NULL;
    TRY(emu_stream_create(call->context, !flags, priority, &stream));
    *pStream = stream->handle;
    return ST_OK;
}

enum status impl_cudaStreamCreateWithFlags(struct call *call, cudaStream_t *pStream, unsigned flags)
{
    return impl_cudaStreamCreateWithPriority(call, pStream, flags, 0);
}

enum status impl_cudaStreamCreate(struct call *call, cudaStream_t *pStream)
{
    return impl_cudaStreamCreateWithPriority(call, pStream, 0, 0);
}

enum status impl_cudaStreamDestroy(struct call *call, cudaStream_t stream)
{
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    if (found->handle != stream || found == found->context->legacy_stream)
        return refuse(ST_INVALID_HANDLE, "a default stream cannot be destroyed");
    emu_stream_destroy(found);
    return ST_OK;
}

enum status impl_cudaStreamQuery(struct call *call, cudaStream_t stream)
{
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    TRY(emu_capture_check_wait(found));
    return emu_stream_query(found);
}

enum status impl_cudaStreamSynchronize(struct call *call, cudaStream_t stream)
{
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    TRY(emu_capture_check_wait(found));
    return emu_stream_synchronize(found);
}

static enum status find_for(const struct call *call, cudaStream_t handle, const void *value,
                            struct emu_stream **stream)
{
    REQUIRE(value);
    return resolve_stream(call, handle, stream);
}

enum status impl_cudaStreamGetDevice(struct call *call, cudaStream_t stream, int *device)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, device, &found));
    TRY(emu_capture_exclude(found));
    *device = found->context->device->ordinal;
    return ST_OK;
}

enum status impl_cudaStreamGetFlags(struct call *call, cudaStream_t stream, unsigned *flags)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, flags, &found));
    TRY(emu_capture_exclude(found));
    *flags = found->blocking ? 0 : cudaStreamNonBlocking;
    return ST_OK;
}

enum status impl_cudaStreamGetId(struct call *call, cudaStream_t stream,
                                 unsigned long long *streamId)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, streamId, &found));
    if (found->capture)
        return emu_capture_exclude(found);
    *streamId = found->id;
    return ST_OK;
}

enum status impl_cudaStreamGetPriority(struct call *call, cudaStream_t stream, int *priority)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, priority, &found));
    *priority = found->priority;
    return ST_OK;
}

enum status impl_cudaStreamGetAttribute(struct call *call, cudaStream_t stream,
                                        cudaLaunchAttributeID attr, cudaLaunchAttributeValue *value)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, value, &found));
    if (attr == cudaLaunchAttributeAccessPolicyWindow)
        value->accessPolicyWindow = found->hints.window;
    else if (attr == cudaLaunchAttributeSynchronizationPolicy)
        value->syncPolicy = found->hints.policy;
    else if (attr == cudaLaunchAttributePriority)
        value->priority = found->priority;
    else if (attr == cudaLaunchAttributeMemSyncDomainMap)
        value->memSyncDomainMap = found->hints.domain_map;
    else if (attr == cudaLaunchAttributeMemSyncDomain)
        value->memSyncDomain = found->hints.domain;
    else
        return refuse(ST_INVALID_VALUE, "a stream has no attribute %d", attr);
    return ST_OK;
}

static bool is_valid_window(const struct cudaAccessPolicyWindow *window, const int *card)
{
    return window->num_bytes <= (size_t)card[cudaDevAttrMaxAccessPolicyWindowSize] &&
           window->hitRatio >= 0 && window->hitRatio <= 1 &&
           window->hitProp <= cudaAccessPropertyPersisting &&
           window->missProp <= cudaAccessPropertyStreaming;
}

enum status impl_cudaStreamSetAttribute(struct call *call, cudaStream_t stream,
                                        cudaLaunchAttributeID attr,
                                        const cudaLaunchAttributeValue *value)
{
    struct emu_stream *found = NULL;
    TRY(find_for(call, stream, value, &found));
    const int *card = found->context->device->card.attributes;
    if (attr == cudaLaunchAttributeAccessPolicyWindow &&
        is_valid_window(&value->accessPolicyWindow, card))
        found->hints.window = value->accessPolicyWindow;
    else if (attr == cudaLaunchAttributeSynchronizationPolicy && value->syncPolicy &&
             value->syncPolicy <= cudaSyncPolicyBlockingSync)
        found->hints.policy = value->syncPolicy;
    else if (attr == cudaLaunchAttributePriority)
        found->priority = emu_clamp_priority(value->priority);
    else if (attr == cudaLaunchAttributeMemSyncDomainMap)
        found->hints.domain_map = value->memSyncDomainMap;
    else if (attr == cudaLaunchAttributeMemSyncDomain && value->memSyncDomain <= 1)
        found->hints.domain = value->memSyncDomain;
    else
        return refuse(ST_INVALID_VALUE, "a stream cannot have that as attribute %d", attr);
    return ST_OK;
}

enum status impl_cudaStreamCopyAttributes(struct call *call, cudaStream_t dst, cudaStream_t src)
{
    struct emu_stream *to = NULL, *from = NULL;
    TRY(resolve_stream(call, dst, &to));
    TRY(resolve_stream(call, src, &from));
    to->hints = from->hints;
    to->priority = from->priority;
    return ST_OK;
}

enum status impl_cudaLaunchHostFunc(struct call *call, cudaStream_t stream, cudaHostFn_t fn,
                                    void *userData)
{
    REQUIRE(fn);
    struct emu_op op = {.kind = EMU_OP_HOST, .host = {.function = fn, .data = userData}};
    return submit_to(call, stream, &op);
}

enum status impl_cudaStreamAddCallback(struct call *call, cudaStream_t stream,
                                       cudaStreamCallback_t callback, void *userData,
                                       unsigned flags)
{
    REQUIRE(callback);
    if (flags)
        return refuse(ST_INVALID_VALUE, "flags must be 0");
    struct emu_op op = {
        .kind = EMU_OP_HOST,
        .host = {.callback = (void (*)(void *, enum status, void *))callback,
                 .stream_handle = stream,
                 .data = userData},
    };
    return submit_to(call, stream, &op);
}
