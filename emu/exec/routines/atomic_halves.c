/* Atomic arithmetic on f16 and bf16. A float has over twice their precision, so a sum that is
 * rounded to float and then to either of them is still rounded correctly. */
#include "emu/exec/routines/atomic_ops.h"

enum { SIGN = 0x8000, HALF_NAN = 0x7fff, F16_INFINITY = 0x7c00, F16_SMALLEST_NORMAL = 0x400 };

static inline float widen(bool is_bf16, uint32_t half)
{
    if (is_bf16)
        return (union atomic_word){.u32 = half << 16}.f32;
    uint32_t magnitude = half & ~SIGN;
    float value = magnitude < F16_SMALLEST_NORMAL ? (float)magnitude * 0x1p-24F
                  : magnitude < F16_INFINITY
                      ? (union atomic_word){.u32 = magnitude << 13}.f32 * 0x1p112F
                  : magnitude == F16_INFINITY ? INFINITY
                                              : NAN;
    return half & SIGN ? -value : value;
}

static uint32_t shift_to_nearest_even(uint32_t bits, unsigned count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline uint32_t narrow(bool is_bf16, float value)
{
    if (isnan(value))
        return HALF_NAN;
    if (is_bf16)
        return shift_to_nearest_even((union atomic_word){.f32 = value}.u32, 16);
    uint32_t sign = signbit(value) ? SIGN : 0;
    value = fabsf(value);
    if (value >= 0x1p16F)
        return sign | F16_INFINITY;
    /* The sum's last place is that of a subnormal f16. */
    if (value < 0x1p-14F)
        return sign | ((union atomic_word){.f32 = value + 0.5F}.u32 & 0xffff);
    return sign | shift_to_nearest_even((union atomic_word){.f32 = value * 0x1p-112F}.u32, 13);
}

static inline uint32_t apply_one(enum ptx_mod operation, bool is_bf16, uint32_t old,
                                 uint32_t operand)
{
    float x = widen(is_bf16, old);
    float y = widen(is_bf16, operand);
    if (operation == MOD_ADD)
        return narrow(is_bf16, x + y);
    if (isnan(x))
        return isnan(y) ? HALF_NAN : operand;
    if (isnan(y))
        return old;
    bool old_is_less = x < y || (x == y && (old & SIGN));
    return old_is_less == (operation == MOD_MIN) ? old : operand;
}

uint64_t atomic_apply_halves(struct atomic_op op, uint64_t old, uint64_t operand)
{
    bool is_bf16 = op.type == PTX_BF16 || op.type == PTX_BF16X2;
    uint64_t result = 0;
    for (unsigned at = 0; at < op.bits; at += 16)
        result |=
            (uint64_t)apply_one(op.operation, is_bf16, old >> at & 0xffff, operand >> at & 0xffff)
            << at;
    return result;
}
