/* Turns the operations of capturing streams into nodes and edges. */
#include "emu/graph/capture.h"

#include "emu/stream/event.h"

#include <sys/param.h>

static struct emu_node_list list_of(struct emu_frontier frontier)
{
    return (struct emu_node_list){frontier.handles, frontier.data, frontier.count};
}

/* `id` is 0 for a node that has been destroyed. */
static bool holds(const struct emu_frontier *frontier, cudaGraphNode_t handle, uint64_t id)
{
    if (id && (id < frontier->lowest_id || id > frontier->highest_id))
        return false;
    for (size_t i = 0; i < frontier->count; i++)
        if (frontier->handles[i] == handle)
            return true;
    return false;
}

static enum status widen(struct emu_frontier *frontier, struct emu_node_list more)
{
    for (size_t i = 0; i < more.count; i++) {
        struct emu_node *node = NULL;
        uint64_t id = emu_node_find(more.handles[i], &node) == ST_OK ? node->id : 0;
        if (holds(frontier, more.handles[i], id))
            continue;
        size_t at = frontier->count;
        frontier->lowest_id = at ? MIN(frontier->lowest_id, id) : id;
        frontier->highest_id = at ? MAX(frontier->highest_id, id) : id;
        TRY(EMU_GROW(frontier->handles, at));
        TRY(EMU_GROW(frontier->data, at));
        frontier->handles[at] = more.handles[i];
        frontier->data[at] = more.data ? more.data[i] : (cudaGraphEdgeData){0};
        frontier->count++;
    }
    return ST_OK;
}

static void free_frontier(struct emu_frontier frontier)
{
    free(frontier.handles);
    free(frontier.data);
}

static enum status join(struct emu_stream *stream, struct emu_recording *recording)
{
    struct emu_capture *capture = malloc(sizeof *capture);
    if (!capture)
        return ST_NO_MEMORY;
    *capture = (struct emu_capture){.recording = recording, .stream = stream};
    LIST_INSERT_HEAD(&recording->streams, capture, link);
    stream->capture = capture;
    return ST_OK;
}

static void part(struct emu_capture *capture)
{
    capture->stream->capture = NULL;
    free_frontier(capture->frontier);
    free(capture);
}

static void finish(struct emu_recording *recording, bool keep_graph)
{
    for (struct emu_capture *capture = LIST_FIRST(&recording->streams), *next; capture;
         capture = next) {
        next = LIST_NEXT(capture, link);
        part(capture);
    }
    recording->graph->capturing = false;
    if (recording->owns_graph && !keep_graph)
        emu_graph_release(recording->graph);
    emu_graph_release(recording->graph);
    LIST_REMOVE(recording, link);
    free(recording);
}

