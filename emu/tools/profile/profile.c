/* The observer of `hostwarp profile`, and the record of each launch. */
#include "emu/tools/profile/profile.h"

#include "emu/stream/task.h"
#include "emu/tools/own.h"
#include "emu/tools/profile/start.h"

#include <stdlib.h>
#include <string.h>

static _Atomic uint64_t allocated_bytes;

static bool keeps_to_own;

bool profile_wants(const struct emu_library *library, const struct ptx_function *entry)
{
    return !keeps_to_own || entry_is_users(library, entry);
}

static bool watches(struct emu_kernel *kernel)
{
    return !keeps_to_own || kernel_is_users(kernel);
}

static void count_in(struct emu_allocation *allocation)
{
    allocated_bytes += allocation->size;
}

static void count_out(struct emu_allocation *allocation)
{
    allocated_bytes -= allocation->size;
}

/* A kernel's grid is to know its stream. */
static void note_stream(struct emu_task *task)
{
    task->watch = task->stream;
}

/* Without its `watch`, the launch fails for want of memory when it asks for a cluster. */
static void begin_launch(struct emu_grid *grid)
{
    const struct emu_stream *stream = grid->config.watch;
    const struct jit_grid *shape = &grid->config.launch;
    struct profiled_kernel *kernel = profile_kernel(grid);
    struct profiled_launch *launch = grid->config.watch = kernel ? malloc(sizeof *launch) : NULL;
    if (!launch)
        return;
    *launch = (struct profiled_launch){.kernel = kernel,
                                       .record = {.begin = record_now(),
                                                  .place = place_of(grid->config.device, stream),
                                                  .allocated = allocated_bytes,
                                                  .kernel = kernel->id,
                                                  .dynamic_shared = shape->dynamic_shared,
                                                  .waits = grid->config.code->facts.polls}};
    memcpy(launch->record.grid, shape->grid_dim, sizeof shape->grid_dim);
    memcpy(launch->record.block, shape->block_dim, sizeof shape->block_dim);
}

static void end_launch(struct emu_grid *grid)
{
    struct profiled_launch *launch = grid->config.watch;
    if (!launch)
        return;
    launch->record.end = record_now();
    launch->record.failed = grid_has_failed(grid);
    segment_write(RECORD_LAUNCH, &launch->record, sizeof launch->record, NULL);
    free(launch);
}

void profile_start(void)
{
    static struct emu_observer profiler = {
        .hooks = JIT_HOOK_COUNT,
        .watches = watches,
        .grid_created = begin_launch,
        .grid_released = end_launch,
        .cluster_acquired = meter_attach,
        .cluster_released = meter_collect,
        .access = meter_access,
        .library_parsed = profile_library,
        .task_queued = note_stream,
        .allocated = count_in,
        .released = count_out,
    };
    const char *wanted = getenv("HOSTWARP_PROFILE");
    if (emu_observer || !wanted || !segment_open())
        return;
    keeps_to_own = strstr(wanted, "own");
    if (strstr(wanted, "timeline"))
        timeline_observe(&profiler);
    emu_observer = &profiler;
}
