/* What a queued operation holds, and how kernels, copies and fills become jobs. */
#include "emu/stream/task.h"

#include "emu/device/debugging.h"
#include "emu/stream/event.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SPARE_TASKS = 1024,
    /* Handing over a transfer of up to this size would cost more than doing it under the lock. */
    INSTANT_BYTES = 16 << 10,
    SMALL_CHUNK = 256 << 10,
    /* A huge page, so that threads do not wait for each other's page faults. */
    LARGE_CHUNK = 2 << 20,
};

static STAILQ_HEAD(, emu_task) spare = STAILQ_HEAD_INITIALIZER(spare);
static unsigned spare_count;

static struct emu_task *allocate(void)
{
    struct emu_task *task = STAILQ_FIRST(&spare);
    if (task) {
        STAILQ_REMOVE_HEAD(&spare, link);
        spare_count--;
    } else if (!(task = malloc(sizeof *task))) {
        return NULL;
    }
    memset(task, 0, offsetof(struct emu_task, params));
    return task;
}

static enum status hold_params(struct emu_task *task)
{
    struct emu_launch *launch = &task->op.launch;
    size_t size = launch->kernel->entry->param_bytes;
    void *params = size <= sizeof task->params ? task->params : (task->buffer = malloc(size));
    if (!params)
        return ST_NO_MEMORY;
    launch->params = size ? memcpy(params, launch->params, size) : params;
    return ST_OK;
}

/* A stored operation may have outlived its memory. */
static enum status hold_memory(const struct emu_region *region, const struct emu_extent *extent,
                               struct emu_allocation **held)
{
    if (!emu_extent_bytes(extent))
        return ST_OK;
    if ((*held = emu_memory_find_kept(region->base)))
        emu_memory_retain(*held);
    else if (emu_heap_covers(region->base))
        return refuse(ST_INVALID_VALUE, "the memory at %p has been freed", region->base);
    return ST_OK;
}

/* The task becomes a host call, whose data lie where a kernel's parameters would. */
static enum status hold_word(struct emu_task *task)
{
    struct emu_word *word = memcpy(task->params, &task->op.word, sizeof *word);
    task->op = (struct emu_op){.kind = EMU_OP_HOST, .host = emu_word_call(word)};
    return hold_memory(&(struct emu_region){.base = word->address},
                       &(struct emu_extent){word->size, 1, 1}, &task->memory[0]);
}

static enum status hold_operands(struct emu_task *task)
{
    const struct emu_op *op = &task->op;
    switch (op->kind) {
    case EMU_OP_KERNEL:
        return hold_params(task);
    case EMU_OP_COPY:
        TRY(hold_memory(&op->copy.to, &op->copy.extent, &task->memory[0]));
        return hold_memory(&op->copy.from, &op->copy.extent, &task->memory[1]);
    case EMU_OP_WORD:
        return hold_word(task);
    case EMU_OP_FILL:
        return hold_memory(&op->fill.to, &op->fill.extent, &task->memory[0]);
    default:
        return ST_OK;
    }
}

enum status emu_task_create(const struct emu_op *op, struct emu_task **result)
{
    struct emu_task *task = allocate();
    if (!task)
        return ST_NO_MEMORY;
    task->op = *op;
    if (op->kind == EMU_OP_WAIT_EVENT)
        task->op = (struct emu_op){.kind = EMU_OP_WAIT_POINT, .point = op->event->point};
    emu_op_hold(&task->op);
    enum status status = hold_operands(task);
    if (status == ST_OK)
        *result = task;
    else
        emu_task_release(task);
    return status;
}

void emu_task_release(struct emu_task *task)
{
    emu_op_drop(&task->op);
    for (size_t i = 0; i < COUNT_OF(task->memory); i++)
        if (task->memory[i])
            emu_memory_release(task->memory[i]);
    free(task->buffer);
    if (spare_count == MAX_SPARE_TASKS) {
        free(task);
        return;
    }
    STAILQ_INSERT_HEAD(&spare, task, link);
    spare_count++;
}

static struct emu_task *task_of(struct emu_job *job)
{
    return EMU_CONTAINER(job, struct emu_task, job);
}

/* ---- Kernels ---- */

static enum status status_of(enum emu_grid_error error)
{
    switch (error) {
    case EMU_GRID_OK:
    case EMU_GRID_CANCELLED:
        return ST_OK;
    case EMU_GRID_ASSERT:
        return ST_ASSERT;
    case EMU_GRID_ILLEGAL_ADDRESS:
    case EMU_GRID_STACK_OVERFLOW: /* which is what an H100 makes of it */
        return ST_ILLEGAL_ADDRESS;
    case EMU_GRID_MISALIGNED:
        return ST_MISALIGNED;
    case EMU_GRID_ILLEGAL_INSTRUCTION:
        return ST_ILLEGAL_INSTRUCTION;
    case EMU_GRID_BAD_CALL:
        return ST_INVALID_PC;
    case EMU_GRID_TIMEOUT:
        return ST_LAUNCH_TIMEOUT;
    default:
        return ST_LAUNCH_FAILURE;
    }
}

