/* The formats of texels, and the arithmetic of filtering them. All of it was fitted to an H100. */
#include "emu/exec/routines/texture/texel.h"

#include <math.h>

enum { SRGB_ONE = 1 << 14 };

/* The card's own values for the sRGB curve. Some are not the nearest that its 8 bits could give. */
static const uint16_t srgb_curve[256] = {
    0,     5,     10,    15,    20,    25,    30,    35,    40,    45,    50,    55,    60,
    66,    72,    78,    85,    92,    99,    107,   115,   123,   131,   140,   150,   159,
    169,   180,   190,   201,   213,   224,   236,   250,   262,   276,   290,   304,   318,
    332,   348,   364,   380,   396,   412,   430,   448,   466,   484,   504,   524,   544,
    564,   584,   604,   624,   648,   672,   692,   716,   740,   764,   788,   816,   840,
    864,   896,   920,   944,   976,   1000,  1032,  1064,  1088,  1120,  1152,  1184,  1216,
    1248,  1280,  1312,  1352,  1384,  1416,  1456,  1488,  1528,  1560,  1600,  1640,  1672,
    1712,  1752,  1792,  1832,  1872,  1920,  1952,  2000,  2048,  2080,  2128,  2176,  2224,
    2272,  2320,  2368,  2416,  2464,  2512,  2560,  2608,  2656,  2704,  2752,  2816,  2864,
    2912,  2976,  3024,  3072,  3136,  3184,  3248,  3296,  3360,  3424,  3472,  3536,  3600,
    3664,  3712,  3776,  3840,  3904,  3968,  4032,  4096,  4160,  4224,  4288,  4352,  4416,
    4512,  4576,  4640,  4704,  4768,  4864,  4928,  4992,  5056,  5152,  5216,  5280,  5376,
    5440,  5536,  5600,  5696,  5760,  5824,  5920,  6016,  6080,  6176,  6240,  6336,  6400,
    6496,  6592,  6688,  6752,  6848,  6944,  7008,  7104,  7200,  7296,  7392,  7488,  7584,
    7680,  7744,  7872,  7936,  8064,  8128,  8256,  8320,  8448,  8512,  8640,  8768,  8832,
    8960,  9024,  9152,  9280,  9344,  9472,  9600,  9664,  9792,  9920,  9984,  10112, 10240,
    10304, 10432, 10560, 10688, 10816, 10880, 11008, 11136, 11264, 11392, 11456, 11584, 11712,
    11840, 11968, 12096, 12224, 12352, 12480, 12608, 12736, 12864, 12992, 13120, 13248, 13376,
    13504, 13632, 13760, 13888, 14016, 14144, 14272, 14400, 14528, 14656, 14848, 14976, 15104,
    15232, 15360, 15488, 15616, 15744, 16000, 16128, 16256, 16384};

#define SIGN 0x80000000U

static enum jit_texel_kind channel_kind(const struct jit_texture *texture, unsigned channel)
{
    bool is_alpha = channel > 0 && channel + 1 == texture->channels;
    return texture->kind == JIT_TEXEL_SRGB && is_alpha ? JIT_TEXEL_UNORM : texture->kind;
}

/* The channel's stored bits, extended to 32. */
static void load(const struct jit_texture *texture, const struct tap *tap, unsigned channel,
                 uint32_t *restrict out)
{
    if (texture->channel_bytes == 4) {
        EACH_LANE (lane)
            out[lane] = ((const uint32_t *)tap->texel[lane])[channel];
        return;
    }
    if (texture->channel_bytes == 2)
        EACH_LANE (lane)
            out[lane] = ((const uint16_t *)tap->texel[lane])[channel];
    else
        EACH_LANE (lane)
            out[lane] = ((const uint8_t *)tap->texel[lane])[channel];
    if (texture->kind == JIT_TEXEL_SIGNED || texture->kind == JIT_TEXEL_SNORM) {
        uint32_t sign = 1U << (8 * texture->channel_bytes - 1);
        EACH_LANE (lane)
            out[lane] = (out[lane] ^ sign) - sign;
    }
}

static uint32_t widen_half(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    uint32_t bias = magnitude >= 0x7c00 ? 224 : 112;
    uint32_t wide = magnitude < 0x400 ? bits_of((float)(int32_t)magnitude * 0x1p-24F)
                                      : (magnitude << 13) + (bias << 23);
    return wide | (half & 0x8000) << 16;
}

static void normalize(uint32_t *values, int32_t one)
{
    EACH_LANE (lane) {
        int32_t value = (int32_t)values[lane];
        values[lane] = bits_of((float)(value < -one ? -one : value) / (float)one);
    }
}

