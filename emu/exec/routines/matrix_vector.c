/* The tile product in vector code. This file is compiled once for each level of processor.
 *
 * A vector is a row of the sums, with the even columns first. So a number of A is repeated from
 * memory in all lanes, and only B has to be transposed.
 *
 * A product of two factors is exact as an f32, and so is its scaling to the place of the cut; the
 * conversion to an integer then does the cutting. Tiles with an infinity, a NaN or a sum near the
 * ends of f32's range go to the scalar code. */
#include "emu/exec/routines/x86.h"
#include "jit/routines/matrix.h"
#include "jit/routines/sync.h"

enum {
    ROWS = 16,
    ROWS_AT_ONCE = 4,
    WORDS = 4, /* of a row of A or a column of B, in one step */
    PIECES = ROWS * WORDS / 8,
    /* Exponents are biased as an f32's field is. A factor's has about MARK added unless the factor
     * is zero, so a sum of two is over NONZERO only if the product is not zero. */
    BIAS = 127,
    MARK = 512,
    NONZERO = 880,
    /* Between these, no term that counts and no result leaves the normal f32s. */
    LEAST_TOP = BIAS - 100,
    GREATEST_TOP = BIAS + 120,
};

#define UNROLLED _Pragma("GCC unroll 16")

INLINE ints all(int32_t x)
{
    return (ints){0} + x;
}

INLINE ints load_row(tile_sums sums, size_t row)
{
    return load_quads(&sums[row / 8][0][row % 8 * 4], &sums[row / 8][1][row % 8 * 4]);
}

INLINE void store_row(tile_sums sums, size_t row, ints x)
{
    store_quads(&sums[row / 8][0][row % 8 * 4], &sums[row / 8][1][row % 8 * 4], x);
}

/* ---- Taking the factors apart ---- */

INLINE bool has_halves(enum tile_format format)
{
    return format == TILE_F16 || format == TILE_FP8;
}

struct step {
    floats a[2 * PIECES];       /* see place_in_a */
    terms b[2 * WORDS / TERMS]; /* in the order in which A has the numbers of a row */
    shorts a_exponents[PIECES], b_exponents[WORDS];
};

INLINE size_t place_in_a(enum tile_format format, size_t row, size_t word, size_t half)
{
    return has_halves(format) ? (row * WORDS + word) * 2 + half
                              : (half * ROWS + row) * WORDS + word;
}

/* Of the numbers that a row has in a step, in the order of their places. */
INLINE size_t word_of(enum tile_format format, size_t k)
{
    return has_halves(format) ? k / 2 : k % WORDS;
}

INLINE size_t half_of(enum tile_format format, size_t k)
{
    return has_halves(format) ? k % 2 : k / WORDS;
}

INLINE size_t first_number(enum tile_format format)
{
    return format == TILE_TF32 ? WORDS : 0;
}

/* `sizes` gets the greatest magnitude so far, of a tf32 its upper half. */
INLINE shorts exponents_of(ints pairs, enum tile_format format, int16_t mark, shorts *sizes)
{
    if (format == TILE_TF32) {
        ints size = pairs & 0x7fffe000;
        *sizes = (shorts)greater((ints)*sizes, size);
        return (shorts)times_sign(greater(size >> 23, all(1)) + mark, size);
    }
    shorts size = (shorts)pairs & 0x7fff;
    shorts field = size >> (has_halves(format) ? 10 : 7);
    *sizes = greater_shorts(*sizes, size);
    return shorts_times_sign(greater_shorts(field, (shorts){0} + 1) + mark, size);
}

INLINE void split_pairs(ints pairs, enum tile_format format, floats *low, floats *high)
{
    if (format == TILE_BF16)
        *low = (floats)((words)pairs << 16);
    *high = (floats)((words)pairs & (format == TILE_TF32 ? 0xffffe000 : 0xffff0000));
}

INLINE bool are_finite(shorts sizes, enum tile_format format)
{
    if (format == TILE_TF32)
        return !any((ints)sizes >= 0x7f800000);
    return !any((ints)(sizes >= (int16_t)(has_halves(format) ? 0x7c00 : 0x7f80)));
}

