/* Lets the warps of a straight kernel take turns at its grid-stride loop.
 *
 * A warp that ran the whole loop alone would use 128 bytes of each of many distant pages, which
 * defeats the caches, the TLB and the prefetchers. So a full warp pauses at the loop's back edge,
 * and the block goes round its warps until none is paused. Having all its lanes, the warp has none
 * waiting elsewhere: its state is the header's phis and what it computed before the loop. */
#include "jit/emit/emitter.h"

enum { LONGEST_LOOP = 200, MOST_PHIS = 12, MOST_VISITS = 64, DEEPEST_LIFT = 8 };

struct relay {
    const struct ir_loop *loop;
    LLVMValueRef paused;             /* a variable, with a bit for each warp */
    struct val is_resuming;          /* in every round but the first */
    LLVMBasicBlockRef round, start;  /* the tops of a round, and of a warp's first turn */
    LLVMBasicBlockRef pause, resume; /* filled in last, when the state is known */
    LLVMBasicBlockRef turn, header;  /* the top of every turn, and where the later ones go on */
    LLVMBasicBlockRef *prefix;       /* the blocks from `start` to the loop */
    unsigned prefix_count;
    LLVMValueRef *state; /* variables */
    unsigned state_count;
};

/* ---- Choosing the loop ---- */

static bool depends_on_grid_size(const struct ir_value *value, unsigned *visits)
{
    const struct ir_insn *insn = value->def;
    if (!insn || ++*visits > MOST_VISITS)
        return false;
    if (insn->kind == IR_SREG)
        return insn->imm == SREG_NCTAID_X;
    for (uint32_t i = 0; insn->kind == IR_PTX && ir_is_pure(insn) && i < insn->src_count; i++)
        if (depends_on_grid_size(insn->src[i].value, visits))
            return true;
    return false;
}

/* How many of its accesses would gain, which is none unless it is a short grid-stride loop. */
static unsigned gain_of(const struct ir_func *func, const struct ir_loop *loop)
{
    unsigned phis = 0, length = 0, accesses = 0;
    bool strides = false;
    ir_foreach_phi (phi, loop->header) {
        unsigned visits = 0;
        strides |= depends_on_grid_size(phi->src[1].value, &visits);
        phis++;
    }
    for (uint32_t id = loop->header->id; id <= loop->latch->id; id++) {
        ir_foreach_insn (insn, func->bbs[id]) {
            length += insn->kind == IR_SERVICE ? LONGEST_LOOP : 1;
            accesses += ir_is_dense_access(insn);
        }
    }
    bool suits = !loop->parent && loop->innermost && phis <= MOST_PHIS && length <= LONGEST_LOOP;
    return strides && suits ? accesses : 0;
}

/* The warps of a straight kernel share one frame of local memory, so it must have none. */
static const struct ir_loop *choose_loop(const struct emitter *e)
{
    const struct ir_program *program = e->program;
    if (program->serial || program->local_stride || program->spec->hooks || e->lines ||
        e->size > LONG_FUNCTION || ir_switched_off(program, DEBUG_NO_TUNING))
        return NULL;
    const struct ir_loop *best = NULL;
    unsigned most = 0;
    for (uint32_t i = 0; i < e->func->loop_count; i++) {
        unsigned gain = gain_of(e->func, e->func->loops[i]);
        best = gain > most ? e->func->loops[i] : best;
        most = gain > most ? gain : most;
    }
    return best;
}

bool relay_is_at(const struct emitter *e, const struct ir_loop *loop)
{
    return e->relay && e->relay->loop == loop;
}

/* ---- The state ---- */

static void add_to_state(struct emitter *e, LLVMValueRef variable)
{
    struct relay *relay = e->relay;
    ARENA_PUSH(e->b.arena, relay->state, relay->state_count, variable);
}

static bool is_in_prefix(const struct relay *relay, LLVMValueRef insn)
{
    for (unsigned i = 0; i < relay->prefix_count; i++)
        if (relay->prefix[i] == LLVMGetInstructionParent(insn))
            return true;
    return false;
}

