/* A GPU's f32 arithmetic has one NaN, 0x7fffffff, where x86 hands on payloads. This pass sets that
 * pattern only where a result's bits can be seen, so a chain of arithmetic pays once at its end.
 * A value that was merely loaded or moved keeps its own bits. */
#include "jit/ssa/ssa.h"

#include <math.h>
#include <string.h>

struct marks {
    struct ssa_func *func;
    bool *loose; /* by value: if it is a NaN, it stands for the GPU's */
    /* No shuffle's result is seen. All count together, since lanes meet at different ones. */
    bool shuffles_hide;
    bool *seen; /* by value: its bits matter */
};

/* Phis and selections hand on their first sources, this many of them, unchanged. */
static uint32_t passed_count(const struct ssa_insn *insn)
{
    if (insn->kind == SSA_PHI)
        return ssa_bits(insn->dst[0]) == 32 ? insn->src_count : 0;
    return ssa_is_op(insn, OP_SELP) && ssa_bits(insn->dst[0]) == 32 ? 2 : 0;
}

static bool is_number(const struct ssa_value *value)
{
    enum { MAGNITUDE = 0x7fffffff, INFINITE = 0x7f800000 };
    return !value->def && ((value->bits & MAGNITUDE) <= INFINITE || value->bits == MAGNITUDE);
}

/* A bound on an f32's magnitude, or infinity if it may be anything. */
static double magnitude(const struct ssa_value *value, unsigned depth)
{
    enum { DEEPEST = 4 };
    const struct ssa_insn *insn = value->def;
    if (!insn) {
        float constant;
        memcpy(&constant, &value->bits, sizeof constant);
        return isfinite(constant) ? fabsf(constant) : INFINITY;
    }
    if (ssa_is_fraction(value))
        return 1;
    bool is_sum = ssa_is_op(insn, OP_FADD) || ssa_is_op(insn, OP_FSUB);
    if (depth == DEEPEST || value->type != PTX_F32 || !(is_sum || ssa_is_op(insn, OP_FMA)))
        return INFINITY;
    double x = 1 + magnitude(insn->src[0].value, depth + 1);
    double y = 1 + magnitude(insn->src[1].value, depth + 1);
    double bound = is_sum ? x + y : x * y + magnitude(insn->src[2].value, depth + 1);
    return bound < 0x1p120 ? 2 * bound : INFINITY;
}

/* Calls `step` on every instruction until it changes nothing. */
static void settle(struct marks *m, bool (*step)(struct marks *, const struct ssa_insn *))
{
    for (bool changed = true; changed;) {
        changed = false;
        ssa_foreach_bb (bb, m->func)
            ssa_foreach_insn (insn, bb)
                changed |= step(m, insn);
    }
}

static bool set(bool *mark, bool to)
{
    bool changed = *mark != to;
    *mark = to;
    return changed;
}

static bool spread_loose(struct marks *m, const struct ssa_insn *insn)
{
    bool loose = (ssa_traits(insn) & ANY_NAN_OUT) && insn->dst[0]->type == PTX_F32 &&
                 isinf(magnitude(insn->dst[0], 0));
    for (uint32_t i = 0; i < passed_count(insn); i++)
        loose |= m->loose[insn->src[i].value->id];
    return loose && set(&m->loose[insn->dst[0]->id], true);
}

/* A phi that may also carry raw bits cannot be fixed afterwards: its sources are, instead. */
static bool withdraw_mixed(struct marks *m, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < passed_count(insn); i++)
        if (!m->loose[insn->src[i].value->id] && !is_number(insn->src[i].value))
            return set(&m->loose[insn->dst[0]->id], false);
    return false;
}

static bool shows_bits(const struct marks *m, const struct ssa_insn *insn, uint32_t index)
{
    if (index < passed_count(insn))
        return m->seen[insn->dst[0]->id] && !m->loose[insn->dst[0]->id];
    if (index == 0 && ssa_is_op(insn, OP_SHFL_SYNC) && m->shuffles_hide)
        return false;
    return !(ssa_traits(insn) & ANY_NAN_IN) || insn->src[index].type != PTX_F32;
}

static bool spread_seen(struct marks *m, const struct ssa_insn *insn)
{
    bool changed = false;
    for (uint32_t i = 0; i < insn->src_count; i++)
        if (shows_bits(m, insn, i))
            changed |= set(&m->seen[insn->src[i].value->id], true);
    return changed;
}

static void fix_sources(const struct marks *m, struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++) {
        struct ssa_use *use = &insn->src[i];
        if (!m->loose[use->value->id] || !shows_bits(m, insn, i))
            continue;
        struct ssa_cursor at = {
            .func = m->func, .bb = insn->bb, .before = insn, .site = insn->site};
        if (insn->kind == SSA_PHI)
            at = (struct ssa_cursor){.func = m->func, .bb = insn->bb->preds[i]};
        use->value = ssa_simple(&at, SSA_FIX_NAN, PTX_F32, 0, use->value);
    }
}

void ssa_fix_nans(struct ssa_func *func)
{
    struct marks m = {.func = func};
    m.loose = ARENA_NEW(func->program->arena, bool, func->value_count);
    m.seen = ARENA_NEW(func->program->arena, bool, func->value_count);
    settle(&m, spread_loose);
    settle(&m, withdraw_mixed);
    m.shuffles_hide = func->program->func_count == 1;
    settle(&m, spread_seen);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            m.shuffles_hide &= !ssa_is_op(insn, OP_SHFL_SYNC) || !m.seen[insn->dst[0]->id];
    settle(&m, spread_seen);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (insn->kind != SSA_FIX_NAN)
                fix_sources(&m, insn);
}
