#include "jit/lower/memory/address.h"

enum { LONGEST_STRIDE = 1 << 24, DEEPEST_SUM = 6, WIDEST_GUESS = 32 };

struct address address_of(struct emitter *e, enum ptx_space space, struct val x)
{
    for (uint32_t i = 0; e->sources && i < e->insn->src_count; i++)
        if (e->sources[i].ref == x.ref)
            return (struct address){.space = space, .value = e->insn->src[i].value, .computed = x};
    return (struct address){.space = space, .computed = x};
}

static bool is_short(int64_t stride)
{
    return stride <= LONGEST_STRIDE && stride >= -LONGEST_STRIDE;
}

static struct ssa_shape shape_of(struct address address)
{
    if (address.value)
        return address.value->shape;
    return (struct ssa_shape){.kind = bld_is_varying(address.computed) ? SSA_VARYING : SSA_REGULAR,
                              .run = JIT_LANES,
                              .repeats = true};
}

static struct val in_all_lanes(struct emitter *e, struct address address)
{
    return address.computed.ref ? address.computed : value_get(e, address.value);
}

static struct val as_integer(struct builder *b, struct val x)
{
    return bld_as(b, ptx_int_type(ptx_type_bits(x.type), false), x);
}

struct val bld_generic_address(struct builder *b, enum ptx_space space, struct val address)
{
    address = as_integer(b, address);
    if (space == PTX_SHARED)
        return bld_add(b, FIXED_BLOCK(b, shared, PTX_U64),
                       bld_convert(b, PTX_S64, bld_convert(b, PTX_S32, address)));
    if (address.type == PTX_U64)
        return address;
    /* A 32-bit address is the low half of a real one, which lies near its space's start. */
    struct emitter *e = b->emitter;
    if (space == PTX_GENERIC || space == PTX_GLOBAL)
        ssa_fail(e->func->program, PTX_UNSUPPORTED, "%s has a 32-bit address in global memory",
                 e->func->ptx->name);
    struct val start = space == PTX_LOCAL   ? FIXED_WARP(b, local, PTX_U64)
                       : space == PTX_CONST ? FIXED_GRID(b, const_begin, PTX_U64)
                                            : FIXED_GRID(b, params, PTX_U64);
    struct val offset =
        bld_sub(b, bld_convert(b, PTX_S32, address), bld_convert(b, PTX_S32, start));
    return bld_add(b, start, bld_convert(b, PTX_S64, offset));
}

struct val address_generic(struct emitter *e, struct address address)
{
    return bld_generic_address(&e->b, address.space, in_all_lanes(e, address));
}

/* Takes constant terms off an address, so that they become the displacement of a machine
 * instruction. A valid shared address is too small for that to change a carry. */
static int64_t take_displacement(struct address *address)
{
    int64_t displacement = 0;
    while (address->value && ssa_is_op(address->value->def, OP_ADD)) {
        const struct ssa_value *term = address->value->def->src[1].value;
        int64_t amount = ssa_sign_extend(term->bits, ssa_bits(term));
        if (term->def || !is_short(amount) || !is_short(displacement))
            break;
        displacement += amount;
        *address =
            (struct address){.space = address->space, .value = address->value->def->src[0].value};
    }
    return displacement;
}

/* Of a regular address, as a generic one. */
static struct val in_lane(struct emitter *e, struct address address, unsigned lane)
{
    int64_t displacement = take_displacement(&address);
    struct val x = address.value ? value_in_lane(e, address.value, lane) : address.computed;
    return BLD_IMM(bld_add, &e->b, bld_generic_address(&e->b, address.space, x), displacement);
}

/* ---- Scattered lanes ---- */

/* Reads `value` as a 32-bit source that is widened and multiplied by a constant. */
static const struct ssa_use *find_index(const struct ssa_value *value, int64_t *scale)
{
    const struct ssa_insn *insn = value->def;
    if (!insn || insn->kind != SSA_PTX || ssa_bits(value) != 64)
        return NULL;
    enum ptx_op op = insn->ptx->op;
    if (op == OP_CVT_INT)
        return ssa_bits(insn->src[0].value) == 32 ? insn->src : NULL;
    if (insn->src_count < 2 || insn->src[1].value->def ||
        insn->src[1].value->bits > (op == OP_SHL ? 16 : LONGEST_STRIDE) || *scale != 1)
        return NULL;
    *scale = op == OP_SHL ? 1LL << insn->src[1].value->bits : (int64_t)insn->src[1].value->bits;
    if (op == OP_MUL_WIDE || (op == OP_MAD_WIDE && ssa_is_uniform(insn->src[2].value)))
        return *scale ? insn->src : NULL;
    bool multiplies = op == OP_SHL || op == OP_MUL_LO;
    return multiplies && *scale && ssa_is_op(insn->src[0].value->def, OP_CVT_INT)
               ? find_index(insn->src[0].value, scale)
               : NULL;
}

