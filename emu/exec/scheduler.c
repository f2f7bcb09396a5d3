/* Runs the warps of one cluster, on the stack of the thread that works on it. */
#include "base/x86/context.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"
#include "emu/exec/random_schedule.h"
#include "emu/exec/routines/flight.h"
#include "emu/exec/routines/line.h"
#include "emu/observer.h"

#include <string.h>

enum { FIRST_POLLS = 64 };

/* ---- On a warp's stack ---- */

/* Entered by a jump and left by one, which keeps the processor's return predictions right. */
static _Noreturn void warp_main(struct warp *warp)
{
    CONTEXT_END_BACKTRACE();
    struct block *block = block_of(warp);
    block->entry(&warp->jit, block->run_length);
    struct stack_context *next = &block->cluster->scheduler;
    if (!block->in_ring) {
        flights_end_with(&warp->jit);
        warp->jit.lanes = 0;
        warp->wait.kind = WAIT_EXIT;
    } else if ((block->live &= ~warp->bit)) {
        next = warp->jit.next;
        ring_remove(block, warp);
    }
    context_leave(&warp->jit.context, next);
}

uint32_t warp_wait(struct jit_warp *warp, const struct wait *wait)
{
    warp_of(warp)->wait = *wait;
    context_switch(&warp->context, &cluster_of(warp)->scheduler);
    return warp_of(warp)->wait.result;
}

void warp_preempt(struct jit_warp *warp)
{
    cluster_of(warp)->preempted = warp_of(warp);
    context_switch(&warp->context, &cluster_of(warp)->scheduler);
}

void warp_abort(struct jit_warp *warp)
{
    cluster_of(warp)->aborted = true;
    context_leave(&warp->context, &cluster_of(warp)->scheduler);
}

/* ---- Starting ---- */

static void start_block(struct block *block, uint32_t warp_count)
{
    struct warp *previous = &block->warps[warp_count - 1];
    for (uint32_t i = 0; i < warp_count; i++) {
        struct warp *warp = &block->warps[i];
        /* cluster_lay_out has stored the return address at the top of the stack. */
        context_prepare(&warp->jit.context, (void *)warp_main, warp->stack_top);
        warp->jit.index = i;
        warp->jit.lanes = warp->first_lanes;
        warp->jit.others = warp->jit.swappers = 0;
        warp->jit.polls = FIRST_POLLS;
        warp->cluster_arrivals = warp->giving_way = warp->idle_yields = 0;
        warp->has_split = false;
        warp->previous = previous;
        previous->jit.next = &warp->jit.context;
        previous = warp;
    }
    if (block->barriers_used)
        memset(block->barriers, 0, sizeof block->barriers);
    block->barriers_used = false;
    block->entry = atomic_load_explicit(&block->code->entry, memory_order_acquire);
    block->jit.votes = 0;
    block->live = (uint32_t)((UINT64_C(1) << warp_count) - 1);
    block->first = block->warps;
    block->in_ring = true;
}

void cluster_start(struct cluster *cluster, const uint32_t position[3], uint32_t run_length)
{
    const struct jit_grid *launch = &cluster->grid->config.launch;
    const uint32_t *size = launch->cluster_dim;
    struct block *block = cluster->blocks;
    for (uint32_t z = 0; z < size[2]; z++) {
        for (uint32_t y = 0; y < size[1]; y++) {
            for (uint32_t x = 0; x < size[0]; x++, block++) {
                uint32_t *id = block->jit.id;
                id[0] = position[0] * size[0] + x;
                id[1] = position[1] * size[1] + y;
                id[2] = position[2] * size[2] + z;
                block->jit.sm =
                    (id[0] + launch->grid_dim[0] * (id[1] + launch->grid_dim[1] * id[2])) %
                    launch->sm_count;
                block->run_length = run_length;
                start_block(block, cluster->warps_per_block);
            }
        }
    }
    cluster->barrier_pending = cluster->awaits_wave = false;
    cluster->preempted = NULL;
    if (emu_debugging.random_schedule)
        random_start(cluster);
    if (!cluster->replay)
        EMU_OBSERVE(cluster_started, cluster);
}

/* ---- Between the ring and strands ---- */

static void out_of_memory(struct cluster *cluster)
{
    fault_no_memory(cluster->grid);
    cluster->aborted = true;
}

static struct wait inline_barrier(const struct warp *warp)
{
    return (struct wait){.kind = WAIT_WARP, .lanes = warp->jit.lanes, .site = warp->jit.barrier};
}

static bool dissolve_ring(struct block *block, const struct warp *running)
{
    uint32_t arrived = 0;
    for (const struct warp *warp = block->first; warp != running; warp = ring_next(warp))
        arrived |= warp->bit;
    block->in_ring = false;
    block->barriers_used = true;
    FOREACH_BIT (i, block->live) {
        struct warp *warp = &block->warps[i];
        struct strand *strand = strand_adopt(warp);
        if (!strand)
            return false;
        warp->jit.next = &block->cluster->scheduler;
        if (arrived & warp->bit) {
            strand->wait = inline_barrier(warp);
            barrier_count_in(warp);
        } else {
            strand->wait.result = warp->wait.result;
        }
    }
    return true;
}

void block_form_ring(struct block *block)
{
    struct warp *previous = &block->warps[31 - __builtin_clz(block->live)];
    FOREACH_BIT (i, block->live) {
        struct warp *warp = &block->warps[i];
        /* This cannot fail: with a single strand there is none to save. */
        strand_load(warp, warp->strands);
        strand_remove(warp, warp->strands);
        warp->previous = previous;
        previous->jit.next = &warp->jit.context;
        previous = warp;
    }
    block->first = &block->warps[__builtin_ctz(block->live)];
    block->in_ring = true;
}

