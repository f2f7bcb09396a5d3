/* The integer instructions from which addresses and guards are made, worked out for one thread. */
#ifndef HOSTWARP_JIT_IR_EVALUATE_H
#define HOSTWARP_JIT_IR_EVALUATE_H

#include "jit/ir/ir.h"

enum { IR_MOST_EVALUATED_SOURCES = 4 };
/* Stands for a value that could be anything. */
#define IR_UNKNOWN UINT64_C(0x8badf00d8badf00d)
/* Where shared memory is taken to lie among generic addresses. */
#define IR_SHARED_BASE (UINT64_C(1) << 46)

bool ir_can_evaluate(const struct ir_insn *insn);
/* The sources and the result are zero-extended, or IR_UNKNOWN. */
uint64_t ir_evaluate(const struct ir_insn *insn, const uint64_t *sources);

static inline uint64_t ir_low_bits(uint64_t bits, uint64_t width)
{
    return width >= 64 ? bits : bits & ((UINT64_C(1) << width) - 1);
}

#endif
