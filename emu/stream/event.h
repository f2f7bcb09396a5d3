/* Events: a point in a stream, and the time at which it was reached. */
#ifndef HOSTWARP_EMU_STREAM_EVENT_H
#define HOSTWARP_EMU_STREAM_EVENT_H

#include "emu/stream/stream.h"

struct emu_event {
    unsigned references;
    void *handle; /* NULL once destroyed */
    struct emu_context *context;
    unsigned flags;         /* cudaEvent* */
    struct emu_point point; /* just after its latest record; holds a reference to the stream */
    uint64_t nanoseconds;
    uint32_t id;                         /* the tracer's */
    uint64_t record_id;                  /* the tracer's, for its latest record */
    struct emu_captured_event *captured; /* if its latest record went into a graph */
    struct emu_shared_event *shared;     /* if other processes know it */
    struct emu_resource resource;
};

/* The context owns the event. */
enum status emu_event_create(struct emu_context *context, unsigned flags,
                             struct emu_event **result);
/* Ends the handle and drops the creator's reference. */
void emu_event_destroy(struct emu_event *event);
void emu_event_retain(struct emu_event *event);
void emu_event_release(struct emu_event *event);
enum status emu_event_find(const void *handle, struct emu_event **event);

/* Makes `point` its latest record. */
void emu_event_bind(struct emu_event *event, struct emu_point point);
enum status emu_event_query(struct emu_event *event);
/* May unlock. */
enum status emu_event_synchronize(struct emu_event *event);
enum status emu_event_elapsed(struct emu_event *start, struct emu_event *end, float *milliseconds);

#endif
