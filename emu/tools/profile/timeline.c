/* Records when each API call, copy, fill, host function and library's call ran. */
#include "emu/tools/profile/profile.h"

#include "emu/stream/task.h"

#include <stdio.h>

static _Thread_local uint64_t call_began_at;

static void begin_call(const char *name)
{
    (void)name;
    call_began_at = record_now();
}

static void end_call(const char *name, enum status status)
{
    char result[sizeof "error -2147483648"] = "";
    if (!call_began_at) /* before the device started */
        return;
    if (status != ST_OK)
        (void)snprintf(result, sizeof result, "error %d", status);
    segment_write_span(
        (struct span_record){.kind = SPAN_CALL, .begin = call_began_at, .end = record_now()}, name,
        result);
}

struct place_record place_of(const struct emu_device *device, const struct emu_stream *stream)
{
    struct place_record place = {.device = (uint32_t)device->ordinal};
    if (stream) {
        place.is_branch = stream->trunk != 0;
        place.stream = place.is_branch ? stream->trunk : stream->id;
    }
    return place;
}

static bool is_timed(const struct emu_task *task)
{
    enum emu_op_kind kind = task->op.kind;
    return kind == EMU_OP_COPY || kind == EMU_OP_FILL || kind == EMU_OP_HOST ||
           kind == EMU_OP_LIBRARY_CALL;
}

static void begin_task(struct emu_task *task)
{
    if (is_timed(task))
        task->watch = (void *)(uintptr_t)record_now();
}

static bool is_on_device(const struct emu_allocation *memory)
{
    return memory && (memory->kind == EMU_MEMORY_DEVICE || memory->kind == EMU_MEMORY_MANAGED);
}

static void end_task(struct emu_task *task)
{
    static const char *const copies[2][2] = {{"copy host to host", "copy host to device"},
                                             {"copy device to host", "copy device to device"}};
    if (!is_timed(task))
        return;
    struct span_record span = {.kind = SPAN_HOST_FUNCTION,
                               .begin = (uintptr_t)task->watch,
                               .end = record_now(),
                               .place = place_of(task->stream->context->device, task->stream)};
    const char *name = "host function";
    if (task->op.kind == EMU_OP_COPY) {
        span.kind = SPAN_COPY;
        span.bytes = emu_extent_bytes(&task->op.copy.extent);
        name = copies[is_on_device(task->memory[1])][is_on_device(task->memory[0])];
    } else if (task->op.kind == EMU_OP_FILL) {
        span.kind = SPAN_FILL;
        span.bytes = emu_extent_bytes(&task->op.fill.extent);
        name = "memset";
    } else if (task->op.kind == EMU_OP_LIBRARY_CALL) {
        span.kind = SPAN_LIBRARY_CALL;
        name = task->op.call->name;
    }
    segment_write_span(span, name, "");
}

void timeline_observe(struct emu_observer *observer)
{
    observer->call_began = begin_call;
    observer->call_ended = end_call;
    observer->task_started = begin_task;
    observer->task_ended = end_task;
    begin_call(""); /* the one that is starting the device */
}
