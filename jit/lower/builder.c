/* The operations on values that jit/lower/builder.h declares. They fold constants and drop what
 * changes nothing, so that a lowering can ask whether a value is known. */
#include "jit/interp/interp.h"
#include "jit/lower/emitter.h"

#include <string.h>

enum { MOST_SOURCES = 3 }; /* of an operation that can be folded */

lane_type bld_lane_type(enum ptx_type type, bool varying)
{
    unsigned bits = ptx_type_bits(type);
    lane_type scalar = type == PTX_F32   ? LANE_F32
                       : type == PTX_F64 ? LANE_F64
                       : bits < 8        ? (bits == 1 ? LANE_I1 : LANE_I8)
                                         : LANE_I8 + __builtin_ctz(bits / 8);
    return scalar | (varying ? LANE_VARYING : 0);
}

bool bld_is_varying(struct val x)
{
    return lane_varies(x.ref->type);
}

bool bld_any_varying(const struct val *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (bld_is_varying(values[i]))
            return true;
    return false;
}

bool bld_is_known(struct val x)
{
    return !x.ref->def;
}

bool bld_is_const(struct val x, uint64_t *bits)
{
    if (!bld_is_known(x) || bld_is_varying(x) || ptx_type_bits(x.type) > 64)
        return false;
    *bits = lane_constant_bits(x.ref, 0);
    return true;
}

/* An outlined instruction has no sources in hand, since it serves many. */
bool bld_is_flushed(const struct builder *b, struct val x)
{
    const struct emitter *e = b->emitter;
    for (uint32_t i = 0; e->sources && x.type == PTX_F32 && i < e->insn->src_count; i++)
        if (e->sources[i].ref == x.ref && e->insn->src[i].value->is_flushed)
            return true;
    return false;
}

bool bld_needs_no_flush(const struct builder *b)
{
    return b->emitter->sources && b->emitter->insn->dst[0]->needs_no_flush;
}

struct val bld_imm(struct builder *b, enum ptx_type type, uint64_t bits)
{
    return (struct val){lane_number(b->func, bld_lane_type(type, false), bits), type};
}

struct val bld_fimm(struct builder *b, enum ptx_type type, double value)
{
    float single = (float)value;
    const void *bytes = type == PTX_F32 ? (const void *)&single : &value;
    return (struct val){lane_constant(b->func, bld_lane_type(type, false), bytes), type};
}

struct val bld_lane_ids(struct builder *b)
{
    if (!b->emitter->lane_ids.ref)
        b->emitter->lane_ids = value_steps(b->emitter, PTX_U32, 1, JIT_LANES);
    return b->emitter->lane_ids;
}

/* ---- Making instructions ---- */

struct lane_insn *bld_insn(struct builder *b, enum lane_op op, unsigned result_count,
                           const struct val *sources, unsigned count)
{
    struct lane_insn *insn = lane_new_insn(b->func, op, result_count, count);
    for (unsigned i = 0; i < count; i++)
        insn->src[i] = sources[i].ref;
    insn->place = b->place;
    b->vector_count += bld_any_varying(sources, count);
    lane_insert(b->bb, b->previous, insn);
    return b->previous = insn;
}

/* The operation's result if it is one of the sources, or a source of one, and otherwise NULL. */
static struct lane_value *unchanged(enum lane_op op, const struct val *sources)
{
    struct lane_value *x = sources[0].ref;
    switch (op) {
    case LANE_ADD:
    case LANE_OR:
    case LANE_XOR:
        return lane_equals(sources[1].ref, 0) ? x : lane_equals(x, 0) ? sources[1].ref : NULL;
    case LANE_SUB:
    case LANE_SHL:
    case LANE_LSHR:
    case LANE_ASHR:
        return lane_equals(sources[1].ref, 0) ? x : NULL;
    case LANE_MUL:
    case LANE_UDIV:
        return lane_equals(sources[1].ref, 1) ? x : NULL;
    case LANE_AND:
        return lane_equals(sources[1].ref, UINT64_MAX) ? x
               : lane_equals(x, UINT64_MAX)            ? sources[1].ref
                                                       : NULL;
    case LANE_SELECT:
    case LANE_PICK:
        return lane_is_splat(x) ? sources[lane_equals(x, 1) ? 1 : 2].ref : NULL;
    case LANE_BALLOT:
        return lane_is_op(x, LANE_UNBALLOT) ? x->def->src[0] : NULL;
    case LANE_UNBALLOT:
        return lane_is_op(x, LANE_BALLOT) ? x->def->src[0] : NULL;
    case LANE_EXTRACT:
        return lane_is_op(x, LANE_SPREAD) && x->def->src_count == 1 ? x->def->src[0] : NULL;
    default:
        return NULL;
    }
}