/* These two return the greatest magnitudes, for are_finite. */
INLINE shorts take_rows_apart(struct step *steps, const struct tile_operands *tile,
                              struct tile_mode mode)
{
    shorts sizes = {0};
    for (size_t i = 0; i < mode.steps; i++) {
        struct step *s = &steps[i];
        UNROLLED
        for (size_t piece = 0; piece < PIECES; piece++) {
            const ints *pairs = (const ints *)tile->a[i] + piece;
            s->a_exponents[piece] = exponents_of(*pairs, mode.format, MARK, &sizes);
            if (!has_halves(mode.format))
                split_pairs(*pairs, mode.format, &s->a[piece], &s->a[PIECES + piece]);
            for (size_t row = 0; row < 2 && has_halves(mode.format); row++)
                s->a[2 * piece + row] = widen_eight_halves((const uint32_t *)pairs + row * WORDS);
        }
    }
    return sizes;
}

INLINE shorts take_columns_apart(struct step *steps, tile_columns numbers, struct tile_mode mode,
                                 shorts sizes)
{
    int16_t b_mark =
        (int16_t)(MARK + BIAS - 2 * (has_halves(mode.format) ? 15 : BIAS) + mode.excess);
    for (size_t i = 0; i < mode.steps; i++) {
        struct step *s = &steps[i];
        ints columns[WORDS];
        floats b[WORDS][2];
        transpose_quads(numbers[i], columns);
        UNROLLED
        for (size_t word = 0; word < WORDS; word++) {
            s->b_exponents[word] = exponents_of(columns[word], mode.format, b_mark, &sizes);
            if (has_halves(mode.format))
                widen_pairs(columns[word], &b[word][0], &b[word][1]);
            else
                split_pairs(columns[word], mode.format, &b[word][0], &b[word][1]);
            for (size_t half = 0; half < 2 && mode.format == TILE_FP8; half++)
                b[word][half] *= (float)(1 << mode.excess);
        }
        UNROLLED
        for (size_t k = first_number(mode.format); k < (size_t)2 * WORDS; k += TERMS) {
            size_t last = k + TERMS - 1;
            s->b[k / TERMS] = as_terms(b[word_of(mode.format, k)][half_of(mode.format, k)],
                                       b[word_of(mode.format, last)][half_of(mode.format, last)]);
        }
    }
    return sizes;
}

/* ---- Placing the cut ---- */

/* For some rows, the greatest sum of two factors' exponents, in the low half of each word. */
INLINE void find_greatest_products(shorts *tops, const struct step *steps, struct tile_mode mode,
                                   size_t first_row)
{
    for (size_t i = 0; i < ROWS_AT_ONCE; i++)
        tops[i] = (shorts){0};
    for (size_t step = 0; step < mode.steps; step++) {
        const void *rows = from_word(steps[step].a_exponents, first_row * WORDS);
        UNROLLED
        for (size_t word = 0; word < WORDS; word++) {
            for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
                ints x = repeat_word(rows, i * WORDS + word);
                shorts sum = (shorts)x + steps[step].b_exponents[word];
                sum = step + word ? greater_shorts(tops[i], sum) : sum;
                tops[i] = (shorts)computed_now((words)sum);
            }
        }
    }
    for (size_t i = 0; i < ROWS_AT_ONCE && mode.format != TILE_TF32; i++)
        tops[i] = greater_shorts(tops[i], (shorts)((words)tops[i] >> 16));
}

/* The greatest exponent among a row's terms, but at least 0. */
INLINE ints top_of_row(shorts greatest_product, ints old, bool half_sums)
{
    ints of_products = (ints)excess_of_shorts(greatest_product, (shorts)all(-0x10000 + 2 * MARK));
    ints of_old = (ints)(((words)old + (words)old) >> 24);
    if (!half_sums)
        return greater(of_products, of_old);
    of_old = times_sign(greater(of_old, all(BIAS - 14)), of_old);
    return greater(greater(of_products, of_old), all(BIAS + TILE_LEAST_EXPONENT_F16));
}

