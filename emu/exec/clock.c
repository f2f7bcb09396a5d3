/* %clock64, %globaltimer and nanosleep follow the host's time, so a kernel that waits for a number
 * of cycles takes as long as it would on the card. */
#include "emu/exec/clock.h"

#include "emu/device/debugging.h"
#include "emu/exec/cluster.h"
#include "jit/routines.h"

#include <time.h>

enum {
    NS_PER_MS = 1000000,
    LONGEST_SLEEP = NS_PER_MS, /* PTX's limit */
    /* PTX lets a sleep end early. The short ones are back-offs, for which a yield is enough. */
    SHORTEST_SLEEP = 2000,
    HASTE = 16,
};

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

uint64_t clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void hw_clock(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
              const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)site, (void)in;
    /* Warps that wait for a time should all wait at once, as on the card, so they yield early. */
    if (active == warp->lanes && warp->polls > 0)
        warp->polls /= HASTE;
    uint64_t now = read_clock(mode ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    uint64_t khz = warp->grid->clock_khz;
    lanes_fill(out, mode ? now : now / NS_PER_MS * khz + now % NS_PER_MS * khz / NS_PER_MS);
}

void hw_nanosleep(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                  const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)mode, (void)out;
    uint64_t duration = 0;
    FOREACH_BIT (lane, active)
        duration = in->lane[lane] > duration ? in->lane[lane] : duration;
    if (duration < SHORTEST_SLEEP) {
        hw_pause(warp, active, site);
        return;
    }
    uint64_t end = clock_now() + (duration < LONGEST_SLEEP ? duration : LONGEST_SLEEP);
    hw_pause(warp, active, site);
    /* Under a seed, the number of pauses must not depend on the time. */
    while ((warp->lanes & active) && clock_now() < end)
        if (!emu_debugging.random_schedule)
            hw_pause(warp, active, site);
}