/* ---- Running ---- */

/* Files the wait with which the warp's resident strand has come back. */
static void file_wait(struct warp *warp)
{
    struct cluster *cluster = block_of(warp)->cluster;
    struct strand *strand = warp->resident;
    if (warp->wait.kind == WAIT_EXIT) {
        strand_remove(warp, strand);
        cluster->polls = 0;
    } else {
        strand->lanes = warp->jit.lanes;
        strand->wait = warp->wait.kind == WAIT_INLINE ? inline_barrier(warp) : warp->wait;
        uint32_t idle = strand->wait.kind == WAIT_YIELD ? yield_lanes_to_split(warp)
                                                        : strand->lanes & ~strand->wait.lanes;
        if (idle) {
            cluster->polls = 0;
            if (!strand_split(warp, idle)) {
                out_of_memory(cluster);
                return;
            }
        }
    }
    if (warp->strands && (warp->strands->next || warp->strands->wait.kind == WAIT_MEETING))
        meeting_settle(warp);
    convergence_settle(warp);
    barrier_settle(warp);
}

static void run_ring(struct block *block)
{
    struct cluster *cluster = block->cluster;
    struct warp *first = cluster->preempted ? cluster->preempted : block->first;
    cluster->preempted = NULL;
    struct warp *warp = (struct warp *)context_switch(&cluster->scheduler, &first->jit.context);
    if (!block->live || cluster->aborted || cluster->preempted)
        return;
    if (dissolve_ring(block, warp))
        file_wait(warp);
    else
        out_of_memory(cluster);
}

static void run_strand(struct warp *warp, struct strand *strand)
{
    struct cluster *cluster = block_of(warp)->cluster;
    if (!strand_load(warp, strand)) {
        out_of_memory(cluster);
        return;
    }
    warp->wait.kind = WAIT_INLINE;
    context_switch(&cluster->scheduler, &warp->jit.context);
    if (!cluster->aborted)
        file_wait(warp);
}

/* The resident strand goes first, since that saves copying stacks. */
static struct strand *ready_strand(const struct warp *warp)
{
    if (warp->resident && warp->resident->wait.kind == WAIT_NOTHING)
        return warp->resident;
    struct strand *strand = warp->strands;
    while (strand && strand->wait.kind != WAIT_NOTHING)
        strand = strand->next;
    return strand;
}

static void end_yields(const struct warp *warp)
{
    for (struct strand *strand = warp->strands; strand; strand = strand->next)
        if (strand->wait.kind == WAIT_YIELD || strand->wait.kind == WAIT_OTHERS)
            strand->wait.kind = WAIT_NOTHING;
}

/* As run_block, but at random, and so never in a ring. */
static bool run_block_randomly(struct block *block)
{
    if (block->in_ring && !dissolve_ring(block, block->warps))
        out_of_memory(block->cluster);
    FOREACH_BIT (i, block->live)
        end_yields(&block->warps[i]);
    bool ran = false;
    struct warp *warp = NULL;
    for (struct strand *strand; !block->cluster->aborted && (strand = random_pick(block, &warp));
         ran = true)
        run_strand(warp, strand);
    return ran;
}

/* Runs each strand until it yields or has to wait. Returns whether any could run. */
static bool run_block(struct block *block)
{
    if (block->in_ring) {
        run_ring(block);
        return true;
    }
    bool ran = false;
    FOREACH_BIT (i, block->live) {
        struct warp *warp = &block->warps[i];
        end_yields(warp);
        for (struct strand *strand; (strand = ready_strand(warp)); ran = true) {
            run_strand(warp, strand);
            if (block->in_ring || block->cluster->aborted)
                return true;
        }
    }
    return ran;
}

static bool must_stop(struct cluster *cluster)
{
    return cluster->replay ? replay_expired(cluster->replay) : grid_drops_blocks(cluster->grid);
}

/* Each strand that waits for the wave then looks for itself whether it may go on. */
static void end_waits_for_wave(struct cluster *cluster)
{
    for (uint32_t i = 0; i < cluster->block_count * cluster->warps_per_block; i++)
        for (struct strand *strand = cluster->warps[i].strands; strand; strand = strand->next)
            if (strand->wait.kind == WAIT_WAVE)
                strand->wait.kind = WAIT_NOTHING;
    cluster->awaits_wave = false;
}

bool cluster_run(struct cluster *cluster, uint32_t patience)
{
    cluster->polls = 0;
    cluster->is_stalled = false;
    if (cluster->awaits_wave)
        end_waits_for_wave(cluster);
    while (cluster->polls < patience) {
        bool ran = false;
        bool live = false;
        uint32_t count = cluster->block_count;
        uint32_t first =
            emu_debugging.random_schedule ? emu_draw(&cluster->random_state, count) : 0;
        for (uint32_t i = first; i < first + count; i++) {
            struct block *block = &cluster->blocks[i < count ? i : i - count];
            if (block->live)
                ran |= emu_debugging.random_schedule ? run_block_randomly(block) : run_block(block);
            if (cluster->aborted) {
                lines_unlock();
                return true;
            }
            live |= block->live != 0;
        }
        if (cluster->preempted)
            return false;
        if (!live || must_stop(cluster))
            return true;
        if (cluster->barrier_pending)
            ran |= cluster_barrier_settle(cluster);
        if (ran)
            continue;
        cluster->is_stalled = cluster->awaits_wave;
        if (cluster->is_stalled)
            return false;
        if (cluster->grid->root->error == EMU_GRID_TIMEOUT)
            timeout_report(cluster);
        else
            fault_deadlock(cluster);
        return true;
    }
    return false;
}
