/* Divides a function into intervals, and those into sweeps.
 *
 * An interval starts after each barrier. All its warps must go on to the same next one, so a branch
 * that chooses between two *decides*: it ends its interval, and its predicate must be common. So
 * must all that the predicate is made of, which may start further intervals: a common load must not
 * pass a store, and a common variable must be set where every warp comes. That is repeated until
 * nothing changes. Any such cut is right, since it only keeps the warps closer together. */
#include "jit/passes/sweeps/sweeps.h"

#include <string.h>

/* Where the warps that come to a basic block leave its interval: nowhere, since they exit; for the
 * basic block at a position; or by the deciding branch at a position. */
enum { WAY_NONE };
#define WAY_TO(position) (2 * (position))
#define WAY_BY(position) (2 * (position) + 1)

struct planner {
    struct plan *plan;
    struct lane_func *func;
    const struct lane_node *nodes;
    uint32_t finish;
    /* By position. */
    bool *has_barrier, *meets_barrier; /* it ends in one, or can lead to one */
    bool *starts, *decides;
    uint32_t *first, *ways; /* where its interval starts; see WAY_NONE */
    bool keeps_warps; /* a branch to the kernel's last part decides too, if it seems able to */
    bool changed, failed;
};

static void start_at(struct planner *p, uint32_t position)
{
    p->changed |= !p->starts[position];
    p->starts[position] = true;
}

static void need(struct planner *p, const struct lane_value *value)
{
    if (sweeps_is_common(p->plan, value))
        return;
    p->failed |= p->plan->is_own[value->id];
    p->changed = p->plan->is_common[value->id] = true;
}

/* Makes a start of each block that an edge from another part leads to. */
static void close_starts(struct planner *p)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = 1; id <= p->finish; id++)
            p->first[id] = p->starts[id] ? id : p->first[id - 1];
        lane_foreach_bb (bb, p->func) {
            for (unsigned i = 0; i < lane_succ_count(bb); i++) {
                uint32_t to = bb->succ[i]->id;
                if (!p->starts[to] && p->first[to] != p->first[bb->id])
                    changed = p->starts[to] = true;
            }
        }
    }
}

/* ---- Deciding branches ---- */

static uint32_t way_through(const struct planner *p, const struct lane_bb *bb, unsigned edge)
{
    uint32_t to = bb->succ[edge]->id;
    if (p->starts[to])
        return to == p->finish ? WAY_NONE : WAY_TO(to);
    return to > bb->id ? p->ways[to] : WAY_NONE;
}

/* Warps may as well exit one by one, but then every later sweep has to ask which are left. */
static bool had_better_decide(const struct planner *p, const struct lane_bb *bb)
{
    return p->keeps_warps && !(bb->last->flags & LANE_RARE) &&
           p->meets_barrier[bb->succ[0]->id] != p->meets_barrier[bb->succ[1]->id] &&
           !p->plan->is_own[bb->last->src[0]->id];
}

static void find_ways(struct planner *p)
{
    for (uint32_t id = p->finish - 1; id > 0; id--) {
        const struct lane_bb *bb = p->func->bbs[id];
        uint32_t ways[2] = {WAY_NONE, WAY_NONE};
        for (unsigned i = 0; i < lane_succ_count(bb); i++)
            ways[i] = way_through(p, bb, i);
        if (lane_succ_count(bb) == 2 &&
            ((ways[0] && ways[1] && ways[0] != ways[1]) || had_better_decide(p, bb))) {
            p->decides[id] = true;
            need(p, bb->last->src[0]);
            start_at(p, bb->succ[0]->id);
            start_at(p, bb->succ[1]->id);
        }
        p->ways[id] = p->decides[id] ? WAY_BY(id) : ways[0] ? ways[0] : ways[1];
    }
}

/* ---- Common instructions ---- */

