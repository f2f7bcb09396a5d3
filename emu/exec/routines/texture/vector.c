/* hw_texels in vector code: the usual accesses to one image, several times faster than the general
 * code in this folder. That code explains the card's arithmetic, and this must give the same bits.
 *
 * Whatever is unusual is left to it, a whole call at a time: mipmaps, sRGB, images of 2 GiB,
 * faults, and filters that meet a NaN, or floats below 2^-91 or from 2^127 up. Idle lanes read
 * texels too, so every index is brought into the image first. */
#include "emu/exec/routines/texture/vector.h"

#include "emu/exec/routines/texture/x86.h"

#include <string.h>

enum { VECTORS = JIT_LANES / VECTOR_LANES, PLACE_BITS = 9, EXPONENT = 0x7f800000 };

#define EACH_VECTOR(vector) for (unsigned vector = 0; (vector) < VECTORS; (vector)++)

/* A word for each lane. */
union lanes {
    ints vector[VECTORS];
    uint32_t lane[JIT_LANES];
};

static const union lanes zeros;

/* ---- Loading texels ---- */

/* Items of `bytes` bytes in rows and slices, and the item that lies outside them. */
struct image {
    const struct jit_texture_level *level;
    unsigned bytes;
    const uint32_t *border;
};

/* Offsets in bytes along each axis. A lane with a negative one is outside. */
struct offsets {
    const union lanes *x, *y, *z;
};

INLINE size_t stride_of(const struct image *image, unsigned axis)
{
    return axis == 0 ? image->bytes : axis == 1 ? image->level->pitch : image->level->slice_pitch;
}

struct places {
    union lanes offset; /* 0 for a lane that is outside */
    union lanes outside;
    bool any_outside;
    bool in_rows; /* the lanes of each vector are side by side, if they move that many bytes */
};

/* Each lane's bytes, a word at a time. */
struct texels {
    union lanes word[4];
};

INLINE void find_places(struct offsets at, unsigned bytes, struct places *restrict places)
{
    words steps = (words)lane_numbers * bytes;
    ints any_outside = {0}, differences = {0};
    EACH_VECTOR (i) {
        ints x = at.x->vector[i], y = at.y->vector[i], z = at.z->vector[i];
        ints outside = (x | y | z) >> 31;
        words offset = (words)unless(outside, (ints)((words)x + (words)y + (words)z));
        if (bytes <= 4)
            differences |= (ints)(offset - steps - offset[0]);
        any_outside |= outside;
        places->offset.vector[i] = (ints)offset;
        places->outside.vector[i] = outside;
    }
    places->any_outside = signs(any_outside);
    places->in_rows = is_zero(differences);
}

INLINE void load_places(const char *base, const struct places *places, unsigned bytes,
                        struct texels *restrict out)
{
    const uint32_t *offset = in_memory(places->offset.lane);
    if (bytes <= 4 && places->in_rows) {
        EACH_VECTOR (i)
            out->word[0].vector[i] = load_row(base + offset[i * VECTOR_LANES], bytes);
        return;
    }
    for (unsigned i = 0; i < VECTORS; i++, offset += VECTOR_LANES) {
        ints word[4];
        if (bytes <= 4)
            word[0] = load_scattered(base, offset, bytes);
        else if (bytes == 8)
            load_pairs(base, offset, word);
        else
            load_quads(base, offset, word);
        for (unsigned k = 0; 4 * k < bytes; k++)
            out->word[k].vector[i] = word[k];
    }
}

INLINE void load_items(const struct image *image, struct offsets at, unsigned bytes,
                       struct texels *restrict out)
{
    struct places places;
    find_places(at, bytes, &places);
    load_places(image->level->base, &places, bytes, out);
    for (unsigned k = 0; places.any_outside && 4 * k < bytes; k++)
        EACH_VECTOR (i)
            out->word[k].vector[i] = choose(
                places.outside.vector[i], each((int32_t)image->border[k]), out->word[k].vector[i]);
}

