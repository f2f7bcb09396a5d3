#include "jit/ssa/shapes.h"

#include <stdlib.h>

enum { ALL_ZEROS = 64, DEEPEST_GUARD = 3, LONGEST_STRIDE = 1 << 24 };

static unsigned least(unsigned x, unsigned y)
{
    return x < y ? x : y;
}

static unsigned zeros_of(uint64_t bits)
{
    return bits ? (unsigned)__builtin_ctzll(bits) : ALL_ZEROS;
}

static struct ssa_shape regular(unsigned run, bool repeats, int64_t stride, unsigned zeros)
{
    if (stride == 0 && repeats)
        run = JIT_LANES;
    return (struct ssa_shape){.kind = SSA_REGULAR,
                              .run = (uint8_t)run,
                              .repeats = repeats || run == JIT_LANES,
                              .zeros = (uint8_t)least(zeros, ALL_ZEROS),
                              .stride = stride};
}

static struct ssa_shape uniform(unsigned zeros)
{
    return regular(JIT_LANES, true, 0, zeros);
}

static struct ssa_shape varying(unsigned zeros)
{
    return (struct ssa_shape){
        .kind = SSA_VARYING, .run = JIT_LANES, .zeros = (uint8_t)least(zeros, ALL_ZEROS)};
}

static bool is_level(struct ssa_shape x)
{
    return x.kind == SSA_REGULAR && x.stride == 0;
}

static bool seems_regular(struct ssa_shape x)
{
    return x.kind == SSA_REGULAR || x.guessed;
}

static bool seems_level(struct ssa_shape x)
{
    return seems_regular(x) && x.stride == 0;
}

static struct ssa_shape guess(unsigned run, int64_t stride, unsigned zeros)
{
    struct ssa_shape result = varying(zeros);
    result.guessed = true;
    result.run = (uint8_t)run;
    result.stride = stride;
    return result;
}

unsigned ssa_lane_zeros(struct ssa_shape x)
{
    return x.kind == SSA_REGULAR ? least(x.zeros, zeros_of((uint64_t)x.stride)) : x.zeros;
}

struct ssa_shape ssa_shape_blurred(struct ssa_shape x)
{
    return seems_regular(x) ? guess(x.run, x.stride, ssa_lane_zeros(x)) : x;
}

/* The same regular value, seen in shorter runs. */
static struct ssa_shape in_runs(struct ssa_shape x, unsigned run)
{
    if (run < x.run && x.stride != 0 && x.kind == SSA_REGULAR) {
        x.repeats = false;
        x.zeros = (uint8_t)least(x.zeros, zeros_of((uint64_t)x.stride * run));
    }
    x.run = (uint8_t)least(run, x.run);
    return x;
}

struct ssa_shape ssa_shape_either(struct ssa_shape x, struct ssa_shape y)
{
    if (x.kind == SSA_UNSET || y.kind == SSA_UNSET)
        return x.kind == SSA_UNSET ? y : x;
    if (x.kind != SSA_REGULAR || y.kind != SSA_REGULAR || x.stride != y.stride ||
        x.guard != y.guard) {
        struct ssa_shape result =
            ssa_shape_blurred(x.stride || (!y.stride && !seems_regular(x)) ? x : y);
        result.zeros = (uint8_t)least(ssa_lane_zeros(x), ssa_lane_zeros(y));
        if (seems_level(x) && seems_level(y))
            result.run = (uint8_t)least(x.run, y.run);
        return result;
    }
    x = in_runs(x, y.run);
    y = in_runs(y, x.run);
    x.repeats &= y.repeats;
    x.zeros = (uint8_t)least(x.zeros, y.zeros);
    return x;
}

/* If no carry ever leaves the low bits in which a run's lanes differ, how many those are. */
static bool has_lane_field(struct ssa_shape x, unsigned *bits)
{
    if (x.kind != SSA_REGULAR || x.guard || x.stride < 0 || x.stride > LONGEST_STRIDE)
        return false;
    uint64_t span = (uint64_t)x.stride * (x.run - 1U);
    *bits = span ? 64 - (unsigned)__builtin_clzll(span) : 0;
    return *bits <= x.zeros;
}

