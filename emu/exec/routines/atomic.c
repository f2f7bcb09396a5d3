/* atom and red. The inputs are the address, the operand and, for cas, the new value.
 *
 * Shared memory belongs to the one thread that runs its cluster, and needs no lock. In global
 * memory, neighbouring lanes with one address, or that add to four words in a row, take a single
 * locked instruction between them, and get the results that they would have had in lane order. */
#include "base/x86/cpu.h"
#include "emu/exec/routines/atomic_ops.h"
#include "jit/routines.h"

#include <string.h>

static ALWAYS_INLINE uint64_t load(unsigned bits, uint64_t address)
{
    if (bits == 16)
        return __atomic_load_n((uint16_t *)address, __ATOMIC_ACQUIRE);
    if (bits == 32)
        return __atomic_load_n((uint32_t *)address, __ATOMIC_ACQUIRE);
    return __atomic_load_n((uint64_t *)address, __ATOMIC_ACQUIRE);
}

/* Returns what was there. */
static ALWAYS_INLINE uint64_t swap_if(unsigned bits, uint64_t address, uint64_t old, uint64_t new)
{
    if (bits == 16)
        return __sync_val_compare_and_swap((uint16_t *)address, old, new);
    if (bits == 32)
        return __sync_val_compare_and_swap((uint32_t *)address, old, new);
    return __sync_val_compare_and_swap((uint64_t *)address, old, new);
}

static ALWAYS_INLINE void update_unlocked(struct atomic_op op, uint32_t lane,
                                          const struct jit_lanes *in, struct jit_lanes *out)
{
    uint64_t address = in[0].lane[lane];
    uint64_t old = load(op.bits, address);
    uint64_t new = atomic_apply(op, old, in + 1, lane);
    memcpy((void *)address, &new, op.bits / 8);
    out->lane[lane] = old;
}

static ALWAYS_INLINE void update_shared(struct atomic_op op, uint32_t lanes,
                                        const struct jit_lanes *in, struct jit_lanes *out)
{
    if (lanes == UINT32_MAX) {
#pragma GCC unroll 8
        for (uint32_t lane = 0; lane < JIT_LANES; lane++)
            update_unlocked(op, lane, in, out);
        return;
    }
    FOREACH_BIT (lane, lanes)
        update_unlocked(op, lane, in, out);
}

/* Applies the lanes in turn to `value`. */
static ALWAYS_INLINE uint64_t fold(struct atomic_op op, uint64_t value, uint32_t lanes,
                                   const struct jit_lanes *in, struct jit_lanes *out)
{
    FOREACH_BIT (lane, lanes) {
        out->lane[lane] = value;
        value = atomic_apply(op, value, in + 1, lane);
    }
    return value;
}

/* The lanes all have this address. */
static ALWAYS_INLINE void update_word(struct atomic_op op, bool releases, uint64_t address,
                                      uint32_t lanes, const struct jit_lanes *in,
                                      struct jit_lanes *out)
{
    if (op.operation == MOD_ADD && (op.type == PTX_U32 || op.type == PTX_U64)) {
        uint64_t sum = fold(op, 0, lanes, in, out);
        uint64_t old = op.bits == 32 ? __sync_fetch_and_add((uint32_t *)address, sum)
                                     : __sync_fetch_and_add((uint64_t *)address, sum);
        FOREACH_BIT (lane, lanes)
            out->lane[lane] += old;
        return;
    }
    /* What changes nothing is only a load: a failed cas, or a max that is no record. */
    for (uint64_t old = load(op.bits, address), seen;; old = seen) {
        uint64_t new = fold(op, old, lanes, in, out);
        if (new == old && !releases)
            return;
        seen = swap_if(op.bits, address, old, new);
        if (seen == old)
            return;
    }
}

/* Whether four lanes from `first` on have the four words of one aligned 16 bytes. */
static ALWAYS_INLINE bool is_quad(uint32_t lanes, uint32_t first, const struct jit_lanes *addresses)
{
    const uint64_t *at = &addresses->lane[first];
    return (lanes >> first & 15) == 15 && at[1] == at[0] + 4 && at[2] == at[0] + 8 &&
           at[3] == at[0] + 12 && at[0] % 16 == 0;
}

static ALWAYS_INLINE void update_quad(struct atomic_op op, uint32_t first,
                                      const struct jit_lanes *in, struct jit_lanes *out)
{
    uint64_t address = in[0].lane[first];
    uint64_t old[2] = {load(64, address), load(64, address + 8)};
    uint64_t new[2];
    do {
#pragma GCC unroll 2
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t lane = first + 2 * half;
            uint64_t low = out->lane[lane] = (uint32_t)old[half];
            uint64_t high = out->lane[lane + 1] = old[half] >> 32;
            new[half] = atomic_apply(op, low, in + 1, lane) |
                        atomic_apply(op, high, in + 1, lane + 1) << 32;
        }
    } while (!cpu_compare_exchange128(address, old, new));
}

