/* Follows warp collectives: which lanes they order, and whether their masks are right. */
#include "emu/tools/check/check.h"

#include <string.h>

/* See the PTX manual's definition of `shfl`. */
static uint32_t shuffle_source(const struct ptx_insn *insn, int lane, int operand, int control)
{
    int segment = control >> 8 & (JIT_LANES - 1);
    int within = segment ^ (JIT_LANES - 1);
    int bound = (lane & segment) | (control & within);
    operand &= JIT_LANES - 1;
    if (ptx_has(insn, MOD_UP))
        return lane - operand >= bound ? lane - operand : lane;
    int source = ptx_has(insn, MOD_DOWN)   ? lane + operand
                 : ptx_has(insn, MOD_BFLY) ? lane ^ operand
                                           : (lane & segment) | (operand & within);
    return source <= bound ? source : lane;
}

static void check_masks(const struct jit_warp *warp, uint32_t active, jit_site site)
{
    const uint32_t *members = warp_watch_of(warp)->members;
    FOREACH_BIT (lane, active) {
        if (!(members[lane] >> lane & 1))
            report_at(FINDING_BAD_MASK, warp, lane, site, NULL,
                      "lane %u is not in its own mask, 0x%08x", lane, members[lane]);
        uint32_t named = members[lane] & active;
        uint32_t others[] = {__builtin_ctz(named | 1U << lane),
                             31 - __builtin_clz(named | 1U << lane)};
        for (unsigned i = 0; i < COUNT_OF(others); i++)
            if (members[others[i]] != members[lane])
                report_at(FINDING_BAD_MASK, warp, lane, site, NULL,
                          "lane %u's mask, 0x%08x, names lane %u, whose mask is 0x%08x", lane,
                          members[lane], others[i], members[others[i]]);
    }
}

void meeting_before(const struct jit_warp *warp, uint32_t active, jit_site site,
                    const struct ptx_insn *insn, uint32_t count, const struct jit_lanes *in)
{
    struct warp_watch *own = warp_watch_of(warp);
    uint32_t common = UINT32_MAX;
    own->gathered |= active;
    FOREACH_BIT (lane, active)
        common &= own->members[lane] = (uint32_t)in[count - 1].lane[lane];
    if (common != UINT32_MAX)
        check_masks(warp, active, site);
    if (insn->op == OP_SHFL_SYNC && active != UINT32_MAX)
        FOREACH_BIT (lane, active)
            own->sources[lane] = (uint8_t)shuffle_source(insn, (int)lane, (int)in[1].lane[lane],
                                                         (int)in[2].lane[lane]);
}

/* A lane that has exited counts as having come, but brings no value. The first lanes to leave a
 * meeting work out for all of it who was missing. */
static void check_attendance(const struct jit_warp *warp, uint32_t active, jit_site site,
                             bool reads)
{
    struct warp_watch *own = warp_watch_of(warp);
    uint32_t existing = existing_lanes(cluster_of(warp)->grid->block_threads, warp->index);
    FOREACH_BIT (lane, active) {
        uint32_t came = own->gathered >> lane & 1 ? own->gathered & own->members[lane] : 0;
        FOREACH_BIT (other, came)
            own->absent[other] = own->members[lane] & existing & ~came;
        own->gathered &= ~came;
        if (reads && (own->absent[lane] >> own->sources[lane] & 1))
            report_at(FINDING_BAD_MASK, warp, lane, site, NULL,
                      "lane %u reads lane %u, which is in the mask 0x%08x but does not take part",
                      lane, own->sources[lane], own->members[lane]);
    }
}

void meeting_after(const struct jit_warp *warp, uint32_t active, jit_site site, bool reads)
{
    struct warp_watch *own = warp_watch_of(warp);
    uint64_t time = time_advance(watch_of(warp));
    if (active != UINT32_MAX)
        check_attendance(warp, active, site, reads);
    own->gathered &= ~active;
    if (own->members[__builtin_ctz(active)] == UINT32_MAX) {
        own->all_met = time;
        return;
    }
    if (!own->some_met)
        memset(own->met, 0, sizeof own->met);
    own->some_met = true;
    FOREACH_BIT (lane, active)
        FOREACH_BIT (other, own->members[lane])
            own->met[lane][other] = time;
}
