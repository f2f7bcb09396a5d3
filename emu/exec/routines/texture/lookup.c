/* tex and tld4: chooses each lane's slice and level of detail, then reads or filters texels. */
#include "emu/exec/fault.h"
#include "emu/exec/routines/texture/footprint.h"
#include "jit/routines.h"

#include <math.h>

/* An instruction's operands; see union jit_texture_access. */
struct request {
    union jit_texture_access access;
    const struct jit_texture *texture;
    const struct jit_lanes *layer, *coordinates, *more, *offsets;
};

static float float_operand(const struct jit_lanes *operand, unsigned lane)
{
    return float_of((uint32_t)operand->lane[lane]);
}

static void read_channels(const struct jit_texture *texture, const struct tap *tap,
                          struct colours *out)
{
    for (unsigned channel = 0; channel < texture->channels; channel++)
        texel_read(texture, tap, channel, out->channel[channel]);
}

/* ---- Integer coordinates, which are never filtered. Without a level they read zero outside. ----
 */

static const uint32_t no_texel[4];

static void fetch_row(const struct request *request, struct tap *restrict tap)
{
    const struct jit_texture *texture = request->texture;
    const char *base = texture->levels[0].base;
    uint64_t width = texture->levels[0].size[0];
    unsigned shift = __builtin_ctz(texture->channels * texture->channel_bytes);
    EACH_LANE (lane) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): operands are parts of one array. */
        uint64_t x = request->coordinates->lane[lane];
        tap->texel[lane] = x < width ? base + (x << shift) : (const char *)no_texel;
    }
}

static const char *fetch_any(const struct request *request, unsigned lane)
{
    const struct jit_texture *texture = request->texture;
    uint64_t lod = request->access.integer_lod ? request->more->lane[lane] : 0;
    if (lod >= texture->level_count)
        return (const char *)no_texel;
    const struct jit_texture_level *level = &texture->levels[lod];
    uint32_t at[3] = {0, 0, request->layer ? (uint32_t)request->layer->lane[lane] : 0};
    for (unsigned axis = 0; axis < request->access.axes; axis++)
        at[axis] = (uint32_t)(request->coordinates[axis].lane[lane] +
                              (request->offsets ? request->offsets[axis].lane[lane] : 0));
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] < (uint32_t)level->size[axis])
            continue;
        if (!request->access.integer_lod)
            return (const char *)no_texel;
        at[axis] = (int32_t)at[axis] < 0 ? 0 : level->size[axis] - 1;
    }
    return level->base + at[2] * level->slice_pitch + at[1] * level->pitch +
           (size_t)at[0] * texture->channels * texture->channel_bytes;
}

static bool is_row_fetch(const struct request *request)
{
    return request->access.op == JIT_TEX_FETCH && request->access.axes == 1 && !request->layer &&
           !request->access.integer_lod;
}

static void fetch(const struct request *request, struct colours *out)
{
    struct tap tap;
    if (is_row_fetch(request) && !request->offsets)
        fetch_row(request, &tap);
    else
        EACH_LANE (lane)
            tap.texel[lane] = fetch_any(request, lane);
    read_channels(request->texture, &tap, out);
}

/* ---- Positions ---- */

/* Returns the face, and the lane's direction in that face's axes. */
static int cube_face(const struct request *request, unsigned lane, float local[3])
{
    float direction[3];
    for (unsigned axis = 0; axis < 3; axis++)
        direction[axis] = float_operand(&request->coordinates[axis], lane);
    return footprint_cube_face(direction, local);
}

static void project_on_cube(const struct request *request, struct samples *samples, int32_t *slice)
{
    uint32_t last = request->texture->levels[0].size[2] / JIT_CUBE_FACES - 1;
    EACH_LANE (lane) {
        float local[3];
        uint32_t cube = request->layer ? (uint32_t)request->layer->lane[lane] : 0;
        slice[lane] =
            (int32_t)(cube < last ? cube : last) * JIT_CUBE_FACES + cube_face(request, lane, local);
        for (unsigned axis = 0; axis < 2; axis++) {
            float ratio = local[axis] / local[2];
            samples->position[axis][lane] = isnan(ratio) ? 0.5F : ratio / 2 + 0.5F;
        }
    }
    samples->axes = 2;
    samples->normalized = true;
    samples->seamless = request->texture->seamless;
    samples->offsets = NULL;
    samples->slice = slice;
}

