/* Spares the warps' state most values. One that is the same in all warps is worked out once, before
 * the sweeps of its interval. One that follows cheaply from the warp's index is worked out again
 * wherever it is needed. */
#include "jit/passes/sweeps/sweeps.h"

#include "jit/passes/passes.h"

/* In scalar instructions, roughly. */
enum { SCALAR_COST = 1, LOAD_COST = 3, VECTOR_COST = 4, MOST_COST = 16, DEEPEST = 24 };

struct hoister {
    struct plan *plan;
    /* By id: 0 until it is known, and then 1 if the value is invariant and 2 if not. */
    uint8_t *invariance;
    struct copy {
        struct lane_value *value;
        const struct lane_bb *bb;
    } *copies; /* by id: its latest copy */
};

/* ---- What the warp's own fields hold ---- */

static bool is_call(const struct lane_insn *insn)
{
    return (insn->op == LANE_CALL || insn->op == LANE_APPLY || insn->op == LANE_CALL_C) &&
           insn->next->op != LANE_UNREACHABLE;
}

static struct lane_value *own_local(const struct plan *plan, struct lane_cursor *at)
{
    struct lane_value *index =
        lane_field(at, LANE_OF_WARP, offsetof(struct jit_warp, index), LANE_I32);
    struct lane_value *offset =
        lane_binary(at, LANE_MUL, lane_add(at, LANE_ZEXT, LANE_I64, index, NULL, NULL),
                    plan->mark->src[WARPS_LOCAL_BYTES]);
    return lane_binary(
        at, LANE_ADD,
        lane_field(at, LANE_OF_BLOCK | LANE_FIXED, offsetof(struct jit_block, local), LANE_I64),
        offset);
}

/* Gives an instruction another operation, which is possible if that takes no more room. */
static void rewrite(struct lane_func *func, struct lane_insn *insn, enum lane_op op,
                    struct lane_value *x, struct lane_value *y)
{
    insn->op = op;
    insn->flags = 0;
    insn->imm = 0;
    insn->src_count = y ? 2 : 1;
    insn->src = ARENA_NEW(func->program->arena, struct lane_value *, 2);
    insn->src[0] = x;
    insn->src[1] = y;
}

/* One struct jit_warp stands for each warp in turn. So its lanes are kept in a variable, and the
 * fields are brought up to date for whatever is called. */
static void replace_fields(struct plan *plan)
{
    struct lane_func *func = plan->func;
    bool has_locals = !lane_equals(plan->mark->src[WARPS_LOCAL_BYTES], 0);
    struct lane_value *lanes =
        lane_variable(&(struct lane_cursor){func, func->bbs[1], NULL}, LANE_I32);
    lane_foreach_bb (bb, func) {
        struct lane_cursor at = {func, bb, NULL};
        lane_walk (insn, at) {
            if (IS_WARP_FIELD(insn, lanes) && insn->op == LANE_FIELD) {
                rewrite(func, insn, LANE_GET, lanes, NULL);
            } else if (IS_WARP_FIELD(insn, lanes)) {
                rewrite(func, insn, LANE_SET, lanes, insn->src[0]);
            } else if (IS_WARP_FIELD(insn, local) && has_locals) {
                rewrite(func, insn, LANE_ADD, own_local(plan, &at), lane_number(func, LANE_I64, 0));
            } else if (is_call(insn)) {
                lane_set_field(&at, LANE_OF_WARP, offsetof(struct jit_warp, lanes),
                               lane_get(&at, lanes));
                if (has_locals)
                    lane_set_field(&at, LANE_OF_WARP, offsetof(struct jit_warp, local),
                                   own_local(plan, &at));
                at.previous = insn;
                if (insn->op == LANE_CALL)
                    lane_set(
                        &at, lanes,
                        lane_field(&at, LANE_OF_WARP, offsetof(struct jit_warp, lanes), LANE_I32));
            }
        }
    }
}

/* ---- Choosing ---- */

static bool is_block_index(const struct lane_insn *insn)
{
    return lane_is_field(insn, LANE_OF_BLOCK, offsetof(struct jit_block, id));
}

/* Whether it is a scalar that can be worked out for all warps, wherever its interval starts. */
static bool is_invariant(struct hoister *h, const struct lane_value *value, unsigned depth)
{
    if (sweeps_is_common(h->plan, value))
        return true;
    const struct lane_insn *def = value->def;
    if (value->id >= h->plan->value_count || depth > DEEPEST)
        return false;
    if (!h->invariance[value->id]) {
        bool holds = !lane_varies(value->type) && def->op != LANE_LOAD && def->op != LANE_SCRATCH &&
                     (lane_is_pure(def) || is_block_index(def));
        for (unsigned i = 0; holds && i < def->src_count; i++)
            holds = is_invariant(h, def->src[i], depth + 1);
        h->invariance[value->id] = holds ? 1 : 2;
    }
    return h->invariance[value->id] == 1;
}

