/* An mbarrier lives in shared memory, which one thread at a time runs, so none of this is atomic.
 * The inputs are its address and one operand. */
#include "emu/exec/routines/flight.h"
#include "jit/routines.h"

#include <string.h>

enum { PHASE_BIT = 63 };

static struct mbarrier decode(uint64_t bits)
{
    struct mbarrier barrier;
    memcpy(&barrier, &bits, sizeof barrier);
    return barrier;
}

static void store(uint64_t address, struct mbarrier barrier)
{
    if (!barrier.pending && !barrier.bytes) {
        barrier.pending = barrier.expected;
        barrier.phase ^= 1;
    }
    memcpy((void *)address, &barrier, sizeof barrier);
}

void mbarrier_complete_bytes(uint64_t address, uint32_t bytes)
{
    struct mbarrier barrier = decode(*(uint64_t *)address);
    barrier.bytes -= bytes;
    store(address, barrier);
}

static struct mbarrier updated(struct mbarrier barrier, union sync_mode mode, uint32_t operand)
{
    if (mode.expects_bytes) {
        barrier.bytes += operand;
        operand = 1;
    }
    switch (mode.operation) {
    case MOD_INIT:
        return (struct mbarrier){.pending = operand, .expected = operand};
    case MOD_INVAL:
        return (struct mbarrier){0};
    case MOD_COMPLETE_TX:
        barrier.bytes -= operand;
        break;
    case MOD_ARRIVE_DROP:
        barrier.expected -= operand;
        barrier.pending -= operand;
        break;
    case MOD_ARRIVE:
        barrier.pending -= operand;
        break;
    default:
        break;
    }
    return barrier;
}

/* The usual arrival: many lanes at one barrier, whose phase can end only with the last of them. */
static bool arrive_together(uint32_t lanes, const struct jit_lanes *in, struct jit_lanes *out)
{
    uint64_t address = in[0].lane[0];
    uint64_t before = *(uint64_t *)address;
    uint64_t arrivals = 0;
    FOREACH_BIT (lane, lanes) {
        out->lane[lane] = before - arrivals; /* `pending` is the lowest field */
        arrivals += in[1].lane[lane];
    }
    if (arrivals > decode(before).pending)
        return false;
    store(address, decode(before - arrivals));
    return true;
}

void hw_mbarrier_update(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                        const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)warp, (void)site;
    union sync_mode how = {.bits = mode};
    uint32_t lanes = sync_lanes(how, active, in);
    if (how.one_address && how.operation == MOD_ARRIVE && !how.expects_bytes && lanes &&
        arrive_together(lanes, in, out))
        return;
    FOREACH_BIT (lane, lanes) {
        uint64_t address = in[0].lane[lane];
        out->lane[lane] = *(uint64_t *)address;
        store(address, updated(decode(out->lane[lane]), how, (uint32_t)in[1].lane[lane]));
    }
}

/* Returns whether the phase is over for any of the lanes. */
static bool test(union sync_mode mode, uint32_t lanes, const struct jit_lanes *in,
                 struct jit_lanes *restrict out)
{
    unsigned shift = mode.operation == MOD_PARITY ? 0 : PHASE_BIT;
    uint64_t any = 0;
    if (mode.one_address && lanes == UINT32_MAX) {
        uint64_t phase = *(uint64_t *)in[0].lane[0] >> PHASE_BIT;
        for (uint32_t lane = 0; lane < JIT_LANES; lane++)
            any |= out->lane[lane] = (in[1].lane[lane] >> shift ^ phase) & 1;
        return any;
    }
    FOREACH_BIT (lane, lanes) {
        uint64_t phase = *(uint64_t *)in[0].lane[lane] >> PHASE_BIT;
        any |= out->lane[lane] = (in[1].lane[lane] >> shift ^ phase) & 1;
    }
    return any;
}

/* The phase cannot end while this strand runs, so going round the caller's loop would be waste. */
void hw_mbarrier_test(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                      const struct jit_lanes *in, struct jit_lanes *out)
{
    union sync_mode how = {.bits = mode};
    uint32_t lanes = sync_lanes(how, active, in);
    if (test(how, lanes, in, out))
        return;
    if (how.may_be_late)
        flights_await(warp, lanes, in);
    hw_pause(warp, active, site);
    test(how, lanes & warp->lanes, in, out);
}
