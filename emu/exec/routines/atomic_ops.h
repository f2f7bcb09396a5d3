/* What each atomic operation makes of a word. It is inline so that a caller with a constant
 * `struct atomic_op` gets just that operation's code. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_ATOMIC_OPS_H
#define HOSTWARP_EMU_EXEC_ROUTINES_ATOMIC_OPS_H

#include "jit/routines/sync.h"

#include <math.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

struct atomic_op {
    enum ptx_mod operation;
    enum ptx_type type; /* unsigned, unless the sign matters */
    unsigned bits;
    bool flushes; /* f32 subnormals, as an H100 does in global but not in shared memory */
};

/* add, min or max of f16 or bf16 values, single or in pairs. */
uint64_t atomic_apply_halves(struct atomic_op op, uint64_t old, uint64_t operand);

union atomic_word {
    uint64_t u64;
    uint32_t u32;
    float f32;
    double f64;
};

static ALWAYS_INLINE uint32_t atomic_flush(bool flushes, uint32_t bits)
{
    return flushes && __builtin_expect(!(bits & 0x7f800000), 0) ? bits & 0x80000000 : bits;
}

static ALWAYS_INLINE uint64_t atomic_add_f32(bool flushes, uint32_t old, uint32_t operand)
{
    union atomic_word x = {.u32 = atomic_flush(flushes, old)};
    union atomic_word y = {.u32 = atomic_flush(flushes, operand)};
    x.f32 += y.f32;
    return __builtin_expect(isnan(x.f32), 0) ? 0x7fffffff : atomic_flush(flushes, x.u32);
}

static ALWAYS_INLINE uint64_t atomic_apply_integer(struct atomic_op op, uint64_t old, uint64_t x)
{
    uint64_t sign = op.type == PTX_S32 || op.type == PTX_S64 ? UINT64_C(1) << (op.bits - 1) : 0;
    switch (op.operation) {
    case MOD_ADD:
        return (old + x) & UINT64_MAX >> (64 - op.bits);
    case MOD_MIN:
        return (x ^ sign) < (old ^ sign) ? x : old;
    case MOD_MAX:
        return (x ^ sign) > (old ^ sign) ? x : old;
    case MOD_AND:
        return old & x;
    case MOD_OR:
        return old | x;
    case MOD_XOR:
        return old ^ x;
    case MOD_INC:
        return old >= x ? 0 : old + 1;
    case MOD_DEC:
        return old == 0 || old > x ? x : old - 1;
    default:
        return x;
    }
}

static ALWAYS_INLINE uint64_t atomic_apply(struct atomic_op op, uint64_t old,
                                           const struct jit_lanes *operands, uint32_t lane)
{
    uint64_t x = operands[0].lane[lane];
    if (op.operation == MOD_CAS)
        return old == x ? operands[1].lane[lane] : old;
    switch (op.type) {
    case PTX_F32:
        return atomic_add_f32(op.flushes, (uint32_t)old, (uint32_t)x);
    case PTX_F64:
        return (union atomic_word){.f64 = (union atomic_word){old}.f64 + (union atomic_word){x}.f64}
            .u64;
    case PTX_F16:
    case PTX_F16X2:
    case PTX_BF16:
    case PTX_BF16X2:
        return atomic_apply_halves(op, old, x);
    default:
        return atomic_apply_integer(op, old, x);
    }
}

#endif