/* `bytes` is the size of one item or, if no lane is outside, of two. */
static void load(const struct image *image, const union lanes *x, const union lanes *y,
                 const union lanes *z, unsigned bytes, struct texels *restrict out)
{
    struct offsets at = {x, y, z};
    if (bytes == 4)
        load_items(image, at, 4, out);
    else if (bytes == 8)
        load_items(image, at, 8, out);
    else if (bytes == 16)
        load_items(image, at, 16, out);
    else if (bytes == 2)
        load_items(image, at, 2, out);
    else
        load_items(image, at, 1, out);
}

/* ---- Channels ---- */

/* The `bytes` bytes from `start` on, extended to a word. */
INLINE ints field(const struct texels *texels, unsigned vector, unsigned start, unsigned bytes,
                  bool is_signed)
{
    words top = (words)texels->word[start / 4].vector[vector] << 8 * (4 - bytes - start % 4);
    return is_signed ? (ints)top >> 8 * (4 - bytes) : (ints)(top >> 8 * (4 - bytes));
}

static bool has_sign(const struct jit_texture *texture)
{
    return texture->kind == JIT_TEXEL_SIGNED || texture->kind == JIT_TEXEL_SNORM;
}

/* Unlike widen_halves_quietly, this keeps a signalling NaN. */
INLINE ints widen_halves(ints half)
{
    ints magnitude = half & 0x7fff;
    ints normal = (magnitude << 13) + (112 << 23) + ((magnitude >= 0x7c00) & 112 << 23);
    ints subnormal = (ints)(to_floats(magnitude) * 0x1p-24F);
    return choose(magnitude < 0x400, subnormal, normal) | (ints)((words)(half & 0x8000) << 16);
}

INLINE ints normalize(ints x, int32_t one)
{
    return (ints)(to_floats(greatest(x, each(-one))) / (float)one);
}

static void read_channel(const struct jit_texture *texture, const struct texels *texels,
                         unsigned channel, union lanes *restrict out)
{
    unsigned bytes = texture->channel_bytes;
    bool is_signed = has_sign(texture);
    if (bytes == 4) {
        EACH_VECTOR (i)
            out->vector[i] = texels->word[channel].vector[i];
        return;
    }
    ints stored[VECTORS];
    EACH_VECTOR (i)
        stored[i] = field(texels, i, channel * bytes, bytes, is_signed);
    if (texture->kind <= JIT_TEXEL_SIGNED)
        EACH_VECTOR (i)
            out->vector[i] = stored[i];
    else if (texture->kind == JIT_TEXEL_FLOAT)
        EACH_VECTOR (i)
            out->vector[i] = widen_halves(stored[i]);
    else
        EACH_VECTOR (i)
            out->vector[i] = normalize(stored[i], (1 << (8 * bytes - is_signed)) - 1);
}

INLINE void read_nearest(const struct jit_texture *texture, const struct image *image,
                         struct offsets at, union lanes *out)
{
    struct texels texels;
    load(image, at.x, at.y, at.z, image->bytes, &texels);
    for (unsigned channel = 0; channel < texture->channels; channel++)
        read_channel(texture, &texels, channel, &out[channel]);
}

/* ---- Coordinates ---- */

INLINE ints to_fixed(floats x, float limit, float one)
{
    ints is_normal = (floats)((ints)x & INT32_MAX) >= 0x1p-126F;
    return to_ints(rounded_down(within((floats)((ints)x & is_normal), limit) * one));
}

static enum jit_address_mode address_mode(const struct jit_texture *texture, unsigned axis)
{
    enum jit_address_mode mode = texture->address[axis];
    return texture->normalized || mode == JIT_BORDER ? mode : JIT_CLAMP;
}

