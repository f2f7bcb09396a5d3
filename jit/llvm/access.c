/* Loads, stores, atomics and fences. A warp's items travel as one dense vector, which holds lane
 * 0's items, then lane 1's, and so on. */
#include "jit/llvm/backend.h"

#include <assert.h>
#include <stdlib.h>

enum { LONGEST = JIT_LANES * LANE_MOST_ITEMS, WIDEST_LANE = 32 };

struct access {
    const struct lane_insn *insn;
    bool stores, ordered;
    LLVMTypeRef item;
    unsigned item_bytes, count;
    LLVMValueRef items[LANE_MOST_ITEMS]; /* those to store, or those loaded */
    LLVMValueRef dense;
};

/* `leading` counts the sources before the items. */
static struct access begin(struct backend *b, const struct lane_insn *insn, unsigned leading)
{
    struct access a = {
        .insn = insn, .stores = !insn->dst_count, .ordered = insn->flags & LANE_ORDERED};
    lane_type type = a.stores ? insn->src[leading]->type : insn->dst->type;
    a.item = llvm_type(b, lane_scalar(type));
    a.item_bytes = lane_bits(type) / 8;
    a.count = a.stores ? insn->src_count - leading : insn->dst_count;
    for (unsigned i = 0; a.stores && i < a.count; i++)
        a.items[i] = value_as(b, insn->src[leading + i], type);
    return a;
}

/* ---- Once for the warp ---- */

static void load_once(struct backend *b, struct access *a)
{
    LLVMValueRef pointer = pointer_of(b, a->insn->src[0]);
    if (!a->ordered) {
        for (unsigned i = 0; i < a->count; i++) {
            a->items[i] =
                llvm_load(b, a->item, llvm_offset(b, pointer, (int64_t)i * a->item_bytes), 1);
            if (a->insn->flags & LANE_FIXED)
                llvm_fix(b, a->items[i]);
        }
        return;
    }
    LLVMValueRef whole = llvm_load(b, a->count > 1 ? LLVMVectorType(a->item, a->count) : a->item,
                                   pointer, a->item_bytes * a->count);
    LLVMSetVolatile(whole, true);
    for (unsigned i = 0; i < a->count; i++)
        a->items[i] = a->count > 1
                          ? LLVMBuildExtractElement(b->llvm, whole, llvm_number(b, LANE_I32, i), "")
                          : whole;
}

static void store_once(struct backend *b, const struct access *a)
{
    LLVMValueRef whole =
        a->count > 1 ? LLVMGetPoison(LLVMVectorType(a->item, a->count)) : a->items[0];
    for (unsigned i = 0; a->count > 1 && i < a->count; i++)
        whole =
            LLVMBuildInsertElement(b->llvm, whole, a->items[i], llvm_number(b, LANE_I32, i), "");
    unsigned alignment = a->ordered ? a->item_bytes * a->count : 1;
    LLVMSetVolatile(llvm_store(b, whole, pointer_of(b, a->insn->src[0]), alignment), a->ordered);
}

/* ---- Run by run ---- */

/* One run's stretch of memory. */
struct stretch {
    LLVMValueRef pointer;
    unsigned step;      /* how many items lie between the starts of neighbouring lanes */
    unsigned length;    /* in items */
    int dense[LONGEST]; /* for each of those, its place in the dense vector, or -1 in a gap */
    int from[LONGEST];  /* for each of the run's items in the dense vector, its place here */
};

static void lay_out(struct backend *b, const struct access *a, unsigned run, struct stretch *s)
{
    int64_t stride = a->insn->imm;
    unsigned lanes = JIT_LANES / lane_run_count(a->insn);
    assert(a->item_bytes > 0);
    if (stride % a->item_bytes != 0 || llabs(stride) / a->item_bytes < a->count ||
        llabs(stride) / a->item_bytes > LANE_MOST_ITEMS)
        backend_fail(b, "lanes that are %lld bytes apart need the flag `per_lane`",
                     (long long)stride);
    s->step = (unsigned)(llabs(stride) / a->item_bytes);
    s->pointer =
        llvm_offset(b, pointer_of(b, a->insn->src[1 + run]), stride < 0 ? stride * (lanes - 1) : 0);
    s->length = lanes * s->step;
    for (unsigned i = 0; i < s->length; i++) {
        unsigned lane = stride < 0 ? lanes - 1 - i / s->step : i / s->step;
        bool used = i % s->step < a->count;
        s->dense[i] = used ? (int)((run * lanes + lane) * a->count + i % s->step) : -1;
        if (used)
            s->from[lane * a->count + i % s->step] = (int)i;
    }
}

/* Returns NULL for all. With all lanes active a load may read the gaps between them, but not the
 * one after the last. */