/* What a `struct samples` points to. */
struct workspace {
    int32_t slice[JIT_LANES], level[JIT_LANES];
    struct jit_lanes offsets[2];
};

static void place_samples(const struct request *request, struct samples *restrict samples,
                          struct workspace *restrict space)
{
    int32_t *slice = space->slice;
    samples->gathers = request->access.op == JIT_TEX_GATHER;
    samples->only_tap = -1;
    samples->level = samples->weight = samples->slice = NULL;
    if (request->access.cubemap) {
        project_on_cube(request, samples, slice);
        return;
    }
    samples->axes = request->access.axes;
    samples->normalized = request->texture->normalized;
    samples->seamless = false;
    samples->offsets = request->offsets;
    for (unsigned axis = 0; axis < request->access.axes; axis++)
        EACH_LANE (lane)
            samples->position[axis][lane] = float_operand(&request->coordinates[axis], lane);

    if (request->layer) {
        uint32_t last = request->texture->levels[0].size[2] - 1;
        EACH_LANE (lane) {
            uint32_t layer = (uint32_t)request->layer->lane[lane];
            slice[lane] = (int32_t)(layer < last ? layer : last);
        }
        samples->slice = slice;
    } else if (samples->axes == 1) {
        /* The card samples a row as an image at y = 0, so a border above it shows. */
        memset(samples->position[1], 0, sizeof samples->position[1]);
        samples->axes = 2;
        if (!request->offsets)
            return;
        /* The sign of a row's offset spills into the offset along y. */
        space->offsets[0] = *request->offsets;
        EACH_LANE (lane)
            space->offsets[1].lane[lane] = request->offsets->lane[lane] >> 4;
        samples->offsets = space->offsets;
    }
}

/* ---- Levels of detail ---- */

/* The card's estimate of a vector's length. */
static float length(float x, float y, float z)
{
    x = fabsf(x), y = fabsf(y), z = fabsf(z);
    float most = fmaxf(x, fmaxf(y, z));
    float least = fminf(x, fminf(y, z));
    return most + (x + y + z - most - least) * (11.0F / 32) + least / 4;
}

/* Replaces a change of direction with the step that it makes on the lane's face, in widths of that
 * face. The next face counts as unfolded into its plane. Returns whether the step gets there. */
static bool step_on_cube(const struct request *request, unsigned lane, float step[3])
{
    float from[3];
    float to[3];
    footprint_cube_axes(cube_face(request, lane, from), step, to);
    for (unsigned axis = 0; axis < 3; axis++)
        to[axis] += from[axis];
    unsigned major = fabsf(to[0]) > fabsf(to[1]) ? 0 : 1;
    major = fabsf(to[major]) > fabsf(to[2]) ? major : 2;
    for (unsigned axis = 0; axis < 2; axis++) {
        float end = axis == major ? copysignf(2 - to[2] / fabsf(to[major]), to[axis])
                                  : to[axis] / fabsf(to[major]);
        step[axis] = (end - from[axis] / from[2]) / 2;
    }
    step[2] = 0;
    return major != 2;
}

/* One of a lane's two gradients, in texels of the first level. Returns whether it leaves the face
 * of a cube. */
static bool find_gradient(const struct request *request, unsigned lane, unsigned which,
                          float step[3])
{
    unsigned axes = request->access.axes;
    for (unsigned axis = 0; axis < 3; axis++)
        step[axis] = axis < axes ? float_operand(&request->more[which * axes + axis], lane) : 0;
    bool leaves_face = request->access.cubemap && step_on_cube(request, lane, step);
    for (unsigned axis = 0; axis < 3; axis++)
        step[axis] *= (float)request->texture->levels[0].size[axis];
    return leaves_face;
}

