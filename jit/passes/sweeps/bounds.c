/* Turns a sweep's guard into its bound. Under `if (tid < stride)`, the first warp with no lane in
 * range can end the sweep, since no later one has any.
 *
 * That needs a predicate that changes only once as the warp's index rises. Each scalar is given a
 * trend and a range of whole numbers, of which its bits are the lowest. */
#include "jit/passes/sweeps/sweeps.h"

enum { MOST_VISITS = 64, LARGEST_FACTOR = 1 << 20 };
enum trend { LEVEL, RISES, FALLS, UNKNOWN = RISES | FALLS };

struct course {
    enum trend trend;
    __int128 low, high;
};

struct question {
    const struct plan *plan;
    unsigned visits;
};

static const struct course unknown = {UNKNOWN, 0, 0};

static struct course negated(struct course x)
{
    return (struct course){(x.trend & RISES ? FALLS : 0) | (x.trend & FALLS ? RISES : 0), -x.high,
                           -x.low};
}

static struct course sum(struct course x, struct course y)
{
    return (struct course){x.trend | y.trend, x.low + y.low, x.high + y.high};
}

static __int128 least(__int128 x, __int128 y)
{
    return x < y ? x : y;
}

static struct course minimum(struct course x, struct course y)
{
    return (struct course){x.trend | y.trend, least(x.low, y.low), least(x.high, y.high)};
}

static struct course course_of(struct question *q, const struct lane_value *value);

/* The course of the number that the value's bits stand for. */
static struct course read_as(struct question *q, const struct lane_value *value, bool is_signed)
{
    __int128 size = (__int128)1 << lane_bits(value->type);
    struct course all = {LEVEL, is_signed ? -size / 2 : 0, (is_signed ? size / 2 : size) - 1};
    struct course x = course_of(q, value);
    __int128 shift = x.high < all.low ? size : x.low > all.high ? -size : 0;
    x = sum(x, (struct course){LEVEL, shift, shift});
    return x.low >= all.low && x.high <= all.high ? x : x.trend == LEVEL ? all : unknown;
}

static struct course scaled(struct course x, struct course factor)
{
    if (factor.trend != LEVEL || factor.low != factor.high || factor.low < 0 ||
        factor.low > LARGEST_FACTOR || x.low < INT64_MIN || x.high > INT64_MAX)
        return unknown;
    return (struct course){x.trend, x.low * factor.low, x.high * factor.low};
}

static struct course shifted(struct question *q, const struct lane_insn *insn)
{
    enum { LONGEST = 62 };
    struct course count = read_as(q, insn->src[1], false);
    if (count.trend == UNKNOWN || count.high > LONGEST)
        return unknown;
    struct course power = {count.trend, 1LL << (int)count.low, 1LL << (int)count.high};
    return lane_equals(insn->src[0], 1) ? power : scaled(course_of(q, insn->src[0]), power);
}

/* Of the predicate x < y, or x <= y. */
static struct course compared(struct question *q, const struct lane_insn *insn, bool is_signed)
{
    struct course x = read_as(q, insn->src[0], is_signed);
    return (struct course){negated(x).trend | read_as(q, insn->src[1], is_signed).trend, 0, 1};
}

static struct course of_insn(struct question *q, const struct lane_insn *insn)
{
    struct lane_value *const *src = insn->src;
    switch (insn->op) {
    case LANE_ADD:
        return sum(course_of(q, src[0]), course_of(q, src[1]));
    case LANE_SUB:
        return sum(course_of(q, src[0]), negated(course_of(q, src[1])));
    case LANE_MUL:
        return scaled(course_of(q, src[0]), course_of(q, src[1]));
    case LANE_SHL:
        return shifted(q, insn);
    case LANE_XOR:
        return lane_equals(src[1], UINT64_MAX)
                   ? sum(negated(course_of(q, src[0])), (struct course){LEVEL, -1, -1})
                   : unknown;
    case LANE_TRUNC:
        return course_of(q, src[0]);
    case LANE_ZEXT:
    case LANE_SEXT:
        return read_as(q, src[0], insn->op == LANE_SEXT);
    case LANE_SMIN:
        return minimum(read_as(q, src[0], true), read_as(q, src[1], true));
    case LANE_SMAX:
        return negated(
            minimum(negated(read_as(q, src[0], true)), negated(read_as(q, src[1], true))));
    case LANE_ULT ... LANE_SLE:
        return compared(q, insn, insn->op >= LANE_SLT);
    case LANE_EQ:
        return lane_equals(src[1], 0) ? compared(q, insn, false) : unknown;
    default:
        return IS_WARP_FIELD(insn, index) ? (struct course){RISES, 0, q->plan->most_warps - 1}
                                          : unknown;
    }
}

