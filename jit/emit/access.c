/* Loads and stores: their checks and order, and the regrouping of their values into the items that
 * transfer.c moves. An address that a whole run of lanes shares needs only scalar code. */
#include "jit/emit/transfer.h"
#include "jit/lower/native.h"

#include <string.h>

enum { MOST_VALUES = 8, WIDEST_ACCESS = 32 };

static bool is_ordered(const struct emitter *e)
{
    return e->insn->ptx->order || e->insn->ptx->uncached;
}

/* x86 keeps the order of these accesses, so only LLVM has to be told. */
static void keep_order(struct emitter *e, const struct transfer *t)
{
    if (t->ordered)
        LLVMBuildFence(e->b.llvm, LLVMAtomicOrderingAcquireRelease, true, "");
}

/* Narrow values travel in words, and 128-bit ones in halves. */
static struct transfer begin(struct emitter *e, enum jit_access_kind kind, struct address address,
                             enum ptx_type type, unsigned count, struct runs *runs)
{
    unsigned bits = ptx_type_bits(type);
    unsigned bytes = bits / 8 * count;
    if (bytes == 0 || bytes > WIDEST_ACCESS || ((bytes & (bytes - 1)) && !e->insn->is_row) ||
        count > MOST_VALUES)
        ir_fail(e->func->program, PTX_UNSUPPORTED, "PTX line %u: an access of %u bytes",
                e->insn->ptx->line, bytes);
    struct transfer t = {.kind = kind,
                         .address = address,
                         .type = type,
                         .lanes = e->b.active,
                         .ordered = is_ordered(e),
                         .alignment = e->insn->is_row ? bits / 8 : bytes};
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

/* Makes one access with `items`: those to store, or room for those loaded, which it counts. */
typedef unsigned mover(struct emitter *e, struct transfer *t, struct val *items);

struct way {
    mover *move;
    struct transfer transfer;
};

/* Takes the first way if `usual` holds, and else the second. */
static unsigned move_either_way(struct emitter *e, struct val usual, struct way *ways,
                                struct val *items)
{
    struct builder *b = &e->b;
    uint64_t known = 0;
    if (bld_is_const(usual, &known))
        return ways[!known].move(e, &ways[!known].transfer, items);
    struct val results[2][IR_MAX_RUNS * MOST_VALUES];
    LLVMBasicBlockRef blocks[] = {llvm_block(e), llvm_block(e)};
    LLVMBasicBlockRef join = llvm_block(e);
    bool was_rare = e->on_rare_path;
    unsigned count = 0;
    llvm_branch(e, usual, blocks[0], blocks[1], ODDS_USUAL);
    for (unsigned i = 0; i < 2; i++) {
        llvm_go_on_in(e, blocks[i]);
        e->on_rare_path = was_rare || i == 1;
        memcpy(results[i], items, ways[i].transfer.items * sizeof *items);
        count = ways[i].move(e, &ways[i].transfer, results[i]);
        blocks[i] = LLVMGetInsertBlock(b->llvm);
        LLVMBuildBr(b->llvm, join);
    }
    e->on_rare_path = was_rare;
    llvm_go_on_in(e, join);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef both[] = {results[0][i].ref, results[1][i].ref};
        items[i] = (struct val){LLVMBuildPhi(b->llvm, LLVMTypeOf(both[0]), ""), results[0][i].type};
        LLVMAddIncoming(items[i].ref, both, blocks, 2);
    }
    return count;
}

static unsigned load_items(struct emitter *e, struct transfer *t, struct val *items);
static unsigned store_items(struct emitter *e, struct transfer *t, struct val *items);

static unsigned move_densely(struct emitter *e, struct transfer *t, struct val *items)
{
    return (t->kind == JIT_LOAD ? load_items : store_items)(e, t, items);
}

static unsigned move_as_rows(struct emitter *e, struct transfer *t, struct val *items)
{
    emit_rows(e, t, items);
    return t->kind == JIT_LOAD ? t->items : 0;
}