/* Moves the uniform terms of a 64-bit sum into `base`, and returns the rest. */
static const struct ssa_value *split_off_base(struct emitter *e, const struct ssa_value *value,
                                              struct val *base)
{
    *base = bld_imm(&e->b, PTX_U64, 0);
    for (unsigned depth = 0; depth < DEEPEST_SUM && ssa_is_op(value->def, OP_ADD); depth++) {
        const struct ssa_use *terms = value->def->src;
        unsigned level = ssa_is_uniform(terms[1].value);
        if (!ssa_is_uniform(terms[level].value))
            break;
        *base = bld_add(&e->b, *base, value_get(e, terms[level].value));
        value = terms[1 - level].value;
    }
    return value;
}

/* Most addresses are a pointer plus a scaled 32-bit index, which is half as much to handle. */
static struct scattered split_off_index(struct emitter *e, const struct ssa_value *value)
{
    struct builder *b = &e->b;
    struct scattered out = {.scale = 1};
    value = split_off_base(e, value, &out.base);
    const struct ssa_use *index = find_index(value, &out.scale);
    if (!index)
        return (struct scattered){out.base, bld_splat(b, as_integer(b, value_get(e, value))), 0};
    if (ssa_is_op(value->def, OP_MAD_WIDE))
        out.base = bld_add(b, out.base, value_get(e, value->def->src[2].value));
    out.index = bld_splat(b, bld_as(b, PTX_S32, value_use(e, index)));
    if (!ptx_type_is_signed(index->type)) {
        out.index = BLD_IMM(bld_xor, b, out.index, 1U << 31);
        out.base = BLD_IMM(bld_add, b, out.base, (uint64_t)out.scale << 31);
    }
    return out;
}

struct scattered address_scattered(struct emitter *e, struct address address)
{
    struct builder *b = &e->b;
    struct ssa_shape shape = shape_of(address);
    if (shape.kind == SSA_REGULAR && shape.repeats && !shape.guard && is_short(shape.stride))
        return (struct scattered){in_lane(e, address, 0),
                                  value_steps(e, PTX_S32, shape.stride, shape.run), 1};
    if (address.space == PTX_SHARED) {
        struct val base =
            BLD_IMM(bld_add, b, FIXED_BLOCK(b, shared, PTX_U64), take_displacement(&address));
        struct val offsets = bld_convert(b, PTX_S32, as_integer(b, in_all_lanes(e, address)));
        return (struct scattered){base, bld_splat(b, offsets), 1};
    }
    if (address.value && ssa_bits(address.value) == 64)
        return split_off_index(e, address.value);
    struct val base = bld_imm(b, PTX_U64, take_displacement(&address));
    return (struct scattered){base, bld_splat(b, address_generic(e, address)), 0};
}

/* ---- Runs ---- */

static void guess_runs(struct emitter *e, struct scattered lanes, struct runs *runs)
{
    struct builder *b = &e->b;
    int64_t step = lanes.scale ? runs->stride / lanes.scale : runs->stride;
    struct val firsts[SSA_MAX_RUNS];
    runs->is_guess = true;
    runs->holds = bld_imm(b, PTX_PRED, 1);
    for (unsigned i = 0; i < runs->count; i++) {
        struct val start = firsts[i] =
            bld_extract(b, lanes.index, bld_imm(b, PTX_U32, (uint64_t)i * runs->length));
        if (lanes.scale) {
            uint64_t last_start = INT32_MAX - step * runs->length;
            runs->holds = bld_and(b, bld_cmp_imm(b, MOD_LE, start, last_start), runs->holds);
            start = BLD_IMM(bld_mul, b, bld_convert(b, PTX_S64, start), lanes.scale);
        }
        runs->starts[i] = bld_add(b, lanes.base, start);
    }
    struct val expected = bld_add(b, bld_spread(b, firsts, runs->count),
                                  value_steps(e, lanes.index.type, step, runs->length));
    struct val strays =
        bld_and(b, bld_ballot(b, bld_cmp(b, MOD_NE, lanes.index, expected)), b->active);
    runs->holds = bld_and(b, bld_cmp_imm(b, MOD_EQ, strays, 0), runs->holds);
}

