/* Decides whether a kernel is better run one lane after another, as scalar code.
 *
 * A loop whose lanes turn different numbers of times, and gather on each turn, wastes most of a
 * vector: a sparse matrix's rows are the usual case. The costs are rough cycles for a warp. */
#include "jit/ssa/ssa.h"

enum {
    TURNS = 8,
    DEEPEST = 4,
    GATHER = 45,
    VECTOR_WORD = 2,
    SCALAR = 8,
    MISPREDICTION = 100,
};

static bool diverges(const struct ssa_bb *bb)
{
    return bb->cond && !ssa_is_uniform(bb->cond);
}

static bool loses_lanes(const struct ssa_loop *loop)
{
    return loop && loop->header->mask_of == loop->header;
}

/* Lanes that run in turn must not be able to tell. Shared or volatile memory suggests code that
 * trusts to a warp's lockstep. */
static bool allows_turns(const struct ssa_insn *insn)
{
    if (ssa_is_pure(insn) || insn->kind == SSA_TICK || insn->kind == SSA_FAULT ||
        insn->kind == SSA_PHI)
        return true;
    return (ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST) || ssa_is_op(insn, OP_LDU)) &&
           insn->ptx->space != PTX_SHARED && !insn->ptx->order;
}

static uint64_t vector_cost(const struct ssa_insn *insn)
{
    if (!ssa_is_pure(insn) && insn->kind == SSA_PTX) {
        struct ssa_shape address = insn->src[0].value->shape;
        return address.kind == SSA_REGULAR || address.guessed ? VECTOR_WORD : GATHER;
    }
    if (insn->dst_count == 0 || insn->dst[0]->shape.kind == SSA_REGULAR)
        return 0;
    return ssa_bits(insn->dst[0]) > 32 ? 2 * VECTOR_WORD : VECTOR_WORD;
}

/* x86 works out most addresses inside the access. */
static uint64_t scalar_cost(const struct ssa_insn *insn)
{
    bool is_address = (ssa_is_op(insn, OP_ADD) || ssa_is_op(insn, OP_MUL_WIDE) ||
                       ssa_is_op(insn, OP_SHL) || ssa_is_op(insn, OP_CVT_INT)) &&
                      ssa_bits(insn->dst[0]) == 64;
    return insn->kind == SSA_PHI ? 0 : is_address ? SCALAR / 4 : SCALAR;
}

bool ssa_is_better_serial(const struct ssa_program *program)
{
    const struct ssa_func *func = program->funcs[0];
    if (!program->straight || program->func_count > 1 || program->spec->hooks ||
        ssa_switched_off(program, DEBUG_NO_TUNING))
        return false;
    uint64_t vector = 0;
    uint64_t scalar = 0;
    bool has_uneven_loop = false;
    /* In sixteenths: how many of the lanes come to a block. Scalar code pays only for those. */
    uint8_t *shares = ARENA_NEW(program->arena, uint8_t, func->bb_count);
    ssa_foreach_bb (bb, func) {
        bool is_arm = bb->mask_of == bb && bb->pred_count == 1 && diverges(bb->preds[0]);
        uint64_t share = shares[bb->id] =
            bb->id > 0 ? (shares[bb->parent->id] * (is_arm ? 3 : 4) + 3) / 4 : 16;
        uint64_t weight = 1;
        bool is_uneven = false;
        unsigned depth = 0;
        for (const struct ssa_loop *loop = bb->loop; loop; loop = loop->parent) {
            weight *= depth++ < DEEPEST ? TURNS : 1;
            is_uneven |= loses_lanes(loop);
        }
        has_uneven_loop |= is_uneven;
        scalar += diverges(bb) ? weight * MISPREDICTION * share / 16 : 0;
        ssa_foreach_insn (insn, bb) {
            if (!allows_turns(insn))
                return false;
            vector += weight * vector_cost(insn) * (is_uneven ? 3 : 2) / 2;
            scalar += weight * scalar_cost(insn) * share / 16;
        }
    }
    return has_uneven_loop && scalar * 5 < vector * 4;
}
