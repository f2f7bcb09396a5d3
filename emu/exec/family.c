/* Runs a family's jobs. A ready job waits in one queue; a grid stays there, for more threads to
 * join, until nothing of it is left to take. */
#include "emu/device/aids.h"
#include "emu/device/lock.h"
#include "emu/exec/fault.h"
#include "emu/exec/job.h"
#include "emu/exec/launch.h"

#include <stdlib.h>
#include <string.h>

/* Jobs that a thread takes up before it looks at other streams. */
enum { TURNS = 256 };

bool family_is_needed(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 1; i < kernel->function_count; i++) {
        const char *name = kernel->functions[i]->name;
        if (strncmp(name + strspn(name, "_"), "cuda", 4) == 0)
            return true;
    }
    return false;
}

static void set_ready(struct job *job, bool is_ready)
{
    if (job->is_ready)
        TAILQ_REMOVE(&job->family->ready, job, ready_link);
    if (is_ready && emu_aids.shuffles && emu_draw(&job->family->lots, 2))
        TAILQ_INSERT_HEAD(&job->family->ready, job, ready_link);
    else if (is_ready)
        TAILQ_INSERT_TAIL(&job->family->ready, job, ready_link);
    job->is_ready = is_ready;
}

void job_unblock(struct job *job)
{
    if (--job->blockers == 0)
        set_ready(job, true);
}

struct job *family_create(struct emu_grid *grid)
{
    struct family *family = malloc(sizeof *family);
    if (!family)
        return NULL;
    *family = (struct family){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .lots = emu_mix(emu_aids.seed, grid->config.launch.id),
        .first = {.family = family, .grid = grid, .references = 2, .unfinished = 1}};
    TAILQ_INIT(&family->ready);
    set_ready(&family->first, true);
    return &family->first;
}

void family_release(struct job *first)
{
    while (!first->is_complete) {
        emu_grid_cancel(first->grid);
        family_work(first);
    }
    free(first->family);
}

/* Counts off the job's own work, and completes what has only waited for that. */
static void end_job(struct job *job)
{
    job_clear(job);
    if (job->parent)
        grid_release(job->grid);
    while (job && --job->unfinished == 0) {
        if (job->first_tail) {
            job->unfinished = job->tail_count;
            job_unblock(job->first_tail);
            job->first_tail = NULL;
            return;
        }
        job->is_complete = true;
        if (job->follower)
            job_unblock(job->follower);
        for (struct job *waiter = job->first_waiter; waiter; waiter = waiter->next_waiter)
            job_unblock(waiter);
        struct job *parent = job->parent;
        job_release(job);
        job = parent;
    }
}

static struct emu_grid *create_child_grid(struct job *job, struct emu_grid *root)
{
    struct emu_launch *launch = &job->buffer->launch;
    emu_lock();
    enum status status = emu_launch_prepare(launch);
    emu_unlock();
    if (status != ST_OK) {
        if (grid_fail(root, EMU_GRID_ILLEGAL_INSTRUCTION))
            hw_message("kernel %s, which device code has launched, cannot run",
                       launch->kernel->entry->name);
        return NULL;
    }
    struct emu_grid_config config;
    emu_launch_configure(launch, &config);
    struct emu_grid *grid = grid_create(&config);
    if (!grid) {
        fault_no_memory(root);
        return NULL;
    }
    grid->root = root;
    grid->job = job;
    return grid;
}

static void run_transfer(const struct job_transfer *transfer)
{
    for (size_t row = 0; row < transfer->height; row++) {
        char *target = transfer->target + row * transfer->target_pitch;
        if (transfer->is_fill)
            memset(target, transfer->value, transfer->width);
        else
            memmove(target, transfer->source + row * transfer->source_pitch, transfer->width);
    }
}

/* Compiles a launch, or does the whole of any other job. Unlocks meanwhile. */
static void start_job(struct job *job)
{
    struct emu_grid *root = job->family->first.grid;
    set_ready(job, false);
    pthread_mutex_unlock(&job->family->lock);
    if (!grid_has_failed(root)) {
        job->grid = job->buffer ? create_child_grid(job, root) : NULL;
        run_transfer(&job->transfer);
    }
    free(job->buffer);
    pthread_mutex_lock(&job->family->lock);
    if (!job->grid) {
        end_job(job);
        return;
    }
    TAILQ_INSERT_HEAD(&job->family->ready, job, ready_link);
    job->is_ready = true;
}

/* Returns whether its blocks are waiting. Unlocks meanwhile. */
static bool join_job(struct job *job)
{
    set_ready(job, job->grid->cluster_count > job->users + 1);
    job->users++;
    pthread_mutex_unlock(&job->family->lock);
    enum emu_grid_progress progress = grid_work(job->grid);
    pthread_mutex_lock(&job->family->lock);
    job->users--;
    job->has_ended |= progress == EMU_GRID_FINISHED;
    /* Another thread may have parked blocks since this one found none. */
    set_ready(job, !job->has_ended && grid_has_work(job->grid));
    if (job->has_ended && !job->users)
        end_job(job);
    return progress == EMU_GRID_WAITING;
}

enum emu_grid_progress family_work(struct job *first)
{
    struct family *family = first->family;
    enum emu_grid_progress progress = EMU_GRID_WAITING;
    pthread_mutex_lock(&family->lock);
    for (uint32_t turn = 0; turn < TURNS && !TAILQ_EMPTY(&family->ready); turn++) {
        struct job *job = TAILQ_FIRST(&family->ready);
        if (!job->grid)
            start_job(job);
        else if (join_job(job))
            break;
    }
    if (first->is_complete) {
        progress = family->has_finished ? EMU_GRID_DRAINED : EMU_GRID_FINISHED;
        family->has_finished = true;
    }
    pthread_mutex_unlock(&family->lock);
    return progress;
}
