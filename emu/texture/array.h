/* Arrays and mipmapped arrays. Their texels lie in plain device memory, row after row. */
#ifndef HOSTWARP_EMU_TEXTURE_ARRAY_H
#define HOSTWARP_EMU_TEXTURE_ARRAY_H

#include "emu/memory/transfer.h"
#include "emu/texture/format.h"

/* An array of its own, or one level of a mipmapped array. */
struct emu_array {
    void *handle;
    struct emu_image *image;
    struct cudaExtent extent; /* in texels, with 0 for an axis that it lacks */
    struct jit_texture_level texels;
};

/* What one call has allocated. */
struct emu_image {
    void *handle; /* only if it is a mipmapped array */
    struct cudaChannelFormatDesc desc;
    struct emu_format format;
    unsigned flags; /* cudaArray* */
    struct emu_allocation *memory;
    struct emu_resource resource;
    unsigned level_count;
    struct emu_array levels[];
};

/* `levels` is 0 for a plain array, and is cut to what the extent allows. The context owns it. */
enum status emu_image_create(struct emu_context *context, const struct cudaChannelFormatDesc *desc,
                             struct cudaExtent extent, unsigned levels, unsigned flags,
                             struct emu_image **result);
/* Ends its handles, once the work that may use it has ended. May unlock. */
enum status emu_image_free(struct emu_image *image);
enum status emu_array_find(const void *handle, struct emu_array **array);
enum status emu_mipmap_find(const void *handle, struct emu_image **image);

/* The part of an array that starts at `at`. Both `at.x` and the extent's width count bytes. */
enum status emu_array_region(const struct emu_array *array, struct cudaPos at,
                             const struct emu_extent *extent, struct emu_region *region);
/* The same for `bytes` that may run on over the ends of rows. */
enum status emu_array_run(const struct emu_array *array, size_t x, size_t y, size_t bytes,
                          char **start);

#endif
