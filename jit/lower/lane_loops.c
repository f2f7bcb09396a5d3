/* Runs a stretch of scattered accesses to shared memory as loops over the active lanes.
 *
 * The steps of a tree, a network or a wavefront leave most lanes idle, and a gather costs as much
 * for one lane as for all. Scalar loops pay only for the active ones, and put no vector together.
 *
 * The warp stays in step, since each loop either only loads or makes one store. What passes from
 * one loop to another, or between a loop and vector code, lies in scratch memory. */
#include "jit/lower/memory/transfer.h"

enum {
    LONGEST = 48, /* in SSA instructions */
    LONGEST_FUNCTION = 2 * LONG_FUNCTION,
    MOST_LANES = 16, /* with more that are active, vectors are quicker */
    LEAST_SCATTERED = 2,
    WORK_PER_SCATTERED = 4,
    MOST_PLACES = 5 * LONGEST,
    PLACE_BYTES = JIT_LANES * sizeof(uint64_t),
};

struct stretch {
    struct emitter *e;
    /* The accesses and what depends on them. The rest runs before, on vectors. */
    const struct ssa_insn *members[LONGEST];
    unsigned count;
    /* Each value that a loop has used or made. */
    struct place_of_value {
        const struct ssa_value *value;
        bool is_stored;
        struct val in_lane; /* in the loop in hand */
    } places[MOST_PLACES];
    unsigned place_count;
    struct val lane, memory;
};

/* ---- Choosing ---- */

static bool is_access(const struct ssa_insn *insn)
{
    return ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST);
}

static unsigned item_count(const struct ssa_insn *insn)
{
    return insn->dst_count + insn->src_count - 1;
}

static unsigned item_bytes(const struct ssa_insn *insn)
{
    return ptx_type_bits(insn->ptx->types[0]) / 8;
}

static bool suits_loop(const struct ssa_insn *insn)
{
    const struct ssa_value *address = insn->src[0].value;
    return insn->ptx->space == PTX_SHARED && !insn->ptx->order && !insn->ptx->uncached &&
           !ptx_has(insn->ptx, MOD_L2_CACHE_HINT) && item_bytes(insn) <= sizeof(uint64_t) &&
           item_count(insn) <= 4 && (address->shape.kind != SSA_REGULAR || address->shape.stride);
}

static bool is_scattered(const struct ssa_insn *insn)
{
    const struct ssa_value *address = insn->src[0].value;
    if (address->shape.kind != SSA_REGULAR && !address->shape.guessed)
        return insn->dst_count == 0 || !address->pattern;
    return address->shape.stride != 0 && address->shape.stride != item_bytes(insn);
}

static bool is_cheap(const struct ssa_insn *insn)
{
    static const enum ptx_op ops[] = {
        OP_ADD,  OP_SUB,  OP_NEG,  OP_NOT,  OP_AND,   OP_OR,     OP_XOR,    OP_SHL,    OP_SHR,
        OP_MIN,  OP_MAX,  OP_SETP, OP_SELP, OP_ABS,   OP_FADD,   OP_FSUB,   OP_FMUL,   OP_FMA,
        OP_FNEG, OP_FABS, OP_FMIN, OP_FMAX, OP_FSETP, OP_MUL_LO, OP_MAD_LO, OP_CVT_INT};
    bool is_listed = insn->kind == SSA_FIX_NAN;
    for (unsigned i = 0; i < COUNT_OF(ops); i++)
        is_listed |= ssa_is_op(insn, ops[i]);
    return is_listed && insn->dst_count == 1 && insn->src_count <= 3 &&
           ssa_bits(insn->dst[0]) <= 64 && ssa_bits(insn->src[0].value) <= 64 &&
           insn->dst[0]->shape.kind != SSA_REGULAR;
}

static bool is_member(const struct stretch *s, const struct ssa_insn *insn)
{
    for (unsigned i = 0; i < s->count; i++)
        if (s->members[i] == insn)
            return true;
    return false;
}

