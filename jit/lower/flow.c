/* Emits the blocks of a function as jit/ssa/divergence.c has planned them.
 *
 * An edge leaves its lanes and its phis' values in variables of the target. Control goes to the
 * earliest block that lanes may be bound for. */
#include "jit/lower/emitter.h"

static struct place *place_of(struct emitter *e, const struct ssa_bb *bb)
{
    return &e->places[bb->id];
}

static bool has_own_mask(const struct ssa_bb *bb)
{
    return bb->mask_of == bb && bb->id > 0;
}

/* Where control goes when the block in hand has no lanes left. */
static struct lane_bb *next_waiting(struct emitter *e)
{
    return e->bb->waiting.count ? place_of(e, e->bb->waiting.items[0])->test : e->finish;
}

static void go_on_unless_empty(struct emitter *e, struct val mask, struct lane_bb *next,
                               unsigned odds)
{
    bld_branch(&e->b, bld_cmp_imm(&e->b, MOD_EQ, mask, 0), next_waiting(e), next, odds);
    bld_enter(&e->b, next);
}

static struct val still_in_strand(struct emitter *e, struct val mask)
{
    return bld_and(&e->b, mask, BLD_WARP(&e->b, lanes, PTX_U32));
}

void emit_split_test(struct emitter *e)
{
    if (!ssa_may_split(e->func, e->insn))
        return;
    struct val left = still_in_strand(e, e->b.active);
    go_on_unless_empty(e, left, bld_new_bb(&e->b), LANE_RARE);
    /* A wait keeps its lanes together, but any of them may have exited inside a call. */
    if (e->insn->kind == SSA_CALL)
        e->b.active = left;
}

/* ---- Edges ---- */

static void write_phi(struct emitter *e, const struct ssa_insn *phi, struct val mask, bool blends)
{
    struct builder *b = &e->b;
    const struct ssa_value *result = phi->dst[0];
    const struct ssa_value *source = phi->src[ssa_pred_index(phi->bb, e->bb)].value;
    const struct val *variables = e->slots[result->id].variables;
    if (result->shape.kind == SSA_REGULAR) {
        for (unsigned i = 0; i < ssa_base_count(result->shape); i++)
            bld_set(b, variables[i], value_in_lane(e, source, i * result->shape.run));
        return;
    }
    if (blends && source->undefined)
        return;
    struct val x = bld_splat(b, bld_as(b, result->type, value_get(e, source)));
    if (blends)
        x = bld_select(b, bld_unballot(b, mask), x, bld_get(b, variables[0]));
    bld_set(b, variables[0], x);
}

/* Binds the lanes of `mask` for `to`. */
static void send(struct emitter *e, const struct ssa_bb *to, struct val mask)
{
    bool others_there = ssa_set_has(e->bb->waiting, to);
    ssa_foreach_phi (phi, to)
        write_phi(e, phi, mask, others_there);
    struct val arrived = place_of(e, to)->arrived;
    if (arrived.ref)
        bld_set(&e->b, arrived, others_there ? bld_or(&e->b, mask, bld_get(&e->b, arrived)) : mask);
}

static bool runs_next(const struct emitter *e, const struct ssa_bb *to)
{
    return e->bb->waiting.count == 0 || to->id < e->bb->waiting.items[0]->id;
}

/* A short arm without effects runs even for no lanes, which costs less than a mispredicted test. */
static bool runs_regardless(const struct ssa_bb *bb)
{
    enum { LONGEST = 6 };
    static const enum ptx_op cheap[] = {OP_ADD,    OP_SUB,    OP_NEG,    OP_NOT,  OP_AND, OP_OR,
                                        OP_XOR,    OP_SHL,    OP_SHR,    OP_MIN,  OP_MAX, OP_SETP,
                                        OP_SELP,   OP_FADD,   OP_FSUB,   OP_FMUL, OP_FMA, OP_FNEG,
                                        OP_MUL_LO, OP_MAD_LO, OP_CVT_INT};
    if (!bb->may_be_empty || bb->end != SSA_JUMP || !bb->succ[0]->joins || bb->last_below != bb->id)
        return false;
    unsigned length = 0;
    for (const struct ssa_insn *insn = bb->first; insn; insn = insn->next) {
        bool is_cheap = insn->kind != SSA_PTX && ssa_is_pure(insn);
        for (unsigned i = 0; i < COUNT_OF(cheap); i++)
            is_cheap |= ssa_is_op(insn, cheap[i]);
        if (!is_cheap || ++length > LONGEST)
            return false;
    }
    return true;
}