static LLVMValueRef user_past_prefix(const struct relay *relay, LLVMValueRef value)
{
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        if (!is_in_prefix(relay, LLVMGetUser(use)))
            return LLVMGetUser(use);
    return NULL;
}

static void read_instead(struct emitter *e, LLVMValueRef user, LLVMValueRef value,
                         LLVMValueRef variable)
{
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        if (LLVMGetOperand(user, i) != value)
            continue;
        LLVMPositionBuilderBefore(e->b.llvm,
                                  LLVMIsAPHINode(user)
                                      ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i))
                                      : user);
        LLVMSetOperand(user, i, llvm_read(e, variable));
    }
}

static bool is_cheap_and_safe(struct emitter *e, LLVMValueRef insn)
{
    static const LLVMOpcode cheap[] = {LLVMAdd,  LLVMSub,  LLVMMul,     LLVMShl,
                                       LLVMAnd,  LLVMOr,   LLVMTrunc,   LLVMZExt,
                                       LLVMSExt, LLVMLShr, LLVMBitCast, LLVMGetElementPtr};
    if (LLVMGetTypeKind(LLVMTypeOf(insn)) == LLVMVectorTypeKind)
        return false;
    for (unsigned i = 0; i < COUNT_OF(cheap); i++)
        if (LLVMGetInstructionOpcode(insn) == cheap[i])
            return true;
    return llvm_is_fixed_field(e, insn);
}

/* Parameters, and indices made of them, are cheaper to work out again than to keep. This moves such
 * a value to where every turn passes, and returns whether it is there. */
static bool lift(struct emitter *e, LLVMValueRef value, unsigned depth)
{
    if (!LLVMIsAInstruction(value) || !is_in_prefix(e->relay, value))
        return true;
    if (depth > DEEPEST_LIFT || !is_cheap_and_safe(e, value))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!lift(e, LLVMGetOperand(value, i), depth + 1))
            return false;
    LLVMInstructionRemoveFromParent(value);
    LLVMPositionBuilderBefore(e->b.llvm, LLVMGetBasicBlockTerminator(e->relay->turn));
    LLVMInsertIntoBuilder(e->b.llvm, value);
    return true;
}

/* A resumed warp has not come through the prefix, so later code gets this value from a variable. */
static void keep_if_used(struct emitter *e, LLVMValueRef value)
{
    if (!user_past_prefix(e->relay, value) || lift(e, value, 0))
        return;
    LLVMValueRef variable = llvm_variable(e, LLVMTypeOf(value));
    for (LLVMValueRef user; (user = user_past_prefix(e->relay, value));)
        read_instead(e, user, value, variable);
    LLVMPositionBuilderBefore(e->b.llvm,
                              LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(value)));
    LLVMBuildStore(e->b.llvm, value, variable);
    add_to_state(e, variable);
}

static void gather_state(struct emitter *e)
{
    const struct relay *relay = e->relay;
    for (unsigned i = 0; i < relay->prefix_count; i++)
        for (LLVMValueRef insn = LLVMGetFirstInstruction(relay->prefix[i]), next; insn;
             insn = next) {
            next = LLVMGetNextInstruction(insn);
            keep_if_used(e, insn);
        }
    ir_foreach_phi (phi, relay->loop->header)
        for (unsigned i = 0; i < ir_base_count(phi->dst[0]->shape); i++)
            add_to_state(e, e->slots[phi->dst[0]->id].variables[i]);
}

/* Gives the variable a place for each warp, which a pause writes and `restore` reads. */
static void carry_over(struct emitter *e, LLVMValueRef variable, unsigned warps,
                       LLVMBasicBlockRef restore)
{
    LLVMBuilderRef llvm = e->b.llvm;
    LLVMTypeRef type = LLVMGetAllocatedType(variable);
    LLVMValueRef places = llvm_variable(e, LLVMArrayType2(type, warps));
    e->stack_bytes += warps * sizeof(struct jit_lanes);
    llvm_go_on_in(e, e->relay->pause);
    LLVMValueRef place = LLVMBuildGEP2(llvm, type, places, &e->warp_index.ref, 1, "");
    llvm_store(e, llvm_read(e, variable), place, 1);
    llvm_go_on_in(e, restore);
    place = LLVMBuildGEP2(llvm, type, places, &e->warp_index.ref, 1, "");
    LLVMBuildStore(llvm, llvm_load(e, type, place, 1), variable);
}

