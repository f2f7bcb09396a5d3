/* Basic blocks, jumps and variables, and the branches that jit/lower/builder.h declares. */
#include "jit/lower/emitter.h"

struct lane_bb *bld_new_bb(struct builder *b)
{
    return lane_new_bb(b->func);
}

void bld_enter(struct builder *b, struct lane_bb *bb)
{
    if (bb->id == UINT32_MAX)
        lane_place_bb(b->func, bb);
    b->bb = bb;
    b->previous = bb->last;
}

void bld_jump(struct builder *b, struct lane_bb *to, unsigned flags)
{
    bld_insn(b, LANE_JUMP, 0, NULL, 0)->flags = flags;
    b->bb->succ[0] = to;
}

void bld_branch(struct builder *b, struct val pred, struct lane_bb *yes, struct lane_bb *no,
                unsigned odds)
{
    if (bld_is_known(pred)) {
        bld_jump(b, lane_equals(pred.ref, 1) ? yes : no, 0);
        return;
    }
    bld_insn(b, LANE_BRANCH, 0, &pred, 1)->flags = odds;
    b->bb->succ[0] = yes;
    b->bb->succ[1] = no;
}

/* ---- Variables ---- */

struct val bld_variable(struct builder *b, enum ptx_type type, bool varying)
{
    return bld_make(b, LANE_VAR, type, varying, 0, NULL, 0);
}

struct val bld_get(struct builder *b, struct val variable)
{
    return bld_make(b, LANE_GET, variable.type, bld_is_varying(variable), 0, &variable, 1);
}

void bld_set(struct builder *b, struct val variable, struct val x)
{
    x = bld_as(b, variable.type, bld_is_varying(variable) ? bld_splat(b, x) : x);
    bld_insn(b, LANE_SET, 0, BLD_VALUES(variable, x));
}

/* ---- Branches that meet again ---- */

static struct bld_branch begin(struct builder *b, struct val pred, struct lane_bb *other,
                               unsigned odds)
{
    struct bld_branch branch = {b->bb, other, bld_new_bb(b), b->previous, NULL};
    struct lane_bb *first = bld_new_bb(b);
    bld_branch(b, pred, first, other ? other : branch.join, odds);
    bld_enter(b, first);
    return branch;
}

/* Declares a variable for each value, before the branch, and gives it its start if there is one. */
static void declare(struct builder *b, struct bld_branch *branch, const struct val *values,
                    const struct val *starts, unsigned count)
{
    struct lane_bb *current = b->bb;
    branch->variables = ARENA_NEW(b->arena, struct val, count);
    b->bb = branch->from;
    b->previous = branch->before;
    for (unsigned i = 0; i < count; i++) {
        bool varying = bld_is_varying(values[i]) || (starts && bld_is_varying(starts[i]));
        branch->variables[i] = bld_variable(b, values[i].type, varying);
        if (starts)
            bld_set(b, branch->variables[i], starts[i]);
    }
    bld_enter(b, current);
}

static void leave_arm(struct builder *b, struct bld_branch *branch, struct val *values,
                      unsigned count)
{
    struct lane_bb *next = branch->other ? branch->other : branch->join;
    for (unsigned i = 0; i < count; i++)
        bld_set(b, branch->variables[i], values[i]);
    bld_jump(b, branch->join, 0);
    bld_enter(b, next);
    for (unsigned i = 0; next == branch->join && i < count; i++)
        values[i] = bld_get(b, branch->variables[i]);
    branch->other = NULL;
}

struct bld_branch bld_if(struct builder *b, struct val pred, bool rare)
{
    return begin(b, pred, NULL, rare ? LANE_RARE : 0);
}

void bld_end_if(struct builder *b, struct bld_branch branch, struct val *values,
                const struct val *otherwise, unsigned count)
{
    declare(b, &branch, values, otherwise, count);
    leave_arm(b, &branch, values, count);
}

struct bld_branch bld_fork(struct builder *b, struct val pred, unsigned odds)
{
    return begin(b, pred, bld_new_bb(b), odds);
}

void bld_end_arm(struct builder *b, struct bld_branch *branch, struct val *values, unsigned count)
{
    if (branch->other)
        declare(b, branch, values, NULL, count);
    leave_arm(b, branch, values, count);
}
