/* Texture and surface objects as kernels see them, and how a lowering asks for an access. */
#ifndef HOSTWARP_JIT_ROUTINES_TEXTURE_H
#define HOSTWARP_JIT_ROUTINES_TEXTURE_H

#include "jit/abi.h"

#include <stddef.h>

/* How a channel is read. An sRGB texel's alpha, and the second of two channels, are UNORM. */
enum jit_texel_kind {
    JIT_TEXEL_UNSIGNED,
    JIT_TEXEL_SIGNED,
    JIT_TEXEL_FLOAT,
    JIT_TEXEL_UNORM,
    JIT_TEXEL_SNORM,
    JIT_TEXEL_SRGB,
};

/* The numbers are CUDA's. */
enum jit_address_mode { JIT_WRAP, JIT_CLAMP, JIT_MIRROR, JIT_BORDER };

enum {
    JIT_MAX_LEVELS = 18,
    JIT_MAX_TEXTURES = 1 << 20,
    JIT_CUBE_FACES = 6,
    /* A GPU keeps filter weights and levels of detail in fixed point, with 8 fractional bits. */
    JIT_TEX_ONE = 256,
};

struct jit_texture_level {
    char *base;
    size_t pitch, slice_pitch;
    int32_t size[3]; /* in texels; the third counts slices, be they depth, layers or faces */
};

struct jit_texture {
    enum jit_texel_kind kind;
    unsigned channels, channel_bytes;
    enum jit_address_mode address[3];
    bool normalized, linear, linear_levels, seamless;
    bool fetch_only; /* plain memory, or empty: it reads as zero at float coordinates */
    bool layered, cubemap;
    unsigned axes;                      /* of one layer or face */
    int32_t lod_bias, min_lod, max_lod; /* in units of 1 / JIT_TEX_ONE, within the levels */
    unsigned max_anisotropy;            /* 1 unless it is filtered, and no volume */
    uint32_t border[4];                 /* one texel */
    unsigned level_count;
    struct jit_texture_level levels[JIT_MAX_LEVELS];
};

/* By handle, for textures and surfaces alike. The device sets an entry before a kernel can know
 * its handle, and clears it only while no kernel runs. */
extern const struct jit_texture *jit_textures[JIT_MAX_TEXTURES];

/* Stores a border colour in the texture's format, which must be set. An integer format takes the
 * low bits of each float, as a GPU does. */
void jit_texture_set_border(struct jit_texture *texture, const float colour[4]);

enum jit_texture_op {
    /* hw_texture. The operands after the coordinates are in brackets. */
    JIT_TEX_FETCH,
    JIT_TEX_BASE,
    JIT_TEX_LEVEL,  /* (the level of detail) */
    JIT_TEX_GRAD,   /* (two gradients of `axes` values each) */
    JIT_TEX_GATHER, /* of channel `detail` */
    /* hw_surface. `detail` values of `bytes` each are stored, combined or loaded. */
    JIT_SURFACE_LOAD,
    JIT_SURFACE_STORE,
    JIT_SURFACE_ADD,
    JIT_SURFACE_MIN,
    JIT_SURFACE_MAX,
    JIT_SURFACE_AND,
    JIT_SURFACE_OR,
};

enum jit_surface_edge { JIT_EDGE_TRAP, JIT_EDGE_CLAMP, JIT_EDGE_ZERO };

/* The `mode` of hw_texture and hw_surface. Their operands are the handle, the layer if `layered`,
 * `axes` coordinates, those of the operation, and then `axes` offsets if `offset`. */
union jit_texture_access {
    uint64_t mode;
    struct {
        uint8_t op, axes, detail, bytes, edge;
        bool layered : 1, cubemap : 1, offset : 1, is_signed : 1;
        bool halves : 1;      /* the results are rounded to f16 */
        bool formatted : 1;   /* a surface's x counts texels, not bytes */
        bool integer_lod : 1; /* JIT_TEX_FETCH has a level, too */
    };
};

/* hw_texels does the work of hw_texture or hw_surface in the usual case: all lanes have one handle,
 * and jit_is_plain_access holds. Its other operands are in the same order, zero-extended to words.
 */
enum { JIT_TEXELS_IN = 3 + 4 };
struct jit_texels {
    _Alignas(64) uint32_t out[4][JIT_LANES];
    uint32_t in[JIT_TEXELS_IN][JIT_LANES];
};
typedef void jit_texels_routine(struct jit_warp *warp, uint32_t active, jit_site site,
                                uint64_t mode, uint64_t handle, struct jit_texels *texels);
jit_texels_routine hw_texels, hw_texels_avx2, hw_texels_avx512;

static inline bool jit_is_plain_access(union jit_texture_access access)
{
    if (access.op == JIT_SURFACE_LOAD || access.op == JIT_SURFACE_STORE)
        return !access.formatted && access.bytes <= 4;
    bool fetches_row =
        access.op == JIT_TEX_FETCH && access.axes == 1 && !access.layered && !access.integer_lod;
    return (access.op == JIT_TEX_BASE || fetches_row) && !access.cubemap && !access.offset &&
           !access.halves;
}

/* The `mode` of hw_texture_query, whose operands are the handle and a level. */
enum jit_texture_query {
    JIT_QUERY_WIDTH,
    JIT_QUERY_HEIGHT,
    JIT_QUERY_DEPTH,
    JIT_QUERY_LAYERS,
    JIT_QUERY_LEVELS,
    JIT_QUERY_SAMPLES,
};

/* The object of the lowest lane in `*lanes`. Keeps in `*lanes` those that name the same one, and
 * ends the launch if the handle is not live. */
const struct jit_texture *jit_texture_of(struct jit_warp *warp, uint32_t *lanes, jit_site site,
                                         const struct jit_lanes *handles);

#endif
