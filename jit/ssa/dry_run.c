/* Threads move through a function as lanes do: blocks run in order of position, each for the
 * threads that are bound for it. */
#include "jit/ssa/dry_run.h"

#include <string.h>

#include "jit/ssa/races.h"

/* What is known of one basic block. */
struct bb_state {
    bool is_due, has_run;
    struct ssa_thread_set due;
    struct ssa_history *history;
    uint32_t rounds_left; /* of a header */
};

/* What is known of one function. */
struct ssa_dry_frame {
    struct ssa_dry_run *run;
    struct ssa_func *func;
    const uint8_t *relevance;
    struct ssa_contents *contents,
        *incoming; /* by value; edges leave a phi's next contents apart */
    struct bb_state *bb_states;
    bool is_running;
    struct ssa_dry_frame *caller;
    const struct ssa_insn *call;
    struct ssa_history *returned;
};

/* ---- Contents of values ---- */

static struct ssa_contents contents_of(const struct ssa_dry_frame *frame,
                                       const struct ssa_value *value)
{
    return value->def ? frame->contents[value->id] : (struct ssa_contents){.all = value->bits};
}

static void set_all(struct ssa_contents *contents, uint64_t bits)
{
    contents->varies = false;
    contents->all = bits;
}

/* Returns where to write what each thread has. */
static uint64_t *make_room(struct ssa_dry_run *run, struct ssa_contents *contents)
{
    if (!contents->each)
        contents->each = ARENA_NEW(run->program->arena, uint64_t, run->thread_count);
    contents->varies = true;
    run->budget -= run->thread_count;
    return contents->each;
}

/* Copies `from` for the threads of `set`, or for all if that is NULL. */
static void copy_contents(struct ssa_dry_run *run, struct ssa_contents *to,
                          struct ssa_contents from, const struct ssa_thread_set *set)
{
    if (!from.varies && (!set || (!to->varies && to->all == from.all))) {
        set_all(to, from.all);
        return;
    }
    struct ssa_contents old = *to;
    uint64_t *each = make_room(run, to);
    if (!set)
        memcpy(each, from.each, run->thread_count * sizeof *each);
    for (uint32_t i = 0; set && i < run->thread_count; i++)
        each[i] = ssa_contents_at(ssa_thread_set_has(set, i) ? &from : &old, i);
}

/* ---- Inputs ---- */

static uint64_t uniform_sample(struct ssa_dry_run *run, const struct ssa_value *value)
{
    const struct ssa_insn *insn = value->def;
    bool is_named = insn->kind == SSA_PARAM || insn->kind == SSA_SREG;
    uint64_t key = is_named ? insn->imm << 8 | insn->kind : (uintptr_t)value;
    uint32_t index = 0;
    while (index < run->input_count && run->inputs[index] != key)
        index++;
    if (index == run->input_count && index < SSA_COUNTED_INPUTS)
        run->inputs[run->input_count++] = key;
    return index + 1 == run->small_input ? 1 : run->sample;
}

/* Data that differs between lanes is taken to be small and alike in all warps. As an index it then
 * stays inside its array, and inside any part of that which a warp has to itself. */
static uint64_t lane_sample(uint32_t thread)
{
    return (thread + 1) % 8;
}

static void make_up(struct ssa_dry_frame *frame, const struct ssa_value *value)
{
    struct ssa_dry_run *run = frame->run;
    struct ssa_contents *contents = &frame->contents[value->id];
    enum ssa_relevance level = frame->relevance[value->id];
    uint64_t offset = 0;
    bool is_bound =
        level == SSA_FEEDS_BOUND && run->grid_size && ssa_reads_param(value->def, &offset);
    if (level != SSA_FEEDS_ADDRESS && !is_bound) {
        set_all(contents, SSA_UNKNOWN);
    } else if (ssa_is_uniform(value)) {
        set_all(contents, ssa_low_bits(uniform_sample(run, value), ssa_bits(value)));
    } else {
        uint64_t *each = make_room(run, contents);
        for (uint32_t i = 0; i < run->thread_count; i++)
            each[i] = ssa_low_bits(lane_sample(i), ssa_bits(value));
    }
}

