#include "emu/exec/random_schedule.h"

#include "base/debug.h"
#include "emu/exec/site.h"
#include "jit/routines.h"

static uint32_t draw_bit(struct cluster *cluster, uint32_t mask)
{
    /* While many bits are set, a random position is likely to hit one, which saves counting. */
    uint32_t bit = emu_draw(&cluster->random_state, 32 - (uint32_t)__builtin_clz(mask));
    if (mask >> bit & 1)
        return bit;
    for (uint32_t n = emu_draw(&cluster->random_state, (uint32_t)__builtin_popcount(mask)); n--;)
        mask &= mask - 1;
    return (uint32_t)__builtin_ctz(mask);
}

/* ---- Blocks ---- */

/* Permutes the numbers below `count`. Each round permutes those below the next power of two. */
static uint64_t permute(uint64_t x, uint64_t count, uint64_t key)
{
    enum { ROUNDS = 4 };
    unsigned bits = 64 - (unsigned)__builtin_clzll((count - 1) | 1);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (unsigned round = 0; round < ROUNDS; round++) {
            uint64_t random = emu_mix(key, round);
            x = (x * (random | 1) + (random >> 32)) & mask;
            x ^= x >> (bits + 1) / 2;
        }
    } while (x >= count);
    return x;
}

static uint64_t key_of(const struct emu_grid *grid)
{
    return emu_mix(~emu_debugging.seed, grid->config.launch.id);
}

/* CUDA promises no order. But CUB and others let a block wait for those before it, which works on
 * every card. So the blocks of a kernel that may wait change places only with near ones, among as
 * many as can be started at once. */
uint64_t random_cluster_order(const struct emu_grid *grid, uint64_t turn)
{
    enum { NEAR = 16 };
    uint64_t span = grid->cluster_count;
    if (grid->config.code->facts.polls && !grid->config.cooperative) {
        uint64_t room = grid->config.resident_blocks / grid->cluster_blocks;
        span = room > NEAR ? NEAR : room + !room;
    }
    uint64_t first = turn - turn % span;
    uint64_t left = grid->cluster_count - first;
    return first + permute(turn - first, left < span ? left : span, emu_mix(key_of(grid), first));
}

/* ---- Warps ---- */

void random_start(struct cluster *cluster)
{
    /* Some bugs need a warp to get far ahead, and others need two to keep in step. */
    static const uint32_t longest_turns[] = {UINT32_MAX, 64, 16, 3};
    cluster->flight_count = 0;
    for (uint32_t i = 0; i < cluster->block_count * cluster->warps_per_block; i++)
        cluster->warps[i].has_spoiled_sums = false;
    cluster->random_state = key_of(cluster->grid);
    for (int axis = 0; axis < 3; axis++)
        cluster->random_state = emu_mix(cluster->random_state, cluster->blocks->jit.id[axis]);
    cluster->longest_turn =
        longest_turns[emu_draw(&cluster->random_state, COUNT_OF(longest_turns))];
}

struct strand *random_pick(struct block *block, struct warp **warp)
{
    struct cluster *cluster = block->cluster;
    cluster->turn_left = emu_draw(&cluster->random_state, cluster->longest_turn);
    for (uint32_t untried = block->live; untried; untried &= ~(*warp)->bit) {
        struct strand *picked = NULL;
        uint32_t ready = 0;
        *warp = &block->warps[draw_bit(cluster, untried)];
        for (struct strand *strand = (*warp)->strands; strand; strand = strand->next) {
            if (strand->wait.kind != WAIT_NOTHING)
                continue;
            ready++;
            if (ready == 1 || emu_draw(&cluster->random_state, ready) == 0)
                picked = strand;
        }
        if (picked)
            return picked;
    }
    return NULL;
}

/* NULL unless it is an ordinary load or store that other threads could see. */
static const struct ptx_insn *plain_access(const struct jit_warp *warp, jit_site site)
{
    const struct ptx_insn *insn = insn_at(module_of(warp), site);
    if (!insn)
        return NULL;
    if ((insn->op != OP_LD && insn->op != OP_ST) ||
        (insn->space != PTX_GENERIC && insn->space != PTX_GLOBAL && insn->space != PTX_SHARED))
        return NULL;
    return insn->order ? NULL : insn;
}

/* An observer sees a synchronizing instruction in several steps, which nothing may come between. */
void random_preempt(struct jit_warp *warp, jit_site site)
{
    struct cluster *cluster = cluster_of(warp);
    if (cluster->turn_left)
        cluster->turn_left--;
    else if (!warp->others && plain_access(warp, site))
        warp_wait(warp, &(struct wait){.kind = WAIT_NOTHING, .lanes = warp->lanes, .site = site});
}

/* ---- Lanes ---- */

static bool addresses_rise(uint32_t lanes, const struct jit_lanes *addresses)
{
    uint64_t last = 0;
    FOREACH_BIT (lane, lanes) {
        if (addresses->lane[lane] <= last)
            return false;
        last = addresses->lane[lane];
    }
    return true;
}

uint32_t random_stores(struct jit_warp *warp, uint32_t lanes, jit_site site,
                       const struct jit_lanes *addresses)
{
    if (addresses_rise(lanes, addresses) || !plain_access(warp, site))
        return lanes;
    uint32_t winners = 0;
    while (lanes) {
        uint64_t address = addresses->lane[__builtin_ctz(lanes)];
        uint32_t contenders = 0;
        for (uint32_t lane = 0; lane < JIT_LANES; lane++)
            contenders |= (uint32_t)(addresses->lane[lane] == address) << lane;
        winners |= 1U << draw_bit(cluster_of(warp), contenders & lanes);
        lanes &= ~contenders;
    }
    return winners;
}

void hw_atomic_random_order(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                            const struct jit_lanes *in, struct jit_lanes *out)
{
    bool is_wide = (union sync_mode){.bits = mode}.type == PTX_B128;
    while (active) {
        struct jit_lanes old[2];
        uint32_t lane = draw_bit(cluster_of(warp), active);
        (is_wide ? hw_atomic_128 : hw_atomic)(warp, 1U << lane, site, mode, in, old);
        for (unsigned half = 0; half <= is_wide; half++)
            out[half].lane[lane] = old[half].lane[lane];
        active &= ~(1U << lane);
    }
}
