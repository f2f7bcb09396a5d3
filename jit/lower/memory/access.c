/* Loads and stores: their checks and order, and the regrouping of their values into the items that
 * transfer.c moves. An address that a whole run of lanes shares needs only scalar code. */
#include "jit/lower/memory/transfer.h"

#include <assert.h>
#include <string.h>

enum { MOST_VALUES = 8, WIDEST_ACCESS = 32 };

static bool is_ordered(const struct emitter *e)
{
    return e->insn->ptx->order || e->insn->ptx->uncached;
}

/* Narrow values travel in words, and 128-bit ones in halves. */
static struct transfer begin(struct emitter *e, enum jit_access_kind kind, struct address address,
                             enum ptx_type type, unsigned count, struct runs *runs)
{
    unsigned bits = ptx_type_bits(type);
    unsigned bytes = bits / 8 * count;
    if (bytes == 0 || bytes > WIDEST_ACCESS || ((bytes & (bytes - 1)) && !e->insn->joins_fields) ||
        count > MOST_VALUES)
        ssa_fail(e->func->program, PTX_UNSUPPORTED, "PTX line %u: an access of %u bytes",
                 e->insn->ptx->line, bytes);
    struct transfer t = {.kind = kind,
                         .address = address,
                         .type = type,
                         .lanes = e->b.active,
                         .ordered = is_ordered(e),
                         .alignment = e->insn->joins_fields ? bits / 8 : bytes};
    if (bits > 64)
        t.type = PTX_U64;
    else if (bits < 32 && count > 1 && count != 3)
        t.type = bytes >= 4 ? PTX_U32 : PTX_U16;
    t.items = 8 * bytes / ptx_type_bits(t.type);
    t.runs = address_runs(e, address, runs) ? runs : NULL;
    if (t.runs && !t.ordered)
        emit_prefetch(e, address, runs, kind == JIT_STORE);
    return t;
}

static bool is_level(const struct transfer *t)
{
    return t->runs && t->runs->stride == 0 && !t->runs->is_guess;
}

static unsigned load_items(struct emitter *e, struct transfer *t, struct val *items);
static unsigned store_items(struct emitter *e, struct transfer *t, struct val *items);

/* Makes the access with `items`: those to store, or room for those loaded, which it counts. */
static unsigned move_unchecked(struct emitter *e, struct transfer *t, struct val *items)
{
    return (t->kind == JIT_LOAD ? load_items : store_items)(e, t, items);
}

/* For those `lanes` that the hook has let through. */
static unsigned move_some(struct emitter *e, struct transfer t, struct val lanes, struct val *items)
{
    t.hooked = e->b.spec->hooks & JIT_HOOK_ACCESS;
    t.lanes = lanes;
    return move_unchecked(e, &t, items);
}

/* An access inside its valid range, or one that the hook has let through whole, moves as in a plain
 * run. */
static void move_tested(struct emitter *e, struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    struct bld_branch outside =
        bld_fork(b, bld_not(b, range_passes(e, t->address.test)), LANE_RARE);
    struct lane_bb *partly = bld_new_bb(b);
    e->on_rare_path = true;
    struct val lanes = address_check(e, t->address, t->kind, t->alignment);
    bld_branch(b, bld_cmp(b, MOD_NE, lanes, b->active), partly, outside.other, LANE_RARE);
    bld_enter(b, partly);
    bld_end_arm(b, &outside, items, move_some(e, *t, lanes, items));
    e->on_rare_path = false;
    bld_end_arm(b, &outside, items, move_unchecked(e, t, items));
}

static void move(struct emitter *e, struct transfer *t, struct val *items)
{
    if (e->batch) {
        struct val lanes = batch_lanes(e, t->address, t->alignment);
        if (lanes.ref)
            move_some(e, *t, lanes, items);
        else
            move_unchecked(e, t, items);
        return;
    }
    range_prepare(e, &t->address, t->runs, t->kind, t->alignment, NULL);
    if (t->address.test)
        move_tested(e, t, items);
    else
        move_some(e, *t, address_check(e, t->address, t->kind, t->alignment), items);
}

