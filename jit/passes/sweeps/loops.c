/* Puts each sweep in a loop over the block's warps, and all of them in a loop over blocks.
 *
 * A sweep that not every warp may come to has a mask of those that are bound for it, as a basic
 * block has a mask of lanes. A turn sets the warp's bit in its own sweep's mask again, and the
 * sweep is repeated until that is empty. */
#include "jit/passes/sweeps/sweeps.h"

#include <assert.h>

struct nest {
    struct plan *plan;
    struct lane_func *func;
    struct lane_cursor at;
    struct lane_bb *
        *order; /* the function's new blocks; the old ones keep their ids until the end */
    uint32_t bb_count;
    struct lane_value **replacements; /* by id */
    uint32_t value_count;
    struct lane_value *block; /* its index along x */
    struct lane_value *live; /* a variable, if warps exit at different times: those that have not */
    struct lane_value **bound; /* variables, by sweep */
    struct lane_bb *next_block;
};

static struct lane_value *word(struct nest *n, uint32_t bits)
{
    return lane_number(n->func, LANE_I32, bits);
}

static void enter(struct nest *n, struct lane_bb *bb)
{
    ARENA_PUSH(n->func->program->arena, n->order, n->bb_count, bb);
    n->at = lane_at_end(n->func, bb);
}

static void go_on(struct nest *n, struct lane_bb *bb)
{
    lane_branch(&n->at, NULL, bb, NULL);
    enter(n, bb);
}

/* Goes to `elsewhere` if `pred` holds. */
static void go_on_unless(struct nest *n, struct lane_value *pred, struct lane_bb *elsewhere)
{
    struct lane_bb *next = lane_new_bb(n->func);
    lane_branch(&n->at, pred, elsewhere, next);
    enter(n, next);
}

/* ---- Counting ---- */

struct counter {
    struct lane_bb *top;
    struct lane_value *variable, *value;
};

static struct counter begin_counting(struct nest *n, struct lane_value *first)
{
    struct counter counter = {lane_new_bb(n->func), lane_variable(&n->at, LANE_I32), NULL};
    lane_set(&n->at, counter.variable, first);
    go_on(n, counter.top);
    counter.value = lane_get(&n->at, counter.variable);
    return counter;
}

static void end_counting(struct nest *n, struct counter counter, struct lane_value *next,
                         struct lane_value *end)
{
    lane_set(&n->at, counter.variable, next);
    go_on_unless(n, lane_binary(&n->at, LANE_NE, next, end), counter.top);
}

static struct counter begin_blocks(struct nest *n, struct lane_value *first)
{
    struct counter blocks = begin_counting(n, first);
    lane_set_field(&n->at, LANE_OF_BLOCK, offsetof(struct jit_block, id), n->block = blocks.value);
    return blocks;
}

static struct counter begin_warps(struct nest *n)
{
    return n->plan->most_warps > 1 ? begin_counting(n, n->plan->mark->src[WARPS_FIRST])
                                   : (struct counter){.value = word(n, 0)};
}

static void count_up(struct nest *n, struct counter counter, struct lane_value *end)
{
    if (counter.top)
        end_counting(n, counter, lane_with_number(&n->at, LANE_ADD, counter.value, 1), end);
}

/* ---- One warp's way through a sweep ---- */

static void adopt(struct nest *n, struct lane_bb *bb, struct lane_value *index)
{
    struct lane_cursor at = {n->func, bb, NULL};
    lane_walk (insn, at) {
        bool is_index = IS_WARP_FIELD(insn, index);
        if (is_index || lane_is_field(insn, LANE_OF_BLOCK, offsetof(struct jit_block, id)))
            n->replacements[insn->dst->id] = is_index ? index : n->block;
        else if (insn->op != LANE_SWITCH_WARP)
            continue;
        lane_remove(at.previous, insn);
    }
    enter(n, bb);
}

struct warp_way {
    struct lane_value *index;
    struct lane_bb *next; /* counts the warp */
    struct lane_bb **notes;
    uint32_t note_count;
};

/* A block that changes the warp's bit in a mask, and goes on to the next warp. */
static struct lane_bb *note(struct nest *n, struct warp_way *way, struct lane_value *mask)
{
    struct lane_cursor at = {n->func, lane_new_bb(n->func), NULL};
    struct lane_value *bit = lane_binary(&at, LANE_SHL, word(n, 1), way->index);
    lane_set(&at, mask, lane_binary(&at, LANE_XOR, lane_get(&at, mask), bit));
    lane_branch(&at, NULL, way->next, NULL);
    ARENA_PUSH(n->func->program->arena, way->notes, way->note_count, at.bb);
    return at.bb;
}

