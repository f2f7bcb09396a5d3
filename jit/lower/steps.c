/* Estimates how far a value moves from one turn of a loop to the next, or from block to block. */
#include "jit/lower/emitter.h"

enum { MOST_VISITS = 64 };

struct question {
    struct emitter *e;
    const struct ssa_loop *loop;
    unsigned visits;
};

static const struct val unknown;

static struct val step_of(struct question *q, const struct ssa_value *value);

static bool is_zero(struct val x)
{
    uint64_t bits;
    return x.ref && bld_is_const(x, &bits) && bits == 0;
}

static struct val plus(struct question *q, struct val x, struct val y)
{
    return !x.ref || !y.ref ? unknown : is_zero(x) ? y : is_zero(y) ? x : bld_add(&q->e->b, x, y);
}

static bool is_outside(const struct ssa_loop *loop, const struct ssa_value *value)
{
    return !value->def || !ssa_loop_has(loop, value->def->bb);
}

static struct val widened(struct question *q, const struct ssa_value *value)
{
    struct builder *b = &q->e->b;
    bool is_lowered = !value->def || q->e->slots[value->id].parts[0];
    if (!ssa_is_uniform(value) || ssa_bits(value) < 8 || !is_lowered ||
        (q->loop && !is_outside(q->loop, value)))
        return unknown;
    return bld_convert(b, PTX_S64,
                       bld_as(b, ptx_int_type(ssa_bits(value), true), value_get(q->e, value)));
}

/* What one turn adds to a header's phi. */
static struct val increment_of(struct question *q, const struct ssa_insn *phi)
{
    struct val sum = bld_imm(&q->e->b, PTX_S64, 0);
    for (const struct ssa_value *value = phi->src[1].value; value != phi->dst[0];) {
        if (!ssa_is_op(value->def, OP_ADD))
            return unknown;
        const struct ssa_use *terms = value->def->src;
        unsigned fixed = is_outside(q->loop, terms[1].value);
        if (!is_outside(q->loop, terms[fixed].value))
            return unknown;
        sum = plus(q, sum, widened(q, terms[fixed].value));
        value = terms[1 - fixed].value;
    }
    return sum;
}

static struct val step_of_product(struct question *q, const struct ssa_insn *insn)
{
    struct val steps[] = {step_of(q, insn->src[0].value), step_of(q, insn->src[1].value)};
    unsigned moving = is_zero(steps[0]);
    if (!is_zero(steps[1 - moving]) || !steps[moving].ref)
        return unknown;
    if (is_zero(steps[moving]))
        return steps[moving];
    struct val factor = widened(q, insn->src[1 - moving].value);
    return factor.ref ? bld_mul(&q->e->b, steps[moving], factor) : unknown;
}

static struct val step_of_ptx(struct question *q, const struct ssa_insn *insn)
{
    struct builder *b = &q->e->b;
    struct val step;
    switch (insn->ptx->op) {
    case OP_CVT_INT:
        return step_of(q, insn->src[0].value);
    case OP_ADD:
    case OP_OR:
        return plus(q, step_of(q, insn->src[0].value), step_of(q, insn->src[1].value));
    case OP_SUB:
        step = step_of(q, insn->src[1].value);
        return plus(q, step_of(q, insn->src[0].value), step.ref ? bld_neg(b, step) : unknown);
    case OP_MUL_LO:
    case OP_MUL_WIDE:
        return step_of_product(q, insn);
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return plus(q, step_of_product(q, insn), step_of(q, insn->src[2].value));
    case OP_SHL:
        step = step_of(q, insn->src[0].value);
        if (step.ref && !insn->src[1].value->def && insn->src[1].value->bits < 64)
            return BLD_IMM(bld_shl, b, step, insn->src[1].value->bits);
        return unknown;
    default:
        for (uint32_t i = 0; i < insn->src_count; i++)
            if (!is_zero(step_of(q, insn->src[i].value)))
                return unknown;
        return bld_imm(b, PTX_S64, 0);
    }
}

static struct val step_of(struct question *q, const struct ssa_value *value)
{
    const struct ssa_insn *insn = value->def;
    if (!insn || (q->loop && is_outside(q->loop, value)))
        return bld_imm(&q->e->b, PTX_S64, 0);
    if (++q->visits > MOST_VISITS)
        return unknown;
    if (insn->kind == SSA_PTX)
        return step_of_ptx(q, insn);
    if (insn->kind == SSA_PHI)
        return q->loop && insn->bb == q->loop->header ? increment_of(q, insn) : unknown;
    if (insn->src_count > 0 || !ssa_is_pure(insn))
        return unknown;
    return bld_imm(&q->e->b, PTX_S64,
                   !q->loop && insn->kind == SSA_SREG && insn->imm == SREG_CTAID_X);
}

struct val emit_step(struct emitter *e, const struct ssa_loop *loop, const struct ssa_value *value)
{
    return step_of(&(struct question){e, loop, 0}, value);
}