static unsigned move_rows_if_possible(struct emitter *e, struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    struct way ways[] = {{move_as_rows, *t}, {move_densely, *t}};
    ways[1].transfer.runs = NULL;
    if (!t->runs || t->runs->is_guess)
        return move_as_rows(e, &ways[1].transfer, items);
    struct val fits = bld_cmp_imm(b, MOD_EQ, t->lanes, UINT32_MAX);
    return move_either_way(e, t->runs->holds.ref ? bld_and(b, t->runs->holds, fits) : fits, ways,
                           items);
}

static unsigned move_unchecked(struct emitter *e, struct transfer *t, struct val *items)
{
    keep_order(e, t);
    unsigned count = (rows_suit(e, t) ? move_rows_if_possible : move_densely)(e, t, items);
    keep_order(e, t);
    return count;
}

static unsigned move_checked(struct emitter *e, struct transfer *t, struct val *items)
{
    t->hooked = e->b.spec->hooks & JIT_HOOK_ACCESS;
    t->lanes = address_check(e, t->address, t->kind, t->alignment);
    return move_unchecked(e, t, items);
}

/* With clearances, the usual way is that of a plain run. */
static void move(struct emitter *e, struct transfer *t, struct val *items)
{
    struct way ways[] = {{move_unchecked, *t}, {move_checked, *t}};
    if ((e->b.spec->hooks & JIT_HOOK_CLEARANCES) && t->address.space != PTX_LOCAL)
        move_either_way(e, emit_is_cleared(e, t->address, t->runs, t->alignment), ways, items);
    else
        move_checked(e, t, items);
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

static LLVMTypeRef row_type(struct emitter *e, const struct transfer *t)
{
    LLVMTypeRef item = bld_llvm_type(&e->b, t->type, false);
    return t->items > 1 ? LLVMVectorType(item, t->items) : item;
}

/* ---- Loads ---- */

/* A run without active lanes may have any address, so it reads the warp's state instead. */
static void load_for_run(struct emitter *e, const struct transfer *t, unsigned run,
                         struct val *items)
{
    struct builder *b = &e->b;
    struct val active = run_is_active(e, t, run);
    LLVMValueRef pointer = LLVMBuildSelect(b->llvm, active.ref, t->runs->starts[run], b->warp, "");
    unsigned bytes = ptx_type_bits(t->type) / 8;
    LLVMValueRef row = NULL;
    if (t->ordered) {
        row = llvm_load(e, row_type(e, t), pointer, bytes * t->items);
        LLVMSetVolatile(row, true);
    }
    for (unsigned i = 0; i < t->items; i++) {
        items[i] = (struct val){row, t->type};
        if (!row)
            items[i] = bld_field(b, pointer, (size_t)i * bytes, t->type);
        else if (t->items > 1)
            items[i].ref = LLVMBuildExtractElement(b->llvm, row, bld_imm(b, PTX_U32, i).ref, "");
        if (t->hooked)
            items[i] = bld_select(b, active, items[i], bld_imm(b, t->type, 0));
    }
}

static void load_for_lanes(struct emitter *e, const struct transfer *t, struct val *items)
{
    struct builder *b = &e->b;
    LLVMValueRef dense = emit_transfer(e, t);
    for (unsigned i = 0; i < t->items; i++) {
        int places[JIT_LANES];
        for (unsigned lane = 0; lane < JIT_LANES; lane++)
            places[lane] = (int)(lane * t->items + i);
        items[i] = (struct val){
            t->items > 1 ? llvm_shuffle(e, dense, NULL, places, JIT_LANES) : dense, t->type};
        if (t->hooked)
            items[i] = bld_select(b, bld_unballot(b, t->lanes), items[i], bld_imm(b, t->type, 0));
    }
}

static unsigned load_items(struct emitter *e, struct transfer *t, struct val *items)
{
    if (!is_level(t)) {
        load_for_lanes(e, t, items);
        return t->items;
    }
    for (unsigned run = 0; run < t->runs->count; run++)
        load_for_run(e, t, run, items + run * t->items);
    return t->runs->count * t->items;
}

/* Sets values[run][i], and returns how many runs have values of their own: scalars, or if there is
 * one run, perhaps vectors. */
static unsigned load(struct emitter *e, struct address address, enum ptx_type type, unsigned count,
                     struct val values[IR_MAX_RUNS][MOST_VALUES])
{
    struct runs runs;
    struct val items[IR_MAX_RUNS * MOST_VALUES] = {0};
    struct transfer t = begin(e, JIT_LOAD, address, type, count, &runs);
    move(e, &t, items);
    unsigned run_count = is_level(&t) ? runs.count : 1;
    for (unsigned run = 0; run < run_count; run++)
        regroup(&e->b, items + run * t.items, values[run], type, count);
    return run_count;
}

static struct val of_all_runs(struct emitter *e, struct val values[IR_MAX_RUNS][MOST_VALUES],
                              unsigned run_count, unsigned index)
{
    struct val bases[IR_MAX_RUNS];
    for (unsigned run = 0; run < run_count; run++)
        bases[run] = values[run][index];
    return run_count > 1 ? value_spread(e, bases, run_count) : values[0][index];
}

void bld_load(struct builder *b, enum ptx_space space, struct val address, struct val *values,
              unsigned count)
{
    struct val loaded[IR_MAX_RUNS][MOST_VALUES];
    struct emitter *e = b->emitter;
    unsigned run_count = load(e, address_of(e, space, address), values[0].type, count, loaded);
    for (unsigned i = 0; i < count; i++)
        values[i] = of_all_runs(e, loaded, run_count, i);
}

void emit_load(struct emitter *e, const struct ir_insn *insn)
{
    struct val loaded[IR_MAX_RUNS][MOST_VALUES] = {0};
    struct address address = {.space = insn->ptx->space, .value = insn->src[0].value};
    unsigned run_count = load(e, address, insn->ptx->types[0], insn->dst_count, loaded);
    for (unsigned i = 0; i < insn->dst_count; i++) {
        const struct ir_value *result = insn->dst[i];
        if (result->shape.kind != IR_REGULAR)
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
    LLVMValueRef row = LLVMGetPoison(row_type(e, t));
    for (unsigned i = 0; i < t->items; i++) {
        LLVMValueRef item = bld_first_active(b, items[i]).ref;
        row = t->items > 1
                  ? LLVMBuildInsertElement(b->llvm, row, item, bld_imm(b, PTX_U32, i).ref, "")
                  : item;
    }
    b->active = active;
    LLVMSetVolatile(llvm_store(e, row, t->runs->starts[0], ptx_type_bits(t->type) / 8 * t->items),
                    t->ordered);
    if (t->hooked)
        bld_end_if(b, any, NULL, NULL, 0);
}

static LLVMValueRef interleave(struct emitter *e, const struct val *items, unsigned count)
{
    LLVMValueRef vectors[MOST_VALUES] = {0};
    int places[JIT_LANES * MOST_VALUES];
    for (unsigned i = 0; i < count + (count == 3); i++)
        vectors[i] = bld_splat(&e->b, items[i % count]).ref;
    if (count == 1)
        return vectors[0];
    for (unsigned i = 0; i < JIT_LANES * count; i++)
        places[i] = (int)(i % count * JIT_LANES + i / count);
    return llvm_shuffle(e, native_concat(&e->b, vectors, count + (count == 3)), NULL, places,
                        JIT_LANES * count);
}

static unsigned store_items(struct emitter *e, struct transfer *t, struct val *items)
{
    if (t->runs && is_level(t) && t->runs->count == 1) {
        store_once(e, t, items);
    } else {
        t->stored = interleave(e, items, t->items);
        emit_transfer(e, t);
    }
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

void emit_store(struct emitter *e, const struct ir_insn *insn)
{
    unsigned count = insn->src_count - 1 - ptx_has(insn->ptx, MOD_L2_CACHE_HINT);
    struct val *values = ARENA_NEW(e->b.arena, struct val, count + 1);
    for (unsigned i = 0; i < count; i++)
        values[i] = value_use(e, &insn->src[1 + i]);
    store(e, (struct address){.space = insn->ptx->space, .value = insn->src[0].value}, values,
          count);
}

bool access_suffers_from_mask(const struct emitter *e, const struct ir_insn *insn)
{
    if (!ir_is_op(insn, OP_LD) && !ir_is_op(insn, OP_ST))
        return false;
    const struct ir_value *address = insn->src[0].value;
    if (address->shape.kind != IR_REGULAR || ir_is_uniform(address))
        return false;
    return !e->target->avx512 || address->shape.stride != ptx_type_bits(insn->ptx->types[0]) / 8;
}