bool address_runs(struct emitter *e, struct address address, struct runs *runs)
{
    struct ssa_shape shape = shape_of(address);
    *runs =
        (struct runs){.length = shape.run, .count = JIT_LANES / shape.run, .stride = shape.stride};
    if (shape.kind == SSA_REGULAR) {
        for (unsigned i = 0; i < runs->count; i++)
            runs->starts[i] = in_lane(e, address, i * shape.run);
        /* Of a shared address only 32 bits count, and a wrap leaves those alone. */
        if (shape.guard && address.space != PTX_SHARED)
            runs->holds = value_holds(e, address.value);
        return true;
    }
    if (!shape.guessed || shape.stride < 0 || shape.stride > WIDEST_GUESS ||
        ssa_switched_off(e->program, DEBUG_NO_TUNING))
        return false;
    struct scattered lanes = address_scattered(e, address);
    if (lanes.scale && shape.stride % lanes.scale != 0)
        return false;
    guess_runs(e, lanes, runs);
    return true;
}

/* It gives up, and says no, after so many visits. */
static bool comes_from_data(const struct ssa_value *value, unsigned *visits)
{
    enum { MOST_VISITS = 32 };
    const struct ssa_insn *insn = value->def;
    if (!insn || value->shape.kind == SSA_REGULAR || value->shape.guessed ||
        ++*visits > MOST_VISITS)
        return false;
    bool does = !ssa_is_pure(insn);
    for (uint32_t i = 0; i < insn->src_count && !does; i++)
        does = comes_from_data(insn->src[i].value, visits);
    return does;
}

bool address_may_be_dense(struct emitter *e, struct address address, unsigned bytes,
                          struct runs *runs)
{
    uint32_t width = e->b.spec->block_dim[0];
    bool is_flat = width == jit_block_threads(e->b.spec);
    unsigned length = is_flat || width % JIT_LANES == 0 ? JIT_LANES : width & -width;
    if (!address.value || address.value->shape.kind == SSA_REGULAR || length < SSA_SHORTEST_RUN ||
        comes_from_data(address.value, &(unsigned){0}))
        return false;
    struct scattered lanes = address_scattered(e, address);
    if (lanes.scale && bytes % lanes.scale != 0)
        return false;
    *runs = (struct runs){.length = length, .count = JIT_LANES / length, .stride = bytes};
    guess_runs(e, lanes, runs);
    return true;
}

/* ---- Checks ---- */

static struct val is_misaligned(struct builder *b, struct val address, unsigned bytes)
{
    address = bld_convert(b, PTX_U32, as_integer(b, address));
    return bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, address, bytes - 1), 0);
}

/* A scalar that is misaligned whenever a lane is, if there is such a one. Unless the address has
 * several runs, every lane then is. */
static struct val alignment_witness(struct emitter *e, struct address address, unsigned bytes)
{
    struct ssa_shape shape = shape_of(address);
    if (shape.kind != SSA_REGULAR) {
        struct val base;
        if (address.value && ssa_bits(address.value) == 64 &&
            ssa_lane_zeros(split_off_base(e, address.value, &base)->shape) >=
                (unsigned)__builtin_ctz(bytes))
            return base;
        struct scattered lanes = address_scattered(e, address);
        return lanes.scale && lanes.scale % bytes == 0 ? lanes.base : (struct val){0};
    }
    if (shape.stride % bytes != 0)
        return (struct val){0};
    struct val witness = in_lane(e, address, 0);
    for (unsigned i = 1; i < ssa_base_count(shape); i++)
        witness = bld_or(&e->b, witness, in_lane(e, address, i * shape.run));
    return witness;
}

