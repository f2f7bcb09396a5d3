/* For the files that are built once for each level of processor, which the build names in
 * STEP_LEVEL. */
#ifndef HOSTWARP_JIT_INTERP_LEVEL_H
#define HOSTWARP_JIT_INTERP_LEVEL_H

#include "jit/interp/step.h"

#define STEP_JOIN(name, level) name##_##level
#define STEP_EXPAND(name, level) STEP_JOIN(name, level)
#define FOR_THIS_LEVEL(name) STEP_EXPAND(name, STEP_LEVEL)

extern step_table FOR_THIS_LEVEL(arithmetic_steps), FOR_THIS_LEVEL(memory_steps),
    FOR_THIS_LEVEL(processor_steps);
extern conversion_table FOR_THIS_LEVEL(conversion_steps);

/* Tested against a mask, this table vectorizes where a shift by the lane's number would not. */
#define EIGHT_BITS(n) \
    1U << (n), 2U << (n), 4U << (n), 8U << (n), 16U << (n), 32U << (n), 64U << (n), 128U << (n)
static const u32 lane_bit[JIT_LANES] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                        EIGHT_BITS(24)};

#endif
