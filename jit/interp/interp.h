/* The interpreter of the lane IR. It is the first tier, which needs no compiler, and it defines
 * each operation: constants are folded by it, and each pass is tested against it. */
#ifndef HOSTWARP_JIT_INTERP_INTERP_H
#define HOSTWARP_JIT_INTERP_INTERP_H

#include "jit/lanes/lanes.h"
#include "jit/symbols.h"

struct interp_program {
    const struct interp_func *funcs;
    uint32_t step_count;
    uint32_t stack_bytes; /* for one call of each function */
    /* The owner sets these. `worked` is told, on a warp's stack, of each so many steps. */
    void (*worked)(struct interp_program *program, uint32_t steps);
    jit_resume *_Atomic resume; /* once set, calls and loops go on in this compiled code */
    bool resumes_only_loops;    /* which tests that compiled code finds what the interpreter left */
};

/* The steps go into `arena`, and need nothing of `lanes` afterwards. Returns the instruction that
 * this target has no step for, or else NULL. */
const struct lane_insn *interp_translate(struct interp_program *program,
                                         const struct lane_program *lanes,
                                         const struct jit_symbols *symbols, struct arena *arena);

/* Runs warp->block->program. */
jit_entry interp_entry;

/* Computes a pure instruction on at most three constants. Returns false if it is not so simple. */
bool interp_evaluate(const struct lane_insn *insn, const struct jit_target *target, void *result);

#endif
