/* Works out how the lanes of a warp move through a function, and with that each value's shape.
 *
 * Blocks run in order of position. Lanes wait at the block they are bound for, and the earliest
 * block that any lane may be waiting at runs next; a latch goes back to its header while it has
 * lanes. So lanes reconverge as early as the graph allows, and a uniform branch stays a branch
 * unless lanes may be waiting before its target. Shapes decide which branches diverge and
 * divergence decides which phis vary, so both are found together. */
#include "jit/ssa/shapes.h"

#include <string.h>

/* ---- Sets of blocks ---- */

bool ssa_set_has(struct ssa_bb_set set, const struct ssa_bb *bb)
{
    uint32_t low = 0;
    for (uint32_t high = set.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (set.items[middle]->id < bb->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set.count && set.items[low] == bb;
}

/* Returns x itself if y adds nothing to it. */
static struct ssa_bb_set set_union(struct arena *arena, struct ssa_bb_set x, struct ssa_bb_set y)
{
    uint32_t missing = 0;
    for (uint32_t i = 0; i < y.count && x.items != y.items; i++)
        missing += !ssa_set_has(x, y.items[i]);
    if (missing == 0)
        return x.count < y.count ? y : x;
    if (x.count + missing == y.count)
        return y;
    struct ssa_bb_set both = {ARENA_NEW(arena, struct ssa_bb *, x.count + missing), 0};
    for (uint32_t i = 0, j = 0; i < x.count || j < y.count;) {
        bool from_x = j == y.count || (i < x.count && x.items[i]->id <= y.items[j]->id);
        struct ssa_bb *next = from_x ? x.items[i++] : y.items[j++];
        if (both.count == 0 || both.items[both.count - 1] != next)
            both.items[both.count++] = next;
    }
    return both;
}

/* ---- Shapes and divergence ---- */

struct analysis {
    struct ssa_func *func;
    struct ssa_shape *entered_as; /* by value: what a header's phi last came into its loop as */
    uint8_t *changes;             /* by value: how often that phi has changed */
    bool changed;
};

static bool same_but_zeros(struct ssa_shape x, struct ssa_shape y)
{
    return x.kind == y.kind && x.run == y.run && x.repeats == y.repeats && x.stride == y.stride &&
           x.guard == y.guard && x.guessed == y.guessed;
}

static void set_shape(struct analysis *a, struct ssa_value *value, struct ssa_shape shape)
{
    a->changed |= !same_but_zeros(value->shape, shape) || value->shape.zeros != shape.zeros;
    value->shape = shape;
}

static struct ssa_shape incoming(const struct ssa_insn *phi, uint32_t index)
{
    const struct ssa_value *value = phi->src[index].value;
    const struct ssa_value *guard = value->shape.guard;
    if (value->undefined)
        return (struct ssa_shape){.kind = SSA_UNSET};
    if (guard && (guard->def->bb == phi->bb || !ssa_is_below(phi->bb, guard->def->bb)))
        return ssa_shape_blurred(value->shape);
    return value->shape;
}

/* A loop is first assumed to keep the shape that a value enters with. That assumption is made
 * afresh whenever the entering shape changes, which happens only so often. */
static struct ssa_shape shape_at_header(struct analysis *a, const struct ssa_insn *phi)
{
    const struct ssa_value *self = phi->dst[0];
    struct ssa_shape entry = phi->src[0].value->shape;
    bool afresh = !same_but_zeros(a->entered_as[self->id], entry);
    a->entered_as[self->id] = entry;
    a->changed |= afresh;
    if (afresh)
        return entry;
    return ssa_shape_either(self->shape, ssa_shape_either(entry, incoming(phi, 1)));
}

/* Guesses have no strict order, so phis that feed each other could pass them round for ever. */
static struct ssa_shape settled_shape_at_header(struct analysis *a, const struct ssa_insn *phi)
{
    const struct ssa_value *self = phi->dst[0];
    if (a->changes[self->id] == UINT8_MAX)
        return (struct ssa_shape){.kind = SSA_VARYING, .run = JIT_LANES};
    struct ssa_shape shape = shape_at_header(a, phi);
    a->changes[self->id] += !same_but_zeros(self->shape, shape);
    return shape;
}

static struct ssa_shape shape_of_phi(struct analysis *a, const struct ssa_insn *phi)
{
    if (ssa_is_header(phi->bb))
        return settled_shape_at_header(a, phi);
    struct ssa_shape shape = {.kind = SSA_UNSET};
    bool partly_undefined = false;
    for (uint32_t i = 0; i < phi->src_count; i++) {
        shape = ssa_shape_either(shape, incoming(phi, i));
        partly_undefined |= phi->src[i].value->undefined;
    }
    if (shape.kind == SSA_UNSET)
        shape = phi->src[0].value->shape;
    return phi->bb->joins || (partly_undefined && shape.guard) ? ssa_shape_blurred(shape) : shape;
}

static void add_waiting(struct analysis *a, struct ssa_bb *bb, struct ssa_bb_set others)
{
    uint32_t before = bb->waiting.count;
    bb->waiting = set_union(a->func->program->arena, bb->waiting, others);
    a->changed |= bb->waiting.count != before;
}

/* Lanes are bound for all these blocks: the earliest runs, and the rest wait. */
static void run_earliest(struct analysis *a, struct ssa_bb_set bound)
{
    if (bound.count > 0)
        add_waiting(a, bound.items[0], (struct ssa_bb_set){bound.items + 1, bound.count - 1});
}

static bool diverges(const struct ssa_bb *bb)
{
    return bb->cond && !ssa_is_uniform(bb->cond);
}

static void follow_edges(struct analysis *a, struct ssa_bb *bb)
{
    struct ssa_bb_set bound = bb->waiting;
    run_earliest(a, bb->waiting);
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        struct ssa_bb *to = bb->succ[i];
        if (to->id <= bb->id) {
            add_waiting(a, to, bb->waiting);
            continue;
        }
        if (!to->joins && ssa_set_has(bb->waiting, to))
            a->changed = to->joins = true;
        bound = set_union(a->func->program->arena, diverges(bb) ? bound : bb->waiting,
                          (struct ssa_bb_set){&bb->succ[i], 1});
        if (!diverges(bb) || i + 1 == bb->succ_count)
            run_earliest(a, bound);
    }
}

static void forget_analysis(struct ssa_func *func)
{
    ssa_foreach_bb (bb, func) {
        bb->waiting = (struct ssa_bb_set){0};
        bb->waited_at = bb->joins = bb->may_be_empty = false;
        bb->mask_of = NULL;
        ssa_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->dst_count; i++)
                insn->dst[i]->shape = (struct ssa_shape){.kind = SSA_UNSET};
    }
}

