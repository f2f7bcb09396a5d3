/* Makes the records of kernels, copies, fills and events. */
#include "libs/cupti/cupti.h"

enum { TO_DEVICE = 1, TO_HOST = 2, WITHIN_DEVICE = 8, WITHIN_HOST = 9, BETWEEN_DEVICES = 10 };

/* The members that all these records have. */
#define COMMON(work)                                                            \
    .start = (work)->start, .end = (work)->end, .device = (work)->place.device, \
    .context = (work)->place.context, .stream = (work)->place.stream,           \
    .correlation = (work)->correlation, .node = (work)->node, .graph = (work)->graph
#define COMMON_TO_COPIES(work)                                                           \
    COMMON(work), .direction = direction_of(work), .from = (work)->transfer.from.memory, \
        .to = (work)->transfer.to.memory, .flags = (work)->asynchronous,                 \
        .bytes = (work)->transfer.bytes

static uint8_t direction_of(const struct activity_work *work)
{
    const struct activity_side *from = &work->transfer.from, *to = &work->transfer.to;
    if (from->memory < ACTIVITY_DEVICE)
        return to->memory < ACTIVITY_DEVICE ? WITHIN_HOST : TO_DEVICE;
    if (to->memory < ACTIVITY_DEVICE)
        return TO_HOST;
    return from->memory == ACTIVITY_DEVICE && to->memory == ACTIVITY_DEVICE &&
                   from->device != to->device
               ? BETWEEN_DEVICES
               : WITHIN_DEVICE;
}

/* A program that does not ask for the records of copies between devices gets ordinary ones. */
static enum kind kind_of(const struct activity_work *work)
{
    switch (work->kind) {
    case ACTIVITY_KERNEL:
        return activity_is_enabled(KIND_KERNEL) ? KIND_KERNEL : KIND_CONCURRENT_KERNEL;
    case ACTIVITY_COPY:
        return direction_of(work) == BETWEEN_DEVICES && activity_is_enabled(KIND_PEER_COPY)
                   ? KIND_PEER_COPY
                   : KIND_COPY;
    case ACTIVITY_FILL:
        return KIND_FILL;
    default:
        return KIND_EVENT;
    }
}

static void add_kernel(const struct activity_work *work)
{
    struct kernel_record record = {
        .kind = work->record_kind,
        COMMON(work),
        .completed = work->end,
        .queued = work->queued,
        .submitted = work->queued,
        .grid_id = work->serial,
        .name = names_keep(work->kernel.name),
        .registers = (uint16_t)work->kernel.registers,
        .static_shared = work->kernel.static_shared,
        .dynamic_shared = work->kernel.dynamic_shared,
        .local = work->kernel.local,
        .launch_type = work->kernel.cooperative,
        .priority = work->kernel.priority,
    };
    memcpy(record.grid, work->kernel.grid, sizeof record.grid);
    memcpy(record.block, work->kernel.block, sizeof record.block);
    memcpy(record.cluster, work->kernel.cluster, sizeof record.cluster);
    buffers_add(&record);
}

void work_ended(const struct activity_work *work)
{
    const struct activity_side *from = &work->transfer.from, *to = &work->transfer.to;
    switch (work->record_kind) {
    case KIND_COPY:
        buffers_add(&(struct copy_record){KIND_COPY, COMMON_TO_COPIES(work), .count = 1});
        break;
    case KIND_PEER_COPY:
        buffers_add(&(struct peer_copy_record){
            KIND_PEER_COPY, COMMON_TO_COPIES(work), .from_device = from->device,
            .from_context = from->context, .to_device = to->device, .to_context = to->context});
        break;
    case KIND_FILL:
        buffers_add(&(struct fill_record){KIND_FILL, COMMON(work), .value = work->transfer.value,
                                          .bytes = work->transfer.bytes,
                                          .flags = work->asynchronous, .memory = to->memory});
        break;
    case KIND_EVENT:
        buffers_add(&(struct event_record){
            KIND_EVENT, work->correlation, work->place.context, work->place.stream, work->event.id,
            .device = work->place.device, .time = work->end, .record = work->event.record});
        break;
    default:
        add_kernel(work);
    }
}

bool work_queued(struct activity_work *work)
{
    work->record_kind = kind_of(work);
    if (!activity_is_enabled(work->record_kind))
        return false;
    /* An event's record comes before those of the waits for it, unless it needs the time. */
    if (work->kind == ACTIVITY_EVENT && !activity_times_events) {
        work_ended(work);
        return false;
    }
    const struct frame *frame = calls_current();
    work->asynchronous = work->graph || (frame && strstr(frame->call.name, "Async"));
    work->queued = activity_times_queuing ? activity_now() : 0;
    buffers_expect();
    return true;
}