/* From floats to texels, with PLACE_BITS fractional bits. */
INLINE void to_texels(const struct jit_texture *texture, unsigned axis, const union lanes *position,
                      ints place[VECTORS])
{
    if (!texture->normalized) {
        EACH_VECTOR (i)
            place[i] = to_fixed((floats)position->vector[i], 0x1p20F, 1 << PLACE_BITS);
        return;
    }
    enum jit_address_mode mode = texture->address[axis];
    int32_t periods = mode == JIT_WRAP ? 1 : mode == JIT_MIRROR ? 2 : 0;
    int32_t size = texture->levels->size[axis];
    unsigned bits = 21 + (size > 8192) + (size > 65536);
    float one = (float)(1 << bits);
    EACH_VECTOR (i) {
        floats x = (floats)position->vector[i];
        /* With no period, the mask keeps every bit. */
        ints fixed = periods ? to_fixed(x - 2 * toward_zero(x / 2), 2, one) : to_fixed(x, 16, one);
        fixed &= (periods << bits) - 1;
        place[i] = scaled_product(fixed, size, bits - PLACE_BITS);
    }
}

/* From indices to offsets. */
INLINE void apply_mode(enum jit_address_mode mode, int32_t size, size_t stride,
                       const ints index[VECTORS], union lanes *restrict out)
{
    ints last = each(size - 1), inside[VECTORS];
    if (mode == JIT_CLAMP)
        EACH_VECTOR (i)
            inside[i] = greatest(least(index[i], last), each(0));
    else if (mode == JIT_BORDER)
        EACH_VECTOR (i)
            inside[i] = index[i] | (index[i] > last) | index[i] >> 31;
    else if (mode == JIT_WRAP)
        EACH_VECTOR (i)
            inside[i] = choose(index[i], last, index[i]) & (index[i] <= last);
    else
        EACH_VECTOR (i)
            inside[i] = greatest(least(2 * size - 1 - index[i], index[i]), each(0));
    EACH_VECTOR (i)
        out->vector[i] = inside[i] * (int32_t)stride;
}

INLINE void find_nearest(const struct jit_texture *texture, const struct image *image,
                         unsigned axis, const union lanes *position, union lanes *restrict out)
{
    ints index[VECTORS];
    to_texels(texture, axis, position, index);
    EACH_VECTOR (i)
        index[i] >>= PLACE_BITS;
    apply_mode(address_mode(texture, axis), texture->levels->size[axis], stride_of(image, axis),
               index, out);
}

/* The texels on either side of a place, and the weight of the second. */
struct span {
    union lanes offset[2], weight;
};

static void find_span(const struct jit_texture *texture, const struct image *image, unsigned axis,
                      const union lanes *position, struct span *restrict span)
{
    enum jit_address_mode mode = address_mode(texture, axis);
    int32_t size = texture->levels->size[axis];
    ints index[VECTORS];
    to_texels(texture, axis, position, index);
    EACH_VECTOR (i) {
        ints from_centre = ((index[i] + 1) >> 1) - JIT_TEX_ONE / 2;
        index[i] = from_centre >> 8;
        ints weight = from_centre & (JIT_TEX_ONE - 1);
        if (mode == JIT_CLAMP)
            weight &= (index[i] >= 0) & (index[i] < size - 1);
        span->weight.vector[i] = weight;
    }
    apply_mode(mode, size, stride_of(image, axis), index, &span->offset[0]);
    EACH_VECTOR (i)
        index[i] += 1;
    apply_mode(mode, size, stride_of(image, axis), index, &span->offset[1]);
}

/* ---- The linear filter ---- */

enum { QUAD_TAPS = 4, MOST_TAPS = 2 * QUAD_TAPS };

/* Tap i has bit 0 of i for x, bit 1 for y and bit 2 for z. */
struct footprint {
    unsigned count; /* 2, 4 or 8 */
    struct tap {
        const struct texels *texels;
        unsigned start; /* in bytes */
    } taps[MOST_TAPS];
    union lanes weight[MOST_TAPS];
    struct texels texels[MOST_TAPS];
};

INLINE ints share(ints whole, ints weight)
{
    return (small_product(whole, weight) + JIT_TEX_ONE / 2) >> 8;
}

