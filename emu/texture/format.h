/* The formats of texels, from CUDA's ways to name one. */
#ifndef HOSTWARP_EMU_TEXTURE_FORMAT_H
#define HOSTWARP_EMU_TEXTURE_FORMAT_H

#include "emu/device/status.h"
#include "include/cuda_texture.h"
#include "jit/routines/texture.h"

struct emu_format {
    enum jit_texel_kind kind;
    unsigned channels, channel_bytes;
};

enum status emu_format_of(const struct cudaChannelFormatDesc *desc, struct emu_format *format);
enum status emu_format_of_view(enum cudaResourceViewFormat view, struct emu_format *format);

static inline size_t emu_texel_bytes(struct emu_format format)
{
    return (size_t)format.channels * format.channel_bytes;
}

#endif
