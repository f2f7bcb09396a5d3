/* The integer instructions from which addresses and guards are made, worked out for many threads.
 */
#ifndef HOSTWARP_JIT_IR_EVALUATE_H
#define HOSTWARP_JIT_IR_EVALUATE_H

#include "jit/ir/ir.h"

enum { IR_MOST_EVALUATED_SOURCES = 4 };
/* Stands for a value that could be anything. */
#define IR_UNKNOWN UINT64_C(0x8badf00d8badf00d)
/* Where shared memory is taken to lie among generic addresses. */
#define IR_SHARED_BASE (UINT64_C(1) << 46)

/* What each thread has in one value: its bits, zero-extended, or IR_UNKNOWN. */
struct ir_figure {
    bool varies;
    uint64_t all, *each;
};

bool ir_can_evaluate(const struct ir_insn *insn);
/* Sets `count` results. */
void ir_evaluate(const struct ir_insn *insn, const struct ir_figure *sources, uint64_t *results,
                 uint32_t count);

static inline uint64_t ir_figure_at(const struct ir_figure *figure, uint32_t thread)
{
    return figure->varies ? figure->each[thread] : figure->all;
}

static inline uint64_t ir_low_bits(uint64_t bits, uint64_t width)
{
    return width >= 64 ? bits : bits & ((UINT64_C(1) << width) - 1);
}

#endif
