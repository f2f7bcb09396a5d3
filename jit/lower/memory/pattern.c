/* Accesses whose address has a pattern (jit/ssa/patterns.c). Scalar code works out where each quad
 * of lanes starts, the quad's bytes move in up to four windows, and a fixed shuffle deals them out.
 *
 * A load may read bytes that no active lane asks for, but only in a page that one of them reads. */
#include "jit/lower/memory/transfer.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    QUADS = JIT_LANES / SSA_QUAD,
    WINDOW = 16,
    MOST_WINDOWS = 4,
    PAGE = 4096,
    MOST_STEPS = 64,
    /* In SSA instructions. Beyond these, a routine is worth its shorter time to compile. */
    SHORT_KERNEL = 600,
    SHORT_KERNEL_IN_LOOPS = 2000,
};

/* ---- The address in scalar code ---- */

/* The varying values that the address is made of, each after its sources. */
struct derivation {
    struct emitter *e;
    struct step {
        const struct ssa_value *value;
        struct val
            firsts[QUADS]; /* in each quad's first lane, or if they share a base, in lane 0 */
    } steps[MOST_STEPS];
    unsigned count;
    struct val holds;
};

static void require(struct derivation *d, struct val condition)
{
    d->holds = bld_and(&d->e->b, d->holds, condition);
}

static unsigned base_count(const struct ssa_pattern *p)
{
    return p->by_quads ? QUADS : 1;
}

static const struct step *step_for(struct derivation *d, const struct ssa_value *value);

static struct val in_lane(struct derivation *d, const struct ssa_value *value, unsigned lane)
{
    const struct ssa_pattern *p = value->pattern;
    if (!p)
        return value_in_lane(d->e, value, lane);
    unsigned quad = p->by_quads ? lane / SSA_QUAD : 0;
    return BLD_IMM(bld_add, &d->e->b, step_for(d, value)->firsts[quad],
                   (uint64_t)p->offsets[lane] - p->offsets[(size_t)quad * SSA_QUAD]);
}

static struct val as_bits(struct builder *b, struct val x)
{
    return bld_as(b, ptx_int_type(ptx_type_bits(x.type), false), x);
}

static void test_phi(struct derivation *d, struct step *step)
{
    struct builder *b = &d->e->b;
    const struct ssa_pattern *p = step->value->pattern;
    struct val x = as_bits(b, value_get(d->e, step->value));
    struct val offsets = {lane_constant(b->func, LANE_I64 | LANE_VARYING, p->offsets), PTX_U64};
    x = bld_sub(b, x, bld_convert(b, x.type, offsets));
    struct val bases[QUADS];
    for (uint64_t i = 0; i < base_count(p); i++) {
        bases[i] = p->by_quads ? bld_extract(b, x, bld_imm(b, PTX_U32, i * SSA_QUAD))
                               : bld_first_active(b, x);
        uint64_t low_bits = p->zeros < 64 ? (UINT64_C(1) << p->zeros) - 1 : UINT64_MAX;
        require(d, bld_cmp_imm(b, MOD_EQ, BLD_IMM(bld_and, b, bases[i], low_bits), 0));
        step->firsts[i] = BLD_IMM(bld_add, b, bases[i], p->offsets[i * SSA_QUAD]);
    }
    struct val strays = bld_ballot(b, bld_cmp(b, MOD_NE, x, bld_spread(b, bases, base_count(p))));
    require(d, bld_cmp_imm(b, MOD_EQ, bld_and(b, strays, b->active), 0));
}

/* Among lanes with one base, the least offset must give the least number. */
static void test_order(struct derivation *d, const struct ssa_use *use)
{
    struct builder *b = &d->e->b;
    struct ssa_pattern p;
    ssa_pattern_of(use->value, &p);
    unsigned length = JIT_LANES / base_count(&p);
    for (unsigned first = 0; first < JIT_LANES; first += length) {
        unsigned least = first, greatest = first;
        for (unsigned lane = first; lane < first + length; lane++) {
            least = p.offsets[lane] < p.offsets[least] ? lane : least;
            greatest = p.offsets[lane] > p.offsets[greatest] ? lane : greatest;
        }
        if (least != greatest)
            require(d, bld_cmp(b, MOD_LE, bld_as(b, use->type, in_lane(d, use->value, least)),
                               in_lane(d, use->value, greatest)));
    }
}

