/* What the interpreter runs: an array of steps, each a C function with the places of its operands.
 * A step on vectors is a loop over the lanes, which the C compiler has vectorized. */
#ifndef HOSTWARP_JIT_INTERP_STEP_H
#define HOSTWARP_JIT_INTERP_STEP_H

#include "jit/interp/interp.h"

struct step;
struct interp_func;

/* An even operand is an offset in the frame, and an odd one is 1 more than an offset in the
 * function's constants. */
typedef uint32_t operand;

enum structure { OF_WARP, OF_BLOCK, OF_GRID, OF_PARAMS, OF_LINKS, STRUCTURE_COUNT };

/* One call of a function. It lies on the warp's stack, as its frame does, so that a copy of that
 * stack is a copy of all its state. */
struct machine {
    uint8_t *bases[2];
    uint8_t *structures[STRUCTURE_COUNT];
    uint8_t *scratch;
    struct interp_program *program;
};

/* Returns the next step, or NULL when the function has ended. */
typedef const struct step *step_function(const struct step *step, struct machine *m);

struct step {
    step_function *run;
    operand operands[4]; /* the result, if there is one, and then the sources */
    union {
        int64_t imm;
        const void *data;
    };
};

static inline void *operand_at(const struct machine *m, operand place)
{
    return m->bases[place & 1] + place;
}

#define STEP(name) const struct step *name(const struct step *step, struct machine *m)
#define AT(index) operand_at(m, step->operands[index])
#define FOR_LANES(i, count) _Pragma("omp simd") for (unsigned i = 0; i < (count); i++)

/* The `data` of a step with more operands than fit into it. */
struct operand_list {
    int64_t imm;
    uint8_t dst_count, src_count;
    uint8_t run_count; /* of an access by runs */
    bool ordered;
    uint32_t count;
    operand items[]; /* results, then sources; of a shuffle, where each piece comes from */
};

/* Steps by operation, by whether the type varies, and by its width. The type is that of the first
 * result or else the last source, but of a comparison or a reduction that of its sources. */
typedef step_function *const step_table[LANE_OP_COUNT][2][LANE_WIDTHS];

/* By conversion, by whether it varies, and by the widths of the result and the source. */
typedef step_function
    *const conversion_table[LANE_F2F - LANE_TRUNC + 1][2][LANE_WIDTHS][LANE_WIDTHS];

enum { LARGEST_PIECE = 64 }; /* that a shuffle's step moves, in bytes */

/* The steps that exist once for each level of processor. */
struct step_set {
    step_table *tables[4];
    conversion_table *conversions;
    step_function *const *shuffles; /* by the logarithm of a piece's bytes */
};
extern const struct step_set steps_baseline, steps_avx2, steps_avx512;

#define WIDTH_OF(bits) LANE_I##bits

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef __uint128_t u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128_t s128;
typedef float f32;
typedef double f64;

#define EACH_UP_TO_64(DO, ...) \
    DO(8, __VA_ARGS__) DO(16, __VA_ARGS__) DO(32, __VA_ARGS__) DO(64, __VA_ARGS__)
#define EACH_WIDTH(DO, ...) EACH_UP_TO_64(DO, __VA_ARGS__) DO(128, __VA_ARGS__)

/* The operations of `reduce` and `atomic`, on zero-extended integers of so many bits. */
static inline u64 combine(enum lane_op op, unsigned bits, u64 x, u64 y)
{
    u64 sign = op == LANE_SMIN || op == LANE_SMAX ? UINT64_C(1) << (bits - 1) : 0;
    switch (op) {
    case LANE_AND:
        return x & y;
    case LANE_OR:
        return x | y;
    case LANE_XOR:
        return x ^ y;
    case LANE_UMIN:
    case LANE_SMIN:
        return (x ^ sign) < (y ^ sign) ? x : y;
    case LANE_UMAX:
    case LANE_SMAX:
        return (x ^ sign) > (y ^ sign) ? x : y;
    default:
        return x + y;
    }
}

/* ---- control.c: the steps that are the same at every level ---- */

struct interp_func {
    const struct step *steps;
    const uint8_t *constants;
    uint32_t frame_bytes, scratch_bytes;
};

/* A jump's targets are counted in steps from itself, in operands 2 and 3. */
step_function step_jump, step_branch, step_return, step_resume_point;
extern step_table control_steps;

#endif
