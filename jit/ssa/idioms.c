/* Undoes spellings of index arithmetic that would hide a lane shape: a widening done with shifts or
 * a mask, and the care that signed division takes of an index that cannot be negative. Also spares
 * expf a change of the processor's rounding mode. */
#include "jit/ssa/ssa.h"

enum { DEEPEST = 10, LARGEST_SHIFT = 24 };

static struct ssa_value *source(const struct ssa_insn *insn, unsigned index)
{
    return insn->src[index].value;
}

static bool has_constant(const struct ssa_insn *insn, enum ptx_op op, uint64_t *bits)
{
    if (!ssa_is_op(insn, op) || source(insn, 1)->def)
        return false;
    *bits = source(insn, 1)->bits;
    return true;
}

/* ---- Bounds ---- */

static uint64_t greatest_sreg(const struct jit_spec *spec, enum ptx_sreg sreg)
{
    enum { MOST_THREADS = 1024 };
    if (sreg <= SREG_TID_Z)
        return (jit_block_threads(spec) ? spec->block_dim[sreg - SREG_TID_X] : MOST_THREADS) - 1;
    if (sreg == SREG_CTAID_X && spec->small_grid)
        return JIT_SMALL_GRID / jit_block_threads(spec) - 1;
    if (sreg == SREG_CTAID_Y || sreg == SREG_CTAID_Z)
        return UINT16_MAX;
    return sreg == SREG_LANEID ? JIT_LANES - 1 : UINT64_MAX;
}

static uint64_t greatest(const struct ssa_func *func, const struct ssa_value *value,
                         unsigned depth);

/* Its sources' bounds are at most INT32_MAX, or UINT64_MAX for none. */
static uint64_t greatest_result(const struct ssa_func *func, const struct ssa_insn *insn,
                                unsigned depth)
{
    enum ptx_op op = insn->ptx->op;
    if (op != OP_ADD && op != OP_MUL_LO && op != OP_MAD_LO && op != OP_SHL && op != OP_SHR &&
        op != OP_AND && op != OP_OR)
        return UINT64_MAX;
    uint64_t x = greatest(func, source(insn, 0), depth);
    if (x == UINT64_MAX && op != OP_AND)
        return x;
    uint64_t y = greatest(func, source(insn, 1), depth);
    uint64_t z = op == OP_MAD_LO ? greatest(func, source(insn, 2), depth) : 0;
    if (op == OP_AND)
        return x < y ? x : y;
    if ((x | y | z) > INT32_MAX)
        return UINT64_MAX;
    if (op == OP_SHL || op == OP_SHR)
        return source(insn, 1)->def || y > 31 ? UINT64_MAX : op == OP_SHL ? x << y : x >> y;
    return op == OP_ADD || op == OP_OR ? x + y : x * y + z;
}

/* A counter that rises by a constant, for as long as it is below another. */
static uint64_t greatest_counter(const struct ssa_insn *phi)
{
    enum { FAR_FROM_WRAPPING = 1 << 29 };
    const struct ssa_bb *latch = phi->bb->loop->latch;
    const struct ssa_bb *test = latch->preds[0];
    const struct ssa_value *next = ssa_resolve(source(phi, 1));
    bool goes_on_if_true =
        test->end == SSA_BRANCH || (test->end == SSA_EXIT_IF && !test->exit_when);
    uint64_t step;
    uint64_t limit;
    if (latch->pred_count != 1 || !goes_on_if_true || test->succ[0] != latch ||
        !has_constant(next->def, OP_ADD, &step) || source(next->def, 0) != phi->dst[0])
        return UINT64_MAX;
    const struct ssa_insn *compare = test->cond->def;
    if (!has_constant(compare, OP_SETP, &limit) || compare->src_count != 2 ||
        test->cond != compare->dst[0] || !ptx_has(compare->ptx, MOD_LT) ||
        (source(compare, 0) != next && source(compare, 0) != phi->dst[0]))
        return UINT64_MAX;
    return (step | limit) < FAR_FROM_WRAPPING ? limit + step : UINT64_MAX;
}

/* Phis cost more depth, since they have more sources. A counter must not wrap on its first turn. */
static uint64_t greatest_phi(const struct ssa_func *func, const struct ssa_insn *phi,
                             unsigned depth)
{
    enum { MOST_SOURCES = 4 };
    bool is_counter = ssa_is_header(phi->bb);
    uint64_t bound = is_counter                      ? greatest_counter(phi)
                     : phi->src_count > MOST_SOURCES ? UINT64_MAX
                                                     : 0;
    for (uint32_t i = 0; i < (is_counter ? 1 : phi->src_count) && bound != UINT64_MAX; i++) {
        uint64_t other = greatest(func, ssa_resolve(source(phi, i)), depth + 1);
        bound = other > bound ? other : bound;
    }
    return bound <= INT32_MAX / 2 ? bound : UINT64_MAX;
}

/* An upper bound on a 32-bit value in active lanes, or UINT64_MAX if it may be negative. */
static uint64_t greatest(const struct ssa_func *func, const struct ssa_value *value, unsigned depth)
{
    uint64_t bound = UINT64_MAX;
    if (!value->def)
        bound = value->bits;
    else if (value->def->kind == SSA_SREG)
        bound = greatest_sreg(func->program->spec, (enum ptx_sreg)value->def->imm);
    else if (value->def->kind == SSA_PTX && depth < DEEPEST)
        bound = greatest_result(func, value->def, depth + 1);
    else if (value->def->kind == SSA_PHI && depth < DEEPEST)
        bound = greatest_phi(func, value->def, depth + 1);
    return ssa_bits(value) == 32 && bound <= INT32_MAX ? bound : UINT64_MAX;
}