static void derive(struct derivation *d, struct step *step)
{
    const struct ssa_insn *insn = step->value->def;
    const struct ssa_pattern *p = step->value->pattern;
    for (unsigned quad = 0; quad < base_count(p); quad++) {
        struct val src[3];
        for (uint32_t i = 0; i < insn->src_count; i++)
            src[i] = bld_as(&d->e->b, insn->src[i].type,
                            in_lane(d, insn->src[i].value, quad * SSA_QUAD));
        step->firsts[quad] = as_bits(&d->e->b, emit_on_scalars(d->e, insn, src));
    }
    for (uint32_t i = 0; i < insn->src_count; i++) {
        if (insn->src[i].value->shape.guard)
            require(d, value_holds(d->e, insn->src[i].value));
        if (p->may_wrap && ssa_depends_on_order(insn, i))
            test_order(d, &insn->src[i]);
    }
}

static const struct step *step_for(struct derivation *d, const struct ssa_value *value)
{
    for (unsigned i = 0; i < d->count; i++)
        if (d->steps[i].value == value)
            return &d->steps[i];
    struct step step = {.value = value};
    (value->def->kind == SSA_PHI ? test_phi : derive)(d, &step);
    d->steps[d->count] = step;
    return &d->steps[d->count++];
}

/* The general way makes the vectors of addresses anew, so that the usual one has no use for them.
 * `opaque` keeps the new instructions from being taken for the old. */
static void move_generally(const struct derivation *d, const struct transfer *t,
                           transfer_way *general, struct val *items)
{
    struct emitter *e = d->e;
    struct lane_value *old[MOST_STEPS];
    bool was_rare = e->on_rare_path;
    e->on_rare_path = true;
    for (unsigned i = 0; i < d->count; i++) {
        const struct ssa_value *value = d->steps[i].value;
        struct val x = value_get(e, value);
        old[i] = x.ref;
        if (value->def->kind != SSA_PHI)
            x = emit_in_all_lanes(e, value->def);
        else if (ssa_bits(value) >= 32)
            x = BLD_OP(&e->b, LANE_OPAQUE, x);
        value_set(e, value, 0, x);
    }
    struct transfer anew = *t;
    anew.address.computed.ref = NULL;
    general(e, &anew, items);
    for (unsigned i = 0; i < d->count; i++)
        e->slots[d->steps[i].value->id].parts[0] = old[i];
    e->on_rare_path = was_rare;
}

/* ---- Windows ---- */

/* All places are offsets of the pattern. */
struct layout {
    const struct ssa_pattern *pattern;
    unsigned item_bytes, lane_bytes;
    struct range {
        int64_t begin, end;
    } quads[QUADS], all;
    unsigned window_bytes, window_count; /* for each quad */
    int64_t windows[QUADS][MOST_WINDOWS];
    unsigned piece; /* the bytes that stay together in the shuffle */
};

static struct range range_of(const struct layout *l, unsigned first, unsigned count)
{
    const int64_t *offsets = l->pattern->offsets;
    struct range range = {offsets[first], offsets[first]};
    for (unsigned lane = first; lane < first + count; lane++)
        range = (struct range){MIN(range.begin, offsets[lane]),
                               MAX(range.end, offsets[lane] + l->lane_bytes)};
    return range;
}

static int64_t size_of(struct range range)
{
    return range.end - range.begin;
}

/* Whether no two lanes share a byte, and each quad leaves none out. */
static bool fills_quads(const struct layout *l)
{
    const int64_t *offsets = l->pattern->offsets;
    for (unsigned lane = 0; lane < JIT_LANES; lane++) {
        if (size_of(l->quads[lane / SSA_QUAD]) != (int64_t)SSA_QUAD * l->lane_bytes)
            return false;
        for (unsigned other = l->pattern->by_quads ? lane / SSA_QUAD * SSA_QUAD : 0; other < lane;
             other++)
            if (llabs(offsets[lane] - offsets[other]) < l->lane_bytes)
                return false;
    }
    return true;
}

