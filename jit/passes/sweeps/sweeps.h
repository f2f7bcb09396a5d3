/* Turns the code of one warp into code that runs whole blocks, with no switch of stacks.
 *
 * This is loop fission at barriers, as MCUDA and PoCL do it for single threads. A *sweep* is a
 * stretch of code that each warp of a block runs before any goes on. What lies between two barriers
 * is an *interval*, which is one sweep unless it has a loop at which the warps take turns. The
 * branches between intervals, and the *common* values that they need, run once for the block:
 *
 *     for (s = 128; s > 0; s /= 2) {          for (s = 128; s > 0; s /= 2)
 *         if (tid < s)                            for (warp = 0; warp < 8 && 32 * warp < s; warp++)
 *             x[tid] += x[tid + s];                   x[tid] += x[tid + s], where tid < s
 *         barrier;
 *     }
 *
 * A kernel keeps its barriers, and so runs in the ring, if a branch around one is not known to be
 * the same in all warps. One without barriers is a single interval, which always succeeds. */
#ifndef HOSTWARP_JIT_PASSES_SWEEPS_SWEEPS_H
#define HOSTWARP_JIT_PASSES_SWEEPS_SWEEPS_H

#include "jit/passes/edit.h"

#include <stddef.h>

/* The sources of the instruction `warps`. */
enum { WARPS_FIRST, WARPS_END, WARPS_MOST, WARPS_BLOCKS, WARPS_LOCAL_BYTES };

struct interval {
    struct sweep *first, *end;
    /* If it has two ways on, the block that ends in the branch between them. */
    struct lane_bb *decider;
    struct lane_bb *target; /* or else its one way on, which may be the function's end */
    bool loses_warps;       /* some may exit, while others go on to another interval */
    struct lane_bb *head;   /* a new block, for its common instructions */
};

/* It takes the positions from `first` to before `end`, and is entered only at the first. */
struct sweep {
    uint32_t first, end;
    struct interval *interval;
    bool takes_turns;    /* a jump with the flag `turn` leads back to its start */
    struct lane_bb *top; /* a new block, which each warp runs first */
};

/* The first basic block is the prologue, which runs once for a call. The last one only returns.
 * Neither is in a sweep. */
struct plan {
    struct lane_func *func;
    const struct lane_insn *mark; /* the instruction `warps` */
    uint32_t most_warps;
    struct interval *intervals;
    struct sweep *sweeps, **sweep_at; /* by position */
    uint32_t interval_count, sweep_count;
    /* By id, for the first `value_count` values. */
    bool *is_own;    /* it may differ between the warps of a block */
    bool *is_common; /* it is to be worked out once for them all */
    uint32_t value_count;
};

/* cuts.c: gives the function the basic blocks that the rest needs, and sets `is_own`. */
void sweeps_prepare(struct plan *plan);
/* plan.c: returns false if the barriers have to stay. It changes no instruction. */
bool sweeps_plan(struct plan *plan);
/* hoist.c: moves the common instructions to the intervals' heads, and gives each sweep its own copy
 * of what is cheaper to work out again than to keep. */
void sweeps_hoist(struct plan *plan);
/* state.c: keeps in memory whatever else passes from one sweep to another. */
void sweeps_keep_state(struct plan *plan);
/* bounds.c: a branch of the sweep whose edge `*side` a warp takes only if neither it nor any later
 * warp has anything to do there, or NULL. */
struct lane_bb *sweeps_find_bound(const struct plan *plan, const struct sweep *sweep,
                                  unsigned *side);
/* loops.c: adds the loops over warps and blocks. */
void sweeps_add_loops(struct plan *plan);

static inline struct lane_bb *sweeps_finish(const struct plan *plan)
{
    return plan->func->bbs[plan->func->bb_count - 1];
}

static inline bool sweeps_switched_off(const struct plan *plan, enum debug_flag flag)
{
    return plan->func->program->debug >> flag & 1;
}

static inline bool sweeps_is_common(const struct plan *plan, const struct lane_value *value)
{
    return !value->def || value->def->bb->id == 0 ||
           (value->id < plan->value_count && plan->is_common[value->id]);
}

static inline bool lane_is_field(const struct lane_insn *insn, unsigned structure, size_t offset)
{
    return (insn->op == LANE_FIELD || insn->op == LANE_SET_FIELD) && (insn->flags & structure) &&
           insn->imm == (int64_t)offset;
}
#define IS_WARP_FIELD(insn, name) lane_is_field(insn, LANE_OF_WARP, offsetof(struct jit_warp, name))

/* Whether a warp leaves a trace by running it, once its state is in memory. */
static inline bool sweeps_has_effect(const struct lane_insn *insn)
{
    if (insn->op == LANE_SET || insn->op == LANE_SWITCH_WARP)
        return false;
    return (insn->flags & LANE_ORDERED) ||
           !(lane_ops[insn->op].traits & (LANE_IS_PURE | LANE_IS_READS | LANE_IS_ENDS));
}

/* A barrier is the last thing before a jump. */
static inline bool sweeps_ends_in_barrier(const struct lane_bb *bb)
{
    lane_foreach_insn (insn, bb)
        if (insn->op == LANE_SWITCH_WARP)
            return true;
    return false;
}

#endif