enum status emu_capture_begin(struct emu_stream *stream, struct emu_graph *graph,
                              struct emu_node_list after, enum cudaStreamCaptureMode mode)
{
    static uint64_t last_id;
    if (mode > cudaStreamCaptureModeRelaxed)
        return refuse(ST_INVALID_VALUE, "there is no capture mode %d", mode);
    if (stream == stream->context->legacy_stream)
        return refuse(ST_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    if (stream->capture || (graph && graph->capturing))
        return refuse(ST_ILLEGAL_STATE, "the stream or the graph is being captured already");
    struct emu_recording *recording = malloc(sizeof *recording);
    bool owns_graph = !graph;
    if (!recording || (owns_graph && emu_graph_create(&graph) != ST_OK)) {
        free(recording);
        return ST_NO_MEMORY;
    }
    *recording = (struct emu_recording){.id = ++last_id,
                                        .graph = graph,
                                        .owns_graph = owns_graph,
                                        .mode = mode,
                                        .thread = pthread_self(),
                                        .origin = stream};
    graph->capturing = true;
    graph->capture_id = graph->capture_id ? graph->capture_id : recording->id;
    graph->references++; /* a body's node may be destroyed meanwhile */
    LIST_INSERT_HEAD(&emu_recordings, recording, link);
    enum status status = join(stream, recording);
    if (status == ST_OK)
        status = emu_capture_follow(stream, after, true);
    if (status != ST_OK)
        finish(recording, false);
    return status;
}

/* Whether all that other streams have captured comes before the end of the origin. */
static bool is_joined(const struct emu_recording *recording)
{
    const struct emu_frontier *end = &recording->origin->capture->frontier;
    struct emu_node *last = NULL;
    EMU_EACH_NODE (node, recording->graph)
        node->reaches_end = node->out.count;
    for (size_t i = 0; i < end->count; i++)
        if (emu_node_find(end->handles[i], &last) == ST_OK)
            last->reaches_end = true;
    for (const struct emu_capture *capture = LIST_FIRST(&recording->streams); capture;
         capture = LIST_NEXT(capture, link))
        for (size_t i = 0; i < capture->frontier.count; i++)
            if (emu_node_find(capture->frontier.handles[i], &last) == ST_OK && !last->reaches_end)
                return false;
    return true;
}

enum status emu_capture_end(struct emu_stream *stream, cudaGraph_t *graph)
{
    if (graph)
        *graph = NULL;
    if (!stream->capture)
        return refuse(ST_ILLEGAL_STATE, "the stream is not being captured");
    struct emu_recording *recording = stream->capture->recording;
    if (stream != recording->origin)
        return emu_capture_spoil(recording, ST_CAPTURE_UNMATCHED, "it began in another stream");
    enum status status = ST_OK;
    if (recording->mode != cudaStreamCaptureModeRelaxed &&
        !pthread_equal(recording->thread, pthread_self()))
        status = refuse(ST_CAPTURE_WRONG_THREAD, "the capture began in another thread");
    else if (recording->invalidated)
        status = refuse(ST_CAPTURE_INVALIDATED, "an earlier call has spoiled the capture");
    else if (!is_joined(recording))
        status = refuse(ST_CAPTURE_UNJOINED, "the origin has not waited for another stream's work");
    else if (graph)
        *graph = recording->graph->handle;
    finish(recording, status == ST_OK);
    return status;
}

void emu_capture_leave(struct emu_stream *stream)
{
    struct emu_capture *capture = stream->capture;
    if (capture && stream == capture->recording->origin) {
        finish(capture->recording, false);
    } else if (capture) {
        LIST_REMOVE(capture, link);
        part(capture);
    }
}

enum status emu_capture_status(const struct emu_stream *stream,
                               enum cudaStreamCaptureStatus *status)
{
    if (emu_capture_blocks_legacy(stream))
        return refuse(ST_CAPTURE_IMPLICIT, "the legacy stream would wait for one that captures");
    *status = !stream->capture                          ? cudaStreamCaptureStatusNone
              : stream->capture->recording->invalidated ? cudaStreamCaptureStatusInvalidated
                                                        : cudaStreamCaptureStatusActive;
    return ST_OK;
}

static enum status check_valid(const struct emu_recording *recording)
{
    return recording->invalidated
               ? refuse(ST_CAPTURE_INVALIDATED, "an earlier call has spoiled the capture")
               : ST_OK;
}

enum status emu_capture_follow(struct emu_stream *stream, struct emu_node_list after, bool replace)
{
    struct emu_capture *capture = stream->capture;
    if (!capture)
        return refuse(ST_ILLEGAL_STATE, "the stream is not being captured");
    TRY(check_valid(capture->recording));
    for (size_t i = 0; i < after.count; i++) {
        struct emu_node *node = NULL;
        REQUIRE(after.handles);
        TRY(emu_graph_member(capture->recording->graph, after.handles[i], &node));
    }
    /* The list may be the frontier itself, as the program was shown it. */
    struct emu_frontier next = {0};
    enum status status = replace ? ST_OK : widen(&next, list_of(capture->frontier));
    if (status == ST_OK)
        status = widen(&next, after);
    free_frontier(status == ST_OK ? capture->frontier : next);
    if (status == ST_OK)
        capture->frontier = next;
    return status;
}

void emu_capture_forget_event(struct emu_event *event)
{
    if (!event->captured)
        return;
    free_frontier(event->captured->frontier);
    free(event->captured);
    event->captured = NULL;
}

static enum status record(const struct emu_capture *capture, struct emu_event *event)
{
    emu_capture_forget_event(event);
    if (!(event->captured = calloc(1, sizeof *event->captured)))
        return ST_NO_MEMORY;
    event->captured->recording = capture->recording->id;
    return widen(&event->captured->frontier, list_of(capture->frontier));
}

static enum status wait_for(struct emu_stream *stream, const struct emu_event *event)
{
    struct emu_recording *own = stream->capture ? stream->capture->recording : NULL;
    if (!event->captured)
        return event->point.stream
                   ? emu_capture_spoil(own, ST_CAPTURE_ISOLATION, "the event is outside it")
                   : ST_OK;
    struct emu_recording *recording = emu_recording_of(event->captured);
    if (!recording || recording->invalidated)
        return emu_capture_note(stream, refuse(ST_INVALID_VALUE, "the event's capture is over"));
    if (own && own != recording) {
        own->invalidated = true;
        return emu_capture_spoil(recording, ST_CAPTURE_MERGE, "it would merge with another");
    }
    if (stream == stream->context->legacy_stream)
        return emu_capture_spoil(recording, ST_CAPTURE_IMPLICIT, "the legacy stream cannot join");
    if (!own)
        TRY(join(stream, recording));
    return widen(&stream->capture->frontier, list_of(event->captured->frontier));
}

static enum status add_node(struct emu_stream *stream, struct emu_op *op)
{
    struct emu_capture *capture = stream->capture;
    struct emu_node_params params;
    struct emu_node *node = NULL;
    if ((op->kind == EMU_OP_COPY && !emu_extent_bytes(&op->copy.extent)) ||
        (op->kind == EMU_OP_FILL && !emu_extent_bytes(&op->fill.extent)))
        return ST_OK;
    TRY(emu_node_params_of(op, &params));
    for (size_t i = 0; op->kind != EMU_OP_KERNEL && i < capture->frontier.count; i++)
        if (capture->frontier.data[i].type == cudaGraphDependencyTypeProgrammatic)
            capture->frontier.data[i] = (cudaGraphEdgeData){0}; /* only a kernel can start early */
    TRY(emu_node_add(capture->recording->graph, list_of(capture->frontier), &params, &node));
    node->hints.shared_with_streams = stream->hints;
    node->hints.priority = stream->priority;
    node->hints.cluster_policy = cudaClusterSchedulingPolicySpread;
    if (op->kind == EMU_OP_ALLOC)
        op->alloc.address = node->params.memory.request.dptr;
    cudaGraphNode_t handle = node->handle;
    capture->frontier.count = 0;
    return widen(&capture->frontier, (struct emu_node_list){&handle, NULL, 1});
}

struct emu_node *emu_capture_last(const struct emu_stream *stream)
{
    struct emu_node *node = NULL;
    if (stream->capture && stream->capture->frontier.count == 1)
        emu_node_find(stream->capture->frontier.handles[0], &node);
    return node;
}

void emu_capture_route_event(struct emu_event *event, cudaGraphEdgeData data)
{
    for (size_t i = 0; event->captured && i < event->captured->frontier.count; i++)
        event->captured->frontier.data[i] = data;
}

bool emu_capture_concerns(const struct emu_stream *stream, const struct emu_op *op)
{
    return stream->capture || op->external ||
           (op->kind == EMU_OP_WAIT_EVENT && op->event->captured);
}

enum status emu_capture_submit(struct emu_stream *stream, struct emu_op *op)
{
    if (!stream->capture)
        return op->external ? refuse(ST_ILLEGAL_STATE, "only a capture has external events")
                            : wait_for(stream, op->event);
    TRY(check_valid(stream->capture->recording));
    if (op->kind == EMU_OP_WAIT_EVENT && !op->external)
        return wait_for(stream, op->event);
    if (op->kind == EMU_OP_RECORD && !op->external)
        return record(stream->capture, op->event);
    enum status status = add_node(stream, op);
    return status == ST_CAPTURE_UNSUPPORTED ? emu_capture_note(stream, status) : status;
}