static bool depends_on_member(const struct stretch *s, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++)
        if (is_member(s, insn->src[i].value->def))
            return true;
    return false;
}

/* The stretch ends with its last scattered access. Returns whether it pays. */
static bool find_members(struct stretch *s, const struct ssa_insn *insn)
{
    unsigned scattered = 0;
    unsigned count = 0;
    for (unsigned length = 0; insn && length < LONGEST; insn = insn->next, length++) {
        if (ssa_is_pure(insn) && !depends_on_member(s, insn))
            continue;
        if (is_access(insn) ? !suits_loop(insn) : !is_cheap(insn))
            break;
        s->members[s->count++] = insn;
        if (is_access(insn) && is_scattered(insn)) {
            scattered++;
            count = s->count;
        }
    }
    s->count = count;
    return scattered >= LEAST_SCATTERED && count <= scattered * WORK_PER_SCATTERED;
}

/* ---- Values ---- */

static struct place_of_value *place_for(struct stretch *s, const struct ssa_value *value)
{
    for (unsigned i = 0; i < s->place_count; i++)
        if (s->places[i].value == value)
            return &s->places[i];
    s->places[s->place_count] = (struct place_of_value){.value = value};
    return &s->places[s->place_count++];
}

static size_t offset_of(struct stretch *s, const struct place_of_value *place)
{
    size_t offset = (size_t)(place - s->places) * PLACE_BYTES;
    bld_scratch(&s->e->b, SCRATCH_IN, offset + PLACE_BYTES);
    return offset;
}

static enum ptx_type type_in_memory(const struct ssa_value *value)
{
    return value->type == PTX_PRED ? PTX_U32 : value->type;
}

static struct val own_cell(struct stretch *s, const struct ssa_value *value)
{
    struct builder *b = &s->e->b;
    return bld_add(b, s->memory,
                   BLD_IMM(bld_mul, b, s->lane, ptx_type_bits(type_in_memory(value)) / 8));
}

/* Whether a lane's address is the first lane's plus a multiple of its number. */
static bool is_linear(const struct ssa_insn *insn, uint32_t source)
{
    struct ssa_shape shape = insn->src[source].value->shape;
    return source == 0 && is_access(insn) && shape.kind == SSA_REGULAR && shape.run == JIT_LANES;
}

static void store_inputs(struct stretch *s, const struct ssa_insn *insn)
{
    struct builder *b = &s->e->b;
    for (uint32_t i = 0; i < insn->src_count; i++) {
        const struct ssa_value *value = insn->src[i].value;
        if (ssa_is_uniform(value) || is_linear(insn, i) || is_member(s, value->def))
            continue;
        struct place_of_value *place = place_for(s, value);
        if (!place->is_stored)
            bld_write(b, s->memory, offset_of(s, place),
                      bld_convert(b, type_in_memory(value), value_get(s->e, value)));
        place->is_stored = true;
    }
}

static struct val read_source(struct stretch *s, const struct ssa_use *use)
{
    struct builder *b = &s->e->b;
    const struct ssa_value *value = use->value;
    if (ssa_is_uniform(value))
        return value_use(s->e, use);
    struct place_of_value *place = place_for(s, value);
    if (!place->in_lane.ref) {
        struct val x = bld_read(b, own_cell(s, value), offset_of(s, place), type_in_memory(value));
        place->in_lane = value->type == PTX_PRED ? bld_cmp_imm(b, MOD_NE, x, 0) : x;
    }
    return bld_as(b, use->type, place->in_lane);
}

/* By value: how often the function names it. */
static const uint32_t *use_counts(struct emitter *e)
{
    if (e->use_counts)
        return e->use_counts;
    e->use_counts = ARENA_NEW(e->b.arena, uint32_t, e->func->value_count);
    ssa_foreach_bb (bb, e->func) {
        if (bb->cond && bb->cond->def)
            e->use_counts[bb->cond->id]++;
        ssa_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->src_count; i++)
                if (insn->src[i].value->def)
                    e->use_counts[insn->src[i].value->id]++;
    }
    return e->use_counts;
}