static struct course course_of(struct question *q, const struct lane_value *value)
{
    unsigned bits = lane_bits(value->type);
    if (lane_varies(value->type) || bits > 64 || ++q->visits > MOST_VISITS)
        return unknown;
    if (!value->def) {
        int64_t number = (int64_t)(lane_constant_bits(value, 0) << (64 - bits)) >> (64 - bits);
        return (struct course){LEVEL, number, number};
    }
    struct course any = {LEVEL, 0, ((__int128)1 << bits) - 1};
    if (sweeps_is_common(q->plan, value))
        return any;
    struct course x = of_insn(q, value->def);
    bool is_level = lane_is_pure(value->def) && value->def->op != LANE_LOAD;
    for (unsigned i = 0; x.trend == UNKNOWN && is_level && i < value->def->src_count; i++)
        is_level = course_of(q, value->def->src[i]).trend == LEVEL;
    return x.trend == UNKNOWN && is_level ? any : x;
}

/* The first block from `bb` on that does more than jump ahead within the sweep. */
static struct lane_bb *pass_over(const struct sweep *sweep, struct lane_bb *bb, bool *has_effect)
{
    for (;; bb = bb->succ[0]) {
        if (bb->id < sweep->first || bb->id >= sweep->end)
            return NULL;
        lane_foreach_insn (insn, bb)
            *has_effect |= sweeps_has_effect(insn);
        if (bb->last->op != LANE_JUMP || bb->succ[0]->id <= bb->id)
            return bb;
    }
}

/* Whether a warp that takes the edge is done with the sweep. */
static bool only_leaves(const struct sweep *sweep, const struct lane_bb *from, struct lane_bb *to)
{
    bool has_effect = false;
    const struct lane_bb *last = to->id > from->id ? pass_over(sweep, to, &has_effect) : from;
    return !has_effect && (!last || last == sweep->interval->decider ||
                           (last->last->op == LANE_JUMP && last->succ[0]->id <= sweep->first));
}

static bool is_in_loop(const struct plan *plan, const struct sweep *sweep, const struct lane_bb *bb)
{
    for (uint32_t id = bb->id; id < sweep->end; id++) {
        const struct lane_bb *from = plan->func->bbs[id];
        for (unsigned i = 0; i < lane_succ_count(from); i++)
            if (from->succ[i]->id > sweep->first && from->succ[i]->id <= bb->id)
                return true;
    }
    return false;
}

struct lane_bb *sweeps_find_bound(const struct plan *plan, const struct sweep *sweep,
                                  unsigned *side)
{
    const struct interval *interval = sweep->interval;
    if (interval->end - interval->first > 1 || interval->loses_warps || plan->sweep_count == 1 ||
        sweeps_switched_off(plan, DEBUG_NO_BOUNDS))
        return NULL;
    bool has_effect = false;
    struct lane_bb *guard = pass_over(sweep, plan->func->bbs[sweep->first], &has_effect);
    if (!guard || has_effect || guard->last->op != LANE_BRANCH || guard == interval->decider ||
        is_in_loop(plan, sweep, guard))
        return NULL;
    enum trend trend = read_as(&(struct question){plan, 0}, guard->last->src[0], false).trend;
    *side = trend == FALLS;
    return (trend == RISES || trend == FALLS) && only_leaves(sweep, guard, guard->succ[*side])
               ? guard
               : NULL;
}
