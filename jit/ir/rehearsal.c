/* Actors move through a function as lanes do: blocks run in order of position, each for the actors
 * that are bound for it. */
#include "jit/ir/rehearsal.h"

#include <string.h>

#include "jit/ir/races.h"

/* What is known of one block. */
struct scene {
    bool is_due, was_played;
    struct ir_crowd due;
    struct ir_history *history;
    uint32_t rounds_left; /* of a header */
};

/* The same for one function. */
struct ir_stage {
    struct ir_rehearsal *r;
    struct ir_func *func;
    const uint8_t *roles;
    struct ir_figure *figures, *incoming; /* by value; edges leave a phi's next figure apart */
    struct scene *scenes;
    bool is_running;
    struct ir_stage *caller;
    const struct ir_insn *call;
    struct ir_history *returned;
};

/* ---- Figures ---- */

static struct ir_figure figure_of(const struct ir_stage *stage, const struct ir_value *value)
{
    return value->def ? stage->figures[value->id] : (struct ir_figure){.all = value->bits};
}

static void set_all(struct ir_figure *figure, uint64_t bits)
{
    figure->varies = false;
    figure->all = bits;
}

/* Returns where to write what each actor has. */
static uint64_t *make_room(struct ir_rehearsal *r, struct ir_figure *figure)
{
    if (!figure->each)
        figure->each = ARENA_NEW(r->program->arena, uint64_t, r->cast_size);
    figure->varies = true;
    r->budget -= r->cast_size;
    return figure->each;
}

/* Copies it for the actors of `crowd`, or for all if that is NULL. */
static void copy_figure(struct ir_rehearsal *r, struct ir_figure *to, struct ir_figure from,
                        const struct ir_crowd *crowd)
{
    if (!from.varies && (!crowd || (!to->varies && to->all == from.all))) {
        set_all(to, from.all);
        return;
    }
    struct ir_figure old = *to;
    uint64_t *each = make_room(r, to);
    if (!crowd)
        memcpy(each, from.each, r->cast_size * sizeof *each);
    for (uint32_t i = 0; crowd && i < r->cast_size; i++)
        each[i] = ir_figure_at(ir_crowd_has(crowd, i) ? &from : &old, i);
}

/* ---- Inputs ---- */

static uint64_t uniform_sample(struct ir_rehearsal *r, const struct ir_value *value)
{
    const struct ir_insn *insn = value->def;
    bool is_named = insn->kind == IR_PARAM || insn->kind == IR_SREG;
    uint64_t key = is_named ? insn->imm << 8 | insn->kind : (uintptr_t)value;
    uint32_t index = 0;
    while (index < r->input_count && r->inputs[index] != key)
        index++;
    if (index == r->input_count && index < IR_COUNTED_INPUTS)
        r->inputs[r->input_count++] = key;
    return index + 1 == r->small_input ? 1 : r->sample;
}

/* Data that differs between lanes is taken to be small and alike in all warps. As an index it then
 * stays inside its array, and inside any part of that which a warp has to itself. */
static uint64_t lane_sample(uint32_t actor)
{
    return (actor + 1) % 8;
}

static void make_up(struct ir_stage *stage, const struct ir_value *value)
{
    struct ir_rehearsal *r = stage->r;
    struct ir_figure *figure = &stage->figures[value->id];
    enum ir_role role = stage->roles[value->id];
    uint64_t offset = 0;
    bool is_bound = role == IR_ROLE_BOUND && r->grid_size && ir_reads_param(value->def, &offset);
    if (role != IR_ROLE_ADDRESS && !is_bound) {
        set_all(figure, IR_UNKNOWN);
    } else if (ir_is_uniform(value)) {
        set_all(figure, ir_low_bits(uniform_sample(r, value), ir_bits(value)));
    } else {
        uint64_t *each = make_room(r, figure);
        for (uint32_t i = 0; i < r->cast_size; i++)
            each[i] = ir_low_bits(lane_sample(i), ir_bits(value));
    }
}

