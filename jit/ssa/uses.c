/* Tells the access hook what becomes of the value that an access moves; see JIT_HOOK_USES. */
#include "jit/ssa/instrument.h"

/* The demand on a value: what later instructions make of it. MERGED marks an instruction's result
 * instead, in which the old bits of a word only stand beside a new bit-field. */
enum { CONSUMED = 1, COMPUTED_ON = 2, DECIDES = 4, GUESSES = 8, STORED = 16, MERGED = 32 };

static bool only_moves(const struct ssa_insn *insn)
{
    return insn->kind == SSA_PACK || insn->kind == SSA_PART || ssa_is_op(insn, OP_CVT_INT) ||
           (insn->kind == SSA_PHI && insn->src_count == 1);
}

/* ---- Bit-fields, which are assigned by a load, a mask and a store ---- */

/* Which source has the bits that stay, in `bfi` or in `and` or `or` with a constant. */
static uint32_t old_bits_of(const struct ssa_insn *insn)
{
    return ssa_is_op(insn, OP_BFI) || !insn->src[0].value->def;
}

static bool is_same_address(const struct ssa_value *x, const struct ssa_value *y)
{
    if (x == y || (!x->def && !y->def && x->bits == y->bits))
        return true;
    if (!ssa_is_op(x->def, OP_ADD) || !ssa_is_op(y->def, OP_ADD))
        return false;
    const struct ssa_use *a = x->def->src, *b = y->def->src;
    return !a[1].value->def && is_same_address(a[1].value, b[1].value) && a[0].value == b[0].value;
}

static bool is_loaded_from(const struct ssa_value *value, const struct ssa_value *address)
{
    const struct ssa_insn *insn = value->def;
    while (insn && insn->kind != SSA_PHI && only_moves(insn))
        insn = insn->src[0].value->def;
    return insn && ssa_is_op(insn, OP_LD) && is_same_address(insn->src[0].value, address);
}

static void mark_merges(uint8_t *demands, const struct ssa_value *stored,
                        const struct ssa_value *address, unsigned depth)
{
    const struct ssa_insn *insn = stored->def;
    bool is_logic = ssa_is_op(insn, OP_AND) || ssa_is_op(insn, OP_OR);
    if (!insn || depth == 0 || !(is_logic || ssa_is_op(insn, OP_BFI) || only_moves(insn)))
        return;
    bool masks =
        is_logic ? !insn->src[0].value->def || !insn->src[1].value->def : ssa_is_op(insn, OP_BFI);
    if (masks && is_loaded_from(insn->src[old_bits_of(insn)].value, address))
        demands[stored->id] |= MERGED;
    for (uint32_t i = 0; i < insn->src_count && i < 2; i++)
        mark_merges(demands, insn->src[i].value, address, depth - 1);
}

static void find_bit_fields(const struct ssa_func *func, uint8_t *demands)
{
    enum { DEEPEST_MERGE = 8 };
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            for (uint32_t i = 1; ssa_is_op(insn, OP_ST) && i < insn->src_count; i++)
                mark_merges(demands, insn->src[i].value, insn->src[0].value, DEEPEST_MERGE);
}

/* ---- Demands ---- */

static bool is_loaded(const struct ssa_value *value, unsigned depth)
{
    const struct ssa_insn *insn = value->def;
    bool passes_on = insn && depth > 0 && (insn->kind == SSA_PHI || only_moves(insn));
    for (uint32_t i = 0; passes_on && i < insn->src_count && i < 2; i++)
        if (is_loaded(insn->src[i].value, depth - 1))
            return true;
    return ssa_is_op(insn, OP_LD);
}

/* A comparison of indices, as opposed to one of values that have just been loaded. */
static bool is_bounds_test(const struct ssa_value *predicate)
{
    enum { DEEPEST_MOVE = 4 };
    const struct ssa_insn *insn = predicate->def;
    return ssa_is_op(insn, OP_SETP) && !ptx_type_is_float(insn->ptx->types[0]) &&
           !is_loaded(insn->src[0].value, DEEPEST_MOVE) &&
           !is_loaded(insn->src[1].value, DEEPEST_MOVE);
}

/* nvcc computes both sides of `i < n && x < y`, where the source would not have looked at x. */
static bool is_short_circuited(const struct ssa_insn *insn, uint32_t index)
{
    return (ssa_is_op(insn, OP_AND) || ssa_is_op(insn, OP_OR)) && insn->dst[0]->type == PTX_PRED &&
           is_bounds_test(insn->src[!index].value) && !is_bounds_test(insn->src[index].value);
}

