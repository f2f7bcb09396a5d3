/* Reads and filters one channel of a warp's texels, with the arithmetic of an H100.
 *
 * Each function is a loop over all lanes for the C compiler to vectorize, so idle lanes must point
 * at readable texels too. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_TEXEL_H
#define HOSTWARP_EMU_EXEC_ROUTINES_TEXEL_H

#include "base/x86/attributes.h"
#include "jit/routines/texture.h"

#include <string.h>

#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < JIT_LANES; (lane)++)

enum { QUAD_TAPS = 4, MAX_TAPS = 4 * QUAD_TAPS };

/* One texel for each lane, and its share of the result. */
struct tap {
    const char *texel[JIT_LANES];
    int32_t weight[JIT_LANES];
};

/* The bits that each lane gets, by channel. */
struct colours {
    uint32_t channel[4][JIT_LANES];
};

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* One channel of the texels, unfiltered. */
void texel_read(const struct jit_texture *texture, const struct tap *tap, unsigned channel,
                uint32_t *restrict out);
/* One channel of the weighted sum of `count` taps, which come in quads. A lane's weights add up to
 * JIT_TEX_ONE. The format must read as float. */
void texel_blend(const struct jit_texture *texture, const struct tap *taps, unsigned count,
                 unsigned channel, uint32_t *restrict out);
/* Rounds floats to halves. */
void texel_narrow(uint32_t *values);
/* Writes one texel, as sust.p does: from floats, or from integers if its format is an integer. */
void texel_write(const struct jit_texture *texture, const uint32_t colour[4], char *texel);

#endif
