/* The vector versions of the tile product against the scalar one, which follows the description in
 * jit/routines/matrix.h. The conformance case instructions/tensor_sm90 holds them to a GPU. */
#include "jit/routines/matrix.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
}

/* The numbers of one operand: their exponent fields, and how often they are special. */
struct range {
    int middle, spread;
    uint32_t zeros, ones; /* of 8: how many are zero, and how many have the greatest significand */
};

static struct range random_range(int limit)
{
    int middle = next_random() % 2 ? limit / 2 : (int)(next_random() % limit);
    return (struct range){middle, 1 << next_random() % 6, next_random() % 12 / 8 * 6,
                          next_random() % 8 ? 0 : 8};
}

static uint32_t random_number(struct range range, unsigned exponent_bits, unsigned fraction_bits)
{
    int greatest = (1 << exponent_bits) - 1 - (next_random() % 4096 != 0);
    int field = range.middle + (range.ones ? 0 : (int)(next_random() % range.spread));
    field = field > greatest ? greatest : field;
    uint32_t fraction = (range.ones ? UINT32_MAX : next_random()) >> (32 - fraction_bits);
    uint32_t size = next_random() % 8 < range.zeros ? 0 : field << fraction_bits | fraction;
    return size | (range.ones ? 0 : next_random() % 2 << (exponent_bits + fraction_bits));
}

static void fill(void *place, size_t bytes, enum tile_format format)
{
    unsigned exponent_bits = format == TILE_F16 || format == TILE_FP8 ? 5 : 8;
    struct range range = random_range((1 << exponent_bits) - 1);
    for (uint32_t *word = place; bytes; bytes -= sizeof *word, word++) {
        if (format == TILE_TF32)
            *word = random_number(range, 8, 23);
        else
            *word = random_number(range, exponent_bits, 15 - exponent_bits) << 16 |
                    random_number(range, exponent_bits, 15 - exponent_bits);
    }
}

/* The file is built once for each level, so that meson can show either as skipped. */
__attribute__((constructor)) static void skip_without_the_level(void)
{
    enum { SKIPPED = 77 };
    __builtin_cpu_init();
    if (!(WIDE ? __builtin_cpu_supports("avx512bw") : __builtin_cpu_supports("avx2")))
        exit(SKIPPED);
}

static const struct tile_mode modes[] = {
    {TILE_F16, 1, false, false, 0},  {TILE_F16, 2, false, false, 0},
    {TILE_F16, 2, false, true, 0},   {TILE_BF16, 2, false, false, 0},
    {TILE_TF32, 2, false, false, 0}, {TILE_S16, 4, false, false, 0},
    {TILE_TF32, 1, false, false, 0}, {TILE_TF32, 4, false, false, 0},
    {TILE_FP8, 4, false, false, 16}, {TILE_FP8, 4, false, true, 8},
};

UNIT_TABLE(vector_code_gives_the_same_bits, modes)
{
    uint32_t mode = (union tile_mode_bits){modes[_i]}.bits;
    for (int round = 0; round < 2000; round++) {
        struct tile_operands start = {0};
        fill(start.a, sizeof start.a, modes[_i].format);
        fill(start.b, sizeof start.b, modes[_i].format);
        if (round % 4)
            fill(start.sum, sizeof start.sum, TILE_TF32);
        struct tile_operands want = start;
        hw_tile_product(&want, mode, NULL);
        struct tile_operands got = start;
        (WIDE ? hw_tile_product_avx512 : hw_tile_product_avx2)(&got, mode, NULL);
        if (memcmp(got.sum, want.sum, sizeof got.sum) != 0)
            ck_abort_msg("round %d differs", round);
    }
}
END_TEST

UNIT_TABLE(a_strip_gives_what_its_tiles_give_alone, modes)
{
    enum { COUNT = 3 };
    uint32_t mode = (union tile_mode_bits){modes[_i]}.bits;
    for (int round = 0; round < 200; round++) {
        struct tile_operands tile = {0};
        _Alignas(64) tile_columns b[COUNT];
        _Alignas(64) tile_sums want[COUNT];
        _Alignas(64) tile_sums got[COUNT];
        fill(tile.a, sizeof tile.a, modes[_i].format);
        for (int i = 0; i < COUNT; i++) {
            fill(b[i], sizeof b[i], modes[_i].format);
            fill(got[i], sizeof got[i], TILE_TF32);
            memcpy(tile.b, b[i], sizeof tile.b);
            memcpy(tile.sum, got[i], sizeof tile.sum);
            hw_tile_product(&tile, mode, NULL);
            memcpy(want[i], tile.sum, sizeof tile.sum);
        }
        (WIDE ? hw_tile_product_avx512 : hw_tile_product_avx2)(&tile, mode,
                                                               &(struct tile_strip){COUNT, got, b});
        if (memcmp(got, want, sizeof got) != 0)
            ck_abort_msg("round %d differs", round);
    }
}
END_TEST
