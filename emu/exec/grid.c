/* Hands a launch's clusters to the threads that work on it.
 *
 * A thread normally runs each cluster to its end. One that keeps yielding is parked in the grid,
 * and parked clusters take turns. While none of them ends their number doubles, up to what the card
 * would hold, since they may be waiting for a block that has not started. */
#include "base/x86/float.h"
#include "emu/exec/balance.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"
#include "emu/exec/launch_tree.h"
#include "emu/exec/random_schedule.h"
#include "emu/observer.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_THREADS = 1 << 16,
    BATCHES_PER_CPU = 4,
    RANDOM_BATCHES = 8, /* fixed, so that a seed gives one order on any machine */
    USUAL_PARAM_BYTES = 512,
    /* In polls: how long a cluster spins before it is parked, with none or some parked already, and
     * how long the parked ones spin, each, before more are admitted. */
    PATIENCE_ALONE = 1 << 15,
    PATIENCE_IN_TURN = 1 << 8,
    PATIENCE_TO_ADMIT = 1 << 12,
    /* How long they spin before they are taken to wait for a store that their wave holds back. */
    PATIENCE_IN_WAVE = 1 << 21,
    /* Clusters that a thread starts or resumes before it turns to others, or to other streams. */
    TURNS = 64,
};

static _Atomic(struct emu_grid *) spare_grid;

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint32_t cpu_count(void)
{
    static _Atomic uint32_t known;
    uint32_t count = atomic_load_explicit(&known, memory_order_relaxed);
    if (!count) {
        cpu_set_t cpus;
        count = sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (uint32_t)CPU_COUNT(&cpus);
        atomic_store_explicit(&known, count, memory_order_relaxed);
    }
    return count;
}

static struct emu_grid *allocate_grid(size_t param_bytes)
{
    size_t capacity =
        param_bytes > USUAL_PARAM_BYTES ? (param_bytes + 63) & -(size_t)64 : USUAL_PARAM_BYTES;
    struct emu_grid *grid =
        capacity == USUAL_PARAM_BYTES ? atomic_exchange(&spare_grid, NULL) : NULL;
    if (!grid)
        grid = aligned_alloc(64, sizeof *grid + capacity);
    if (!grid)
        return NULL;
    /* libc clears so much faster than the string instruction that a constant size would get. */
    memset(grid, 0, sizeof *grid + param_bytes);
    grid->param_capacity = capacity;
    grid->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return grid;
}

static size_t params_alignment(const struct ptx_function *entry)
{
    size_t alignment = 1;
    for (uint32_t i = 0; i < entry->param_count; i++)
        if (entry->variables[i]->align > alignment)
            alignment = entry->variables[i]->align;
    return alignment;
}

static void plan_batches(struct emu_grid *grid)
{
    const struct emu_grid_config *config = &grid->config;
    balance_plan(grid);
    grid->cluster_count *= grid->parts;
    /* A block that others wait for must not lie unstarted in some thread's batch. */
    grid->largest_batch =
        config->code->facts.polls || config->spec.held_outputs || grid->parts * grid->slices > 1
            ? 1
            : BATCH_THREADS / (grid->block_threads * grid->cluster_blocks) + 1;
}

struct emu_grid *grid_create(const struct emu_grid_config *config)
{
    static _Atomic uint64_t launches;
    size_t param_bytes = config->code->kernel->entry->param_bytes;
    size_t alignment = params_alignment(config->code->kernel->entry);
    struct emu_grid *grid = allocate_grid(param_bytes + (alignment > 64 ? alignment : 0));
    if (!grid)
        return NULL;
    grid->config = *config;
    grid->root = grid;
    struct jit_grid *launch = &grid->config.launch;
    uint8_t *params = grid->params + (-(uintptr_t)grid->params & (alignment - 1));
    if (param_bytes)
        memcpy(params, launch->params, param_bytes);
    launch->params = params;
    launch->links = config->code->links;
    launch->id = atomic_fetch_add_explicit(&launches, 1, memory_order_relaxed) + 1;
    launch->workspace = config->cooperative ? (uintptr_t)grid->workspace : 0;