static uint64_t read_sreg(const struct ir_rehearsal *r, const struct ir_actor *actor,
                          enum ptx_sreg sreg)
{
    const uint32_t *size = ir_block_dim(r->program);
    switch (sreg) {
    case SREG_TID_X:
        return actor->thread % size[0];
    case SREG_TID_Y:
        return actor->thread / size[0] % size[1];
    case SREG_TID_Z:
        return actor->thread / size[0] / size[1];
    case SREG_NTID_X ... SREG_NTID_Z:
        return size[sreg - SREG_NTID_X];
    case SREG_LANEID:
        return actor->thread % JIT_LANES;
    case SREG_WARPID:
        return actor->thread / JIT_LANES;
    case SREG_CTAID_X:
    case SREG_CTAID_Y:
    case SREG_CTAID_Z:
        return r->grid_size ? actor->block[sreg - SREG_CTAID_X] : IR_UNKNOWN;
    case SREG_NCTAID_X:
    case SREG_NCTAID_Y:
    case SREG_NCTAID_Z:
        return r->grid_size ? r->grid_size : IR_UNKNOWN;
    default:
        return IR_UNKNOWN;
    }
}

/* ---- Instructions ---- */

static void compute(struct ir_stage *stage, const struct ir_insn *insn, struct ir_figure *result)
{
    struct ir_figure sources[IR_MOST_EVALUATED_SOURCES];
    bool varies = false;
    bool is_unknown = false;
    for (uint32_t k = 0; k < insn->src_count; k++) {
        sources[k] = figure_of(stage, insn->src[k].value);
        varies |= sources[k].varies;
        is_unknown |= !sources[k].varies && sources[k].all == IR_UNKNOWN;
    }
    if (is_unknown && !ir_is_op(insn, OP_AND) && !ir_is_op(insn, OP_OR)) {
        set_all(result, IR_UNKNOWN);
    } else if (varies) {
        ir_evaluate(insn, sources, make_room(stage->r, result), stage->r->cast_size);
    } else {
        result->varies = false;
        ir_evaluate(insn, sources, &result->all, 1);
    }
}

static void broadcast(struct ir_stage *stage, const struct ir_insn *insn, struct ir_figure *result)
{
    struct ir_figure values = figure_of(stage, insn->src[0].value);
    struct ir_figure lanes = figure_of(stage, insn->src[1].value);
    struct ir_figure controls = figure_of(stage, insn->src[2].value);
    uint64_t *each = make_room(stage->r, result);
    for (uint32_t i = 0; i < stage->r->cast_size; i++) {
        uint32_t within = ~(uint32_t)(ir_figure_at(&controls, i) >> 8) % JIT_LANES;
        uint32_t source = (i & ~within) | ((uint32_t)ir_figure_at(&lanes, i) & within);
        each[i] = ir_figure_at(&values, source < stage->r->cast_size ? source : i);
    }
}

static void find_result(struct ir_stage *stage, const struct ir_insn *insn, uint32_t index)
{
    struct ir_rehearsal *r = stage->r;
    const struct ir_value *value = insn->dst[index];
    struct ir_figure *result = &stage->figures[value->id];
    if (insn->kind == IR_PHI) {
        copy_figure(r, result, stage->incoming[value->id], NULL);
    } else if (insn->kind == IR_ARGUMENT) {
        copy_figure(r, result, figure_of(stage->caller, stage->call->src[insn->imm].value), NULL);
    } else if (value->likely) {
        copy_figure(r, result, figure_of(stage, value->likely), NULL);
    } else if (insn->kind == IR_ORIGIN) {
        set_all(result, 0);
    } else if (insn->kind == IR_SREG && read_sreg(r, r->cast, insn->imm) != IR_UNKNOWN) {
        uint64_t *each = make_room(r, result);
        for (uint32_t i = 0; i < r->cast_size; i++)
            each[i] = read_sreg(r, &r->cast[i], insn->imm);
    } else if (ir_can_evaluate(insn)) {
        compute(stage, insn, result);
    } else if (ir_is_broadcast(insn) && index == 0) {
        broadcast(stage, insn, result);
    } else {
        make_up(stage, value);
    }
}