/* The demand on a value that only some lanes go on to use. nvcc does not compute before the branch
 * what only one arm needs, so the computing still counts. */
static unsigned if_chosen(unsigned demand)
{
    return (demand & ~(CONSUMED | STORED)) | (demand & CONSUMED ? COMPUTED_ON : 0);
}

/* What an instruction makes of one of its sources. CONSUMED says that it matters even as it is, and
 * COMPUTED_ON that it matters once something has been computed from it. */
static unsigned demand_in(const struct ssa_insn *insn, uint32_t index, const uint8_t *demands)
{
    unsigned later = 0;
    for (uint32_t i = 0; i < insn->dst_count; i++)
        later |= demands[insn->dst[i]->id];
    if (insn->kind == SSA_HOOK)
        return 0;
    if ((later & MERGED) && index == old_bits_of(insn))
        return 0;
    later &= ~MERGED;
    if (only_moves(insn))
        return later;
    /* A choice may be there to drop what is undefined. */
    if (insn->kind == SSA_PHI)
        return insn->bb->preds[index]->succ_count == 1 ? later : if_chosen(later);
    if ((ssa_is_op(insn, OP_SELP) && index < 2) || is_short_circuited(insn, index))
        return later & (DECIDES | GUESSES);
    if (ssa_is_pure(insn))
        return later | (later & COMPUTED_ON ? CONSUMED : 0);
    if (insn->kind != SSA_PTX || (ssa_traits(insn) & (MEETS | BLOCKS)))
        return (later & DECIDES) | (ssa_is_op(insn, OP_SHFL_SYNC) ? COMPUTED_ON : 0);
    if (ssa_is_op(insn, OP_ST) && index > 0)
        return COMPUTED_ON | STORED;
    return CONSUMED | COMPUTED_ON | (ptx_has(insn->ptx, MOD_CAS) && index == 1 ? GUESSES : 0);
}

/* A use in another block may be one that only the lanes with defined values reach. */
static bool add_demand(uint8_t *demands, const struct ssa_value *value, const struct ssa_bb *bb,
                       unsigned demand)
{
    if (value->def && value->def->bb != bb && value->def->bb->mask_of != bb->mask_of)
        demand = if_chosen(demand);
    bool changed = (demands[value->id] | demand) != demands[value->id];
    demands[value->id] |= demand;
    return changed;
}

static const uint8_t *find_demands(const struct ssa_func *func)
{
    uint8_t *demands = ARENA_NEW(func->program->arena, uint8_t, func->value_count);
    find_bit_fields(func, demands);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = func->bb_count; id-- > 0;) {
            const struct ssa_bb *bb = func->bbs[id];
            if (bb->cond)
                changed |= add_demand(demands, bb->cond, bb, CONSUMED | COMPUTED_ON | DECIDES);
            for (const struct ssa_insn *insn = bb->last; insn; insn = insn->prev)
                for (uint32_t i = 0; i < insn->src_count; i++)
                    changed |= add_demand(demands, insn->src[i].value,
                                          insn->kind == SSA_PHI ? bb->preds[i] : bb,
                                          demand_in(insn, i, demands));
        }
    }
    return demands;
}

bool ssa_is_strong(const struct ssa_insn *insn)
{
    return insn->ptx->order != PTX_ORDER_NONE;
}

static uint32_t copy_number(const struct ssa_insn *load)
{
    return JIT_ACCESS_COPY(1 + load->dst[0]->id % UINT8_MAX);
}

static uint32_t flags_of_load(const struct ssa_insn *insn, const uint8_t *demands)
{
    unsigned demand = 0;
    bool is_used = ssa_is_strong(insn);
    for (uint32_t i = 0; i < insn->dst_count; i++) {
        demand |= demands[insn->dst[i]->id];
        is_used |= insn->dst[i]->uses > 0;
    }
    if (!is_used)
        return JIT_ACCESS_UNUSED;
    /* The first guess of a compare-and-swap loop is read plainly, and may be stale. */
    return copy_number(insn) | (demand & CONSUMED ? JIT_ACCESS_CONSUMED : 0) |
           (demand & DECIDES ? JIT_ACCESS_DECIDES : 0) | (demand & STORED ? JIT_ACCESS_KEPT : 0) |
           (ssa_is_strong(insn) || (demand & GUESSES) ? JIT_ACCESS_STRONG : 0);
}

