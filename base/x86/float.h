/* The processor's floating-point control register, MXCSR. */
#ifndef HOSTWARP_BASE_X86_FLOAT_H
#define HOSTWARP_BASE_X86_FLOAT_H

#include <stdbool.h>
#include <stdint.h>

/* All exceptions masked, with a rounding: 0 to nearest, 1 down, 2 up or 3 toward zero. Their flags
 * are set as well, because an instruction that has to raise one is slow. */
#define FLOAT_CONTROL_ROUNDING(rounding) (0x1fbfU | (uint32_t)(rounding) << 13)

static inline uint32_t float_control(void)
{
    uint32_t control;
    __asm__ volatile("stmxcsr %0" : "=m"(control));
    return control;
}

/* The compiler moves no access to memory across it, and so no arithmetic on what is there. */
static inline void float_set_control(uint32_t control)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory");
}

/* Whether the modes are those that C starts with, whatever the flags. */
static inline bool float_modes_are_default(uint32_t control)
{
    enum { FLAGS = 0x3f };
    return (control | FLAGS) == FLOAT_CONTROL_ROUNDING(0);
}

#endif
