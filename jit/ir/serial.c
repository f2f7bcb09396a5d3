/* Decides whether a kernel is better run one lane after another, as scalar code.
 *
 * A loop whose lanes turn different numbers of times, and gather on each turn, wastes most of a
 * vector: a sparse matrix's rows are the usual case. The costs are rough cycles for a warp. */
#include "jit/ir/ir.h"

enum {
    TURNS = 8,
    DEEPEST = 4,
    GATHER = 45,
    VECTOR_WORD = 2,
    SCALAR = 8,
    MISPREDICTION = 100,
};

static bool diverges(const struct ir_bb *bb)
{
    return bb->cond && !ir_is_uniform(bb->cond);
}

static bool loses_lanes(const struct ir_loop *loop)
{
    return loop && loop->header->mask_of == loop->header;
}

/* Lanes that run in turn must not be able to tell. Shared or volatile memory suggests code that
 * trusts to a warp's lockstep. */
static bool allows_turns(const struct ir_insn *insn)
{
    if (ir_is_pure(insn) || insn->kind == IR_TICK || insn->kind == IR_FAULT || insn->kind == IR_PHI)
        return true;
    return (ir_is_op(insn, OP_LD) || ir_is_op(insn, OP_ST) || ir_is_op(insn, OP_LDU)) &&
           insn->ptx->space != PTX_SHARED && !insn->ptx->order;
}

static uint64_t vector_cost(const struct ir_insn *insn)
{
    if (!ir_is_pure(insn) && insn->kind == IR_PTX) {
        struct ir_shape address = insn->src[0].value->shape;
        return address.kind == IR_REGULAR || address.guessed ? VECTOR_WORD : GATHER;
    }
    if (insn->dst_count == 0 || insn->dst[0]->shape.kind == IR_REGULAR)
        return 0;
    return ir_bits(insn->dst[0]) > 32 ? 2 * VECTOR_WORD : VECTOR_WORD;
}

/* x86 works out most addresses inside the access. */
static uint64_t scalar_cost(const struct ir_insn *insn)
{
    bool is_address = (ir_is_op(insn, OP_ADD) || ir_is_op(insn, OP_MUL_WIDE) ||
                       ir_is_op(insn, OP_SHL) || ir_is_op(insn, OP_CVT_INT)) &&
                      ir_bits(insn->dst[0]) == 64;
    return insn->kind == IR_PHI ? 0 : is_address ? SCALAR / 4 : SCALAR;
}

bool ir_is_better_serial(const struct ir_program *program)
{
    const struct ir_func *func = program->funcs[0];
    if (!program->straight || program->func_count > 1 || program->spec->hooks ||
        ir_switched_off(program, DEBUG_NO_TUNING))
        return false;
    uint64_t vector = 0;
    uint64_t scalar = 0;
    bool has_uneven_loop = false;
    /* In sixteenths: how many of the lanes come to a block. Scalar code pays only for those. */
    uint8_t *shares = ARENA_NEW(program->arena, uint8_t, func->bb_count);
    ir_foreach_bb (bb, func) {
        bool is_arm = bb->mask_of == bb && bb->pred_count == 1 && diverges(bb->preds[0]);
        uint64_t share = shares[bb->id] =
            bb->id > 0 ? (shares[bb->parent->id] * (is_arm ? 3 : 4) + 3) / 4 : 16;
        uint64_t weight = 1;
        bool is_uneven = false;
        unsigned depth = 0;
        for (const struct ir_loop *loop = bb->loop; loop; loop = loop->parent) {
            weight *= depth++ < DEEPEST ? TURNS : 1;
            is_uneven |= loses_lanes(loop);
        }
        has_uneven_loop |= is_uneven;
        scalar += diverges(bb) ? weight * MISPREDICTION * share / 16 : 0;
        ir_foreach_insn (insn, bb) {
            if (!allows_turns(insn))
                return false;
            vector += weight * vector_cost(insn) * (is_uneven ? 3 : 2) / 2;
            scalar += weight * scalar_cost(insn) * share / 16;
        }
    }
    return has_uneven_loop && scalar * 5 < vector * 4;
}