static LLVMValueRef mask_of(struct backend *b, const struct access *a, const struct stretch *s)
{
    bool is_full = lane_equals(a->insn->src[0], UINT32_MAX);
    unsigned end = s->length - (s->step - a->count);
    if (is_full && end == s->length)
        return NULL;
    int lanes[LONGEST];
    for (unsigned i = 0; i < s->length; i++)
        lanes[i] = s->dense[i] >= 0                   ? s->dense[i] / (int)a->count
                   : is_full && !a->stores && i < end ? 0
                                                      : -1;
    return x86_spread_mask(b, integer_of(b, a->insn->src[0]), lanes, s->length);
}

static LLVMValueRef move_stretch(struct backend *b, const struct access *a, const struct stretch *s)
{
    LLVMTypeRef types[] = {LLVMVectorType(a->item, s->length), llvm_pointer_type(b)};
    LLVMValueRef mask = mask_of(b, a, s);
    LLVMValueRef args[] = {a->stores ? llvm_shuffle(b, a->dense, NULL, s->dense, s->length) : NULL,
                           s->pointer, llvm_number(b, LANE_I32, 1), mask, LLVMConstNull(types[0])};
    if (mask)
        return a->stores ? llvm_intrinsic(b, "llvm.masked.store", types, 2, args, 4)
                         : llvm_intrinsic(b, "llvm.masked.load", types, 2, args + 1, 4);
    LLVMValueRef move = a->stores ? llvm_store(b, args[0], s->pointer, a->item_bytes)
                                  : llvm_load(b, types[0], s->pointer, a->item_bytes);
    LLVMSetVolatile(move, a->ordered);
    return move;
}

static void move_runs(struct backend *b, struct access *a)
{
    LLVMValueRef parts[LANE_MOST_RUNS];
    unsigned runs = lane_run_count(a->insn);
    for (unsigned run = 0; run < runs; run++) {
        struct stretch s;
        lay_out(b, a, run, &s);
        parts[run] = move_stretch(b, a, &s);
        if (!a->stores)
            parts[run] = llvm_shuffle(b, parts[run], NULL, s.from, JIT_LANES / runs * a->count);
    }
    if (!a->stores)
        a->dense = llvm_concat(b, parts, runs);
}

/* ---- Lane by lane ---- */

static void move_by_instruction(struct backend *b, struct access *a)
{
    const struct lane_insn *insn = a->insn;
    if (!a->stores && (a->dense = x86_gather(b, insn)))
        return;
    LLVMValueRef index = integer_of(b, insn->src[2]);
    LLVMTypeRef unit = LLVMArrayType2(llvm_type(b, LANE_I8), insn->imm ? insn->imm : 1);
    LLVMValueRef base = x86_gather_base(b, pointer_of(b, insn->src[1]), index);
    LLVMValueRef pointers = LLVMBuildGEP2(b->llvm, unit, base, &index, 1, "");
    LLVMTypeRef types[] = {LLVMVectorType(a->item, JIT_LANES), LLVMTypeOf(pointers)};
    LLVMValueRef args[] = {a->dense, pointers, llvm_number(b, LANE_I32, a->item_bytes),
                           x86_spread_mask(b, integer_of(b, insn->src[0]), NULL, JIT_LANES),
                           LLVMConstNull(types[0])};
    a->dense = a->stores ? llvm_intrinsic(b, "llvm.masked.scatter", types, 2, args, 4)
                         : llvm_intrinsic(b, "llvm.masked.gather", types, 2, args + 1, 4);
}

/* See jit/routines/access.h. */
static void move_by_routine(struct backend *b, struct access *a)
{
    const struct lane_insn *insn = a->insn;
    unsigned bytes = a->item_bytes * a->count;
    bool whole = a->ordered && bytes == 16;
    if (!b->dense)
        b->dense = llvm_memory(b, JIT_LANES * WIDEST_LANE);
    if (!b->indices)
        b->indices = llvm_memory(b, sizeof(struct jit_lanes));
    llvm_store(b, integer_of(b, insn->src[2]), b->indices, LANE_ALIGNMENT);
    if (a->stores)
        llvm_store(b, a->dense, b->dense, LANE_ALIGNMENT);

    char name[32];
    (void)snprintf(name, sizeof name, "hw_%s_%s%u",
                   insn->op == LANE_SCATTER_ADD ? "add" : lane_ops[insn->op].name,
                   whole ? "whole_" : "", bytes);
    LLVMValueRef args[] = {b->dense, integer_of(b, insn->src[1]), b->indices,
                           llvm_number(b, LANE_I64, insn->imm), integer_of(b, insn->src[0])};
    LLVMValueRef call = llvm_call(b, name, NULL, args, COUNT_OF(args));
    if (!whole)
        llvm_text_attribute(b, call, "no_caller_saved_registers", "");
    if (!a->stores)
        a->dense =
            llvm_load(b, LLVMVectorType(a->item, JIT_LANES * a->count), b->dense, LANE_ALIGNMENT);
}

