/* The tile product in vector code. This file is compiled once for each width of vector in x86.h.
 *
 * A product of two factors is exact as an f32, and so is its scaling to the place of the cut; the
 * conversion to an integer then does the cutting. Tiles with an infinity, a NaN or a sum near the
 * ends of f32's range go to the scalar code. */
#include "emu/exec/routines/x86.h"
#include "jit/routines/matrix.h"

enum {
    WIDTH = sizeof(ints) / sizeof(int32_t),
    PIECES = JIT_LANES / WIDTH,
    /* Stand-ins for exponents. Any sum with a SPECIAL is too great, and any other with a ZERO is
     * below ZERO / 2. */
    ZERO = -4096,
    SPECIAL = 8192,
    /* Between these, no term that counts and no result leaves the normal f32s. */
    LEAST_TOP = -100,
    GREATEST_TOP = 120,
};

INLINE floats power_of_two(ints exponent)
{
    return (floats)((words)(exponent + 127) << 23);
}

/* A register of A or B, taken apart. Lane n of each is at index n of its memory. */
struct factors {
    ints values[2][PIECES]; /* as f32s: of the low and of the high halves */
    ints exponents[PIECES]; /* of both halves */
};

INLINE shorts exponents_of(words pairs, enum tile_format format)
{
    /* The upper half of a tf32 is a bf16, except that it must not be 0 unless the whole is. */
    if (format == TILE_TF32)
        pairs = (pairs | ((pairs & 0xe000) + 0xe000)) & 0xffff0000;
    const int16_t bias = format == TILE_F16 ? 15 : 127;
    shorts size = (shorts)pairs & 0x7fff;
    shorts field = size >> (format == TILE_F16 ? 10 : 7);
    shorts exponent = greater_shorts(field, (shorts){0} + 1) - bias;
    return exponent + ((size == 0) & ZERO) + ((field > (int16_t)(2 * bias)) & SPECIAL);
}

INLINE void take_apart(struct factors *out, const void *lanes, enum tile_format format)
{
    for (unsigned piece = 0; piece < PIECES; piece++) {
        words x = ((const words *)lanes)[piece];
        out->exponents[piece] = (ints)exponents_of(x, format);
        if (format == TILE_F16) {
            out->values[0][piece] = (ints)widen_low_halves(x);
            out->values[1][piece] = (ints)widen_low_halves(x >> 16);
        } else {
            out->values[0][piece] = (ints)(x << 16);
            out->values[1][piece] = (ints)(x & (format == TILE_TF32 ? 0xffffe000 : 0xffff0000));
        }
    }
}

/* The same word of B in each lane's column `column`. */
INLINE ints column_word(const void *lanes, unsigned column, unsigned word)
{
    return repeat_quad((const uint32_t *)lanes + (size_t)4 * (4 * column + word));
}

struct step {
    struct factors a[2], b;
};

/* For each of a lane's four sums, the greatest exponent among its products. */
INLINE void find_tops(ints *tops, const struct step *steps, unsigned count, unsigned piece)
{
    shorts pairs[4];
    for (unsigned i = 0; i < 4; i++)
        pairs[i] = (shorts){0} + ZERO;
    for (const struct step *s = steps; s < steps + count; s++)
        for (unsigned word = 0; word < 4; word++)
            for (unsigned i = 0; i < 4; i++) {
                shorts x = (shorts)from_lane(s->a[i / 2].exponents[piece], word);
                shorts y = (shorts)column_word(s->b.exponents, i % 2, word);
                pairs[i] = greater_shorts(pairs[i], x + y);
            }
    for (unsigned i = 0; i < 4; i++)
        tops[i] = (ints)greater_shorts(pairs[i], (shorts)((words)pairs[i] << 16)) >> 16;
}

/* Each product is below 2^27 when scaled, so 16 of them cannot overflow. */
INLINE void add_products(ints *totals, const floats *scales, const struct step *s, unsigned half,
                         unsigned piece)
{
    for (unsigned word = 0; word < 4; word++)
        for (unsigned i = 0; i < 4; i++) {
            floats x = (floats)from_lane(s->a[i / 2].values[half][piece], word);
            floats y = (floats)column_word(s->b.values[half], i % 2, word);
            totals[i] += truncated(x * y * scales[i]);
            /* Left alone, the C compiler puts off all additions and runs out of registers. */
            totals[i] = computed_now(totals[i]);
        }
}

INLINE ints exponent_of_sum(ints sum, bool half_sums)
{
    ints size = sum & INT32_MAX;
    return greater((size >> 23) - 127, (ints){0} + (half_sums ? -14 : -126)) + ((size == 0) & ZERO);
}