static uint64_t read_sreg(const struct ssa_dry_run *run, const struct ssa_thread *thread,
                          enum ptx_sreg sreg)
{
    const uint32_t *size = ssa_block_dim(run->program);
    switch (sreg) {
    case SREG_TID_X:
        return thread->index % size[0];
    case SREG_TID_Y:
        return thread->index / size[0] % size[1];
    case SREG_TID_Z:
        return thread->index / size[0] / size[1];
    case SREG_NTID_X ... SREG_NTID_Z:
        return size[sreg - SREG_NTID_X];
    case SREG_LANEID:
        return thread->index % JIT_LANES;
    case SREG_WARPID:
        return thread->index / JIT_LANES;
    case SREG_CTAID_X:
    case SREG_CTAID_Y:
    case SREG_CTAID_Z:
        return run->grid_size ? thread->block[sreg - SREG_CTAID_X] : SSA_UNKNOWN;
    case SREG_NCTAID_X:
    case SREG_NCTAID_Y:
    case SREG_NCTAID_Z:
        return run->grid_size ? run->grid_size : SSA_UNKNOWN;
    default:
        return SSA_UNKNOWN;
    }
}

/* ---- Instructions ---- */

static void compute(struct ssa_dry_frame *frame, const struct ssa_insn *insn,
                    struct ssa_contents *result)
{
    struct ssa_contents sources[SSA_MOST_EVALUATED_SOURCES];
    bool varies = false;
    bool is_unknown = false;
    for (uint32_t k = 0; k < insn->src_count; k++) {
        sources[k] = contents_of(frame, insn->src[k].value);
        varies |= sources[k].varies;
        is_unknown |= !sources[k].varies && sources[k].all == SSA_UNKNOWN;
    }
    if (is_unknown && !ssa_is_op(insn, OP_AND) && !ssa_is_op(insn, OP_OR)) {
        set_all(result, SSA_UNKNOWN);
    } else if (varies) {
        ssa_evaluate(insn, sources, make_room(frame->run, result), frame->run->thread_count);
    } else {
        result->varies = false;
        ssa_evaluate(insn, sources, &result->all, 1);
    }
}

static void broadcast(struct ssa_dry_frame *frame, const struct ssa_insn *insn,
                      struct ssa_contents *result)
{
    struct ssa_contents values = contents_of(frame, insn->src[0].value);
    struct ssa_contents lanes = contents_of(frame, insn->src[1].value);
    struct ssa_contents controls = contents_of(frame, insn->src[2].value);
    uint64_t *each = make_room(frame->run, result);
    for (uint32_t i = 0; i < frame->run->thread_count; i++) {
        uint32_t within = ~(uint32_t)(ssa_contents_at(&controls, i) >> 8) % JIT_LANES;
        uint32_t source = (i & ~within) | ((uint32_t)ssa_contents_at(&lanes, i) & within);
        each[i] = ssa_contents_at(&values, source < frame->run->thread_count ? source : i);
    }
}

static void find_result(struct ssa_dry_frame *frame, const struct ssa_insn *insn, uint32_t index)
{
    struct ssa_dry_run *run = frame->run;
    const struct ssa_value *value = insn->dst[index];
    struct ssa_contents *result = &frame->contents[value->id];
    if (insn->kind == SSA_PHI) {
        copy_contents(run, result, frame->incoming[value->id], NULL);
    } else if (insn->kind == SSA_ARGUMENT) {
        copy_contents(run, result, contents_of(frame->caller, frame->call->src[insn->imm].value),
                      NULL);
    } else if (value->likely) {
        copy_contents(run, result, contents_of(frame, value->likely), NULL);
    } else if (insn->kind == SSA_ORIGIN) {
        set_all(result, 0);
    } else if (insn->kind == SSA_SREG && read_sreg(run, run->threads, insn->imm) != SSA_UNKNOWN) {
        uint64_t *each = make_room(run, result);
        for (uint32_t i = 0; i < run->thread_count; i++)
            each[i] = read_sreg(run, &run->threads[i], insn->imm);
    } else if (ssa_can_evaluate(insn)) {
        compute(frame, insn, result);
    } else if (ssa_is_broadcast(insn) && index == 0) {
        broadcast(frame, insn, result);
    } else {
        make_up(frame, value);
    }
}

