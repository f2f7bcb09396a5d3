/* Texture and surface objects. A handle is a place in jit_textures. */
#ifndef HOSTWARP_EMU_TEXTURE_OBJECT_H
#define HOSTWARP_EMU_TEXTURE_OBJECT_H

#include "emu/texture/array.h"

/* What an object was made from. */
struct emu_texture_source {
    bool is_surface, has_view;
    bool normalizes_in_vain; /* the driver API has asked for it, and the format cannot be */
    struct cudaResourceDesc resource;
    struct cudaTextureDesc sampler;
    struct cudaResourceViewDesc view;
};

/* The context owns the object. */
enum status emu_texture_create(struct emu_context *context, const struct emu_texture_source *source,
                               unsigned long long *handle);
/* Work that is queued can go on using it. Like a GPU, it ignores a bad handle. */
enum status emu_texture_destroy(unsigned long long handle, bool is_surface);
enum status emu_texture_find(unsigned long long handle, bool is_surface,
                             const struct emu_texture_source **source);

/* How many texels a texture over plain memory can have, given a card's attributes. */
size_t emu_texture_max_row(const int *attributes, struct emu_format format);
/* Checks a source and works out what kernels need of it. `*memory` holds its texels, or is NULL. */
enum status emu_texture_compile(const struct emu_card *card,
                                const struct emu_texture_source *source,
                                struct jit_texture *texture, struct emu_allocation **memory);

#endif