/* Whether nothing happens in the interval before this block. */
static bool comes_first(const struct planner *p, uint32_t position)
{
    for (uint32_t id = p->first[position]; id < position; id++) {
        const struct lane_bb *bb = p->func->bbs[id];
        if (bb->last->op != LANE_JUMP || bb->succ[0]->id != id + 1 || p->nodes[id + 1].is_header)
            return false;
        lane_foreach_insn (insn, bb)
            if (sweeps_has_effect(insn))
                return false;
    }
    return true;
}

/* Whether a warp runs this block exactly once before it gets any further in the interval. */
static bool is_passed_once(const struct planner *p, uint32_t position)
{
    uint32_t first = p->first[position];
    const struct lane_node *node = &p->nodes[position];
    if (position == first)
        return true;
    if (node->is_header || (node->outer != LANE_NO_LOOP && node->outer > first))
        return false;
    for (uint32_t id = first; id < position; id++) {
        const struct lane_bb *bb = p->func->bbs[id];
        for (unsigned i = 0; i < lane_succ_count(bb); i++) {
            uint32_t to = bb->succ[i]->id;
            if (to != p->finish && (to > position || p->starts[to]))
                return false;
        }
    }
    return true;
}

static void follow_need(struct planner *p, const struct lane_insn *insn)
{
    bool is_needed = insn->op == LANE_SET && p->plan->is_common[insn->src[0]->id];
    for (unsigned i = 0; i < insn->dst_count; i++)
        is_needed |= p->plan->is_common[insn->dst[i].id];
    if (!is_needed)
        return;
    for (unsigned i = 0; i < insn->dst_count; i++)
        need(p, &insn->dst[i]);
    for (unsigned i = 0; i < insn->src_count; i++)
        need(p, insn->src[i]);
    bool reads = insn->op == LANE_LOAD ||
                 (insn->op == LANE_FIELD && !(insn->flags & LANE_FIXED) &&
                  !lane_is_field(insn, LANE_OF_BLOCK, offsetof(struct jit_block, id)));
    if (reads ? !comes_first(p, insn->bb->id)
              : insn->op == LANE_SET && !is_passed_once(p, insn->bb->id))
        start_at(p, insn->bb->id);
}

static void follow_needs(struct planner *p, struct lane_insn **insns)
{
    for (uint32_t id = p->finish - 1; id > 0; id--) {
        uint32_t count = 0;
        lane_foreach_insn (insn, p->func->bbs[id])
            insns[count++] = insn;
        while (count-- > 0)
            follow_need(p, insns[count]);
    }
}

static bool find_intervals(struct planner *p, bool keeps_warps)
{
    struct arena *arena = p->func->program->arena;
    struct lane_insn **insns = ARENA_NEW(arena, struct lane_insn *, lane_insn_count(p->func));
    p->plan->is_common = ARENA_NEW(arena, bool, p->plan->value_count);
    p->starts = ARENA_NEW(arena, bool, p->func->bb_count);
    p->decides = ARENA_NEW(arena, bool, p->func->bb_count);
    p->starts[1] = p->starts[p->finish] = true;
    for (uint32_t id = 1; id < p->finish; id++)
        if (p->has_barrier[id])
            p->starts[p->func->bbs[id]->succ[0]->id] = true;
    p->keeps_warps = keeps_warps;
    p->failed = false;
    do {
        p->changed = false;
        close_starts(p);
        find_ways(p);
        if (!p->changed)
            follow_needs(p, insns);
    } while (p->changed && !p->failed);
    return !p->failed;
}

/* ---- The plan ---- */

static void find_barriers(struct planner *p)
{
    lane_foreach_bb (bb, p->func)
        p->meets_barrier[bb->id] = p->has_barrier[bb->id] = sweeps_ends_in_barrier(bb);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = p->finish; id-- > 0;) {
            const struct lane_bb *bb = p->func->bbs[id];
            for (unsigned i = 0; i < lane_succ_count(bb); i++)
                if (p->meets_barrier[bb->succ[i]->id] && !p->meets_barrier[id])
                    changed = p->meets_barrier[id] = true;
        }
    }
}

static bool has_wide_values(const struct lane_func *func)
{
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            if (insn->dst_count && lane_bits(insn->dst->type) > 64)
                return true;
    return false;
}

