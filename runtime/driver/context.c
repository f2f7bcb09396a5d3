/* Contexts, and each thread's stack of them. A CUcontext is the core's context: those are never
 * freed, so a thread that still has a destroyed one current is told so. */
#include "emu/graph/capture.h"
#include "emu/stream/event.h"
#include "runtime/driver/api.h"

#include <pthread.h>
#include <stdlib.h>

enum { API_VERSION = 3020 };

/* What lies below thread_state.context. */
struct frame {
    struct emu_context *context;
    struct frame *below;
};

struct created_context {
    struct emu_context context;
    unsigned attached; /* by cuCtxAttach */
    struct created_context *earlier;
};

static struct created_context *created;
static pthread_key_t frames;
static bool has_frames;

enum status driver_context(CUcontext handle, struct emu_context **context)
{
    *context = handle ? (struct emu_context *)handle : thread_state.context;
    if (!*context)
        return refuse(ST_INVALID_CONTEXT, "the thread has no current context");
    if (*context == thread_state.context)
        return ST_OK;
    for (struct emu_context *live = NULL; (live = emu_context_next(live));)
        if (live == *context)
            return ST_OK;
    struct emu_device *device = NULL;
    for (int i = 0; i < emu_device_count() && emu_device_find(i, &device) == ST_OK; i++)
        if (&device->primary == *context)
            return ST_OK;
    return refuse(ST_INVALID_CONTEXT, "%p is not a context", (void *)handle);
}

enum status driver_enter(struct call *call, CUcontext handle)
{
    TRY(driver_context(handle, &call->context));
    return call->context->active ? call->context->reported_fault
                                 : refuse(ST_CONTEXT_DESTROYED, "the context has been destroyed");
}

/* ---- The stack ---- */

static void free_frames(void *top)
{
    for (struct frame *frame = top, *below; frame; frame = below) {
        below = frame->below;
        free(frame);
    }
}

static void make_current(struct emu_context *context)
{
    thread_state.context = context;
    if (context)
        thread_state.device = context->device->ordinal;
}

static enum status push(struct emu_context *context)
{
    if (thread_state.context) {
        if (!has_frames && !(has_frames = pthread_key_create(&frames, free_frames) == 0))
            return ST_NO_MEMORY;
        struct frame *frame = malloc(sizeof *frame);
        if (!frame)
            return ST_NO_MEMORY;
        *frame = (struct frame){thread_state.context, pthread_getspecific(frames)};
        if (pthread_setspecific(frames, frame) != 0) {
            free(frame);
            return ST_NO_MEMORY;
        }
    }
    make_current(context);
    return ST_OK;
}

static void pop(void)
{
    struct frame *frame = has_frames ? pthread_getspecific(frames) : NULL;
    make_current(frame ? frame->context : NULL);
    if (frame)
        pthread_setspecific(frames, frame->below);
    free(frame);
}

enum status impl_cuCtxPushCurrent(struct call *call, CUcontext context)
{
    REQUIRE(context);
    TRY(driver_context(context, &call->context));
    return push(call->context);
}

enum status impl_cuCtxPopCurrent(struct call *call, CUcontext *context)
{
    TRY(driver_context(NULL, &call->context));
    if (context)
        *context = (CUcontext)call->context;
    pop();
    return ST_OK;
}

enum status impl_cuCtxSetCurrent(struct call *call, CUcontext context)
{
    if (!context) {
        pop();
        return ST_OK;
    }
    TRY(driver_context(context, &call->context));
    make_current(call->context);
    return ST_OK;
}

enum status impl_cuCtxGetCurrent(struct call *call, CUcontext *context)
{
    REQUIRE(context);
    *context = (CUcontext)thread_state.context;
    return ST_OK;
}

/* ---- A context's life ---- */

enum status impl_cuCtxCreate(struct call *call, CUcontext *context, unsigned flags, int device)
{
    REQUIRE(context);
    struct emu_context model = {0};
    TRY(emu_device_find(device, &model.device));
    TRY(emu_context_set_flags(&model, flags));
    struct created_context *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return ST_NO_MEMORY;
    *fresh = (struct created_context){.context = model, .earlier = created};
    created = fresh;
    TRY(emu_context_activate(&fresh->context));
    enum status status = push(&fresh->context);
    if (status == ST_OK)
        *context = (CUcontext)&fresh->context;
    else
        emu_context_reset(&fresh->context);
    return status;
}

enum status impl_cuCtxCreate_v3(struct call *call, CUcontext *context, void *affinities, int count,
                                unsigned flags, int device)
{
    if (affinities && count)
        return report(ST_NOT_SUPPORTED, "a context with an execution affinity is not supported");
    return impl_cuCtxCreate(call, context, flags, device);
}

enum status impl_cuCtxCreate_v4(struct call *call, CUcontext *context,
                                const CUctxCreateParams *params, unsigned flags, int device)
{
    if (!params)
        return impl_cuCtxCreate(call, context, flags, device);
    if (params->cigParams)
        return report(ST_NOT_SUPPORTED, "a context that shares with graphics is not supported");
    return impl_cuCtxCreate_v3(call, context, params->execAffinityParams,
                               params->numExecAffinityParams, flags, device);
}

