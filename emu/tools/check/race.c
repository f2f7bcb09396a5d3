/* The race detector. It finds two accesses to one word, at least one of them a write, that nothing
 * orders, whichever happened to run first.
 *
 * It is a happens-before detector with epochs, in the manner of FastTrack. Each word has shadow
 * cells for its last write and its last two readers. A cell names a thread (its warp, the "actor",
 * and its lane) and a time. A cluster has one clock, which advances at each barrier, collective and
 * fence. An old access is ordered before a new one if
 *
 *   - both are one thread's, or
 *   - their block has since passed a barrier, or their lanes have since met in a collective, or
 *   - the old thread has since released with a fence, and the new one has acquired by reading a
 *     flag. Between clusters, a chain of flags must lead from the one to the other. Or
 *   - they belong to different kernels or copies, and order.c does not list those as concurrent.
 *
 * For example, thread 0 writes tile[0] at time 1, which the word's cell records. Thread 40 reads
 * it. If a __syncthreads lies between, the block's barrier time is 2, which is later than the
 * cell's, and all is well. Without one it is still 0, and the read is reported with the write. Had
 * thread 40 run first, the write would have found its read in the same way.
 *
 * Full vector clocks would need an entry for each of millions of threads. To keep the cost of an
 * access constant, it gives up three things, each of which can hide a race. It forgets all readers
 * but two. It does not ask whether an acquiring read saw this very release, and tells flags apart
 * by a hash. And in a launch of tens of millions of warps, some that are far apart share an actor.
 * ranges.c says which accesses it never sees. */
#include "emu/tools/check/cells.h"

#include <stdio.h>
#include <string.h>

static const struct ptx_insn *insn_of(const struct work *work, union cell cell)
{
    return work->sites ? insn_at(work->kernel->ptx->module, work->sites[cell.site] - 1) : NULL;
}

void race_describe(const struct work *work, union cell cell, bool wrote, struct place *place)
{
    const char *verb = wrote ? "write" : "read";
    place->insn = insn_of(work, cell);
    place->host_code = work->queued_by;
    if (work->kind != EMU_OP_KERNEL) {
        (void)snprintf(place->message, sizeof place->message, "the other access is a %s by %s",
                       verb,
                       work->routine               ? work->routine
                       : work->kind == EMU_OP_COPY ? "a copy"
                       : work->kind == EMU_OP_FILL ? "a fill"
                                                   : "a free");
        return;
    }
    uint32_t warp = time_of(cell).actor - work->first_actor;
    char cycle[sizeof ", modulo 4294967295"] = "";
    if (work->shares_actors)
        (void)snprintf(cycle, sizeof cycle, ", modulo %u",
                       work->actor_count / work->warps_per_block);
    (void)snprintf(place->message, sizeof place->message,
                   "the other access is a %s by thread %u of the launch's block number %u%s", verb,
                   warp % work->warps_per_block * JIT_LANES + cell.lane,
                   warp / work->warps_per_block, cycle);
}

static struct work *concurrent_work_of(const struct work *work, union cell cell)
{
    uint32_t actor = time_of(cell).actor;
    for (uint32_t i = work->concurrent_count; i-- > 0;)
        if (work_has_actor(work->concurrent[i], actor))
            return work->concurrent[i];
    return NULL;
}

/* ---- Within a kernel ---- */

/* An access in hand, with what all its lanes share. */
struct judge {
    const struct access *a;
    const struct record *record;
    const struct block_watch *block;
    struct work *work;
    uint32_t block_actor, acquired;
    const struct shadow *shadow;
    bool is_for_block; /* it is an atomic of block scope, in global memory */
    union cell model;
};

static bool is_in_block(const struct judge *j, uint32_t actor)
{
    return (actor - j->block_actor) < j->work->warps_per_block;
}

