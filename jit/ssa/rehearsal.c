/* Actors move through a function as lanes do: blocks run in order of position, each for the actors
 * that are bound for it. */
#include "jit/ssa/rehearsal.h"

#include <string.h>

#include "jit/ssa/races.h"

/* What is known of one block. */
struct scene {
    bool is_due, was_played;
    struct ssa_crowd due;
    struct ssa_history *history;
    uint32_t rounds_left; /* of a header */
};

/* The same for one function. */
struct ssa_stage {
    struct ssa_rehearsal *r;
    struct ssa_func *func;
    const uint8_t *roles;
    struct ssa_figure *figures, *incoming; /* by value; edges leave a phi's next figure apart */
    struct scene *scenes;
    bool is_running;
    struct ssa_stage *caller;
    const struct ssa_insn *call;
    struct ssa_history *returned;
};

/* ---- Figures ---- */

static struct ssa_figure figure_of(const struct ssa_stage *stage, const struct ssa_value *value)
{
    return value->def ? stage->figures[value->id] : (struct ssa_figure){.all = value->bits};
}

static void set_all(struct ssa_figure *figure, uint64_t bits)
{
    figure->varies = false;
    figure->all = bits;
}

/* Returns where to write what each actor has. */
static uint64_t *make_room(struct ssa_rehearsal *r, struct ssa_figure *figure)
{
    if (!figure->each)
        figure->each = ARENA_NEW(r->program->arena, uint64_t, r->cast_size);
    figure->varies = true;
    r->budget -= r->cast_size;
    return figure->each;
}

/* Copies it for the actors of `crowd`, or for all if that is NULL. */
static void copy_figure(struct ssa_rehearsal *r, struct ssa_figure *to, struct ssa_figure from,
                        const struct ssa_crowd *crowd)
{
    if (!from.varies && (!crowd || (!to->varies && to->all == from.all))) {
        set_all(to, from.all);
        return;
    }
    struct ssa_figure old = *to;
    uint64_t *each = make_room(r, to);
    if (!crowd)
        memcpy(each, from.each, r->cast_size * sizeof *each);
    for (uint32_t i = 0; crowd && i < r->cast_size; i++)
        each[i] = ssa_figure_at(ssa_crowd_has(crowd, i) ? &from : &old, i);
}

/* ---- Inputs ---- */

static uint64_t uniform_sample(struct ssa_rehearsal *r, const struct ssa_value *value)
{
    const struct ssa_insn *insn = value->def;
    bool is_named = insn->kind == SSA_PARAM || insn->kind == SSA_SREG;
    uint64_t key = is_named ? insn->imm << 8 | insn->kind : (uintptr_t)value;
    uint32_t index = 0;
    while (index < r->input_count && r->inputs[index] != key)
        index++;
    if (index == r->input_count && index < SSA_COUNTED_INPUTS)
        r->inputs[r->input_count++] = key;
    return index + 1 == r->small_input ? 1 : r->sample;
}

/* Data that differs between lanes is taken to be small and alike in all warps. As an index it then
 * stays inside its array, and inside any part of that which a warp has to itself. */
static uint64_t lane_sample(uint32_t actor)
{
    return (actor + 1) % 8;
}

static void make_up(struct ssa_stage *stage, const struct ssa_value *value)
{
    struct ssa_rehearsal *r = stage->r;
    struct ssa_figure *figure = &stage->figures[value->id];
    enum ssa_role role = stage->roles[value->id];
    uint64_t offset = 0;
    bool is_bound = role == SSA_ROLE_BOUND && r->grid_size && ssa_reads_param(value->def, &offset);
    if (role != SSA_ROLE_ADDRESS && !is_bound) {
        set_all(figure, SSA_UNKNOWN);
    } else if (ssa_is_uniform(value)) {
        set_all(figure, ssa_low_bits(uniform_sample(r, value), ssa_bits(value)));
    } else {
        uint64_t *each = make_room(r, figure);
        for (uint32_t i = 0; i < r->cast_size; i++)
            each[i] = ssa_low_bits(lane_sample(i), ssa_bits(value));
    }
}

static uint64_t read_sreg(const struct ssa_rehearsal *r, const struct ssa_actor *actor,
                          enum ptx_sreg sreg)
{
    const uint32_t *size = ssa_block_dim(r->program);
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
        return r->grid_size ? actor->block[sreg - SREG_CTAID_X] : SSA_UNKNOWN;
    case SREG_NCTAID_X:
    case SREG_NCTAID_Y:
    case SREG_NCTAID_Z:
        return r->grid_size ? r->grid_size : SSA_UNKNOWN;
    default:
        return SSA_UNKNOWN;
    }
}

/* ---- Instructions ---- */

