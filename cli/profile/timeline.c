/* The run as events of Chrome's trace format, on a track for each thread and stream. */
#include "cli/profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct track {
    int process;
    char *name;
};

/* An NVTX range that has not ended. */
struct range {
    struct span_record span;
    char *name, *domain;
    struct range *older;
};

struct timeline {
    const struct recording *recording;
    FILE *out;
    cJSON *kept;
    int room;
    uint64_t written, left_out;
    struct track *tracks;
    size_t track_count;
    /* The writer's own. */
    unsigned writer;
    int process;
    struct words kernels;
    struct range *open;
};

struct event {
    const char *category, *name;
    char *track; /* taken */
    uint64_t begin, end;
    bool may_overlap; /* others of its track, without lying inside them */
    cJSON *args;      /* taken; or NULL */
};

static void write_json(struct timeline *t, const cJSON *event)
{
    if (!t->out)
        return;
    char *text = must_have(cJSON_PrintUnformatted(event));
    fprintf(t->out, "%s\n%s", t->written++ ? "," : "", text);
    free(text);
}

static cJSON *new_event(const struct timeline *t, const char *phase, const char *name, size_t track)
{
    cJSON *event = json_object();
    cJSON_AddStringToObject(event, "ph", phase);
    cJSON_AddStringToObject(event, "name", name);
    cJSON_AddNumberToObject(event, "pid", t->process);
    cJSON_AddNumberToObject(event, "tid", (double)track);
    return event;
}

/* Takes the name. Tracks are numbered above the thread ids of Linux. */
static size_t find_track(struct timeline *t, char *name)
{
    enum { FIRST_TRACK = 10000000 };
    make_printable(name);
    for (size_t i = t->track_count; i-- > 0;) {
        if (t->tracks[i].process == t->process && strcmp(t->tracks[i].name, name) == 0) {
            free(name);
            return FIRST_TRACK + i;
        }
    }
    t->tracks = must_have(reallocarray(t->tracks, t->track_count + 1, sizeof *t->tracks));
    t->tracks[t->track_count] = (struct track){t->process, name};
    cJSON *event = new_event(t, "M", "thread_name", FIRST_TRACK + t->track_count);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(event, "args"), "name", name);
    write_json(t, event);
    cJSON_AddItemToArray(t->kept, event);
    return FIRST_TRACK + t->track_count++;
}

static double microseconds(const struct timeline *t, uint64_t time)
{
    return (double)(int64_t)(time - t->recording->begin) / 1e3;
}

/* The format lets only asynchronous events overlap. They are a beginning and an end. */
static void write_as_pair(struct timeline *t, const cJSON *whole, double end)
{
    cJSON *event = cJSON_Duplicate(whole, true);
    cJSON_DeleteItemFromObject(event, "dur");
    cJSON_AddNumberToObject(event, "id", (double)t->written);
    cJSON_SetValuestring(json_member(event, "ph"), "b");
    write_json(t, event);
    cJSON_SetValuestring(json_member(event, "ph"), "e");
    cJSON_SetNumberHelper(json_member(event, "ts"), end);
    write_json(t, event);
    cJSON_Delete(event);
}

static void add_event(struct timeline *t, struct event e)
{
    cJSON *event = new_event(t, e.end ? "X" : "i", e.name, find_track(t, e.track));
    cJSON_AddStringToObject(event, "cat", e.category);
    cJSON_AddNumberToObject(event, "ts", microseconds(t, e.begin));
    if (e.end)
        cJSON_AddNumberToObject(event, "dur", (double)(e.end - e.begin) / 1e3);
    if (e.args)
        cJSON_AddItemToObject(event, "args", e.args);
    make_tree_printable(event);
    if (e.may_overlap)
        write_as_pair(t, event, microseconds(t, e.end));
    else
        write_json(t, event);
    t->left_out += t->room == 0;
    if (t->room == 0) {
        cJSON_Delete(event);
        return;
    }
    cJSON_AddItemToArray(t->kept, event);
    t->room--;
}

/* ---- The device ---- */

static void add_work(struct timeline *t, const struct place_record *place, struct event event)
{
    event.may_overlap = place->is_branch || !place->stream;
    event.track = place->stream
                      ? text_format("GPU %u, stream %" PRIu64 "%s", place->device, place->stream,
                                    place->is_branch ? ", graph branches" : "")
                      : text_format("GPU %u, launched by kernels", place->device);
    add_event(t, event);
}

