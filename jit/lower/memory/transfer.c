/* The ways to move a warp's items, from the quickest to run to the quickest to compile:
 *
 *   - whole vectors, where the lanes are evenly and closely spaced;
 *   - per lane: one inline move for each lane, and for several items a transposition. That takes
 * about 130 instructions, so a long kernel gets it only in its loops;
 *   - the processor's gather or scatter, where that is fast;
 *   - a routine that keeps all registers. */
#include "jit/lower/memory/transfer.h"

#include <stdlib.h>
#include <string.h>

/* In SSA instructions. */
enum { SHORT_KERNEL = 600, SHORT_KERNEL_IN_LOOPS = 2000 };

static unsigned item_bytes(const struct transfer *t)
{
    return ptx_type_bits(t->type) / 8;
}

static bool is_full(struct val lanes)
{
    return lane_equals(lanes.ref, UINT32_MAX);
}

/* `op` is the one that loads. The one that stores follows it in jit/lanes/ops.def. */
static void move(struct builder *b, const struct transfer *t, enum lane_op op, unsigned flags,
                 int64_t imm, const struct val *leading, unsigned count, struct val *items)
{
    struct val sources[1 + SSA_MAX_RUNS + LANE_MOST_ITEMS];
    bool stores = t->kind != JIT_LOAD;
    memcpy(sources, leading, count * sizeof *leading);
    for (unsigned i = 0; stores && i < t->items; i++)
        sources[count++] = op == LANE_LOAD ? items[i] : bld_splat(b, items[i]);
    struct lane_insn *insn = bld_insn(b, op + t->kind, stores ? 0 : t->items, sources, count);
    insn->flags = flags | (t->ordered ? LANE_ORDERED : 0);
    insn->imm = imm;
    for (unsigned i = 0; i < insn->dst_count; i++) {
        insn->dst[i].type = bld_lane_type(t->type, op != LANE_LOAD);
        items[i] = (struct val){&insn->dst[i], t->type};
    }
}
_Static_assert(LANE_GATHER + JIT_ATOMIC == LANE_SCATTER_ADD &&
                   LANE_LOAD + JIT_STORE == LANE_STORE &&
                   LANE_LOAD_RUNS + JIT_STORE == LANE_STORE_RUNS,
               "`move` finds the operation by the kind of access");

void emit_single_transfer(struct emitter *e, const struct transfer *t, struct val address,
                          struct val *items)
{
    move(&e->b, t, LANE_LOAD, 0, 0, &address, 1, items);
}

static void move_runs(struct emitter *e, const struct transfer *t, struct val lanes, unsigned flags,
                      struct val *items)
{
    struct val leading[1 + SSA_MAX_RUNS] = {lanes};
    memcpy(leading + 1, t->runs->starts, t->runs->count * sizeof *leading);
    move(&e->b, t, LANE_LOAD_RUNS, flags, t->runs->stride, leading, 1 + t->runs->count, items);
}

typedef void way(struct emitter *e, const struct transfer *t, struct val *items);

/* Takes the first way if `fits` holds, and else the second. */
static void either(struct emitter *e, const struct transfer *t, struct val fits, unsigned odds,
                   way *first, way *second, struct val *items)
{
    if (bld_is_known(fits)) {
        (lane_equals(fits.ref, 1) ? first : second)(e, t, items);
        return;
    }
    unsigned loaded = t->kind == JIT_LOAD ? t->items : 0;
    bool was_rare = e->on_rare_path;
    struct bld_branch branch = bld_fork(&e->b, fits, odds);
    first(e, t, items);
    bld_end_arm(&e->b, &branch, items, loaded);
    e->on_rare_path = was_rare || odds == LANE_USUAL;
    second(e, t, items);
    e->on_rare_path = was_rare;
    bld_end_arm(&e->b, &branch, items, loaded);
}

/* ---- Lane by lane ---- */

static bool has_instruction(const struct emitter *e, const struct transfer *t)
{
    const struct jit_target *target = e->b.target;
    if (t->items != 1 || item_bytes(t) < 4 || t->kind == JIT_ATOMIC)
        return false;
    return t->kind == JIT_STORE
               ? target->scatters_any
               : target->gathers_any || (target->gathers_words && item_bytes(t) == 4);
}

/* Where only words can be gathered, the instruction needs a mask made of vectors, and takes long to
 * compile. */