static void compute(struct ssa_stage *stage, const struct ssa_insn *insn, struct ssa_figure *result)
{
    struct ssa_figure sources[SSA_MOST_EVALUATED_SOURCES];
    bool varies = false;
    bool is_unknown = false;
    for (uint32_t k = 0; k < insn->src_count; k++) {
        sources[k] = figure_of(stage, insn->src[k].value);
        varies |= sources[k].varies;
        is_unknown |= !sources[k].varies && sources[k].all == SSA_UNKNOWN;
    }
    if (is_unknown && !ssa_is_op(insn, OP_AND) && !ssa_is_op(insn, OP_OR)) {
        set_all(result, SSA_UNKNOWN);
    } else if (varies) {
        ssa_evaluate(insn, sources, make_room(stage->r, result), stage->r->cast_size);
    } else {
        result->varies = false;
        ssa_evaluate(insn, sources, &result->all, 1);
    }
}

static void broadcast(struct ssa_stage *stage, const struct ssa_insn *insn,
                      struct ssa_figure *result)
{
    struct ssa_figure values = figure_of(stage, insn->src[0].value);
    struct ssa_figure lanes = figure_of(stage, insn->src[1].value);
    struct ssa_figure controls = figure_of(stage, insn->src[2].value);
    uint64_t *each = make_room(stage->r, result);
    for (uint32_t i = 0; i < stage->r->cast_size; i++) {
        uint32_t within = ~(uint32_t)(ssa_figure_at(&controls, i) >> 8) % JIT_LANES;
        uint32_t source = (i & ~within) | ((uint32_t)ssa_figure_at(&lanes, i) & within);
        each[i] = ssa_figure_at(&values, source < stage->r->cast_size ? source : i);
    }
}

static void find_result(struct ssa_stage *stage, const struct ssa_insn *insn, uint32_t index)
{
    struct ssa_rehearsal *r = stage->r;
    const struct ssa_value *value = insn->dst[index];
    struct ssa_figure *result = &stage->figures[value->id];
    if (insn->kind == SSA_PHI) {
        copy_figure(r, result, stage->incoming[value->id], NULL);
    } else if (insn->kind == SSA_ARGUMENT) {
        copy_figure(r, result, figure_of(stage->caller, stage->call->src[insn->imm].value), NULL);
    } else if (value->likely) {
        copy_figure(r, result, figure_of(stage, value->likely), NULL);
    } else if (insn->kind == SSA_ORIGIN) {
        set_all(result, 0);
    } else if (insn->kind == SSA_SREG && read_sreg(r, r->cast, insn->imm) != SSA_UNKNOWN) {
        uint64_t *each = make_room(r, result);
        for (uint32_t i = 0; i < r->cast_size; i++)
            each[i] = read_sreg(r, &r->cast[i], insn->imm);
    } else if (ssa_can_evaluate(insn)) {
        compute(stage, insn, result);
    } else if (ssa_is_broadcast(insn) && index == 0) {
        broadcast(stage, insn, result);
    } else {
        make_up(stage, value);
    }
}

static void return_results(struct ssa_stage *stage, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++) {
        uint32_t id = stage->call->dst[i]->id;
        if (stage->caller->roles[id])
            copy_figure(stage->r, &stage->caller->figures[id], figure_of(stage, insn->src[i].value),
                        NULL);
    }
    stage->returned = stage->r->history;
}

static void play_function(struct ssa_stage *stage);