/* The card looks up a logarithm by the first 8 bits of the fraction. */
static float coarse_log2(float x)
{
    uint32_t bits = bits_of(x) & 0x7fff8000;
    if (!isnormal(x) || !(bits & 0x7fffff))
        return log2f(float_of(bits));
    return roundf(log2f(float_of(bits | 0x4000)) * JIT_TEX_ONE) / JIT_TEX_ONE;
}

static float gradient_lod(const struct request *request, unsigned lane)
{
    float a[3];
    float b[3];
    bool leaves_face = find_gradient(request, lane, 0, a);
    leaves_face |= find_gradient(request, lane, 1, b);
    float sides = fmaxf(length(a[0], a[1], a[2]), length(b[0], b[1], b[2]));
    float diagonals = fmaxf(length(a[0] + b[0], a[1] + b[1], a[2] + b[2]),
                            length(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
    return coarse_log2(leaves_face ? sides : fmaxf(sides, diagonals * (11.0F / 16)));
}

static int32_t find_lod(const struct request *request, unsigned lane)
{
    const struct jit_texture *texture = request->texture;
    int32_t lod = 0;
    if (request->access.op != JIT_TEX_BASE) {
        float asked = request->access.op == JIT_TEX_GRAD ? gradient_lod(request, lane)
                                                         : float_operand(request->more, lane);
        asked = isnan(asked) ? 0 : fminf(fmaxf(asked, -64), 64);
        lod = (int32_t)floorf(asked * JIT_TEX_ONE) + texture->lod_bias;
    }
    lod = lod < texture->max_lod ? lod : texture->max_lod;
    return lod > texture->min_lod ? lod : texture->min_lod;
}

/* ---- Filters ---- */

/* The nearest texel as a quad, for blending with another level's. */
static unsigned nearest_quad(const struct jit_texture *texture, const struct samples *samples,
                             struct tap *quad)
{
    footprint_nearest(texture, samples, quad);
    memset(quad->weight, 0, sizeof quad->weight);
    for (unsigned i = 1; i < QUAD_TAPS; i++)
        quad[i] = quad[0];
    memcpy(quad->weight, samples->weight, sizeof quad->weight);
    return QUAD_TAPS;
}

static unsigned two_levels(const struct request *request, struct samples *samples, int32_t *level,
                           struct tap *taps)
{
    const struct jit_texture *texture = request->texture;
    int32_t weight[JIT_LANES];
    EACH_LANE (lane) {
        int32_t lod = find_lod(request, lane);
        level[lane] = lod / JIT_TEX_ONE;
        weight[lane] = JIT_TEX_ONE - lod % JIT_TEX_ONE;
    }
    samples->weight = weight;
    unsigned count = 0;
    for (unsigned pass = 0; pass < 2; pass++) {
        count +=
            (texture->linear ? footprint_linear : nearest_quad)(texture, samples, &taps[count]);
        EACH_LANE (lane) {
            weight[lane] = JIT_TEX_ONE - weight[lane];
            level[lane] += pass == 0 && weight[lane] > 0;
        }
    }
    samples->weight = NULL;
    return count;
}

static void filter(const struct request *request, struct samples *samples, int32_t *level,
                   struct colours *out)
{
    const struct jit_texture *texture = request->texture;
    struct tap taps[MAX_TAPS];
    unsigned count = 0;
    if (texture->level_count > 1) {
        samples->level = level;
        if (texture->linear_levels)
            count = two_levels(request, samples, level, taps);
        else
            EACH_LANE (lane)
                level[lane] = (find_lod(request, lane) + JIT_TEX_ONE / 2) / JIT_TEX_ONE;
    }
    if (!count && texture->linear)
        count = footprint_linear(texture, samples, taps);
    if (!count) {
        footprint_nearest(texture, samples, taps);
        read_channels(texture, taps, out);
        return;
    }
    for (unsigned channel = 0; channel < texture->channels; channel++)
        texel_blend(texture, taps, count, channel, out->channel[channel]);
}

/* The four texels come counter-clockwise from the lower left. */
static void gather(const struct request *request, struct samples *samples, struct colours *out)
{
    static const int order[QUAD_TAPS] = {2, 3, 1, 0};
    const struct jit_texture *texture = request->texture;
    /* The filter's arithmetic shows in signed bytes, and in the texel made up for a cube's corner.
     */
    bool blends = (samples->seamless && texture->kind > JIT_TEXEL_SIGNED) ||
                  (texture->kind == JIT_TEXEL_SNORM && texture->channel_bytes == 1);
    struct tap quad[QUAD_TAPS];
    for (unsigned i = 0; i < QUAD_TAPS; i++) {
        samples->only_tap = blends ? order[i] : -1;
        if (blends || i == 0)
            footprint_linear(texture, samples, quad);
        if (blends)
            texel_blend(texture, quad, QUAD_TAPS, request->access.detail, out->channel[i]);
        else
            texel_read(texture, &quad[order[i]], request->access.detail, out->channel[i]);
    }
}

/* An instruction that is meant for another kind of texture reads zeros. */
static bool suits(const struct request *request)
{
    const struct jit_texture *texture = request->texture;
    union jit_texture_access access = request->access;
    if (texture->fetch_only != is_row_fetch(request) || (access.cubemap && !texture->cubemap))
        return false;
    return access.cubemap || (access.axes == 3) == (texture->axes == 3);
}

/* Returns how many of the four results it has set. The others are zero. */
static unsigned look_up(const struct request *request, struct colours *out)
{
    const struct jit_texture *texture = request->texture;
    bool gathers = request->access.op == JIT_TEX_GATHER;
    if (!suits(request) || (gathers && request->access.detail >= texture->channels))
        return 0;
    if (request->access.op == JIT_TEX_FETCH) {
        fetch(request, out);
        return texture->channels;
    }
    struct samples samples;
    struct workspace space;
    place_samples(request, &samples, &space);
    if (gathers) {
        gather(request, &samples, out);
        return QUAD_TAPS;
    }
    filter(request, &samples, space.level, out);
    return texture->channels;
}

static struct request read_request(uint64_t mode, const struct jit_lanes *in)
{
    union jit_texture_access access = {mode};
    struct request request = {access, .layer = access.layered ? &in[1] : NULL};
    request.coordinates = &in[1 + access.layered];
    request.more = request.coordinates + access.axes;
    unsigned more = access.op == JIT_TEX_GRAD ? 2 * access.axes
                                              : access.op == JIT_TEX_LEVEL || access.integer_lod;
    request.offsets = access.offset ? request.more + more : NULL;
    return request;
}

CPU_VECTORIZED static void serve(struct jit_warp *warp, uint32_t active, jit_site site,
                                 uint64_t mode, const struct jit_lanes *in,
                                 struct jit_lanes *restrict out)
{
    struct request request = read_request(mode, in);
    for (uint32_t left = active; left;) {
        uint32_t lanes = left;
        struct colours colours;
        request.texture = jit_texture_of(warp, &lanes, site, in);
        /* Where the card takes its samples is not documented, and any guess gives other colours. */
        if (request.access.op == JIT_TEX_GRAD && request.texture->max_anisotropy > 1)
            fault_raise(warp, lanes, site, EMU_GRID_ILLEGAL_INSTRUCTION,
                        "unsupported anisotropic filtering (set the texture's maxAnisotropy to 1)");
        unsigned count = look_up(&request, &colours);
        for (unsigned i = 0; request.access.halves && i < count; i++)
            texel_narrow(colours.channel[i]);
        for (unsigned i = 0; i < 4; i++) {
            if (left == active)
                EACH_LANE (lane)
                    out[i].lane[lane] = i < count ? colours.channel[i][lane] : 0;
            else
                EACH_LANE (lane)
                    if (lanes >> lane & 1)
                        out[i].lane[lane] = i < count ? colours.channel[i][lane] : 0;
        }
        left &= ~lanes;
    }
}

void hw_texture(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                const struct jit_lanes *in, struct jit_lanes *out)
{
    serve(warp, active, site, mode, in, out);
}
