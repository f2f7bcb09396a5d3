/* What one warp's access costs a GPU: sectors of global memory, or wavefronts of shared memory. */
#include "emu/tools/profile/profile.h"

#include <string.h>

enum { SECTOR_BITS = 5, SECTOR_BYTES = 1 << SECTOR_BITS, WORD_BITS = 2, BANKS = 32 };

/* The addresses of some lanes, in order. There is at least one. */
struct list {
    uint32_t count;
    uint64_t items[JIT_LANES];
};

static void list_lanes(struct list *list, const uint64_t *addresses, uint32_t lanes)
{
    uint32_t count = 0;
    do
        list->items[count++] = addresses[__builtin_ctz(lanes)];
    while ((lanes &= lanes - 1));
    list->count = count;
}

/* A mask of the items that are the first in their piece of 2^bits bytes. */
static uint32_t firsts(const struct list *list, unsigned bits)
{
    enum { SLOT_BITS = 9 };
    const uint64_t *items = list->items;
    uint32_t found = 1;
    uint32_t i = 1;
    for (; i < list->count && items[i] >= items[i - 1]; i++)
        found |= (uint32_t)(items[i] >> bits != items[i - 1] >> bits) << i;
    if (i == list->count)
        return found;

    uint8_t slots[(1 << SLOT_BITS) + JIT_LANES] = {0}; /* one more than an item's index */
    found = 0;
    for (i = 0; i < list->count; i++) {
        uint64_t piece = items[i] >> bits;
        uint8_t *slot = &slots[piece * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
        while (*slot && items[*slot - 1] >> bits != piece)
            slot++;
        found |= (uint32_t)!*slot << i;
        *slot = (uint8_t)(i + 1);
    }
    return found;
}

static uint32_t distinct(const struct list *list, unsigned bits)
{
    return (uint32_t)__builtin_popcount(firsts(list, bits));
}

/* ---- Samples ---- */

static uint64_t gap_before(const struct list *list, uint32_t i)
{
    int64_t gap = (int64_t)(list->items[i] - list->items[i - 1]);
    return gap < 0 ? -(uint64_t)gap : (uint64_t)gap;
}

static void find_spacing(const struct list *list, struct sample *sample)
{
    sample->spacing = SPACING_EVEN;
    sample->distance = list->count > 1 ? gap_before(list, 1) : 0;
    uint32_t run = 1;
    while (run < list->count && gap_before(list, run) == sample->distance)
        run++;
    if (run == list->count)
        return;
    bool repeats = run > 1 && (run > 2 || list->count > 4);
    for (uint32_t i = run + 1; i < list->count && repeats; i++)
        repeats = i % run == 0 || gap_before(list, i) == sample->distance;
    if (!repeats) {
        sample->spacing = SPACING_SCATTERED;
        sample->distance = 0;
    } else if (sample->distance <= sample->bytes) {
        int64_t distance = (int64_t)(list->items[run] - list->items[0]);
        sample->spacing = SPACING_ROWS;
        sample->distance = distance < 0 ? -(uint64_t)distance : (uint64_t)distance;
    }
}

static void offer_sample(struct sample *kept, const struct request *request,
                         const struct list *list, uint32_t excess)
{
    if (!excess || excess < kept->excess)
        return;
    struct sample sample = {.excess = excess, .bytes = request->bytes};
    find_spacing(list, &sample);
    uint64_t first = list->items[0], last = list->items[list->count - 1];
    if (request->space == PTX_GLOBAL)
        sample.offset = (first < last ? first : last) % SECTOR_BYTES;
    sample_keep_worse(kept, &sample);
}

/* ---- Global memory ---- */

static struct cost global_cost(const struct request *request, const struct list *list,
                               struct sample *samples)
{
    uint32_t sectors = distinct(list, SECTOR_BITS);
    uint32_t addresses = sectors == list->count ? sectors : distinct(list, 0);
    if (request->kind == JIT_ATOMIC)
        return (struct cost){0, COUNT_GLOBAL_ATOMICS, {1, sectors, list->count - addresses}};
    uint32_t ideal = (addresses * request->bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
    ideal = ideal < sectors ? ideal : sectors;
    bool loads = request->kind == JIT_LOAD;
    offer_sample(&samples[loads ? SAMPLE_GLOBAL_LOAD : SAMPLE_GLOBAL_STORE], request, list,
                 sectors - ideal);
    return (struct cost){0, loads ? COUNT_GLOBAL_LOADS : COUNT_GLOBAL_STORES, {1, sectors, ideal}};
}

/* ---- Shared memory ---- */

/* The most distinct words that the lanes want of one bank. A wide access is aligned, so its first
 * word stands for the rest. */
static uint32_t deepest_bank(const struct list *list)
{
    uint32_t banks = 0;
    for (uint32_t i = 0; i < list->count; i++)
        banks |= 1U << (list->items[i] >> WORD_BITS) % BANKS;
    if ((uint32_t)__builtin_popcount(banks) == list->count)
        return 1;
    uint8_t depths[BANKS] = {0};
    uint32_t deepest = 0;
    for (uint32_t words = firsts(list, WORD_BITS); words; words &= words - 1) {
        uint32_t depth = ++depths[(list->items[__builtin_ctz(words)] >> WORD_BITS) % BANKS];
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static bool pairs_agree(const struct request *request, unsigned distance)
{
    for (uint32_t lanes = request->lanes; lanes; lanes &= lanes - 1) {
        unsigned lane = (unsigned)__builtin_ctz(lanes), other = lane ^ distance;
        if (request->lanes >> other & 1 && request->addresses[lane] != request->addresses[other])
            return false;
    }
    return true;
}

/* A wavefront moves 128 bytes, so 8-byte accesses go by half warps and 16-byte ones by quarters.
 * Twice as many lanes go together if they load in pairs from one address. */
static uint32_t lanes_per_phase(const struct request *request)
{
    if (request->bytes <= 1 << WORD_BITS)
        return JIT_LANES;
    uint32_t lanes = (BANKS << WORD_BITS) / request->bytes;
    bool paired = request->kind == JIT_LOAD && (pairs_agree(request, 1) || pairs_agree(request, 2));
    return paired ? 2 * lanes : lanes;
}

static struct cost shared_cost(const struct request *request, const struct list *list,
                               struct sample *samples)
{
    uint32_t width = lanes_per_phase(request);
    uint32_t phases = 0, wavefronts = 0;
    for (uint32_t first = 0; first < JIT_LANES; first += width) {
        uint32_t lanes = request->lanes & (UINT32_MAX >> (JIT_LANES - width)) << first;
        struct list part;
        if (!lanes)
            continue;
        if (lanes != request->lanes)
            list_lanes(&part, request->addresses, lanes);
        wavefronts += deepest_bank(lanes == request->lanes ? list : &part);
        phases++;
    }
    if (request->kind == JIT_ATOMIC)
        return (struct cost){
            0, COUNT_SHARED_ATOMICS, {1, wavefronts, list->count - distinct(list, 0)}};
    bool loads = request->kind == JIT_LOAD;
    offer_sample(&samples[loads ? SAMPLE_SHARED_LOAD : SAMPLE_SHARED_STORE], request, list,
                 wavefronts - phases);
    return (struct cost){
        0, loads ? COUNT_SHARED_LOADS : COUNT_SHARED_STORES, {1, wavefronts, wavefronts - phases}};
}

struct cost request_cost(const struct request *request, struct sample samples[SAMPLE_KINDS])
{
    struct list list;
    if (request->lanes == UINT32_MAX) {
        list.count = JIT_LANES;
        memcpy(list.items, request->addresses, sizeof list.items);
    } else {
        list_lanes(&list, request->addresses, request->lanes);
    }
    switch (request->space) {
    case PTX_GLOBAL:
        return global_cost(request, &list, samples);
    case PTX_SHARED:
        return shared_cost(request, &list, samples);
    case PTX_LOCAL:
        return (struct cost){0,
                             request->kind == JIT_LOAD ? COUNT_LOCAL_LOADS : COUNT_LOCAL_STORES,
                             {1, list.count * request->bytes}};
    case PTX_CONST:
        return (struct cost){0, COUNT_CONSTANT_LOADS, {1, distinct(&list, 0)}};
    default:
        return (struct cost){0};
    }
}