static void add_launch(struct timeline *t, const struct launch_record *launch)
{
    const char *name = t->kernels.items[launch->kernel];
    cJSON *args = json_object();
    cJSON_AddStringToObject(args, "kernel", name);
    cJSON_AddItemToObject(args, "grid", dimensions_as_json(launch->grid));
    cJSON_AddItemToObject(args, "block", dimensions_as_json(launch->block));
    cJSON_AddNumberToObject(args, "global_bytes", counts_global_bytes(&launch->counts));
    cJSON_AddNumberToObject(args, "flops", counts_flops(&launch->counts));
    add_work(t, &launch->place,
             (struct event){"kernel", say_kernel(name).text, .begin = launch->begin,
                            .end = launch->end, .args = args});
}

static void add_transfer(struct timeline *t, const struct span_record *span, const char *name)
{
    const char *category = span->kind == SPAN_HOST_FUNCTION  ? "host"
                           : span->kind == SPAN_LIBRARY_CALL ? "library"
                                                             : "copy";
    cJSON *args = span->kind == SPAN_COPY || span->kind == SPAN_FILL ? json_object() : NULL;
    if (args)
        cJSON_AddNumberToObject(args, "bytes", (double)span->bytes);
    add_work(t, &span->place,
             (struct event){category, name, .begin = span->begin, .end = span->end, .args = args});
}

/* ---- The host ---- */

static void add_call(struct timeline *t, const struct span_record *span, const char *name,
                     const char *result)
{
    cJSON *args = *result ? json_object() : NULL;
    if (args)
        cJSON_AddStringToObject(args, "result", result);
    add_event(t, (struct event){"api", name, text_format("thread %u, CUDA calls", span->thread),
                                span->begin, span->end, .args = args});
}

static void add_nvtx(struct timeline *t, const struct span_record *span, const char *name,
                     const char *domain, uint64_t end)
{
    bool may_overlap = span->kind == SPAN_START;
    char *track = text_format("thread %u, NVTX%s%s%s", span->thread, may_overlap ? " ranges" : "",
                              *domain ? " of " : "", domain);
    add_event(t, (struct event){"nvtx", name, track, span->begin, end, may_overlap, NULL});
}

static void open_range(struct timeline *t, const struct record *record)
{
    struct range *range = must_have(malloc(sizeof *range));
    *range = (struct range){record->as.span, text_format("%s", record->texts[0]),
                            text_format("%s", record->texts[1]), t->open};
    t->open = range;
}

static void close_range(struct timeline *t, struct range **link, uint64_t end)
{
    struct range *range = *link;
    add_nvtx(t, &range->span, range->name, range->domain, end);
    *link = range->older;
    free(range->name);
    free(range->domain);
    free(range);
}

static bool ends(const struct span_record *end, const struct span_record *begin)
{
    return end->id == begin->id &&
           (end->kind == SPAN_END ? begin->kind == SPAN_START
                                  : begin->kind == SPAN_PUSH && begin->thread == end->thread);
}

static void add_span(struct timeline *t, const struct record *record)
{
    const struct span_record *span = &record->as.span;
    struct range **link = &t->open;
    switch (span->kind) {
    case SPAN_CALL:
        add_call(t, span, record->texts[0], record->texts[1]);
        break;
    case SPAN_MARK:
        add_nvtx(t, span, record->texts[0], record->texts[1], 0);
        break;
    case SPAN_PUSH:
    case SPAN_START:
        open_range(t, record);
        break;
    case SPAN_POP:
    case SPAN_END:
        while (*link && !ends(span, &(*link)->span))
            link = &(*link)->older;
        if (*link)
            close_range(t, link, span->begin);
        break;
    default:
        add_transfer(t, span, record->texts[0]);
    }
}

/* ---- All together ---- */

/* A range that was never ended lasts as long as the run. */
static void finish_writer(struct timeline *t)
{
    while (t->open)
        close_range(t, &t->open, t->recording->end);
    words_release(&t->kernels);
    t->kernels = (struct words){0};
}

static void take_record(const struct record *record, void *context)
{
    struct timeline *t = context;
    if (record->writer != t->writer)
        finish_writer(t);
    t->writer = record->writer;
    t->process = record->process;
    if (record->kind == RECORD_KERNEL)
        words_add(&t->kernels, record->texts[1]);
    else if (record->kind == RECORD_LAUNCH && record->as.launch.kernel < t->kernels.count)
        add_launch(t, &record->as.launch);
    else if (record->kind == RECORD_SPAN)
        add_span(t, record);
}

cJSON *timeline_make(const struct recording *recording, FILE *out, int most)
{
    struct timeline t = {.recording = recording, .out = out, .kept = json_array(), .room = most};
    if (out)
        fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    recording_read(recording, take_record, &t);
    finish_writer(&t);
    if (out)
        fputs("\n]}\n", out);
    for (size_t i = 0; i < t.track_count; i++)
        free(t.tracks[i].name);
    free(t.tracks);
    cJSON *timeline = json_object();
    cJSON_AddItemToObject(timeline, "events", t.kept);
    cJSON_AddNumberToObject(timeline, "left_out", (double)t.left_out);
    return timeline;
}
