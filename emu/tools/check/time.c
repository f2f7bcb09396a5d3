/* Keeps a cluster's time within the 16 bits of a cell, however long the cluster runs.
 *
 * The times from CHECK_LATE on are used again and again. When they run out, every access that has
 * one is aged to just before CHECK_LATE, and every barrier, collective and fence to CHECK_LATE
 * itself. Whatever was ordered stays so. An access is lost as a race only if it is still open at
 * that moment, and the round before it had a barrier.
 *
 * Shared memory is small enough to be searched for such accesses. For global memory a table holds
 * the lines that have them, and a line that loses its place there is aged at once. */
#include "emu/tools/check/check.h"

#include <sys/param.h>

enum { LINE = 128, LATE_LINES = 4093 };

struct late_line {
    const struct shadow *shadow; /* or NULL */
    size_t offset;
};

/* Other clusters may be storing to the cell. */
static void age_cell(const struct cluster_watch *watch, union cell *cell)
{
    union cell old = {.bits = __atomic_load_n(&cell->bits, __ATOMIC_RELAXED)};
    if (old.time < CHECK_LATE || (uint32_t)(old.actor - watch->first_actor) >= watch->actor_count)
        return;
    union cell aged = old;
    aged.time = CHECK_LATE - 1;
    __atomic_compare_exchange_n(&cell->bits, &old.bits, aged.bits, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static void age_accesses(const struct cluster_watch *watch, const struct shadow *shadow,
                         size_t offset, size_t size)
{
    for (unsigned part = 0; shadow && shadow->history && part < HISTORY_LENGTH; part++)
        for (size_t at = offset; at < MIN(offset + size, shadow->size); at += CHECK_WORD)
            age_cell(watch, history_at(shadow, part, at));
}

static void age_event(uint32_t *time)
{
    *time = MIN(*time, CHECK_LATE);
}

/* Releases to other clusters stay as they are, since those may be comparing them just now. */
static void age_events(struct cluster_watch *watch)
{
    for (uint32_t i = 0; i < watch->actor_count / watch->warps_per_block; i++) {
        age_event(&watch->blocks[i].barrier_time);
        age_event(&watch->blocks[i].near);
    }
    const struct work *work = watch->work;
    for (struct warp_watch *warp = watch->warps; warp < watch->warps + watch->actor_count; warp++) {
        age_event(&warp->all_met);
        for (unsigned i = 0; warp->some_met && i < JIT_LANES * JIT_LANES; i++)
            age_event(&warp->met[i / JIT_LANES][i % JIT_LANES]);
        if (work && work->releases)
            age_event(&work->releases[warp->actor - work->first_actor].near);
    }
}

void time_rewind(struct cluster_watch *watch)
{
    uint32_t variables = watch->actor_count / watch->warps_per_block * watch->variable_count;
    for (uint32_t i = 0; i < variables; i++)
        age_accesses(watch, &watch->variables[i].shadow, 0, watch->variables[i].shadow.size);
    for (unsigned i = 0; watch->late_lines && i < LATE_LINES; i++) {
        age_accesses(watch, watch->late_lines[i].shadow, watch->late_lines[i].offset, LINE);
        watch->late_lines[i].shadow = NULL;
    }
    age_events(watch);
    watch->time = CHECK_LATE;
}

void time_note_late(const struct access *a, uint32_t lanes, const struct shadow *shadow)
{
    struct cluster_watch *watch = a->watch;
    if (!watch->late_lines &&
        !(watch->late_lines = check_allocate(LATE_LINES, sizeof *watch->late_lines)))
        return;
    FOREACH_BIT (lane, lanes) {
        size_t first = a->addresses[lane] - shadow->base;
        for (size_t at = first - first % LINE; at < first + a->bytes; at += LINE) {
            struct late_line *line = &watch->late_lines[(shadow->base + at) / LINE % LATE_LINES];
            if (line->shadow != shadow || line->offset != at)
                age_accesses(watch, line->shadow, line->offset, LINE);
            *line = (struct late_line){shadow, at};
        }
    }
}