bool ssa_may_wrap(struct ssa_shape x)
{
    unsigned bits;
    return !has_lane_field(x, &bits);
}

/* ---- Linear arithmetic. `self` is the result, which becomes the guard of a new mixture. ---- */

static struct ssa_shape sum(struct ssa_shape x, struct ssa_shape y, struct ssa_value *self)
{
    int64_t stride = (int64_t)((uint64_t)x.stride + (uint64_t)y.stride);
    if (x.kind != SSA_REGULAR || y.kind != SSA_REGULAR) {
        unsigned zeros = least(ssa_lane_zeros(x), ssa_lane_zeros(y));
        return seems_regular(x) && seems_regular(y) ? guess(least(x.run, y.run), stride, zeros)
                                                    : varying(zeros);
    }
    x = in_runs(x, y.run);
    y = in_runs(y, x.run);
    struct ssa_shape result =
        regular(x.run, x.repeats && y.repeats, stride, least(x.zeros, y.zeros));
    result.guard = x.guard ? x.guard : y.guard;
    if (x.guard && y.guard)
        result.guard = self;
    return result;
}

static struct ssa_shape scaled(struct ssa_shape x, uint64_t factor, struct ssa_value *self)
{
    x.stride = (int64_t)((uint64_t)x.stride * factor);
    x.zeros = (uint8_t)least(x.zeros + zeros_of(factor), ALL_ZEROS);
    x.guard = x.guard ? self : NULL;
    return x;
}

static struct ssa_shape widened(const struct ssa_use *use, struct ssa_value *self)
{
    struct ssa_shape x = use->value->shape;
    unsigned bits = ssa_bits(use->value);
    unsigned field;
    if (bits >= ssa_bits(self) || x.kind != SSA_REGULAR)
        return x;
    if (has_lane_field(x, &field) && field < bits)
        return x;
    if (bits != 32 || x.stride > LONGEST_STRIDE || x.stride < -LONGEST_STRIDE || !ssa_may_wrap(x))
        return ssa_shape_blurred(x);
    x.guard = self;
    return x;
}

static struct ssa_shape product(const struct ssa_insn *insn)
{
    struct ssa_value *self = insn->dst[0];
    for (unsigned i = 0; i < 2; i++) {
        const struct ssa_use *factor = &insn->src[i];
        if (factor->value->def)
            continue;
        uint64_t bits = factor->value->bits;
        if (ptx_type_is_signed(factor->type))
            bits = (uint64_t)ssa_sign_extend(bits, ssa_bits(factor->value));
        return scaled(widened(&insn->src[1 - i], self), bits, self);
    }
    struct ssa_shape x = insn->src[0].value->shape;
    struct ssa_shape y = insn->src[1].value->shape;
    unsigned zeros = ssa_lane_zeros(x) + ssa_lane_zeros(y);
    if (is_level(x) && is_level(y))
        return regular(least(x.run, y.run), x.repeats && y.repeats, 0, zeros);
    return seems_level(x) && seems_level(y) ? guess(least(x.run, y.run), 0, zeros) : varying(zeros);
}

/* ---- Operations that keep a shape only if they leave the lanes' own bits alone ---- */

/* The stride of `x OP y`, where y is level and the lanes of x differ only in their low `field`
 * bits. Returns false if there is none. */
static bool stride_after(const struct ssa_insn *insn, struct ssa_shape x, unsigned field,
                         const struct ssa_value *y, int64_t *stride)
{
    uint64_t lanes = ((1ULL << field) - 1) & -(x.stride & -x.stride);
    bool clear = y->shape.zeros >= field || (!y->def && !(y->bits & lanes));
    *stride = x.stride;
    switch (insn->ptx->op) {
    case OP_OR:
    case OP_XOR:
        return clear;
    case OP_AND:
        *stride = clear ? 0 : x.stride;
        return clear || (!y->def && (y->bits & lanes) == lanes);
    case OP_SHR:
        *stride = y->bits >= field ? 0 : x.stride >> y->bits;
        return !y->def && (y->bits >= field || y->bits <= zeros_of((uint64_t)x.stride));
    case OP_DIV:
    case OP_REM:
        *stride = insn->ptx->op == OP_DIV ? 0 : x.stride;
        return !y->def && y->bits && y->shape.zeros >= field &&
               !ptx_type_is_signed(insn->ptx->types[0]);
    default:
        return false;
    }
}

