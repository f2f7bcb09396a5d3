/* Arithmetic with directed rounding, for the forms and the CPUs that have no vector code. */
#include "jit/routines/float.h"

#include "jit/routines.h"

#include <fenv.h>
#include <math.h>

enum operation { FMA, DIVIDE, SQRT };

union number {
    uint64_t bits;
    float f32;
    double f64;
};

/* The operands and the result are volatile to keep the arithmetic between the changes of mode. */
static uint64_t compute(enum operation operation, uint64_t a, uint64_t b, uint64_t c, uint64_t mode)
{
    static const int roundings[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    volatile union number x = {a};
    volatile union number y = {b};
    volatile union number z = {c};
    volatile union number result = {0};
    int before = fegetround();
    fesetround(roundings[mode & FLOAT_MODE_ROUNDING]);
    if (mode & FLOAT_MODE_DOUBLE)
        result.f64 = operation == FMA      ? fma(x.f64, y.f64, z.f64)
                     : operation == DIVIDE ? x.f64 / y.f64
                                           : sqrt(x.f64);
    else
        result.f32 = operation == FMA      ? fmaf(x.f32, y.f32, z.f32)
                     : operation == DIVIDE ? x.f32 / y.f32
                                           : sqrtf(x.f32);
    fesetround(before);
    return result.bits;
}

uint64_t hw_directed_fma(uint64_t a, uint64_t b, uint64_t c, uint64_t mode)
{
    return compute(FMA, a, b, c, mode);
}

uint64_t hw_directed_divide(uint64_t a, uint64_t b, uint64_t c, uint64_t mode)
{
    return compute(DIVIDE, a, b, c, mode);
}

uint64_t hw_directed_sqrt(uint64_t a, uint64_t b, uint64_t c, uint64_t mode)
{
    return compute(SQRT, a, b, c, mode);
}
