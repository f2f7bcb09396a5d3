/* Finds the varying integers that are a scalar plus a constant for each lane; see struct
 * ssa_pattern.
 *
 * Kernels for tensor cores and for quantized weights index by `lane / 4` and `lane % 4`, which has
 * no shape. But `(lane / 4) * 34 + (lane % 4) * 8 + base` is `base` plus 0, 8, 16, 24, 34, 42 and
 * so on, and an access with such an address needs no gather. Needs shapes, and changes no
 * instruction.
 *
 * A phi's pattern is only a guess, which the code tests. Any other follows from its sources'. */
#include "jit/ssa/shapes.h"

#include <stdlib.h>
#include <sys/param.h>

enum { ALL_ZEROS = 64, WIDEST_SPAN_BITS = 24, LONGEST = 48, ROUNDS = 3 };

static unsigned zeros_of(int64_t bits)
{
    return bits ? (unsigned)__builtin_ctzll((uint64_t)bits) : ALL_ZEROS;
}

/* Offsets are kept sign-extended, and a base with no bits left is 0. */
static void cut_to(struct ssa_pattern *p, unsigned bits)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        p->offsets[lane] = ssa_sign_extend((uint64_t)p->offsets[lane], bits);
    p->zeros = p->zeros >= bits ? ALL_ZEROS : p->zeros;
    p->by_quads &= p->zeros != ALL_ZEROS;
}

bool ssa_pattern_of(const struct ssa_value *value, struct ssa_pattern *p)
{
    struct ssa_shape shape = value->shape;
    if (value->def && shape.kind != SSA_REGULAR) {
        if (value->pattern)
            *p = *value->pattern;
        return value->pattern;
    }
    *p = (struct ssa_pattern){.zeros = value->def ? shape.zeros : ALL_ZEROS,
                              .by_quads = value->def && !shape.repeats};
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        p->offsets[lane] = (int64_t)(value->def ? (uint64_t)shape.stride * (lane & (shape.run - 1U))
                                                : value->bits);
    cut_to(p, ssa_bits(value));
    return true;
}

/* Whether each run of lanes has one offset, but for so many low bits. */
static bool is_level(const struct ssa_pattern *p, unsigned run, unsigned low_bits)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        if (low_bits < 64 && (p->offsets[lane] ^ p->offsets[lane / run * run]) >> low_bits)
            return false;
    return true;
}

static bool is_constant(const struct ssa_pattern *p)
{
    return p->zeros == ALL_ZEROS && is_level(p, JIT_LANES, 0);
}

static void join_bases(struct ssa_pattern *x, const struct ssa_pattern *y)
{
    x->zeros = MIN(x->zeros, y->zeros);
    x->by_quads |= y->by_quads;
}

/* ---- Arithmetic. Each function turns its first pattern into the result's, or returns false. ----
 */

static bool add(struct ssa_pattern *x, const struct ssa_pattern *y, uint64_t sign)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        x->offsets[lane] = (int64_t)((uint64_t)x->offsets[lane] + sign * y->offsets[lane]);
    join_bases(x, y);
    return true;
}

static bool scale(struct ssa_pattern *x, int64_t factor)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        x->offsets[lane] = (int64_t)((uint64_t)x->offsets[lane] * factor);
    x->zeros = MIN(x->zeros + zeros_of(factor), ALL_ZEROS);
    return true;
}

static unsigned zeros_in_each_lane(const struct ssa_pattern *p)
{
    unsigned zeros = p->zeros;
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        zeros = MIN(zeros, zeros_of(p->offsets[lane]));
    return zeros;
}

/* A row's number times a pitch that is only known at run time gives each quad a base of its own. */
static bool multiply(struct ssa_pattern *x, const struct ssa_pattern *y)
{
    if (is_constant(y))
        return scale(x, y->offsets[0]);
    if (is_constant(x)) {
        int64_t factor = x->offsets[0];
        *x = *y;
        return scale(x, factor);
    }
    if (!is_level(x, SSA_QUAD, 0) || !is_level(y, SSA_QUAD, 0))
        return false;
    unsigned zeros = zeros_in_each_lane(x) + zeros_in_each_lane(y);
    *x = (struct ssa_pattern){.zeros = MIN(zeros, ALL_ZEROS), .by_quads = true};
    return true;
}

