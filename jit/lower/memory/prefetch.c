/* Prefetches for the accesses that a processor cannot foresee. A warp that runs a grid-stride loop
 * or walks down a column jumps by far more than a page, and a kernel with barriers does so much
 * between two loads that they no longer overlap. Both move by a step that the code reveals. */
#include "jit/lower/memory/address.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    LINE = 64,
    MOST_LINES = 8,
    MOST_VISITS = 64,
    BLOCKS_AHEAD = 2,
    /* A loop looks about so many instructions ahead, but at most so many accesses: with a step that
     * is a power of two, more would push each other out of one cache set. */
    LOOKAHEAD = 160,
    MOST_ACCESSES = 8,
    /* A shorter step stays within what the processor's own prefetcher follows. */
    SHORTEST_STEP = 512,
};

/* How values change from one turn of `loop` to the next or, without one, from block to block. */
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

static struct val widened(struct question *q, const struct ssa_value *value)
{
    struct builder *b = &q->e->b;
    if (!ssa_is_uniform(value) || ssa_bits(value) < 8)
        return unknown;
    return bld_convert(b, PTX_S64,
                       bld_as(b, ptx_int_type(ssa_bits(value), true), value_get(q->e, value)));
}

static bool is_outside(const struct ssa_loop *loop, const struct ssa_value *value)
{
    return !value->def || !ssa_loop_has(loop, value->def->bb);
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

/* An s64, which is only an estimate: it ignores wraps. */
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

static unsigned turns_ahead(const struct emitter *e, const struct ssa_loop *loop)
{
    unsigned length = 0, accesses = 0;
    for (uint32_t id = loop->header->id; id <= loop->latch->id && length < LOOKAHEAD; id++) {
        for (const struct ssa_insn *insn = e->func->bbs[id]->first; insn; insn = insn->next) {
            length += ssa_traits(insn) & BLOCKS ? LOOKAHEAD : 1;
            accesses += ssa_is_dense_access(insn);
        }
    }
    /* Where warps take turns, the others' work passes the time too. */
    unsigned most = loop == e->loop_with_turns ? MOST_ACCESSES / 2 : MOST_ACCESSES;
    return MIN(howmany(LOOKAHEAD, MAX(length, 1)), howmany(most, MAX(accesses, 1)));
}

/* Whether a load earlier in the block has asked for the same lines, as in `y[i] += ...`. */
static bool follows_load(const struct ssa_insn *insn, const struct ssa_value *address)
{
    for (unsigned back = 0; back < MOST_VISITS && (insn = insn->prev); back++)
        if (ssa_is_op(insn, OP_LD) && insn->src[0].value == address)
            return true;
    return false;
}

void emit_prefetch(struct emitter *e, struct address address, const struct runs *runs, bool writes)
{
    struct builder *b = &e->b;
    struct question q = {e, e->bb->loop, 0};
    int64_t span = runs->stride * runs->length;
    unsigned run_count = address.value && address.value->shape.repeats ? 1 : runs->count;
    if (!address.value || address.space != PTX_GLOBAL || span <= 0 ||
        span * run_count > (int64_t)MOST_LINES * LINE || (!q.loop && e->program->straight) ||
        follows_load(e->insn, address.value) || ssa_switched_off(e->program, DEBUG_NO_TUNING))
        return;
    struct val step = step_of(&q, address.value);
    uint64_t known;
    if (!step.ref ||
        (bld_is_const(step, &known) && llabs((int64_t)known) < (q.loop ? SHORTEST_STEP : 1)))
        return;

    struct val ahead = BLD_IMM(bld_mul, b, step, q.loop ? turns_ahead(e, q.loop) : BLOCKS_AHEAD);
    for (unsigned run = 0; run < run_count; run++) {
        struct val start = bld_add(b, runs->starts[run], ahead);
        for (int64_t offset = 0; offset < span; offset += LINE)
            bld_insn(b, LANE_PREFETCH, 0, BLD_VALUES(BLD_IMM(bld_add, b, start, offset)))->imm =
                writes;
    }
}
