/* Predicates as scalar masks. `i < n` holds for the first `n - base` lanes of a run, so its mask
 * needs no vector, and a branch on it does not wait for one. */
#include "jit/lower/emitter.h"

static struct lane_value *known_mask(const struct emitter *e, const struct ssa_value *pred)
{
    return pred->def ? e->slots[pred->id].mask : NULL;
}

struct val mask_of_predicate(struct emitter *e, const struct ssa_value *pred)
{
    struct lane_value *known = known_mask(e, pred);
    return known ? (struct val){known, PTX_U32} : bld_ballot(&e->b, value_get(e, pred));
}

/* The test as `x < y + slack`, or its negation. */
static bool read_test(const struct ptx_insn *ptx, bool swapped, unsigned *slack, bool *negated)
{
    static const struct {
        enum ptx_mod signed_or_not, only_unsigned;
        bool includes, negated;
    } tests[] = {{MOD_LT, MOD_LO, false, false},
                 {MOD_LE, MOD_LS, true, false},
                 {MOD_GE, MOD_HS, false, true},
                 {MOD_GT, MOD_HI, true, true}};
    for (unsigned i = 0; i < COUNT_OF(tests); i++) {
        if (ptx_has(ptx, tests[i].signed_or_not) || ptx_has(ptx, tests[i].only_unsigned)) {
            *slack = tests[i].includes != swapped;
            *negated = tests[i].negated != swapped;
            return true;
        }
    }
    return false;
}

static bool rises_by_at_most_one(struct ssa_shape x)
{
    return x.kind == SSA_REGULAR && (x.stride == 0 || x.stride == 1) && !ssa_may_wrap(x);
}

static struct val wide_in_lane(struct emitter *e, const struct ssa_use *use, unsigned lane)
{
    return bld_convert(&e->b, PTX_S64,
                       bld_as(&e->b, use->type, value_in_lane(e, use->value, lane)));
}

/* The lanes of one run, from the lowest bit up, in which `index < bound + slack`. */
static struct val lanes_below(struct emitter *e, const struct ssa_use *index,
                              const struct ssa_use *bound, unsigned slack, unsigned lane,
                              unsigned run)
{
    struct builder *b = &e->b;
    struct val room = bld_sub(b, wide_in_lane(e, bound, lane), wide_in_lane(e, index, lane));
    room = BLD_IMM(bld_add, b, room, slack);
    if (index->value->shape.stride == 0)
        return bld_select(b, bld_cmp_imm(b, MOD_GT, room, 0),
                          bld_imm(b, PTX_U32, (1ULL << run) - 1), bld_imm(b, PTX_U32, 0));
    struct val count = BLD_IMM(bld_min, b, BLD_IMM(bld_max, b, room, 0), run);
    return bld_convert(b, PTX_U32,
                       BLD_IMM(bld_sub, b, bld_shl(b, bld_imm(b, PTX_U64, 1), count), 1));
}

static struct val test_bound(struct emitter *e, const struct ssa_insn *insn)
{
    enum { MOST_BASES = 2 };
    struct builder *b = &e->b;
    if (insn->src_count != 2 || (insn->src[0].type != PTX_S32 && insn->src[0].type != PTX_U32))
        return (struct val){0};
    bool swapped = ssa_is_uniform(insn->src[0].value);
    const struct ssa_use *index = &insn->src[swapped];
    const struct ssa_use *bound = &insn->src[!swapped];
    struct ssa_shape shape = index->value->shape;
    unsigned slack;
    bool negated;
    if (!rises_by_at_most_one(shape) || ssa_base_count(shape) > MOST_BASES ||
        !ssa_is_uniform(bound->value) || !read_test(insn->ptx, swapped, &slack, &negated))
        return (struct val){0};

    struct val mask = bld_imm(b, PTX_U32, negated ? UINT32_MAX : 0);
    for (unsigned lane = 0; lane < JIT_LANES; lane += shape.run)
        mask = bld_xor(
            b, BLD_IMM(bld_shl, b, lanes_below(e, index, bound, slack, lane, shape.run), lane),
            mask);
    return mask;
}

static struct val combine_masks(struct emitter *e, const struct ssa_insn *insn)
{
    const struct ssa_value *x = insn->src[0].value;
    const struct ssa_value *y = insn->src[insn->src_count - 1].value;
    enum ptx_op op = insn->ptx->op;
    if (!known_mask(e, x) && !known_mask(e, y))
        return (struct val){0};
    if (op == OP_NOT)
        return bld_not(&e->b, mask_of_predicate(e, x));
    return (op == OP_AND  ? bld_and
            : op == OP_OR ? bld_or
                          : bld_xor)(&e->b, mask_of_predicate(e, x), mask_of_predicate(e, y));
}

bool emit_as_mask(struct emitter *e, const struct ssa_insn *insn)
{
    if (insn->kind != SSA_PTX || insn->dst_count != 1 || insn->dst[0]->type != PTX_PRED ||
        ssa_switched_off(e->program, DEBUG_NO_TUNING))
        return false;
    struct val mask = {0};
    enum ptx_op op = insn->ptx->op;
    if (op == OP_SETP)
        mask = test_bound(e, insn);
    else if (op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_NOT)
        mask = combine_masks(e, insn);
    e->slots[insn->dst[0]->id].mask = mask.ref;
    if (mask.ref)
        value_set(e, insn->dst[0], 0, bld_unballot(&e->b, mask));
    return mask.ref;
}