static struct lane_bb *redirect(struct nest *n, struct warp_way *way, const struct lane_bb *from,
                                struct lane_bb *to)
{
    const struct plan *plan = n->plan;
    const struct sweep *own = plan->sweep_at[from->id];
    const struct sweep *other = plan->sweep_at[to->id];
    if (!other)
        return own->interval->loses_warps ? note(n, way, n->live) : way->next;
    if (other->first == to->id && other == other->interval->first)
        return way->next;
    bool is_turn = own->takes_turns && to->id == own->first && (from->last->flags & LANE_TURN);
    assert(other == own || (other > own && other->first == to->id));
    return other == own && !is_turn ? to : note(n, way, n->bound[other - plan->sweeps]);
}

static void run_warp(struct nest *n, const struct sweep *sweep, struct lane_value *index,
                     struct lane_bb *after)
{
    struct lane_bb **bbs = n->func->bbs;
    struct warp_way way = {index, lane_new_bb(n->func), NULL, 0};
    unsigned side = 0;
    struct lane_bb *guard = after ? sweeps_find_bound(n->plan, sweep, &side) : NULL;
    lane_set_field(&n->at, LANE_OF_WARP, offsetof(struct jit_warp, index), index);
    lane_branch(&n->at, NULL, sweep->top, NULL);
    adopt(n, sweep->top, index);
    lane_branch(&n->at, NULL, bbs[sweep->first], NULL);
    for (uint32_t id = sweep->first; id < sweep->end; id++) {
        struct lane_bb *bb = bbs[id];
        adopt(n, bb, index);
        if (bb == sweep->interval->decider) {
            bb->last->op = LANE_JUMP;
            bb->last->src_count = bb->last->flags = 0;
            bb->succ[0] = way.next;
            continue;
        }
        for (unsigned i = 0; i < lane_succ_count(bb); i++)
            bb->succ[i] =
                after && bb == guard && i == side ? after : redirect(n, &way, bb, bb->succ[i]);
        bb->last->flags &= ~LANE_TURN;
    }
    for (uint32_t i = 0; i < way.note_count; i++)
        enter(n, way.notes[i]);
    enter(n, way.next);
}

/* ---- Sweeps ---- */

static void run_all_warps(struct nest *n, const struct sweep *sweep)
{
    struct lane_bb *after = lane_new_bb(n->func);
    struct counter warps = begin_warps(n);
    run_warp(n, sweep, warps.value, after);
    count_up(n, warps, n->plan->mark->src[WARPS_END]);
    go_on(n, after);
}

static void run_some_warps(struct nest *n, const struct sweep *sweep, struct lane_value *mask)
{
    struct lane_bb *round = lane_new_bb(n->func);
    struct lane_bb *after = lane_new_bb(n->func);
    go_on(n, round);
    struct lane_value *some = lane_get(&n->at, mask);
    if (mask != n->live) {
        lane_set(&n->at, mask, word(n, 0));
        go_on_unless(n, lane_with_number(&n->at, LANE_EQ, some, 0), after);
    }
    struct counter left = begin_counting(n, some);
    run_warp(n, sweep, lane_add(&n->at, LANE_CTZ, LANE_I32, left.value, NULL, NULL), after);
    struct lane_value *lower = lane_with_number(&n->at, LANE_SUB, left.value, 1);
    end_counting(n, left, lane_binary(&n->at, LANE_AND, left.value, lower), word(n, 0));
    lane_branch(&n->at, NULL, sweep->takes_turns ? round : after, NULL);
    enter(n, after);
}

/* Such an interval only had common instructions, or copies within a place of the state. */
static bool does_nothing(const struct plan *plan, const struct interval *interval)
{
    if (interval->end - interval->first > 1 || interval->loses_warps)
        return false;
    for (uint32_t id = interval->first->first; id < interval->first->end; id++) {
        const struct lane_bb *bb = plan->func->bbs[id];
        lane_foreach_insn (insn, bb)
            if (sweeps_has_effect(insn))
                return false;
        for (unsigned i = 0; i < lane_succ_count(bb); i++)
            if (bb->succ[i]->id <= id && bb->succ[i]->id > interval->first->first)
                return false;
    }
    return true;
}

