/* Keeps each IR value in the form that its shape allows, and makes vectors of those that need one.
 */
#include "jit/lower/emitter.h"

#include <string.h>

static enum ptx_type integer_type(const struct ssa_value *value)
{
    return ptx_int_type(ssa_bits(value), false);
}

static struct val part_of(struct emitter *e, const struct ssa_value *value, unsigned part)
{
    if (!value->def)
        return bld_imm(&e->b, value->type, value->bits);
    struct val x = {e->slots[value->id].parts[part], value->type};
    bool is_index = !ptx_type_is_float(x.type) && (ssa_bits(value) == 32 || ssa_bits(value) == 64);
    if (e->on_rare_path && value->shape.kind == SSA_REGULAR && is_index)
        x = BLD_OP(&e->b, LANE_PIN, x);
    return x;
}

struct val value_steps(struct emitter *e, enum ptx_type type, int64_t stride, unsigned run)
{
    uint8_t bytes[LANE_MOST_BYTES];
    size_t size = ptx_type_bits(type) / 8;
    for (unsigned i = 0; i < JIT_LANES; i++)
        memcpy(bytes + i * size, &(__int128){(int64_t)((uint64_t)stride * (i % run))}, size);
    return (struct val){lane_constant(e->b.func, bld_lane_type(type, true), bytes), type};
}

struct val value_in_lane(struct emitter *e, const struct ssa_value *value, unsigned lane)
{
    struct ssa_shape shape = value->shape;
    if (shape.kind != SSA_REGULAR)
        return bld_extract(&e->b, part_of(e, value, 0), bld_imm(&e->b, PTX_U32, lane));
    struct val base = part_of(e, value, shape.repeats ? 0 : lane / shape.run);
    uint64_t offset = (uint64_t)shape.stride * (lane % shape.run);
    if (offset == 0)
        return base;
    base = bld_as(&e->b, integer_type(value), base);
    return bld_as(&e->b, value->type, BLD_IMM(bld_add, &e->b, base, offset));
}

/* The vector that a regular value's shape describes. */
static struct val as_described(struct emitter *e, const struct ssa_value *value)
{
    struct ssa_shape shape = value->shape;
    struct val bases[SSA_MAX_RUNS] = {0};
    for (unsigned i = 0; i < ssa_base_count(shape); i++)
        bases[i] = part_of(e, value, i);
    struct val vector = bld_spread(&e->b, bases, ssa_base_count(shape));
    if (shape.stride == 0)
        return vector;
    vector = bld_add(&e->b, value_steps(e, integer_type(value), shape.stride, shape.run), vector);
    return bld_as(&e->b, value->type, vector);
}

struct val value_get(struct emitter *e, const struct ssa_value *value)
{
    struct builder *b = &e->b;
    const struct ssa_value *guard = value->shape.guard;
    if (value->shape.kind != SSA_REGULAR || ssa_is_uniform(value))
        return part_of(e, value, 0);
    if (!guard)
        return as_described(e, value);
    struct val exact = bld_as(b, PTX_U64, emit_in_all_lanes(e, guard->def));
    if (guard != value)
        exact = bld_add(b, bld_sub(b, exact, as_described(e, guard)), as_described(e, value));
    return bld_as(b, value->type, exact);
}

struct val value_use(struct emitter *e, const struct ssa_use *use)
{
    return bld_as(&e->b, use->type, value_get(e, use->value));
}

void value_set(struct emitter *e, const struct ssa_value *value, unsigned part, struct val x)
{
    x = bld_as(&e->b, value->type, x);
    if (value->shape.kind == SSA_REGULAR)
        x = bld_first_active(&e->b, x);
    else
        x = bld_splat(&e->b, x);
    e->slots[value->id].parts[part] = x.ref;
}

/* Whether the run of a 32-bit source that starts at `lane` stays within its type's range. */
static struct val stays_in_range(struct emitter *e, const struct ssa_use *use, unsigned lane,
                                 unsigned run)
{
    int64_t span = use->value->shape.stride * (run - 1);
    bool is_signed = ptx_type_is_signed(use->type);
    int64_t greatest = is_signed ? INT32_MAX : (int64_t)UINT32_MAX;
    int64_t least = is_signed ? INT32_MIN : 0;
    struct val base = bld_as(&e->b, use->type, value_in_lane(e, use->value, lane));
    return span > 0 ? bld_cmp_imm(&e->b, MOD_LE, base, (uint64_t)(greatest - span))
                    : bld_cmp_imm(&e->b, MOD_GE, base, (uint64_t)(least - span));
}

void value_test_guard(struct emitter *e, const struct ssa_value *guard)
{
    struct val holds = bld_imm(&e->b, PTX_PRED, 1);
    const struct ssa_insn *insn = guard->def;
    for (const struct ssa_use *use = insn->src; use < insn->src + insn->src_count; use++) {
        if (use->value->shape.guard)
            holds = bld_and(&e->b, value_holds(e, use->value), holds);
        if (ssa_bits(use->value) != 32 || use->value->shape.stride == 0)
            continue;
        for (unsigned i = 0; i < ssa_base_count(guard->shape); i++)
            holds = bld_and(&e->b, stays_in_range(e, use, i * guard->shape.run, guard->shape.run),
                            holds);
    }
    e->slots[guard->id].holds = holds.ref;
}

struct val value_holds(struct emitter *e, const struct ssa_value *value)
{
    const struct ssa_value *guard = value->shape.guard;
    return (struct val){guard ? e->slots[guard->id].holds : NULL, PTX_PRED};
}