static void find_shapes(struct ssa_func *func)
{
    forget_analysis(func);
    struct analysis a = {.func = func, .changed = true};
    a.entered_as = ARENA_NEW(func->program->arena, struct ssa_shape, func->value_count);
    a.changes = ARENA_NEW(func->program->arena, uint8_t, func->value_count);
    while (a.changed) {
        a.changed = false;
        ssa_foreach_bb (bb, func) {
            ssa_foreach_insn (insn, bb) {
                if (insn->dst_count == 0)
                    continue;
                struct ssa_shape shape =
                    insn->kind == SSA_PHI ? shape_of_phi(&a, insn) : ssa_shape_of(func, insn);
                for (uint32_t i = 0; i < insn->dst_count; i++)
                    set_shape(&a, insn->dst[i], shape);
            }
            follow_edges(&a, bb);
        }
    }
}

/* ---- Waits ---- */

static bool may_wait(const struct ssa_insn *insn)
{
    return insn->kind == SSA_POLL || (ssa_traits(insn) & (MEETS | BLOCKS));
}

bool ssa_may_split(const struct ssa_func *func, const struct ssa_insn *insn)
{
    if (insn->kind == SSA_CALL)
        return func->program->calls_thin;
    return may_wait(insn) && (!func->ptx->is_kernel || insn->bb->waiting.count > 0);
}

static void find_waits(struct ssa_program *program)
{
    bool blocks = false;
    /* The kernel comes last, since its calls depend on the others. */
    for (uint32_t i = program->func_count; i-- > 0;) {
        ssa_foreach_bb (bb, program->funcs[i]) {
            program->calls_thin |= i > 0 && (bb->end == SSA_EXIT || bb->end == SSA_EXIT_IF);
            ssa_foreach_insn (insn, bb) {
                blocks |= (ssa_traits(insn) & BLOCKS) != 0;
                program->calls_thin |= i > 0 && may_wait(insn);
                program->may_split |= may_wait(insn) && ssa_may_split(program->funcs[i], insn);
            }
        }
    }
    program->straight = !blocks && !program->polls && !program->may_split &&
                        !program->spec->branch_order && !program->spec->held_outputs;
}