static bool suits_instruction(const struct emitter *e, const struct transfer *t, int64_t scale)
{
    if (!has_instruction(e, t) || e->b.target->gathers_any)
        return has_instruction(e, t);
    return (scale == 1 || scale == 2 || scale == 4 || scale == 8) &&
           (e->bb->loop || e->size < SHORT_KERNEL) && !e->on_rare_path && !t->hooked;
}

static void lane_by_lane(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct scattered at = address_scattered(e, t->address);
    move(&e->b, t, LANE_GATHER, suits_instruction(e, t, at.scale) ? 0 : LANE_BY_ROUTINE, at.scale,
         BLD_VALUES(t->lanes, at.base, at.index), items);
}

/* ---- Whole vectors ---- */

static bool can_mask(const struct emitter *e, const struct transfer *t)
{
    return e->b.target->masks_cheaply || (e->b.target->masks_words && item_bytes(t) >= 4);
}

/* How many items lie between the starts of neighbouring lanes. */
static unsigned step_of(const struct transfer *t)
{
    return (unsigned)(llabs(t->runs->stride) / item_bytes(t));
}

static bool suits_vectors(const struct emitter *e, const struct transfer *t)
{
    if (!t->runs || t->runs->stride % item_bytes(t) != 0 ||
        llabs(t->runs->stride) > (long long)LANE_MOST_ITEMS * item_bytes(t))
        return false;
    unsigned step = step_of(t);
    if (step == t->items || (step == 0 && t->kind == JIT_LOAD && t->runs->count == 1 && !t->hooked))
        return true;
    /* Gaps need masks, and shuffles of many vectors. */
    unsigned widest = e->b.target->masks_cheaply              ? LANE_MOST_ITEMS
                      : can_mask(e, t) && t->kind == JIT_LOAD ? 4
                                                              : 0;
    return step > t->items && step <= widest && !t->ordered;
}

static void with_mask(struct emitter *e, const struct transfer *t, struct val *items)
{
    move_runs(e, t, t->lanes, 0, items);
}

static void without_mask(struct emitter *e, const struct transfer *t, struct val *items)
{
    move_runs(e, t, bld_imm(&e->b, PTX_U32, UINT32_MAX), 0, items);
}

static bool is_worth_testing_mask(const struct emitter *e, const struct transfer *t)
{
    if (t->kind != JIT_LOAD && !e->b.target->masks_cheaply)
        return true;
    return e->b.target->masks_hide_streams && t->address.space != PTX_SHARED &&
           t->address.space != PTX_LOCAL && !e->in_general_version &&
           e->size <= SHORT_KERNEL_IN_LOOPS;
}

static void masked_or_not(struct emitter *e, const struct transfer *t, struct val *items)
{
    if (!is_worth_testing_mask(e, t))
        with_mask(e, t, items);
    else
        either(e, t, bld_cmp_imm(&e->b, MOD_EQ, t->lanes, UINT32_MAX), 0, without_mask, with_mask,
               items);
}

/* All active lanes have turned out to load from one address. */
static void broadcast(struct emitter *e, const struct transfer *t, struct val *items)
{
    emit_single_transfer(e, t, t->runs->starts[0], items);
    for (unsigned i = 0; i < t->items; i++)
        items[i] = bld_splat(&e->b, items[i]);
}

static struct val if_runs_hold(struct builder *b, const struct transfer *t, struct val fits)
{
    return t->runs->holds.ref && !lane_equals(fits.ref, 0) ? bld_and(b, t->runs->holds, fits)
                                                           : fits;
}

static void as_vectors_if_possible(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    bool masked = !is_full(t->lanes) && step_of(t) == 1 && can_mask(e, t);
    struct val fits = masked || step_of(t) == 0 ? bld_imm(b, PTX_PRED, 1)
                                                : bld_cmp_imm(b, MOD_EQ, t->lanes, UINT32_MAX);
    way *vectors = step_of(t) == 0 ? broadcast : masked ? masked_or_not : without_mask;
    either(e, t, if_runs_hold(b, t, fits), t->runs->is_guess ? 0 : LANE_USUAL, vectors,
           lane_by_lane, items);
}

/* ---- One move for each lane ---- */

static bool suits_per_lane(const struct emitter *e, const struct transfer *t)
{
    if (t->ordered || t->hooked || ssa_switched_off(e->program, DEBUG_NO_TUNING) ||
        e->size > (e->bb->loop && e->bb->loop->innermost ? SHORT_KERNEL_IN_LOOPS : SHORT_KERNEL) ||
        (t->runs && t->runs->stride == 0))
        return false;
    if (t->items == 1)
        return !suits_vectors(e, t) && !has_instruction(e, t) &&
               ((t->runs && !t->runs->is_guess) || is_full(t->lanes));
    /* Shuffles of whole vectors do as well for these. */
    bool is_dense = t->runs && t->runs->stride == (int64_t)item_bytes(t) * t->items;
    return item_bytes(t) >= 4 && !(is_dense && (t->items == 2 || e->b.target->masks_cheaply));
}

