/* When a bulk or tensor copy is done: at once or, if a schedule seed says so, as late as can be. */
#include "emu/exec/routines/bulk.h"

#include "emu/exec/routines/flight.h"
#include "jit/routines.h"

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

uint32_t bulk_lanes(union sync_mode mode, uint32_t active, const struct jit_lanes *in,
                    unsigned count)
{
    uint32_t lanes = sync_lanes(mode, active, in);
    if (mode.space == PTX_SHARED || mode.operation != MOD_NONE || !lanes)
        return lanes;
    uint32_t first = (uint32_t)__builtin_ctz(lanes);
    uint32_t distinct = 1U << first;
    FOREACH_BIT (lane, lanes)
        for (unsigned i = 0; i < count; i++)
            distinct |= (uint32_t)(in[i].lane[lane] != in[i].lane[first]) << lane;
    return distinct;
}

/* The same place in the shared memory of another block of the cluster. */
static uint64_t in_block(const struct jit_warp *warp, uint64_t address, uint32_t rank)
{
    uint64_t base = (uintptr_t)warp->block->shared;
    return base + (uint64_t)rank * JIT_SHARED_WINDOW + (address - base) % JIT_SHARED_WINDOW;
}

static void complete(const struct bulk_copy *copy)
{
    FOREACH_BIT (rank, copy->ranks) {
        copy->move(copy, in_block(copy->warp, copy->place, rank));
        mbarrier_complete_bytes(in_block(copy->warp, copy->mbarrier, rank), copy->size);
    }
    if (copy->ranks)
        return;
    copy->move(copy, copy->place);
    if (copy->mode.space == PTX_SHARED)
        mbarrier_complete_bytes(copy->mbarrier, copy->size);
}

static void land(const struct flight *flight)
{
    complete(&flight->bulk);
}

void bulk_start(const struct bulk_copy *copy)
{
    enum group_kind kind = copy->mode.space == PTX_SHARED ? GROUP_NONE : GROUP_STORES;
    struct flight *flight = copy->mode.may_be_late ? flight_start(copy->warp, kind, land) : NULL;
    if (flight)
        flight->bulk = *copy;
    else
        complete(copy);
}