static void return_results(struct ssa_dry_frame *frame, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++) {
        uint32_t id = frame->call->dst[i]->id;
        if (frame->caller->relevance[id])
            copy_contents(frame->run, &frame->caller->contents[id],
                          contents_of(frame, insn->src[i].value), NULL);
    }
    frame->returned = frame->run->history;
}

static void run_function(struct ssa_dry_frame *frame);

/* Returns false if it has skipped the call. */
static bool run_call(struct ssa_dry_frame *frame, const struct ssa_insn *call)
{
    struct ssa_dry_run *run = frame->run;
    struct ssa_dry_frame *callee = &run->frames[call->callee->index];
    struct ssa_thread_set active = run->active;
    if (callee->is_running || run->budget < 0)
        return false;
    callee->caller = frame;
    callee->call = call;
    callee->returned = NULL;
    run_function(callee);
    run->active = active;
    run->history = callee->returned;
    return true;
}

static void run_insn(struct ssa_dry_frame *frame, struct ssa_insn *insn)
{
    struct ssa_dry_run *run = frame->run;
    run->budget--;
    if (insn->kind == SSA_CALL && run_call(frame, insn))
        return;
    if (insn->kind == SSA_RESULTS) {
        return_results(frame, insn);
    } else if (run->watches(run, frame->func, insn)) {
        struct ssa_contents addresses = contents_of(frame, insn->src[0].value);
        run->budget -= run->thread_count;
        run->visit(run, frame->func, insn, &addresses);
    } else if (!ssa_is_pure(insn)) {
        run->visit(run, frame->func, insn, NULL);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (frame->relevance[insn->dst[i]->id])
            find_result(frame, insn, i);
}

/* ---- Flow ---- */

static struct ssa_history *join(struct arena *arena, struct ssa_history *x, struct ssa_history *y)
{
    if (!x || !y || x == y)
        return x ? x : y;
    struct ssa_history *both = ARENA_NEW(arena, struct ssa_history, 1);
    *both = (struct ssa_history){.earlier = {x, y}};
    return both;
}

static bool is_empty(const struct ssa_thread_set *set)
{
    uint32_t any = 0;
    for (unsigned i = 0; i < COUNT_OF(set->warps); i++)
        any |= set->warps[i];
    return !any;
}

static void send(struct ssa_dry_frame *frame, const struct ssa_bb *from, const struct ssa_bb *to,
                 const struct ssa_thread_set *set)
{
    struct ssa_dry_run *run = frame->run;
    struct bb_state *state = &frame->bb_states[to->id];
    uint32_t left_alone = 0;
    for (unsigned i = 0; i < COUNT_OF(set->warps); i++) {
        left_alone |= state->due.warps[i] & ~set->warps[i];
        state->due.warps[i] |= set->warps[i];
    }
    ssa_foreach_phi (phi, to)
        if (frame->relevance[phi->dst[0]->id])
            copy_contents(run, &frame->incoming[phi->dst[0]->id],
                          contents_of(frame, phi->src[ssa_pred_index(to, from)].value),
                          left_alone ? set : NULL);
    state->history = join(run->program->arena, state->history, run->history);
    state->is_due = true;
}

/* The active threads for which the block's condition may be `outcome`. */
static struct ssa_thread_set takers(struct ssa_dry_frame *frame, const struct ssa_bb *bb,
                                    bool outcome)
{
    struct ssa_thread_set set = frame->run->active;
    struct ssa_contents cond = contents_of(frame, bb->cond);
    if (!cond.varies)
        return cond.all == !outcome ? (struct ssa_thread_set){0} : set;
    for (uint32_t i = 0; i < frame->run->thread_count; i++)
        set.warps[i / JIT_LANES] &= ~((uint32_t)(cond.each[i] == !outcome) << i % JIT_LANES);
    return set;
}

/* Two rounds show all that a loop does, unless it steps through addresses. */
static uint32_t rounds_for(const struct ssa_dry_frame *frame, const struct ssa_bb *header)
{
    ssa_foreach_phi (phi, header)
        if (frame->relevance[phi->dst[0]->id] == SSA_FEEDS_ADDRESS)
            return frame->run->most_rounds;
    return 2;
}

/* A loop's last round stands for all the later ones. Everyone then takes its exits, and also an arm
 * that nobody has taken so far. */
static void leave_block(struct ssa_dry_frame *frame, const struct ssa_bb *bb)
{
    bool is_last_round = bb->loop && frame->bb_states[bb->loop->header->id].rounds_left == 0;
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        const struct ssa_bb *to = bb->succ[i];
        struct ssa_thread_set set = frame->run->active;
        if (bb->cond)
            set = takers(frame, bb, bb->end == SSA_BRANCH ? i == 0 : !bb->exit_when);
        bool is_untried = to->pred_count == 1 && !frame->bb_states[to->id].has_run;
        if (is_last_round && (!ssa_loop_has(bb->loop, to) || (is_untried && is_empty(&set))))
            set = frame->run->active;
        if (ssa_is_header(to) && to->id > bb->id)
            frame->bb_states[to->id].rounds_left = rounds_for(frame, to);
        if (!is_empty(&set) && (to->id > bb->id || !is_last_round))
            send(frame, bb, to, &set);
    }
}

