/* Copies whose size is known only at run time. The inputs start with target, source and size. */
#include "emu/exec/routines/bulk.h"
#include "jit/routines.h"

#include <string.h>

/* The fourth input is how many bytes to read; the rest are zero. */
void hw_copy_and_fill(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                      const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)warp, (void)site, (void)out;
    FOREACH_BIT (lane, sync_lanes((union sync_mode){.bits = mode}, active, in)) {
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

bool bulk_is_allowed(const struct bulk_copy *copy, enum jit_access_kind kind, uint64_t address,
                     uint32_t size, uint32_t unit)
{
    if (!copy->mode.shows_pieces)
        return true;
    unit = size % BULK_PIECE ? unit : BULK_PIECE;
    uint32_t access =
        JIT_ACCESS(kind, PTX_GENERIC, unit) | (kind == JIT_ATOMIC ? JIT_ACCESS_STRONG : 0);
    struct jit_lanes addresses = {0};
    for (uint32_t done = 0; done < size; done += unit) {
        addresses.lane[copy->lane] = address + done;
        if (!hw_hook_access(copy->warp, 1U << copy->lane, copy->site, access, &addresses))
            return false;
    }
    return true;
}

static void transfer(const struct bulk_copy *copy, uint64_t target, uint64_t source, uint32_t size)
{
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
    FOREACH_BIT (lane, sync_lanes(how, active, in)) {
        uint64_t target = in[0].lane[lane];
        uint64_t source = in[1].lane[lane];
        uint32_t size = (uint32_t)in[2].lane[lane];
        if (size % 16 || size > JIT_SHARED_WINDOW)
            hw_fault(warp, 1U << lane, site, JIT_FAULT_ILLEGAL_INSTRUCTION, 0);
        struct bulk_copy copy = {warp, lane, site, how};
        if (how.space != PTX_SHARED) {
            transfer(&copy, target, source, size);
            continue;
        }
        uint32_t ranks = (uint32_t)in[4].lane[lane];
        FOREACH_BIT (rank, ranks) {
            transfer(&copy, bulk_in_block(warp, target, rank), source, size);
            mbarrier_complete_bytes(bulk_in_block(warp, in[3].lane[lane], rank), size);
        }
        if (!ranks) {
            transfer(&copy, target, source, size);
            mbarrier_complete_bytes(in[3].lane[lane], size);
        }
    }
}