/* nvcc cannot unroll a loop that starts from warpSize, but constant shuffles are far cheaper. Such
 * a loop halves or doubles, and so is short. */
static bool deserves_unrolling(const struct emitter *e, const struct ssa_loop *loop)
{
    enum { LONGEST = 60 };
    unsigned length = 0;
    bool shuffles = false;
    bool shifts = false;
    for (uint32_t id = loop->header->id; id <= loop->latch->id && loop->innermost; id++) {
        ssa_foreach_insn (insn, e->func->bbs[id]) {
            length++;
            shuffles |= ssa_is_op(insn, OP_SHFL_SYNC) && insn->src[1].value->def;
            shifts |= ssa_is_op(insn, OP_SHR) || ssa_is_op(insn, OP_SHL);
        }
    }
    return shuffles && shifts && length <= LONGEST && !e->b.spec->hooks &&
           !ssa_switched_off(e->program, DEBUG_NO_TUNING);
}

/* Control may come to a block that no lane is bound for, so its variables are cleared first. */
static void clear_variables(struct emitter *e, const struct ssa_bb *bb)
{
    struct builder *b = &e->b;
    if (!bb->waited_at)
        return;
    if (has_own_mask(bb))
        bld_set(b, place_of(e, bb)->arrived, bld_imm(b, PTX_U32, 0));
    ssa_foreach_phi (phi, bb)
        for (unsigned i = 0; i < ssa_base_count(phi->dst[0]->shape); i++)
            bld_set(b, e->slots[phi->dst[0]->id].variables[i], bld_imm(b, phi->dst[0]->type, 0));
}

static void send_all(struct emitter *e, const struct ssa_bb *to)
{
    const struct place *place = place_of(e, to);
    bool goes_back = to->id <= e->bb->id;
    send(e, to, e->b.active);
    bld_jump(&e->b,
             !runs_next(e, to)        ? next_waiting(e)
             : runs_regardless(e->bb) ? place->test
                                      : place->body,
             !goes_back                        ? 0
             : place->takes_turns              ? LANE_TURN
             : deserves_unrolling(e, to->loop) ? LANE_UNROLL
                                               : 0);
}

static void drop_lanes(struct emitter *e, struct val mask)
{
    SET_WARP(&e->b, lanes, still_in_strand(e, bld_not(&e->b, mask)));
}

static void exit_all(struct emitter *e)
{
    if (e->bb->waiting.count > 0 || !e->func->ptx->is_kernel)
        drop_lanes(e, e->b.active);
    bld_jump(&e->b, next_waiting(e), 0);
}

static void end_uniformly(struct emitter *e, const struct ssa_bb *bb)
{
    struct lane_bb *arms[] = {bld_new_bb(&e->b), bld_new_bb(&e->b)};
    bld_branch(&e->b, value_get(e, bb->cond), arms[0], arms[1], 0);
    for (unsigned i = 0; i < 2; i++) {
        bld_enter(&e->b, arms[i]);
        if (bb->end == SSA_BRANCH)
            send_all(e, bb->succ[i]);
        else if (bb->exit_when == (i == 0))
            exit_all(e);
        else
            send_all(e, bb->succ[0]);
    }
}

static void end_divergently(struct emitter *e, const struct ssa_bb *bb)
{
    struct builder *b = &e->b;
    struct val votes = mask_of_predicate(e, bb->cond);
    struct val yes = bld_and(b, votes, b->active);
    struct val no = bld_and(b, bld_not(b, votes), b->active);
    const struct ssa_bb *first = bb->succ[0];
    if (bb->end == SSA_BRANCH) {
        send(e, bb->succ[0], yes);
        send(e, bb->succ[1], no);
        first = bb->succ[bb->succ[1]->id < first->id];
    } else {
        drop_lanes(e, bb->exit_when ? yes : no);
        send(e, first, bb->exit_when ? no : yes);
    }
    bld_jump(b, runs_next(e, first) ? place_of(e, first)->test : next_waiting(e), 0);
}