/* Makes the offsets differ as the lanes' numbers do when they are read as the use's type. That
 * needs a test if they might lie on both sides of the end of its range. */
static bool read_as_numbers(struct ssa_pattern *x, const struct ssa_use *use, bool *may_wrap)
{
    unsigned bits = ssa_bits(use->value);
    if (x->zeros == ALL_ZEROS) {
        for (unsigned lane = 0; lane < JIT_LANES && !ptx_type_is_signed(use->type); lane++)
            x->offsets[lane] &= (int64_t)(UINT64_MAX >> (64 - bits));
        /* Offsets are signed, so they cannot stand for the upper half of a u64's range. */
        return ptx_type_is_signed(use->type) || (x->offsets[0] >= 0 && is_level(x, JIT_LANES, 63));
    }
    *may_wrap |= !is_level(x, JIT_LANES, x->zeros);
    int64_t limit = INT64_C(1) << MIN(bits - 2, WIDEST_SPAN_BITS);
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        if (x->offsets[lane] <= -limit || x->offsets[lane] >= limit)
            return false;
    return true;
}

static bool shift_right(struct ssa_pattern *x, unsigned count)
{
    if (count > x->zeros && !is_level(x, JIT_LANES, x->zeros))
        return false;
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        x->offsets[lane] = count > x->zeros ? 0 : x->offsets[lane] >> count;
    if (x->zeros != ALL_ZEROS)
        x->zeros -= MIN(count, x->zeros);
    return true;
}

static int64_t combine(enum ptx_op op, int64_t x, int64_t y)
{
    return op == OP_AND ? x & y : op == OP_OR ? x | y : x ^ y;
}

/* The low bits, in which both bases are zero, are those of the offsets. The high bits must be the
 * same in all lanes, or else meet a constant that keeps or clears them all. */
static bool combine_bits(struct ssa_pattern *x, const struct ssa_pattern *y, enum ptx_op op)
{
    unsigned zeros = MIN(x->zeros, y->zeros);
    int64_t high = zeros == ALL_ZEROS ? 0 : (int64_t)(UINT64_MAX << zeros);
    if (!is_level(y, JIT_LANES, zeros))
        return false;
    int64_t above = y->offsets[0] & high;
    bool keeps = y->zeros == ALL_ZEROS && above == (op == OP_AND ? high : 0);
    bool clears = y->zeros == ALL_ZEROS && op == OP_AND && above == 0;
    if (!keeps && !clears && !is_level(x, JIT_LANES, zeros))
        return false;
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        x->offsets[lane] = combine(op, x->offsets[lane], y->offsets[lane]) & (keeps ? -1 : ~high);
    join_bases(x, y);
    if (clears)
        x->zeros = ALL_ZEROS;
    return true;
}

static bool compute(const struct ssa_insn *insn, struct ssa_pattern *src, bool *may_wrap)
{
    enum ptx_op op = insn->ptx->op;
    bool is_shift = op == OP_SHL || op == OP_SHR;
    if (is_shift &&
        (!is_constant(&src[1]) || (uint64_t)src[1].offsets[0] >= ssa_bits(insn->dst[0])))
        return false;
    for (uint32_t i = 0; i < insn->src_count; i++)
        if (ssa_depends_on_order(insn, i) && !read_as_numbers(&src[i], &insn->src[i], may_wrap))
            return false;
    switch (op) {
    case OP_CVT_INT:
        return true;
    case OP_ADD:
    case OP_SUB:
        return add(src, &src[1], op == OP_ADD ? 1 : UINT64_MAX);
    case OP_NEG:
        return scale(src, -1);
    case OP_NOT:
        for (unsigned lane = 0; lane < JIT_LANES; lane++)
            src->offsets[lane] = ~src->offsets[lane];
        return true;
    case OP_MUL_LO:
    case OP_MUL_WIDE:
        return multiply(src, &src[1]);
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return multiply(src, &src[1]) && add(src, &src[2], 1);
    case OP_SHL:
        return scale(src, (int64_t)(UINT64_C(1) << src[1].offsets[0]));
    case OP_SHR:
        return shift_right(src, (unsigned)src[1].offsets[0]);
    default:
        return combine_bits(src, &src[1], op);
    }
}

