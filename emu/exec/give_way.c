/* A warp gives way to the rest of its block; see jit/ssa/neighbours.c. Unlike a barrier, this
 * cannot hang: the warp goes on once the others have come as far, or have to wait for anything at
 * all.
 *
 * In the ring it moves itself behind the warps that have yet to run. Those that give way stand
 * there in the order of their places, so a warp that has skipped a guarded place overtakes none. */
#include "base/x86/context.h"
#include "emu/exec/cluster.h"
#include "jit/routines.h"

static void move_back(struct block *block, struct warp *warp)
{
    ring_remove(block, warp);
    struct warp *before = block->first->previous;
    while (before->giving_way > warp->giving_way)
        before = before->previous;
    warp->previous = before;
    warp->jit.next = before->jit.next;
    ring_next(warp)->previous = warp;
    before->jit.next = &warp->jit.context;
}

/* All that stand at one place go on together, before any of them comes round to an earlier one. */
static void go_on(const struct block *block, struct warp *warp)
{
    uint32_t place = warp->giving_way;
    warp->giving_way = 0;
    if (!place || !block->in_ring)
        return;
    for (warp = ring_next(warp); warp->giving_way == place; warp = ring_next(warp))
        warp->giving_way = 0;
}

/* The mode is the place's number, from 1 up. */
void hw_give_way(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                 const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)active, (void)in, (void)out;
    struct warp *self = warp_of(warp);
    struct block *block = block_of(self);
    if (!block->in_ring) {
        warp_wait(warp, &(struct wait){.kind = WAIT_OTHERS, .lanes = warp->lanes, .site = site});
        return;
    }
    struct warp *next = ring_next(self);
    if (next == block->first || next->giving_way > mode)
        return;
    self->giving_way = (uint32_t)mode;
    move_back(block, self);
    context_switch(&warp->context, &next->jit.context);
    go_on(block, self);
}