static bool was_released(const struct judge *j, struct moment old)
{
    const struct cluster_watch *watch = j->a->watch;
    const struct work *work = j->work;
    if (!j->acquired || !work->releases)
        return false;
    uint32_t index = old.actor - work->first_actor;
    const struct release *own = &work->releases[index];
    const struct release *block = &work->releases[index - index % work->warps_per_block];
    uint32_t near = old.actor - watch->first_actor;
    if (near < watch->actor_count &&
        (old.time < watch->warps[near].released ||
         old.time < watch->blocks[near / work->warps_per_block].released))
        return true;
    if (!(work->releases[index - index % watch->actor_count].channels & watch->channels_heard))
        return false;
    return (old.time < own->far && own->first <= j->acquired) ||
           (old.time < block->block_far && block->block_first <= j->acquired);
}

static bool is_ordered(const struct judge *j, struct moment old, uint32_t old_lane, uint32_t lane)
{
    const struct warp_watch *own = j->a->own;
    if (old.actor == own->actor && (old_lane == lane || old.time < own->all_met ||
                                    (own->some_met && old.time < own->met[lane][old_lane])))
        return true;
    if (is_in_block(j, old.actor) && old.time < j->block->barrier_time)
        return true;
    return was_released(j, old);
}

/* Triton lays out its shared memory itself, under this name. Where several threads hold one element
 * of a tensor, all of them store it. */
static bool is_tritons(const struct shadow *shadow)
{
    return shadow->variable && strcmp(shadow->variable, "global_smem") == 0;
}

/* All lanes of a warp may start the same one. */
static bool is_own_bulk_store(const struct access *a, union cell old)
{
    return old.actor == a->own->actor &&
           ptx_has(insn_at(module_of(a->warp), a->site), MOD_BULK_GROUP);
}

/* Atomics and volatile flags are meant to race. Volatile data that the lanes of one warp exchange
 * through shared memory, trusting to lockstep, is not. */
static bool is_intended(const struct judge *j, union cell old, bool old_wrote)
{
    const struct access *a = j->a;
    if (old_wrote && old.site == j->model.site && work_has_actor(j->work, old.actor) &&
        ((a->flags & JIT_ACCESS_SAME_VALUE) || is_tritons(j->shadow) || is_own_bulk_store(a, old)))
        return true;
    if (!old.strong || !j->model.strong || (j->is_for_block && !is_in_block(j, old.actor)))
        return false;
    if (j->record || a->kind != JIT_LOAD || (a->flags & JIT_ACCESS_DECIDES) ||
        old.actor != a->own->actor || !(a->active >> old.lane & 1))
        return true;
    const struct ptx_insn *insns[] = {insn_of(j->work, old), insn_of(j->work, j->model)};
    return !insns[0] || !insns[1] || insns[0]->order != PTX_ORDER_VOLATILE ||
           insns[1]->order != PTX_ORDER_VOLATILE;
}

static void report_race(const struct judge *j, enum finding_kind kind, const struct work *other,
                        union cell old, bool old_wrote, uint32_t lane)
{
    static const char *const verbs[] = {
        [JIT_LOAD] = "read", [JIT_STORE] = "write", [JIT_ATOMIC] = "atomic update"};
    const struct access *a = j->a;
    old_wrote |= insn_of(other, old) && insn_of(other, old)->op == OP_ST;
    const struct ptx_insn *insn = insn_at(module_of(a->warp), a->site);
    uintptr_t place = other->sites ? (uintptr_t)insn_of(other, old) : (uintptr_t)other->queued_by;
    /* A rule may suppress the race for some arguments only, so it is new again with others. */
    uint64_t aliases = kind == FINDING_RACE_GLOBAL ? report_aliases(a->warp, j->record) : 0;
    if (!report_is_new(kind, insn, (const void *)(place ^ aliases)))
        return;
    struct finding finding = {.kind = kind,
                              .warp = a->warp,
                              .lane = lane,
                              .at.insn = insn,
                              .record = j->record,
                              .aliases = aliases,
                              .variable = j->shadow->variable};
    (void)snprintf(finding.at.message, sizeof finding.at.message,
                   "nothing orders this %s of %s memory with %s's %s", verbs[a->kind],
                   j->record ? "global" : "shared",
                   other == j->work ? "another thread" : "another stream",
                   old_wrote ? "write" : "read");
    race_describe(other, old, old_wrote, &finding.other);
    report_finding(&finding);
}