static struct lane_value *folded(struct builder *b, enum lane_op op, lane_type type, int64_t imm,
                                 const struct val *sources, unsigned count)
{
    struct lane_value *constants[MOST_SOURCES];
    for (unsigned i = 0; i < count; i++)
        if ((constants[i] = sources[i].ref)->def)
            return NULL;
    struct lane_insn insn = {.op = op,
                             .dst_count = 1,
                             .src_count = count,
                             .imm = imm,
                             .dst = &(struct lane_value){.type = type},
                             .src = constants};
    uint8_t bytes[LANE_MOST_BYTES];
    return interp_evaluate(&insn, b->target, bytes) ? lane_constant(b->func, type, bytes) : NULL;
}

struct val bld_make(struct builder *b, enum lane_op op, enum ptx_type type, bool varying,
                    int64_t imm, const struct val *sources, unsigned count)
{
    lane_type result = bld_lane_type(type, varying);
    struct lane_value *known = NULL;
    if (count > 0 && count <= MOST_SOURCES &&
        ((known = unchanged(op, sources)) || (known = folded(b, op, result, imm, sources, count))))
        return (struct val){known, type};
    struct lane_insn *insn = bld_insn(b, op, 1, sources, count);
    insn->imm = imm;
    insn->dst->type = result;
    return (struct val){insn->dst, type};
}

struct val bld_splat(struct builder *b, struct val x)
{
    return bld_is_varying(x) ? x : bld_make(b, LANE_SPREAD, x.type, true, 0, &x, 1);
}

struct val bld_as(struct builder *b, enum ptx_type type, struct val x)
{
    if (ptx_type_bits(type) != ptx_type_bits(x.type))
        ssa_fail(b->emitter->func->program, PTX_MALFORMED,
                 "in %s, an operand of type %s stands where %s is needed",
                 b->emitter->func->ptx->name, ptx_types[x.type].spelling, ptx_types[type].spelling);
    return (struct val){x.ref, type};
}

/* An operation on sources of one width, which all become vectors if one is. */
static struct val on_alike(struct builder *b, enum lane_op op, enum ptx_type result, int64_t imm,
                           const struct val *sources, unsigned count)
{
    struct val alike[MOST_SOURCES];
    bool varying = bld_any_varying(sources, count);
    for (unsigned i = 0; i < count; i++) {
        alike[i] = bld_as(b, sources[0].type, sources[i]);
        alike[i] = varying ? bld_splat(b, alike[i]) : alike[i];
    }
    return bld_make(b, op, result, varying, imm, alike, count);
}

struct val bld_op(struct builder *b, enum lane_op op, int64_t imm, const struct val *sources,
                  unsigned count)
{
    return on_alike(b, op, sources[0].type, imm, sources, count);
}

/* ---- Conversions ---- */

static struct val cast(struct builder *b, enum lane_op op, enum ptx_type type, struct val x)
{
    return bld_make(b, op, type, bld_is_varying(x), 0, &x, 1);
}

/* The lane IR takes an i128 only from and to an i64. */
static struct val resize(struct builder *b, enum ptx_type type, struct val x)
{
    unsigned from = ptx_type_bits(x.type);
    unsigned to = ptx_type_bits(type);
    bool is_signed = ptx_type_is_signed(x.type);
    if (from == to)
        return bld_as(b, type, x);
    if (from == 1)
        return bld_select(b, x, bld_imm(b, type, 1), bld_imm(b, type, 0));
    if (to == 1)
        return bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, x, 1), 0);
    if ((from < 64 && to > 64) || (from > 64 && to < 64))
        x = resize(b, ptx_int_type(64, is_signed), x);
    return cast(b, to < from ? LANE_TRUNC : is_signed ? LANE_SEXT : LANE_ZEXT, type, x);
}

struct val bld_convert(struct builder *b, enum ptx_type type, struct val x)
{
    if (ptx_type_is_float(x.type) && ptx_type_is_float(type))
        return type == x.type ? x : cast(b, LANE_F2F, type, x);
    if (ptx_type_is_float(x.type)) {
        enum ptx_type whole = ptx_type_bits(type) < 32 ? PTX_S32 : type;
        return resize(b, type, cast(b, ptx_type_is_signed(whole) ? LANE_F2S : LANE_F2U, whole, x));
    }
    if (!ptx_type_is_float(type))
        return resize(b, type, x);
    x = ptx_type_bits(x.type) < 32 ? resize(b, PTX_S32, x) : x;
    return cast(b, ptx_type_is_signed(x.type) ? LANE_S2F : LANE_U2F, type, x);
}

