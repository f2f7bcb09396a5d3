/* What a program must not do while it captures. */
#include "emu/graph/capture.h"
#include "emu/stream/event.h"

struct emu_recordings emu_recordings;

static _Thread_local enum cudaStreamCaptureMode thread_mode;

#define EACH_RECORDING(recording)                                                  \
    for (struct emu_recording *recording = LIST_FIRST(&emu_recordings); recording; \
         (recording) = LIST_NEXT(recording, link))

enum status emu_capture_spoil(struct emu_recording *recording, enum status status, const char *why)
{
    recording->invalidated = true;
    return refuse(status, "this invalidates a capture: %s", why);
}

struct emu_recording *emu_recording_of(const struct emu_captured_event *captured)
{
    EACH_RECORDING (recording)
        if (recording->id == captured->recording)
            return recording;
    return NULL;
}

static bool has_stream(const struct emu_recording *recording, const struct emu_context *context,
                       bool only_blocking)
{
    for (const struct emu_capture *capture = LIST_FIRST(&recording->streams); capture;
         capture = LIST_NEXT(capture, link))
        if (capture->stream->context == context && (capture->stream->blocking || !only_blocking))
            return true;
    return false;
}

static bool holds_up(const struct emu_recording *recording, const struct emu_stream *stream)
{
    return stream == stream->context->legacy_stream && has_stream(recording, stream->context, true);
}

bool emu_capture_blocks_legacy(const struct emu_stream *stream)
{
    EACH_RECORDING (recording)
        if (holds_up(recording, stream))
            return true;
    return false;
}

enum status emu_capture_exclude(const struct emu_stream *stream)
{
    if (stream->capture)
        return emu_capture_spoil(stream->capture->recording, ST_CAPTURE_UNSUPPORTED,
                                 "no graph can hold this call");
    enum status status = ST_OK;
    EACH_RECORDING (recording)
        if (holds_up(recording, stream))
            status = emu_capture_spoil(recording, ST_CAPTURE_IMPLICIT,
                                       "the legacy stream would wait for it");
    return status;
}

enum status emu_capture_exclude_context(const struct emu_context *context)
{
    enum status status = ST_OK;
    EACH_RECORDING (recording)
        if (has_stream(recording, context, false))
            status =
                emu_capture_spoil(recording, ST_CAPTURE_UNSUPPORTED, "nothing can wait for it");
    return status;
}

enum status emu_capture_exclude_event(const struct emu_event *event)
{
    if (!event->captured)
        return ST_OK;
    struct emu_recording *recording = emu_recording_of(event->captured);
    return recording ? emu_capture_spoil(recording, ST_CAPTURED_EVENT, "its events have no time")
                     : refuse(ST_INVALID_VALUE, "the event was last recorded in a capture");
}

enum status emu_capture_check_unsafe(void)
{
    enum status status = ST_OK;
    EACH_RECORDING (recording) {
        enum cudaStreamCaptureMode laxest = pthread_equal(recording->thread, pthread_self())
                                                ? cudaStreamCaptureModeThreadLocal
                                                : cudaStreamCaptureModeGlobal;
        if (recording->mode <= laxest && thread_mode <= laxest)
            status = emu_capture_spoil(recording, ST_CAPTURE_UNSUPPORTED,
                                       "its mode forbids calls that a launch would not repeat");
    }
    return status;
}

enum status emu_capture_check_wait(const struct emu_stream *stream)
{
    TRY(emu_capture_exclude(stream));
    return emu_capture_check_unsafe();
}

enum status emu_capture_note(const struct emu_stream *stream, enum status status)
{
    if (status != ST_OK && stream->capture)
        stream->capture->recording->invalidated = true;
    return status;
}

void emu_capture_exchange_mode(enum cudaStreamCaptureMode *mode)
{
    enum cudaStreamCaptureMode wanted = *mode;
    *mode = thread_mode;
    thread_mode = wanted;
}
