/* Copies whose size is known only at run time. The inputs start with target, source and size. */
#include "emu/exec/routines/flight.h"
#include "jit/routines.h"

#include <string.h>

/* The fourth input is how many bytes to read; the rest are zero. */
static void copy_and_fill(uint32_t lanes, const struct jit_lanes *in)
{
    FOREACH_BIT (lane, lanes) {
        uint8_t *target = (uint8_t *)in[0].lane[lane];
        const uint8_t *source = (const uint8_t *)in[1].lane[lane];
        size_t size = in[2].lane[lane];
        size_t read = in[3].lane[lane];
        if (read == 16) {
            memcpy(target, source, 16);
        } else {
            memmove(target, source, read);
            memset(target + read, 0, size - read);
        }
    }
}

static void land(const struct flight *flight)
{
    copy_and_fill(flight->copies.lanes, flight->copies.in);
}

void hw_copy_and_fill(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                      const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)site, (void)out;
    union sync_mode how = {.bits = mode};
    uint32_t lanes = sync_lanes(how, active, in);
    struct flight *flight = how.may_be_late ? flight_start(warp, GROUP_COPIES, land) : NULL;
    if (!flight) {
        copy_and_fill(lanes, in);
        return;
    }
    flight->copies.lanes = lanes;
    memcpy(flight->copies.in, in, sizeof flight->copies.in);
}

static void transfer(const struct bulk_copy *copy, uint64_t target)
{
    uint64_t source = copy->source;
    uint32_t size = copy->size;
    union sync_mode mode = copy->mode;
    if (!bulk_is_allowed(copy, JIT_LOAD, source, size, BULK_PIECE) ||
        !bulk_is_allowed(copy, mode.operation == MOD_NONE ? JIT_STORE : JIT_ATOMIC, target, size,
                         BULK_PIECE))
        return;
    if (mode.operation == MOD_NONE)
        memmove((void *)target, (const void *)source, size);
    else
        atomic_reduce_array(mode, target, source, size / (ptx_type_bits(mode.type) / 8));
}

/* A copy to shared memory has two more inputs: its mbarrier, and the blocks of a multicast. */
void hw_bulk_copy(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                  const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)out;
    union sync_mode how = {.bits = mode};
    FOREACH_BIT (lane, bulk_lanes(how, active, in, 3)) {
        struct bulk_copy copy = {warp,
                                 lane,
                                 site,
                                 how,
                                 transfer,
                                 .place = in[0].lane[lane],
                                 .size = (uint32_t)in[2].lane[lane],
                                 .source = in[1].lane[lane]};
        if (copy.size % BULK_PIECE || copy.size > JIT_SHARED_WINDOW)
            hw_fault(warp, 1U << lane, site, JIT_FAULT_ILLEGAL_INSTRUCTION, 0);
        if (how.space == PTX_SHARED) {
            copy.mbarrier = in[3].lane[lane];
            copy.ranks = (uint32_t)in[4].lane[lane];
        }
        bulk_start(&copy);
    }
}
