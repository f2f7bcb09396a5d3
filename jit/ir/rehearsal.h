/* A rehearsal runs a kernel's address arithmetic at compile time, for a cast of threads and on
 * made-up inputs, to see which threads touch the same memory. Unlike a proof, it takes any spelling
 * of an index: `t ^ 32`, `(t + 1) % n`, a counter that halves, a pointer passed to a callee.
 *
 * An input is a parameter, a loaded value, or the result of an instruction that evaluate.c does not
 * know. One that feeds a watched address gets a sample. Any other stays unknown, and threads take
 * both sides of a branch that depends on it. Loops are cut short after some rounds.
 *
 * So its findings are likely, not certain, and may only choose among schedules that CUDA allows.
 * Needs shapes, and changes nothing. */
#ifndef HOSTWARP_JIT_IR_REHEARSAL_H
#define HOSTWARP_JIT_IR_REHEARSAL_H

#include "jit/ir/evaluate.h"

enum { IR_LARGEST_CAST = 1024, IR_COUNTED_INPUTS = 6 };

struct ir_actor {
    uint32_t thread; /* in its block */
    uint32_t block[3];
};

/* A set of actors. */
struct ir_crowd {
    uint32_t warps[IR_LARGEST_CAST / JIT_LANES];
};

/* What has happened on the ways to a point. Where two ways join, a node has no `event`. */
struct ir_history {
    void *event;
    struct ir_history *earlier[2];
    uint32_t mark; /* for the director's own use */
};

/* How much a value matters. The higher role includes the lower. */
enum ir_role { IR_ROLE_NONE, IR_ROLE_GUARD, IR_ROLE_BOUND, IR_ROLE_ADDRESS };

struct ir_rehearsal {
    /* Set by the pass that directs it. */
    struct ir_program *program;
    const struct ir_actor *cast; /* in warps of 32, of which the last may be partial */
    uint32_t cast_size;
    /* The grid's size along each axis. If it is 0, the block's index is an input, and so are the
     * parameters that only bound an index. Otherwise those get the sample too. */
    uint32_t grid_size;
    uint32_t most_rounds;
    uint64_t sample;      /* of the inputs that are the same in all lanes */
    uint32_t small_input; /* if not 0, the input with this number is 1 instead */
    /* In steps of one actor. Once it is spent, loops go round once and calls are skipped. */
    int64_t budget;
    /* Whether source 0 of the instruction is an address that matters. */
    bool (*watches)(const struct ir_rehearsal *r, const struct ir_func *func,
                    const struct ir_insn *insn);
    /* Called for each instruction with an effect. `addresses` is NULL unless it is watched. */
    void (*perform)(struct ir_rehearsal *r, struct ir_func *func, struct ir_insn *insn,
                    const struct ir_figure *addresses);

    /* For `perform`, which may change the history. */
    struct ir_crowd active;
    struct ir_history *history;

    /* The first inputs that have got a sample, numbered from 1. */
    uint64_t inputs[IR_COUNTED_INPUTS];
    uint32_t input_count;
    uint8_t **roles;         /* by function and value */
    struct ir_stage *stages; /* by function */
};

/* May be called again with other samples. */
void ir_rehearse(struct ir_rehearsal *r);
/* roles.c: fills in r->roles. */
void ir_find_roles(struct ir_rehearsal *r);

static inline bool ir_crowd_has(const struct ir_crowd *crowd, uint32_t actor)
{
    return crowd->warps[actor / JIT_LANES] >> actor % JIT_LANES & 1;
}

/* A shuffle by index, which is how code tells nvcc that a warp's number is uniform. */
static inline bool ir_is_broadcast(const struct ir_insn *insn)
{
    return (ir_is_op(insn, OP_SHFL_SYNC) || ir_is_op(insn, OP_SHFL)) && ptx_has(insn->ptx, MOD_IDX);
}

#endif
