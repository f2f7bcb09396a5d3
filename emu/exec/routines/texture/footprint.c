#include "emu/exec/routines/texture/footprint.h"

#include <math.h>

/* A place on an axis has one fractional bit more than a weight, by which that is rounded. */
enum { PLACE_BITS = 9 };

/* Each lane's level of the texture, at its slice. */
struct images {
    const char *base[JIT_LANES];
    size_t pitch[JIT_LANES], slice_pitch[JIT_LANES];
    int32_t size[3][JIT_LANES];
};

/* The texels on either side of a place, which are -1 for the border, and the weight of the second.
 */
struct span {
    int32_t index[2][JIT_LANES], weight[JIT_LANES];
};

static int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    value = value > high ? high : value;
    return value < low ? low : value;
}

static void set_image(struct images *images, unsigned lane, const struct jit_texture_level *level)
{
    images->base[lane] = level->base;
    images->pitch[lane] = level->pitch;
    images->slice_pitch[lane] = level->slice_pitch;
    for (unsigned axis = 0; axis < 3; axis++)
        images->size[axis][lane] = level->size[axis];
}

static void find_images(const struct jit_texture *texture, const struct samples *samples,
                        struct images *restrict images)
{
    if (samples->level)
        EACH_LANE (lane)
            set_image(images, lane, &texture->levels[samples->level[lane]]);
    else
        EACH_LANE (lane)
            set_image(images, lane, texture->levels);
    if (samples->slice)
        EACH_LANE (lane)
            images->base[lane] += samples->slice[lane] * images->slice_pitch[lane];
}

static enum jit_address_mode address_mode(const struct jit_texture *texture,
                                          const struct samples *samples, unsigned axis)
{
    enum jit_address_mode mode = texture->address[axis];
    return samples->seamless || (!samples->normalized && mode != JIT_BORDER) ? JIT_CLAMP : mode;
}

/* Rounds down to fixed point. NaNs and subnormals count as zero. */
static int32_t to_fixed(float x, float limit, float one)
{
    x = fabsf(x) >= 0x1p-126F ? x : 0;
    x = x < limit ? x : limit;
    x = x > -limit ? x : -limit;
    return (int32_t)floorf(x * one);
}

/* The fractional bits that the card keeps of a normalized coordinate. */
static unsigned coordinate_bits(const struct jit_texture *texture, unsigned axis)
{
    int32_t size = texture->levels[0].size[axis];
    return 21 + (size > 8192) + (size > 65536);
}

/* Turns positions into places in texels. If the mode repeats, they lie in the first period. */
static void find_places(const struct jit_texture *texture, const struct samples *samples,
                        unsigned axis, const int32_t *size, int32_t *restrict place)
{
    enum jit_address_mode mode = address_mode(texture, samples, axis);
    const float *x = samples->position[axis];
    int32_t periods = mode == JIT_WRAP ? 1 : mode == JIT_MIRROR ? 2 : 0;
    if (samples->normalized) {
        unsigned bits = coordinate_bits(texture, axis);
        float one = (float)(1 << bits);
        if (periods)
            EACH_LANE (lane)
                place[lane] =
                    to_fixed(x[lane] - 2 * truncf(x[lane] / 2), 2, one) & ((periods << bits) - 1);
        else
            EACH_LANE (lane)
                place[lane] = to_fixed(x[lane], 16, one);
        EACH_LANE (lane)
            place[lane] = (int32_t)((int64_t)place[lane] * size[lane] >> (bits - PLACE_BITS));
    } else {
        EACH_LANE (lane)
            place[lane] = to_fixed(x[lane], 0x1p20F, 1 << PLACE_BITS);
    }
    if (!samples->offsets)
        return;
    EACH_LANE (lane) {
        int32_t offset = (int32_t)((samples->offsets[axis].lane[lane] + 8) & 15) - 8;
        int32_t period = periods * size[lane] << PLACE_BITS;
        place[lane] += offset * (1 << PLACE_BITS);
        if (period)
            place[lane] = (place[lane] + 8 * period) % period;
    }
}

