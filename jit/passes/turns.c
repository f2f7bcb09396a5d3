/* Makes the warps of a straight kernel take turns at a loop, by making each warp a coroutine.
 *
 * The lowering marks the loop over warps with `warp_loop`, and with the flag `turn` the jumps back
 * to an inner loop's header at which a warp may pause. Such a jump now saves the warp's state and
 * goes on to the next warp, and the loop over warps goes round again until none is paused:
 *
 *     top:     the warp's index; what is cheaper to work out again than to keep
 *              if this is the first round, go to start
 *              if the warp is not paused, go to next; else restore its state and go to header
 *     start:   the warp's code before the loop, the prefix
 *     header:  the loop; a turn saves the state and goes to next
 *     next:    count the warp; after the last, start a new round if any is paused
 *
 * The state is whatever the prefix defines and later code uses. This must run before subexpressions
 * are shared, since the loops over warps and blocks may then use what a warp has computed. */
#include "jit/passes/passes.h"

enum { STATE_AREA = LANE_SCRATCH_AREAS - 1, DEEPEST_LIFT = 8 };

struct turns {
    struct lane_func *func;
    struct lane_insn *mark;
    struct lane_bb *top, *header, *next;
    struct lane_value *paused, *resuming; /* variables: a bit for each warp, and a predicate */
    struct lane_value **state;            /* variables */
    uint32_t state_count;
    /* New instructions go after `previous`. */
    struct lane_bb *bb;
    struct lane_insn *previous;
};

/* ---- Building ---- */

static void move_to(struct turns *t, struct lane_bb *bb, struct lane_insn *before)
{
    t->bb = bb;
    t->previous = NULL;
    for (struct lane_insn *insn = bb->first; insn != before; insn = insn->next)
        t->previous = insn;
}

enum { NO_RESULT = UINT8_MAX };

/* Its sources are x, y and z, as far as they are not NULL. */
static struct lane_insn *add(struct turns *t, enum lane_op op, lane_type type, struct lane_value *x,
                             struct lane_value *y, struct lane_value *z)
{
    struct lane_value *sources[] = {x, y, z};
    struct lane_insn *insn = lane_new_insn(t->func, op, type != NO_RESULT, !!x + !!y + !!z);
    for (unsigned i = 0; i < COUNT_OF(sources) && sources[i]; i++)
        insn->src[i] = sources[i];
    if (insn->dst_count)
        insn->dst->type = type;
    lane_insert(t->bb, t->previous, insn);
    return t->previous = insn;
}

static struct lane_value *word(struct turns *t, uint32_t bits)
{
    return lane_number(t->func, LANE_I32, bits);
}

static struct lane_value *binary(struct turns *t, enum lane_op op, struct lane_value *x,
                                 struct lane_value *y)
{
    return add(t, op, op == LANE_NE ? LANE_I1 : x->type, x, y, NULL)->dst;
}

static struct lane_value *get(struct turns *t, struct lane_value *variable)
{
    return add(t, LANE_GET, variable->type, variable, NULL, NULL)->dst;
}

static void set(struct turns *t, struct lane_value *variable, struct lane_value *x)
{
    add(t, LANE_SET, NO_RESULT, variable, x, NULL);
}

static void branch(struct turns *t, struct lane_value *pred, struct lane_bb *yes,
                   struct lane_bb *no)
{
    add(t, pred ? LANE_BRANCH : LANE_JUMP, NO_RESULT, pred, NULL, NULL);
    t->bb->succ[0] = yes;
    t->bb->succ[1] = no;
}

/* A new block straight after `bb`. */
static struct lane_bb *add_bb_after(struct turns *t, const struct lane_bb *bb)
{
    struct lane_func *func = t->func;
    struct lane_bb *made = lane_new_bb(func);
    lane_place_bb(func, made);
    for (uint32_t id = func->bb_count - 1; id > bb->id + 1; id--)
        (func->bbs[id] = func->bbs[id - 1])->id = id;
    func->bbs[made->id = bb->id + 1] = made;
    return made;
}

static void remove_end(struct turns *t, struct lane_bb *bb)
{
    move_to(t, bb, bb->last);
    lane_remove(t->previous, bb->last);
}

/* ---- The state ---- */

static bool is_in_prefix(const struct turns *t, const struct lane_value *value)
{
    return value->def && value->def->bb->id > t->top->id && value->def->bb->id < t->header->id;
}

static void move_to_top(struct turns *t, struct lane_insn *insn)
{
    move_to(t, insn->bb, insn);
    lane_remove(t->previous, insn);
    move_to(t, t->top, t->mark);
    lane_insert(t->top, t->previous, insn);
}

static bool is_cheap_and_safe(const struct lane_insn *insn)
{
    static const bool cheap[LANE_OP_COUNT] = {
        [LANE_ADD] = true,     [LANE_SUB] = true,   [LANE_MUL] = true,   [LANE_SHL] = true,
        [LANE_AND] = true,     [LANE_OR] = true,    [LANE_LSHR] = true,  [LANE_TRUNC] = true,
        [LANE_ZEXT] = true,    [LANE_SEXT] = true,  [LANE_FIELD] = true, [LANE_WARP] = true,
        [LANE_SCRATCH] = true, [LANE_SPREAD] = true};
    return cheap[insn->op] && lane_is_pure(insn) &&
           (insn->op == LANE_SPREAD || !lane_varies(insn->dst->type));
}

