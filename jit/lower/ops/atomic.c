/* atom and red. Most are one call, which keeps kernels that have many quick to compile. */
#include "jit/lower/ops/sync.h"

static void add_halves(struct builder *b, struct sync_call *call, struct val x)
{
    x = bld_as(b, PTX_U128, x);
    sync_add(call, bld_convert(b, PTX_U64, x));
    sync_add(call, bld_convert(b, PTX_U64, BLD_IMM(bld_shr, b, x, 64)));
}

static const char *routine(const struct builder *b, const char *in_lane_order)
{
    return b->spec->branch_order ? "hw_atomic_random_order" : in_lane_order;
}

static struct val atomic_128(struct builder *b, const struct operands *o, struct sync_call call)
{
    struct val old[] = {{.type = PTX_U64}, {.type = PTX_U64}};
    add_halves(b, &call, o->src[1]);
    if (call.mode.operation == MOD_CAS)
        add_halves(b, &call, o->src[2]);
    sync_emit(b, call, routine(b, "hw_atomic_128"), old, 2);
    return bld_or(b, bld_convert(b, PTX_U128, old[0]),
                  BLD_IMM(bld_shl, b, bld_convert(b, PTX_U128, old[1]), 64));
}

static unsigned element_count(const struct ptx_insn *insn)
{
    return ptx_has(insn, MOD_V8) ? 8 : ptx_has(insn, MOD_V4) ? 4 : ptx_has(insn, MOD_V2) ? 2 : 1;
}

/* ---- Integers at one address, which take one scalar operation for the warp ---- */

static bool combines(const struct builder *b, const struct operands *o, enum ptx_mod operation)
{
    enum ptx_kind kind = ptx_types[o->insn->types[0]].kind;
    if ((b->spec->hooks & JIT_HOOK_ACCESS) || bld_is_varying(o->src[0]) || kind == PTX_KIND_FLOAT ||
        kind == PTX_KIND_PACKED)
        return false;
    if (operation == MOD_ADD)
        return true;
    return !o->results_used &&
           (operation == MOD_MIN || operation == MOD_MAX || operation == MOD_AND ||
            operation == MOD_OR || operation == MOD_XOR);
}

/* Returns the old value. An update that would change nothing leaves the cache line shared. */
static struct val update_word(struct builder *b, struct sync_call call, enum lane_op op,
                              struct val x)
{
    struct val word = call.in[0];
    bool is_shared = call.mode.space == PTX_SHARED;
    if (!is_shared && (op == LANE_ADD || call.mode.releases))
        return bld_make(b, LANE_ATOMIC, x.type, false, op, BLD_VALUES(word, x));
    struct val old = bld_read(b, word, 0, x.type);
    old.ref->def->flags = LANE_ORDERED;
    struct val new = BLD_OP(b, op, old, x);
    if (is_shared) {
        bld_insn(b, LANE_STORE, 0, BLD_VALUES(word, new))->flags = LANE_ORDERED;
        return old;
    }
    struct bld_branch changes = bld_if(b, bld_cmp(b, MOD_NE, new, old), false);
    bld_make(b, LANE_ATOMIC, x.type, false, op, BLD_VALUES(word, x));
    bld_end_if(b, changes, NULL, NULL, 0);
    return old;
}

static void combine(struct builder *b, const struct operands *o, struct sync_call call)
{
    struct val x = o->src[1];
    struct val total;
    if (call.mode.operation == MOD_ADD && !bld_is_varying(x))
        total = bld_mul(b, x, bld_convert(b, x.type, BLD_OP(b, LANE_POPC, b->active)));
    else
        total = warp_reduce(b, o->insn, b->active, x);
    struct val old = update_word(b, call, sync_lane_op(o->insn), total);
    if (o->dst_count)
        o->dst[0] = o->results_used ? bld_add(b, old, warp_sum_before(b, b->active, x)) : old;
}

/* What a histogram does. */
static bool counts_in_shared(const struct builder *b, const struct operands *o,
                             enum ptx_mod operation)
{
    enum ptx_type type = o->insn->types[0];
    return operation == MOD_ADD && o->insn->space == PTX_SHARED && !o->results_used &&
           (type == PTX_U32 || type == PTX_S32) &&
           (!b->spec->hooks || (b->spec->hooks & JIT_HOOK_VALID_RANGES));
}

/* A vector is atomic element by element. */
void lower_atomic(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    unsigned count = element_count(o->insn);
    unsigned bytes = ptx_type_bits(type) / 8;
    struct sync_call whole = sync_call_for(b, o->insn);
    sync_add_address(b, &whole, JIT_ATOMIC, o->insn->space, o->src[0], count * bytes);
    whole.mode.one_address = !bld_is_varying(o->src[0]);
    if (combines(b, o, whole.mode.operation)) {
        combine(b, o, whole);
        return;
    }
    if (counts_in_shared(b, o, whole.mode.operation)) {
        struct val active = b->active;
        b->active = whole.lanes;
        bld_add_to_shared(b, o->src[0], o->src[1]);
        b->active = active;
        if (o->dst_count)
            o->dst[0] = o->src[1];
        return;
    }
    if (type == PTX_B128) {
        o->dst[0] = atomic_128(b, o, whole);
        return;
    }
    for (unsigned i = 0; i < count; i++) {
        struct sync_call call = whole;
        struct val old = {.type = ptx_int_type(8 * bytes, false)};
        call.in[0] = BLD_IMM(bld_add, b, call.in[0], i * bytes);
        sync_add(&call, o->src[1 + i]);
        if (call.mode.operation == MOD_CAS)
            sync_add(&call, o->src[2]);
        sync_emit(b, call, routine(b, "hw_atomic"), &old, 1);
        if (o->dst_count)
            o->dst[i] = old;
    }
}
