/* The versions of hw_texels. The plain one only widens its operands for the general routines, and
 * is what the others fall back on. */
#include "emu/exec/routines/texture/texel.h"
#include "emu/exec/routines/texture/vector.h"
#include "jit/routines.h"

CPU_VECTORIZED static void serve_widened(struct jit_warp *warp, uint32_t active, jit_site site,
                                         uint64_t mode, uint64_t handle, struct jit_texels *texels)
{
    union jit_texture_access access = {mode};
    bool stores = access.op == JIT_SURFACE_STORE, loads = access.op == JIT_SURFACE_LOAD;
    unsigned in_count = access.layered + access.axes + (stores ? access.detail : 0);
    unsigned out_count = stores ? 0 : loads ? access.detail : 4;
    struct jit_lanes in[1 + JIT_TEXELS_IN], out[4];
    EACH_LANE (lane)
        in[0].lane[lane] = handle;
    for (unsigned i = 0; i < in_count; i++)
        EACH_LANE (lane)
            in[1 + i].lane[lane] = texels->in[i][lane];
    (stores || loads ? hw_surface : hw_texture)(warp, active, site, mode, in, out);
    for (unsigned i = 0; i < out_count; i++)
        EACH_LANE (lane)
            texels->out[i][lane] = (uint32_t)out[i].lane[lane];
}

void hw_texels(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
               uint64_t handle, struct jit_texels *texels)
{
    serve_widened(warp, active, site, mode, handle, texels);
}

void hw_texels_avx2(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                    uint64_t handle, struct jit_texels *texels)
{
    if (!texels_try_vectors(active, mode, handle, texels))
        serve_widened(warp, active, site, mode, handle, texels);
}

/* A processor with AVX-512 runs the same code. */
__attribute__((alias("hw_texels_avx2"))) jit_texels_routine hw_texels_avx512;