/* Parameters, and indices made of them, are cheaper to work out again than to keep. This moves such
 * a value to where every turn passes, and returns whether it is there. */
static bool lift(struct turns *t, struct lane_value *value, unsigned depth)
{
    if (!is_in_prefix(t, value))
        return true;
    if (depth > DEEPEST_LIFT || !is_cheap_and_safe(value->def))
        return false;
    for (unsigned i = 0; i < value->def->src_count; i++)
        if (!lift(t, value->def->src[i], depth + 1))
            return false;
    move_to_top(t, value->def);
    return true;
}

static void keep(struct turns *t, struct lane_value *variable)
{
    ARENA_PUSH(t->func->program->arena, t->state, t->state_count, variable);
}

/* A resumed warp has not come through the prefix, so later code gets this value from a variable. */
static struct lane_value *variable_for(struct turns *t, struct lane_value *value)
{
    move_to(t, t->top, t->mark);
    struct lane_value *variable = add(t, LANE_VAR, value->type, NULL, NULL, NULL)->dst;
    move_to(t, value->def->bb, value->def->next);
    set(t, variable, value);
    keep(t, variable);
    return variable;
}

static void gather_state(struct turns *t)
{
    struct lane_func *func = t->func;
    struct lane_value **variables =
        ARENA_NEW(func->program->arena, struct lane_value *, func->value_count);
    for (uint32_t id = t->header->id; id <= t->next->id; id++) {
        lane_foreach_insn (insn, func->bbs[id]) {
            for (unsigned i = 0; i < insn->src_count; i++) {
                struct lane_value *value = insn->src[i];
                if (is_in_prefix(t, value) && value->def->op == LANE_VAR) {
                    move_to_top(t, value->def);
                    keep(t, value);
                } else if (!lift(t, value, 0)) {
                    if (!variables[value->id])
                        variables[value->id] = variable_for(t, value);
                    move_to(t, insn->bb, insn);
                    insn->src[i] = get(t, variables[value->id]);
                }
            }
        }
    }
}

/* The constant that the variable has at every turn, or NULL. */
static struct lane_value *constant_at_turns(const struct turns *t,
                                            const struct lane_value *variable)
{
    struct lane_value *common = NULL;
    lane_foreach_bb (bb, t->func) {
        struct lane_value *last = NULL;
        if (!bb->last || !(bb->last->flags & LANE_TURN))
            continue;
        lane_foreach_insn (insn, bb)
            last = insn->op == LANE_SET && insn->src[0] == variable ? insn->src[1] : last;
        if (!last || last->def || (common && common != last))
            return NULL;
        common = last;
    }
    return common;
}

/* The types in which memory can hold a value: a predicate becomes a word. */
static lane_type type_in_memory(lane_type type)
{
    return lane_scalar(type) == LANE_I1 ? LANE_I32 : type;
}

/* The address of this warp's item in an array that starts at `offset`. */
static struct lane_value *place_of(struct turns *t, uint32_t offset, lane_type type)
{
    struct lane_insn *area = add(t, LANE_SCRATCH, LANE_I64, NULL, NULL, NULL);
    area->imm = STATE_AREA;
    struct lane_value *own = binary(t, LANE_MUL, t->mark->src[0], word(t, lane_bytes(type)));
    own = binary(t, LANE_ADD, area->dst, add(t, LANE_ZEXT, LANE_I64, own, NULL, NULL)->dst);
    return binary(t, LANE_ADD, own, lane_number(t->func, LANE_I64, offset));
}

static void save(struct turns *t, struct lane_value *variable, uint32_t offset)
{
    struct lane_value *x = get(t, variable);
    if (x->type == LANE_I1)
        x = add(t, LANE_PICK, LANE_I32, x, word(t, 1), word(t, 0))->dst;
    else if (lane_scalar(x->type) == LANE_I1)
        x = add(t, LANE_BALLOT, LANE_I32, x, NULL, NULL)->dst;
    struct lane_value *place = place_of(t, offset, x->type);
    if (lane_varies(x->type))
        add(t, LANE_STORE_RUNS, NO_RESULT, word(t, UINT32_MAX), place, x)->imm =
            lane_bits(x->type) / 8;
    else
        add(t, LANE_STORE, NO_RESULT, place, x, NULL);
}

static void restore(struct turns *t, struct lane_value *variable, uint32_t offset)
{
    lane_type type = type_in_memory(variable->type);
    struct lane_value *place = place_of(t, offset, type);
    struct lane_insn *load = lane_varies(type)
                                 ? add(t, LANE_LOAD_RUNS, type, word(t, UINT32_MAX), place, NULL)
                                 : add(t, LANE_LOAD, type, place, NULL, NULL);
    load->imm = lane_varies(type) ? lane_bits(type) / 8 : 0;
    struct lane_value *x = load->dst;
    if (variable->type == LANE_I1)
        x = binary(t, LANE_NE, x, word(t, 0));
    else if (lane_scalar(variable->type) == LANE_I1)
        x = add(t, LANE_UNBALLOT, variable->type, x, NULL, NULL)->dst;
    set(t, variable, x);
}

