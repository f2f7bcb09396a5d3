/* The tile product one number at a time, for any CPU and any operands. */
#include "jit/routines/matrix.h"

#include <math.h>

enum { LEAST_NORMAL_F16 = -14, LEAST_NORMAL_F32 = -126, GPU_NAN = 0x7fffffff };
enum { DEPTH = 8 * TILE_STEPS };

union single {
    uint32_t bits;
    float value;
};

/* Doubles hold every product and every total exactly. */
struct term {
    double value;
    int exponent;
};

static struct term term_of(double value, bool is_half)
{
    int least = is_half ? LEAST_NORMAL_F16 : LEAST_NORMAL_F32;
    int exponent = isnormal(value) ? ilogb(value) : least;
    return (struct term){value, exponent < least ? least : exponent};
}

static double widen_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static struct term factor(enum tile_format format, uint32_t word, unsigned half)
{
    uint16_t bits = word >> 16 * half;
    if (format == TILE_F16 || format == TILE_FP8)
        return term_of(widen_half(bits), true);
    if (format == TILE_BF16)
        return term_of((union single){(uint32_t)bits << 16}.value, false);
    return term_of(half ? (union single){word & 0xffffe000}.value : 0, false);
}

static uint32_t cut_off(double total, bool to_odd)
{
    union single result = {.value = (float)total};
    if (fabs(total) >= 0x1p128)
        return result.bits;
    result.bits -= fabsf(result.value) > fabs(total);
    result.bits |= to_odd && result.value != total;
    return result.value == 0 ? 0 : result.bits;
}

static uint32_t add_terms(const struct term *terms, unsigned count, struct tile_mode mode)
{
    bool half_sums = mode.half_sums;
    int bits = mode.format == TILE_FP8 ? TILE_FRACTION_BITS_FP8 : TILE_FRACTION_BITS;
    int top = half_sums ? TILE_LEAST_EXPONENT_F16 : TILE_LEAST_EXPONENT_F32;
    for (unsigned i = 0; i < count; i++)
        if (terms[i].value != 0 && terms[i].exponent > top)
            top = terms[i].exponent;
    double scale = ldexp(1, bits - top);
    double total = 0;
    for (unsigned i = 0; i < count; i++)
        total += trunc(terms[i].value * scale);
    uint32_t dropped = mode.format == TILE_FP8 && !half_sums ? (1U << (23 - bits)) - 1 : 0;
    return isnan(total) ? GPU_NAN : cut_off(total / scale, half_sums) & ~dropped;
}

/* Number k of a row or a column is half k % 2 of its word k / 2. */
static void multiply_row(const struct tile_operands *tile, tile_sums sums, struct tile_mode mode,
                         unsigned row, struct term (*columns)[DEPTH])
{
    unsigned h = row / 8;
    unsigned quad = row % 8 * 4;
    struct term factors[DEPTH];
    unsigned places[DEPTH];
    unsigned count = 0;
    for (unsigned k = 0; k < 8U * mode.steps; k++) {
        unsigned lane = quad + k / 2 % 4;
        if (mode.sparse && !(uint16_t)(tile->present[k / 8][h][lane] >> 16 * (k % 2)))
            continue;
        factors[count] = factor(mode.format, tile->a[k / 8][h][lane], k % 2);
        places[count++] = k;
    }
    for (unsigned column = 0; column < 8; column++) {
        uint32_t *sum = &sums[h][column % 2][quad + column / 2];
        struct term terms[DEPTH + 1];
        for (unsigned i = 0; i < count; i++) {
            struct term other = columns[column][places[i]];
            terms[i].value = factors[i].value * other.value * (1 << mode.excess);
            terms[i].exponent = factors[i].exponent + other.exponent + mode.excess;
        }
        terms[count] = term_of((union single){*sum}.value, mode.half_sums);
        *sum = add_terms(terms, count + 1, mode);
    }
}

static void multiply_floats(const struct tile_operands *tile, tile_columns b, tile_sums sums,
                            struct tile_mode mode)
{
    struct term columns[8][DEPTH];
    for (unsigned column = 0; column < 8; column++)
        for (unsigned k = 0; k < 8U * mode.steps; k++)
            columns[column][k] = factor(mode.format, b[k / 8][4 * column + k / 2 % 4], k % 2);
    for (unsigned row = 0; row < 16; row++)
        multiply_row(tile, sums, mode, row, columns);
}

static uint32_t multiply_words(enum tile_format format, uint32_t x, uint32_t y)
{
    if (format == TILE_BITS)
        return (uint32_t)__builtin_popcount(x & y);
    return (uint32_t)((int16_t)x * (int16_t)y) +
           (uint32_t)((int16_t)(x >> 16) * (int16_t)(y >> 16));
}

static void multiply_integers(const struct tile_operands *tile, tile_columns b, tile_sums sums,
                              struct tile_mode mode)
{
    for (unsigned i = 0; i < 4 * JIT_LANES; i++) {
        unsigned lane = i % JIT_LANES, row = i / JIT_LANES / 2, column = i / JIT_LANES % 2;
        for (unsigned k = 0; k < 4U * mode.steps; k++) {
            uint32_t x = tile->a[k / 4][row][lane / 4 * 4 + k % 4];
            uint32_t y = b[k / 4][4 * (lane % 4 * 2 + column) + k % 4];
            sums[row][column][lane] += multiply_words(mode.format, x, y);
        }
    }
}

void hw_tile_product(struct tile_operands *tile, uint32_t mode, const struct tile_strip *strip)
{
    struct tile_mode how = (union tile_mode_bits){.bits = mode}.mode;
    struct tile_strip tiles = tile_strip_or_own(strip, tile);
    bool are_integers = how.format == TILE_S16 || how.format == TILE_BITS;
    for (uint32_t i = 0; i < tiles.count; i++)
        (are_integers ? multiply_integers : multiply_floats)(tile, tiles.b[i], tiles.sums[i], how);
}
