/* Groups are counted for a whole warp, not for each lane. That can only end work early. */
#include "emu/exec/routines/flight.h"

#include "emu/exec/random_schedule.h"
#include "jit/routines.h"

#include <stdlib.h>

enum { MOST_FLIGHTS = 256 };

struct flight *flight_start(struct jit_warp *warp, enum group_kind kind,
                            void (*land)(const struct flight *flight))
{
    struct cluster *cluster = cluster_of(warp);
    /* Some bugs show only when a copy is early, but none when a product is. */
    if ((kind != GROUP_PRODUCTS && emu_draw(&cluster->random_state, 2)) ||
        cluster->flight_count == MOST_FLIGHTS)
        return NULL;
    if (!cluster->flights && !(cluster->flights = calloc(MOST_FLIGHTS, sizeof(struct flight))))
        return NULL;
    struct flight *flight = &cluster->flights[cluster->flight_count++];
    *flight = (struct flight){.warp = warp, .kind = kind, .land = land};
    return flight;
}

struct demand {
    struct jit_warp *warp;
    enum group_kind kind;
    uint64_t commits; /* the least that a flight must have */
    uint32_t lanes;   /* and their mbarriers, for GROUP_NONE */
    const struct jit_lanes *mbarriers;
};

static bool signals_any(const struct bulk_copy *copy, const struct demand *demand)
{
    FOREACH_BIT (lane, demand->lanes)
        if ((copy->mbarrier - demand->mbarriers->lane[lane]) % JIT_SHARED_WINDOW == 0)
            return true;
    return false;
}

static bool is_due(const struct flight *flight, const struct demand *demand)
{
    if (flight->kind != demand->kind || flight->commits < demand->commits)
        return false;
    if (flight->kind == GROUP_NONE)
        return signals_any(&flight->bulk, demand);
    /* One warp's wait ends the product for its whole warpgroup, and CUTLASS relies on that. */
    uint32_t warps = flight->kind == GROUP_PRODUCTS ? WARPGROUP_WARPS : 1;
    return flight->warp->block == demand->warp->block &&
           flight->warp->index / warps == demand->warp->index / warps;
}

static void land(struct demand demand)
{
    struct cluster *cluster = cluster_of(demand.warp);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cluster->flight_count; i++) {
        const struct flight *flight = &cluster->flights[i];
        if (is_due(flight, &demand))
            flight->land(flight);
        else
            cluster->flights[kept++] = *flight;
    }
    cluster->flight_count = kept;
}

void flights_await(struct jit_warp *warp, uint32_t lanes, const struct jit_lanes *mbarriers)
{
    land((struct demand){warp, GROUP_NONE, .lanes = lanes, .mbarriers = mbarriers});
}

void flights_end_with(struct jit_warp *warp)
{
    land((struct demand){warp, .kind = GROUP_COPIES});
    land((struct demand){warp, .kind = GROUP_STORES});
}

void hw_commit_group(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                     const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)active, (void)site, (void)in, (void)out;
    const struct cluster *cluster = cluster_of(warp);
    for (uint32_t i = 0; i < cluster->flight_count; i++) {
        struct flight *flight = &cluster->flights[i];
        flight->commits += flight->warp == warp && flight->kind == mode;
    }
}

void hw_wait_group(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)active, (void)site;
    land((struct demand){warp, (enum group_kind)mode, .commits = in->lane[0] + 1});
    lanes_fill(out, warp_of(warp)->has_spoiled_sums);
}