static void emit_end(struct emitter *e, const struct ssa_bb *bb)
{
    if (bb->end == SSA_JUMP)
        send_all(e, bb->succ[0]);
    else if (bb->end == SSA_EXIT)
        exit_all(e);
    else if (bb->end == SSA_RETURN)
        bld_jump(&e->b, next_waiting(e), 0);
    else if (ssa_is_uniform(bb->cond))
        end_uniformly(e, bb);
    else
        end_divergently(e, bb);
}

/* ---- Blocks ---- */

#define foreach_child(child, e, bb)                                                                \
    for (const struct ssa_bb *(child) = (bb)->last_below > (bb)->id ? (e)->func->bbs[(bb)->id + 1] \
                                                                    : NULL;                        \
         (child); (child) = (child)->last_below < (bb)->last_below                                 \
                                ? (e)->func->bbs[(child)->last_below + 1]                          \
                                : NULL)

static void prepare_child(struct emitter *e, const struct ssa_bb *bb)
{
    struct builder *b = &e->b;
    struct place *place = place_of(e, bb);
    place->body = bld_new_bb(b);
    place->test = bb->may_be_empty ? bld_new_bb(b) : place->body;
    if (has_own_mask(bb))
        place->arrived = bld_variable(b, PTX_U32, false);
    ssa_foreach_phi (phi, bb) {
        const struct ssa_value *result = phi->dst[0];
        struct val *variables = ARENA_NEW(b->arena, struct val, ssa_base_count(result->shape));
        for (unsigned i = 0; i < ssa_base_count(result->shape); i++)
            variables[i] = bld_variable(b, result->type, result->shape.kind != SSA_REGULAR);
        e->slots[result->id].variables = variables;
    }
    clear_variables(e, bb);
}

static void emit_test(struct emitter *e, const struct ssa_bb *bb)
{
    struct builder *b = &e->b;
    struct place *place = place_of(e, bb);
    bld_enter(b, place->test);
    struct val mask = bld_get(b, place->arrived);
    if (e->program->may_split && bb->waited_at) {
        mask = still_in_strand(e, mask);
        bld_set(b, place->arrived, mask);
    }
    if (runs_regardless(bb))
        bld_jump(b, place->body, 0);
    else
        go_on_unless_empty(e, mask, place->body, 0);
}

/* Parts of LLVM's code generator take quadratic time in a block's length. And to save registers, it
 * would run a long calculation for one part of the warp after another, each waiting on its own
 * results. So a block that has grown long ends at a boundary. */
static void limit_block(struct emitter *e, const struct ssa_insn *next)
{
    enum { LONGEST_BLOCK = 64, LONGEST_CHAIN = 20 };
    if (!next->prev || !ssa_is_pure(next))
        e->chain_length = 0;
    else if (next->dst[0]->shape.kind == SSA_VARYING)
        e->chain_length++;
    if ((e->size <= LONG_FUNCTION || ++e->block_length < LONGEST_BLOCK) &&
        e->chain_length <= LONGEST_CHAIN)
        return;
    struct lane_bb *rest = bld_new_bb(&e->b);
    bld_jump(&e->b, rest, LANE_BOUNDARY);
    bld_enter(&e->b, rest);
    e->block_length = e->chain_length = 0;
}

static void emit_tree(struct emitter *e, const struct ssa_bb *bb);

