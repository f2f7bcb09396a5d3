/* The operations of vector.c that C's operators cannot express, for AVX2.
 *
 * Nothing here uses a gather instruction. On AMD's processors, and on Intel's with the microcode
 * against Downfall, one load for each lane is as quick or much quicker. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_X86_H
#define HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_X86_H

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

enum { VECTOR_LANES = 8 };

#define INLINE static inline __attribute__((always_inline))
#define VECTOR __attribute__((vector_size(sizeof(__m256i)), may_alias))
typedef int32_t ints VECTOR;
typedef uint32_t words VECTOR;
typedef float floats VECTOR;
typedef uint64_t longs VECTOR;
typedef double doubles VECTOR; /* half as many */

static const ints lane_numbers = {0, 1, 2, 3, 4, 5, 6, 7};

/* ---- Integers ---- */

INLINE ints each(int32_t x)
{
    return (ints)_mm256_set1_epi32(x);
}

INLINE ints least(ints x, ints y)
{
    return (ints)_mm256_min_epi32((__m256i)x, (__m256i)y);
}

INLINE ints least_unsigned(ints x, ints y)
{
    return (ints)_mm256_min_epu32((__m256i)x, (__m256i)y);
}

INLINE ints greatest(ints x, ints y)
{
    return (ints)_mm256_max_epi32((__m256i)x, (__m256i)y);
}

INLINE ints greatest_unsigned(ints x, ints y)
{
    return (ints)_mm256_max_epu32((__m256i)x, (__m256i)y);
}

/* Takes x where `test` is negative, as a true comparison is, and y elsewhere. */
INLINE ints choose(ints test, ints x, ints y)
{
    return (ints)_mm256_blendv_ps((__m256)y, (__m256)x, (__m256)test);
}

/* Zero where the comparison `test` is true. */
INLINE ints unless(ints test, ints x)
{
    return (ints)_mm256_andnot_si256((__m256i)test, (__m256i)x);
}

/* One bit for each negative lane. */
INLINE uint32_t signs(ints x)
{
    return (uint32_t)_mm256_movemask_ps((__m256)x);
}

INLINE bool is_zero(ints x)
{
    return _mm256_testz_si256((__m256i)x, (__m256i)x);
}

/* x is cut to 16 signed bits, and y is from 0 to INT16_MAX. */
INLINE ints small_product(ints x, ints y)
{
    return (ints)_mm256_madd_epi16((__m256i)x, (__m256i)y);
}

/* The 32 bits of each signed product from bit `shift` up. */
INLINE ints scaled_product(ints x, int32_t factor, unsigned shift)
{
    longs even = (longs)_mm256_mul_epi32((__m256i)x, (__m256i)each(factor));
    longs odd = (longs)_mm256_mul_epi32((__m256i)((longs)x >> 32), (__m256i)each(factor));
    return (ints)_mm256_blend_epi32((__m256i)(even >> shift), (__m256i)(odd << (32 - shift)), 0xaa);
}

/* ---- Floats ---- */

INLINE floats within(floats x, float limit)
{
    return _mm256_max_ps(_mm256_min_ps(x, _mm256_set1_ps(limit)), _mm256_set1_ps(-limit));
}

INLINE floats toward_zero(floats x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

INLINE floats rounded_down(floats x)
{
    return _mm256_floor_ps(x);
}

/* Truncates. What is out of range gives some integer. */
INLINE ints to_ints(floats x)
{
    return (ints)_mm256_cvttps_epi32(x);
}

/* From the bits of halves to those of floats. */
INLINE ints widen_halves_quietly(ints x)
{
    return (ints)_mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                                                  _mm256_extracti128_si256((__m256i)x, 1)));
}

INLINE floats to_floats(ints x)
{
    return _mm256_cvtepi32_ps((__m256i)x);
}

/* Rounds once. */
INLINE floats multiply_add(floats x, float y, floats z)
{
    return _mm256_fmadd_ps(x, _mm256_set1_ps(y), z);
}

