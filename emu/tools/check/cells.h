/* The race detector's quick tests of a word's history, and its updates; see race.c. They are
 * inlined into the code for each processor. */
#ifndef HOSTWARP_EMU_TOOLS_CHECK_CELLS_H
#define HOSTWARP_EMU_TOOLS_CHECK_CELLS_H

#include "emu/tools/check/check.h"

enum { QUAD_BYTES = QUAD * CHECK_WORD, ALL_PARTS = (1 << HISTORY_LENGTH) - 1 };

static inline uint32_t site_number(struct work *work, jit_site site)
{
    uint32_t number = (uint32_t)(site ^ site >> 27) % CHECK_SITES;
    for (uint32_t probe = 0; probe < JIT_LANES && work->sites;
         probe++, number = (number + 1) % CHECK_SITES) {
        jit_site found = atomic_load_explicit(&work->sites[number], memory_order_relaxed);
        if (number &&
            (found == site + 1 ||
             (!found && atomic_compare_exchange_strong(&work->sites[number], &found, site + 1))))
            return number;
    }
    return 0;
}

/* What the cells of all its lanes and bytes share. */
static inline union cell model_cell(const struct access *a)
{
    return (union cell){.actor = a->own->actor + a->watch->renewed_by,
                        .strong = (a->flags & JIT_ACCESS_STRONG) != 0,
                        .site = site_number(a->watch->work, a->site),
                        .time = a->watch->time % CHECK_ERA};
}

static inline union cell load_cell(const union cell *cell)
{
    return (union cell){.bits = __atomic_load_n(&cell->bits, __ATOMIC_RELAXED)};
}

static inline void store_cell(union cell *cell, union cell value)
{
    __atomic_store_n(&cell->bits, value.bits, __ATOMIC_RELAXED);
}

static inline void note_reader(struct shadow *shadow, const struct work *work)
{
    for (uint32_t old = shadow->latest_reader;
         old < work->first_actor &&
         !atomic_compare_exchange_weak(&shadow->latest_reader, &old, work->first_actor);)
        ;
}

/* Brings them up to date with the block's barriers. */
static inline uint64_t *recent_lines(struct shadow *shadow, const struct block_watch *block)
{
    if (shadow->recent_since != block->barrier_time)
        for (unsigned part = 0; part < HISTORY_LENGTH; part++)
            shadow->recent_lines[part] = 0;
    shadow->recent_since = block->barrier_time;
    return shadow->recent_lines;
}

/* What the loops over words need, by value, so that no store to a cell can be thought to change it.
 */
struct cell_test {
    union cell *parts[HISTORY_LENGTH];
    int64_t first_suspect, last_suspect; /* no other actor's access can be a race */
    int64_t first_in_block, last_in_block;
    int64_t barrier_time;
    unsigned suspect_parts; /* a bit for each part that may hold a race */
    bool writes;
    bool keeps_reads; /* the last read may yet race with a later write */
};

static inline struct cell_test cell_test_for(const struct access *a,
                                             const struct block_watch *block,
                                             const struct shadow *shadow,
                                             const struct record *record)
{
    const struct cluster_watch *watch = a->watch;
    bool writes = a->kind != JIT_LOAD;
    bool was_read = !record || shadow->latest_reader >= watch->work->oldest_actor;
    uint64_t era = watch->time - watch->time % CHECK_ERA;
    uint32_t block_actor = a->own->actor - a->warp->index + watch->renewed_by;
    return (struct cell_test){
        .parts = {history_at(shadow, LAST_WRITE, 0), history_at(shadow, LAST_READ, 0),
                  history_at(shadow, OTHER_READ, 0)},
        .first_suspect = record ? watch->work->oldest_actor : watch->first_actor,
        .last_suspect = record || era ? CHECK_ACTORS : watch->first_actor + watch->actor_count - 1,
        .first_in_block = block_actor,
        .last_in_block = block_actor + watch->warps_per_block - 1,
        .barrier_time = (int64_t)(block->barrier_time - era),
        .suspect_parts = writes && was_read ? ALL_PARTS : 1 << LAST_WRITE,
        .writes = writes,
        .keeps_reads = !writes,
    };
}