INLINE void split_weight(ints whole, const struct span *spans, unsigned vector, union lanes *quad)
{
    ints right = share(whole, spans[0].weight.vector[vector]), left = whole - right;
    ints upper_left = share(left, JIT_TEX_ONE - spans[1].weight.vector[vector]);
    ints lower_right = share(right, spans[1].weight.vector[vector]);
    quad[0].vector[vector] = upper_left;
    quad[1].vector[vector] = right - lower_right;
    quad[2].vector[vector] = left - upper_left;
    quad[3].vector[vector] = lower_right;
}

static void find_weights(const struct span *spans, struct footprint *restrict footprint)
{
    union lanes *weight = footprint->weight;
    for (unsigned i = 0; i < VECTORS; i++) {
        if (footprint->count == 2) {
            weight[0].vector[i] = JIT_TEX_ONE - spans[0].weight.vector[i];
            weight[1].vector[i] = spans[0].weight.vector[i];
        } else if (footprint->count == QUAD_TAPS) {
            split_weight(each(JIT_TEX_ONE), spans, i, weight);
        } else {
            split_weight(JIT_TEX_ONE - spans[2].weight.vector[i], spans, i, weight);
            split_weight(spans[2].weight.vector[i], spans, i, &weight[QUAD_TAPS]);
        }
    }
}

/* Away from the edges a lane's two texels in a row are neighbours, and one load gets both. */
static bool are_neighbours(const struct span *x, const union lanes *y, const union lanes *z,
                           int32_t bytes)
{
    ints differences = {0};
    EACH_VECTOR (i)
        differences |= (x->offset[1].vector[i] - x->offset[0].vector[i] - bytes) |
                       (x->offset[0].vector[i] | y->vector[i] | z->vector[i]) >> 31;
    return is_zero(differences);
}

static void load_pair(const struct image *image, const struct span *x, const union lanes *y,
                      const union lanes *z, struct tap taps[2], struct texels texels[2])
{
    bool at_once =
        image->bytes < sizeof *texels / JIT_LANES && are_neighbours(x, y, z, (int32_t)image->bytes);
    load(image, &x->offset[0], y, z, image->bytes << at_once, &texels[0]);
    if (!at_once)
        load(image, &x->offset[1], y, z, image->bytes, &texels[1]);
    taps[0] = (struct tap){&texels[0], 0};
    taps[1] = at_once ? (struct tap){&texels[0], image->bytes} : (struct tap){&texels[1], 0};
}

static void blend_integers(const struct jit_texture *texture, const struct footprint *footprint,
                           unsigned channel, union lanes *restrict out)
{
    unsigned bytes = texture->channel_bytes;
    bool is_signed = has_sign(texture);
    ints sum[VECTORS] = {0};
    for (unsigned t = 0; t < footprint->count; t++) {
        struct tap tap = footprint->taps[t];
        EACH_VECTOR (i)
            sum[i] += field(tap.texels, i, tap.start + channel * bytes, bytes, is_signed) *
                      footprint->weight[t].vector[i];
    }
    EACH_VECTOR (i) {
        ints x = sum[i];
        x = bytes == 2  ? (x + JIT_TEX_ONE / 2) >> 8
            : is_signed ? x + (((x & ~15) + (x >> 8) + 64) >> 7)
                        : x + ((x + JIT_TEX_ONE / 2) >> 8);
        out->vector[i] = normalize(x, is_signed ? INT16_MAX : UINT16_MAX);
    }
}

/* The weighted sum of a quad's floats, which is exactly upper + lower. */
struct quad_sum {
    floats upper[VECTORS], lower[VECTORS];
    ints top[VECTORS];      /* the greatest exponent field of a tap that has weight */
    ints negative[VECTORS]; /* the sign bit if every such tap has it: only then has a zero */
    ints is_unusual;
};

