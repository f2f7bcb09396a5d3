/* The vector operations of matrix_vector.c that C's operators cannot express. A vector is a row of
 * a tile, and so has 8 lanes even with AVX-512. Only `terms` are wider there. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_X86_H
#define HOSTWARP_EMU_EXEC_ROUTINES_X86_H

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __AVX512F__
#define TILE_PRODUCT hw_tile_product_avx512
#else
#define TILE_PRODUCT hw_tile_product_avx2
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTOR __attribute__((vector_size(sizeof(__m256i)), may_alias))
typedef int32_t ints VECTOR;
typedef uint32_t words VECTOR;
typedef int16_t shorts VECTOR;
typedef float floats VECTOR;

INLINE ints load_quads(const uint32_t *low, const uint32_t *high)
{
    return (ints)_mm256_loadu2_m128i((const __m128i *)high, (const __m128i *)low);
}

INLINE void store_quads(uint32_t *low, uint32_t *high, ints x)
{
    _mm256_storeu2_m128i((__m128i *)high, (__m128i *)low, (__m256i)x);
}

/* One word of an array of vectors, in every lane. */
INLINE ints repeat_word(const void *vectors, size_t index)
{
    typedef float word __attribute__((may_alias));
    return (ints)_mm256_set1_ps(((const word *)vectors)[index]);
}

/* Likewise two words. */
INLINE words repeat_pair(const void *vectors, size_t index)
{
    typedef double pair __attribute__((may_alias));
    return (words)_mm256_set1_pd(((const pair *)vectors)[index]);
}

/* Takes each quad of two vectors as two pairs of words, and transposes those. */
INLINE void transpose_pairs(const words *from, words *to)
{
    to[0] = (words)_mm256_unpacklo_epi64((__m256i)from[0], (__m256i)from[1]);
    to[1] = (words)_mm256_unpackhi_epi64((__m256i)from[0], (__m256i)from[1]);
}

/* Transposes the low quads of four vectors, and likewise the high ones. */
INLINE void transpose_quads(const void *from, ints *to)
{
    const __m256i *x = from;
    __m256i low[] = {_mm256_unpacklo_epi32(x[0], x[1]), _mm256_unpacklo_epi32(x[2], x[3])};
    __m256i high[] = {_mm256_unpackhi_epi32(x[0], x[1]), _mm256_unpackhi_epi32(x[2], x[3])};
    to[0] = (ints)_mm256_unpacklo_epi64(low[0], low[1]);
    to[1] = (ints)_mm256_unpackhi_epi64(low[0], low[1]);
    to[2] = (ints)_mm256_unpacklo_epi64(high[0], high[1]);
    to[3] = (ints)_mm256_unpackhi_epi64(high[0], high[1]);
}

INLINE floats widen_eight_halves(const void *halves)
{
    return _mm256_cvtph_ps(_mm_load_si128(halves));
}

/* The low f16s of the words, and the high ones. */
INLINE void widen_pairs(ints x, floats *low, floats *high)
{
    __m128i apart = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    __m256i quads = _mm256_shuffle_epi8((__m256i)x, _mm256_broadcastsi128_si256(apart));
    __m256i sorted = _mm256_permute4x64_epi64(quads, 0xd8);
    *low = _mm256_cvtph_ps(_mm256_castsi256_si128(sorted));
    *high = _mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1));
}

INLINE bool any(ints truths)
{
    return _mm256_movemask_epi8((__m256i)truths);
}

#define DEFINE_BINARY(name, type, operation)                     \
    INLINE type name(type x, type y)                             \
    {                                                            \
        return (type)_mm256_##operation((__m256i)x, (__m256i)y); \
    }
DEFINE_BINARY(greater, ints, max_epi32)
DEFINE_BINARY(lesser, ints, min_epi32)
DEFINE_BINARY(greater_words, words, max_epu32)
DEFINE_BINARY(greater_shorts, shorts, max_epi16)
/* As unsigned numbers, and 0 if that would be negative. */
DEFINE_BINARY(excess_of_shorts, shorts, subs_epu16)
/* x times -1, 0 or 1, as y is. */
DEFINE_BINARY(times_sign, ints, sign_epi32)
DEFINE_BINARY(shorts_times_sign, shorts, sign_epi16)
/* Each quad gets the sums of the two pairs in x's, and then of those in y's. */
DEFINE_BINARY(add_neighbours, words, hadd_epi32)
/* Takes each word as two signed halves, and adds their two products. */
DEFINE_BINARY(dot_pairs, words, madd_epi16)

INLINE ints truncated(floats x)
{
    return (ints)_mm256_cvttps_epi32(x);
}

INLINE words magnitude(ints x)
{
    return (words)_mm256_abs_epi32((__m256i)x);
}

/* Returns `x`, which the C compiler must have in a register at this point. */
INLINE words computed_now(words x)
{
    __asm__("" : "+v"(x));
    return x;
}

/* The address of a word, which the C compiler cannot see through. It would otherwise work out each
 * address that follows from this one in advance, and keep them all on the stack. */
INLINE const void *from_word(const void *vectors, size_t index)
{
    const uint32_t *address = (const uint32_t *)vectors + index;
    __asm__("" : "+r"(address));
    return address;
}

/* ---- For each sum of a row, TERMS of its terms side by side ---- */

#ifdef __AVX512F__
enum { TERMS = 2 };
#else
enum { TERMS = 1 };
#endif
typedef float terms __attribute__((vector_size(TERMS * sizeof(floats))));
typedef uint32_t term_totals __attribute__((vector_size(sizeof(terms))));

#ifdef __AVX512F__
/* `second` is for the second term, if there is one. */
INLINE terms as_terms(floats first, floats second)
{
    return __builtin_shufflevector(first, second, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7,
                                   15);
}

/* TERMS words of an array of vectors, for every sum. */
INLINE terms repeat_terms(const void *vectors, size_t index)
{
    typedef double pair __attribute__((may_alias));
    return (terms)_mm512_set1_pd(((const pair *)vectors)[index / TERMS]);
}

INLINE term_totals add_truncated(term_totals totals, terms x)
{
    totals += (term_totals)_mm512_cvttps_epi32(x);
    __asm__("" : "+v"(totals));
    return totals;
}

INLINE words join_terms(term_totals x)
{
    return (words)_mm512_cvtepi64_epi32(
        (__m512i)(x + (term_totals)_mm512_srli_epi64((__m512i)x, 32)));
}
#else
INLINE terms as_terms(floats first, floats second)
{
    (void)second;
    return first;
}

INLINE terms repeat_terms(const void *vectors, size_t index)
{
    return (terms)repeat_word(vectors, index);
}

/* Left alone, the C compiler puts off all additions and runs out of registers. */
INLINE term_totals add_truncated(term_totals totals, terms x)
{
    return computed_now(totals + (words)truncated(x));
}

INLINE words join_terms(term_totals x)
{
    return x;
}
#endif

#endif
