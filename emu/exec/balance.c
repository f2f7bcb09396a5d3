#include "emu/exec/balance.h"

enum {
    BUSY_PERCENT = 94, /* of the workers' time; blocks are cut until they fill this much */
    MOST_SLICES = 8,
};

static uint64_t divide_up(uint64_t x, uint64_t y)
{
    return (x + y - 1) / y;
}

/* Each block has `units` of work that cannot be cut. This finds the fewest pieces that fill the
 * rounds, since each cut sends lines of memory to another core. */
static uint32_t count_pieces(uint64_t blocks, uint32_t units, uint32_t most, uint32_t workers)
{
    uint32_t best = 1;
    uint64_t least = UINT64_MAX;
    for (uint32_t pieces = 1; pieces <= most && pieces <= units; pieces++) {
        uint64_t length = divide_up(blocks * pieces, workers) * divide_up(units, pieces);
        if (length < least) {
            least = length;
            best = pieces;
        }
        if (blocks * units * 100 >= length * workers * BUSY_PERCENT)
            break;
    }
    return best;
}

void balance_plan(struct emu_grid *grid)
{
    enum { ANY_SHARE = 840 }; /* a multiple of each number of slices */
    const struct emu_grid_config *config = &grid->config;
    uint64_t blocks = grid->cluster_count;
    uint32_t workers = config->workers, most = config->most_pieces;
    grid->parts = grid->slices = 1;
    if (most < 2 || blocks >= (uint64_t)workers * 100 / (100 - BUSY_PERCENT))
        return;
    if (config->code->facts.divisible)
        grid->parts = count_pieces(blocks, warps_for(grid->block_threads), most, workers);
    else if (config->code->facts.preemptible && blocks > workers && !config->cooperative)
        grid->slices =
            count_pieces(blocks, ANY_SHARE, most < MOST_SLICES ? most : MOST_SLICES, workers);
}

/* Only the first warp's ticks count. Where one struct stands for all warps, they all do. */
static void grant_ticks(struct cluster *cluster)
{
    const struct emu_grid *grid = cluster->grid;
    uint32_t length = atomic_load_explicit(grid->config.block_ticks, memory_order_relaxed);
    /* With one more, the last slice ends with the block, and not at its last tick. */
    int32_t ticks = length ? (int32_t)divide_up(length + 1, grid->slices) : INT32_MAX;
    cluster->warps->jit.ticks = ticks;
    cluster->granted_ticks += ticks;
}

uint64_t balance_start(struct cluster *cluster, uint64_t number)
{
    const struct emu_grid *grid = cluster->grid;
    uint32_t parts = grid->parts, part = (uint32_t)(number % parts);
    uint32_t warps = warps_for(grid->block_threads);
    cluster->blocks->jit.first_warp = part * warps / parts;
    cluster->blocks->jit.end_warp = (part + 1) * warps / parts;
    if (grid->slices > 1) {
        cluster->granted_ticks = 0;
        grant_ticks(cluster);
    }
    return number / parts;
}

void balance_end(struct cluster *cluster)
{
    _Atomic uint32_t *known = cluster->grid->config.block_ticks;
    uint64_t length = cluster->granted_ticks - cluster->warps->jit.ticks;
    if (length < INT32_MAX && length != atomic_load_explicit(known, memory_order_relaxed))
        atomic_store_explicit(known, (uint32_t)length, memory_order_relaxed);
}

/* Before the last two rounds, a worker that changes blocks gains nothing. */
static bool should_preempt(const struct emu_grid *grid)
{
    uint64_t next = atomic_load_explicit(&grid->next_cluster, memory_order_relaxed);
    if (next < grid->cluster_count)
        return grid->cluster_count - next < grid->config.workers;
    return atomic_load_explicit(&grid->parked_count, memory_order_relaxed);
}

void balance_tick(struct jit_warp *warp)
{
    struct cluster *cluster = cluster_of(warp);
    if (cluster->grid->slices == 1 || warp_of(warp) != cluster->warps) {
        warp->ticks = INT32_MAX;
        return;
    }
    if (cluster->blocks->in_ring && should_preempt(cluster->grid))
        warp_preempt(warp);
    grant_ticks(cluster);
}
