/* The short way for an access whose lanes are evenly spaced, which needs no address for each lane.
 *
 * It reports nothing. At the first thing that is not plainly in order it gives up, and access.c
 * starts again. What it has recorded until then, that would record too. */
#include "emu/tools/check/cells.h"
#include "emu/tools/check/defined.h"

enum { LINE = 128, CACHE_LINE = 64, CELLS_AHEAD = 64 };

/* The active lanes of one run. */
struct piece {
    size_t offset, size; /* in the shadow, from the first of them to the end of the last */
    uint32_t first;
    uint32_t lanes; /* counted from that one */
};

static inline bool is_dense(const struct access *a, struct piece piece)
{
    return a->runs->stride == a->bytes && !(piece.lanes & (piece.lanes + 1));
}

/* ---- Which bytes have been written ---- */

static inline void define_bytes(uint8_t *written, size_t size)
{
    enum { CHUNK = 16 };
    if (size % CHUNK) {
        for (size_t i = 0; i < size; i++)
            ((volatile uint8_t *)written)[i] = 1; /* A call of memset would take longer. */
        return;
    }
    for (size_t i = 0; i < size; i += CHUNK) {
        memset(written + i, 1, CHUNK);
        __asm__ volatile("" ::: "memory"); /* The same here. */
    }
}

static inline bool follow_definedness(const struct access *a, struct shadow *shadow,
                                      struct piece piece)
{
    size_t prefix = atomic_load_explicit(&shadow->written_prefix, memory_order_relaxed);
    uint8_t *written = shadow->written + piece.offset;
    size_t stride = (size_t)a->runs->stride;
    if (piece.offset + piece.size <= prefix)
        return true;
    if (a->kind == JIT_LOAD) {
        uint8_t all = 1;
        uint32_t rest = piece.lanes;
        for (; rest % 16 == 15; rest >>= 4, written += 4 * stride)
            all &= written[0] & written[stride] & written[2 * stride] & written[3 * stride];
        FOREACH_BIT (i, rest)
            all &= written[i * stride];
        return all;
    }
    if (!shadow->ever_written)
        atomic_store_explicit(&shadow->ever_written, true, memory_order_relaxed);
    if (!is_dense(a, piece)) {
        FOREACH_BIT (i, piece.lanes)
            define_bytes(written + i * stride, a->bytes);
        return true;
    }
    define_bytes(written, piece.size);
    if (piece.offset <= prefix)
        atomic_store_explicit(&shadow->written_prefix, piece.offset + piece.size,
                              memory_order_relaxed);
    return true;
}

/* ---- Races ---- */

/* Where the block alone uses its shared memory, what came before its last barrier is no race. */
static inline void clear_old_parts(struct cell_test *t, uint64_t *recent, struct piece piece,
                                   bool repeats)
{
    size_t first = piece.offset / LINE;
    size_t more = (piece.offset + piece.size - 1) / LINE - first;
    uint64_t lines = more < 63 ? (UINT64_C(2) << more) - 1 : UINT64_MAX;
    lines = lines << first % 64 | lines >> -first % 64;
    for (unsigned part = 0; part < HISTORY_LENGTH; part++)
        t->suspect_parts &= ~((unsigned)!(recent[part] & lines) << part);
    t->keeps_reads = !t->writes && (repeats || (recent[LAST_READ] & lines));
    recent[t->writes ? LAST_WRITE : LAST_READ] |= lines;
    recent[OTHER_READ] |= t->keeps_reads ? lines : 0;
}

static inline bool touch_one(struct cell_test t, size_t word, union cell now)
{
    FOREACH_BIT (part, t.suspect_parts)
        if (!is_harmless(t, load_cell(t.parts[part] + word), now))
            return false;
    remember_word(t, word, now);
    return true;
}

static inline bool follow_races(const struct access *a, struct shadow *shadow,
                                const struct record *record, struct piece piece)
{
    const struct block_watch *block = block_watch_of(a->warp);
    struct cell_test t = cell_test_for(a, block, shadow, record);
    union cell model = model_cell(a);
    size_t word = piece.offset / CHECK_WORD;
    uint32_t lanes = piece.lanes;
    bool repeats = a->runs->stride == 0 && lanes > 1;
    if (repeats && t.writes)
        return false;
    if (!record && a->watch->trusts_recent_lines)
        clear_old_parts(&t, recent_lines(shadow, block), piece, repeats);
    if (record && !t.writes)
        note_reader(shadow, a->watch->work);
    if (is_dense(a, piece)) {
        /* The warps and blocks that come next mostly go on from here. */
        for (size_t i = 0; record && i < piece.size / CHECK_WORD; i += CACHE_LINE / sizeof model)
            __builtin_prefetch(t.parts[LAST_WRITE] + word + CELLS_AHEAD + i);
        struct span span = {piece.first, (uint32_t)__builtin_popcount(lanes)};
        lanes &= (uint32_t)(UINT64_MAX << touch_quads(t, word, span, a->bytes, model));
    } else if (repeats) {
        /* Of lanes that read one address, the first and the last stand for all. */
        lanes &= 1 | 1U << (31 - __builtin_clz(lanes));
    }
    FOREACH_BIT (i, lanes) {
        union cell own = {.lane = piece.first + i, .bytes = 15};
        size_t first = word + i * (size_t)a->runs->stride / CHECK_WORD;
        for (size_t at = first; at < first + a->bytes / CHECK_WORD; at++)
            if (!touch_one(t, at, (union cell){.bits = model.bits | own.bits}))
                return false;
    }
    return true;
}

