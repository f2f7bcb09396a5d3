/* Marks the f32s that cannot be subnormal, so that `.ftz` costs nothing for them. A program built
 * with --use_fast_math has it on every instruction, and flushing takes longer than most of those.
 *
 * What `.ftz` has made is never subnormal. Beyond that, each value has a grain: a power of two of
 * which it is a multiple, if it is finite. Halves and integers have a coarse one, sums and products
 * derive theirs, and rounding keeps it. Needs to know whether warps may split. */
#include "jit/ssa/ssa.h"

#include <sys/param.h>

/* Grains, as exponents. */
enum { FINEST = -149, LEAST_NORMAL = -126, OF_F16 = -24, OF_INTEGER = 0, OF_ZERO = 1024 };
enum { PATIENT_ROUNDS = 4 };

struct fact {
    int grain;
    bool is_flushed;
};

static const struct fact anything = {FINEST, false};

static struct fact of_constant(const struct ssa_value *constant)
{
    enum { FRACTION_BITS = 23, HIDDEN_BIT = 1 << FRACTION_BITS };
    uint32_t size = constant->bits & INT32_MAX;
    if (size == 0)
        return (struct fact){OF_ZERO, true};
    if (size < HIDDEN_BIT)
        return anything;
    int last_place = (int)(size >> FRACTION_BITS) - 1 + FINEST;
    return (struct fact){last_place + __builtin_ctz(size | HIDDEN_BIT), true};
}

static struct fact of_source(const struct fact *facts, const struct ssa_insn *insn, unsigned index)
{
    const struct ssa_value *value = insn->src[index].value;
    return value->def ? facts[value->id] : of_constant(value);
}

/* Of a result that is one of the first `count` sources, but perhaps for its sign. */
static struct fact of_any_source(const struct fact *facts, const struct ssa_insn *insn,
                                 unsigned count)
{
    struct fact fact = {OF_ZERO, true};
    for (unsigned i = 0; i < count; i++) {
        struct fact source = of_source(facts, insn, i);
        fact = (struct fact){MIN(fact.grain, source.grain), fact.is_flushed && source.is_flushed};
    }
    return fact;
}

static int grain_of_product(const struct fact *facts, const struct ssa_insn *insn)
{
    int grain = of_source(facts, insn, 0).grain + of_source(facts, insn, 1).grain;
    if (insn->src_count > 2)
        grain = MIN(grain, of_source(facts, insn, 2).grain);
    return MAX(MIN(grain, OF_ZERO), FINEST);
}

static struct fact of_arithmetic(const struct fact *facts, const struct ssa_insn *insn)
{
    switch (insn->ptx->op) {
    case OP_FNEG:
    case OP_FABS:
    case OP_FMIN:
    case OP_FMAX:
        return of_any_source(facts, insn, insn->src_count);
    case OP_FADD:
    case OP_FSUB:
        return (struct fact){of_any_source(facts, insn, 2).grain, false};
    case OP_FMUL:
    case OP_FMA:
    case OP_FMAD:
        return (struct fact){grain_of_product(facts, insn), false};
    case OP_CVT_FROM_F16:
        return (struct fact){OF_F16, false};
    case OP_CVT_FROM_INT:
        return (struct fact){OF_INTEGER, false};
    default:
        return anything;
    }
}

static struct fact of_result(const struct ssa_func *func, const struct fact *facts,
                             const struct ssa_insn *insn)
{
    if (insn->kind == SSA_PHI || insn->kind == SSA_FIX_NAN)
        return of_any_source(facts, insn, insn->src_count);
    if (ssa_is_op(insn, OP_SELP))
        return of_any_source(facts, insn, 2);
    /* The strands of a split warp may meet at different shuffles. */
    if (ssa_is_op(insn, OP_SHFL_SYNC) && !func->program->may_split)
        return of_any_source(facts, insn, 1);
    if (insn->kind != SSA_PTX || !ssa_is_pure(insn) || insn->dst[0]->type != PTX_F32 ||
        insn->ptx->types[0] != PTX_F32)
        return anything;
    struct fact fact = of_arithmetic(facts, insn);
    /* `.sat` may give 1. */
    if (ptx_has(insn->ptx, MOD_SAT))
        fact.grain = MIN(fact.grain, OF_INTEGER);
    fact.is_flushed |= ptx_has(insn->ptx, MOD_FTZ) && !ssa_is_op(insn, OP_SLCT);
    return fact;
}

static bool has_one_word(const struct ssa_insn *insn)
{
    return insn->dst_count > 0 && ssa_bits(insn->dst[0]) == 32;
}

/* Returns false if no instruction flushes. */
static bool assume_the_best(const struct ssa_func *func, struct fact *facts)
{
    bool flushes = false;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            flushes |= insn->kind == SSA_PTX && ptx_has(insn->ptx, MOD_FTZ);
            for (uint32_t i = 0; i < insn->dst_count; i++)
                facts[insn->dst[i]->id] =
                    i == 0 && has_one_word(insn) ? (struct fact){OF_ZERO, true} : anything;
        }
    }
    return flushes;
}

/* A grain that is still getting finer after a few rounds is multiplied in a loop. */
static bool weaken(const struct ssa_func *func, struct fact *facts, const struct ssa_insn *insn,
                   unsigned round)
{
    struct fact *known = &facts[insn->dst[0]->id];
    struct fact fact = of_result(func, facts, insn);
    if (fact.grain < known->grain && round >= PATIENT_ROUNDS)
        fact.grain = FINEST;
    fact.grain = MIN(fact.grain, known->grain);
    fact.is_flushed |= fact.grain >= LEAST_NORMAL;
    bool changed = fact.grain != known->grain || fact.is_flushed != known->is_flushed;
    *known = fact;
    insn->dst[0]->is_flushed = fact.is_flushed;
    insn->dst[0]->needs_no_flush = fact.grain >= LEAST_NORMAL;
    return changed;
}

void ssa_rule_out_subnormals(struct ssa_func *func)
{
    if (ssa_switched_off(func->program, DEBUG_NO_GRAINS))
        return;
    struct fact *facts = ARENA_NEW(func->program->arena, struct fact, func->value_count);
    bool changed = assume_the_best(func, facts);
    for (unsigned round = 0; changed; round++) {
        changed = false;
        ssa_foreach_bb (bb, func)
            ssa_foreach_insn (insn, bb)
                changed |= has_one_word(insn) && weaken(func, facts, insn, round);
    }
}