CPU_VECTORIZED void texel_read(const struct jit_texture *texture, const struct tap *tap,
                               unsigned channel, uint32_t *restrict out)
{
    load(texture, tap, channel, out);
    if (texture->channel_bytes == 4)
        return;
    enum jit_texel_kind kind = channel_kind(texture, channel);
    if (kind == JIT_TEXEL_UNORM || kind == JIT_TEXEL_SNORM)
        normalize(out, (1 << (8 * texture->channel_bytes - (kind == JIT_TEXEL_SNORM))) - 1);
    else if (kind == JIT_TEXEL_FLOAT)
        EACH_LANE (lane)
            out[lane] = widen_half(out[lane]);
    else if (kind == JIT_TEXEL_SRGB)
        EACH_LANE (lane)
            out[lane] = bits_of((float)srgb_curve[out[lane]] / SRGB_ONE);
}

/* Normalized integers are summed exactly, and the sum is rounded to a 16-bit format. */
static void blend_integers(const struct jit_texture *texture, const struct tap *taps,
                           unsigned count, unsigned channel, uint32_t *restrict out)
{
    int32_t sum[JIT_LANES] = {0};
    for (unsigned i = 0; i < count; i++) {
        load(texture, &taps[i], channel, out);
        EACH_LANE (lane)
            sum[lane] += (int32_t)out[lane] * taps[i].weight[lane];
    }
    bool is_signed = texture->kind == JIT_TEXEL_SNORM;
    if (is_signed && texture->channel_bytes == 1) {
        /* Nearly a product with 32767 / (127 * 256). */
        EACH_LANE (lane)
            out[lane] = sum[lane] + (((sum[lane] & ~15) + (sum[lane] >> 8) + 64) >> 7);
    } else {
        int32_t scale = texture->channel_bytes == 1 ? UINT16_MAX / UINT8_MAX : 1;
        EACH_LANE (lane)
            out[lane] = (sum[lane] * scale + JIT_TEX_ONE / 2) >> 8;
    }
    normalize(out, is_signed ? INT16_MAX : UINT16_MAX);
}

/* Each 8 entries of the sRGB curve share the exponent of their largest. */
static void widen_to_groups(const struct jit_texture *texture, const struct tap *quad,
                            unsigned channel, int32_t *restrict top)
{
    uint32_t codes[JIT_LANES];
    for (unsigned i = 0; i < QUAD_TAPS; i++) {
        load(texture, &quad[i], channel, codes);
        EACH_LANE (lane) {
            int32_t exponent =
                (int32_t)(bits_of((float)srgb_curve[codes[lane] | 7] / SRGB_ONE) >> 23);
            top[lane] = quad[i].weight[lane] && exponent > top[lane] ? exponent : top[lane];
        }
    }
}

/* Adds a quad's weighted floats to `sum`. The card aligns them to the largest and keeps 4 bits more
 * than their format has, or 8 bits of sRGB. It flushes subnormals. An infinity or NaN counts even
 * if its weight has been rounded to nothing. */
static void add_quad(const struct jit_texture *texture, const struct tap *quad, unsigned channel,
                     double *restrict sum)
{
    bool half = texture->channel_bytes < 4;
    uint32_t values[QUAD_TAPS][JIT_LANES];
    int32_t top[JIT_LANES];
    EACH_LANE (lane)
        top[lane] = half ? 127 - 14 : 0;
    for (unsigned i = 0; i < QUAD_TAPS; i++) {
        texel_read(texture, &quad[i], channel, values[i]);
        EACH_LANE (lane) {
            bool counts = (values[i][lane] & ~SIGN) >= 0x7f800000;
            values[i][lane] = quad[i].weight[lane] || counts ? values[i][lane] : SIGN;
            int32_t exponent = (int32_t)(values[i][lane] >> 23 & 0xff);
            top[lane] = exponent > top[lane] ? exponent : top[lane];
        }
    }
    if (texture->kind == JIT_TEXEL_SRGB)
        widen_to_groups(texture, quad, channel, top);
    int32_t spare = texture->kind == JIT_TEXEL_SRGB ? 7 - 23 : half ? 4 - 13 : 4;
    for (unsigned i = 0; i < QUAD_TAPS; i++)
        EACH_LANE (lane) {
            int32_t exponent = (int32_t)(values[i][lane] >> 23 & 0xff);
            int32_t lost = top[lane] - exponent - spare;
            uint32_t keep = ~0U << ((lost < 0 ? 0 : lost) & 31);
            keep = lost > 23 || exponent == 0 ? SIGN : keep;
            int32_t weight = quad[i].weight[lane] | (exponent == 0xff);
            sum[lane] += (double)float_of(values[i][lane] & keep) * weight;
        }
}

/* Rounds the magnitude to `bits` bits, with ties away from zero. */
static float round_away(double value, unsigned bits)
{
    uint64_t pattern;
    memcpy(&pattern, &value, sizeof pattern);
    uint64_t unit = 1ULL << (53 - bits);
    pattern = (pattern + unit / 2) & -unit;
    memcpy(&value, &pattern, sizeof value);
    return (float)value;
}