/* A window may reach from its quad toward the others if they are all within a page's length. */
static bool place_windows(struct layout *l, bool stores)
{
    bool may_overhang = !stores && !l->pattern->by_quads && size_of(l->all) <= PAGE;
    int64_t least = INT64_MAX, greatest = 0;
    for (unsigned quad = 0; quad < QUADS; quad++) {
        least = MIN(least, size_of(may_overhang ? l->all : l->quads[quad]));
        greatest = MAX(greatest, size_of(l->quads[quad]));
    }
    for (l->window_bytes = WINDOW; l->window_bytes > least;)
        l->window_bytes /= 2;
    if (l->window_bytes < MAX(SSA_QUAD, l->item_bytes) ||
        greatest > (int64_t)l->window_bytes * MOST_WINDOWS)
        return false;
    l->window_count = (unsigned)howmany(greatest, l->window_bytes);
    uint64_t places = l->item_bytes;
    for (unsigned quad = 0; quad < QUADS; quad++) {
        int64_t last = (may_overhang ? l->all : l->quads[quad]).end - l->window_bytes;
        for (int64_t i = 0; i < l->window_count; i++)
            l->windows[quad][i] = MIN(l->quads[quad].begin + i * l->window_bytes, last);
    }
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        places |= (uint64_t)(l->pattern->offsets[lane] - l->all.begin);
    l->piece = (unsigned)(places & -places);
    return true;
}

static bool lay_out(const struct transfer *t, struct layout *l)
{
    enum { FARTHEST = 1 << 30 };
    *l = (struct layout){.pattern = t->address.value->pattern,
                         .item_bytes = ptx_type_bits(t->type) / 8,
                         .lane_bytes = ptx_type_bits(t->type) / 8 * t->items};
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        if (l->pattern->offsets[lane] < -FARTHEST || l->pattern->offsets[lane] > FARTHEST)
            return false;
    l->all = range_of(l, 0, JIT_LANES);
    for (unsigned quad = 0; quad < QUADS; quad++)
        l->quads[quad] = range_of(l, quad * SSA_QUAD, SSA_QUAD);
    bool stores = t->kind == JIT_STORE;
    return (!stores || fills_quads(l)) && place_windows(l, stores);
}

/* Where a byte of a lane's is, in pieces, if the vectors of windows stand one after another. */
static unsigned place_in_windows(const struct layout *l, unsigned lane, unsigned byte)
{
    unsigned quad = lane / SSA_QUAD;
    int64_t offset = l->pattern->offsets[lane] + byte;
    unsigned window = (unsigned)((offset - l->quads[quad].begin) / l->window_bytes);
    unsigned start = (window * QUADS + quad) * l->window_bytes;
    return (start + (unsigned)(offset - l->windows[quad][window])) / l->piece;
}

static enum ptx_type window_type(const struct layout *l)
{
    return ptx_int_type(8 * l->window_bytes / SSA_QUAD, false);
}

/* `origins` are each quad's address for an offset of 0. */
static void find_windows(struct builder *b, const struct layout *l, const struct val *origins,
                         unsigned window, struct val *starts)
{
    for (unsigned quad = 0; quad < QUADS; quad++)
        starts[quad] = BLD_IMM(bld_add, b, origins[quad], l->windows[quad][window]);
}

static void load_windows(struct builder *b, const struct transfer *t, const struct layout *l,
                         const struct val *origins, struct val *items)
{
    struct val windows[MOST_WINDOWS];
    for (unsigned i = 0; i < l->window_count; i++) {
        struct val starts[QUADS];
        find_windows(b, l, origins, i, starts);
        windows[i] = bld_load_lines(b, window_type(l), starts, QUADS);
    }
    unsigned pieces = l->item_bytes / l->piece;
    for (unsigned item = 0; item < t->items; item++) {
        unsigned from[JIT_LANES * sizeof(uint64_t)];
        for (unsigned i = 0; i < JIT_LANES * pieces; i++)
            from[i] = place_in_windows(l, i / pieces, item * l->item_bytes + i % pieces * l->piece);
        items[item] = bld_shuffle(b, t->type, windows, l->window_count, l->piece, from);
    }
}