    grid->cluster_count = grid->cluster_blocks = grid->block_threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!launch->cluster_dim[axis])
            launch->cluster_dim[axis] = 1;
        grid->extent[axis] = launch->grid_dim[axis] / launch->cluster_dim[axis];
        grid->cluster_count *= grid->extent[axis];
        grid->cluster_blocks *= launch->cluster_dim[axis];
        grid->block_threads *= launch->block_dim[axis];
    }
    plan_batches(grid);
    grid->has_choice = jit_code_has_choice(config->code, params);
    atomic_init(&grid->unfinished, grid->cluster_count);
    if (config->spec.held_outputs)
        wave_init(grid);
    if (config->cooperative || grid->slices > 1)
        grid->admissions = (uint32_t)grid->cluster_count;
    EMU_OBSERVE(grid_created, grid);
    return grid;
}

void grid_release(struct emu_grid *grid)
{
    if (!grid)
        return;
    if (grid->wave.size)
        wave_give_up(grid);
    for (struct cluster *cluster; (cluster = grid->first_parked);) {
        grid->first_parked = cluster->next;
        cluster_release(cluster);
    }
    EMU_OBSERVE(grid_released, grid);
    free(grid->param_capacity == USUAL_PARAM_BYTES ? atomic_exchange(&spare_grid, grid) : grid);
}

struct emu_grid *emu_grid_create(const struct emu_grid_config *config)
{
    signals_claim();
    struct emu_grid *grid = grid_create(config);
    if (!grid || !launch_tree_is_needed(config->code->kernel))
        return grid;
    grid->nested = launch_tree_create(grid);
    if (grid->nested)
        return grid;
    grid_release(grid);
    return NULL;
}

void emu_grid_release(struct emu_grid *grid)
{
    if (grid && grid->nested)
        launch_tree_release(grid->nested);
    grid_release(grid);
}

uint32_t emu_grid_width(const struct emu_grid *grid)
{
    return grid->nested ? UINT32_MAX : (uint32_t)smaller(grid->cluster_count, UINT32_MAX);
}

bool grid_fail(struct emu_grid *grid, enum emu_grid_error error)
{
    enum emu_grid_error none = EMU_GRID_OK;
    return atomic_compare_exchange_strong(&grid->root->error, &none, error);
}

void emu_grid_cancel(struct emu_grid *grid)
{
    grid_fail(grid, EMU_GRID_CANCELLED);
}

enum emu_grid_error emu_grid_result(const struct emu_grid *grid)
{
    return atomic_load(&grid->error);
}

/* ---- Parked clusters ---- */

/* How many clusters may have started by now. */
static uint64_t claim_limit(const struct emu_grid *grid)
{
    return grid->wave.size ? grid->wave.end : grid->cluster_count;
}

static bool has_unclaimed(const struct emu_grid *grid)
{
    return atomic_load_explicit(&grid->next_cluster, memory_order_relaxed) < claim_limit(grid);
}

static bool has_parked(const struct emu_grid *grid)
{
    return atomic_load_explicit(&grid->parked_count, memory_order_relaxed);
}

bool grid_has_work(const struct emu_grid *grid)
{
    bool wave_is_due = grid->wave.size && grid->wave.begin < grid->cluster_count;
    return wave_is_due || has_parked(grid) || has_unclaimed(grid);
}

void grid_add_parked(struct emu_grid *grid, struct cluster *first, struct cluster *last,
                     uint32_t count)
{
    *(grid->first_parked ? &grid->last_parked->next : &grid->first_parked) = first;
    grid->last_parked = last;
    grid->parked_count += count;
}

static void park(struct emu_grid *grid, struct cluster *cluster, bool is_new)
{
    pthread_mutex_lock(&grid->lock);
    cluster->next = NULL;
    if (!cluster->is_stalled || !wave_keep(grid, cluster))
        grid_add_parked(grid, cluster, cluster, 1);
    grid->held += is_new;
    grid->admissions -= is_new && grid->admissions;
    grid->polls += cluster->polls;
    if (grid->wave.waiting_count && grid->polls >= PATIENCE_IN_WAVE)
        wave_give_up(grid);
    uint32_t room = grid->config.resident_blocks / grid->cluster_blocks;
    if (!grid->admissions && grid->held < room &&
        grid->polls >= PATIENCE_ALONE + (uint64_t)PATIENCE_TO_ADMIT * grid->held) {
        grid->admissions = (uint32_t)smaller(grid->held, room - grid->held);
        grid->polls = 0;
    }
    pthread_mutex_unlock(&grid->lock);
}