static void blend_floats(const struct jit_texture *texture, const struct tap *taps, unsigned count,
                         unsigned channel, uint32_t *restrict out)
{
    double sum[JIT_LANES];
    EACH_LANE (lane)
        sum[lane] = -0.0;
    for (unsigned i = 0; i < count; i += QUAD_TAPS)
        add_quad(texture, &taps[i], channel, sum);

    if (texture->channel_bytes == 4) {
        EACH_LANE (lane) {
            float value = round_away(sum[lane] / JIT_TEX_ONE, 24);
            uint32_t bits = fabsf(value) < 0x1p-126F ? bits_of(value) & SIGN : bits_of(value);
            out[lane] = isnan(value) ? 0x7fffffff : bits;
        }
        return;
    }
    EACH_LANE (lane) {
        /* A subnormal half has the spacing of the least normal ones, so lift it among them. */
        double size = fabs(sum[lane] / JIT_TEX_ONE);
        float lift = size < 0x1p-14 ? 0x1p-14F : 0;
        float value = copysignf(round_away(size + lift, 11) - lift, (float)sum[lane]);
        out[lane] = isnan(value) ? 0x7fffe000 : bits_of(value);
    }
}

CPU_VECTORIZED void texel_blend(const struct jit_texture *texture, const struct tap *taps,
                                unsigned count, unsigned channel, uint32_t *restrict out)
{
    enum jit_texel_kind kind = channel_kind(texture, channel);
    if (kind == JIT_TEXEL_UNORM || kind == JIT_TEXEL_SNORM)
        blend_integers(texture, taps, count, channel, out);
    else
        blend_floats(texture, taps, count, channel, out);
}

/* The card cuts the value to 4 bits more than the format has before it scales and rounds. */
static uint32_t quantize(float value, unsigned bits)
{
    uint32_t fixed = (uint32_t)ldexpf(fminf(fmaxf(value, 0), 1), (int)bits + 4);
    return (fixed - (fixed >> bits) + 7) >> 4;
}

static uint32_t truncate_to_half(float value)
{
    uint32_t sign = bits_of(value) >> 16 & 0x8000;
    float size = fabsf(value);
    if (!isfinite(value))
        return isnan(value) ? 0x7fff : sign | 0x7c00;
    if (size < 0x1p-14F)
        return sign | (uint32_t)(size * 0x1p24F);
    return sign | (bits_of(fminf(size, 65504)) - (112U << 23)) >> 13;
}

static uint32_t encode(enum jit_texel_kind kind, unsigned bits, float value)
{
    switch (kind) {
    case JIT_TEXEL_FLOAT:
        return bits == 16 ? truncate_to_half(value) : bits_of(value);
    case JIT_TEXEL_UNORM:
        return quantize(value, bits);
    case JIT_TEXEL_SNORM:
        return quantize(value, bits - 1) - quantize(-value, bits - 1);
    case JIT_TEXEL_SRGB:
        return quantize(
            value <= 0.0031308F ? value * 12.92F : 1.055F * powf(value, 1 / 2.4F) - 0.055F, bits);
    default:
        return bits_of(value);
    }
}

static uint32_t round_to_half(float value)
{
    uint32_t half = truncate_to_half(value);
    if (!isfinite(value))
        return half;
    float below = fabsf(float_of(widen_half(half)));
    float above = (half & 0x7fff) == 0x7bff ? 0x1p16F : fabsf(float_of(widen_half(half + 1)));
    float middle = (below + above) / 2;
    return half + (fabsf(value) > middle || (fabsf(value) == middle && half & 1));
}

void texel_narrow(uint32_t *values)
{
    EACH_LANE (lane)
        values[lane] = round_to_half(float_of(values[lane]));
}

static uint32_t saturate(enum jit_texel_kind kind, unsigned bits, uint32_t value)
{
    bool is_signed = kind == JIT_TEXEL_SIGNED;
    int64_t wide = is_signed ? (int64_t)(int32_t)value : value;
    int64_t most = (1LL << (bits - is_signed)) - 1;
    return wide > most ? most : wide < -most - 1 ? -most - 1 : wide;
}

void texel_write(const struct jit_texture *texture, const uint32_t colour[4], char *texel)
{
    size_t bytes = texture->channel_bytes;
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t bits = texture->kind <= JIT_TEXEL_SIGNED
                            ? saturate(texture->kind, 8 * bytes, colour[channel])
                            : encode(texture->kind, 8 * bytes, float_of(colour[channel]));
        memcpy(texel + channel * bytes, &bits, bytes);
    }
}

void jit_texture_set_border(struct jit_texture *texture, const float colour[4])
{
    size_t bytes = texture->channel_bytes;
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t bits = encode(channel_kind(texture, channel), 8 * bytes, colour[channel]);
        memcpy((char *)texture->border + channel * bytes, &bits, bytes);
    }
}