/* The card cuts each float at one place, 4 bits below the last of the largest. In that unit they
 * are integers of 28 bits, which are weighted and added in two pieces of 14. Each step goes through
 * all vectors before the next, so that the processor has independent work. */
INLINE void add_quad(const union lanes *const *values, const union lanes *weights, unsigned count,
                     bool halves, struct quad_sum *restrict quad)
{
    /* Between these exponent fields, no float below is subnormal or overflows. */
    enum { LEAST_TOP = 36 << 23, GREATEST_TOP = 253 << 23 };
    enum { LEAST_HALF = (127 - 14) << 23, LOW_BITS = 14 };
    ints unit[VECTORS], any_top = {0}, is_tiny = {0};
    EACH_VECTOR (i) {
        ints top = each(halves ? LEAST_HALF : 0), negative = each(INT32_MIN);
        for (unsigned t = 0; t < count; t++) {
            ints bits = values[t]->vector[i], is_unused = (weights[t].vector[i] - 1) >> 31;
            any_top = greatest(any_top, bits & EXPONENT);
            top = greatest(top, unless(is_unused, bits & EXPONENT));
            negative &= bits | is_unused;
        }
        is_tiny |= unless(top == 0, top - LEAST_TOP);
        unit[i] = greatest(top, each(LEAST_TOP)) - ((halves ? 10 + 4 : 23 + 4) << 23);
        quad->top[i] = top;
        quad->negative[i] = negative;
    }
    quad->is_unusual = is_tiny | (any_top > GREATEST_TOP);
    EACH_VECTOR (i) {
        floats inverse = (floats)((2 * 127 << 23) - unit[i]);
        ints low = {0}, high = {0};
        for (unsigned t = 0; t < count; t++) {
            ints whole = to_ints((floats)values[t]->vector[i] * inverse);
            low += small_product(whole & (halves ? -1 : (1 << LOW_BITS) - 1), weights[t].vector[i]);
            high += small_product(whole >> LOW_BITS, weights[t].vector[i]);
        }
        floats scale = (floats)unit[i] / JIT_TEX_ONE;
        quad->lower[i] = to_floats(low) * scale;
        quad->upper[i] = to_floats(high & (halves ? 0 : -1)) * (scale * (1 << LOW_BITS));
    }
}

/* Rounds with ties away from zero. The processor's sum has them go to even, but its error is exact,
 * and a little more than that error reaches the next float only after a tie. */
INLINE ints round_one_quad(const struct quad_sum *quad, unsigned vector)
{
    floats sum = quad->upper[vector] + quad->lower[vector];
    floats error = quad->upper[vector] - sum + quad->lower[vector];
    return greatest_unsigned((ints)sum, (ints)multiply_add(error, 1 + 0x1p-23F, sum));
}

/* Rounds the magnitude to `bits` bits, with ties away from zero. */
INLINE doubles round_away(doubles x, unsigned bits)
{
    uint64_t unit = UINT64_C(1) << (53 - bits);
    return (doubles)(((longs)x + unit / 2) & -unit);
}

INLINE doubles round_to_halves(doubles x)
{
    longs sign = (longs)x & UINT64_C(1) << 63;
    doubles size = (doubles)((longs)x ^ sign), least_normal = (doubles){0} + 0x1p-14;
    doubles lift = (doubles)((longs)least_normal & (longs)(size < least_normal));
    return (doubles)((longs)(round_away(size + lift, 11) - lift) | sign);
}

INLINE ints round_quads(const struct quad_sum *quads, unsigned count, bool halves, unsigned vector)
{
    doubles sum[2] = {0};
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned q = 0; q < count; q++) {
            sum[half] += floats_to_doubles(quads[q].lower[vector], half);
            if (!halves)
                sum[half] += floats_to_doubles(quads[q].upper[vector], half);
        }
        sum[half] = halves ? round_to_halves(sum[half]) : round_away(sum[half], 24);
    }
    return (ints)doubles_to_floats(sum[0], sum[1]);
}

