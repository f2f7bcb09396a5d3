/* When a bulk or tensor copy is done: at once or, if a schedule seed says so, as late as can be. */
#include "emu/exec/routines/bulk.h"

#include "emu/exec/random_schedule.h"
#include "jit/routines.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DELAYED = 64 };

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

/* `check` has to see a copy's accesses where it starts. */
static bool delay(const struct bulk_copy *copy)
{
    struct cluster *cluster = cluster_of(copy->warp);
    if (!emu_debugging.random_schedule || copy->mode.space != PTX_SHARED ||
        emu_draw(&cluster->random_state, 2) || copy->mode.shows_pieces ||
        cluster->delayed_count == MOST_DELAYED)
        return false;
    if (!cluster->delayed && !(cluster->delayed = calloc(MOST_DELAYED, sizeof *copy)))
        return false;
    cluster->delayed[cluster->delayed_count++] = *copy;
    return true;
}

void bulk_start(const struct bulk_copy *copy)
{
    if (!delay(copy))
        complete(copy);
}

void bulk_complete_delayed(struct jit_warp *warp, uint32_t lanes, const struct jit_lanes *mbarriers)
{
    struct cluster *cluster = cluster_of(warp);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cluster->delayed_count; i++) {
        struct bulk_copy *copy = &cluster->delayed[i];
        bool is_awaited = false;
        FOREACH_BIT (lane, lanes)
            is_awaited |= (copy->mbarrier - mbarriers->lane[lane]) % JIT_SHARED_WINDOW == 0;
        if (is_awaited)
            complete(copy);
        else
            cluster->delayed[kept++] = *copy;
    }
    cluster->delayed_count = kept;
}