static struct lane_bb *head_at(const struct nest *n, const struct lane_bb *bb)
{
    const struct sweep *sweep = n->plan->sweep_at[bb->id];
    return sweep ? sweep->interval->head : n->next_block;
}

static void run_interval(struct nest *n, const struct interval *interval)
{
    const struct lane_bb *decider = interval->decider;
    struct lane_value *pred = decider ? decider->last->src[0] : NULL;
    struct lane_bb *yes = head_at(n, decider ? decider->succ[0] : interval->target);
    struct lane_bb *no = decider ? head_at(n, decider->succ[1]) : NULL;
    adopt(n, interval->head, NULL);
    for (const struct sweep *sweep = interval->first + 1; sweep < interval->end; sweep++) {
        struct lane_value *mask = n->bound[sweep - n->plan->sweeps] =
            lane_variable(&n->at, LANE_I32);
        lane_set(&n->at, mask, word(n, 0));
    }
    bool is_empty = does_nothing(n->plan, interval);
    for (const struct sweep *sweep = interval->first; sweep < interval->end && !is_empty; sweep++) {
        if (sweep != interval->first)
            run_some_warps(n, sweep, n->bound[sweep - n->plan->sweeps]);
        else if (n->live && sweep != n->plan->sweeps)
            run_some_warps(n, sweep, n->live);
        else
            run_all_warps(n, sweep);
    }
    if (interval->loses_warps)
        go_on_unless(n, lane_with_number(&n->at, LANE_EQ, lane_get(&n->at, n->live), 0),
                     n->next_block);
    lane_branch(&n->at, pred, yes, no);
}

/* ---- Blocks ---- */

static void run_intervals(struct nest *n)
{
    const struct plan *plan = n->plan;
    for (uint32_t i = 0; i < plan->interval_count && !n->live; i++)
        n->live = plan->intervals[i].loses_warps ? lane_variable(&n->at, LANE_I32) : NULL;
    if (n->live) {
        struct lane_value *spare =
            lane_binary(&n->at, LANE_SUB, word(n, JIT_LANES), plan->mark->src[WARPS_END]);
        lane_set(&n->at, n->live, lane_binary(&n->at, LANE_LSHR, word(n, UINT32_MAX), spare));
    }
    n->next_block = lane_new_bb(n->func);
    lane_branch(&n->at, NULL, plan->intervals->head, NULL);
    for (uint32_t i = 0; i < plan->interval_count; i++)
        run_interval(n, &plan->intervals[i]);
    enter(n, n->next_block);
}

static void finish(struct nest *n)
{
    struct lane_func *func = n->func;
    go_on(n, sweeps_finish(n->plan));
    func->bbs = n->order;
    func->bb_count = n->bb_count;
    for (uint32_t id = 0; id < func->bb_count; id++) {
        func->bbs[id]->id = id;
        lane_foreach_insn (insn, func->bbs[id])
            for (unsigned i = 0; i < insn->src_count; i++)
                if (insn->src[i]->id < n->value_count && n->replacements[insn->src[i]->id])
                    insn->src[i] = n->replacements[insn->src[i]->id];
    }
}

void sweeps_add_loops(struct plan *plan)
{
    struct lane_func *func = plan->func;
    struct arena *arena = func->program->arena;
    struct nest n = {.plan = plan,
                     .func = func,
                     .replacements = ARENA_NEW(arena, struct lane_value *, func->value_count),
                     .value_count = func->value_count,
                     .bound = ARENA_NEW(arena, struct lane_value *, plan->sweep_count)};
    lane_remove((struct lane_insn *)plan->mark, plan->mark->next);
    enter(&n, func->bbs[0]);
    struct lane_value *first =
        lane_field(&n.at, LANE_OF_BLOCK, offsetof(struct jit_block, id), LANE_I32);
    struct lane_value *end = lane_binary(&n.at, LANE_ADD, first, plan->mark->src[WARPS_BLOCKS]);
    if (plan->sweep_count == 1 && (plan->mark->flags & LANE_BLOCKS_INSIDE)) {
        struct counter warps = begin_warps(&n);
        struct counter blocks = begin_blocks(&n, first);
        run_warp(&n, plan->sweeps, warps.value, NULL);
        count_up(&n, blocks, end);
        count_up(&n, warps, plan->mark->src[WARPS_END]);
    } else {
        struct counter blocks = begin_blocks(&n, first);
        run_intervals(&n);
        count_up(&n, blocks, end);
    }
    finish(&n);
}
