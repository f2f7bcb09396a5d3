/* What the checkers keep for a running cluster. It stays with the cluster from launch to launch. */
#include "emu/tools/check/check.h"

#include "emu/device/module.h"

#include <stdlib.h>
#include <string.h>

enum { SHADOW_ALIGNMENT = 64 };

static void release_watch(struct cluster_watch *watch)
{
    if (watch) {
        for (uint32_t i = 0; watch->warps && i < watch->room.warps; i++)
            free(watch->warps[i].copies.words);
        pipeline_release(watch);
        free(watch->valid_ranges);
        free(watch->block_ranges);
        free(watch->is_block_range);
        free(watch->blocks);
        free(watch->warps);
        free(watch->variables);
        free(watch->written);
        free(watch->history);
    }
    free(watch);
}

static bool has_room(struct room have, struct room need)
{
    return have.blocks >= need.blocks && have.warps >= need.warps &&
           have.variables >= need.variables && have.ranges >= need.ranges &&
           have.shared_bytes >= need.shared_bytes;
}

static struct cluster_watch *make_room(struct cluster_watch *watch, struct room need)
{
    if (watch && has_room(watch->room, need))
        return watch;
    release_watch(watch);
    if (!(watch = check_allocate(1, sizeof *watch)))
        return NULL;
    watch->room = need;
    watch->blocks = check_allocate(need.blocks, sizeof *watch->blocks);
    watch->warps = check_allocate(need.warps, sizeof *watch->warps);
    watch->variables = check_allocate(need.variables, sizeof *watch->variables);
    watch->written = check_allocate(need.shared_bytes, 1);
    watch->history =
        check_allocate(shared_history_cells(need.shared_bytes), sizeof *watch->history);
    watch->valid_ranges = check_allocate(need.ranges, sizeof *watch->valid_ranges);
    watch->block_ranges = check_allocate(need.ranges, sizeof *watch->block_ranges);
    watch->is_block_range = check_allocate(need.ranges, sizeof *watch->is_block_range);
    if (watch->blocks && watch->warps && watch->variables && watch->written && watch->history &&
        watch->valid_ranges && watch->block_ranges && watch->is_block_range)
        return watch;
    release_watch(watch);
    return NULL;
}

/* Index 0 is the memory that the card reserves, which CUDA's own headers use. */
static struct shared_variable shared_variable(const struct emu_grid *grid, uint32_t index)
{
    if (index == 0)
        return (struct shared_variable){.shadow.size = PTX_RESERVED_SHARED};
    const struct ptx_kernel *kernel = grid->config.code->kernel;
    const struct ptx_shared_place *place = &kernel->shared[index - 1];
    const struct ptx_variable *variable = kernel->module->variables[place->variable];
    return (struct shared_variable){
        .shadow.base = place->address + jit_shared_padding(kernel, variable),
        .shadow.size = variable->size ? variable->size : grid->config.launch.dynamic_shared,
        .shadow.variable = variable->name,
        .ptx = variable};
}

static size_t shadow_room(size_t size)
{
    return (size / SHADOW_ALIGNMENT + 1) * SHADOW_ALIGNMENT;
}

static void lay_out_shared(const struct cluster *cluster, struct cluster_watch *watch)
{
    size_t used = 0;
    union cell *cells = watch->history;
    struct shared_variable *variable = watch->variables;
    for (uint32_t i = 0; i < cluster->block_count * watch->variable_count; i++, variable++) {
        const struct jit_block *block = &cluster->blocks[i / watch->variable_count].jit;
        *variable = shared_variable(cluster->grid, i % watch->variable_count);
        struct shadow *shadow = &variable->shadow;
        shadow->base += (uintptr_t)block->shared + block->origin;
        shadow->written = CHECKS(UNINITIALIZED) && variable->ptx ? watch->written + used : NULL;
        used += shadow_room(shadow->size);
        if (CHECKS(RACE_SHARED)) {
            shadow->history = memset(cells, 0, shared_history_cells(shadow->size) * sizeof *cells);
            cells += shared_history_cells(shadow->size);
        }
    }
}