/* The order of the taps would show in the sum of two such quads, which is too long for a double. */
INLINE ints are_far_apart(ints top, ints other)
{
    ints smaller = least(top, other);
    return unless(smaller == 0, greatest(top, other) - smaller > 15 << 23);
}

INLINE bool blend_taps(const struct footprint *footprint, unsigned count, unsigned channel,
                       bool halves, union lanes *restrict out)
{
    const union lanes *values[MOST_TAPS];
    union lanes widened[MOST_TAPS];
    for (unsigned t = 0; t < count; t++) {
        struct tap tap = footprint->taps[t];
        values[t] = halves ? &widened[t] : &tap.texels->word[tap.start / 4 + channel];
        for (unsigned i = 0; halves && i < VECTORS; i++)
            widened[t].vector[i] =
                widen_halves_quietly(field(tap.texels, i, tap.start + 2 * channel, 2, false));
    }
    struct quad_sum quads[2];
    unsigned last = count > QUAD_TAPS;
    for (size_t q = 0; q <= last; q++)
        add_quad(&values[q * QUAD_TAPS], &footprint->weight[q * QUAD_TAPS], count >> last, halves,
                 &quads[q]);
    ints is_unusual = quads[0].is_unusual | quads[last].is_unusual;
    EACH_VECTOR (i) {
        out->vector[i] = quads[0].negative[i] & quads[last].negative[i];
        if (last || halves)
            out->vector[i] |= round_quads(quads, last + 1, halves, i);
        else
            out->vector[i] |= round_one_quad(quads, i);
        if (last && !halves)
            is_unusual |= are_far_apart(quads[0].top[i], quads[1].top[i]);
    }
    return !signs(is_unusual);
}

/* Inlined into the loop over channels, this has so much hoisted out of it that registers spill. */
__attribute__((noinline)) static bool blend_floats(const struct jit_texture *texture,
                                                   const struct footprint *footprint,
                                                   unsigned channel, union lanes *out)
{
    unsigned count = footprint->count;
    if (texture->channel_bytes == 2)
        return count == 2           ? blend_taps(footprint, 2, channel, true, out)
               : count == QUAD_TAPS ? blend_taps(footprint, QUAD_TAPS, channel, true, out)
                                    : blend_taps(footprint, MOST_TAPS, channel, true, out);
    return count == 2           ? blend_taps(footprint, 2, channel, false, out)
           : count == QUAD_TAPS ? blend_taps(footprint, QUAD_TAPS, channel, false, out)
                                : blend_taps(footprint, MOST_TAPS, channel, false, out);
}

/* `axes` counts those along which it filters. Returns false if the general code must do it. */
static bool read_linear(const struct jit_texture *texture, const struct image *image,
                        const union lanes *const position[3], unsigned axes,
                        const union lanes *layer, union lanes *out)
{
    struct span spans[3];
    struct footprint footprint;
    footprint.count = 1 << axes;
    for (unsigned axis = 0; axis < axes; axis++)
        find_span(texture, image, axis, position[axis], &spans[axis]);
    for (unsigned t = 0; t < footprint.count; t += 2)
        load_pair(image, &spans[0], axes > 1 ? &spans[1].offset[t >> 1 & 1] : &zeros,
                  axes > 2 ? &spans[2].offset[t >> 2] : layer, &footprint.taps[t],
                  &footprint.texels[t]);
    find_weights(spans, &footprint);
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        if (texture->kind != JIT_TEXEL_FLOAT)
            blend_integers(texture, &footprint, channel, &out[channel]);
        else if (!blend_floats(texture, &footprint, channel, &out[channel]))
            return false;
    }
    return true;
}

/* ---- Textures ---- */

