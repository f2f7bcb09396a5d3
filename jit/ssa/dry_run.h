/* A dry run executes a kernel's address arithmetic at compile time, for some threads and on
 * made-up inputs, to see which threads touch the same memory. Unlike a proof, it takes any spelling
 * of an index: `t ^ 32`, `(t + 1) % n`, a counter that halves, a pointer passed to a callee.
 *
 * An input is a parameter, a loaded value, or the result of an instruction that evaluate.c does not
 * know. One that feeds a watched address gets a sample. Any other stays unknown, and threads take
 * both sides of a branch that depends on it. Loops are cut short after some rounds.
 *
 * So its findings are likely, not certain, and may only choose among schedules that CUDA allows.
 * Needs shapes, and changes nothing. */
#ifndef HOSTWARP_JIT_SSA_DRY_RUN_H
#define HOSTWARP_JIT_SSA_DRY_RUN_H

#include "jit/ssa/evaluate.h"

enum { SSA_MOST_DRY_THREADS = 1024, SSA_COUNTED_INPUTS = 6 };

struct ssa_thread {
    uint32_t index; /* in its block */
    uint32_t block[3];
};

/* A set of threads. */
struct ssa_thread_set {
    uint32_t warps[SSA_MOST_DRY_THREADS / JIT_LANES];
};

/* What has happened on the ways to a point. Where two ways join, a node has no `event`. */
struct ssa_history {
    void *event;
    struct ssa_history *earlier[2];
    uint32_t mark; /* for the calling pass's own use */
};

/* How much a value matters. The higher relevance includes the lower. */
enum ssa_relevance { SSA_IRRELEVANT, SSA_FEEDS_GUARD, SSA_FEEDS_BOUND, SSA_FEEDS_ADDRESS };

struct ssa_dry_run {
    /* Set by the pass that starts it. */
    struct ssa_program *program;
    const struct ssa_thread *threads; /* in warps of 32, of which the last may be partial */
    uint32_t thread_count;
    /* The grid's size along each axis. If it is 0, the block's index is an input, and so are the
     * parameters that only bound an index. Otherwise those get the sample too. */
    uint32_t grid_size;
    uint32_t most_rounds;
    uint64_t sample;      /* of the inputs that are the same in all lanes */
    uint32_t small_input; /* if not 0, the input with this number is 1 instead */
    /* In steps of one thread. Once it is spent, loops go round once and calls are skipped. */
    int64_t budget;
    /* Whether source 0 of the instruction is an address that matters. */
    bool (*watches)(const struct ssa_dry_run *run, const struct ssa_func *func,
                    const struct ssa_insn *insn);
    /* Called for each instruction with an effect. `addresses` is NULL unless it is watched. */
    void (*visit)(struct ssa_dry_run *run, struct ssa_func *func, struct ssa_insn *insn,
                  const struct ssa_contents *addresses);

    /* For `visit`, which may change the history. */
    struct ssa_thread_set active;
    struct ssa_history *history;

    /* The first inputs that have got a sample, numbered from 1. */
    uint64_t inputs[SSA_COUNTED_INPUTS];
    uint32_t input_count;
    uint8_t **relevance;          /* by function and value */
    struct ssa_dry_frame *frames; /* by function */
};

/* May be called again with other samples. */
void ssa_execute_dry_run(struct ssa_dry_run *run);
/* relevance.c: fills in run->relevance. */
void ssa_find_relevance(struct ssa_dry_run *run);

static inline bool ssa_thread_set_has(const struct ssa_thread_set *set, uint32_t thread)
{
    return set->warps[thread / JIT_LANES] >> thread % JIT_LANES & 1;
}

/* A shuffle by index, which is how code tells nvcc that a warp's number is uniform. */
static inline bool ssa_is_broadcast(const struct ssa_insn *insn)
{
    return (ssa_is_op(insn, OP_SHFL_SYNC) || ssa_is_op(insn, OP_SHFL)) &&
           ptx_has(insn->ptx, MOD_IDX);
}

#endif