static void move_densely(struct backend *b, struct access *a)
{
    const struct lane_insn *insn = a->insn;
    int places[LONGEST];
    for (unsigned i = 0; a->stores && i < JIT_LANES * a->count; i++)
        places[i] = (int)(i % a->count * JIT_LANES + i / a->count);
    if (a->stores)
        a->dense = a->count == 1 ? a->items[0]
                                 : llvm_shuffle(b, llvm_concat(b, a->items, a->count), NULL, places,
                                                JIT_LANES * a->count);
    if (insn->op == LANE_LOAD_RUNS || insn->op == LANE_STORE_RUNS)
        move_runs(b, a);
    else if ((insn->flags & LANE_BY_ROUTINE) || insn->op == LANE_SCATTER_ADD || a->count > 1)
        move_by_routine(b, a);
    else
        move_by_instruction(b, a);
    for (unsigned i = 0; !a->stores && i < a->count; i++) {
        for (unsigned lane = 0; lane < JIT_LANES; lane++)
            places[lane] = (int)(lane * a->count + i);
        a->items[i] = a->count == 1 ? a->dense : llvm_shuffle(b, a->dense, NULL, places, JIT_LANES);
    }
}

/* The processor keeps the order of these accesses, so only LLVM has to be told. */
static void keep_order(struct backend *b, const struct access *a)
{
    if (a->ordered)
        LLVMBuildFence(b->llvm, LLVMAtomicOrderingAcquireRelease, true, "");
}

static void build_move(struct backend *b, const struct lane_insn *insn, unsigned leading)
{
    struct access a = begin(b, insn, leading);
    keep_order(b, &a);
    if (insn->op == LANE_LOAD)
        load_once(b, &a);
    else if (insn->op == LANE_STORE)
        store_once(b, &a);
    else if (insn->flags & LANE_PER_LANE)
        build_per_lane(b, insn, a.items, a.count);
    else
        move_densely(b, &a);
    keep_order(b, &a);
    for (unsigned i = 0; i < insn->dst_count; i++)
        define(b, &insn->dst[i], a.items[i]);
}

/* ---- The rest ---- */

static void build_atomic(struct backend *b, const struct lane_insn *insn)
{
    static const LLVMAtomicRMWBinOp operations[LANE_OP_COUNT] = {
        [LANE_ADD] = LLVMAtomicRMWBinOpAdd,   [LANE_AND] = LLVMAtomicRMWBinOpAnd,
        [LANE_OR] = LLVMAtomicRMWBinOpOr,     [LANE_XOR] = LLVMAtomicRMWBinOpXor,
        [LANE_UMIN] = LLVMAtomicRMWBinOpUMin, [LANE_UMAX] = LLVMAtomicRMWBinOpUMax,
        [LANE_SMIN] = LLVMAtomicRMWBinOpMin,  [LANE_SMAX] = LLVMAtomicRMWBinOpMax,
    };
    define(b, insn->dst,
           LLVMBuildAtomicRMW(b->llvm, operations[insn->imm], pointer_of(b, insn->src[0]),
                              integer_of(b, insn->src[1]), LLVMAtomicOrderingAcquireRelease,
                              false));
}

static void build_prefetch(struct backend *b, const struct lane_insn *insn)
{
    enum { NEAREST_CACHE = 3, DATA = 1 };
    LLVMValueRef args[] = {pointer_of(b, insn->src[0]), llvm_number(b, LANE_I32, insn->imm),
                           llvm_number(b, LANE_I32, NEAREST_CACHE), llvm_number(b, LANE_I32, DATA)};
    llvm_simple_intrinsic(b, "llvm.prefetch", args, COUNT_OF(args));
}

void build_access(struct backend *b, const struct lane_insn *insn)
{
    switch (insn->op) {
    case LANE_SET_FIELD:
        llvm_store(b, value_of(b, insn->src[0]),
                   llvm_offset(b, b->structures[__builtin_ctz(insn->flags)], insn->imm), 1);
        break;
    case LANE_LOAD:
    case LANE_STORE:
        build_move(b, insn, 1);
        break;
    case LANE_LOAD_RUNS:
    case LANE_STORE_RUNS:
        build_move(b, insn, 1 + lane_run_count(insn));
        break;
    case LANE_ATOMIC:
        build_atomic(b, insn);
        break;
    case LANE_FENCE:
        LLVMBuildFence(b->llvm, LLVMAtomicOrderingAcquireRelease, false, "");
        if (insn->flags & LANE_ORDERED)
            x86_order_stores_and_loads(b);
        break;
    case LANE_PREFETCH:
        build_prefetch(b, insn);
        break;
    default:
        build_move(b, insn, 3);
    }
}