static unsigned zeros_after(enum ptx_op op, unsigned x, const struct ssa_value *y)
{
    unsigned other = ssa_lane_zeros(y->shape);
    switch (op) {
    case OP_AND:
        return x > other ? x : other;
    case OP_SHR:
        return !y->def && y->bits < x && x < ALL_ZEROS ? x - (unsigned)y->bits : 0;
    case OP_SHL:
        return x;
    case OP_OR:
    case OP_XOR:
    case OP_MIN:
    case OP_MAX:
        return least(x, other);
    default:
        return 0;
    }
}

/* An index that is clamped, or wrapped round a size, mostly keeps its stride, and the row that it
 * falls in is mostly the same in all lanes. */
static struct ssa_shape guess_after(enum ptx_op op, struct ssa_shape x, const struct ssa_value *y)
{
    if (!seems_regular(x) || !seems_level(y->shape))
        return varying(0);
    unsigned run = least(x.run, y->shape.run);
    uint64_t size = op == OP_SHR ? 1ULL << (y->bits % 64) : y->bits + (op == OP_AND);
    bool is_large = y->def || size >= (uint64_t)llabs(x.stride) * run;
    if (x.stride == 0 || op == OP_MIN || op == OP_MAX ||
        ((op == OP_AND || op == OP_REM) && is_large))
        return guess(run, x.stride, 0);
    return (op == OP_DIV || op == OP_SHR) && is_large ? guess(run, 0, 0) : varying(0);
}

static struct ssa_shape bitwise(const struct ssa_insn *insn)
{
    enum ptx_op op = insn->ptx->op;
    bool commutes = op != OP_SHR && op != OP_SHL && op != OP_DIV && op != OP_REM;
    unsigned first = commutes && is_level(insn->src[0].value->shape) ? 1 : 0;
    struct ssa_shape x = insn->src[first].value->shape;
    const struct ssa_value *y = insn->src[1 - first].value;
    if (is_level(x) && is_level(y->shape))
        return regular(least(x.run, y->shape.run), x.repeats && y->shape.repeats, 0,
                       zeros_after(op, x.zeros, y));

    for (unsigned run = least(x.run, y->shape.run); run >= SSA_SHORTEST_RUN; run /= 2) {
        struct ssa_shape part = in_runs(x, run);
        unsigned field;
        int64_t stride;
        if (is_level(y->shape) && has_lane_field(part, &field) && field < ssa_bits(insn->dst[0]) &&
            stride_after(insn, part, field, y, &stride))
            return regular(run, part.repeats && y->shape.repeats, stride,
                           zeros_after(op, part.zeros, y));
    }
    struct ssa_shape result = guess_after(op, x, y);
    result.zeros = (uint8_t)zeros_after(op, ssa_lane_zeros(x), y);
    return result;
}

/* `tid < 64` is the same in all lanes, since no warp straddles that bound. */
static bool compares_whole_warps(const struct ssa_insn *insn)
{
    const struct ptx_insn *ptx = insn->ptx;
    const struct ssa_value *bound = insn->src[1].value;
    struct ssa_shape x = insn->src[0].value->shape;
    unsigned field;
    if (insn->src_count != 2 || x.run != JIT_LANES || !ssa_is_uniform(bound) ||
        !has_lane_field(x, &field) || field >= ssa_bits(bound))
        return false;
    if (ptx_has(ptx, MOD_LT) || ptx_has(ptx, MOD_GE))
        return bound->shape.zeros >= field;
    return (ptx_has(ptx, MOD_GT) || ptx_has(ptx, MOD_LE)) && !bound->def &&
           zeros_of(bound->bits + 1) >= field;
}

