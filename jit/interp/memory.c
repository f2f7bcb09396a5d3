/* The steps that load and store. A bad address raises the same signal as in compiled code. */
#include "jit/interp/level.h"

#include <stdatomic.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define ITEM(index) operand_at(m, list->items[index])

enum { WIDEST_ACCESS = 32 };

/* The vectors, or for one lane the scalars, that an access moves. */
struct items {
    u8 *at[LANE_MOST_ITEMS];
    unsigned count, bytes;
    bool stores, ordered;
};

INLINE struct items items_of(const struct operand_list *list, const struct machine *m,
                             unsigned leading, unsigned bytes, bool stores)
{
    struct items items;
    items.count = stores ? list->src_count - leading : list->dst_count;
    items.bytes = bytes;
    items.stores = stores;
    items.ordered = list->ordered;
    for (unsigned i = 0; i < items.count; i++)
        items.at[i] = ITEM(stores ? leading + i : i);
    return items;
}

/* Up to 16 aligned bytes go in one instruction, so that no other thread sees a part of them. */
static void copy_at_once(void *to, const void *from, unsigned bytes)
{
    typedef u64 pair __attribute__((vector_size(16)));
    if (bytes == sizeof(u16))
        *(volatile u16 *)to = *(const volatile u16 *)from;
    else if (bytes == sizeof(u32))
        *(volatile u32 *)to = *(const volatile u32 *)from;
    else if (bytes == sizeof(u64))
        *(volatile u64 *)to = *(const volatile u64 *)from;
    else if (bytes == sizeof(pair))
        *(volatile pair *)to = *(const volatile pair *)from;
    else
        memcpy(to, from, bytes);
}

INLINE void move_items(const struct items *items, unsigned lane, u8 *memory)
{
    for (unsigned i = 0; i < items->count; i++, memory += items->bytes) {
        u8 *own = items->at[i] + lane * items->bytes;
        memcpy(items->stores ? memory : own, items->stores ? own : memory, items->bytes);
    }
}

static void move_in_order(const struct items *items, unsigned lane, u8 *memory)
{
    _Alignas(WIDEST_ACCESS) u8 whole[WIDEST_ACCESS];
    if (!items->stores)
        copy_at_once(whole, memory, items->count * items->bytes);
    move_items(items, lane, whole);
    if (items->stores)
        copy_at_once(memory, whole, items->count * items->bytes);
}

INLINE void move_lane(const struct items *items, unsigned lane, u64 address)
{
    u8 *own = items->at[0] + lane * items->bytes;
    if (items->count == 1)
        memcpy(items->stores ? (u8 *)address : own, items->stores ? own : (u8 *)address,
               items->bytes);
    else if (items->ordered)
        move_in_order(items, lane, (u8 *)address);
    else
        move_items(items, lane, (u8 *)address);
}

/* What idle lanes load is arbitrary, but a leftover could be a subnormal number, which is slow. */
INLINE void clear_idle_lanes(const struct items *items, u32 mask)
{
    for (unsigned i = 0; !items->stores && mask != UINT32_MAX && i < items->count; i++)
        memset(items->at[i], 0, JIT_LANES * items->bytes);
}

INLINE void move_once(const struct step *step, const struct machine *m, unsigned bytes, bool stores)
{
    const struct operand_list *list = step->data;
    struct items items = items_of(list, m, 1, bytes, stores);
    move_lane(&items, 0, *(const u64 *)ITEM(list->dst_count));
}

INLINE void move_runs(const struct step *step, const struct machine *m, unsigned bytes, bool stores)
{
    const struct operand_list *list = step->data;
    const operand *sources = list->items + list->dst_count;
    struct items items = items_of(list, m, 1 + list->run_count, bytes, stores);
    u32 mask = *(const u32 *)operand_at(m, sources[0]);
    int64_t stride = list->imm;
    if (list->run_count == 1 && mask == UINT32_MAX && items.count == 1 && stride == bytes) {
        u8 *memory = *(u8 *const *)operand_at(m, sources[1]);
        memcpy(stores ? memory : items.at[0], stores ? items.at[0] : memory, JIT_LANES * bytes);
        return;
    }
    clear_idle_lanes(&items, mask);
    unsigned length = JIT_LANES / list->run_count;
    for (unsigned run = 0, first = 0; first < JIT_LANES; run++, first += length) {
        u64 start = *(const u64 *)operand_at(m, sources[1 + run]);
        for (u32 left = mask >> first & UINT32_MAX >> (JIT_LANES - length); left; left &= left - 1)
            move_lane(&items, first + __builtin_ctz(left), start + stride * __builtin_ctz(left));
    }
}