/* ---- The access ---- */

/* Dynamic arrays all lie at one address, and the first stands for them, as in access.c. */
static inline struct shadow *find_variable(const struct access *a, uint64_t address)
{
    const struct cluster_watch *watch = a->watch;
    struct shared_variable *first = block_watch_of(a->warp)->variables;
    for (struct shared_variable *each = first; each < first + watch->variable_count; each++)
        if (address - each->shadow.base < each->shadow.size)
            return &each->shadow;
    return NULL;
}

/* Returns NULL unless it is ordinary memory of the kernel's own device. */
static inline struct record *find_record(const struct access *a, uint64_t address)
{
    struct record *record = record_in_heap(address);
    return record && record->kind == EMU_MEMORY_DEVICE && record->device == a->watch->device &&
                   record != a->watch->constants && !record->freed && !record->hidden
               ? record
               : NULL;
}

static inline bool follow_piece(const struct access *a, struct shadow *shadow,
                                const struct record *record, uint64_t start, uint32_t base,
                                uint32_t lanes)
{
    uint64_t stride = (uint64_t)a->runs->stride;
    uint32_t skipped = (uint32_t)__builtin_ctz(lanes);
    struct piece piece = {.offset = start + skipped * stride - shadow->base,
                          .first = base + skipped,
                          .lanes = lanes >> skipped};
    piece.size = (31 - __builtin_clz(piece.lanes)) * stride + a->bytes;
    if (piece.offset >= shadow->size || piece.size > shadow->size - piece.offset ||
        ((start | stride) & (a->bytes - 1)))
        return false;
    if (a->flags & JIT_ACCESS_UNUSED)
        return true;
    if (tracks_definedness(shadow, record) && !follow_definedness(a, shadow, piece))
        return false;
    return !is_remembered(a, shadow) || (a->bytes >= CHECK_WORD && a->bytes <= QUAD_BYTES &&
                                         follow_races(a, shadow, record, piece));
}

static inline bool follow_runs(const struct access *a)
{
    const struct jit_runs *runs = a->runs;
    unsigned shift = (unsigned)__builtin_ctz(JIT_LANES) - (unsigned)__builtin_ctz(runs->count);
    uint32_t in_run = (uint32_t)((UINT64_C(1) << (1U << shift)) - 1);
    uint32_t lane = (uint32_t)__builtin_ctz(a->active);
    uint64_t address = runs->starts[lane >> shift] + (lane & ((1U << shift) - 1)) * runs->stride;
    enum ptx_space space = JIT_ACCESS_SPACE_OF(a->flags);
    struct record *record =
        space == PTX_GLOBAL || space == PTX_GENERIC ? find_record(a, address) : NULL;
    struct shadow *shadow = record ? &record->shadow
                            : space == PTX_SHARED || space == PTX_GENERIC
                                ? find_variable(a, address)
                                : NULL;
    if (!shadow)
        return false;
    for (uint32_t run = lane >> shift; run < runs->count; run++) {
        uint32_t lanes = a->active >> (run << shift) & in_run;
        if (lanes && !follow_piece(a, shadow, record, runs->starts[run], run << shift, lanes))
            return false;
    }
    sync_note_progress();
    if (a->flags & JIT_ACCESS_IN_TAIL)
        sync_tail_access(a);
    if (runs->range != JIT_MOST_RANGES)
        ranges_grant(a, shadow, record);
    return true;
}

CPU_VECTORIZED_256 static bool takes_short_way(struct jit_warp *warp, uint32_t active,
                                               jit_site site, uint32_t access,
                                               const struct jit_runs *runs)
{
    struct access a = access_for(warp, active, site, access, runs);
    return runs->count && runs->stride >= 0 && a.kind != JIT_ATOMIC &&
           !(access & (JIT_ACCESS_STRONG | JIT_ACCESS_ASYNC)) && !a.watch->holds_undefined &&
           !a.watch->words_in_flight && !a.watch->pipeline && follow_runs(&a);
}

uint32_t check_runs(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                    struct jit_runs *runs)
{
    if (!block_watch_of(warp) || takes_short_way(warp, active, site, access, runs))
        return active;
    jit_spell_out(runs);
    return check_each_lane(warp, active, site, access, &runs->addresses, runs);
}
