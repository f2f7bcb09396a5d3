/* The quick way to serve hw_texels, for a processor with AVX2. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_VECTOR_H
#define HOSTWARP_EMU_EXEC_ROUTINES_TEXTURE_VECTOR_H

#include "jit/routines/texture.h"

/* Returns false if the general code must do it. It has then changed nothing but `texels->out`. */
bool texels_try_vectors(uint32_t active, uint64_t mode, uint64_t handle, struct jit_texels *texels);

#endif