/* The address for the message is worked out only once there is a fault. */
static void fault_if_misaligned(struct emitter *e, struct address address, struct val tested,
                                unsigned bytes)
{
    struct builder *b = &e->b;
    struct ssa_shape shape = shape_of(address);
    struct val lanes;
    struct lane_bb *next = emit_fault_test(e, is_misaligned(b, tested, bytes), &lanes);
    if (!next)
        return;
    struct val culprit;
    if (shape.kind == SSA_REGULAR && shape.run == JIT_LANES && !bld_is_varying(tested)) {
        struct val lane = bld_convert(b, PTX_U64, BLD_OP(b, LANE_CTZ, lanes));
        culprit = bld_add(b, in_lane(e, address, 0), BLD_IMM(bld_mul, b, lane, shape.stride));
    } else {
        struct scattered at = address_scattered(e, address);
        struct val index =
            bld_convert(b, PTX_S64, bld_extract(b, at.index, BLD_OP(b, LANE_CTZ, lanes)));
        culprit = bld_add(b, at.base, at.scale ? BLD_IMM(bld_mul, b, index, at.scale) : index);
    }
    emit_fault(e, lanes, JIT_FAULT_MISALIGNED, culprit);
    bld_enter(b, next);
}

static void check_alignment(struct emitter *e, struct address address, unsigned bytes)
{
    struct builder *b = &e->b;
    struct ssa_shape shape = shape_of(address);
    if (ssa_lane_zeros(shape) >= (unsigned)__builtin_ctz(bytes))
        return;
    struct val witness = alignment_witness(e, address, bytes);
    if (witness.ref && (shape.kind != SSA_REGULAR || shape.run == JIT_LANES)) {
        fault_if_misaligned(e, address, witness, bytes);
        return;
    }
    struct bld_branch suspect = {0};
    if (witness.ref)
        suspect = bld_if(b, is_misaligned(b, witness, bytes), true);
    fault_if_misaligned(e, address, in_all_lanes(e, address), bytes);
    if (witness.ref)
        bld_end_if(b, suspect, NULL, NULL, 0);
}

struct val address_check(struct emitter *e, struct address address, enum jit_access_kind kind,
                         unsigned bytes)
{
    struct builder *b = &e->b;
    struct val active = b->active;
    if (!(b->spec->hooks & JIT_HOOK_ACCESS)) {
        check_alignment(e, address, bytes);
        if (b->spec->hooks & JIT_HOOK_COUNT)
            emit_count_access(e, address, kind, bytes);
        return active;
    }
    uint32_t flags = (uint32_t)e->insn->imm;
    if (kind == JIT_ATOMIC && (b->spec->hooks & JIT_HOOK_USES))
        flags |= JIT_ACCESS_STRONG;
    struct val access = bld_imm(b, PTX_U32, JIT_ACCESS(kind, address.space, bytes) | flags);
    if (address.is_level.ref)
        access =
            bld_select(b, address.is_level, BLD_IMM(bld_or, b, access, JIT_ACCESS_LEVEL), access);
    struct val lanes = b->spec->hooks & JIT_HOOK_VALID_RANGES
                           ? emit_runs_hook(e, address, access)
                           : emit_access_hook(e, access, address_generic(e, address));
    if (ssa_lane_zeros(shape_of(address)) >= (unsigned)__builtin_ctz(bytes))
        return lanes;
    struct bld_branch any = bld_if(b, bld_cmp_imm(b, MOD_NE, lanes, 0), false);
    b->active = lanes;
    check_alignment(e, address, bytes);
    b->active = active;
    bld_end_if(b, any, NULL, NULL, 0);
    return lanes;
}

struct val bld_checked_address(struct builder *b, enum jit_access_kind kind, enum ptx_space space,
                               struct val address, unsigned bytes, struct val *lanes)
{
    struct emitter *e = b->emitter;
    struct address at = address_of(e, space, address);
    struct runs runs;
    bool is_regular = (b->spec->hooks & JIT_HOOK_VALID_RANGES) && address_runs(e, at, &runs);
    range_prepare(e, &at, is_regular ? &runs : NULL, kind, bytes, NULL);
    struct bld_branch outside = {0};
    if (at.test)
        outside = bld_if(b, bld_not(b, range_passes(e, at.test)), true);
    *lanes = address_check(e, at, kind, bytes);
    if (at.test)
        bld_end_if(b, outside, lanes, &b->active, 1);
    return bld_generic_address(b, space, address);
}
