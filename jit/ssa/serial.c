/* Decides whether a kernel has a serial form: scalar code that runs one lane after another.
 *
 * Vectors are wasted on threads that each go their own way, but only the data tell how far they do.
 * So this pass just rules out the kernels whose lanes could notice, and those that scalar code has
 * no chance to win. For the rest, jit/cache/trial.c times both forms. */
#include "jit/ssa/races.h"

/* The costs are rough cycles for a warp, and favour scalar code. */
enum {
    GATHER = 100,
    VECTOR_WORD = 2,
    DIVERGENCE = 16,
    SCALAR = 8,
    ALL_LANES = 64, /* the unit of a share */
    LONGEST = 2000, /* in SSA instructions */
};

/* A test of an index against a bound parts the lanes of few warps. */
static bool diverges(const struct ssa_bb *bb)
{
    if (!bb->cond || ssa_is_uniform(bb->cond))
        return false;
    const struct ssa_insn *test = bb->cond->def;
    return !ssa_is_op(test, OP_SETP) || test->src[0].value->shape.kind != SSA_REGULAR ||
           test->src[1].value->shape.kind != SSA_REGULAR;
}

static bool loses_lanes(const struct ssa_func *func, const struct ssa_loop *loop)
{
    for (uint32_t id = loop->header->id; id <= loop->latch->id; id++) {
        const struct ssa_bb *bb = func->bbs[id];
        if (diverges(bb) && (bb->end == SSA_EXIT_IF || !ssa_loop_has(loop, bb->succ[0]) ||
                             !ssa_loop_has(loop, bb->succ[1])))
            return true;
    }
    return false;
}

static bool accesses(const struct ssa_insn *insn)
{
    return ssa_is_load(insn) || ssa_is_op(insn, OP_ST);
}

/* ---- What lanes could notice ---- */

/* Shared or volatile memory suggests code that trusts to a warp's lockstep. */
static bool keeps_to_its_lane(const struct ssa_insn *insn)
{
    if (ssa_is_pure(insn) || insn->kind == SSA_FAULT || insn->kind == SSA_PHI)
        return true;
    return accesses(insn) && insn->ptx->space != PTX_SHARED && !insn->ptx->order;
}

/* A thread that goes through an array in a loop, far from its neighbours, has that part to itself.
 * Any other access may be to what another lane stores. */
static bool works_apart(const struct ssa_insn *insn)
{
    struct ssa_shape address = insn->src[0].value->shape;
    return insn->bb->loop && !ssa_is_uniform(insn->src[0].value) &&
           !(ssa_is_dense_access(insn) && address.stride <= ssa_access_bytes(insn));
}

static bool may_read_other_lane(const struct ssa_func *func, const struct ssa_origins *origins,
                                const struct ssa_insn *store)
{
    uint64_t stored = ssa_origins_of(origins, func, store);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (load, bb)
            if (ssa_is_load(load) && ssa_may_access(load, PTX_GLOBAL) &&
                (ssa_origins_of(origins, func, load) & stored) &&
                load->src[0].value != store->src[0].value && !works_apart(load) &&
                !works_apart(store))
                return true;
    return false;
}

static bool lanes_are_independent(const struct ssa_func *func, const struct ssa_origins *origins)
{
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (!keeps_to_its_lane(insn) ||
                (ssa_is_op(insn, OP_ST) && ssa_may_access(insn, PTX_GLOBAL) &&
                 may_read_other_lane(func, origins, insn)))
                return false;
    return true;
}

/* ---- Costs ---- */

static uint64_t vector_cost(const struct ssa_insn *insn, bool is_uneven)
{
    if (accesses(insn) && !ssa_is_pure(insn)) {
        struct ssa_shape address = insn->src[0].value->shape;
        bool is_regular = address.kind == SSA_REGULAR || (address.guessed && !is_uneven);
        return is_regular && address.stride <= 8L * ssa_access_bytes(insn) ? VECTOR_WORD : GATHER;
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

/* Each fork in a loop, and each loop that lanes leave one by one, is taken to halve the lanes. */
static const uint8_t *find_shares(const struct ssa_func *func)
{
    uint8_t *shares = ARENA_NEW(func->program->arena, uint8_t, func->bb_count);
    ssa_foreach_bb (bb, func) {
        bool is_arm = bb->mask_of == bb && bb->pred_count == 1 && diverges(bb->preds[0]);
        bool thins = bb->loop && (is_arm || (ssa_is_header(bb) && loses_lanes(func, bb->loop)));
        shares[bb->id] = bb->id > 0 ? (shares[bb->parent->id] + thins) >> thins : ALL_LANES;
    }
    return shares;
}

/* In the loop's own blocks, or with NULL in those outside all loops. Scalar code pays only for the
 * lanes that come to a block, and gets the benefit of the doubt. */
static bool scalars_may_win_in(const struct ssa_func *func, const struct ssa_loop *loop,
                               const uint8_t *shares)
{
    uint64_t vector = 0;
    uint64_t scalar = 0;
    ssa_foreach_bb (bb, func) {
        if (bb->loop != loop)
            continue;
        vector += (uint64_t)DIVERGENCE * diverges(bb);
        ssa_foreach_insn (insn, bb) {
            vector += vector_cost(insn, shares[bb->id] < ALL_LANES);
            scalar += shares[bb->id] * scalar_cost(insn);
        }
    }
    return scalar < (loop ? 2 : 1) * vector * ALL_LANES;
}

/* Any one loop may be where the time goes. */
static bool scalars_may_win(const struct ssa_func *func)
{
    const uint8_t *shares = find_shares(func);
    for (uint32_t i = 0; i < func->loop_count; i++)
        if (scalars_may_win_in(func, func->loops[i], shares))
            return true;
    return func->loop_count == 0 && scalars_may_win_in(func, NULL, shares);
}

static bool is_long(const struct ssa_func *func)
{
    uint32_t length = 0;
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            length++;
    return length > LONGEST;
}

void ssa_consider_serial(struct ssa_program *program)
{
    const struct jit_spec *spec = program->spec;
    const struct ssa_func *func = program->funcs[0];
    if (!program->straight || program->func_count > 1 || spec->hooks || spec->supports ||
        spec->clustered || ssa_switched_off(program, DEBUG_NO_SERIAL) || is_long(func) ||
        (!ssa_wants_serial(program) && !scalars_may_win(func)))
        return;
    struct ssa_origins origins = ssa_find_origins(program);
    if (!lanes_are_independent(func, &origins))
        return;
    program->serial = ssa_wants_serial(program);
    if (program->serial)
        return;
    uint64_t pointers = 0;
    for (uint32_t i = 0; i < origins.count; i++) {
        if (origins.words[i] >= 64)
            return;
        pointers |= UINT64_C(1) << origins.words[i];
    }
    program->serial_form = (struct jit_serial_form){.pointers = pointers, .exists = true};
}