/* Returns NULL if none is parked, or if `may_admit` and it is time to start another instead. */
static struct cluster *unpark(struct emu_grid *grid, bool may_admit)
{
    if (!has_parked(grid))
        return NULL;
    pthread_mutex_lock(&grid->lock);
    struct cluster *cluster =
        may_admit && grid->admissions && has_unclaimed(grid) ? NULL : grid->first_parked;
    if (cluster) {
        grid->first_parked = cluster->next;
        grid->parked_count--;
    }
    pthread_mutex_unlock(&grid->lock);
    return cluster;
}

static void retire_held(struct emu_grid *grid, struct cluster *cluster)
{
    cluster_release(cluster);
    pthread_mutex_lock(&grid->lock);
    grid->held--;
    grid->polls = 0;
    pthread_mutex_unlock(&grid->lock);
}

/* ---- Working ---- */

/* After an error the wave must not hold back the clusters that have yet to be dropped. */
static void update_wave(struct emu_grid *grid, const struct cluster *ended)
{
    pthread_mutex_lock(&grid->lock);
    if (grid_has_failed(grid))
        wave_give_up(grid);
    else if (ended)
        wave_count_ended(grid, ended);
    pthread_mutex_unlock(&grid->lock);
}

/* Returns whether the cluster has ended. */
static bool run(struct cluster *cluster)
{
    struct emu_grid *grid = cluster->grid;
    uint32_t patience =
        grid->config.cooperative || has_parked(grid) ? PATIENCE_IN_TURN : PATIENCE_ALONE;
    bool ended = false;
    signals_watch(cluster);
    do
        ended = cluster_run(cluster, patience);
    while (!ended && !grid->config.code->facts.polls && !cluster->is_stalled &&
           !cluster->preempted);
    signals_watch(NULL);
    if (cluster->signal.raised)
        fault_explain_signal(cluster);
    if (ended && grid->slices > 1)
        balance_end(cluster);
    if (ended && grid->wave.size)
        update_wave(grid, cluster);
    return ended;
}

/* Returns how many clusters from `first` on are now the caller's: after an error, all the rest. */
static uint64_t claim(struct emu_grid *grid, uint64_t *first)
{
    if (grid->largest_batch == 1 && !grid->wave.size && !grid_has_failed(grid)) {
        /* Unlike the loop below, this never has to try again when many threads come at once. */
        *first = atomic_fetch_add(&grid->next_cluster, 1);
        return *first < grid->cluster_count;
    }
    uint64_t batches =
        emu_debugging.random_schedule ? RANDOM_BATCHES : BATCHES_PER_CPU * cpu_count();
    uint64_t count = 0;
    *first = atomic_load_explicit(&grid->next_cluster, memory_order_relaxed);
    do {
        uint64_t limit = claim_limit(grid);
        count = limit - smaller(*first, limit);
        if (count > 1 && !grid_has_failed(grid))
            count = smaller(count / batches + 1, grid->largest_batch);
    } while (count && !atomic_compare_exchange_weak(&grid->next_cluster, first, *first + count));
    return count;
}

/* An observer that only grants valid ranges needs to see a block start for its shared memory alone.
 */
static bool watches_blocks(const struct emu_grid *grid)
{
    if (!EMU_OBSERVES(cluster_started))
        return false;
    uint32_t hooks = emu_observer->hooks & (JIT_HOOK_VALID_RANGES | JIT_HOOK_SYNC);
    return hooks != JIT_HOOK_VALID_RANGES || grid->config.code->kernel->shared_count;
}

/* Runs some of `length` blocks, which never wait, and returns how many. */
static uint32_t run_in_chosen_form(struct cluster *cluster, const uint32_t position[3],
                                   uint32_t length)
{
    const struct jit_code *code = cluster->grid->config.code;
    struct jit_run chosen = jit_code_begin_run(code, length);
    cluster_start(cluster, position, chosen.plan.blocks);
    cluster->blocks->entry = chosen.entry;
    run(cluster);
    jit_code_end_run(code, &chosen);
    return chosen.plan.blocks;
}