static void make_common(struct hoister *h, const struct lane_value *value)
{
    if (sweeps_is_common(h->plan, value))
        return;
    h->plan->is_common[value->id] = true;
    for (unsigned i = 0; i < value->def->src_count; i++)
        make_common(h, value->def->src[i]);
}

static bool is_cheap(const struct lane_insn *insn)
{
    if (insn->op >= LANE_UDIV && insn->op <= LANE_SREM)
        return !insn->src[1]->def && !lane_varies(insn->dst->type);
    return IS_WARP_FIELD(insn, index) ||
           (lane_is_pure(insn) && insn->op != LANE_LOAD && insn->op != LANE_SHUFFLE &&
            insn->op != LANE_PERMUTE && !(lane_ops[insn->op].traits & LANE_IS_FLOATS));
}

/* Whether working the value out again fits in what is `left`, from which this takes its cost. A
 * vector that only spreads scalars may take those from the warp's state. */
static bool fits(struct hoister *h, const struct lane_value *value, int *left)
{
    if (is_invariant(h, value, 0))
        return true;
    const struct lane_insn *def = value->def;
    if (!is_cheap(def) || (*left -= lane_varies(value->type) ? VECTOR_COST : SCALAR_COST) < 0)
        return false;
    if (def->op == LANE_SPREAD || def->op == LANE_UNBALLOT)
        return (*left -= LOAD_COST * (def->src_count - 1)) >= 0;
    for (unsigned i = 0; i < def->src_count; i++)
        if (!fits(h, def->src[i], left))
            return false;
    return true;
}

/* ---- Copying and moving ---- */

static bool is_foreign(const struct plan *plan, const struct lane_value *value,
                       const struct lane_bb *bb)
{
    return !sweeps_is_common(plan, value) && value->def->op != LANE_VAR &&
           plan->sweep_at[value->def->bb->id] != plan->sweep_at[bb->id];
}

static struct lane_value *bring(struct hoister *h, struct lane_cursor *at, struct lane_value *value)
{
    if (!is_foreign(h->plan, value, at->bb))
        return value;
    if (is_invariant(h, value, 0)) {
        make_common(h, value);
        return value;
    }
    struct copy *copy = &h->copies[value->id];
    if (copy->bb == at->bb)
        return copy->value;
    if (!fits(h, value, &(int){MOST_COST}))
        return value;
    struct lane_insn *insn = lane_copy(at->func, value->def);
    for (unsigned i = 0; i < insn->src_count; i++)
        insn->src[i] = bring(h, at, insn->src[i]);
    *copy = (struct copy){lane_put(at, insn)->dst, at->bb};
    return copy->value;
}

/* The later blocks go first, so that what is copied has its original sources. */
static void bring_all(struct plan *plan)
{
    struct lane_func *func = plan->func;
    struct hoister h = {plan, ARENA_NEW(func->program->arena, uint8_t, func->value_count),
                        ARENA_NEW(func->program->arena, struct copy, func->value_count)};
    for (uint32_t id = func->bb_count - 2; id > 0; id--) {
        struct lane_cursor at = {func, func->bbs[id], NULL};
        lane_walk (insn, at)
            for (unsigned i = 0; i < insn->src_count; i++)
                insn->src[i] = bring(&h, &at, insn->src[i]);
    }
}

static void move_common(struct plan *plan, struct lane_bb *bb)
{
    struct lane_bb *head = plan->sweep_at[bb->id]->interval->head;
    struct lane_cursor at = {plan->func, bb, NULL};
    lane_walk (insn, at) {
        bool of_variable = insn->op == LANE_GET || insn->op == LANE_SET;
        if (!(of_variable ? sweeps_is_common(plan, insn->src[0])
                          : insn->dst_count && sweeps_is_common(plan, insn->dst)))
            continue;
        if (insn->dst_count)
            plan->is_common[insn->dst->id] = true;
        lane_remove(at.previous, insn);
        lane_insert(head, head->last, insn);
    }
}

void sweeps_hoist(struct plan *plan)
{
    if (plan->sweep_count == 1)
        return;
    struct lane_func *func = plan->func;
    replace_fields(plan);
    lane_remove_dead(func);
    /* Each reading of a common variable is common too. */
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            if (insn->op == LANE_GET && sweeps_is_common(plan, insn->src[0]))
                plan->is_common[insn->dst->id] = true;
    bring_all(plan);
    for (uint32_t id = 1; id < func->bb_count - 1; id++)
        move_common(plan, func->bbs[id]);
}
