/* The vector code for textures and surfaces against the general code, on random images. The
 * conformance cases api/texture_* and api/surfaces hold both to a GPU. */
#include "emu/exec/routines/texture/texel.h"
#include "emu/exec/routines/texture/vector.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

enum { HANDLE = 1, IMAGES = 1500, WARPS = 12 };

__attribute__((constructor)) static void skip_without_avx2(void)
{
    enum { SKIPPED = 77 };
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2"))
        exit(SKIPPED);
}

static uint32_t random_word(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
}

static int32_t below(int32_t limit)
{
    return (int32_t)(random_word() % limit);
}

static const struct format {
    enum jit_texel_kind kind;
    unsigned bytes;
} formats[] = {
    {JIT_TEXEL_FLOAT, 4},    {JIT_TEXEL_FLOAT, 2},  {JIT_TEXEL_UNORM, 1},    {JIT_TEXEL_UNORM, 2},
    {JIT_TEXEL_SNORM, 1},    {JIT_TEXEL_SNORM, 2},  {JIT_TEXEL_UNSIGNED, 1}, {JIT_TEXEL_SIGNED, 1},
    {JIT_TEXEL_UNSIGNED, 2}, {JIT_TEXEL_SIGNED, 2}, {JIT_TEXEL_SIGNED, 4},
};

/* Floats get exponents from a range of the image's own, and often few bits set or few clear, so
 * that sums tie and carry. */
static void fill(char *data, size_t size, struct format format)
{
    unsigned fraction_bits = format.bytes == 4 ? 23 : 10, sign_bit = 8 * format.bytes - 1;
    int32_t greatest = (1 << (sign_bit - fraction_bits)) - 1;
    int32_t middle = below(greatest), spread = 1 << below(7), zeros = below(12) / 8 * 6;
    uint32_t kept = below(2) ? UINT32_MAX : 0x700003, flipped = below(4) ? 0 : UINT32_MAX;
    for (size_t at = 0; at < size; at += format.bytes) {
        uint32_t bits = random_word();
        if (format.kind == JIT_TEXEL_FLOAT) {
            int32_t exponent = middle + below(spread);
            exponent = below(2000) == 0 ? greatest : exponent < greatest ? exponent : greatest - 1;
            bits = (((bits & kept) ^ flipped) & ((1U << fraction_bits) - 1)) | exponent
                                                                                   << fraction_bits;
            bits = (below(8) < zeros ? 0 : bits) | (uint32_t)below(2) << sign_bit;
        }
        memcpy(data + at, &bits, format.bytes);
    }
}

static size_t bytes_of(const struct jit_texture *texture)
{
    return texture->levels->slice_pitch * texture->levels->size[2];
}

static struct jit_texture random_image(struct format format)
{
    struct jit_texture texture = {format.kind, 1 << below(3), format.bytes, .level_count = 1};
    texture.axes = 1 + below(3);
    texture.layered = texture.axes < 3 && below(4) == 0;
    struct jit_texture_level *level = texture.levels;
    /* A long row keeps more bits of a normalized coordinate. */
    level->size[0] = 1 + below(texture.axes == 1 && below(40) == 0 ? 100000 : 70);
    level->size[1] = texture.axes > 1 ? 1 + below(12) : 1;
    level->size[2] = texture.axes > 2 || texture.layered ? 1 + below(5) : 1;
    level->pitch = (size_t)(level->size[0] + below(2)) * texture.channels * format.bytes;
    level->slice_pitch = level->pitch * level->size[1];
    level->base = malloc(bytes_of(&texture));
    fill(level->base, bytes_of(&texture), format);
    return texture;
}

static void choose_sampler(struct jit_texture *texture)
{
    for (unsigned axis = 0; axis < 3; axis++)
        texture->address[axis] = below(4);
    texture->normalized = below(2);
    texture->linear = texture->kind > JIT_TEXEL_SIGNED && below(3);
    texture->fetch_only = texture->axes == 1 && !texture->layered && below(3) == 0;
    fill((char *)texture->border, (size_t)texture->channels * texture->channel_bytes,
         (struct format){texture->kind, texture->channel_bytes});
}

/* A warp's places lie all in the image, or around it too, or anywhere, or side by side. */
enum pattern { INSIDE, AROUND, ANYWHERE, IN_ROWS, PATTERNS };

static void place_floats(enum pattern pattern, int32_t size, float unit, bool is_x, uint32_t *out)
{
    static const float odd[] = {NAN,        INFINITY, -INFINITY, -0x1p-130F, -0.0F,
                                -0x1p-100F, 1,        2,         3e9F};
    float first = (float)below(size * 4) / 4;
    EACH_LANE (lane) {
        float share = (float)below(1 << 24) * 0x1p-24F;
        float x = pattern == IN_ROWS  ? first + (float)(lane % 8 * is_x)
                  : pattern == INSIDE ? 0.5F + share * (float)(size - 1)
                                      : (5 * share - 2) * (float)size;
        out[lane] = pattern != ANYWHERE ? bits_of(x * unit)
                    : below(2)          ? bits_of(odd[below(COUNT_OF(odd))])
                                        : random_word();
    }
}