static void runs_per_lane(struct emitter *e, const struct transfer *t, struct val *items)
{
    move_runs(e, t, bld_imm(&e->b, PTX_U32, UINT32_MAX), LANE_PER_LANE, items);
}

/* An idle lane loads what an active one does, and stores to scratch memory. */
static void scattered_per_lane(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    struct scattered at;
    if (is_full(t->lanes) || t->kind == JIT_LOAD)
        at = address_scattered(e, t->address);
    else
        at = (struct scattered){bld_imm(b, PTX_U64, 0),
                                bld_splat(b, address_generic(e, t->address)), 0};
    if (!is_full(t->lanes)) {
        struct val idle = t->kind == JIT_LOAD
                              ? bld_first_active(b, at.index)
                              : bld_scratch(b, SCRATCH_OUT, t->items * sizeof(uint64_t));
        at.index = bld_select(b, bld_unballot(b, t->lanes), at.index, idle);
    }
    move(b, t, LANE_GATHER, LANE_PER_LANE, at.scale,
         BLD_VALUES(bld_imm(b, PTX_U32, UINT32_MAX), at.base, at.index), items);
}

static void by_shape(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    if (!suits_per_lane(e, t))
        (suits_vectors(e, t) ? as_vectors_if_possible : lane_by_lane)(e, t, items);
    else if (!t->runs || t->runs->is_guess)
        scattered_per_lane(e, t, items);
    else
        either(e, t, if_runs_hold(b, t, bld_cmp_imm(b, MOD_EQ, t->lanes, UINT32_MAX)), LANE_USUAL,
               runs_per_lane, lane_by_lane, items);
}

/* ---- Addresses without a shape ---- */

static void without_runs(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct transfer scattered = *t;
    scattered.runs = NULL;
    by_shape(e, &scattered, items);
}

/* A tensor's strides and sizes come as parameters, and so hide that its index mostly runs along the
 * lanes. A test for that costs a tenth of a gather. */
static bool try_as_dense(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    struct runs runs;
    struct transfer dense = *t;
    dense.runs = &runs;
    if (t->runs || t->hooked || t->ordered || e->insn->joins_fields ||
        (t->address.space != PTX_GLOBAL && t->address.space != PTX_GENERIC) ||
        (e->size > SHORT_KERNEL_IN_LOOPS && !(e->bb->loop && e->bb->loop->innermost)) ||
        ssa_switched_off(e->program, DEBUG_NO_TUNING) ||
        !address_may_be_dense(e, t->address, t->items * item_bytes(t), &runs))
        return false;
    bool masked = !is_full(t->lanes) && t->items == 1 && can_mask(e, t);
    if (!masked)
        runs.holds = bld_and(b, runs.holds, bld_cmp_imm(b, MOD_EQ, t->lanes, UINT32_MAX));
    either(e, &dense, runs.holds, 0, masked ? masked_or_not : without_mask, without_runs, items);
    return true;
}

void emit_transfer(struct emitter *e, const struct transfer *t, struct val *items)
{
    if (!emit_by_pattern(e, t, lane_by_lane, items) && !try_as_dense(e, t, items))
        by_shape(e, t, items);
}

/* ---- Sums in shared memory ---- */

static void add_per_lane(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct transfer full = *t;
    full.lanes = bld_imm(&e->b, PTX_U32, UINT32_MAX);
    scattered_per_lane(e, &full, items);
}

void bld_add_to_shared(struct builder *b, struct val address, struct val x)
{
    struct emitter *e = b->emitter;
    struct transfer t = {.kind = JIT_ATOMIC,
                         .address = address_of(e, PTX_SHARED, address),
                         .type = PTX_U32,
                         .items = 1,
                         .lanes = b->active};
    if (e->bb->loop && e->size <= SHORT_KERNEL && !e->in_general_version && !b->spec->hooks &&
        !ssa_switched_off(e->program, DEBUG_NO_TUNING))
        either(e, &t, bld_cmp_imm(b, MOD_EQ, t.lanes, UINT32_MAX), 0, add_per_lane, lane_by_lane,
               &x);
    else
        lane_by_lane(e, &t, &x);
}