static bool sample(const struct jit_texture *texture, union jit_texture_access access,
                   const union lanes *in, union lanes *out)
{
    struct image image = {texture->levels, texture->channels * texture->channel_bytes,
                          texture->border};
    const union lanes *position[3] = {&zeros, &zeros, &zeros};
    for (unsigned axis = 0; axis < access.axes; axis++)
        position[axis] = &in[access.layered + axis];
    union lanes offset[3];
    const union lanes *found[3] = {&zeros, &zeros, access.layered ? &offset[2] : &zeros};
    if (access.layered)
        EACH_VECTOR (i)
            offset[2].vector[i] =
                least_unsigned(in->vector[i], each(texture->levels->size[2] - 1)) *
                (int32_t)stride_of(&image, 2);
    if (texture->linear) {
        /* A row is an image at y = 0, and so has the row above it too unless that is clamped. */
        bool has_two_rows = !access.layered && address_mode(texture, 1) != JIT_CLAMP;
        unsigned axes = access.axes == 1 && has_two_rows ? 2 : access.axes;
        return read_linear(texture, &image, position, axes, found[2], out);
    }
    for (unsigned axis = 0; axis < access.axes; axis++) {
        find_nearest(texture, &image, axis, position[axis], &offset[axis]);
        found[axis] = &offset[axis];
    }
    read_nearest(texture, &image, (struct offsets){found[0], found[1], found[2]}, out);
    return true;
}

static void fetch_row(const struct jit_texture *texture, const union lanes *in, union lanes *out)
{
    struct image image = {texture->levels, texture->channels * texture->channel_bytes, zeros.lane};
    union lanes x;
    apply_mode(JIT_BORDER, texture->levels->size[0], image.bytes, in->vector, &x);
    read_nearest(texture, &image, (struct offsets){&x, &zeros, &zeros}, out);
}

static bool read_texture(const struct jit_texture *texture, union jit_texture_access access,
                         const union lanes *in, union lanes *out)
{
    bool fetches = access.op == JIT_TEX_FETCH;
    if (texture->level_count > 1 || texture->kind == JIT_TEXEL_SRGB ||
        texture->fetch_only != fetches || (access.axes == 3) != (texture->axes == 3))
        return false;
    for (unsigned channel = 1; channel < 4; channel++)
        if (channel >= texture->channels)
            EACH_VECTOR (i)
                out[channel].vector[i] = each(0);
    if (!fetches)
        return sample(texture, access, in, out);
    fetch_row(texture, in, out);
    return true;
}

/* ---- Surfaces ---- */

INLINE uint32_t negative_lanes(const ints x[VECTORS])
{
    uint32_t lanes = 0;
    EACH_VECTOR (i)
        lanes |= signs(x[i]) << i * VECTOR_LANES;
    return lanes;
}

INLINE void store_items(char *base, const struct places *places, uint32_t lanes, unsigned bytes,
                        const struct texels *texels)
{
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = __builtin_ctz(lanes);
        for (size_t k = 0; 4 * k < bytes; k++)
            memcpy(base + places->offset.lane[lane] + 4 * k, &texels->word[k].lane[lane],
                   bytes < 4 ? bytes : 4);
    }
}

INLINE void store(const struct image *image, struct offsets at, uint32_t lanes,
                  const struct texels *texels)
{
    struct places places;
    find_places(at, image->bytes, &places);
    lanes &= ~negative_lanes(places.outside.vector);
    char *base = image->level->base;
    if (image->bytes == 4 && places.in_rows && lanes == UINT32_MAX)
        EACH_VECTOR (i)
            memcpy(base + places.offset.lane[i * VECTOR_LANES], &texels->word->vector[i],
                   sizeof(ints));
    else if (image->bytes == 4)
        store_items(base, &places, lanes, 4, texels);
    else if (image->bytes == 8)
        store_items(base, &places, lanes, 8, texels);
    else if (image->bytes == 16)
        store_items(base, &places, lanes, 16, texels);
    else if (image->bytes == 2)
        store_items(base, &places, lanes, 2, texels);
    else
        store_items(base, &places, lanes, 1, texels);
}