/* An index is at most one texel outside the first period of a mode that repeats. */
static void apply_mode(enum jit_address_mode mode, const int32_t *size, int32_t *restrict index)
{
    if (mode == JIT_WRAP)
        EACH_LANE (lane) {
            int32_t i = index[lane] < 0 ? size[lane] - 1 : index[lane];
            index[lane] = i == size[lane] ? 0 : i;
        }
    else if (mode == JIT_BORDER)
        EACH_LANE (lane)
            index[lane] = (uint32_t)index[lane] < (uint32_t)size[lane] ? index[lane] : -1;
    else if (mode == JIT_CLAMP)
        EACH_LANE (lane)
            index[lane] = clamp(index[lane], 0, size[lane] - 1);
    else
        EACH_LANE (lane) {
            int32_t mirrored = 2 * size[lane] - 1 - index[lane];
            index[lane] = clamp(mirrored, 0, index[lane]);
        }
}

static void find_texels(const struct jit_texture *texture, const struct images *images,
                        const int32_t *x, const int32_t *y, const int32_t *z,
                        const char **restrict texel)
{
    unsigned shift = __builtin_ctz(texture->channels * texture->channel_bytes);
    const char *border = (const char *)texture->border;
    EACH_LANE (lane) {
        /* No row is as long as 4 GiB, and products of 32 bits vectorize well. */
        size_t offset = ((uint32_t)x[lane] << shift) +
                        (size_t)(uint32_t)y[lane] * (uint32_t)images->pitch[lane];
        const char *inside = images->base[lane] + offset;
        texel[lane] = (x[lane] | y[lane]) < 0 ? border : inside;
    }
    if (z)
        EACH_LANE (lane) {
            const char *inside = texel[lane] + z[lane] * images->slice_pitch[lane];
            texel[lane] = (x[lane] | y[lane] | z[lane]) < 0 ? border : inside;
        }
}

CPU_VECTORIZED void footprint_nearest(const struct jit_texture *texture,
                                      const struct samples *samples, struct tap *tap)
{
    struct images images;
    int32_t index[3][JIT_LANES] = {0};
    find_images(texture, samples, &images);
    for (unsigned axis = 0; axis < samples->axes; axis++) {
        find_places(texture, samples, axis, images.size[axis], index[axis]);
        EACH_LANE (lane)
            index[axis][lane] >>= PLACE_BITS;
        apply_mode(address_mode(texture, samples, axis), images.size[axis], index[axis]);
    }
    find_texels(texture, &images, index[0], index[1], samples->axes == 3 ? index[2] : NULL,
                tap->texel);
}

static void find_span(const struct jit_texture *texture, const struct samples *samples,
                      unsigned axis, const int32_t *size, struct span *restrict span)
{
    enum jit_address_mode mode = address_mode(texture, samples, axis);
    int32_t place[JIT_LANES];
    find_places(texture, samples, axis, size, place);
    bool pinned = mode == JIT_CLAMP && !samples->seamless;
    bool needs_both = samples->gathers || samples->seamless;
    EACH_LANE (lane) {
        int32_t from_centre = ((place[lane] + 1) >> 1) - JIT_TEX_ONE / 2;
        int32_t index = from_centre >> 8;
        bool past_edge = (uint32_t)index >= (uint32_t)size[lane] - 1;
        span->index[0][lane] = index;
        span->weight[lane] = (pinned & past_edge) ? 0 : from_centre & (JIT_TEX_ONE - 1);
        span->index[1][lane] = index + (needs_both | (span->weight[lane] != 0));
    }
    if (samples->only_tap >= 0)
        EACH_LANE (lane)
            span->weight[lane] = (samples->only_tap >> axis & 1) * JIT_TEX_ONE;
    if (!samples->seamless) {
        apply_mode(mode, size, span->index[0]);
        apply_mode(mode, size, span->index[1]);
    }
}

static int32_t share(int32_t whole, int32_t weight)
{
    return (whole * weight + JIT_TEX_ONE / 2) >> 8;
}

/* The card splits a weight along z, then x, then y, and rounds each time. */
static void split_weight(const int32_t *whole, const struct span *spans, struct tap *restrict quad)
{
    EACH_LANE (lane) {
        int32_t right = share(whole[lane], spans[0].weight[lane]);
        int32_t left = whole[lane] - right;
        quad[0].weight[lane] = share(left, JIT_TEX_ONE - spans[1].weight[lane]);
        quad[2].weight[lane] = left - quad[0].weight[lane];
        quad[3].weight[lane] = share(right, spans[1].weight[lane]);
        quad[1].weight[lane] = right - quad[3].weight[lane];
    }
}

/* For each face, the direction of its x axis, its y axis and its normal: an axis from 1 to 3, with
 * a sign. */