static void return_results(struct ir_stage *stage, const struct ir_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++) {
        uint32_t id = stage->call->dst[i]->id;
        if (stage->caller->roles[id])
            copy_figure(stage->r, &stage->caller->figures[id], figure_of(stage, insn->src[i].value),
                        NULL);
    }
    stage->returned = stage->r->history;
}

static void play_function(struct ir_stage *stage);

/* Returns false if it has skipped the call. */
static bool play_call(struct ir_stage *stage, const struct ir_insn *call)
{
    struct ir_rehearsal *r = stage->r;
    struct ir_stage *callee = &r->stages[call->callee->index];
    struct ir_crowd active = r->active;
    if (callee->is_running || r->budget < 0)
        return false;
    callee->caller = stage;
    callee->call = call;
    callee->returned = NULL;
    play_function(callee);
    r->active = active;
    r->history = callee->returned;
    return true;
}

static void play_insn(struct ir_stage *stage, struct ir_insn *insn)
{
    struct ir_rehearsal *r = stage->r;
    r->budget--;
    if (insn->kind == IR_CALL && play_call(stage, insn))
        return;
    if (insn->kind == IR_RESULTS) {
        return_results(stage, insn);
    } else if (r->watches(r, stage->func, insn)) {
        struct ir_figure addresses = figure_of(stage, insn->src[0].value);
        r->budget -= r->cast_size;
        r->perform(r, stage->func, insn, &addresses);
    } else if (!ir_is_pure(insn)) {
        r->perform(r, stage->func, insn, NULL);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (stage->roles[insn->dst[i]->id])
            find_result(stage, insn, i);
}

/* ---- Flow ---- */

static struct ir_history *join(struct arena *arena, struct ir_history *x, struct ir_history *y)
{
    if (!x || !y || x == y)
        return x ? x : y;
    struct ir_history *both = ARENA_NEW(arena, struct ir_history, 1);
    *both = (struct ir_history){.earlier = {x, y}};
    return both;
}

static bool is_empty(const struct ir_crowd *crowd)
{
    uint32_t any = 0;
    for (unsigned i = 0; i < COUNT_OF(crowd->warps); i++)
        any |= crowd->warps[i];
    return !any;
}

static void send(struct ir_stage *stage, const struct ir_bb *from, const struct ir_bb *to,
                 const struct ir_crowd *crowd)
{
    struct ir_rehearsal *r = stage->r;
    struct scene *scene = &stage->scenes[to->id];
    uint32_t left_alone = 0;
    for (unsigned i = 0; i < COUNT_OF(crowd->warps); i++) {
        left_alone |= scene->due.warps[i] & ~crowd->warps[i];
        scene->due.warps[i] |= crowd->warps[i];
    }
    ir_foreach_phi (phi, to)
        if (stage->roles[phi->dst[0]->id])
            copy_figure(r, &stage->incoming[phi->dst[0]->id],
                        figure_of(stage, phi->src[ir_pred_index(to, from)].value),
                        left_alone ? crowd : NULL);
    scene->history = join(r->program->arena, scene->history, r->history);
    scene->is_due = true;
}

/* The active actors for which the block's condition may be `outcome`. */
static struct ir_crowd takers(struct ir_stage *stage, const struct ir_bb *bb, bool outcome)
{
    struct ir_crowd crowd = stage->r->active;
    struct ir_figure cond = figure_of(stage, bb->cond);
    if (!cond.varies)
        return cond.all == !outcome ? (struct ir_crowd){0} : crowd;
    for (uint32_t i = 0; i < stage->r->cast_size; i++)
        crowd.warps[i / JIT_LANES] &= ~((uint32_t)(cond.each[i] == !outcome) << i % JIT_LANES);
    return crowd;
}

/* Two rounds show all that a loop does, unless it steps through addresses. */
static uint32_t rounds_for(const struct ir_stage *stage, const struct ir_bb *header)
{
    ir_foreach_phi (phi, header)
        if (stage->roles[phi->dst[0]->id] == IR_ROLE_ADDRESS)
            return stage->r->most_rounds;
    return 2;
}

/* A loop's last round stands for all the later ones. Everyone then takes its exits, and also an arm
 * that nobody has taken so far. */
static void leave_block(struct ir_stage *stage, const struct ir_bb *bb)
{
    bool is_last_round = bb->loop && stage->scenes[bb->loop->header->id].rounds_left == 0;
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        const struct ir_bb *to = bb->succ[i];
        struct ir_crowd crowd = stage->r->active;
        if (bb->cond)
            crowd = takers(stage, bb, bb->end == IR_BRANCH ? i == 0 : !bb->exit_when);
        bool is_untried = to->pred_count == 1 && !stage->scenes[to->id].was_played;
        if (is_last_round && (!ir_loop_has(bb->loop, to) || (is_untried && is_empty(&crowd))))
            crowd = stage->r->active;
        if (ir_is_header(to) && to->id > bb->id)
            stage->scenes[to->id].rounds_left = rounds_for(stage, to);
        if (!is_empty(&crowd) && (to->id > bb->id || !is_last_round))
            send(stage, bb, to, &crowd);
    }
}