/* A loop at which warps take turns starts a sweep, unless another loop of its interval is around
 * it. Returns by position whether such a loop starts there. */
static const bool *add_turns(struct planner *p, bool allowed)
{
    bool *turns = ARENA_NEW(p->func->program->arena, bool, p->func->bb_count);
    lane_foreach_bb (bb, p->func) {
        if (!(bb->last->flags & LANE_TURN) || !allowed)
            continue;
        uint32_t header = bb->succ[0]->id;
        uint32_t outer = p->nodes[header].outer;
        turns[header] |=
            header > p->first[bb->id] && (outer == LANE_NO_LOOP || outer <= p->first[bb->id]);
    }
    for (uint32_t id = 1; id < p->finish; id++)
        p->starts[id] |= turns[id];
    close_starts(p);
    return turns;
}

static void describe_interval(const struct planner *p, struct interval *interval, uint32_t first)
{
    uint32_t way = p->ways[first];
    struct lane_bb *bb = p->func->bbs[way ? way / 2 : p->finish];
    *(way % 2 ? &interval->decider : &interval->target) = bb;
    interval->head = lane_new_bb(p->func);
}

static void note_exits(const struct planner *p, const struct lane_bb *bb, struct interval *interval)
{
    for (unsigned i = 0; i < lane_succ_count(bb); i++)
        interval->loses_warps |= bb->succ[i]->id == p->finish && bb != interval->decider &&
                                 interval->target != bb->succ[i];
}

static void write_plan(struct planner *p, bool may_take_turns)
{
    struct plan *plan = p->plan;
    struct arena *arena = p->func->program->arena;
    bool *starts_interval = ARENA_NEW(arena, bool, p->func->bb_count);
    memcpy(starts_interval, p->starts, p->func->bb_count);
    const bool *turns = add_turns(p, may_take_turns);
    uint32_t count = 0;
    for (uint32_t id = 1; id < p->finish; id++)
        count += p->starts[id];
    plan->intervals = ARENA_NEW(arena, struct interval, count);
    plan->sweeps = ARENA_NEW(arena, struct sweep, count);
    plan->sweep_at = ARENA_NEW(arena, struct sweep *, p->func->bb_count);
    for (uint32_t id = 1; id < p->finish; id++) {
        plan->interval_count += starts_interval[id];
        plan->sweep_count += p->starts[id];
        struct interval *interval = &plan->intervals[plan->interval_count - 1];
        struct sweep *sweep = plan->sweep_at[id] = &plan->sweeps[plan->sweep_count - 1];
        if (starts_interval[id]) {
            interval->first = sweep;
            describe_interval(p, interval, id);
        }
        if (p->starts[id])
            *sweep = (struct sweep){id, id, interval, turns[id], lane_new_bb(p->func)};
        interval->end = sweep + 1;
        sweep->end = id + 1;
        note_exits(p, p->func->bbs[id], interval);
    }
}

bool sweeps_plan(struct plan *plan)
{
    struct lane_func *func = plan->func;
    struct arena *arena = func->program->arena;
    struct planner p = {.plan = plan,
                        .func = func,
                        .nodes = lane_analyze_graph(func),
                        .finish = func->bb_count - 1,
                        .has_barrier = ARENA_NEW(arena, bool, func->bb_count),
                        .meets_barrier = ARENA_NEW(arena, bool, func->bb_count),
                        .first = ARENA_NEW(arena, uint32_t, func->bb_count),
                        .ways = ARENA_NEW(arena, uint32_t, func->bb_count)};
    find_barriers(&p);
    /* Memory cannot hold those. */
    bool may_keep_state = !has_wide_values(func);
    if (p.meets_barrier[0] && (!may_keep_state || sweeps_switched_off(plan, DEBUG_NO_SWEEPS)))
        return false;
    if (!find_intervals(&p, true) && !find_intervals(&p, false))
        return false;
    write_plan(&p, may_keep_state && plan->most_warps > 1 &&
                       !sweeps_switched_off(plan, DEBUG_NO_TURNS));
    return true;
}
