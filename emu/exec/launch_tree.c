/* Runs a launch tree's operations. A ready operation waits in one queue; a grid stays there, for
 * more threads to join, until nothing of it is left to take. */
#include "emu/device/debugging.h"
#include "emu/device/lock.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"
#include "emu/exec/nested.h"

#include <stdlib.h>
#include <string.h>

/* Operations that a thread takes up before it looks at other streams. */
enum { TURNS = 256 };

bool launch_tree_is_needed(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 1; i < kernel->function_count; i++) {
        const char *name = kernel->functions[i]->name;
        if (strncmp(name + strspn(name, "_"), "cuda", 4) == 0)
            return true;
    }
    return false;
}

static void set_ready(struct nested_op *op, bool is_ready)
{
    if (op->is_ready)
        TAILQ_REMOVE(&op->tree->ready, op, ready_link);
    if (is_ready && emu_debugging.random_schedule && emu_draw(&op->tree->random_state, 2))
        TAILQ_INSERT_HEAD(&op->tree->ready, op, ready_link);
    else if (is_ready)
        TAILQ_INSERT_TAIL(&op->tree->ready, op, ready_link);
    op->is_ready = is_ready;
}

void nested_unblock(struct nested_op *op)
{
    if (--op->blockers == 0)
        set_ready(op, true);
}

struct nested_op *launch_tree_create(struct emu_grid *grid)
{
    struct launch_tree *tree = malloc(sizeof *tree);
    if (!tree)
        return NULL;
    *tree = (struct launch_tree){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .random_state = emu_mix(emu_debugging.seed, grid->config.launch.id),
        .first = {.tree = tree, .grid = grid, .references = 2, .unfinished = 1}};
    TAILQ_INIT(&tree->ready);
    set_ready(&tree->first, true);
    return &tree->first;
}

void launch_tree_release(struct nested_op *first)
{
    while (!first->is_complete) {
        emu_grid_cancel(first->grid);
        launch_tree_work(first);
    }
    free(first->tree);
}

/* Counts off the operation's own work, and completes what has only waited for that. */
static void end_op(struct nested_op *op)
{
    nested_clear(op);
    if (op->parent)
        grid_release(op->grid);
    while (op && --op->unfinished == 0) {
        if (op->first_tail) {
            op->unfinished = op->tail_count;
            nested_unblock(op->first_tail);
            op->first_tail = NULL;
            return;
        }
        op->is_complete = true;
        if (op->follower)
            nested_unblock(op->follower);
        for (struct nested_op *waiter = op->first_waiter; waiter; waiter = waiter->next_waiter)
            nested_unblock(waiter);
        struct nested_op *parent = op->parent;
        nested_release(op);
        op = parent;
    }
}

static struct emu_grid *create_child_grid(struct nested_op *op, struct emu_grid *root)
{
    struct emu_launch *launch = &op->buffer->launch;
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
    grid->nested = op;
    return grid;
}

static void run_transfer(const struct nested_transfer *transfer)
{
    for (size_t row = 0; row < transfer->height; row++) {
        char *target = transfer->target + row * transfer->target_pitch;
        if (transfer->is_fill)
            memset(target, transfer->value, transfer->width);
        else
            memmove(target, transfer->source + row * transfer->source_pitch, transfer->width);
    }
}

/* Compiles a launch, or does the whole of any other operation. It releases the tree's lock
 * meanwhile. */
static void start_op(struct nested_op *op)
{
    struct emu_grid *root = op->tree->first.grid;
    set_ready(op, false);
    pthread_mutex_unlock(&op->tree->lock);
    if (!grid_has_failed(root)) {
        op->grid = op->buffer ? create_child_grid(op, root) : NULL;
        run_transfer(&op->transfer);
    }
    free(op->buffer);
    pthread_mutex_lock(&op->tree->lock);
    if (!op->grid) {
        end_op(op);
        return;
    }
    TAILQ_INSERT_HEAD(&op->tree->ready, op, ready_link);
    op->is_ready = true;
}

/* Works on the operation's grid, and returns whether its blocks are waiting. It releases the tree's
 * lock meanwhile. */
static bool join_op(struct nested_op *op)
{
    set_ready(op, op->grid->cluster_count > op->users + 1);
    op->users++;
    pthread_mutex_unlock(&op->tree->lock);
    enum emu_grid_progress progress = grid_work(op->grid);
    pthread_mutex_lock(&op->tree->lock);
    op->users--;
    op->has_ended |= progress == EMU_GRID_FINISHED;
    /* Another thread may have parked blocks since this one found none. */
    set_ready(op, !op->has_ended && grid_has_work(op->grid));
    if (op->has_ended && !op->users)
        end_op(op);
    return progress == EMU_GRID_WAITING;
}

enum emu_grid_progress launch_tree_work(struct nested_op *first)
{
    struct launch_tree *tree = first->tree;
    enum emu_grid_progress progress = EMU_GRID_WAITING;
    pthread_mutex_lock(&tree->lock);
    for (uint32_t turn = 0; turn < TURNS && !TAILQ_EMPTY(&tree->ready); turn++) {
        struct nested_op *op = TAILQ_FIRST(&tree->ready);
        if (!op->grid)
            start_op(op);
        else if (join_op(op))
            break;
    }
    if (first->is_complete) {
        progress = tree->has_finished ? EMU_GRID_DRAINED : EMU_GRID_FINISHED;
        tree->has_finished = true;
    }
    pthread_mutex_unlock(&tree->lock);
    return progress;
}
