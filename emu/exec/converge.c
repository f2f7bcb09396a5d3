/* `activemask` in a warp that has split. On a card its lanes run together again after a barrier or
 * a collective, whereas strands never merge. So a strand waits here for as long as the others can
 * run, and all that have come to the same place count as active. */
#include "emu/exec/cluster.h"
#include "jit/routines.h"

/* Yields of the other strands, after which they are taken to be waiting for those that are here. */
enum { PATIENCE = 2 * JIT_LANES };

/* The input is the place; see jit/ssa/convergence.c. */
void hw_converge(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                 const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)mode;
    struct wait wait = {.kind = WAIT_CONVERGENCE, .lanes = warp->lanes, .site = site};
    wait.result = active;
    wait.place = (uint32_t)in->lane[__builtin_ctz(active)];
    lanes_fill(out, warp_wait(warp, &wait));
}

static bool is_at(const struct strand *strand, uint32_t place)
{
    return strand->wait.kind == WAIT_CONVERGENCE && strand->wait.place == place;
}

static void let_go(const struct warp *warp, uint32_t place)
{
    uint32_t lanes = 0;
    for (const struct strand *strand = warp->strands; strand; strand = strand->next)
        lanes |= is_at(strand, place) ? strand->wait.result : 0;
    for (struct strand *strand = warp->strands; strand; strand = strand->next) {
        if (is_at(strand, place)) {
            strand->wait.kind = WAIT_NOTHING;
            strand->wait.result = lanes;
        }
    }
}

static void let_all_go(struct warp *warp)
{
    for (const struct strand *strand = warp->strands; strand; strand = strand->next)
        if (strand->wait.kind == WAIT_CONVERGENCE)
            let_go(warp, strand->wait.place);
    warp->idle_yields = 0;
}

/* Only the earliest place goes on, since its lanes may be on their way to a later one. */
void convergence_settle(struct warp *warp)
{
    const struct wait *earliest = NULL;
    bool may_come = false;
    for (const struct strand *strand = warp->strands; strand; strand = strand->next) {
        const struct wait *wait = &strand->wait;
        may_come |= wait->kind == WAIT_NOTHING || wait->kind == WAIT_YIELD ||
                    wait->kind == WAIT_OTHERS || wait->kind == WAIT_WAVE;
        if (wait->kind == WAIT_CONVERGENCE && (!earliest || wait->place < earliest->place))
            earliest = wait;
    }
    if (!earliest)
        warp->idle_yields = 0;
    else if (warp->wait.kind == WAIT_YIELD && ++warp->idle_yields >= PATIENCE)
        let_all_go(warp);
    else if (!may_come)
        let_go(warp, earliest->place);
}