/* Whether some sum has a top below LEAST_TOP, although not all its terms are zero. */
static bool has_tiny_sum(tile_sums sums, const struct step *steps, struct tile_mode mode)
{
    ints tiny = {0};
    for (size_t first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        shorts products[ROWS_AT_ONCE];
        find_greatest_products(products, steps, mode, first);
        for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
            ints old = load_row(sums, first + i);
            ints has_term = (((ints)products[i] & 0xffff) > NONZERO) | ((old & INT32_MAX) != 0);
            tiny |= has_term & (top_of_row(products[i], old, mode.half_sums) < LEAST_TOP);
        }
    }
    return any(tiny);
}

/* Each sum in units of its last place, and what scales a term to those. */
struct totals {
    words totals[ROWS];
    floats scales[ROWS];
};

INLINE int32_t fraction_bits(struct tile_mode mode)
{
    return mode.format == TILE_FP8 ? TILE_FRACTION_BITS_FP8 : TILE_FRACTION_BITS;
}

/* Starts the totals with the old sums. Returns false if some top is out of range. */
INLINE bool place_cuts(struct totals *t, tile_sums sums, const struct step *steps,
                       struct tile_mode mode)
{
    ints least = all(BIAS), greatest = all(BIAS);
    for (size_t first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        shorts products[ROWS_AT_ONCE];
        find_greatest_products(products, steps, mode, first);
        for (size_t row = first; row < first + ROWS_AT_ONCE; row++) {
            ints old = load_row(sums, row);
            ints top = top_of_row(products[row - first], old, mode.half_sums);
            least = lesser(least, top);
            greatest = greater(greatest, top);
            top = greater(top, all(LEAST_TOP));
            t->scales[row] = (floats)((words)(2 * BIAS + fraction_bits(mode) - top) << 23);
            t->totals[row] = (words)truncated((floats)old * t->scales[row]);
        }
    }
    return !any(greatest > GREATEST_TOP) &&
           !(any(least < LEAST_TOP) && has_tiny_sum(sums, steps, mode));
}

/* ---- Adding ---- */

INLINE void add_step(term_totals *totals, const terms *scales, const struct step *s,
                     enum tile_format format, size_t first_row)
{
    const void *rows = from_word(s->a, place_in_a(format, first_row, 0, 0));
    UNROLLED
    for (size_t k = first_number(format); k < (size_t)2 * WORDS; k += TERMS) {
        UNROLLED
        for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
            terms x =
                repeat_terms(rows, place_in_a(format, i, word_of(format, k), half_of(format, k)));
            totals[i] = add_truncated(totals[i], x * s->b[k / TERMS] * scales[i]);
        }
    }
}

/* Each of at most 16 products is below 2^27, or of 32 below 2^15, and the old sum below 2^26. So a
 * total that has wrapped is within 2^26 of the end of the range; returns false if any is. */
INLINE bool add_products(struct totals *t, const struct step *steps, struct tile_mode mode)
{
    words greatest = {0};
    for (size_t first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        term_totals totals[ROWS_AT_ONCE] = {0};
        terms scales[ROWS_AT_ONCE];
        for (size_t i = 0; i < ROWS_AT_ONCE; i++)
            scales[i] = as_terms(t->scales[first + i], t->scales[first + i]);
        for (size_t i = 0; i < mode.steps; i++)
            add_step(totals, scales, &steps[i], mode.format, first);
        for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
            t->totals[first + i] += join_terms(totals[i]);
            greatest = greater_words(greatest, magnitude((ints)t->totals[first + i]));
        }
    }
    return !any((ints)(greatest >= (1U << 31) - (1U << 26)));
}

/* Rounds toward zero, or to odd. With the first bit that does not fit cleared, rounding to nearest
 * goes down. */
INLINE floats cut_off(ints total, bool to_odd)
{
    words size = magnitude(total);
    floats result =
        __builtin_convertvector(times_sign((ints)(size & ~(size >> 24)), total), floats);
    return to_odd ? (floats)((words)result | (words)(truncated(result) != total) >> 31) : result;
}

INLINE bool add_to_sums(tile_sums sums, const struct step *steps, struct tile_mode mode)
{
    struct totals t;
    if (!place_cuts(&t, sums, steps, mode) || !add_products(&t, steps, mode))
        return false;
    UNROLLED
    for (size_t row = 0; row < ROWS; row++) {
        floats unit = (floats)((2 * BIAS << 23) - (ints)t.scales[row]);
        int32_t kept =
            mode.format == TILE_FP8 && !mode.half_sums ? -(1 << (23 - fraction_bits(mode))) : -1;
        store_row(sums, row, (ints)(cut_off((ints)t.totals[row], mode.half_sums) * unit) & kept);
    }
    return true;
}