/* ---- The rounds ---- */

static struct val paused_warps(struct emitter *e)
{
    return (struct val){llvm_read(e, e->relay->paused), PTX_U32};
}

static struct val own_bit(struct emitter *e)
{
    return bld_shl(&e->b, bld_imm(&e->b, PTX_U32, 1), e->warp_index);
}

void relay_begin_rounds(struct emitter *e, unsigned warps)
{
    struct builder *b = &e->b;
    const struct ir_loop *loop = warps > 1 ? choose_loop(e) : NULL;
    if (!loop)
        return;
    struct relay *relay = e->relay = ARENA_NEW(b->arena, struct relay, 1);
    *relay = (struct relay){.loop = loop,
                            .paused = llvm_variable(e, bld_llvm_type(b, PTX_U32, false)),
                            .round = llvm_block(e)};
    LLVMBuildStore(b->llvm, bld_imm(b, PTX_U32, 0).ref, relay->paused);
    LLVMBuildBr(b->llvm, relay->round);
    llvm_go_on_in(e, relay->round);
    relay->is_resuming = bld_cmp_imm(b, MOD_NE, paused_warps(e), 0);
}

void relay_begin_warp(struct emitter *e)
{
    struct relay *relay = e->relay;
    if (!relay)
        return;
    relay->turn = LLVMGetInsertBlock(e->b.llvm);
    relay->pause = llvm_block(e);
    relay->resume = llvm_block(e);
    relay->start = llvm_block(e);
    llvm_branch(e, relay->is_resuming, relay->resume, relay->start, ODDS_UNKNOWN);
    llvm_go_on_in(e, relay->start);
}

void relay_enter_loop(struct emitter *e, LLVMBasicBlockRef header)
{
    struct relay *relay = e->relay;
    relay->header = header;
    for (LLVMBasicBlockRef block = relay->start; block; block = LLVMGetNextBasicBlock(block))
        if (LLVMGetBasicBlockTerminator(block))
            ARENA_PUSH(e->b.arena, relay->prefix, relay->prefix_count, block);
}

void relay_pause_if_full(struct emitter *e)
{
    LLVMBasicBlockRef go_on = llvm_block(e);
    llvm_branch(e, bld_cmp_imm(&e->b, MOD_EQ, e->b.active, UINT32_MAX), e->relay->pause, go_on,
                ODDS_UNKNOWN);
    llvm_go_on_in(e, go_on);
}

void relay_end_warp(struct emitter *e, unsigned warps)
{
    struct builder *b = &e->b;
    struct relay *relay = e->relay;
    if (!relay)
        return;
    gather_state(e);

    llvm_go_on_in(e, relay->resume);
    struct val others = bld_and(b, paused_warps(e), bld_not(b, own_bit(e)));
    LLVMBasicBlockRef restore = llvm_block(e);
    llvm_branch(e, bld_cmp(b, MOD_NE, others, paused_warps(e)), restore, e->finish, ODDS_USUAL);
    llvm_go_on_in(e, restore);
    LLVMBuildStore(b->llvm, others.ref, relay->paused);
    emit_all_lanes_at(e, relay->loop->header);
    for (unsigned i = 0; i < relay->state_count; i++)
        carry_over(e, relay->state[i], warps, restore);
    LLVMBuildBr(b->llvm, relay->header);

    llvm_go_on_in(e, relay->pause);
    LLVMBuildStore(b->llvm, bld_or(b, paused_warps(e), own_bit(e)).ref, relay->paused);
    LLVMBuildBr(b->llvm, e->finish);
    llvm_go_on_in(e, e->finish);
}

void relay_end_rounds(struct emitter *e)
{
    if (!e->relay)
        return;
    LLVMBasicBlockRef after = llvm_block(e);
    llvm_branch(e, bld_cmp_imm(&e->b, MOD_NE, paused_warps(e), 0), e->relay->round, after,
                ODDS_UNKNOWN);
    llvm_go_on_in(e, after);
    e->relay = NULL;
}