/* Whether an old cell needs no closer look. It takes scalars and quads alike. */
#define ACTOR(bits) ((bits) & (CHECK_ACTORS - 1))
#define IS_OUTSIDE(actor, first, last) (((first) > (actor)) | ((actor) > (last)))
#define IS_SAME_THREAD(old, now) (((old) ^ (now)) << 32 == 0)
#define IS_HARMLESS(t, old, time, now)                                                        \
    (IS_OUTSIDE(ACTOR(old), (t).first_suspect, (t).last_suspect) | IS_SAME_THREAD(old, now) | \
     ((IS_OUTSIDE(ACTOR(old), (t).first_in_block, (t).last_in_block) == 0) &                  \
      ((t).barrier_time > (time))))

static inline bool is_harmless(struct cell_test t, union cell old, union cell now)
{
    return IS_HARMLESS(t, (int64_t)old.bits, (int64_t)old.time, now.bits);
}

static inline void remember_word(struct cell_test t, size_t word, union cell now)
{
    union cell *last = (t.writes ? t.parts[LAST_WRITE] : t.parts[LAST_READ]) + word;
    union cell old = load_cell(last);
    /* Atomics would otherwise hide a plain write from other atomics. */
    if (t.writes ? now.strong && !old.strong
                 : t.keeps_reads && !IS_SAME_THREAD(old.bits, now.bits) &&
                       !IS_OUTSIDE(old.actor, t.first_suspect, t.last_suspect))
        store_cell(t.parts[OTHER_READ] + word, old);
    store_cell(last, now);
}

/* Reads from before the suspects' time are dropped, which mostly leaves that part untouched. */
static inline void keep_other_reads(struct cell_test t, size_t word, size_t count,
                                    const quad *first, int64_t step)
{
    quad latest = {0};
    for (size_t i = word; i < word + count; i += QUAD)
        latest |= ACTOR(QUAD_AT(t.parts[LAST_READ] + i)) > t.first_suspect - 1;
    if (!QUAD_UNION(latest))
        return;
    quad now = *first;
    for (size_t i = word; i < word + count; i += QUAD, now += step) {
        quad old = QUAD_AT(t.parts[LAST_READ] + i);
        quad same = IS_SAME_THREAD(old, now);
        QUAD_AT(t.parts[OTHER_READ] + i) =
            (QUAD_AT(t.parts[OTHER_READ] + i) & same) | (old & ~same);
    }
}

static inline bool are_harmless(struct cell_test t, const union cell *cells, size_t count,
                                const quad *first, int64_t step)
{
    quad harmless = {-1, -1, -1, -1};
    quad now = *first;
    for (size_t i = 0; i < count; i += QUAD, now += step) {
        quad old = QUAD_AT(cells + i);
        harmless &= IS_HARMLESS(t, old, (quad)((unsigned_quad)old >> 48), now);
    }
    harmless = ~harmless;
    return !QUAD_UNION(harmless);
}

/* Tests and remembers lanes of 4 to 16 bytes that lie side by side from `word` on, as many as fill
 * whole quads. Returns how many, which is 0 if any needs a closer look. */
static inline uint32_t touch_quads(struct cell_test t, size_t word, struct span span,
                                   unsigned bytes, union cell model)
{
    const int64_t next_lane = (int64_t)(union cell){.lane = 1}.bits;
    unsigned shift = (unsigned)__builtin_ctz(bytes / CHECK_WORD);
    size_t count = ((size_t)span.count << shift) / QUAD * QUAD;
    int64_t step = next_lane * QUAD >> shift;
    quad first = (quad)((unsigned_quad){0, next_lane, 2 * next_lane, 3 * next_lane} >> shift &
                        -(uint64_t)next_lane) +
                 (int64_t)(model.bits | (union cell){.lane = span.first, .bytes = 15}.bits);
#pragma GCC unroll 3
    for (unsigned part = 0; part < HISTORY_LENGTH; part++)
        if ((t.suspect_parts >> part & 1) &&
            !are_harmless(t, t.parts[part] + word, count, &first, step))
            return 0;
    if (t.keeps_reads)
        keep_other_reads(t, word, count, &first, step);
    union cell *cells = (t.writes ? t.parts[LAST_WRITE] : t.parts[LAST_READ]) + word;
    for (size_t i = 0; i < count; i += QUAD, first += step)
        QUAD_AT(cells + i) = first;
    return (uint32_t)(count >> shift);
}

#endif