/* ---- Masks ---- */

/* Whether lanes may drop out of the strand in this block, whether active or waiting. */
static bool thins(const struct ssa_func *func, const struct ssa_bb *bb)
{
    for (const struct ssa_insn *insn = bb->first; insn; insn = insn->next)
        if (ssa_may_split(func, insn))
            return true;
    if (bb->end == SSA_EXIT_IF && diverges(bb))
        return true;
    return (bb->end == SSA_EXIT || bb->end == SSA_EXIT_IF) && bb->waiting.count > 0;
}

/* Sets each block's `mark` to the last position that lanes can go to from it and its descendants,
 * or to UINT32_MAX if some may never arrive. */
static void mark_reach(const struct ssa_func *func, uint32_t *own_reach)
{
    ssa_foreach_bb (bb, func) {
        bb->mark = thins(func, bb) ? UINT32_MAX : bb->id;
        for (uint32_t i = 0; i < bb->succ_count; i++)
            bb->mark = bb->succ[i]->id > bb->mark ? bb->succ[i]->id : bb->mark;
        own_reach[bb->id] = bb->mark;
        for (uint32_t i = 0; i < bb->waiting.count; i++)
            bb->waiting.items[i]->waited_at = true;
    }
    for (uint32_t i = func->bb_count; i-- > 1;) {
        struct ssa_bb *bb = func->bbs[i];
        bb->parent->mark = bb->mark > bb->parent->mark ? bb->mark : bb->parent->mark;
    }
}

/* Whether every lane that entered the loop is still there whenever it goes round. */
static bool loop_keeps_lanes(const struct ssa_loop *loop)
{
    if (loop->header->mark == UINT32_MAX)
        return false;
    for (uint32_t i = 0; i < loop->latch->waiting.count; i++) {
        const struct ssa_bb *waited = loop->latch->waiting.items[i];
        if (ssa_loop_has(loop, waited->preds[0]))
            return false;
    }
    return true;
}

/* The block whose mask all predecessors hand on whole, if there is one. */
static struct ssa_bb *inherited_mask(const struct ssa_bb *bb, const uint32_t *own_reach)
{
    for (uint32_t i = 0; i < bb->pred_count; i++) {
        const struct ssa_bb *pred = bb->preds[i];
        if (diverges(pred) || own_reach[pred->id] == UINT32_MAX ||
            pred->mask_of != bb->preds[0]->mask_of)
            return NULL;
    }
    struct ssa_bb *source = bb->preds[0]->mask_of;
    return !bb->waited_at && ssa_is_below(bb, source) ? source : NULL;
}

static void find_masks(struct ssa_func *func)
{
    uint32_t *own_reach = ARENA_NEW(func->program->arena, uint32_t, func->bb_count);
    uint32_t *reach_so_far = ARENA_NEW(func->program->arena, uint32_t, func->bb_count);
    mark_reach(func, own_reach);
    memcpy(reach_so_far, own_reach, func->bb_count * sizeof *own_reach);
    func->bbs[0]->mask_of = func->bbs[0];
    for (uint32_t i = 1; i < func->bb_count; i++) {
        struct ssa_bb *bb = func->bbs[i];
        uint32_t *reach = &reach_so_far[bb->parent->id];
        if (ssa_is_header(bb))
            bb->mask_of = loop_keeps_lanes(bb->loop) ? bb->parent->mask_of : NULL;
        else if (*reach <= bb->id) /* no lane of the parent gets past this block */
            bb->mask_of = bb->parent->mask_of;
        else
            bb->mask_of = inherited_mask(bb, own_reach);
        *reach = bb->mark > *reach ? bb->mark : *reach;
        if (bb->mask_of)
            continue;
        bb->mask_of = bb;
        bb->may_be_empty = bb->waited_at;
        for (uint32_t p = 0; p < bb->pred_count && !ssa_is_header(bb); p++)
            bb->may_be_empty |= diverges(bb->preds[p]);
    }
}

void ssa_analyze_lanes(struct ssa_program *program)
{
    for (uint32_t i = 0; i < program->func_count; i++)
        find_shapes(program->funcs[i]);
    find_waits(program);
    for (uint32_t i = 0; i < program->func_count; i++)
        find_masks(program->funcs[i]);
}
