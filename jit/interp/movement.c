/* The steps that copy values, choose between them, and move or combine their lanes. */
#include "jit/interp/level.h"

#include <string.h>

#define DEFINE_COPY(bytes)                                    \
    static STEP(copy_##bytes)                                 \
    {                                                         \
        memcpy(AT(0), AT(1), bytes);                          \
        return step + 1;                                      \
    }                                                         \
    static STEP(pick_##bytes)                                 \
    {                                                         \
        memcpy(AT(0), AT(*(const u8 *)AT(1) ? 2 : 3), bytes); \
        return step + 1;                                      \
    }
DEFINE_COPY(1)
DEFINE_COPY(2)
DEFINE_COPY(4)
DEFINE_COPY(8)
DEFINE_COPY(16)
DEFINE_COPY(32)
DEFINE_COPY(64)
DEFINE_COPY(128)
DEFINE_COPY(256)
DEFINE_COPY(512)
#define BY_SIZE(name)                                                         \
    {                                                                         \
        {name##_1, name##_1, name##_2, name##_4, name##_8, name##_16},        \
        {name##_4, name##_32, name##_64, name##_128, name##_256, name##_512}, \
    }

#define DEFINE_SELECT(bits, unused)              \
    static STEP(select_##bits)                   \
    {                                            \
        u##bits *out = AT(0);                    \
        const u##bits *xs = AT(2), *ys = AT(3);  \
        u32 mask = *(const u32 *)AT(1);          \
        FOR_LANES (i, JIT_LANES) {               \
            u##bits x = xs[i], y = ys[i];        \
            out[i] = mask & lane_bit[i] ? x : y; \
        }                                        \
        return step + 1;                         \
    }
EACH_WIDTH(DEFINE_SELECT, )

static STEP(select_1)
{
    u32 mask = *(const u32 *)AT(1);
    *(u32 *)AT(0) = (mask & *(const u32 *)AT(2)) | (~mask & *(const u32 *)AT(3));
    return step + 1;
}

/* A spread of one scalar has no list. */
#define DEFINE_SPREAD(bits, unused)                                            \
    static STEP(spread_##bits)                                                 \
    {                                                                          \
        const struct operand_list *list = step->data;                          \
        u##bits *out = AT(0);                                                  \
        if (!list) {                                                           \
            u##bits x = *(const u##bits *)AT(1);                               \
            FOR_LANES (i, JIT_LANES)                                           \
                out[i] = x;                                                    \
            return step + 1;                                                   \
        }                                                                      \
        unsigned length = JIT_LANES / list->src_count;                         \
        for (unsigned run = 0; run < list->src_count; run++, out += length) {  \
            u##bits x = *(const u##bits *)operand_at(m, list->items[1 + run]); \
            FOR_LANES (i, length)                                              \
                out[i] = x;                                                    \
        }                                                                      \
        return step + 1;                                                       \
    }
EACH_WIDTH(DEFINE_SPREAD, )

static STEP(spread_1)
{
    const struct operand_list *list = step->data;
    u32 mask = list ? 0 : -(u32) * (const u8 *)AT(1);
    for (unsigned run = 0; list && run < list->src_count; run++) {
        unsigned length = JIT_LANES / list->src_count;
        if (*(const u8 *)operand_at(m, list->items[1 + run]))
            mask |= ((1U << length) - 1) << run * length;
    }
    *(u32 *)AT(0) = mask;
    return step + 1;
}

#define DEFINE_EXTRACT(bits, unused)                                                   \
    static STEP(extract_##bits)                                                        \
    {                                                                                  \
        *(u##bits *)AT(0) = ((const u##bits *)AT(1))[*(const u32 *)AT(2) % JIT_LANES]; \
        return step + 1;                                                               \
    }
EACH_WIDTH(DEFINE_EXTRACT, )

static STEP(permute)
{
    u32 *out = AT(0);
    const u32 *xs = AT(1), *sources = AT(2);
    FOR_LANES (i, JIT_LANES)
        out[i] = xs[sources[i] % JIT_LANES];
    return step + 1;
}

/* A piece of a constant may lie at an odd offset, so its place is kept doubled. */
#define DEFINE_SHUFFLE(bytes)                                                         \
    static STEP(shuffle_##bytes)                                                      \
    {                                                                                 \
        const struct operand_list *list = step->data;                                 \
        u8 *out = AT(0);                                                              \
        for (uint32_t i = 0, count = list->count; i < count; i++, out += (bytes))     \
            memcpy(out, m->bases[list->items[i] & 1] + (list->items[i] >> 1), bytes); \
        return step + 1;                                                              \
    }
DEFINE_SHUFFLE(1)
DEFINE_SHUFFLE(2)
DEFINE_SHUFFLE(4)
DEFINE_SHUFFLE(8)
DEFINE_SHUFFLE(16)
DEFINE_SHUFFLE(32)
DEFINE_SHUFFLE(64)
static step_function *const shuffles[] = {shuffle_1,  shuffle_2,  shuffle_4, shuffle_8,
                                          shuffle_16, shuffle_32, shuffle_64};

#define DEFINE_REDUCE(bits)                                                        \
    static STEP(reduce_##bits)                                                     \
    {                                                                              \
        const u##bits *xs = AT(1);                                                 \
        u##bits total = xs[0];                                                     \
        for (unsigned i = 1; i < JIT_LANES; i++)                                   \
            total = (u##bits)combine((enum lane_op)step->imm, bits, total, xs[i]); \
        *(u##bits *)AT(0) = total;                                                 \
        return step + 1;                                                           \
    }
DEFINE_REDUCE(32)
DEFINE_REDUCE(64)

#define ENTRY(bits, name) [WIDTH_OF(bits)] = name##_##bits,

static step_table movement_steps = {
    [LANE_GET] = BY_SIZE(copy),
    [LANE_PICK] = BY_SIZE(pick),
    [LANE_SELECT][1] = {select_1, EACH_WIDTH(ENTRY, select)},
    [LANE_SPREAD][1] = {spread_1, EACH_WIDTH(ENTRY, spread)},
    [LANE_EXTRACT][0] = {EACH_WIDTH(ENTRY, extract)},
    [LANE_PERMUTE][1][LANE_I32] = permute,
    [LANE_REDUCE][1] = {ENTRY(32, reduce) ENTRY(64, reduce)},
};

const struct step_set FOR_THIS_LEVEL(steps) = {
    {&FOR_THIS_LEVEL(arithmetic_steps), &movement_steps, &FOR_THIS_LEVEL(memory_steps),
     &FOR_THIS_LEVEL(processor_steps)},
    &FOR_THIS_LEVEL(conversion_steps),
    shuffles,
};
