/* The vector operations of matrix_vector.c that C's operators cannot express, for AVX2 or AVX-512,
 * whichever that file is being compiled for. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_X86_H
#define HOSTWARP_EMU_EXEC_ROUTINES_X86_H

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __AVX512F__
#define TILE_PRODUCT hw_tile_product_avx512
#define X86(operation) _mm512_##operation
typedef __m512i native;
#else
#define TILE_PRODUCT hw_tile_product_avx2
#define X86(operation) _mm256_##operation
typedef __m256i native;
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTOR __attribute__((vector_size(sizeof(native)), may_alias))
typedef int32_t ints VECTOR;
typedef uint32_t words VECTOR;
typedef int16_t shorts VECTOR;
typedef float floats VECTOR;

#ifdef __AVX512F__
INLINE ints repeat_quad(const void *quad)
{
    return (ints)_mm512_broadcast_i32x4(_mm_load_si128(quad));
}

INLINE floats widen_low_halves(words x)
{
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((native)x));
}

INLINE bool any_negative(ints x)
{
    return _mm512_movepi32_mask((native)x);
}
#else
INLINE ints repeat_quad(const void *quad)
{
    return (ints)_mm256_broadcastsi128_si256(_mm_load_si128(quad));
}

INLINE floats widen_low_halves(words x)
{
    native low = (native)(x & 0xffff);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

INLINE bool any_negative(ints x)
{
    return _mm256_movemask_ps((floats)x);
}
#endif

/* Gives every four lanes the value of one of them. */
INLINE ints from_lane(ints x, unsigned lane)
{
    native v = (native)x;
    return (ints)(lane == 0   ? X86(shuffle_epi32)(v, 0x00)
                  : lane == 1 ? X86(shuffle_epi32)(v, 0x55)
                  : lane == 2 ? X86(shuffle_epi32)(v, 0xaa)
                              : X86(shuffle_epi32)(v, 0xff));
}

INLINE shorts greater_shorts(shorts x, shorts y)
{
    return (shorts)X86(max_epi16)((native)x, (native)y);
}

INLINE ints greater(ints x, ints y)
{
    return (ints)X86(max_epi32)((native)x, (native)y);
}

INLINE ints truncated(floats x)
{
    return (ints)X86(cvttps_epi32)(x);
}

INLINE ints magnitude(ints x)
{
    return (ints)X86(abs_epi32)((native)x);
}

/* Takes each word as two signed halves, and adds their two products. */
INLINE words dot_pairs(ints x, ints y)
{
    return (words)X86(madd_epi16)((native)x, (native)y);
}

/* Returns false if no single instruction does that. */
INLINE bool try_convert_toward_zero(ints x, floats *result)
{
#ifdef __AVX512F__
    *result = _mm512_cvt_roundepi32_ps((native)x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    return true;
#else
    (void)x, (void)result;
    return false;
#endif
}

/* Returns `x`, which the C compiler must have in a register at this point. */
INLINE ints computed_now(ints x)
{
    __asm__("" : "+v"(x));
    return x;
}

#endif