static void run_block(struct ssa_dry_frame *frame, const struct ssa_bb *bb)
{
    struct ssa_dry_run *run = frame->run;
    struct bb_state *state = &frame->bb_states[bb->id];
    run->active = state->due;
    run->history = state->history;
    bool goes_on = ssa_is_header(bb) && run->budget >= 0;
    *state =
        (struct bb_state){.has_run = true, .rounds_left = goes_on ? state->rounds_left - 1 : 0};
    run->budget -= JIT_LANES;
    ssa_foreach_insn (insn, bb)
        run_insn(frame, insn);
    leave_block(frame, bb);
}

static void run_function(struct ssa_dry_frame *frame)
{
    const struct ssa_func *func = frame->func;
    frame->is_running = true;
    frame->bb_states[0] = (struct bb_state){
        .is_due = true, .due = frame->run->active, .history = frame->run->history};
    for (uint32_t id = 0; id < func->bb_count;) {
        const struct ssa_bb *bb = func->bbs[id];
        if (frame->bb_states[id].is_due)
            run_block(frame, bb);
        bool goes_round =
            bb->loop && bb->loop->latch == bb && frame->bb_states[bb->loop->header->id].is_due;
        id = goes_round ? bb->loop->header->id : id + 1;
    }
    frame->is_running = false;
}

static void create_frames(struct ssa_dry_run *run)
{
    struct arena *arena = run->program->arena;
    run->frames = ARENA_NEW(arena, struct ssa_dry_frame, run->program->func_count);
    for (uint32_t i = 0; i < run->program->func_count; i++) {
        struct ssa_func *func = run->program->funcs[i];
        run->frames[i] = (struct ssa_dry_frame){
            .run = run,
            .func = func,
            .relevance = run->relevance[i],
            .contents = ARENA_NEW(arena, struct ssa_contents, func->value_count),
            .incoming = ARENA_NEW(arena, struct ssa_contents, func->value_count),
            .bb_states = ARENA_NEW(arena, struct bb_state, func->bb_count),
        };
    }
}

void ssa_execute_dry_run(struct ssa_dry_run *run)
{
    if (!run->frames) {
        ssa_find_relevance(run);
        create_frames(run);
    }
    run->active = (struct ssa_thread_set){0};
    for (uint32_t i = 0; i < run->thread_count; i++)
        run->active.warps[i / JIT_LANES] |= 1U << i % JIT_LANES;
    run->history = NULL;
    run_function(&run->frames[0]);
}