static void store_windows(struct builder *b, const struct transfer *t, const struct layout *l,
                          const struct val *origins, const struct val *items)
{
    unsigned from[MOST_WINDOWS * QUADS * WINDOW] = {0};
    unsigned pieces = l->item_bytes / l->piece;
    for (unsigned item = 0; item < t->items; item++)
        for (unsigned i = 0; i < JIT_LANES * pieces; i++)
            from[place_in_windows(l, i / pieces, item * l->item_bytes + i % pieces * l->piece)] =
                item * JIT_LANES * pieces + i;
    for (unsigned i = 0; i < l->window_count; i++) {
        struct val starts[QUADS];
        find_windows(b, l, origins, i, starts);
        const unsigned *own = from + i * QUADS * l->window_bytes / l->piece;
        bld_store_lines(b, bld_shuffle(b, window_type(l), items, t->items, l->piece, own), starts,
                        QUADS);
    }
}

/* ---- Choosing ---- */

/* A guessed shape that says the same serves single items as well, and also under a mask. */
static bool is_only_a_guessed_shape(const struct transfer *t)
{
    const struct ssa_pattern *p = t->address.value->pattern;
    for (unsigned lane = 0; t->runs && lane < JIT_LANES; lane++)
        if (p->offsets[lane] - p->offsets[lane / t->runs->length * t->runs->length] !=
            t->runs->stride * (lane % t->runs->length))
            return false;
    return t->runs && (t->items == 1 || t->runs->stride == 0);
}

static bool may_use_pattern(const struct emitter *e, const struct transfer *t)
{
    enum ptx_space space = t->address.space;
    return t->address.value && t->address.value->pattern && !t->hooked && !t->ordered &&
           (space == PTX_GLOBAL || space == PTX_SHARED || space == PTX_GENERIC) &&
           e->size <= (e->bb->loop ? SHORT_KERNEL_IN_LOOPS : SHORT_KERNEL);
}

static struct val may_move_all_lanes(struct builder *b, const struct transfer *t,
                                     const struct layout *l, struct val origin)
{
    struct val is_full = bld_cmp_imm(b, MOD_EQ, t->lanes, UINT32_MAX);
    if (t->kind != JIT_LOAD || l->pattern->by_quads || size_of(l->all) > PAGE ||
        lane_equals(is_full.ref, 1))
        return is_full;
    struct val in_page = BLD_IMM(bld_and, b, BLD_IMM(bld_add, b, origin, l->all.begin), PAGE - 1);
    return bld_or(b, is_full, bld_cmp_imm(b, MOD_LE, in_page, PAGE - size_of(l->all)));
}

bool emit_by_pattern(struct emitter *e, const struct transfer *t, transfer_way *general,
                     struct val *items)
{
    struct builder *b = &e->b;
    struct layout l;
    if (!may_use_pattern(e, t) || !lay_out(t, &l) || is_only_a_guessed_shape(t))
        return false;
    struct derivation d = {.e = e, .holds = bld_imm(b, PTX_PRED, 1)};
    struct val origins[QUADS];
    for (unsigned quad = 0; quad < QUADS; quad++) {
        unsigned lane = quad * SSA_QUAD;
        if (quad >= base_count(l.pattern)) {
            origins[quad] = origins[0];
            continue;
        }
        struct val first =
            bld_generic_address(b, t->address.space, in_lane(&d, t->address.value, lane));
        origins[quad] = BLD_IMM(bld_sub, b, first, l.pattern->offsets[lane]);
    }
    require(&d, may_move_all_lanes(b, t, &l, origins[0]));
    if (lane_equals(d.holds.ref, 0))
        return false;

    bool is_certain = bld_is_known(d.holds);
    unsigned loaded = t->kind == JIT_LOAD ? t->items : 0;
    struct bld_branch branch =
        is_certain ? (struct bld_branch){0} : bld_fork(b, d.holds, LANE_USUAL);
    if (loaded)
        load_windows(b, t, &l, origins, items);
    else
        store_windows(b, t, &l, origins, items);
    if (!is_certain) {
        bld_end_arm(b, &branch, items, loaded);
        move_generally(&d, t, general, items);
        bld_end_arm(b, &branch, items, loaded);
    }
    return true;
}
