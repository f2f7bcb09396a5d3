/* Stream capture: operations go into a graph instead of a queue. */
#ifndef HOSTWARP_EMU_GRAPH_CAPTURE_H
#define HOSTWARP_EMU_GRAPH_CAPTURE_H

#include "emu/graph/graph.h"

#include <pthread.h>

/* The nodes that the next one is to follow. They are handles, since a program may destroy one. */
struct emu_frontier {
    cudaGraphNode_t *handles;
    cudaGraphEdgeData *data;
    size_t count;
    uint64_t lowest_id, highest_id; /* of its nodes, so that a wide join needs no search */
};

/* One capture, from its beginning to its end, in all the streams that join it. */
struct emu_recording {
    uint64_t id;
    struct emu_graph *graph;
    bool owns_graph, invalidated;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    struct emu_stream *origin;
    LIST_HEAD(, emu_capture) streams;
    LIST_ENTRY(emu_recording) link;
};

/* A stream's part in one. */
struct emu_capture {
    struct emu_recording *recording;
    struct emu_stream *stream;
    struct emu_frontier frontier;
    LIST_ENTRY(emu_capture) link;
};

/* ---- capture.c ---- */

/* With a NULL `graph` it makes a new one. */
enum status emu_capture_begin(struct emu_stream *stream, struct emu_graph *graph,
                              struct emu_node_list after, enum cudaStreamCaptureMode mode);
/* `graph` may be NULL if the program already has it. */
enum status emu_capture_end(struct emu_stream *stream, cudaGraph_t *graph);
enum status emu_capture_status(const struct emu_stream *stream,
                               enum cudaStreamCaptureStatus *status);
/* Makes the stream's next node follow these: as well, or with `replace` instead. */
enum status emu_capture_follow(struct emu_stream *stream, struct emu_node_list after, bool replace);

/* The node that the stream's last call has added, or NULL if the stream does not capture. */
struct emu_node *emu_capture_last(const struct emu_stream *stream);
/* Gives these data to the edges that will come from waits for an event that was just captured. */
void emu_capture_route_event(struct emu_event *event, cudaGraphEdgeData data);

/* Whether emu_capture_submit must take the operation, in place of the stream's queue. */
bool emu_capture_concerns(const struct emu_stream *stream, const struct emu_op *op);
enum status emu_capture_submit(struct emu_stream *stream, struct emu_op *op);
/* The event is recorded for real, or freed. */
void emu_capture_forget_event(struct emu_event *event);
/* The stream is being destroyed. */
void emu_capture_leave(struct emu_stream *stream);

/* ---- capture_rules.c. Each refusal invalidates the captures that it concerns. ---- */

LIST_HEAD(emu_recordings, emu_recording);
extern struct emu_recordings emu_recordings;

enum status emu_capture_spoil(struct emu_recording *recording, enum status status, const char *why);
/* Refuses what no graph can hold in a stream that captures, and any use of the legacy stream while
 * one that it waits for does. */
enum status emu_capture_exclude(const struct emu_stream *stream);
bool emu_capture_blocks_legacy(const struct emu_stream *stream);
/* Refuse to wait for, or ask about, work that was only captured. */
enum status emu_capture_exclude_context(const struct emu_context *context);
enum status emu_capture_exclude_event(const struct emu_event *event);
/* Refuses a call that CUDA counts as unsafe, unless the modes allow it in this thread. */
enum status emu_capture_check_unsafe(void);
/* Both checks, for a call that waits for a stream or asks about it. */
enum status emu_capture_check_wait(const struct emu_stream *stream);
/* Returns `status`. A failure invalidates the stream's capture. */
enum status emu_capture_note(const struct emu_stream *stream, enum status status);
void emu_capture_exchange_mode(enum cudaStreamCaptureMode *mode);

/* What an event keeps of a record that went into a graph. */
struct emu_captured_event {
    uint64_t recording; /* its id */
    struct emu_frontier frontier;
};
/* NULL if that capture has ended. */
struct emu_recording *emu_recording_of(const struct emu_captured_event *captured);

#endif
