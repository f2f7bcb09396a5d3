#include "jit/passes/edit.h"

#include <string.h>

void lane_move_up_to(struct lane_cursor *at, const struct lane_insn *insn)
{
    for (struct lane_insn *next;
         (next = at->previous ? at->previous->next : at->bb->first) != insn;)
        at->previous = next;
}

struct lane_insn *lane_put(struct lane_cursor *at, struct lane_insn *insn)
{
    lane_insert(at->bb, at->previous, insn);
    return at->previous = insn;
}

static struct lane_insn *add(struct lane_cursor *at, enum lane_op op, unsigned results,
                             struct lane_value *const sources[3])
{
    unsigned count = !!sources[0] + !!sources[1] + !!sources[2];
    struct lane_insn *insn = lane_new_insn(at->func, op, results, count);
    for (unsigned i = 0; i < count; i++)
        insn->src[i] = sources[i];
    return lane_put(at, insn);
}

struct lane_insn *lane_add_effect(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                                  struct lane_value *y, struct lane_value *z)
{
    return add(at, op, 0, (struct lane_value *[]){x, y, z});
}

struct lane_value *lane_add(struct lane_cursor *at, enum lane_op op, lane_type type,
                            struct lane_value *x, struct lane_value *y, struct lane_value *z)
{
    struct lane_value *result = add(at, op, 1, (struct lane_value *[]){x, y, z})->dst;
    result->type = type;
    return result;
}

struct lane_insn *lane_copy(struct lane_func *func, const struct lane_insn *model)
{
    struct lane_insn *insn = lane_new_insn(func, model->op, model->dst_count, model->src_count);
    insn->flags = model->flags;
    insn->place = model->place;
    insn->imm = model->imm;
    insn->name = model->name;
    for (unsigned i = 0; i < model->dst_count; i++)
        insn->dst[i].type = model->dst[i].type;
    for (unsigned i = 0; i < model->src_count; i++)
        insn->src[i] = model->src[i];
    return insn;
}

struct lane_value *lane_binary(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                               struct lane_value *y)
{
    bool compares = lane_ops[op].signature[0] == 'p';
    return lane_add(at, op, compares ? LANE_I1 | (x->type & LANE_VARYING) : x->type, x, y, NULL);
}

struct lane_value *lane_with_number(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                                    uint64_t bits)
{
    return lane_binary(at, op, x, lane_number(at->func, x->type, bits));
}

struct lane_value *lane_variable(struct lane_cursor *at, lane_type type)
{
    return lane_add(at, LANE_VAR, type, NULL, NULL, NULL);
}

struct lane_value *lane_get(struct lane_cursor *at, struct lane_value *variable)
{
    return lane_add(at, LANE_GET, variable->type, variable, NULL, NULL);
}

void lane_set(struct lane_cursor *at, struct lane_value *variable, struct lane_value *x)
{
    lane_add_effect(at, LANE_SET, variable, x, NULL);
}

struct lane_value *lane_field(struct lane_cursor *at, unsigned flags, size_t offset, lane_type type)
{
    struct lane_value *field = lane_add(at, LANE_FIELD, type, NULL, NULL, NULL);
    field->def->flags = flags;
    field->def->imm = (int64_t)offset;
    return field;
}

void lane_set_field(struct lane_cursor *at, unsigned flags, size_t offset, struct lane_value *x)
{
    struct lane_insn *insn = lane_add_effect(at, LANE_SET_FIELD, x, NULL, NULL);
    insn->flags = flags;
    insn->imm = (int64_t)offset;
}

void lane_branch(struct lane_cursor *at, struct lane_value *pred, struct lane_bb *yes,
                 struct lane_bb *no)
{
    lane_add_effect(at, pred ? LANE_BRANCH : LANE_JUMP, pred, NULL, NULL);
    at->bb->succ[0] = yes;
    at->bb->succ[1] = no;
}

struct lane_bb *lane_split(struct lane_cursor *at)
{
    struct lane_bb *rest = lane_new_bb(at->func);
    struct lane_insn **link = at->previous ? &at->previous->next : &at->bb->first;
    rest->first = *link;
    rest->last = at->bb->last;
    memcpy((void *)rest->succ, (void *)at->bb->succ, sizeof rest->succ);
    lane_foreach_insn (insn, rest)
        insn->bb = rest;
    *link = NULL;
    lane_branch(at, NULL, rest, NULL);
    return rest;
}
