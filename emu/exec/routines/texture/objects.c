/* Finds the object behind a handle, and answers txq and suq. */
#include "emu/exec/routines/texture/texel.h"
#include "jit/routines.h"
#include "jit/routines/sync.h"

const struct jit_texture *jit_textures[JIT_MAX_TEXTURES];

CPU_VECTORIZED const struct jit_texture *jit_texture_of(struct jit_warp *warp, uint32_t *lanes,
                                                        jit_site site,
                                                        const struct jit_lanes *handles)
{
    uint64_t handle = handles->lane[__builtin_ctz(*lanes)];
    uint64_t differences = 0;
    EACH_LANE (lane)
        differences |= handles->lane[lane] ^ handle;
    if (differences)
        EACH_LANE (lane)
            *lanes &= ~((uint32_t)(handles->lane[lane] != handle) << lane);
    if (handle >= JIT_MAX_TEXTURES || !jit_textures[handle])
        hw_fault(warp, *lanes, site, JIT_FAULT_BAD_TEXTURE, handle);
    return jit_textures[handle];
}

static uint32_t answer(const struct jit_texture *texture, enum jit_texture_query query,
                       uint64_t level)
{
    if (level >= texture->level_count)
        return 0;
    const int32_t *size = texture->levels[level].size;
    switch (query) {
    case JIT_QUERY_LAYERS:
        return texture->layered ? size[2] / (texture->cubemap ? JIT_CUBE_FACES : 1) : 0;
    case JIT_QUERY_LEVELS:
        return texture->level_count;
    case JIT_QUERY_SAMPLES:
        return 1;
    default:
        return size[query];
    }
}

void hw_texture_query(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                      const struct jit_lanes *in, struct jit_lanes *out)
{
    FOREACH_BIT (lane, active) {
        uint32_t lanes = 1U << lane;
        out->lane[lane] = answer(jit_texture_of(warp, &lanes, site, in), mode, in[1].lane[lane]);
    }
}
