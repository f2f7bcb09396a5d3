/* Finds the texels that a warp's samples touch, and their weights, as an H100 does. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_FOOTPRINT_H
#define HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_FOOTPRINT_H

#include "emu/exec/routines/texture/texel.h"

/* Where each lane samples. The floats may be anything; levels and slices must exist. */
struct samples {
    unsigned axes;
    bool normalized, seamless;
    float position[3][JIT_LANES];
    const struct jit_lanes *offsets; /* in texels, one for each axis; or NULL */
    bool gathers;                    /* taps without weight matter too */
    int only_tap;                    /* if not negative, the tap that gets all the weight */
    const int32_t *slice;            /* the layer or face, unless `axes` is 3; NULL for the first */
    const int32_t *level;            /* NULL for the first */
    const int32_t *weight;           /* what a lane's taps add up to; NULL for JIT_TEX_ONE */
};

/* The nearest texel. Its weight is not set. */
void footprint_nearest(const struct jit_texture *texture, const struct samples *samples,
                       struct tap *tap);
/* The quad of texels around each position, x first, and a second quad if there are three axes.
 * Returns the number of taps. */
unsigned footprint_linear(const struct jit_texture *texture, const struct samples *samples,
                          struct tap *taps);

/* Projects a direction on a cube. Returns the face, and in `local` the direction along the face's
 * two axes and its normal. */
int footprint_cube_face(const float direction[3], float local[3]);
/* The same change of axes for any vector. */
void footprint_cube_axes(int face, const float vector[3], float local[3]);

#endif
