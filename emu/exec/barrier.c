/* The numbered barriers of a block, and the barrier of a cluster. As on a GPU, the lanes of a warp
 * gather first, and the warp then counts as 32 threads however many it has. */
#include "emu/device/debugging.h"
#include "emu/exec/cluster.h"
#include "emu/exec/fault.h"
#include "jit/routines.h"
#include "jit/routines/warpgroup.h"

void hw_barrier(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                const struct jit_lanes *in, struct jit_lanes *out)
{
    int lane = __builtin_ctz(active);
    struct wait wait = {.kind = WAIT_WARP, .lanes = active, .site = site};
    if (mode == BARRIER_WARPGROUP) {
        wait.barrier.id = NAMED_BARRIERS + warp->index / WARPGROUP_WARPS;
        wait.barrier.threads = WARPGROUP_WARPS * JIT_LANES;
        warp_wait(warp, &wait);
        return;
    }
    wait.barrier.id = (uint32_t)in[0].lane[lane];
    wait.barrier.threads = (uint32_t)in[1].lane[lane];
    wait.barrier.arrive_only = mode == BARRIER_ARRIVE;
    if (mode == BARRIER_COUNT)
        wait.barrier.votes = (uint32_t)__builtin_popcount((uint32_t)in[2].lane[lane] & active);
    if (wait.barrier.id >= NAMED_BARRIERS)
        fault_raise(warp, active, site, EMU_GRID_ILLEGAL_INSTRUCTION, "barrier number above 15");
    if (wait.barrier.threads % JIT_LANES)
        fault_raise(warp, active, site, EMU_GRID_ILLEGAL_INSTRUCTION,
                    "barrier for a number of threads that is no multiple of 32");
    uint32_t votes = warp_wait(warp, &wait);
    if (mode == BARRIER_COUNT)
        lanes_fill(out, votes);
}

static void complete_if_full(struct block *block, uint32_t id)
{
    struct barrier *barrier = &block->barriers[id];
    bool counted = barrier->threads && barrier->arrivals * JIT_LANES >= barrier->threads;
    if (!barrier->warps || (!counted && (block->live & ~barrier->warps)))
        return;
    uint32_t whole_warps = 0;
    FOREACH_BIT (i, barrier->warps & block->live) {
        struct warp *warp = &block->warps[i];
        for (struct strand *strand = warp->strands; strand; strand = strand->next) {
            if (strand->wait.kind != WAIT_BARRIER || strand->wait.barrier.id != id)
                continue;
            strand->wait.kind = WAIT_NOTHING;
            strand->wait.result = barrier->votes;
            if (!warp->strands->next)
                whole_warps |= warp->bit;
        }
    }
    *barrier = (struct barrier){0};
    if (id == 0 && whole_warps && whole_warps == block->live && !emu_debugging.random_schedule)
        block_form_ring(block);
}

void barrier_count_in(struct warp *warp)
{
    struct barrier *barrier = &block_of(warp)->barriers[warp->strands->wait.barrier.id];
    barrier->warps |= warp->bit;
    barrier->arrivals++;
    barrier->threads = warp->strands->wait.barrier.threads;
    for (struct strand *strand = warp->strands; strand; strand = strand->next) {
        barrier->votes += strand->wait.barrier.votes;
        strand->wait.kind = strand->wait.barrier.arrive_only ? WAIT_NOTHING : WAIT_BARRIER;
    }
}

void barrier_settle(struct warp *warp)
{
    struct block *block = block_of(warp);
    if (!warp->strands) {
        block->live &= ~warp->bit;
        for (uint32_t id = BLOCK_BARRIERS; id-- > 0;)
            complete_if_full(block, id);
        return;
    }
    uint32_t id = warp->strands->wait.barrier.id;
    for (const struct strand *strand = warp->strands; strand; strand = strand->next)
        if (strand->wait.kind != WAIT_WARP || strand->wait.barrier.id != id)
            return;
    barrier_count_in(warp);
    complete_if_full(block, id);
}

void hw_cluster_barrier(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                        const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)in, (void)out;
    if (mode == BARRIER_ARRIVE) {
        warp_of(warp)->cluster_arrivals |= active;
        cluster_of(warp)->barrier_pending = true;
    } else if (warp_of(warp)->cluster_arrivals & active) {
        warp_wait(warp, &(struct wait){.kind = WAIT_CLUSTER, .lanes = active, .site = site});
    }
}

bool cluster_barrier_settle(struct cluster *cluster)
{
    uint32_t warp_count = cluster->block_count * cluster->warps_per_block;
    for (const struct warp *warp = cluster->warps; warp < cluster->warps + warp_count; warp++)
        if ((block_of(warp)->live & warp->bit) && (warp_live_lanes(warp) & ~warp->cluster_arrivals))
            return false;
    for (struct warp *warp = cluster->warps; warp < cluster->warps + warp_count; warp++) {
        warp->cluster_arrivals = 0;
        for (struct strand *strand = warp->strands; strand; strand = strand->next)
            if (strand->wait.kind == WAIT_CLUSTER)
                strand->wait.kind = WAIT_NOTHING;
    }
    cluster->barrier_pending = false;
    return true;
}
