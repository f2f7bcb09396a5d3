/* The integer instructions from which addresses and guards are made, worked out for many threads.
 */
#ifndef HOSTWARP_JIT_SSA_EVALUATE_H
#define HOSTWARP_JIT_SSA_EVALUATE_H

#include "jit/ssa/ssa.h"

enum { SSA_MOST_EVALUATED_SOURCES = 4 };
/* Stands for a value that could be anything. */
#define SSA_UNKNOWN UINT64_C(0x8badf00d8badf00d)
/* Where shared memory is taken to lie among generic addresses. */
#define SSA_SHARED_BASE (UINT64_C(1) << 46)

/* What each thread has in one value: its bits, zero-extended, or SSA_UNKNOWN. */
struct ssa_contents {
    bool varies;
    uint64_t all, *each;
};

bool ssa_can_evaluate(const struct ssa_insn *insn);
/* Sets `count` results. */
void ssa_evaluate(const struct ssa_insn *insn, const struct ssa_contents *sources,
                  uint64_t *results, uint32_t count);

static inline uint64_t ssa_contents_at(const struct ssa_contents *contents, uint32_t thread)
{
    return contents->varies ? contents->each[thread] : contents->all;
}

static inline uint64_t ssa_low_bits(uint64_t bits, uint64_t width)
{
    return width >= 64 ? bits : bits & ((UINT64_C(1) << width) - 1);
}

#endif