static void carry_over(struct turns *t, struct lane_value *variable, struct lane_bb *pause,
                       struct lane_bb *resume)
{
    struct lane_value *constant = constant_at_turns(t, variable);
    uint32_t *used = &t->func->scratch_bytes[STATE_AREA];
    uint32_t bytes = (uint32_t)t->mark->imm * lane_bytes(type_in_memory(variable->type));
    move_to(t, resume, NULL);
    if (constant) {
        set(t, variable, constant);
        return;
    }
    restore(t, variable, *used);
    move_to(t, pause, NULL);
    save(t, variable, *used);
    *used += (bytes + LANE_ALIGNMENT - 1) & -(uint32_t)LANE_ALIGNMENT;
}

/* ---- The rounds ---- */

static struct lane_value *own_bit(struct turns *t)
{
    return binary(t, LANE_SHL, word(t, 1), t->mark->src[0]);
}

static void add_rounds(struct turns *t)
{
    move_to(t, t->func->bbs[t->top->id - 1], t->func->bbs[t->top->id - 1]->last);
    t->paused = add(t, LANE_VAR, LANE_I32, NULL, NULL, NULL)->dst;
    t->resuming = add(t, LANE_VAR, LANE_I1, NULL, NULL, NULL)->dst;
    set(t, t->paused, word(t, 0));
    set(t, t->resuming, lane_number(t->func, LANE_I1, 0));

    struct lane_bb *after = t->next->succ[1];
    move_to(t, t->next->succ[1] = add_bb_after(t, t->next), NULL);
    struct lane_value *again = binary(t, LANE_NE, get(t, t->paused), word(t, 0));
    set(t, t->resuming, again);
    set(t, t->mark->src[0]->def->src[0], word(t, 0));
    branch(t, again, t->top, after);
}

static void add_pause_and_resume(struct turns *t)
{
    struct lane_bb *start = t->top->succ[0];
    struct lane_bb *test = add_bb_after(t, t->top);
    struct lane_bb *resume = add_bb_after(t, test);
    struct lane_bb *pause = add_bb_after(t, t->func->bbs[t->next->id - 1]);
    for (uint32_t i = 0; i < t->state_count; i++)
        carry_over(t, t->state[i], pause, resume);

    remove_end(t, t->top);
    branch(t, get(t, t->resuming), test, start);
    move_to(t, test, NULL);
    struct lane_value *paused = get(t, t->paused);
    struct lane_value *own = binary(t, LANE_AND, paused, own_bit(t));
    set(t, t->paused, binary(t, LANE_XOR, paused, own));
    branch(t, binary(t, LANE_NE, own, word(t, 0)), resume, t->next);
    t->previous->flags = LANE_USUAL;
    move_to(t, resume, NULL);
    branch(t, NULL, t->header, NULL);

    move_to(t, pause, NULL);
    paused = get(t, t->paused);
    set(t, t->paused, binary(t, LANE_OR, paused, own_bit(t)));
    branch(t, NULL, t->next, NULL);
    lane_foreach_bb (bb, t->func) {
        if (bb->last->flags & LANE_TURN) {
            bb->last->flags = 0;
            bb->succ[0] = pause;
        }
    }
}

/* Makes the block that counts the warps do nothing else: the warp's own code may end in it. */
static void split_off_counting(struct turns *t)
{
    struct lane_bb *whole = t->next;
    struct lane_insn *first = whole->last->src[0]->def->src[0]->def;
    move_to(t, whole, first);
    t->next = add_bb_after(t, whole);
    *t->next =
        (struct lane_bb){t->next->id, false, first, whole->last, {whole->succ[0], whole->succ[1]}};
    lane_foreach_insn (insn, t->next)
        insn->bb = t->next;
    *(t->previous ? &t->previous->next : &whole->first) = NULL;
    branch(t, NULL, t->next, NULL);
}

/* Returns false if there is no turn, or if the warp has a value that memory cannot hold. */
static bool find_loops(struct turns *t)
{
    lane_foreach_bb (bb, t->func) {
        lane_foreach_insn (insn, bb) {
            if (insn->op == LANE_WARP_LOOP)
                t->top = (t->mark = insn)->bb;
            if (insn->dst_count && lane_bits(insn->dst->type) > 64)
                return false;
        }
        if (bb->last->flags & LANE_TURN)
            t->header = bb->succ[0];
        if (t->top && lane_succ_count(bb) == 2 && bb->succ[0] == t->top)
            t->next = bb;
    }
    return t->top && t->header && t->next;
}

void lane_take_turns(struct lane_func *func)
{
    struct turns t = {.func = func};
    if (!find_loops(&t))
        return;
    lane_remove_dead(func);
    split_off_counting(&t);
    gather_state(&t);
    add_rounds(&t);
    add_pause_and_resume(&t);
}
