/* What the passes change a function with. */
#ifndef HOSTWARP_JIT_PASSES_EDIT_H
#define HOSTWARP_JIT_PASSES_EDIT_H

#include "jit/lanes/lanes.h"

/* New instructions go after `previous`, or first if that is NULL. */
struct lane_cursor {
    struct lane_func *func;
    struct lane_bb *bb;
    struct lane_insn *previous;
};

static inline struct lane_cursor lane_at_end(struct lane_func *func, struct lane_bb *bb)
{
    return (struct lane_cursor){func, bb, bb->last};
}

/* Visits a block's instructions with the cursor before each. The body may add instructions at the
 * cursor, and may take out the one in hand with lane_remove. */
#define lane_walk(insn, at)                                        \
    for (struct lane_insn * (insn) = (at).bb->first, *insn##_next; \
         (insn) && (insn##_next = (insn)->next, true);             \
         lane_move_up_to(&(at), insn##_next), (insn) = insn##_next)
void lane_move_up_to(struct lane_cursor *at, const struct lane_insn *insn);

/* Adds an instruction that is in no block. */
struct lane_insn *lane_put(struct lane_cursor *at, struct lane_insn *insn);
/* These two take as their sources x, y and z, as far as those are not NULL. */
struct lane_insn *lane_add_effect(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                                  struct lane_value *y, struct lane_value *z);
struct lane_value *lane_add(struct lane_cursor *at, enum lane_op op, lane_type type,
                            struct lane_value *x, struct lane_value *y, struct lane_value *z);
/* An instruction like `model`, with the same sources. It is in no block yet. */
struct lane_insn *lane_copy(struct lane_func *func, const struct lane_insn *model);

/* The result has the type of x, or is a predicate if `op` compares. */
struct lane_value *lane_binary(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                               struct lane_value *y);
struct lane_value *lane_with_number(struct lane_cursor *at, enum lane_op op, struct lane_value *x,
                                    uint64_t bits);
struct lane_value *lane_variable(struct lane_cursor *at, lane_type type);
struct lane_value *lane_get(struct lane_cursor *at, struct lane_value *variable);
void lane_set(struct lane_cursor *at, struct lane_value *variable, struct lane_value *x);
/* `flags` names the structure. */
struct lane_value *lane_field(struct lane_cursor *at, unsigned flags, size_t offset,
                              lane_type type);
void lane_set_field(struct lane_cursor *at, unsigned flags, size_t offset, struct lane_value *x);
/* Ends the block with a branch or, if `pred` is NULL, with a jump to `yes`. */
void lane_branch(struct lane_cursor *at, struct lane_value *pred, struct lane_bb *yes,
                 struct lane_bb *no);

/* Moves what follows the cursor to a new block, to which the old one then jumps. The caller gives
 * the new one its position. */
struct lane_bb *lane_split(struct lane_cursor *at);

#endif