static ALWAYS_INLINE void update_global(struct atomic_op op, union sync_mode mode, uint32_t lanes,
                                        const struct jit_lanes *in, struct jit_lanes *out)
{
    op.flushes = true;
    while (lanes) {
        uint32_t first = (uint32_t)__builtin_ctz(lanes);
        uint64_t address = in[0].lane[first];
        if (op.operation == MOD_ADD && op.bits == 32 && is_quad(lanes, first, in)) {
            update_quad(op, first, in, out);
            lanes &= ~(15U << first);
            continue;
        }
        uint32_t rest = mode.one_address ? 0 : lanes & (lanes - 1);
        while (rest && in[0].lane[__builtin_ctz(rest)] == address)
            rest &= rest - 1;
        update_word(op, mode.releases, address, lanes & ~rest, in, out);
        lanes = rest;
    }
}

static ALWAYS_INLINE void update(struct atomic_op op, union sync_mode mode, uint32_t shared,
                                 uint32_t global, const struct jit_lanes *in, struct jit_lanes *out)
{
    update_shared(op, shared, in, out);
    update_global(op, mode, global, in, out);
}

static struct atomic_op op_of(union sync_mode mode)
{
    enum ptx_type type = mode.type;
    unsigned bits = ptx_type_bits(type);
    bool is_ordered = mode.operation == MOD_MIN || mode.operation == MOD_MAX;
    if (ptx_types[type].kind == PTX_KIND_BITS || (ptx_type_is_signed(type) && !is_ordered))
        type = ptx_int_type(bits, false);
    return (struct atomic_op){mode.operation, type, bits, false};
}

#define KEY(operation, type) ((unsigned)(operation) << 8 | (type))
#define SPECIALIZE(operation, type, bits)                                                        \
    case KEY(operation, type):                                                                   \
        update((struct atomic_op){operation, type, bits, false}, mode, shared, global, in, out); \
        break

static void dispatch(union sync_mode mode, uint32_t shared, uint32_t global,
                     const struct jit_lanes *in, struct jit_lanes *out)
{
    struct atomic_op op = op_of(mode);
    switch (KEY(op.operation, op.type)) {
        SPECIALIZE(MOD_ADD, PTX_U32, 32);
        SPECIALIZE(MOD_ADD, PTX_U64, 64);
        SPECIALIZE(MOD_ADD, PTX_F32, 32);
        SPECIALIZE(MOD_ADD, PTX_F64, 64);
        SPECIALIZE(MOD_MIN, PTX_S32, 32);
        SPECIALIZE(MOD_MAX, PTX_S32, 32);
        SPECIALIZE(MOD_MIN, PTX_U32, 32);
        SPECIALIZE(MOD_MAX, PTX_U32, 32);
        SPECIALIZE(MOD_OR, PTX_U32, 32);
        SPECIALIZE(MOD_CAS, PTX_U32, 32);
        SPECIALIZE(MOD_CAS, PTX_U64, 64);
    default:
        update(op, mode, shared, global, in, out);
    }
}

/* Nothing but shared memory lies within 2 GiB of a window. */
static uint32_t shared_lanes(const struct jit_warp *warp, const struct jit_lanes *addresses)
{
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < JIT_LANES; lane++)
        lanes |= (uint32_t)(addresses->lane[lane] - (uintptr_t)warp->block->shared <= INT32_MAX)
                 << lane;
    return lanes;
}

void hw_atomic(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
               const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)site;
    union sync_mode how = {.bits = mode};
    uint32_t lanes = sync_lanes(how, active, in);
    uint32_t shared = how.space == PTX_GENERIC  ? shared_lanes(warp, in)
                      : how.space == PTX_SHARED ? UINT32_MAX
                                                : 0;
    if (how.operation == MOD_CAS || how.operation == MOD_EXCH)
        warp->swappers |= active;
    if (lanes != active)
        lanes_fill(out, 0);
    dispatch(how, lanes & shared, lanes & ~shared, in, out);
}

void atomic_reduce_array(union sync_mode mode, uint64_t target, uint64_t source, size_t count)
{
    size_t size = ptx_type_bits(mode.type) / 8;
    struct jit_lanes in[2];
    struct jit_lanes out;
    for (size_t done = 0; done < count;) {
        uint32_t lanes = 0;
        for (uint32_t lane = 0; lane < JIT_LANES && done < count; lane++, done++) {
            in[0].lane[lane] = target + done * size;
            in[1].lane[lane] = load(8 * size, source + done * size);
            lanes |= 1U << lane;
        }
        uint32_t shared = mode.space == PTX_SHARED ? lanes : 0;
        dispatch(mode, shared, lanes & ~shared, in, &out);
    }
}

/* Each operand and the result take two entries, the low half first. */
void hw_atomic_128(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)site;
    union sync_mode how = {.bits = mode};
    bool is_cas = how.operation == MOD_CAS;
    const struct jit_lanes *stored = is_cas ? in + 3 : in + 1;
    warp->swappers |= active;
    lanes_fill(&out[0], 0);
    lanes_fill(&out[1], 0);
    FOREACH_BIT (lane, sync_lanes(how, active, in)) {
        uint64_t old[2] = {in[1].lane[lane], in[2].lane[lane]};
        uint64_t new[2] = {stored[0].lane[lane], stored[1].lane[lane]};
        while (!cpu_compare_exchange128(in[0].lane[lane], old, new) && !is_cas)
            continue;
        out[0].lane[lane] = old[0];
        out[1].lane[lane] = old[1];
    }
}
