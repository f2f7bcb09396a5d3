/* Collectives whose lanes may name different members. The inputs are the value and the members. */
#include "base/x86/attributes.h"
#include "jit/routines.h"
#include "jit/routines/sync.h"

/* Returns the lanes that have met, with all their values in `values`. */
static uint32_t gather(struct jit_warp *warp, uint32_t active, jit_site site,
                       const struct jit_lanes *in, struct jit_lanes *values)
{
    *values = in[0];
    return hw_meet(warp, active, site, &in[1], values, 1);
}

/* For each lane, the lanes that have its value. The loops are in the shape that vectorizes. */
CPU_EACH_WIDTH static void find_alike(const struct jit_lanes *values, uint32_t *restrict alike)
{
    uint32_t low[JIT_LANES];
    uint32_t high[JIT_LANES];
    for (uint32_t lane = 0; lane < JIT_LANES; lane++) {
        low[lane] = (uint32_t)values->lane[lane];
        high[lane] = (uint32_t)(values->lane[lane] >> 32);
        alike[lane] = 0;
    }
    for (uint32_t other = 0; other < JIT_LANES; other++)
        for (uint32_t lane = 0; lane < JIT_LANES; lane++)
            alike[lane] |= (low[lane] ^ low[other]) | (high[lane] ^ high[other]) ? 0 : 1U << other;
}

void hw_match(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
              const struct jit_lanes *in, struct jit_lanes *out)
{
    struct jit_lanes values;
    uint32_t alike[JIT_LANES];
    uint32_t met = gather(warp, active, site, in, &values);
    bool wants_all = (union sync_mode){.bits = mode}.operation == MOD_ALL;
    find_alike(&values, alike);
    for (uint32_t lane = 0; lane < JIT_LANES; lane++) {
        uint32_t members = (uint32_t)in[1].lane[lane] & met;
        out->lane[lane] = wants_all && (members & ~alike[lane]) ? 0 : members & alike[lane];
    }
}

static uint32_t combine(union sync_mode mode, uint32_t x, uint32_t y)
{
    bool less = mode.type == PTX_S32 ? (int32_t)x < (int32_t)y : x < y;
    switch (mode.operation) {
    case MOD_MIN:
        return less ? x : y;
    case MOD_MAX:
        return less ? y : x;
    case MOD_AND:
        return x & y;
    case MOD_OR:
        return x | y;
    case MOD_XOR:
        return x ^ y;
    default:
        return x + y;
    }
}

void hw_redux(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
              const struct jit_lanes *in, struct jit_lanes *out)
{
    struct jit_lanes values;
    uint32_t met = gather(warp, active, site, in, &values);
    for (uint32_t rest = active & met; rest;) {
        uint32_t first = (uint32_t)__builtin_ctz(rest);
        uint32_t others = (uint32_t)in[1].lane[first] & met & ~(1U << first);
        uint32_t result = (uint32_t)values.lane[first];
        FOREACH_BIT (lane, others)
            result = combine((union sync_mode){.bits = mode}, result, (uint32_t)values.lane[lane]);
        FOREACH_BIT (lane, others | 1U << first)
            out->lane[lane] = result;
        rest &= ~(others | 1U << first);
    }
}