static bool is_used_outside(const struct stretch *s, const struct ssa_value *value, unsigned first,
                            unsigned end)
{
    uint32_t inside = 0;
    for (unsigned n = first; n < end; n++)
        for (uint32_t i = 0; i < s->members[n]->src_count; i++)
            inside += s->members[n]->src[i].value == value;
    return inside < use_counts(s->e)[value->id];
}

/* ---- One lane ---- */

static struct val address_in_lane(struct stretch *s, const struct ssa_insn *insn)
{
    struct builder *b = &s->e->b;
    const struct ssa_value *value = insn->src[0].value;
    struct runs runs;
    if (!is_linear(insn, 0))
        return bld_generic_address(b, PTX_SHARED, read_source(s, insn->src));
    address_runs(s->e, (struct address){.space = PTX_SHARED, .value = value}, &runs);
    return bld_add(b, runs.starts[0], BLD_IMM(bld_mul, b, s->lane, runs.stride));
}

static void access_in_lane(struct stretch *s, const struct ssa_insn *insn, struct val *items)
{
    struct builder *b = &s->e->b;
    struct transfer t = {.kind = insn->dst_count ? JIT_LOAD : JIT_STORE,
                         .type = insn->ptx->types[0],
                         .items = item_count(insn)};
    struct val address = address_in_lane(s, insn);
    unsigned alignment = item_bytes(insn) * (insn->joins_fields ? 1 : t.items);
    if (ssa_lane_zeros(insn->src[0].value->shape) < (unsigned)__builtin_ctz(alignment))
        bld_fault_if(b, bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, address, alignment - 1), 0),
                     JIT_FAULT_MISALIGNED, address);
    for (uint32_t i = 1; i < insn->src_count; i++)
        items[i - 1] = read_source(s, &insn->src[i]);
    emit_single_transfer(s->e, &t, address, items);
}

static void emit_member(struct stretch *s, unsigned index, unsigned end)
{
    struct builder *b = &s->e->b;
    const struct ssa_insn *insn = s->e->insn = s->members[index];
    struct val values[LANE_MOST_ITEMS];
    b->site = insn->site;
    if (is_access(insn)) {
        access_in_lane(s, insn, values);
    } else {
        for (uint32_t i = 0; i < insn->src_count; i++)
            values[i] = read_source(s, &insn->src[i]);
        values[0] = emit_on_scalars(s->e, insn, values);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++) {
        const struct ssa_value *result = insn->dst[i];
        struct place_of_value *place = place_for(s, result);
        place->in_lane = bld_as(b, result->type, values[i]);
        if (is_used_outside(s, result, index, end))
            bld_write(b, own_cell(s, result), offset_of(s, place),
                      bld_convert(b, type_in_memory(result), place->in_lane));
    }
}

/* ---- Loops ---- */

static unsigned end_of_loop(const struct stretch *s, unsigned first)
{
    bool stores = ssa_is_op(s->members[first], OP_ST);
    unsigned end = first + 1;
    while (end < s->count && !ssa_is_op(s->members[end], OP_ST) &&
           !(stores && is_access(s->members[end])))
        end++;
    return end;
}

static void emit_loop(struct stretch *s, unsigned first, unsigned end)
{
    struct builder *b = &s->e->b;
    struct val active = b->active;
    struct val variable = bld_variable(b, PTX_U32, false);
    struct lane_bb *top = bld_new_bb(b);
    struct lane_bb *after = bld_new_bb(b);
    bld_set(b, variable, active);
    bld_jump(b, top, 0);
    bld_enter(b, top);
    struct val left = bld_get(b, variable);
    struct val others = bld_and(b, left, BLD_IMM(bld_sub, b, left, 1));
    s->lane = bld_convert(b, PTX_U64, BLD_OP(b, LANE_CTZ, left));
    b->active = bld_xor(b, left, others);
    for (unsigned i = 0; i < s->place_count; i++)
        s->places[i].in_lane.ref = NULL;
    for (unsigned i = first; i < end; i++)
        emit_member(s, i, end);
    bld_set(b, variable, others);
    bld_branch(b, bld_cmp_imm(b, MOD_NE, others, 0), top, after, 0);
    bld_enter(b, after);
    b->active = active;
}