/* Returns a mask of the tiles that it has left for the scalar code. */
INLINE uint32_t multiply_floats(const struct tile_operands *tile, struct tile_strip strip,
                                struct tile_mode mode)
{
    struct step steps[TILE_STEPS];
    shorts sizes = take_rows_apart(steps, tile, mode);
    uint32_t left = 0;
    for (uint32_t i = 0; i < strip.count; i++)
        if (!are_finite(take_columns_apart(steps, strip.b[i], mode, sizes), mode.format) ||
            !add_to_sums(strip.sums[i], steps, mode))
            left |= 1U << i;
    return left;
}

/* As constants, the parts of the mode leave no tests in the loops. Two steps are the usual number.
 */
INLINE uint32_t multiply_as(const struct tile_operands *tile, struct tile_strip strip,
                            uint8_t steps, enum tile_format format, bool half_sums)
{
    if (steps == 2)
        return multiply_floats(tile, strip, (struct tile_mode){format, 2, false, half_sums, 0});
    return multiply_floats(tile, strip, (struct tile_mode){format, steps, false, half_sums, 0});
}

/* With so little arithmetic, the loads count. So A is repeated two words at a time, against two
 * vectors of four columns, and neighbouring lanes are added at the end. */
static void multiply_integers(const struct tile_operands *tile, tile_columns b, tile_sums sums,
                              size_t steps)
{
    words columns[TILE_STEPS][2][2]; /* by half of the columns, and pair of words */
    for (size_t i = 0; i < 2 * steps; i++)
        transpose_pairs((const words *)b + 2 * i, columns[i / 2][i % 2]);
    for (size_t first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        words totals[ROWS_AT_ONCE][2] = {0};
        for (size_t step = 0; step < steps; step++) {
            const void *rows = from_word(tile->a[step], first * WORDS);
            UNROLLED
            for (size_t i = 0; i < (size_t)2 * ROWS_AT_ONCE; i++) {
                words x = repeat_pair(rows, i);
                for (size_t half = 0; half < 2; half++)
                    totals[i / 2][half] = computed_now(totals[i / 2][half] +
                                                       dot_pairs(x, columns[step][half][i % 2]));
            }
        }
        for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
            words added = add_neighbours(totals[i][0], totals[i][1]);
            store_row(sums, first + i, (ints)(added + (words)load_row(sums, first + i)));
        }
    }
}

void TILE_PRODUCT(struct tile_operands *tile, uint32_t mode, const struct tile_strip *strip)
{
    struct tile_mode how = (union tile_mode_bits){.bits = mode}.mode;
    struct tile_strip tiles = tile_strip_or_own(strip, tile);
    uint32_t left = 0;
    if (how.format == TILE_BITS)
        hw_tile_product(tile, mode, strip);
    else if (how.format == TILE_S16)
        for (uint32_t i = 0; i < tiles.count; i++)
            multiply_integers(tile, tiles.b[i], tiles.sums[i], how.steps);
    else if (how.format == TILE_FP8 && how.half_sums)
        left = multiply_floats(tile, tiles,
                               (struct tile_mode){TILE_FP8, how.steps, false, true, how.excess});
    else if (how.format == TILE_FP8)
        left = multiply_floats(tile, tiles,
                               (struct tile_mode){TILE_FP8, how.steps, false, false, how.excess});
    else if (how.format == TILE_TF32)
        left = multiply_as(tile, tiles, how.steps, TILE_TF32, false);
    else if (how.format == TILE_BF16)
        left = multiply_as(tile, tiles, how.steps, TILE_BF16, false);
    else if (how.half_sums)
        left = multiply_as(tile, tiles, how.steps, TILE_F16, true);
    else
        left = multiply_as(tile, tiles, how.steps, TILE_F16, false);
    FOREACH_BIT (i, left)
        hw_tile_product(tile, mode, &(struct tile_strip){1, &tiles.sums[i], &tiles.b[i]});
}