static void play_block(struct ir_stage *stage, const struct ir_bb *bb)
{
    struct ir_rehearsal *r = stage->r;
    struct scene *scene = &stage->scenes[bb->id];
    r->active = scene->due;
    r->history = scene->history;
    bool goes_on = ir_is_header(bb) && r->budget >= 0;
    *scene =
        (struct scene){.was_played = true, .rounds_left = goes_on ? scene->rounds_left - 1 : 0};
    r->budget -= JIT_LANES;
    ir_foreach_insn (insn, bb)
        play_insn(stage, insn);
    leave_block(stage, bb);
}

static void play_function(struct ir_stage *stage)
{
    const struct ir_func *func = stage->func;
    stage->is_running = true;
    stage->scenes[0] =
        (struct scene){.is_due = true, .due = stage->r->active, .history = stage->r->history};
    for (uint32_t id = 0; id < func->bb_count;) {
        const struct ir_bb *bb = func->bbs[id];
        if (stage->scenes[id].is_due)
            play_block(stage, bb);
        bool goes_round =
            bb->loop && bb->loop->latch == bb && stage->scenes[bb->loop->header->id].is_due;
        id = goes_round ? bb->loop->header->id : id + 1;
    }
    stage->is_running = false;
}

static void set_stages(struct ir_rehearsal *r)
{
    struct arena *arena = r->program->arena;
    r->stages = ARENA_NEW(arena, struct ir_stage, r->program->func_count);
    for (uint32_t i = 0; i < r->program->func_count; i++) {
        struct ir_func *func = r->program->funcs[i];
        r->stages[i] = (struct ir_stage){
            .r = r,
            .func = func,
            .roles = r->roles[i],
            .figures = ARENA_NEW(arena, struct ir_figure, func->value_count),
            .incoming = ARENA_NEW(arena, struct ir_figure, func->value_count),
            .scenes = ARENA_NEW(arena, struct scene, func->bb_count),
        };
    }
}

void ir_rehearse(struct ir_rehearsal *r)
{
    if (!r->stages) {
        ir_find_roles(r);
        set_stages(r);
    }
    r->active = (struct ir_crowd){0};
    for (uint32_t i = 0; i < r->cast_size; i++)
        r->active.warps[i / JIT_LANES] |= 1U << i % JIT_LANES;
    r->history = NULL;
    play_function(&r->stages[0]);
}