/* ---- By instruction ---- */

static bool has_pattern(const struct ssa_value *value)
{
    return !value->def || value->shape.kind == SSA_REGULAR || value->pattern;
}

static bool of_arithmetic(const struct ssa_insn *insn, struct ssa_pattern *p)
{
    static const bool is_known[OP_COUNT] = {
        [OP_CVT_INT] = true,  [OP_ADD] = true,    [OP_SUB] = true,      [OP_MUL_LO] = true,
        [OP_MUL_WIDE] = true, [OP_MAD_LO] = true, [OP_MAD_WIDE] = true, [OP_SHL] = true,
        [OP_SHR] = true,      [OP_AND] = true,    [OP_OR] = true,       [OP_XOR] = true,
        [OP_NEG] = true,      [OP_NOT] = true};
    if (insn->kind != SSA_PTX || !is_known[insn->ptx->op])
        return false;
    for (uint32_t i = 0; i < insn->src_count; i++)
        if (!has_pattern(insn->src[i].value) || ssa_bits(insn->src[i].value) > 64)
            return false;
    struct ssa_pattern src[3] = {0};
    unsigned length = 1;
    for (uint32_t i = 0; i < insn->src_count; i++) {
        ssa_pattern_of(insn->src[i].value, &src[i]);
        length += src[i].length;
    }
    bool may_wrap = false;
    if (length > LONGEST || !compute(insn, src, &may_wrap))
        return false;
    *p = src[0];
    p->length = length;
    p->may_wrap = may_wrap;
    cut_to(p, ssa_bits(insn->dst[0]));
    return true;
}

/* Its sources must differ alike from lane to lane. If they do not differ at all, the lanes are
 * likely to do so by the ways that they have come. */
static bool of_phi(const struct ssa_insn *phi, bool knows_latch, struct ssa_pattern *p)
{
    uint32_t count = ssa_is_header(phi->bb) && !knows_latch ? 1 : phi->src_count;
    if (!ssa_pattern_of(phi->src[0].value, p) || (!p->by_quads && is_level(p, JIT_LANES, 0)))
        return false;
    for (uint32_t i = 1; i < count; i++) {
        struct ssa_pattern difference;
        if (!ssa_pattern_of(phi->src[i].value, &difference))
            return false;
        add(&difference, p, UINT64_MAX);
        if (!is_level(&difference, JIT_LANES, 0))
            return false;
        join_bases(p, &difference);
        p->zeros = MIN(p->zeros, zeros_of(difference.offsets[0]));
    }
    p->length = 1;
    return true;
}

/* Returns whether it has guessed at a loop's phi. */
static bool find_all(struct ssa_func *func, bool knows_latches)
{
    bool has_guessed = false;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            struct ssa_value *value = insn->dst_count == 1 ? insn->dst[0] : NULL;
            if (!value || value->shape.kind == SSA_REGULAR || ptx_type_is_float(value->type) ||
                ssa_bits(value) < 16 || ssa_bits(value) > 64)
                continue;
            struct ssa_pattern p;
            if (!(insn->kind == SSA_PHI ? of_phi(insn, knows_latches, &p)
                                        : of_arithmetic(insn, &p))) {
                value->pattern = NULL;
                continue;
            }
            if (!value->pattern)
                value->pattern = ARENA_NEW(func->program->arena, struct ssa_pattern, 1);
            *value->pattern = p;
            has_guessed |= insn->kind == SSA_PHI && ssa_is_header(bb);
        }
    }
    return has_guessed;
}

void ssa_find_patterns(struct ssa_func *func)
{
    if (func->program->serial || ssa_switched_off(func->program, DEBUG_NO_PATTERNS))
        return;
    for (unsigned round = 0; round < ROUNDS && find_all(func, round > 0); round++)
        continue;
}