/* ---- By instruction ---- */

/* Floating-point work and predicates are not worth repeating for each run. */
static struct ssa_shape lanewise(const struct ssa_insn *insn)
{
    struct ssa_shape result = uniform(0);
    for (uint32_t i = 0; i < insn->src_count; i++) {
        struct ssa_shape x = insn->src[i].value->shape;
        if (!is_level(x))
            return varying(0);
        result = regular(least(result.run, x.run), result.repeats && x.repeats, 0, 0);
    }
    unsigned kind = ptx_types[insn->dst[0]->type].kind;
    bool is_integer = kind == PTX_KIND_BITS || kind == PTX_KIND_SIGNED || kind == PTX_KIND_UNSIGNED;
    return result.repeats || is_integer ? result : varying(0);
}

static struct ssa_shape selection(const struct ssa_insn *insn)
{
    struct ssa_shape either =
        ssa_shape_either(insn->src[0].value->shape, insn->src[1].value->shape);
    if (ssa_is_uniform(insn->src[2].value))
        return either;
    struct ssa_shape level = lanewise(insn);
    level.zeros = either.zeros;
    return level.kind == SSA_REGULAR ? level : ssa_shape_blurred(either);
}

static struct ssa_shape of_effect(const struct ssa_insn *insn)
{
    unsigned traits = ssa_traits(insn);
    if (traits & UNIFORM_OUT)
        return uniform(0);
    if (traits & AGREES)
        return ssa_is_uniform(insn->src[insn->src_count - 1].value) ? uniform(0) : varying(0);
    if (insn->ptx->op != OP_LD && insn->ptx->op != OP_LDU)
        return varying(0);
    struct ssa_shape address = insn->src[0].value->shape;
    if (is_level(address))
        return regular(address.run, address.repeats, 0, 0);
    return seems_level(address) ? guess(address.run, 0, 0) : varying(0);
}

static struct ssa_shape of_ptx(const struct ssa_insn *insn)
{
    if (!ssa_is_pure(insn))
        return of_effect(insn);
    struct ssa_value *self = insn->dst[0];
    struct ssa_shape x = insn->src_count > 0 ? insn->src[0].value->shape : uniform(0);
    const struct ssa_value *y = insn->src_count > 1 ? insn->src[1].value : self;
    if (self->type == PTX_PRED)
        return ssa_is_op(insn, OP_SETP) && compares_whole_warps(insn) ? uniform(0) : lanewise(insn);
    switch (insn->ptx->op) {
    case OP_ADD:
        return sum(x, y->shape, self);
    case OP_SUB:
        return sum(x, scaled(y->shape, UINT64_MAX, self), self);
    case OP_NEG:
        return scaled(x, UINT64_MAX, self);
    case OP_NOT:
        return sum(scaled(x, UINT64_MAX, self), uniform(0), self);
    case OP_MUL_LO:
    case OP_MUL_WIDE:
        return product(insn);
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return sum(product(insn), insn->src[2].value->shape, self);
    case OP_SHL:
        return !y->def && y->bits < ssa_bits(self) ? scaled(x, 1ULL << y->bits, self)
                                                   : bitwise(insn);
    case OP_CVT_INT:
        return widened(&insn->src[0], self);
    case OP_CVTA:
        return insn->ptx->space == PTX_SHARED ? sum(x, uniform(zeros_of(PTX_RESERVED_SHARED)), self)
                                              : lanewise(insn);
    case OP_SELP:
        return selection(insn);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHR:
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
        return bitwise(insn);
    default:
        return lanewise(insn);
    }
}