/* ---- Arithmetic ---- */

static struct val binary(struct builder *b, struct val x, struct val y, enum lane_op if_unsigned,
                         enum lane_op if_signed, enum lane_op if_float)
{
    return BLD_OP(b,
                  ptx_type_is_float(x.type)    ? if_float
                  : ptx_type_is_signed(x.type) ? if_signed
                                               : if_unsigned,
                  x, y);
}

struct val bld_add(struct builder *b, struct val x, struct val y)
{
    return binary(b, x, y, LANE_ADD, LANE_ADD, LANE_FADD);
}

struct val bld_sub(struct builder *b, struct val x, struct val y)
{
    return binary(b, x, y, LANE_SUB, LANE_SUB, LANE_FSUB);
}

struct val bld_mul(struct builder *b, struct val x, struct val y)
{
    return binary(b, x, y, LANE_MUL, LANE_MUL, LANE_FMUL);
}

struct val bld_div(struct builder *b, struct val x, struct val y)
{
    return binary(b, x, y, LANE_UDIV, LANE_SDIV, LANE_FDIV);
}

struct val bld_rem(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, ptx_type_is_signed(x.type) ? LANE_SREM : LANE_UREM, x, y);
}

struct val bld_and(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, LANE_AND, x, y);
}

struct val bld_or(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, LANE_OR, x, y);
}

struct val bld_xor(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, LANE_XOR, x, y);
}

struct val bld_not(struct builder *b, struct val x)
{
    return bld_xor(b, x, bld_imm(b, x.type, UINT64_MAX));
}

struct val bld_neg(struct builder *b, struct val x)
{
    return ptx_type_is_float(x.type) ? BLD_OP(b, LANE_FNEG, x)
                                     : bld_sub(b, bld_imm(b, x.type, 0), x);
}

struct val bld_shl(struct builder *b, struct val x, struct val count)
{
    return BLD_OP(b, LANE_SHL, x, resize(b, x.type, count));
}

struct val bld_shr(struct builder *b, struct val x, struct val count)
{
    return BLD_OP(b, ptx_type_is_signed(x.type) ? LANE_ASHR : LANE_LSHR, x,
                  resize(b, x.type, count));
}

struct val bld_min(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, ptx_type_is_signed(x.type) ? LANE_SMIN : LANE_UMIN, x, y);
}

struct val bld_max(struct builder *b, struct val x, struct val y)
{
    return BLD_OP(b, ptx_type_is_signed(x.type) ? LANE_SMAX : LANE_UMAX, x, y);
}

/* A test that holds for a NaN is the negation of one that does not. */
struct val bld_cmp(struct builder *b, enum ptx_mod test, struct val x, struct val y)
{
    static const struct {
        enum lane_op if_float, if_unsigned, if_signed;
        bool swapped, negated;
    } tests[MOD_COUNT] = {
        [MOD_EQ] = {LANE_FEQ, LANE_EQ, LANE_EQ, false, false},
        [MOD_NE] = {LANE_FNE, LANE_NE, LANE_NE, false, false},
        [MOD_LT] = {LANE_FLT, LANE_ULT, LANE_SLT, false, false},
        [MOD_LE] = {LANE_FLE, LANE_ULE, LANE_SLE, false, false},
        [MOD_GT] = {LANE_FLT, LANE_ULT, LANE_SLT, true, false},
        [MOD_GE] = {LANE_FLE, LANE_ULE, LANE_SLE, true, false},
        [MOD_LO] = {LANE_FLT, LANE_ULT, LANE_ULT, false, false},
        [MOD_LS] = {LANE_FLE, LANE_ULE, LANE_ULE, false, false},
        [MOD_HI] = {LANE_FLT, LANE_ULT, LANE_ULT, true, false},
        [MOD_HS] = {LANE_FLE, LANE_ULE, LANE_ULE, true, false},
        [MOD_EQU] = {LANE_FNE, .negated = true},
        [MOD_NEU] = {LANE_FEQ, .negated = true},
        [MOD_LTU] = {LANE_FLE, .swapped = true, .negated = true},
        [MOD_LEU] = {LANE_FLT, .swapped = true, .negated = true},
        [MOD_GTU] = {LANE_FLE, .negated = true},
        [MOD_GEU] = {LANE_FLT, .negated = true},
        [MOD_NUM] = {LANE_FNAN, .negated = true},
        [MOD_NAN] = {LANE_FNAN, .negated = false},
    };
    if (x.type == PTX_PRED)
        return test == MOD_EQ ? bld_not(b, bld_xor(b, x, y)) : bld_xor(b, x, y);
    enum lane_op op = ptx_type_is_float(x.type)    ? tests[test].if_float
                      : ptx_type_is_signed(x.type) ? tests[test].if_signed
                                                   : tests[test].if_unsigned;
    struct val sources[] = {tests[test].swapped ? y : x, tests[test].swapped ? x : y};
    struct val holds = on_alike(b, op, PTX_PRED, 0, sources, 2);
    return tests[test].negated ? bld_not(b, holds) : holds;
}