/* The same bits, lowest first, as `count` values of another width. */
static void regroup(struct builder *b, const struct val *from, struct val *to, enum ptx_type type,
                    unsigned count)
{
    unsigned old_bits = ptx_type_bits(from[0].type);
    unsigned bits = ptx_type_bits(type);
    enum ptx_type old_integer = ptx_int_type(old_bits, false);
    enum ptx_type integer = ptx_int_type(bits, false);
    for (unsigned i = 0; i < count; i++) {
        const struct val *first = from + i * bits / old_bits;
        struct val x = *first;
        if (bits < old_bits)
            x = BLD_IMM(bld_shr, b, bld_as(b, old_integer, x), i * bits % old_bits);
        if (bits != old_bits)
            x = bld_convert(b, integer, bld_as(b, old_integer, x));
        for (unsigned k = 1; k < bits / old_bits; k++) {
            struct val part = bld_convert(b, integer, bld_as(b, old_integer, first[k]));
            x = bld_or(b, x, BLD_IMM(bld_shl, b, part, (uint64_t)k * old_bits));
        }
        to[i] = bld_as(b, type, x);
    }
}

/* Whether any lane of the run takes part. */
static struct val run_is_active(struct emitter *e, const struct transfer *t, unsigned run)
{
    struct builder *b = &e->b;
    unsigned length = t->runs->length;
    if (length == JIT_LANES && !t->hooked)
        return bld_imm(b, PTX_PRED, 1);
    uint32_t members = UINT32_MAX >> (JIT_LANES - length) << (run * length % JIT_LANES);
    return bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, t->lanes, members), 0);
}

/* ---- Loads ---- */

/* A run without active lanes may have any address, so it reads the warp's state instead. */
static void load_for_run(struct emitter *e, const struct transfer *t, unsigned run,
                         struct val *items)
{
    struct builder *b = &e->b;
    struct val active = run_is_active(e, t, run);
    struct val warp = bld_make(b, LANE_WARP, PTX_U64, false, 0, NULL, 0);
    emit_single_transfer(e, t, bld_select(b, active, t->runs->starts[run], warp), items);
    for (unsigned i = 0; t->hooked && i < t->items; i++)
        items[i] = bld_select(b, active, items[i], bld_imm(b, t->type, 0));
}

static void load_for_lanes(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    emit_transfer(e, t, items);
    for (unsigned i = 0; t->hooked && i < t->items; i++)
        items[i] = bld_select(b, bld_unballot(b, t->lanes), items[i], bld_imm(b, t->type, 0));
}

static unsigned load_items(struct emitter *e, struct transfer *t, struct val *items)
{
    if (!is_level(t)) {
        load_for_lanes(e, t, items);
        return t->items;
    }
    assert(t->runs);
    for (unsigned run = 0; run < t->runs->count; run++)
        load_for_run(e, t, run, items + run * t->items);
    return t->runs->count * t->items;
}

/* Sets values[run][i], and returns how many runs have values of their own: scalars, or if there is
 * one run, perhaps vectors. */
static unsigned load(struct emitter *e, struct address address, enum ptx_type type, unsigned count,
                     struct val values[SSA_MAX_RUNS][MOST_VALUES])
{
    struct runs runs;
    struct val items[SSA_MAX_RUNS * MOST_VALUES] = {0};
    struct transfer t = begin(e, JIT_LOAD, address, type, count, &runs);
    move(e, &t, items);
    unsigned run_count = is_level(&t) ? runs.count : 1;
    for (unsigned run = 0; run < run_count; run++)
        regroup(&e->b, items + run * t.items, values[run], type, count);
    return run_count;
}

static struct val of_all_runs(struct emitter *e, struct val values[SSA_MAX_RUNS][MOST_VALUES],
                              unsigned run_count, unsigned index)
{
    struct val bases[SSA_MAX_RUNS];
    for (unsigned run = 0; run < run_count; run++)
        bases[run] = values[run][index];
    return run_count > 1 ? bld_spread(&e->b, bases, run_count) : values[0][index];
}

void bld_load(struct builder *b, enum ptx_space space, struct val address, struct val *values,
              unsigned count)
{
    struct val loaded[SSA_MAX_RUNS][MOST_VALUES];
    struct emitter *e = b->emitter;
    unsigned run_count = load(e, address_of(e, space, address), values[0].type, count, loaded);
    for (unsigned i = 0; i < count; i++)
        values[i] = of_all_runs(e, loaded, run_count, i);
}