static void pack(union jit_texture_access access, const union lanes *values,
                 struct texels *restrict texels)
{
    for (unsigned item = 0; item < access.detail; item++) {
        unsigned start = item * access.bytes;
        EACH_VECTOR (i) {
            ints *word = &texels->word[start / 4].vector[i];
            ints bits = (ints)((words)values[item].vector[i] << 8 * (start % 4));
            if (start % 4)
                bits |= *word;
            *word = bits;
        }
    }
}

/* Returns false if an active lane faults, or if a row is shorter than one access. */
static bool find_items(const struct image *image, union jit_texture_access access, size_t row_bytes,
                       const union lanes *in, uint32_t active, union lanes offset[3])
{
    unsigned shift = __builtin_ctz(image->bytes);
    const int32_t size[3] = {(int32_t)(row_bytes >> shift), image->level->size[1],
                             image->level->size[2]};
    const union lanes *at[3] = {&zeros, &zeros, access.layered ? in : &zeros};
    for (unsigned axis = 0; axis < access.axes; axis++)
        at[axis] = &in[access.layered + axis];
    enum jit_address_mode mode = access.edge == JIT_EDGE_CLAMP ? JIT_CLAMP : JIT_BORDER;
    ints x[VECTORS], faults[VECTORS];
    EACH_VECTOR (i) {
        x[i] = at[0]->vector[i] >> shift;
        faults[i] = (at[0]->vector[i] & (int32_t)(image->bytes - 1)) != 0;
    }
    for (unsigned axis = 0; axis < 3; axis++)
        apply_mode(mode, size[axis], stride_of(image, axis), axis ? at[axis]->vector : x,
                   &offset[axis]);
    if (access.edge == JIT_EDGE_TRAP)
        EACH_VECTOR (i)
            faults[i] |= offset[0].vector[i] | offset[1].vector[i] | offset[2].vector[i];
    return size[0] && !(negative_lanes(faults) & active);
}

static bool access_surface(const struct jit_texture *surface, union jit_texture_access access,
                           uint32_t active, const union lanes *in, union lanes *out)
{
    struct image image = {surface->levels, access.bytes * access.detail, zeros.lane};
    size_t row_bytes = (size_t)image.level->size[0] * surface->channels * surface->channel_bytes;
    union lanes offset[3];
    if (!find_items(&image, access, row_bytes, in, active, offset))
        return false;
    struct offsets at = {&offset[0], &offset[1], &offset[2]};
    struct texels texels;
    if (access.op == JIT_SURFACE_STORE) {
        pack(access, &in[access.layered + access.axes], &texels);
        store(&image, at, active, &texels);
        return true;
    }
    load(&image, at.x, at.y, at.z, image.bytes, &texels);
    for (unsigned item = 0; item < access.detail; item++)
        EACH_VECTOR (i)
            out[item].vector[i] = field(&texels, i, item * access.bytes, access.bytes, false);
    return true;
}

/* ---- The routine ---- */

/* Whether the first level has a texel, offsets in it fit in a signed word, and the row before its
 * first has a negative one. */
static bool fits(const struct jit_texture *texture)
{
    const struct jit_texture_level *level = texture->levels;
    size_t row = (size_t)level->size[0] * texture->channels * texture->channel_bytes;
    size_t slice = row + (level->size[1] - 1) * level->pitch;
    return row && level->size[1] && (level->pitch || texture->fetch_only) &&
           slice + (level->size[2] - 1) * level->slice_pitch <= INT32_MAX;
}

bool texels_try_vectors(uint32_t active, uint64_t mode, uint64_t handle, struct jit_texels *texels)
{
    union jit_texture_access access = {mode};
    const struct jit_texture *texture = handle < JIT_MAX_TEXTURES ? jit_textures[handle] : NULL;
    const union lanes *in = (const void *)texels->in;
    union lanes *out = (void *)texels->out;
    if (!texture || !fits(texture))
        return false;
    return access.op < JIT_SURFACE_LOAD ? read_texture(texture, access, in, out)
                                        : access_surface(texture, access, active, in, out);
}