/* Returns false if it has skipped the call. */
static bool play_call(struct ssa_stage *stage, const struct ssa_insn *call)
{
    struct ssa_rehearsal *r = stage->r;
    struct ssa_stage *callee = &r->stages[call->callee->index];
    struct ssa_crowd active = r->active;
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

static void play_insn(struct ssa_stage *stage, struct ssa_insn *insn)
{
    struct ssa_rehearsal *r = stage->r;
    r->budget--;
    if (insn->kind == SSA_CALL && play_call(stage, insn))
        return;
    if (insn->kind == SSA_RESULTS) {
        return_results(stage, insn);
    } else if (r->watches(r, stage->func, insn)) {
        struct ssa_figure addresses = figure_of(stage, insn->src[0].value);
        r->budget -= r->cast_size;
        r->perform(r, stage->func, insn, &addresses);
    } else if (!ssa_is_pure(insn)) {
        r->perform(r, stage->func, insn, NULL);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (stage->roles[insn->dst[i]->id])
            find_result(stage, insn, i);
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

static bool is_empty(const struct ssa_crowd *crowd)
{
    uint32_t any = 0;
    for (unsigned i = 0; i < COUNT_OF(crowd->warps); i++)
        any |= crowd->warps[i];
    return !any;
}

static void send(struct ssa_stage *stage, const struct ssa_bb *from, const struct ssa_bb *to,
                 const struct ssa_crowd *crowd)
{
    struct ssa_rehearsal *r = stage->r;
    struct scene *scene = &stage->scenes[to->id];
    uint32_t left_alone = 0;
    for (unsigned i = 0; i < COUNT_OF(crowd->warps); i++) {
        left_alone |= scene->due.warps[i] & ~crowd->warps[i];
        scene->due.warps[i] |= crowd->warps[i];
    }
    ssa_foreach_phi (phi, to)
        if (stage->roles[phi->dst[0]->id])
            copy_figure(r, &stage->incoming[phi->dst[0]->id],
                        figure_of(stage, phi->src[ssa_pred_index(to, from)].value),
                        left_alone ? crowd : NULL);
    scene->history = join(r->program->arena, scene->history, r->history);
    scene->is_due = true;
}

/* The active actors for which the block's condition may be `outcome`. */
static struct ssa_crowd takers(struct ssa_stage *stage, const struct ssa_bb *bb, bool outcome)
{
    struct ssa_crowd crowd = stage->r->active;
    struct ssa_figure cond = figure_of(stage, bb->cond);
    if (!cond.varies)
        return cond.all == !outcome ? (struct ssa_crowd){0} : crowd;
    for (uint32_t i = 0; i < stage->r->cast_size; i++)
        crowd.warps[i / JIT_LANES] &= ~((uint32_t)(cond.each[i] == !outcome) << i % JIT_LANES);
    return crowd;
}

/* Two rounds show all that a loop does, unless it steps through addresses. */
static uint32_t rounds_for(const struct ssa_stage *stage, const struct ssa_bb *header)
{
    ssa_foreach_phi (phi, header)
        if (stage->roles[phi->dst[0]->id] == SSA_ROLE_ADDRESS)
            return stage->r->most_rounds;
    return 2;
}

/* A loop's last round stands for all the later ones. Everyone then takes its exits, and also an arm
 * that nobody has taken so far. */
static void leave_block(struct ssa_stage *stage, const struct ssa_bb *bb)
{
    bool is_last_round = bb->loop && stage->scenes[bb->loop->header->id].rounds_left == 0;
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        const struct ssa_bb *to = bb->succ[i];
        struct ssa_crowd crowd = stage->r->active;
        if (bb->cond)
            crowd = takers(stage, bb, bb->end == SSA_BRANCH ? i == 0 : !bb->exit_when);
        bool is_untried = to->pred_count == 1 && !stage->scenes[to->id].was_played;
        if (is_last_round && (!ssa_loop_has(bb->loop, to) || (is_untried && is_empty(&crowd))))
            crowd = stage->r->active;
        if (ssa_is_header(to) && to->id > bb->id)
            stage->scenes[to->id].rounds_left = rounds_for(stage, to);
        if (!is_empty(&crowd) && (to->id > bb->id || !is_last_round))
            send(stage, bb, to, &crowd);
    }
}

static void play_block(struct ssa_stage *stage, const struct ssa_bb *bb)
{
    struct ssa_rehearsal *r = stage->r;
    struct scene *scene = &stage->scenes[bb->id];
    r->active = scene->due;
    r->history = scene->history;
    bool goes_on = ssa_is_header(bb) && r->budget >= 0;
    *scene =
        (struct scene){.was_played = true, .rounds_left = goes_on ? scene->rounds_left - 1 : 0};
    r->budget -= JIT_LANES;
    ssa_foreach_insn (insn, bb)
        play_insn(stage, insn);
    leave_block(stage, bb);
}

static void play_function(struct ssa_stage *stage)
{
    const struct ssa_func *func = stage->func;
    stage->is_running = true;
    stage->scenes[0] =
        (struct scene){.is_due = true, .due = stage->r->active, .history = stage->r->history};
    for (uint32_t id = 0; id < func->bb_count;) {
        const struct ssa_bb *bb = func->bbs[id];
        if (stage->scenes[id].is_due)
            play_block(stage, bb);
        bool goes_round =
            bb->loop && bb->loop->latch == bb && stage->scenes[bb->loop->header->id].is_due;
        id = goes_round ? bb->loop->header->id : id + 1;
    }
    stage->is_running = false;
}

static void set_stages(struct ssa_rehearsal *r)
{
    struct arena *arena = r->program->arena;
    r->stages = ARENA_NEW(arena, struct ssa_stage, r->program->func_count);
    for (uint32_t i = 0; i < r->program->func_count; i++) {
        struct ssa_func *func = r->program->funcs[i];
        r->stages[i] = (struct ssa_stage){
            .r = r,
            .func = func,
            .roles = r->roles[i],
            .figures = ARENA_NEW(arena, struct ssa_figure, func->value_count),
            .incoming = ARENA_NEW(arena, struct ssa_figure, func->value_count),
            .scenes = ARENA_NEW(arena, struct scene, func->bb_count),
        };
    }
}

void ssa_rehearse(struct ssa_rehearsal *r)
{
    if (!r->stages) {
        ssa_find_roles(r);
        set_stages(r);
    }
    r->active = (struct ssa_crowd){0};
    for (uint32_t i = 0; i < r->cast_size; i++)
        r->active.warps[i / JIT_LANES] |= 1U << i % JIT_LANES;
    r->history = NULL;
    play_function(&r->stages[0]);
}