__attribute__((noinline)) static void judge(const struct judge *j, union cell old, bool old_wrote,
                                            uint32_t lane)
{
    const struct cluster_watch *watch = j->a->watch;
    struct moment then = time_of(old);
    old.actor = then.actor;
    bool is_near = j->record ? work_has_actor(j->work, old.actor)
                             : (uint32_t)(old.actor - watch->first_actor) < watch->actor_count;
    if (is_near) {
        if (!is_ordered(j, then, old.lane, lane) && !is_intended(j, old, old_wrote))
            report_race(j, j->record ? FINDING_RACE_GLOBAL : FINDING_RACE_SHARED, j->work, old,
                        old_wrote, lane);
        return;
    }
    const struct work *other = j->record ? concurrent_work_of(j->work, old) : NULL;
    if (other && !(old.strong && j->model.strong) && !(j->acquired && other->release_count))
        report_race(j, FINDING_RACE_STREAM, other, old, old_wrote, lane);
}

static inline void touch_word(const struct judge *j, struct cell_test t, size_t word,
                              union cell now)
{
    /* Two strong accesses mostly need no closer look. */
    bool excuses_strong = j->model.strong && !j->is_for_block && (t.writes || j->record);
    FOREACH_BIT (part, t.suspect_parts) {
        union cell old = load_cell(t.parts[part] + word);
        if (!(excuses_strong && old.strong) && (old.bytes & now.bytes) && !is_harmless(t, old, now))
            judge(j, old, part == LAST_WRITE, now.lane);
    }
    remember_word(t, word, now);
}

/* Returns the lanes that are left to do, one by one. */
static inline uint32_t touch_spans(const struct judge *j, struct cell_test t, uint32_t lanes)
{
    const struct access *a = j->a;
    uint32_t left = lanes;
    for (lanes &= a->layout.follows | a->layout.follows >> 1; lanes;) {
        struct span span = take_span(&lanes, a->layout.follows);
        size_t word = (a->addresses[span.first] - j->shadow->base) / CHECK_WORD;
        span.count = touch_quads(t, word, span, a->bytes, j->model);
        left &= ~span_lanes(span);
    }
    return left;
}

static inline void touch_each(const struct judge *j, struct cell_test t, uint32_t lanes)
{
    const uint64_t *addresses = j->a->addresses;
    uint64_t base = j->shadow->base;
    uint64_t model = j->model.bits;
    unsigned size = j->a->bytes;
    uint32_t bytes = (1U << (size < CHECK_WORD ? size : CHECK_WORD)) - 1;
    FOREACH_BIT (lane, lanes) {
        size_t offset = addresses[lane] - base;
        union cell own = {.lane = lane, .bytes = bytes << offset % CHECK_WORD};
        for (size_t at = offset; at < offset + size; at += CHECK_WORD)
            touch_word(j, t, at / CHECK_WORD, (union cell){.bits = model | own.bits});
    }
}

/* Of the lanes in a row that read one address, the first and the last stand for all. */
static uint32_t redundant_lanes(const struct access *a, uint32_t lanes)
{
    uint32_t repeats = a->layout.repeats & lanes & lanes << 1;
    if (a->kind == JIT_ATOMIC || a->kind == JIT_LOAD)
        return repeats & repeats >> 1;
    return a->flags & JIT_ACCESS_LEVEL ? repeats : 0;
}

