/* A stream's life, and the handles that name one. */
#include "emu/stream/stream.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/observer.h"

#include <stdlib.h>

/* A host thread's own stream in one context. The handle goes stale when that is reset. */
struct own_stream {
    const struct emu_context *context;
    void *handle;
    struct own_stream *next;
};

static pthread_key_t own_streams;

static void destroy_resource(struct emu_resource *resource)
{
    emu_stream_destroy(EMU_CONTAINER(resource, struct emu_stream, resource));
}

enum status emu_stream_create(struct emu_context *context, bool blocking, int priority,
                              struct emu_stream **result)
{
    static uint64_t last_id;
    struct emu_stream *stream = malloc(sizeof *stream);
    void *handle = stream ? emu_handle_create(EMU_HANDLE_STREAM, stream) : NULL;
    if (!handle) {
        free(stream);
        return ST_NO_MEMORY;
    }
    *stream = (struct emu_stream){
        .references = 1,
        .handle = handle,
        .context = context,
        .id = ++last_id,
        .blocking = blocking,
        .priority = emu_clamp_priority(priority),
        .hints = {.policy = cudaSyncPolicyAuto, .domain_map.remote = 1},
    };
    STAILQ_INIT(&stream->tasks);
    emu_context_own(context, &stream->resource, destroy_resource);
    EMU_OBSERVE(stream_created, stream);
    *result = stream;
    return ST_OK;
}

void emu_stream_destroy(struct emu_stream *stream)
{
    EMU_OBSERVE(stream_destroyed, stream);
    emu_capture_leave(stream);
    emu_context_disown(&stream->resource);
    emu_handle_release(stream->handle);
    stream->handle = NULL;
    emu_stream_release(stream);
}

void emu_stream_retain(struct emu_stream *stream)
{
    stream->references++;
}

void emu_stream_release(struct emu_stream *stream)
{
    if (!--stream->references)
        free(stream);
}

static void on_thread_exit(void *list)
{
    emu_lock();
    for (struct own_stream *own = list, *next; own; own = next) {
        struct emu_stream *stream = emu_handle_find(EMU_HANDLE_STREAM, own->handle);
        if (stream)
            emu_stream_destroy(stream);
        next = own->next;
        free(own);
    }
    emu_unlock();
}

static struct own_stream *own_entry(const struct emu_context *context)
{
    static bool has_key;
    if (!has_key && !(has_key = pthread_key_create(&own_streams, on_thread_exit) == 0))
        return NULL;
    struct own_stream *first = pthread_getspecific(own_streams);
    for (struct own_stream *own = first; own; own = own->next)
        if (own->context == context)
            return own;
    struct own_stream *own = malloc(sizeof *own);
    if (!own || pthread_setspecific(own_streams, own) != 0) {
        free(own);
        return NULL;
    }
    *own = (struct own_stream){.context = context, .next = first};
    return own;
}

static enum status find_own(struct emu_context *context, struct emu_stream **stream)
{
    struct own_stream *own = own_entry(context);
    if (!own)
        return ST_NO_MEMORY;
    if (!(*stream = emu_handle_find(EMU_HANDLE_STREAM, own->handle))) {
        TRY(emu_stream_create(context, true, 0, stream));
        own->handle = (*stream)->handle;
    }
    return ST_OK;
}

enum status emu_stream_find(struct emu_context *context, const void *handle, bool per_thread,
                            struct emu_stream **stream)
{
    if (!context->active)
        return refuse(ST_CONTEXT_DESTROYED, "another thread has reset the device");
    if (handle == cudaStreamPerThread || (!handle && per_thread))
        return find_own(context, stream);
    *stream = !handle || handle == cudaStreamLegacy ? context->legacy_stream
                                                    : emu_handle_find(EMU_HANDLE_STREAM, handle);
    return *stream ? ST_OK : refuse(ST_INVALID_HANDLE, "%p is not a stream", handle);
}