enum status impl_cuCtxDestroy(struct call *call, CUcontext context)
{
    REQUIRE(context);
    TRY(driver_context(context, &call->context));
    if (call->context == &call->context->device->primary)
        return refuse(ST_INVALID_CONTEXT, "a primary context is released, not destroyed");
    emu_context_reset(call->context);
    if (call->context->active)
        return ST_NOT_PERMITTED;
    if (call->context == thread_state.context)
        pop();
    return ST_OK;
}

/* NULL for a primary context, which these two calls leave alone. */
static unsigned *attachments(struct emu_context *context)
{
    return context == &context->device->primary
               ? NULL
               : &EMU_CONTAINER(context, struct created_context, context)->attached;
}

enum status impl_cuCtxAttach(struct call *call, CUcontext *context, unsigned flags)
{
    REQUIRE(context && !flags);
    unsigned *count = attachments(call->context);
    if (count)
        ++*count;
    *context = (CUcontext)call->context;
    return ST_OK;
}

enum status impl_cuCtxDetach(struct call *call, CUcontext context)
{
    TRY(driver_context(context, &call->context));
    unsigned *count = attachments(call->context);
    if (count && !*count)
        return impl_cuCtxDestroy(call, context);
    if (count)
        --*count;
    return ST_OK;
}

/* ---- Its state ---- */

enum status impl_cuCtxGetDevice_v2(struct call *call, int *device, CUcontext context)
{
    REQUIRE(device);
    TRY(driver_context(context, &call->context));
    *device = call->context->device->ordinal;
    return ST_OK;
}

enum status impl_cuCtxGetDevice(struct call *call, int *device)
{
    return impl_cuCtxGetDevice_v2(call, device, NULL);
}

enum status impl_cuCtxGetFlags(struct call *call, unsigned *flags)
{
    REQUIRE(flags);
    *flags = emu_context_flags(call->context);
    return ST_OK;
}

enum status impl_cuCtxSetFlags(struct call *call, unsigned flags)
{
    return emu_context_set_flags(call->context, flags);
}

enum status impl_cuCtxGetId(struct call *call, CUcontext context, unsigned long long *id)
{
    REQUIRE(id);
    TRY(driver_enter(call, context));
    *id = call->context->id;
    return ST_OK;
}

enum status impl_cuCtxGetApiVersion(struct call *call, CUcontext context, unsigned *version)
{
    REQUIRE(version);
    TRY(driver_enter(call, context));
    *version = API_VERSION;
    return ST_OK;
}

enum status impl_cuCtxSynchronize_v2(struct call *call, CUcontext context)
{
    TRY(driver_enter(call, context));
    return impl_cudaDeviceSynchronize(call);
}

/* The record goes into a stream of its own, which waits for all the busy ones. */
enum status impl_cuCtxRecordEvent(struct call *call, CUcontext context, cudaEvent_t event)
{
    struct emu_stream *joint = NULL;
    TRY(driver_enter(call, context));
    TRY(emu_stream_create(call->context, false, 0, &joint));
    emu_stream_retain(joint);
    enum status status = ST_OK;
    for (struct emu_stream *busy = LIST_FIRST(&call->context->busy_streams);
         busy && status == ST_OK; busy = LIST_NEXT(busy, busy_link))
        if (busy != joint)
            status = emu_enqueue(
                joint, &(struct emu_op){.kind = EMU_OP_WAIT_POINT, .point = emu_stream_end(busy)});
    if (status == ST_OK)
        status = impl_cudaEventRecord(call, event, joint->handle);
    if (joint->handle)
        emu_stream_destroy(joint);
    emu_stream_release(joint);
    return status;
}

enum status impl_cuCtxWaitEvent(struct call *call, CUcontext context, cudaEvent_t event)
{
    struct emu_op wait = {.kind = EMU_OP_WAIT_EVENT};
    TRY(driver_enter(call, context));
    TRY(emu_event_find(event, &wait.event));
    TRY(emu_capture_exclude_context(call->context));
    TRY(emu_capture_exclude_event(wait.event));
    if (!call->context->gate)
        TRY(emu_stream_create(call->context, false, 0, &call->context->gate));
    return emu_enqueue(call->context->gate, &wait);
}

enum status impl_cuCtxEnablePeerAccess(struct call *call, CUcontext peer, unsigned flags)
{
    struct emu_context *found = NULL;
    TRY(peer ? driver_context(peer, &found) : ST_INVALID_CONTEXT);
    if (found->device == call->context->device)
        return refuse(ST_PEER_UNSUPPORTED, "a device is not its own peer");
    return impl_cudaDeviceEnablePeerAccess(call, found->device->ordinal, flags);
}

enum status impl_cuCtxDisablePeerAccess(struct call *call, CUcontext peer)
{
    struct emu_context *found = NULL;
    TRY(peer ? driver_context(peer, &found) : ST_INVALID_CONTEXT);
    return impl_cudaDeviceDisablePeerAccess(call, found->device->ordinal);
}