static void place_integers(enum pattern pattern, int32_t size, bool is_x, uint32_t *out)
{
    int32_t first = below(size);
    EACH_LANE (lane)
        out[lane] = pattern == IN_ROWS  ? first + lane % 8 * is_x
                    : pattern == INSIDE ? (uint32_t)below(size)
                    : pattern == AROUND ? (uint32_t)(below(size + 4) - 2)
                                        : random_word();
}

static struct jit_texels place_samples(const struct jit_texture *texture)
{
    struct jit_texels texels = {0};
    const int32_t *size = texture->levels->size;
    enum pattern pattern = below(PATTERNS);
    place_integers(pattern, size[texture->layered ? 2 : 0], texture->fetch_only, texels.in[0]);
    for (unsigned axis = 0; axis < texture->axes && !texture->fetch_only; axis++)
        place_floats(pattern, size[axis], texture->normalized ? 1 / (float)size[axis] : 1,
                     axis == 0, texels.in[texture->layered + axis]);
    return texels;
}

UNIT_TABLE(textures_give_the_same_bits, formats)
{
    int served = 0;
    for (int image = 0; image < IMAGES; image++) {
        struct jit_texture texture = random_image(formats[_i]);
        jit_textures[HANDLE] = &texture;
        for (int warp = 0; warp < WARPS; warp++) {
            choose_sampler(&texture);
            union jit_texture_access access = {0};
            access.op = texture.fetch_only ? JIT_TEX_FETCH : JIT_TEX_BASE;
            access.axes = texture.axes;
            access.layered = texture.layered;
            struct jit_texels want = place_samples(&texture), got = want;
            memset(got.out, 0xff, sizeof got.out);
            if (!texels_try_vectors(UINT32_MAX, access.mode, HANDLE, &got))
                continue;
            served++;
            hw_texels(NULL, UINT32_MAX, 0, access.mode, HANDLE, &want);
            if (memcmp(&got, &want, sizeof got) != 0)
                ck_abort_msg("image %d differs in warp %d", image, warp);
        }
        free(texture.levels->base);
    }
    ck_assert_int_gt(served, IMAGES * WARPS / 2);
}
END_TEST

static union jit_texture_access random_surface_access(const struct jit_texture *surface)
{
    union jit_texture_access access = {0};
    access.op = below(2) ? JIT_SURFACE_LOAD : JIT_SURFACE_STORE;
    access.axes = surface->axes;
    access.layered = surface->layered;
    access.bytes = 1 << below(3);
    access.detail = 1 << below(3);
    access.edge = below(3);
    return access;
}

static struct jit_texels place_items(const struct jit_texture *surface,
                                     union jit_texture_access access)
{
    struct jit_texels texels = {0};
    const struct jit_texture_level *level = surface->levels;
    enum pattern pattern = below(PATTERNS);
    int32_t bytes = access.bytes * access.detail;
    uint32_t(*at)[JIT_LANES] = &texels.in[access.layered];
    place_integers(pattern, level->size[2], false, texels.in[0]);
    place_integers(pattern, (int32_t)level->pitch / bytes + 1, true, at[0]);
    for (unsigned axis = 1; axis < access.axes; axis++)
        place_integers(pattern, level->size[axis], false, at[axis]);
    EACH_LANE (lane) {
        at[0][lane] = at[0][lane] * bytes + (below(1000) == 0);
        for (unsigned i = 0; i < access.detail; i++)
            at[access.axes + i][lane] = random_word() >> (32 - 8 * access.bytes);
    }
    return texels;
}

/* If the vector code served an access that should fault, the general code would crash here. */
UNIT_TEST(surfaces_move_the_same_bytes)
{
    int served = 0;
    for (int image = 0; image < IMAGES; image++) {
        struct jit_texture surface = random_image(formats[below(COUNT_OF(formats))]),
                           twin = surface;
        size_t bytes = bytes_of(&surface);
        twin.levels->base = memcpy(malloc(bytes), surface.levels->base, bytes);
        jit_textures[HANDLE] = &surface;
        jit_textures[HANDLE + 1] = &twin;
        for (int warp = 0; warp < WARPS; warp++) {
            union jit_texture_access access = random_surface_access(&surface);
            uint32_t active = below(2) ? UINT32_MAX : random_word() | 1;
            struct jit_texels want = place_items(&surface, access), got = want;
            if (!texels_try_vectors(active, access.mode, HANDLE, &got))
                continue;
            served++;
            hw_texels(NULL, active, 0, access.mode, HANDLE + 1, &want);
            bool same = memcmp(surface.levels->base, twin.levels->base, bytes) == 0;
            for (unsigned i = 0; i < access.detail; i++)
                EACH_LANE (lane)
                    same &= !(active >> lane & 1) || got.out[i][lane] == want.out[i][lane];
            if (!same)
                ck_abort_msg("image %d differs in warp %d", image, warp);
        }
        free(surface.levels->base);
        free(twin.levels->base);
    }
    ck_assert_int_gt(served, IMAGES * WARPS / 2);
}
END_TEST