struct val bld_select(struct builder *b, struct val pred, struct val x, struct val y)
{
    struct val sources[] = {pred, x, bld_as(b, x.type, y)};
    bool varying = bld_any_varying(sources, 3);
    for (unsigned i = 1; varying && i < 3; i++)
        sources[i] = bld_splat(b, sources[i]);
    return bld_make(b, bld_is_varying(pred) ? LANE_SELECT : LANE_PICK, x.type, varying, 0, sources,
                    3);
}

struct val bld_with_imm(struct val (*operation)(struct builder *, struct val, struct val),
                        struct builder *b, struct val x, uint64_t bits)
{
    return operation(b, x, bld_imm(b, x.type, bits));
}

struct val bld_cmp_imm(struct builder *b, enum ptx_mod test, struct val x, uint64_t bits)
{
    return bld_cmp(b, test, x, bld_imm(b, x.type, bits));
}

/* ---- Across lanes ---- */

struct val bld_ballot(struct builder *b, struct val pred)
{
    if (bld_is_varying(pred))
        return bld_make(b, LANE_BALLOT, PTX_U32, false, 0, &pred, 1);
    return bld_select(b, pred, bld_imm(b, PTX_U32, UINT32_MAX), bld_imm(b, PTX_U32, 0));
}

struct val bld_unballot(struct builder *b, struct val mask)
{
    return bld_make(b, LANE_UNBALLOT, PTX_PRED, true, 0, &mask, 1);
}

struct val bld_extract(struct builder *b, struct val x, struct val lane)
{
    if (!bld_is_varying(x))
        return x;
    if (x.type == PTX_PRED)
        return bld_convert(b, PTX_PRED, bld_shr(b, bld_ballot(b, x), lane));
    return bld_make(b, LANE_EXTRACT, x.type, false, 0, BLD_VALUES(x, resize(b, PTX_U32, lane)));
}

struct val bld_first_active(struct builder *b, struct val x)
{
    if (!bld_is_varying(x))
        return x;
    struct val lane = BLD_OP(b, LANE_CTZ, b->active);
    return x.ref == bld_lane_ids(b).ref ? bld_as(b, x.type, lane) : bld_extract(b, x, lane);
}

struct val bld_spread(struct builder *b, const struct val *scalars, unsigned count)
{
    return bld_make(b, LANE_SPREAD, scalars[0].type, true, 0, scalars, count);
}

struct val bld_shuffle(struct builder *b, enum ptx_type type, const struct val *sources,
                       unsigned count, unsigned bytes, const unsigned *from)
{
    struct val vectors[JIT_LANES] = {0};
    for (unsigned i = 0; i < count; i++)
        vectors[i] = bld_splat(b, sources[i]);
    unsigned in_place = 0;
    unsigned pieces = ptx_type_bits(type) / 8 * JIT_LANES / bytes;
    while (in_place < pieces && from[in_place] == in_place)
        in_place++;
    if (in_place == pieces && ptx_type_bits(type) == ptx_type_bits(sources[0].type))
        return bld_as(b, type, vectors[0]);
    struct lane_insn *insn = bld_insn(b, LANE_SHUFFLE, 1, vectors, count);
    insn->imm = bytes;
    insn->dst->type = bld_lane_type(type, true);
    uint16_t *table = ARENA_NEW(b->arena, uint16_t, lane_table_length(insn));
    for (unsigned i = 0; i < lane_table_length(insn); i++)
        table[i] = from[i];
    insn->table = table;
    return (struct val){insn->dst, type};
}
