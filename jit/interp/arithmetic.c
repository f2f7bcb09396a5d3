/* The steps that compute each lane from the same lane of their sources; see arithmetic.def. */
#include "jit/interp/level.h"

#include <tgmath.h>

static inline s32 saturate(s64 x)
{
    return x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : (s32)x;
}

static inline u64 reverse_bits(u64 x)
{
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}

static inline u32 choose_byte(u32 low, u32 high, u32 digit)
{
    u32 byte = (digit & 4 ? high : low) >> 8 * (digit & 3) & 0xff;
    return digit & 8 ? (byte >> 7) * 0xff : byte;
}

static inline u32 choose_bytes(u32 low, u32 high, u32 digits)
{
    return choose_byte(low, high, digits) | choose_byte(low, high, digits >> 4) << 8 |
           choose_byte(low, high, digits >> 8) << 16 | choose_byte(low, high, digits >> 12) << 24;
}

static inline u32 dot_bytes(u32 x, u32 y, u32 are_signed)
{
    u32 x_sign = (are_signed & 1) << 7, y_sign = (are_signed & 2) << 6;
    u32 sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum +=
            (((x >> shift & 0xff) ^ x_sign) - x_sign) * (((y >> shift & 0xff) ^ y_sign) - y_sign);
    return sum;
}

#define X xs[i]
#define Y ys[i]
#define Z zs[i]
#define SOURCES(T)                                                         \
    enum { W = 8 * sizeof(T) };                                            \
    __attribute__((unused)) const T *xs = AT(1), *ys = AT(2), *zs = AT(3); \
    __attribute__((unused)) int64_t imm = step->imm;

#define DEFINE_MAP(name, count, R, T, expression) \
    static STEP(name)                             \
    {                                             \
        SOURCES(T)                                \
        R *out = AT(0);                           \
        FOR_LANES (i, count)                      \
            out[i] = (R)(expression);             \
        return step + 1;                          \
    }

#define DEFINE_TEST(name, T, expression)                                                        \
    static STEP(name)                                                                           \
    {                                                                                           \
        SOURCES(T)                                                                              \
        u32 mask = 0;                                                                           \
        _Pragma("omp simd reduction(|: mask)") for (unsigned i = 0; i < JIT_LANES; i++) mask |= \
            lane_bit[i] & -(u32)(expression);                                                   \
        *(u32 *)AT(0) = mask;                                                                   \
        return step + 1;                                                                        \
    }

#define MAP(bits, op, kind, expression)                                     \
    DEFINE_MAP(scalar_##op##_##bits, 1, kind##bits, kind##bits, expression) \
    DEFINE_MAP(vector_##op##_##bits, JIT_LANES, kind##bits, kind##bits, expression)
#define TEST(bits, op, kind, expression)                            \
    DEFINE_MAP(scalar_##op##_##bits, 1, u8, kind##bits, expression) \
    DEFINE_TEST(vector_##op##_##bits, kind##bits, expression)
#define CONVERT(op, kind, bits, from_kind, from_bits)                                      \
    DEFINE_MAP(scalar_##op##_##bits##_##from_bits, 1, kind##bits, from_kind##from_bits, X) \
    DEFINE_MAP(vector_##op##_##bits##_##from_bits, JIT_LANES, kind##bits, from_kind##from_bits, X)
/* A signed byte is a number here, and the rows serve every width.
 * NOLINTBEGIN(bugprone-signed-char-misuse,cert-str34-c,bugprone-misplaced-widening-cast) */
#include "jit/interp/arithmetic.def"
/* NOLINTEND(bugprone-signed-char-misuse,cert-str34-c,bugprone-misplaced-widening-cast) */
#undef MAP
#undef TEST
#undef CONVERT

/* A varying predicate is a mask, so its logic is that of one word. */
#define LOGIC(op) \
    [LANE_##op][0][LANE_I1] = scalar_##op##_8, [LANE_##op][1][LANE_I1] = scalar_##op##_32,

step_table FOR_THIS_LEVEL(arithmetic_steps) = {
#define MAP(bits, op, kind, expression)                    \
    [LANE_##op][0][WIDTH_OF(bits)] = scalar_##op##_##bits, \
    [LANE_##op][1][WIDTH_OF(bits)] = vector_##op##_##bits,
#define TEST MAP
#define CONVERT(op, kind, bits, from_kind, from_bits)
#include "jit/interp/arithmetic.def"
#undef MAP
#undef CONVERT
    LOGIC(AND) LOGIC(OR) LOGIC(XOR)};

conversion_table FOR_THIS_LEVEL(conversion_steps) = {
#define MAP(bits, op, kind, expression)
#define CONVERT(op, kind, bits, from_kind, from_bits)                               \
    [LANE_##op - LANE_TRUNC][0][WIDTH_OF(bits)][WIDTH_OF(from_bits)] =              \
        scalar_##op##_##bits##_##from_bits,                                         \
                 [LANE_##op - LANE_TRUNC][1][WIDTH_OF(bits)][WIDTH_OF(from_bits)] = \
                     vector_##op##_##bits##_##from_bits,
#include "jit/interp/arithmetic.def"
};