static const int face_axes[JIT_CUBE_FACES][3] = {{-3, -2, 1}, {3, -2, -1}, {1, 3, 2},
                                                 {1, -3, -2}, {1, -2, 3},  {-1, -2, -3}};

void footprint_cube_axes(int face, const float vector[3], float local[3])
{
    for (unsigned i = 0; i < 3; i++) {
        int axis = face_axes[face][i];
        local[i] = axis > 0 ? vector[axis - 1] : -vector[-axis - 1];
    }
}

int footprint_cube_face(const float direction[3], float local[3])
{
    int major = fabsf(direction[0]) > fabsf(direction[1]) ? 0 : 1;
    major = fabsf(direction[major]) > fabsf(direction[2]) ? major : 2;
    int face = 2 * major + (direction[major] < 0);
    footprint_cube_axes(face, direction, local);
    return face;
}

/* The texel that continues a face at (x, y), which is off it on at most one axis. */
static const char *texel_around_edge(const struct jit_texture *texture, const struct images *images,
                                     unsigned lane, int face, int32_t x, int32_t y)
{
    /* In half texels from the cube's centre. A texel off the edge lies beyond the next face. */
    int32_t size = images->size[0][lane];
    float local[3] = {(float)(2 * x + 1 - size), (float)(2 * y + 1 - size), (float)size};
    float direction[3];
    for (unsigned i = 0; i < 3; i++) {
        int axis = face_axes[face][i];
        direction[(axis > 0 ? axis : -axis) - 1] = axis > 0 ? local[i] : -local[i];
    }
    int next = footprint_cube_face(direction, local);
    x = clamp(((int32_t)local[0] + size) / 2, 0, size - 1);
    y = clamp(((int32_t)local[1] + size) / 2, 0, size - 1);
    return images->base[lane] + (next - face) * (ptrdiff_t)images->slice_pitch[lane] +
           y * images->pitch[lane] + (size_t)x * texture->channels * texture->channel_bytes;
}

/* No texel lies off a corner: the three that meet there share its weight. */
static void join_faces(const struct jit_texture *texture, const struct images *images,
                       const struct span *spans, unsigned lane, int face, struct tap *quad)
{
    uint32_t size = images->size[0][lane];
    for (unsigned i = 0; i < QUAD_TAPS; i++) {
        int32_t x = spans[0].index[i & 1][lane];
        int32_t y = spans[1].index[i >> 1][lane];
        if ((uint32_t)x >= size && (uint32_t)y >= size) {
            int32_t third = (quad[i].weight[lane] + 1) / 3;
            quad[i ^ 1].weight[lane] += third;
            quad[i ^ 2].weight[lane] += third;
            quad[i ^ 3].weight[lane] += quad[i].weight[lane] - 2 * third;
            quad[i].weight[lane] = 0;
            quad[i].texel[lane] = images->base[lane];
        } else if ((uint32_t)x >= size || (uint32_t)y >= size) {
            quad[i].texel[lane] = texel_around_edge(texture, images, lane, face, x, y);
        }
    }
}

CPU_VECTORIZED unsigned footprint_linear(const struct jit_texture *texture,
                                         const struct samples *samples, struct tap *taps)
{
    struct images images;
    struct span spans[3] = {0};
    find_images(texture, samples, &images);
    for (unsigned axis = 0; axis < samples->axes; axis++)
        find_span(texture, samples, axis, images.size[axis], &spans[axis]);

    bool deep = samples->axes == 3;
    unsigned count = deep ? 2 * QUAD_TAPS : QUAD_TAPS;
    for (unsigned i = 0; i < count; i++)
        find_texels(texture, &images, spans[0].index[i & 1], spans[1].index[i >> 1 & 1],
                    deep ? spans[2].index[i >> 2] : NULL, taps[i].texel);

    int32_t near[JIT_LANES];
    EACH_LANE (lane)
        near[lane] = samples->weight ? samples->weight[lane] : JIT_TEX_ONE;
    if (deep) {
        int32_t far[JIT_LANES];
        EACH_LANE (lane) {
            far[lane] = near[lane] - share(near[lane], JIT_TEX_ONE - spans[2].weight[lane]);
            near[lane] -= far[lane];
        }
        split_weight(far, spans, &taps[QUAD_TAPS]);
    }
    split_weight(near, spans, taps);
    if (samples->seamless)
        EACH_LANE (lane)
            join_faces(texture, &images, spans, lane, samples->slice[lane] % JIT_CUBE_FACES, taps);
    return count;
}