static struct cluster_watch *start_launch(struct cluster *cluster)
{
    const struct emu_grid *grid = cluster->grid;
    uint32_t count = 1 + grid->config.code->kernel->shared_count;
    uint32_t warps_per_block = warps_for(grid->block_threads);
    struct room need = {.blocks = cluster->block_count,
                        .warps = cluster->block_count * warps_per_block,
                        .variables = cluster->block_count * count,
                        .ranges = grid->config.code->facts.range_count};
    for (uint32_t i = 0; i < count; i++)
        need.shared_bytes += need.blocks * shadow_room(shared_variable(grid, i).shadow.size);
    struct cluster_watch *watch = make_room(cluster->watch, need);
    if (!watch)
        return NULL;
    watch->launch = grid->config.launch.id;
    watch->work = grid->root == grid ? grid->config.watch : NULL;
    if (watch->work && !watch->work->actor_count)
        watch->work = NULL;
    const struct emu_module *module = grid->config.module;
    watch->device = module->context->device;
    watch->constants = module->constants ? module->constants->watch : NULL;
    watch->reachable = watch->recent = NULL;
    watch->trusts_recent_lines = cluster->block_count == 1;
    watch->actor_count = need.warps;
    watch->warps_per_block = warps_per_block;
    watch->variable_count = count;
    lay_out_shared(cluster, watch);
    pipeline_start_launch(cluster, watch);
    memset(watch->products_seen, 0, sizeof watch->products_seen);
    watch->cycle = watch->remembered_reads = 0;
    watch->range_count = need.ranges;
    /* Where a loop may be waiting, each access has to show that the others are getting on. */
    watch->grants_ranges = !(grid->config.code->facts.polls && CHECKS(DEADLOCK));
    ranges_forget_all(watch);
    return watch;
}

static uint32_t first_actor(const struct cluster *cluster, struct cluster_watch *watch)
{
    const struct emu_grid *grid = cluster->grid;
    const struct work *work = watch->work;
    uint64_t number = 0;
    for (int axis = 2; axis >= 0; axis--)
        number = number * grid->extent[axis] +
                 cluster->blocks->jit.id[axis] / grid->config.launch.cluster_dim[axis];
    if (work->shares_actors) {
        uint32_t period = work->actor_count / watch->actor_count;
        if (watch->cycle != number / period)
            lay_out_shared(cluster, watch); /* its cells may have this cluster's actors */
        watch->cycle = number / period;
        number %= period;
    }
    return work->first_actor + (uint32_t)number * watch->actor_count;
}

/* Cells of shared memory need no clearing: those of earlier blocks have other actors. */
static void forget_last_blocks(const struct cluster *cluster, struct cluster_watch *watch)
{
    for (uint32_t i = 0; i < cluster->block_count * watch->variable_count; i++) {
        struct shadow *shadow = &watch->variables[i].shadow;
        atomic_store_explicit(&shadow->written_prefix, 0, memory_order_relaxed);
        atomic_store_explicit(&shadow->ever_written, false, memory_order_relaxed);
        shadow->recent_since = UINT64_MAX;
        if (shadow->written)
            memset(shadow->written, 0, shadow->size);
    }
    async_forget(watch);
    if (watch->pipeline)
        pipeline_forget(watch);
    ranges_forget_for_block(watch);
    for (uint32_t i = 0; watch->holds_undefined && i < watch->room.warps; i++)
        memset(watch->warps[i].undefined, 0, sizeof watch->warps[i].undefined);
    watch->holds_undefined = watch->waited_apart = false;
    for (uint32_t i = 0; i < cluster->block_count; i++)
        watch->blocks[i] =
            (struct block_watch){watch, watch->warps + i * watch->warps_per_block,
                                 .variables = watch->variables + i * watch->variable_count};
}

void check_cluster_started(struct cluster *cluster)
{
    static struct jit_valid_range none[JIT_MOST_RANGES];
    struct cluster_watch *watch = cluster->watch;
    if (!watch || watch->launch != cluster->grid->config.launch.id)
        watch = cluster->watch = start_launch(cluster);
    sync_note_progress();
    for (uint32_t i = 0; i < cluster->block_count * cluster->warps_per_block; i++)
        cluster->warps[i].jit.valid_ranges = watch ? watch->valid_ranges : none;
    for (uint32_t i = 0; i < cluster->block_count; i++) {
        cluster->blocks[i].watch = watch ? &watch->blocks[i] : NULL;
        cluster->blocks[i].jit.waiting_at = cluster->blocks[i].jit.waiting_warps = 0;
    }
    if (!watch)
        return;
    forget_last_blocks(cluster, watch);
    if (!(emu_observer->hooks & JIT_HOOK_SYNC))
        return;
    watch->time = 1;
    watch->renewed_by = 0;
    watch->channels_read = watch->channels_heard = 0;
    watch->first_actor = watch->work ? first_actor(cluster, watch) : 0;
    for (uint32_t i = 0; i < watch->actor_count; i++) {
        memset(&watch->warps[i], 0, offsetof(struct warp_watch, copies));
        watch->warps[i].actor = watch->first_actor + i;
    }
}
