/* The steps that are one x86 instruction, the same that jit/llvm/x86.c chooses, so that both tiers
 * give the same bits. A level that lacks the instruction has no step for it. */
#include "base/x86/float.h"
#include "jit/interp/level.h"

#include <immintrin.h>
#include <string.h>
#include <tgmath.h>

/* A scalar goes through the vector instruction too. */
#define DEFINE(name, R, T, body)               \
    static STEP(vector_##name)                 \
    {                                          \
        body(AT(0), AT(1), AT(2), step->imm);  \
        return step + 1;                       \
    }                                          \
    static STEP(scalar_##name)                 \
    {                                          \
        T xs[JIT_LANES] = {*(const T *)AT(1)}; \
        T ys[JIT_LANES] = {*(const T *)AT(2)}; \
        R out[JIT_LANES];                      \
        body(out, xs, ys, step->imm);          \
        *(R *)AT(0) = out[0];                  \
        return step + 1;                       \
    }
#define ENTRY(op, bits, name) \
    [op][0][WIDTH_OF(bits)] = scalar_##name, [op][1][WIDTH_OF(bits)] = vector_##name,
#define UNUSED __attribute__((unused))

#ifdef __AVX2__
#define DEFINE_DIRECTED(name, T, count)                             \
    static STEP(name)                                               \
    {                                                               \
        T *out = AT(0);                                             \
        const T *xs = AT(1), *ys = AT(2), *zs = AT(3);              \
        float_set_control(FLOAT_CONTROL_ROUNDING(step->imm));       \
        FOR_LANES (i, count)                                        \
            out[i] = fma(xs[i], ys[i], zs[i]);                      \
        float_set_control(FLOAT_CONTROL_ROUNDING(LANE_TO_NEAREST)); \
        return step + 1;                                            \
    }
DEFINE_DIRECTED(scalar_fma_32, f32, 1)
DEFINE_DIRECTED(vector_fma_32, f32, JIT_LANES)
DEFINE_DIRECTED(scalar_fma_64, f64, 1)
DEFINE_DIRECTED(vector_fma_64, f64, JIT_LANES)

static inline void widen_halves(f32 *out, const u16 *xs, UNUSED const u16 *ys, UNUSED int64_t imm)
{
    for (unsigned i = 0; i < JIT_LANES; i += 8)
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(xs + i))));
}
DEFINE(from_half, f32, u16, widen_halves)

static inline void narrow_to_halves(u16 *out, const f32 *xs, UNUSED const f32 *ys, int64_t rounding)
{
    for (unsigned i = 0; i < JIT_LANES; i += 8) {
        __m256 x = _mm256_loadu_ps(xs + i);
        __m128i halves = rounding == LANE_TO_NEAREST ? _mm256_cvtps_ph(x, LANE_TO_NEAREST)
                         : rounding == LANE_DOWNWARD ? _mm256_cvtps_ph(x, LANE_DOWNWARD)
                         : rounding == LANE_UPWARD   ? _mm256_cvtps_ph(x, LANE_UPWARD)
                                                     : _mm256_cvtps_ph(x, LANE_TO_ZERO);
        _mm_storeu_si128((__m128i *)(out + i), halves);
    }
}
DEFINE(to_half, u16, f32, narrow_to_halves)
#endif

#ifdef __AVX512F__
static inline void scale(f32 *out, const f32 *xs, const f32 *ys, UNUSED int64_t imm)
{
    for (unsigned i = 0; i < JIT_LANES; i += 16)
        _mm512_storeu_ps(out + i,
                         _mm512_scalef_ps(_mm512_loadu_ps(xs + i), _mm512_loadu_ps(ys + i)));
}
DEFINE(scale, f32, f32, scale)

static inline void estimate(f32 *out, const f32 *xs, UNUSED const f32 *ys, UNUSED int64_t imm)
{
    for (unsigned i = 0; i < JIT_LANES; i += 16)
        _mm512_storeu_ps(out + i, _mm512_rsqrt14_ps(_mm512_loadu_ps(xs + i)));
}
DEFINE(estimate, f32, f32, estimate)
#endif

step_table FOR_THIS_LEVEL(processor_steps) = {
    [LANE_ADD][0][LANE_I1] = NULL, /* C has no empty initializer */
#ifdef __AVX2__
    ENTRY(LANE_FMA_DIRECTED, 32, fma_32) ENTRY(LANE_FMA_DIRECTED, 64, fma_64)
        ENTRY(LANE_FROM_HALF, 32, from_half) ENTRY(LANE_TO_HALF, 16, to_half)
#endif
#ifdef __AVX512F__
            ENTRY(LANE_SCALE, 32, scale) ENTRY(LANE_RSQRT_ESTIMATE, 32, estimate)
#endif
};
