/* PTX's vocabulary: types, modifiers, special registers and the instruction table. */
#ifndef HOSTWARP_PTX_OPS_H
#define HOSTWARP_PTX_OPS_H

#include <stdbool.h>
#include <stdint.h>

enum ptx_type {
    PTX_NO_TYPE,
#define TYPE(id, spelling, bits, kind, parts) PTX_##id,
#include "ptx/types.def"
#undef TYPE
    PTX_TYPE_COUNT
};

/* A packed type is one that the host cannot compute in: it travels as an integer. */
enum ptx_kind {
    PTX_KIND_PRED,
    PTX_KIND_BITS,
    PTX_KIND_UNSIGNED,
    PTX_KIND_SIGNED,
    PTX_KIND_FLOAT,
    PTX_KIND_PACKED
};

struct ptx_type_info {
    const char *spelling;
    uint8_t bits, kind, parts;
};
extern const struct ptx_type_info ptx_types[PTX_TYPE_COUNT];

static inline unsigned ptx_type_bits(enum ptx_type type)
{
    return ptx_types[type].bits;
}

static inline bool ptx_type_is_signed(enum ptx_type type)
{
    return ptx_types[type].kind == PTX_KIND_SIGNED;
}

static inline bool ptx_type_is_float(enum ptx_type type)
{
    return ptx_types[type].kind == PTX_KIND_FLOAT;
}

/* The signed or unsigned type of 8, 16, 32, 64 or 128 bits. */
static inline enum ptx_type ptx_int_type(unsigned bits, bool is_signed)
{
    return (enum ptx_type)((is_signed ? PTX_S8 : PTX_U8) + __builtin_ctz(bits) - 3);
}

enum ptx_mod {
    MOD_NONE,
#define MOD(id, spelling) MOD_##id,
#include "ptx/mods.def"
#undef MOD
    MOD_COUNT
};
extern const char *const ptx_mod_spellings[MOD_COUNT];

enum ptx_sreg {
#define SREG(id, spelling, type) SREG_##id,
#include "ptx/sregs.def"
#undef SREG
    SREG_COUNT
};

struct ptx_sreg_info {
    const char *spelling;
    enum ptx_type type;
};
extern const struct ptx_sreg_info ptx_sregs[SREG_COUNT];

/* What the compiler may assume of an instruction. */
enum ptx_trait {
    /* A lane's results follow from that lane's sources alone. It may be dropped, repeated or run
     * for idle lanes, and runs as scalar code when its sources are uniform. */
    PURE = 1 << 0,
    /* It runs once, in order, under the active mask. Its results vary. */
    EFFECT = 1 << 1,
    /* An f32 result that is a NaN is 0x7fffffff on a GPU. The lowering may give any NaN: the
     * compiler sets the pattern where the bits can be seen. */
    ANY_NAN_OUT = 1 << 2,
    /* The results do not depend on which NaN an f32 source is. */
    ANY_NAN_IN = 1 << 3,
    /* The carry flag is one more source, a predicate. (`.cc` makes it one more result.) */
    CARRY_IN = 1 << 4,
    /* A loop around it may be waiting for another thread, so that loop has to yield. */
    POLLS = 1 << 5,
    /* It waits for other lanes of the warp, with bld_meet or in a warp routine. */
    MEETS = 1 << 6,
    /* It waits for other warps, and for the other lanes of its own. */
    BLOCKS = 1 << 7,
    /* Its results are uniform if its last source, the member mask, is. */
    AGREES = 1 << 8,
    /* Its results are always uniform. */
    UNIFORM_OUT = 1 << 9,

    /* What it does to memory. A row has at most one of these, which becomes its `access`. */
    LOADS = 1 << 10,
    STORES = 1 << 11,
    UPDATES = 1 << 12,
    FENCES = 1 << 13,
    ON_MBARRIER = 1 << 14,
    PREFETCHES = 1 << 15,
    /* It means .sc, or .aligned, without saying so. */
    IMPLIES_SC = 1 << 16,
    IMPLIES_ALIGNED = 1 << 17,
    /* Its results are also its first sources. */
    ACCUMULATES = 1 << 22,

    /* For the profiler: it computes nothing, runs on the special function unit, or counts as one or
     * two floating-point operations for each number in it. */
    ONLY_MOVES = 1 << 18,
    SPECIAL_UNIT = 1 << 19,
    ONE_FLOP = 1 << 20,
    TWO_FLOPS = 1 << 21,
};

enum ptx_op {
    OP_UNKNOWN,
#define OP(id, ...) OP_##id,
#include "ptx/ops.def"
#undef OP
    OP_COUNT
};

struct ptx_op_info {
    const char *spelling, *types, *modifiers, *operands;
    uint16_t first_sm;
    uint32_t traits;
};
extern const struct ptx_op_info ptx_ops[OP_COUNT];

#endif