static struct ssa_value *without_sign(struct ssa_cursor *at, const struct ssa_insn *insn)
{
    uint64_t y;
    if (insn->ptx->types[0] != PTX_S32 || !has_constant(insn, insn->ptx->op, &y) || y > INT32_MAX)
        return NULL;
    uint64_t bound = greatest(at->func, source(insn, 0), 0);
    if (bound == UINT64_MAX)
        return NULL;
    if (insn->ptx->op == OP_SHR)
        return y < 32 && bound >> y == 0 ? ssa_const(at->func, PTX_U32, 0) : NULL;
    return ssa_binary(at, insn->ptx->op, source(insn, 0), source(insn, 1));
}

/* ---- Widening ---- */

static struct ssa_value *widen(struct ssa_cursor *at, struct ssa_value *x, bool is_signed,
                               uint64_t shift)
{
    x = ssa_resize(at, ssa_resize(at, x, 32, false), 64, is_signed);
    return shift ? ssa_binary(at, OP_SHL, x, ssa_const(at->func, PTX_U32, shift)) : x;
}

/* (x << 32) >> (32 - n) */
static struct ssa_value *from_shifts(struct ssa_cursor *at, const struct ssa_insn *insn)
{
    const struct ssa_insn *inner = source(insn, 0)->def;
    uint64_t left;
    uint64_t right;
    if (!has_constant(insn, OP_SHR, &right) || !has_constant(inner, OP_SHL, &left) || left != 32 ||
        32 - right > LARGEST_SHIFT)
        return NULL;
    return widen(at, source(inner, 0), ptx_type_is_signed(insn->ptx->types[0]), 32 - right);
}

/* (x << n) & (0xffffffff << n) */
static struct ssa_value *from_mask(struct ssa_cursor *at, const struct ssa_insn *insn)
{
    const struct ssa_insn *inner = source(insn, 0)->def;
    uint64_t mask;
    uint64_t left;
    if (!has_constant(insn, OP_AND, &mask))
        return NULL;
    if (mask == UINT32_MAX)
        return widen(at, source(insn, 0), false, 0);
    bool fits = has_constant(inner, OP_SHL, &left) && left <= LARGEST_SHIFT &&
                mask == (uint64_t)UINT32_MAX << left;
    return fits ? widen(at, source(inner, 0), false, left) : NULL;
}

/* ---- Rounding down ---- */

static struct ssa_value *nearest(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *x,
                                 struct ssa_value *y, struct ssa_value *z)
{
    struct ssa_value *sources[] = {x, y, z};
    struct ssa_insn *insn = ssa_insert(at, SSA_PTX, z ? 3 : 2, 1);
    insn->ptx = ssa_new_ptx(at->func, op, PTX_F32, MOD_RN);
    for (uint32_t i = 0; i < insn->src_count; i++)
        insn->src[i] = (struct ssa_use){sources[i], PTX_F32};
    return ssa_define(at->func, insn, 0, PTX_F32);
}

/* x * y + z, where x is from 0 to 1 and the sum has no bits below 1. What rounding to nearest has
 * added is then known exactly, and its sign says whether to step down. */
static struct ssa_value *without_rounding_down(struct ssa_cursor *at, const struct ssa_insn *insn)
{
    enum {
        ONE = 0x3f800000,
        TWO_TO_21 = 0x4a000000,
        TWO_TO_23 = 0x4b000000,
        SEVEN_EIGHTHS_TO_24 = 0x4b600000
    };
    struct ssa_value *x = source(insn, 0);
    struct ssa_value *y = source(insn, 1);
    struct ssa_value *z = source(insn, 2);
    if (at->func->program->rounds_cheaply || insn->ptx->types[0] != PTX_F32 ||
        !ptx_has(insn->ptx, MOD_RM) || ptx_has(insn->ptx, MOD_SAT) || !ssa_is_fraction(x) ||
        y->def || z->def || y->bits < ONE || y->bits >= TWO_TO_21 || z->bits <= TWO_TO_23 ||
        z->bits >= SEVEN_EIGHTHS_TO_24)
        return NULL;
    struct ssa_value *sum = nearest(at, OP_FMA, x, y, z);
    struct ssa_value *error = nearest(at, OP_FMA, x, y, nearest(at, OP_FSUB, z, sum, NULL));
    return ssa_binary(at, OP_SUB, sum,
                      ssa_binary(at, OP_SHR, error, ssa_const(at->func, PTX_U32, 31)));
}

static struct ssa_value *rewrite(struct ssa_cursor *at, const struct ssa_insn *insn)
{
    bool is_wide = insn->dst_count == 1 && ssa_bits(insn->dst[0]) == 64;
    switch (insn->kind == SSA_PTX ? insn->ptx->op : OP_UNKNOWN) {
    case OP_SHR:
        return is_wide ? from_shifts(at, insn) : without_sign(at, insn);
    case OP_AND:
        return is_wide ? from_mask(at, insn) : NULL;
    case OP_FMA:
        return without_rounding_down(at, insn);
    case OP_DIV:
    case OP_REM:
        return without_sign(at, insn);
    default:
        return NULL;
    }
}

void ssa_rewrite_idioms(struct ssa_func *func)
{
    if (ssa_switched_off(func->program, DEBUG_NO_SIMPLIFY))
        return;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            struct ssa_cursor at = {.func = func, .bb = bb, .before = insn, .site = insn->site};
            for (uint32_t i = 0; i < insn->src_count; i++)
                insn->src[i].value = ssa_resolve(insn->src[i].value);
            struct ssa_value *same = rewrite(&at, insn);
            if (same) {
                insn->dst[0]->same = same;
                ssa_remove(insn);
            }
        }
    }
    ssa_simplify(func);
}