/* Returns false if the cluster has to wait, which only happens in a batch of one. */
static bool run_in_order(struct cluster *cluster, uint64_t first, uint64_t count)
{
    struct emu_grid *grid = cluster->grid;
    const uint32_t *extent = grid->extent;
    bool in_runs =
        grid->config.code->facts.sweeps && grid->cluster_blocks == 1 && !watches_blocks(grid);
    uint64_t row = first / extent[0];
    uint32_t position[3] = {(uint32_t)(first % extent[0]), (uint32_t)row % extent[1],
                            (uint32_t)row / extent[1]};
    while (count && !grid_has_failed(grid)) {
        /* Interpreted blocks run singly, so that machine code can take over as soon as it
         * arrives. */
        bool is_compiled = !jit_code_is_interpreted(grid->config.code);
        uint32_t length =
            in_runs && is_compiled ? (uint32_t)smaller(count, extent[0] - position[0]) : 1;
        if (emu_debugging.kernel_timeout)
            timeout_check(grid);
        if (grid->has_choice && is_compiled) {
            length = run_in_chosen_form(cluster, position, length);
        } else {
            cluster_start(cluster, position, length);
            if (!run(cluster))
                return false;
        }
        count -= length;
        position[0] += length;
        for (int axis = 0; axis < 2 && position[axis] == extent[axis]; axis++) {
            position[axis] = 0;
            position[axis + 1]++;
        }
    }
    return true;
}

static bool run_batch(struct cluster *cluster, uint64_t first, uint64_t count)
{
    cluster->number = first;
    if (cluster->grid->config.code->facts.divisible || cluster->grid->slices > 1)
        first = balance_start(cluster, first);
    if (!emu_debugging.random_schedule)
        return run_in_order(cluster, first, count);
    for (uint64_t turn = first; turn < first + count && !grid_has_failed(cluster->grid); turn++)
        if (!run_in_order(cluster, random_cluster_order(cluster->grid, turn), 1))
            return false;
    return true;
}

static bool must_make_way(const struct emu_grid *grid)
{
    const _Atomic bool *flag = grid->config.make_way;
    return flag && atomic_load_explicit(flag, memory_order_relaxed);
}

/* Starts clusters until one has to wait, or parked ones are due. Returns how many have ended. */
static uint64_t run_new(struct emu_grid *grid)
{
    struct cluster *cluster = cluster_acquire(grid);
    if (!cluster)
        fault_no_memory(grid);
    uint64_t ended = 0;
    uint64_t first = 0;
    for (uint64_t count; (ended < TURNS || !has_parked(grid)) && (count = claim(grid, &first));) {
        if (cluster && !run_batch(cluster, first, count)) {
            park(grid, cluster, true);
            return ended;
        }
        ended += count;
        if (must_make_way(grid))
            break;
    }
    if (cluster)
        cluster_release(cluster);
    return ended;
}

/* Returns how many clusters have ended. */
static uint64_t take_turns(struct emu_grid *grid)
{
    uint64_t ended = 0;
    bool may_admit = true;
    if (grid->wave.size && grid_has_failed(grid))
        update_wave(grid, NULL);
    for (uint32_t turn = 0; turn < TURNS && !(ended && must_make_way(grid)); turn++) {
        struct cluster *cluster = unpark(grid, may_admit);
        may_admit = true;
        if (!cluster) {
            if (!has_unclaimed(grid))
                break;
            uint64_t count = run_new(grid);
            ended += count;
            may_admit = count < TURNS;
        } else if (grid_drops_blocks(grid) || run(cluster)) {
            retire_held(grid, cluster);
            ended++;
        } else {
            turn += cluster->polls / PATIENCE_TO_ADMIT;
            park(grid, cluster, false);
        }
    }
    return ended;
}

enum emu_grid_progress grid_work(struct emu_grid *grid)
{
    uint32_t callers = float_control();
    if (!float_modes_are_default(callers))
        float_set_control(FLOAT_CONTROL_ROUNDING(0));
    uint64_t ended = take_turns(grid);
    if (float_control() != callers)
        float_set_control(callers);
    /* This is read before our clusters are counted, because after that another thread may finish
     * the grid. */
    bool more = grid_has_work(grid);
    if (ended && atomic_fetch_sub(&grid->unfinished, ended) == ended)
        return EMU_GRID_FINISHED;
    return more ? EMU_GRID_WAITING : EMU_GRID_DRAINED;
}

enum emu_grid_progress emu_grid_work(struct emu_grid *grid)
{
    return grid->nested ? launch_tree_work(grid->nested) : grid_work(grid);
}