/* Reads and writes each get code of their own. */
CPU_VECTORIZED_256 static void touch_lanes(const struct judge *j, uint32_t lanes)
{
    struct cell_test t = cell_test_for(j->a, j->block, j->shadow, j->record);
    bool in_words = j->a->bytes >= CHECK_WORD && j->a->bytes <= QUAD_BYTES;
    if (!t.writes) {
        touch_each(j, t, in_words ? touch_spans(j, t, lanes) : lanes);
    } else {
        touch_each(j, t, in_words && !j->model.strong ? touch_spans(j, t, lanes) : lanes);
    }
}

void race_access(const struct access *a, uint32_t lanes, struct shadow *shadow,
                 const struct record *record)
{
    struct judge j = {.a = a,
                      .record = record,
                      .shadow = shadow,
                      .block = block_watch_of(a->warp),
                      .work = a->watch->work};
    j.block_actor = a->own->actor - a->warp->index;
    j.acquired = a->own->acquired > j.block->acquired ? a->own->acquired : j.block->acquired;
    j.is_for_block = record && a->kind == JIT_ATOMIC &&
                     insn_at(module_of(a->warp), a->site)->scope == PTX_SCOPE_CTA;
    j.model = model_cell(a);
    if (record && (a->kind == JIT_LOAD || j.model.strong))
        note_reader(shadow, j.work);
    if (!record)
        memset(recent_lines(shadow, j.block), -1, sizeof shadow->recent_lines);
    touch_lanes(&j, lanes & ~redundant_lanes(a, lanes));
}

/* ---- Copies, fills, frees and the calls of libraries ---- */

static void judge_transfer(const struct work *work, const struct record *record, union cell old,
                           bool old_wrote, bool writes)
{
    const struct work *other = concurrent_work_of(work, old);
    bool frees = work->kind == EMU_OP_FREE;
    enum finding_kind kind = frees ? FINDING_USE_AFTER_FREE : FINDING_RACE_STREAM;
    if (!other || old.strong ||
        !report_is_new(kind, work->queued_by,
                       other->sites ? (const void *)insn_of(other, old) : other->queued_by))
        return;
    struct finding finding = {.kind = kind,
                              .kernel = work->routine ?: work_name(other),
                              .at.host_code = work->queued_by,
                              .record = record};
    (void)snprintf(finding.at.message, sizeof finding.at.message,
                   "nothing orders this %s with another stream's %s",
                   frees                       ? "free"
                   : work->routine             ? (writes ? "call's write" : "call's read")
                   : !writes                   ? "copy's read"
                   : work->kind == EMU_OP_COPY ? "copy's write"
                                               : "fill",
                   old_wrote ? "write" : "read");
    race_describe(other, old, old_wrote, &finding.other);
    report_finding(&finding);
}

void race_transfer(struct work *work, struct record *record, uintptr_t address, size_t size,
                   bool writes)
{
    size_t end = address - record->shadow.base + size;
    unsigned judged = !work->concurrent_count ? 0 : writes ? HISTORY_LENGTH : 1;
    union cell *cells = history_at(&record->shadow, writes ? LAST_WRITE : LAST_READ, 0);
    if (!writes)
        note_reader(&record->shadow, work);
    for (size_t at = address - record->shadow.base; at < end;
         at = (at / CHECK_WORD + 1) * CHECK_WORD) {
        /* Mostly there is nothing to judge. The last word is left for the code below. */
        for (; !judged && at % CHECK_WORD == 0 && end - at > CHECK_WORD; at += CHECK_WORD)
            store_cell(cells + at / CHECK_WORD,
                       (union cell){.actor = work->first_actor, .bytes = 15});
        size_t count = end - at < CHECK_WORD ? end - at : CHECK_WORD;
        union cell now = {.actor = work->first_actor,
                          .bytes = ((1U << count) - 1) << at % CHECK_WORD};
        for (unsigned i = 0; i < judged; i++) {
            union cell old = load_cell(history_at(&record->shadow, i, at));
            if (old.bytes & now.bytes)
                judge_transfer(work, record, old, i == 0, writes);
        }
        if (work->kind != EMU_OP_FREE)
            store_cell(cells + at / CHECK_WORD, now);
    }
}