/* The block and its descendants, for the lanes of `mask`. */
static void emit_body(struct emitter *e, const struct ssa_bb *bb, struct val mask)
{
    e->bb = bb;
    e->b.active = place_of(e, bb)->mask = mask;
    e->b.together = e->func->ptx->is_kernel && bb->waiting.count == 0 && !e->program->may_split;
    for (const struct ssa_insn *insn = bb->first; insn; insn = insn->next) {
        if (insn->kind != SSA_PHI) {
            limit_block(e, insn);
            const struct ssa_insn *last = emit_lane_loops(e, insn);
            if (last)
                insn = last;
            else
                emit_insn(e, insn);
            continue;
        }
        const struct ssa_value *result = insn->dst[0];
        for (unsigned i = 0; i < ssa_base_count(result->shape); i++)
            value_set(e, result, i, bld_get(&e->b, e->slots[result->id].variables[i]));
    }
    lines_leave(e);
    foreach_child(child, e, bb) prepare_child(e, child);
    emit_end(e, bb);
    foreach_child(child, e, bb) emit_tree(e, child);
}

/* Whether to emit the block and its descendants a second time, for a full warp: a short stretch
 * without inner loops, whose accesses the mask makes slower. */
static bool deserves_full_version(struct emitter *e, const struct ssa_bb *bb, struct val mask)
{
    enum { LONGEST = 600 };
    uint64_t known;
    bool calls_hooks = e->b.spec->hooks && !(e->b.spec->hooks & JIT_HOOK_VALID_RANGES);
    if ((!has_own_mask(bb) && !ssa_is_header(bb)) || e->in_general_version || calls_hooks ||
        ssa_switched_off(e->program, DEBUG_NO_TUNING) || bld_is_const(mask, &known))
        return false;
    if (!bb->loop && e->size > LONGEST)
        return false;
    uint32_t length = 0;
    bool gains = false;
    for (uint32_t id = bb->id; id <= bb->last_below; id++) {
        const struct ssa_bb *below = e->func->bbs[id];
        if (below->loop != bb->loop || ++length > LONGEST)
            return false;
        ssa_foreach_insn (insn, below) {
            /* The warps of a block must all come to the same copy of a barrier. */
            length += e->asks_for_sweeps && (ssa_traits(insn) & BLOCKS) ? LONGEST : 1;
            gains |= below->mask_of == bb->mask_of && access_suffers_from_mask(e, insn);
        }
    }
    return gains && length <= LONGEST;
}

/* Values leave the stretch only through the variables of phis, so both versions can set them. A
 * loop that keeps its lanes stays in its version; any other chooses again on each turn. */
static void emit_both_versions(struct emitter *e, const struct ssa_bb *bb, struct val mask)
{
    struct place *owner = place_of(e, bb->mask_of);
    struct lane_bb *starts[] = {bld_new_bb(&e->b), bld_new_bb(&e->b)};
    struct val masks[] = {bld_imm(&e->b, PTX_U32, UINT32_MAX), mask};
    bld_branch(&e->b, bld_cmp(&e->b, MOD_EQ, mask, masks[0]), starts[0], starts[1], 0);
    for (unsigned i = 0; i < 2; i++) {
        if (!has_own_mask(bb))
            place_of(e, bb)->body = starts[i];
        bld_enter(&e->b, starts[i]);
        owner->mask = masks[i];
        e->in_general_version = i == 1;
        emit_body(e, bb, masks[i]);
    }
    e->in_general_version = false;
}

static void emit_tree(struct emitter *e, const struct ssa_bb *bb)
{
    struct place *place = place_of(e, bb);
    e->bb = bb;
    if (bb->may_be_empty)
        emit_test(e, bb);
    bld_enter(&e->b, place->body);
    place->takes_turns = ssa_is_header(bb) && emit_wants_turns(e, bb->loop);
    struct val mask =
        has_own_mask(bb) ? bld_get(&e->b, place->arrived) : place_of(e, bb->mask_of)->mask;
    if (deserves_full_version(e, bb, mask))
        emit_both_versions(e, bb, mask);
    else
        emit_body(e, bb, mask);
}

void emit_flow(struct emitter *e, struct val mask)
{
    e->slots = ARENA_NEW(e->b.arena, struct slot, e->func->value_count);
    e->places = ARENA_NEW(e->b.arena, struct place, e->func->bb_count);
    e->finish = bld_new_bb(&e->b);
    emit_body(e, e->func->bbs[0], mask);
    bld_enter(&e->b, e->finish);
}
