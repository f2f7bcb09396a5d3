#include "jit/routines/microscale.h"

#include "ptx/ops.h"

#include <math.h>
#include <string.h>

enum { ROWS = 16, COLUMNS = 8, MOST_NUMBERS = 128 };

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double from_fields(unsigned bits, unsigned exponent_bits, unsigned mantissa_bits)
{
    int bias = (1 << exponent_bits) / 2 - 1;
    int exponent = (int)(bits >> mantissa_bits) & ((1 << exponent_bits) - 1);
    unsigned significand = (bits & ((1U << mantissa_bits) - 1)) | (exponent > 0) << mantissa_bits;
    double size = significand * power_of_two(exponent + !exponent - bias - (int)mantissa_bits);
    return bits >> (exponent_bits + mantissa_bits) & 1 ? -size : size;
}

/* An e2m1 that has a byte to itself lies in the middle of it. */
static double value_of(enum ptx_type type, unsigned byte)
{
    unsigned magnitude = byte & 0x7f;
    switch (type) {
    case PTX_E2M1:
        return from_fields(byte >> 2, 2, 1);
    case PTX_E2M3:
        return from_fields(byte, 2, 3);
    case PTX_E3M2:
        return from_fields(byte, 3, 2);
    case PTX_E5M2:
        if (magnitude >= 0x7c)
            return magnitude > 0x7c ? NAN : byte & 0x80 ? -INFINITY : INFINITY;
        return from_fields(byte, 5, 2);
    case PTX_UE8M0:
        return byte == 0xff ? NAN : power_of_two((int)byte - 127);
    default:
        return magnitude == 0x7f ? NAN : from_fields(type == PTX_UE4M3 ? magnitude : byte, 4, 3);
    }
}

/* The bits of number k of line g, in a byte. The registers of two steps are `pitch` words apart. */
static unsigned byte_at(const uint32_t *words, size_t pitch, unsigned g, unsigned k,
                        union microscale_mode mode)
{
    unsigned word = mode.two_in_a_byte ? k / 8 : k / 4;
    uint32_t bits = words[word / 4 * pitch + 4 * g + word % 4];
    return mode.two_in_a_byte ? (bits >> k % 8 * 4 & 0xf) << 2 : bits >> k % 4 * 8 & 0xff;
}

static double scale_at(const struct microscale_scales *scales, unsigned lane, unsigned block,
                       union microscale_mode mode)
{
    if (!mode.block_count)
        return 1;
    unsigned byte = (scales->first_byte[lane] + block) % 4;
    return value_of(mode.scale_type, scales->bytes[lane] >> 8 * byte & 0xff);
}

/* Each number times its scale, which is exact. */
static void read_columns(const struct microscale_operands *operands, union microscale_mode mode,
                         unsigned count, unsigned per_block, double columns[][COLUMNS])
{
    const struct microscale_scales *scales = &operands->scales[1];
    for (unsigned g = 0; g < COLUMNS; g++) {
        unsigned lane = mode.block_count ? 4 * g + scales->holder[(size_t)4 * g] % 4 : 0;
        for (unsigned first = 0; first < count; first += per_block) {
            double scale = scale_at(scales, lane, first / per_block, mode);
            for (unsigned k = first; k < first + per_block; k++)
                columns[k][g] =
                    scale * value_of(mode.b_type, byte_at((const uint32_t *)operands->tile.b,
                                                          JIT_LANES, g, k, mode));
        }
    }
}

static void add_to_row(struct tile_operands *tile, unsigned row, const double *sums)
{
    for (unsigned n = 0; n < COLUMNS; n++) {
        uint32_t *bits = &tile->sum[row / 8][n % 2][row % 8 * 4 + n / 2];
        float sum;
        memcpy(&sum, bits, sizeof sum);
        sum = (float)(sum + sums[n]);
        memcpy(bits, &sum, sizeof sum);
    }
}

void hw_microscale_product(struct microscale_operands *operands, uint64_t bits)
{
    union microscale_mode mode = {.bits = bits};
    unsigned count = mode.steps * (mode.two_in_a_byte ? 32 : 16);
    unsigned per_block = mode.block_count ? count / mode.block_count : count;
    double columns[MOST_NUMBERS][COLUMNS] = {0};
    read_columns(operands, mode, count, per_block, columns);

    struct tile_operands *tile = &operands->tile;
    const size_t pitch = sizeof tile->a[0] / sizeof(uint32_t);
    for (unsigned row = 0; row < ROWS; row++) {
        unsigned g = row % 8;
        size_t half = (size_t)(row / 8) * JIT_LANES;
        const struct microscale_scales *scales = &operands->scales[0];
        unsigned lane =
            mode.block_count ? 4 * g + scales->holder[(size_t)4 * g] % 2 * 2 + row / 8 : 0;
        double sums[COLUMNS] = {0};
        for (unsigned first = 0; first < count; first += per_block) {
            double scale = scale_at(scales, lane, first / per_block, mode);
            for (unsigned k = first; k < first + per_block; k++) {
                if (mode.sparse && !byte_at((uint32_t *)tile->present + half, pitch, g, k, mode))
                    continue;
                double x = scale * value_of(mode.a_type,
                                            byte_at((uint32_t *)tile->a + half, pitch, g, k, mode));
                for (unsigned n = 0; n < COLUMNS; n++)
                    sums[n] += x * columns[k][n];
            }
        }
        add_to_row(tile, row, sums);
    }
}