void emit_load(struct emitter *e, const struct ssa_insn *insn)
{
    struct val loaded[SSA_MAX_RUNS][MOST_VALUES] = {0};
    struct address address = {.space = insn->ptx->space, .value = insn->src[0].value};
    unsigned run_count = load(e, address, insn->ptx->types[0], insn->dst_count, loaded);
    for (unsigned i = 0; i < insn->dst_count; i++) {
        const struct ssa_value *result = insn->dst[i];
        if (result->shape.kind != SSA_REGULAR)
            value_set(e, result, 0, of_all_runs(e, loaded, run_count, i));
        else
            for (unsigned run = 0; run < run_count; run++)
                value_set(e, result, run, loaded[run][i]);
    }
}

/* ---- Stores ---- */

/* When lanes store to one address, any one of them may win. */
static void store_once(struct emitter *e, const struct transfer *t, const struct val *items)
{
    struct builder *b = &e->b;
    struct val active = b->active;
    struct bld_branch any = {0};
    if (t->hooked)
        any = bld_if(b, run_is_active(e, t, 0), false);
    b->active = t->lanes;
    struct val firsts[MOST_VALUES];
    for (unsigned i = 0; i < t->items; i++)
        firsts[i] = bld_first_active(b, items[i]);
    b->active = active;
    emit_single_transfer(e, t, t->runs->starts[0], firsts);
    if (t->hooked)
        bld_end_if(b, any, NULL, NULL, 0);
}

static unsigned store_items(struct emitter *e, struct transfer *t, struct val *items)
{
    if (t->runs && is_level(t) && t->runs->count == 1)
        store_once(e, t, items);
    else
        emit_transfer(e, t, items);
    return 0;
}

static struct val are_level(struct builder *b, const struct val *items, unsigned count)
{
    struct val strays = bld_imm(b, PTX_U32, 0);
    for (unsigned i = 0; i < count; i++) {
        struct val bits = bld_as(b, ptx_int_type(ptx_type_bits(items[i].type), false), items[i]);
        strays =
            bld_or(b, strays, bld_ballot(b, bld_cmp(b, MOD_NE, bits, bld_first_active(b, bits))));
    }
    return bld_cmp_imm(b, MOD_EQ, bld_and(b, strays, b->active), 0);
}

static void store(struct emitter *e, struct address address, const struct val *values,
                  unsigned count)
{
    struct runs runs;
    struct val items[MOST_VALUES];
    struct transfer t = begin(e, JIT_STORE, address, values[0].type, count, &runs);
    regroup(&e->b, values, items, t.type, t.items);
    bool may_meet = !t.runs || t.runs->is_guess || t.runs->stride == 0;
    if ((e->b.spec->hooks & JIT_HOOK_USES) && (e->b.spec->hooks & JIT_HOOK_SYNC) && may_meet)
        t.address.is_level = are_level(&e->b, items, t.items);
    move(e, &t, items);
}

void bld_store(struct builder *b, enum ptx_space space, struct val address,
               const struct val *values, unsigned count)
{
    store(b->emitter, address_of(b->emitter, space, address), values, count);
}

void emit_store(struct emitter *e, const struct ssa_insn *insn)
{
    unsigned count = insn->src_count - 1 - ptx_has(insn->ptx, MOD_L2_CACHE_HINT);
    struct val *values = ARENA_NEW(e->b.arena, struct val, count + 1);
    for (unsigned i = 0; i < count; i++)
        values[i] = value_use(e, &insn->src[1 + i]);
    store(e, (struct address){.space = insn->ptx->space, .value = insn->src[0].value}, values,
          count);
}

bool access_suffers_from_mask(const struct emitter *e, const struct ssa_insn *insn)
{
    if (!ssa_is_op(insn, OP_LD) && !ssa_is_op(insn, OP_ST))
        return false;
    const struct ssa_value *address = insn->src[0].value;
    if (ssa_is_dense_access(insn) && e->b.target->masks_hide_streams)
        return true;
    if (address->shape.kind != SSA_REGULAR || ssa_is_uniform(address))
        return false;
    return !e->b.target->masks_cheaply ||
           address->shape.stride != ptx_type_bits(insn->ptx->types[0]) / 8;
}