/* Warps are cut from the linear thread index, so in a 16x16 block a warp is two rows. */
static struct ssa_shape of_thread_index(const uint32_t *block_dim, unsigned axis)
{
    if (block_dim[0] == 0)
        return block_dim[1] == 1 ? regular(JIT_LANES, false, 1, zeros_of(JIT_LANES)) : varying(0);
    uint32_t inner = 1;
    for (unsigned i = 0; i < axis; i++)
        inner *= block_dim[i];
    uint32_t size = block_dim[axis];
    bool outermost = inner * size == block_dim[0] * block_dim[1] * block_dim[2];
    if (inner > 1) {
        unsigned run = least(inner & -inner, JIT_LANES);
        return run >= SSA_SHORTEST_RUN ? regular(run, false, 0, 0) : varying(0);
    }
    unsigned run = outermost ? JIT_LANES : least(size & -size, JIT_LANES);
    if (run < SSA_SHORTEST_RUN)
        return varying(0);
    return regular(run, size == run, 1, size <= run ? ALL_ZEROS : zeros_of(run));
}

static struct ssa_shape of_sreg(const struct ssa_program *program, enum ptx_sreg sreg)
{
    if (sreg <= SREG_TID_Z)
        return of_thread_index(program->spec->block_dim, sreg - SREG_TID_X);
    if (sreg == SREG_LANEID)
        return regular(JIT_LANES, true, 1, ALL_ZEROS);
    return sreg >= SREG_LANEMASK_EQ && sreg <= SREG_LANEMASK_GT ? varying(0) : uniform(0);
}

static struct ssa_shape of_param(const struct ssa_program *program, const struct ssa_insn *insn)
{
    uint64_t word = insn->imm / 8;
    bool aligned = insn->imm % 8 == 0 && word < 64 && (program->spec->aligned_params >> word & 1);
    return uniform(aligned ? 4 : 0);
}

static struct ssa_shape of_insn(const struct ssa_program *program, const struct ssa_insn *insn)
{
    switch (insn->kind) {
    case SSA_PTX:
        return of_ptx(insn);
    case SSA_SREG:
        return of_sreg(program, (enum ptx_sreg)insn->imm);
    case SSA_PARAM:
        return of_param(program, insn);
    case SSA_PARAMS:
    case SSA_ORIGIN:
        return uniform(6);
    case SSA_VARIABLE:
        return uniform(least(4, zeros_of(program->kernel->module->variables[insn->imm]->align)));
    case SSA_FRAME:
    case SSA_STACK:
        return regular(JIT_LANES, true, program->interleaved ? 0 : program->local_stride, 4);
    case SSA_CLOCK:
        return uniform(0);
    default:
        return ssa_is_pure(insn) ? lanewise(insn) : varying(0);
    }
}

/* The exact form of a guarded value is rebuilt from its sources wherever it is needed. */
static unsigned guard_depth(const struct ssa_value *guard)
{
    unsigned depth = 0;
    for (uint32_t i = 0; guard && i < guard->def->src_count; i++) {
        const struct ssa_value *inner = guard->def->src[i].value->shape.guard;
        unsigned below = 1 + (inner == guard ? 0 : guard_depth(inner));
        depth = below > depth ? below : depth;
    }
    return depth;
}

struct ssa_shape ssa_shape_of(const struct ssa_func *func, const struct ssa_insn *insn)
{
    const struct ssa_program *program = func->program;
    const struct ssa_value *self = insn->dst[0];
    struct ssa_shape shape = self->known_shape ? *self->known_shape : of_insn(program, insn);
    if (program->serial)
        return uniform(ssa_lane_zeros(shape));
    shape.stride = ssa_sign_extend((uint64_t)shape.stride, ssa_bits(self));
    if (ssa_bits(self) < 64)
        shape.guard = NULL; /* a wrap is off by a multiple of 2^32 */
    if (shape.guard && (shape.stride == 0 || guard_depth(shape.guard) > DEEPEST_GUARD))
        shape = ssa_shape_blurred(shape);
    if (shape.kind == SSA_REGULAR && shape.stride == 0)
        shape = regular(shape.run, shape.repeats, 0, shape.zeros);

    bool is_uniform = is_level(shape) && shape.repeats;
    if (ssa_switched_off(program, DEBUG_NO_UNIFORM) ||
        (!is_uniform && (ssa_bits(self) > 64 || ssa_switched_off(program, DEBUG_NO_SHAPES))))
        return varying(0);
    return shape;
}