/* `half` is 0 for the lower lanes, and 1 for the upper. */
INLINE doubles floats_to_doubles(floats x, unsigned half)
{
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x));
}

INLINE floats doubles_to_floats(doubles lower, doubles upper)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(upper), _mm256_cvtpd_ps(lower));
}

/* ---- Loads, which need no alignment ---- */

typedef int16_t any_short __attribute__((aligned(1), may_alias));
typedef int32_t any_int __attribute__((aligned(1), may_alias));

/* Keeps the C compiler from taking offsets out of a vector register, which is slower. */
INLINE const uint32_t *in_memory(const uint32_t *offsets)
{
    __asm__("" : "+r"(offsets));
    return offsets;
}

/* Items of 1, 2 or 4 bytes that lie side by side, zero-extended. */
INLINE ints load_row(const char *row, unsigned bytes)
{
    return (ints)(bytes == 1   ? _mm256_cvtepu8_epi32(_mm_loadu_si64(row))
                  : bytes == 2 ? _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)row))
                               : _mm256_loadu_si256((const void *)row));
}

/* The same from anywhere. */
INLINE ints load_scattered(const char *base, const uint32_t *offset, unsigned bytes)
{
#define EACH_ITEM(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define ADD_BYTE(i) narrow = _mm_insert_epi8(narrow, base[offset[i]], i);
#define ADD_SHORT(i) narrow = _mm_insert_epi16(narrow, *(const any_short *)(base + offset[i]), i);
#define ADD_WORD(i)                                                                          \
    wide = _mm256_blend_epi32(wide, _mm256_set1_epi32(*(const any_int *)(base + offset[i])), \
                              1 << (i));
    __m128i narrow = _mm_setzero_si128();
    __m256i wide = _mm256_setzero_si256();
    if (bytes == 1) {
        EACH_ITEM(ADD_BYTE)
        return (ints)_mm256_cvtepu8_epi32(narrow);
    }
    if (bytes == 2) {
        EACH_ITEM(ADD_SHORT)
        return (ints)_mm256_cvtepu16_epi32(narrow);
    }
    EACH_ITEM(ADD_WORD)
    return (ints)wide;
}

/* Items of 8 bytes. `out[i]` gets word i of each. */
INLINE void load_pairs(const char *base, const uint32_t *offset, ints out[2])
{
    __m256 some[2];
    for (unsigned i = 0; i < 2; i++) {
        __m256i item[4];
        for (unsigned k = 0; k < 4; k++)
            item[k] = _mm256_broadcastq_epi64(_mm_loadu_si64(base + offset[2 * i + k + (k & 2)]));
        some[i] = (__m256)_mm256_blend_epi32(_mm256_blend_epi32(item[0], item[1], 0x0c),
                                             _mm256_blend_epi32(item[2], item[3], 0xc0), 0xf0);
    }
    out[0] = (ints)_mm256_shuffle_ps(some[0], some[1], 0x88);
    out[1] = (ints)_mm256_shuffle_ps(some[0], some[1], 0xdd);
}

/* The same for items of 16 bytes. */
INLINE void load_quads(const char *base, const uint32_t *offset, ints out[4])
{
    __m256i item[4];
    for (unsigned i = 0; i < 4; i++)
        item[i] = _mm256_loadu2_m128i((const void *)(base + offset[i + 4]),
                                      (const void *)(base + offset[i]));
    __m256i low[2] = {_mm256_unpacklo_epi32(item[0], item[1]),
                      _mm256_unpacklo_epi32(item[2], item[3])};
    __m256i high[2] = {_mm256_unpackhi_epi32(item[0], item[1]),
                       _mm256_unpackhi_epi32(item[2], item[3])};
    out[0] = (ints)_mm256_unpacklo_epi64(low[0], low[1]);
    out[1] = (ints)_mm256_unpackhi_epi64(low[0], low[1]);
    out[2] = (ints)_mm256_unpacklo_epi64(high[0], high[1]);
    out[3] = (ints)_mm256_unpackhi_epi64(high[0], high[1]);
}

#endif
