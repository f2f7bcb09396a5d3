/* Passes the hooks of compiled code on to the observer, the replay of a fault, and the random
 * schedule. */
#include "emu/device/lock.h"
#include "emu/exec/fault.h"
#include "emu/exec/random_schedule.h"
#include "emu/memory/registered.h"
#include "emu/observer.h"
#include "jit/routines.h"

static void check_store(struct jit_warp *warp, uint32_t active, jit_site site,
                        const struct jit_lanes *addresses)
{
    FOREACH_BIT (lane, active) {
        if (!emu_may_be_guarded(addresses->lane[lane]))
            continue;
        emu_lock();
        bool guarded = emu_is_guarded(addresses->lane[lane]);
        emu_unlock();
        if (guarded)
            fault_raise(warp, 1U << lane, site, EMU_GRID_ILLEGAL_ADDRESS,
                        "store to memory that is registered as read-only");
    }
}

uint32_t hw_hook_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                        const struct jit_lanes *addresses)
{
    if (emu_debugging.random_schedule)
        random_preempt(warp, site);
    if (cluster_of(warp)->replay)
        active = replay_access(warp, active, site, access, addresses);
    else if (EMU_OBSERVES(access))
        active = emu_observer->access(warp, active, site, access, addresses);
    if (emu_guarded_end && JIT_ACCESS_KIND_OF(access) != JIT_LOAD)
        check_store(warp, active, site, addresses);
    bool may_contend = emu_debugging.random_schedule && JIT_ACCESS_KIND_OF(access) == JIT_STORE;
    return may_contend ? random_stores(warp, active, site, addresses) : active;
}

/* Code that is replayed, or runs under a schedule seed, has no valid ranges. */
uint32_t hw_hook_runs(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      struct jit_runs *runs)
{
    if (emu_guarded_end && JIT_ACCESS_KIND_OF(access) != JIT_LOAD) {
        jit_spell_out(runs);
        check_store(warp, active, site, &runs->addresses);
    }
    return emu_observer->runs(warp, active, site, access, runs);
}

void hw_hook_event(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)out;
    if (!cluster_of(warp)->replay)
        emu_observer->event(warp, active, site, (enum jit_event)(mode & UINT8_MAX),
                            (uint32_t)(mode >> 8), in);
}