static enum emu_grid_progress work_on_kernel(struct emu_job *job)
{
    EMU_ASSERT_UNLOCKED();
    return emu_grid_work(task_of(job)->grid);
}

static uint64_t block_count(const struct emu_launch *launch)
{
    return (uint64_t)launch->grid_dim[0] * launch->grid_dim[1] * launch->grid_dim[2];
}

static void finish_kernel(struct emu_job *job)
{
    struct emu_task *task = task_of(job);
    const struct emu_launch *launch = &task->op.launch;
    uint64_t time = emu_now() - job->entered_at + 1;
    uint32_t workers = job->width < emu_workers_limit() ? job->width : emu_workers_limit();
    launch->kernel->brief_blocks = block_count(launch) * EMU_WORTH_WAKING / time;
    launch->kernel->block_time = time * workers / block_count(launch) + 1;
    enum status status = status_of(emu_grid_result(task->grid));
    emu_grid_release(task->grid);
    task->grid = NULL;
    if (status != ST_OK)
        emu_context_fail(task->stream->context, status);
    emu_task_finish(task);
}

/* A piece of a block must be worth waking a worker twice over. A kernel that is still interpreted
 * has not run for long, whatever its last launch took. Before any launch, a few blocks suggest a
 * test, and more of them real work. */
static uint32_t most_pieces(const struct emu_launch *launch)
{
    enum { FEW_BLOCKS = 4, MOST = 32 };
    const struct jit_code *code = launch->code;
    if (!(code->facts.divisible || code->facts.preemptible) || jit_code_is_interpreted(code))
        return 1;
    if (!launch->kernel->block_time)
        return block_count(launch) > FEW_BLOCKS ? MOST : 1;
    uint64_t pieces = launch->kernel->block_time / EMU_WORTH_WAKING / 2;
    return pieces < MOST ? (uint32_t)pieces : MOST;
}

static void start_kernel(struct emu_task *task)
{
    const struct emu_launch *launch = &task->op.launch;
    struct emu_grid_config config;
    emu_launch_configure(launch, &config);
    config.watch = task->watch;
    config.make_way = &task->job.make_way;
    config.workers = emu_workers_limit();
    config.most_pieces = most_pieces(launch);
    config.block_ticks = &launch->kernel->block_ticks;
    if (!(task->grid = emu_grid_create(&config))) {
        hw_message("cannot launch %s: out of memory", launch->kernel->entry->name);
        emu_context_fail(task->stream->context, ST_LAUNCH_FAILURE);
        emu_task_finish(task);
        return;
    }
    task->job = (struct emu_job){
        .work = work_on_kernel,
        .finish = finish_kernel,
        .width = emu_grid_width(task->grid),
        .priority = task->stream->priority,
        .brief = block_count(launch) <= launch->kernel->brief_blocks,
    };
    emu_workers_offer(&task->job);
}

/* ---- Copies and fills ---- */

static void move_bytes(const struct emu_op *op, size_t begin, size_t end)
{
    if (op->kind == EMU_OP_COPY)
        emu_copy_run(&op->copy, begin, end);
    else
        emu_fill_run(&op->fill, begin, end);
}

static enum emu_grid_progress work_on_transfer(struct emu_job *job)
{
    EMU_ASSERT_UNLOCKED();
    struct emu_task *task = task_of(job);
    size_t size = task->transfer.size, chunk = task->transfer.chunk, moved = 0;
    for (size_t begin; (begin = atomic_fetch_add(&task->transfer.claimed, chunk)) < size;) {
        size_t end = size - begin > chunk ? begin + chunk : size;
        move_bytes(&task->op, begin, end);
        moved += end - begin;
    }
    bool last = moved && atomic_fetch_add(&task->transfer.moved, moved) + moved == size;
    return last ? EMU_GRID_FINISHED : EMU_GRID_DRAINED;
}

static void finish_transfer(struct emu_job *job)
{
    emu_task_finish(task_of(job));
}

static void start_transfer(struct emu_task *task)
{
    const struct emu_op *op = &task->op;
    size_t size = emu_extent_bytes(op->kind == EMU_OP_COPY ? &op->copy.extent : &op->fill.extent);
    if (size <= INSTANT_BYTES && !(size && emu_debugging.random_schedule)) {
        move_bytes(op, 0, size);
        emu_task_finish(task);
        return;
    }
    size_t chunk = size >= (size_t)8 * LARGE_CHUNK ? LARGE_CHUNK : SMALL_CHUNK;
    if (op->kind == EMU_OP_COPY && emu_copy_overlaps(&op->copy))
        chunk = size;
    task->transfer.size = size;
    task->transfer.chunk = chunk;
    task->job = (struct emu_job){
        .work = work_on_transfer,
        .finish = finish_transfer,
        .width = (uint32_t)((size + chunk - 1) / chunk),
        .priority = task->stream->priority,
        .brief = size <= SMALL_CHUNK,
    };
    emu_workers_offer(&task->job);
}

void emu_task_start_work(struct emu_task *task)
{
    if (task->op.kind == EMU_OP_KERNEL)
        start_kernel(task);
    else
        start_transfer(task);
}