struct scattered {
    u32 mask;
    u64 base;
    const void *index;
    int64_t scale;
};

INLINE struct scattered scattered_of(const struct operand_list *list, const struct machine *m)
{
    return (struct scattered){*(const u32 *)ITEM(list->dst_count),
                              *(const u64 *)ITEM(list->dst_count + 1), ITEM(list->dst_count + 2),
                              list->imm};
}

INLINE u64 address_in(struct scattered at, unsigned lane)
{
    return at.base + (at.scale ? (u64)(at.scale * ((const s32 *)at.index)[lane])
                               : ((const u64 *)at.index)[lane]);
}

INLINE void move_scattered(const struct step *step, const struct machine *m, unsigned bytes,
                           bool stores)
{
    struct items items = items_of(step->data, m, 3, bytes, stores);
    struct scattered at = scattered_of(step->data, m);
    clear_idle_lanes(&items, at.mask);
    for (u32 left = at.mask; left; left &= left - 1)
        move_lane(&items, __builtin_ctz(left), address_in(at, __builtin_ctz(left)));
}

#define DEFINE(bits, name, move, stores)   \
    static STEP(name##_##bits)             \
    {                                      \
        move(step, m, (bits) / 8, stores); \
        return step + 1;                   \
    }
EACH_UP_TO_64(DEFINE, load, move_once, false)
EACH_UP_TO_64(DEFINE, store, move_once, true)
EACH_UP_TO_64(DEFINE, load_runs, move_runs, false)
EACH_UP_TO_64(DEFINE, store_runs, move_runs, true)
EACH_UP_TO_64(DEFINE, gather, move_scattered, false)
EACH_UP_TO_64(DEFINE, scatter, move_scattered, true)

static STEP(scatter_add)
{
    const struct operand_list *list = step->data;
    struct scattered at = scattered_of(list, m);
    const u32 *terms = ITEM(3);
    for (u32 left = at.mask; left; left &= left - 1)
        *(u32 *)address_in(at, __builtin_ctz(left)) += terms[__builtin_ctz(left)];
    return step + 1;
}

#define DEFINE_ATOMIC(bits)                                                       \
    static STEP(atomic_##bits)                                                    \
    {                                                                             \
        _Atomic u##bits *word = *(_Atomic u##bits *const *)AT(1);                 \
        u##bits x = *(const u##bits *)AT(2);                                      \
        u##bits old = atomic_load(word);                                          \
        while (!atomic_compare_exchange_weak(                                     \
            word, &old, (u##bits)combine((enum lane_op)step->imm, bits, old, x))) \
            continue;                                                             \
        *(u##bits *)AT(0) = old;                                                  \
        return step + 1;                                                          \
    }
DEFINE_ATOMIC(32)
DEFINE_ATOMIC(64)

#define ENTRY(bits, name) [WIDTH_OF(bits)] = name##_##bits,

step_table FOR_THIS_LEVEL(memory_steps) = {
    [LANE_LOAD][0] = {EACH_UP_TO_64(ENTRY, load)},
    [LANE_STORE][0] = {EACH_UP_TO_64(ENTRY, store)},
    [LANE_LOAD_RUNS][1] = {EACH_UP_TO_64(ENTRY, load_runs)},
    [LANE_STORE_RUNS][1] = {EACH_UP_TO_64(ENTRY, store_runs)},
    [LANE_GATHER][1] = {EACH_UP_TO_64(ENTRY, gather)},
    [LANE_SCATTER][1] = {EACH_UP_TO_64(ENTRY, scatter)},
    [LANE_SCATTER_ADD][1][LANE_I32] = scatter_add,
    [LANE_ATOMIC][0] = {ENTRY(32, atomic) ENTRY(64, atomic)},
};