static void emit_loops(struct stretch *s)
{
    struct builder *b = &s->e->b;
    s->memory = bld_scratch(b, SCRATCH_IN, 0);
    for (unsigned i = 0; i < s->count; i++)
        store_inputs(s, s->members[i]);
    for (unsigned i = 0; i < s->count; i = end_of_loop(s, i))
        emit_loop(s, i, end_of_loop(s, i));
}

/* ---- The whole ---- */

/* The members' results that later code uses. */
struct outputs {
    const struct ssa_value *values[MOST_PLACES];
    struct val vectors[MOST_PLACES];
    unsigned count;
};

static void find_outputs(const struct stretch *s, struct outputs *outputs)
{
    outputs->count = 0;
    for (unsigned n = 0; n < s->count; n++)
        for (uint32_t i = 0; i < s->members[n]->dst_count; i++)
            if (is_used_outside(s, s->members[n]->dst[i], 0, s->count))
                outputs->values[outputs->count++] = s->members[n]->dst[i];
}

static void by_loops(struct stretch *s, struct outputs *outputs)
{
    struct builder *b = &s->e->b;
    emit_loops(s);
    for (unsigned i = 0; i < outputs->count; i++) {
        const struct ssa_value *value = outputs->values[i];
        struct val x =
            bld_read_lanes(b, s->memory, offset_of(s, place_for(s, value)), type_in_memory(value));
        outputs->vectors[i] = value->type == PTX_PRED ? bld_cmp_imm(b, MOD_NE, x, 0) : x;
    }
}

static void by_vectors(const struct stretch *s, struct outputs *outputs)
{
    for (unsigned i = 0; i < s->count; i++)
        emit_insn(s->e, s->members[i]);
    for (unsigned i = 0; i < outputs->count; i++)
        outputs->vectors[i] = value_get(s->e, outputs->values[i]);
}

static void emit_members(struct stretch *s)
{
    struct builder *b = &s->e->b;
    struct outputs outputs;
    find_outputs(s, &outputs);
    if (bld_is_known(b->active)) {
        by_loops(s, &outputs);
    } else {
        struct val are_few = bld_cmp_imm(b, MOD_LE, BLD_OP(b, LANE_POPC, b->active), MOST_LANES);
        struct bld_branch branch = bld_fork(b, are_few, 0);
        by_loops(s, &outputs);
        bld_end_arm(b, &branch, outputs.vectors, outputs.count);
        by_vectors(s, &outputs);
        bld_end_arm(b, &branch, outputs.vectors, outputs.count);
    }
    for (unsigned i = 0; i < outputs.count; i++) {
        value_set(s->e, outputs.values[i], 0, outputs.vectors[i]);
        s->e->slots[outputs.values[i]->id].mask = NULL;
    }
}

const struct ssa_insn *emit_lane_loops(struct emitter *e, const struct ssa_insn *first)
{
    uint64_t lanes;
    if (!is_access(first) || !suits_loop(first) || !is_scattered(first) || e->b.spec->hooks ||
        (bld_is_const(e->b.active, &lanes) && __builtin_popcountll(lanes) > MOST_LANES) ||
        e->size > LONGEST_FUNCTION || emits_lines(e) ||
        ssa_switched_off(e->program, DEBUG_NO_LANE_LOOPS))
        return NULL;
    struct stretch s = {.e = e};
    if (!find_members(&s, first))
        return NULL;
    const struct ssa_insn *last = s.members[s.count - 1];
    for (const struct ssa_insn *insn = first; insn != last; insn = insn->next)
        if (!is_member(&s, insn))
            emit_insn(e, insn);
    emit_members(&s);
    return last;
}