static uint32_t flags_of_store(const struct ssa_insn *insn)
{
    const struct ssa_insn *origin = insn->src[1].value->def;
    uint32_t flags = JIT_ACCESS_SAME_VALUE | JIT_ACCESS_LEVEL;
    for (uint32_t i = 1; i < insn->src_count; i++) {
        const struct ssa_value *value = insn->src[i].value;
        if (value->def && value->def->kind != SSA_PARAM)
            flags &= ssa_is_uniform(value) ? ~JIT_ACCESS_SAME_VALUE : 0;
        origin = value->def == origin ? origin : NULL;
    }
    return flags | (ssa_is_op(origin, OP_LD) ? copy_number(origin) : 0) |
           (ssa_is_strong(insn) ? JIT_ACCESS_STRONG : 0);
}

static void describe_event(struct ssa_insn *insn, const uint8_t *demands)
{
    if (insn->src_count > 0 && insn->imm == JIT_EVENT_MODE(JIT_EVENT_AFTER_SYNC, insn->src_count) &&
        (demands[insn->src[0].value->id] & CONSUMED))
        insn->imm = JIT_EVENT_MODE(JIT_EVENT_AFTER_CONSUMED_SYNC, insn->src_count);
}

static bool may_be_barrier(const struct ssa_insn *insn)
{
    return insn->kind == SSA_CALL || (ssa_traits(insn) & BLOCKS);
}

/* Gives each way out of the code with barriers a bit, and each block after it the bits of the ways
 * that lead there. Returns those of the ways that come to an access. */
static uint64_t follow_ways_out(const struct ssa_func *func, const bool *leads_to_barrier,
                                uint32_t first_barrier, uint64_t *ways)
{
    uint64_t used = 0;
    unsigned count = 0;
    ssa_foreach_bb (bb, func) {
        bool starts_ways = leads_to_barrier[bb->id] && (bb->id >= first_barrier || bb->loop);
        for (uint32_t i = 0; i < bb->succ_count; i++)
            if (!leads_to_barrier[bb->succ[i]->id])
                ways[bb->succ[i]->id] |= starts_ways ? UINT64_C(1) << count++ % 64 : ways[bb->id];
        ssa_foreach_insn (insn, bb)
            if (insn->kind == SSA_PTX && insn->ptx->access)
                used |= ways[bb->id];
    }
    return used;
}

/* The tail is the code after the last barrier that all ways out share. What a thread does on its
 * way to an early `return` is not part of it, although others may do the same a barrier later. */
static void mark_tail(struct ssa_func *func)
{
    bool *leads_to_barrier = ARENA_NEW(func->program->arena, bool, func->bb_count);
    uint32_t first_barrier = UINT32_MAX;
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (may_be_barrier(insn)) {
                leads_to_barrier[bb->id] = true;
                first_barrier = bb->id < first_barrier ? bb->id : first_barrier;
            }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = func->bb_count; id-- > 0;)
            for (uint32_t i = 0; i < func->bbs[id]->succ_count && !leads_to_barrier[id]; i++)
                changed |= leads_to_barrier[id] = leads_to_barrier[func->bbs[id]->succ[i]->id];
    }
    uint64_t *ways = ARENA_NEW(func->program->arena, uint64_t, func->bb_count);
    uint64_t used = follow_ways_out(func, leads_to_barrier, first_barrier, ways);
    ssa_foreach_bb (bb, func) {
        if (leads_to_barrier[bb->id] || bb->id < first_barrier || (used & ~ways[bb->id]))
            continue;
        ssa_foreach_insn (insn, bb)
            if (insn->kind == SSA_PTX)
                insn->imm |= JIT_ACCESS_IN_TAIL;
    }
}

void ssa_describe_uses(struct ssa_func *func)
{
    const uint8_t *demands = find_demands(func);
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if (ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_LDU))
                insn->imm = flags_of_load(insn, demands);
            else if (insn->kind == SSA_HOOK)
                describe_event(insn, demands);
            else if (ssa_is_op(insn, OP_ST))
                insn->imm = flags_of_store(insn);
            else if (insn->kind == SSA_PTX && insn->ptx->async)
                insn->imm = JIT_ACCESS_ASYNC;
            else if (insn->kind == SSA_PTX && insn->ptx->access != PTX_ACCESS_MBARRIER &&
                     !ptx_has(insn->ptx, MOD_EXCH))
                insn->imm = JIT_ACCESS_CONSUMED;
        }
    }
    if (func->ptx->is_kernel)
        mark_tail(func);
}