/* Rounds toward zero, or to odd. The total is not INT32_MIN. */
INLINE floats cut_off(ints total, bool to_odd)
{
    floats result;
    if (!to_odd && try_convert_toward_zero(total, &result))
        return result;
    ints size = magnitude(total);
    ints nearest = (ints) __builtin_convertvector(size, floats);
    ints excess = (ints)((words)truncated((floats)nearest) - (words)size);
    ints bits = (nearest + (excess > 0)) | (total & INT32_MIN);
    return (floats)(bits | ((excess != 0) & (int)to_odd));
}

/* Returns a vector with a negative lane if the results are of no use. */
INLINE ints sum_piece(ints (*results)[PIECES], const struct tile_operands *tile,
                      const struct step *steps, struct tile_mode mode, unsigned piece)
{
    ints tops[4];
    ints totals[4] = {0};
    floats scales[4];
    ints unusual = {0};
    find_tops(tops, steps, mode.steps, piece);
    for (unsigned i = 0; i < 4; i++) {
        ints old = ((const ints *)tile->sum[i / 2][i % 2])[piece];
        ints top = greater(tops[i], exponent_of_sum(old, mode.half_sums));
        unusual |= (GREATEST_TOP - top) | ((top - LEAST_TOP) & (ZERO / 2 - top));
        tops[i] = greater(top, (ints){0} + (mode.half_sums ? TILE_LEAST_EXPONENT_F16 : LEAST_TOP));
        scales[i] = power_of_two(TILE_FRACTION_BITS - tops[i]);
    }
    for (const struct step *s = steps; s < steps + mode.steps; s++) {
        if (mode.format != TILE_TF32)
            add_products(totals, scales, s, 0, piece);
        add_products(totals, scales, s, 1, piece);
    }
    for (unsigned i = 0; i < 4; i++) {
        ints old = truncated(((const floats *)tile->sum[i / 2][i % 2])[piece] * scales[i]);
        ints total = (ints)((words)totals[i] + (words)old);
        unusual |= ((total ^ old) & (total ^ totals[i])) | magnitude(total);
        floats unit = power_of_two(tops[i] - TILE_FRACTION_BITS);
        results[i][piece] = (ints)(cut_off(total, mode.half_sums) * unit);
    }
    return unusual;
}

INLINE bool multiply_floats(struct tile_operands *tile, struct tile_mode mode,
                            enum tile_format format, bool half_sums)
{
    /* As constants, these two leave no tests in the loops. */
    mode.format = format;
    mode.half_sums = half_sums;
    struct step steps[TILE_STEPS];
    for (unsigned i = 0; i < mode.steps; i++) {
        take_apart(&steps[i].a[0], tile->a[i][0], format);
        take_apart(&steps[i].a[1], tile->a[i][1], format);
        take_apart(&steps[i].b, tile->b[i], format);
    }
    ints results[4][PIECES];
    ints unusual = {0};
    for (unsigned piece = 0; piece < PIECES; piece++)
        unusual |= sum_piece(results, tile, steps, mode, piece);
    if (any_negative(unusual))
        return false;
    for (unsigned i = 0; i < 4; i++)
        for (unsigned piece = 0; piece < PIECES; piece++)
            ((ints *)tile->sum[i / 2][i % 2])[piece] = results[i][piece];
    return true;
}

static void multiply_integers(struct tile_operands *tile, unsigned steps)
{
    for (unsigned piece = 0; piece < PIECES; piece++) {
        words totals[4] = {0};
        for (unsigned step = 0; step < steps; step++)
            for (unsigned word = 0; word < 4; word++)
                for (unsigned i = 0; i < 4; i++) {
                    ints x = from_lane(((const ints *)tile->a[step][i / 2])[piece], word);
                    ints y = column_word(tile->b[step], i % 2, word);
                    totals[i] += dot_pairs(x, y);
                }
        for (unsigned i = 0; i < 4; i++)
            ((words *)tile->sum[i / 2][i % 2])[piece] += totals[i];
    }
}

void TILE_PRODUCT(struct tile_operands *tile, uint32_t mode)
{
    struct tile_mode how = (union tile_mode_bits){.bits = mode}.mode;
    bool done = true;
    if (how.format == TILE_S16)
        multiply_integers(tile, how.steps);
    else if (how.format == TILE_TF32)
        done = multiply_floats(tile, how, TILE_TF32, false);
    else if (how.format == TILE_BF16)
        done = multiply_floats(tile, how, TILE_BF16, false);
    else if (how.half_sums)
        done = multiply_floats(tile, how, TILE_F16, true);
    else
        done = multiply_floats(tile, how, TILE_F16, false);
    if (!done)
        hw_tile_product(tile, mode);
}
