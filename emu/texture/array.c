#include "emu/texture/array.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/stream/stream.h"

#include <stdlib.h>

enum {
    SHAPE_FLAGS = cudaArrayLayered | cudaArrayCubemap | cudaArrayTextureGather,
    KNOWN_FLAGS = SHAPE_FLAGS | cudaArraySurfaceLoadStore,
};

static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

/* The attributes that limit each axis of one kind of array. An axis without one must be 0. */
#define LIMIT(name) cudaDevAttrMaxTexture##name
static const struct shape {
    unsigned flags;
    int limits[3];
} shapes[] = {
    {0, {LIMIT(1DWidth)}},
    {0, {LIMIT(2DWidth), LIMIT(2DHeight)}},
    {0, {LIMIT(3DWidth), LIMIT(3DHeight), LIMIT(3DDepth)}},
    {0, {LIMIT(3DWidthAlt), LIMIT(3DHeightAlt), LIMIT(3DDepthAlt)}},
    {cudaArrayTextureGather, {LIMIT(2DGatherWidth), LIMIT(2DGatherHeight)}},
    {cudaArrayLayered, {LIMIT(1DLayeredWidth), 0, LIMIT(1DLayeredLayers)}},
    {cudaArrayLayered, {LIMIT(2DLayeredWidth), LIMIT(2DLayeredHeight), LIMIT(2DLayeredLayers)}},
    {cudaArrayCubemap, {LIMIT(CubemapWidth), LIMIT(CubemapWidth), LIMIT(CubemapLayeredLayers)}},
    {cudaArrayCubemap | cudaArrayLayered,
     {LIMIT(CubemapLayeredWidth), LIMIT(CubemapLayeredWidth), LIMIT(CubemapLayeredLayers)}},
};

static bool fits(const int *attributes, const struct shape *shape, struct cudaExtent extent)
{
    const size_t sizes[] = {extent.width, extent.height, extent.depth};
    for (unsigned axis = 0; axis < 3; axis++) {
        int limit = shape->limits[axis];
        if (limit ? !sizes[axis] || sizes[axis] > (size_t)attributes[limit] : sizes[axis] != 0)
            return false;
    }
    return true;
}

static bool is_allowed(const int *attributes, struct cudaExtent extent, unsigned flags,
                       bool mipmapped)
{
    bool joins_fields = !extent.height && !extent.depth;
    if (flags & cudaArrayCubemap &&
        (extent.width != extent.height || extent.depth % JIT_CUBE_FACES ||
         (!(flags & cudaArrayLayered) && extent.depth != JIT_CUBE_FACES)))
        return false;
    if (joins_fields && flags & cudaArraySurfaceLoadStore &&
        extent.width > (size_t)attributes[cudaDevAttrMaxSurface1DWidth])
        return false;
    if (!(flags & SHAPE_FLAGS) && flags & cudaArraySurfaceLoadStore &&
        extent.depth > (size_t)attributes[cudaDevAttrMaxSurface3DDepth])
        return false;
    if (mipmapped && !extent.depth &&
        (extent.width >
             (size_t)attributes[joins_fields ? LIMIT(1DMipmappedWidth) : LIMIT(2DMipmappedWidth)] ||
         extent.height > (size_t)attributes[LIMIT(2DMipmappedHeight)]))
        return false;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].flags == (flags & SHAPE_FLAGS) && fits(attributes, &shapes[i], extent))
            return true;
    return false;
}

static size_t halve(size_t size)
{
    return size > 1 ? size / 2 : size;
}

/* Lays out as many levels as the extent allows, up to `most`, and returns their bytes. */
static size_t lay_out(struct emu_image *image, struct cudaExtent extent, unsigned most,
                      size_t *offsets)
{
    bool has_slices = image->flags & (cudaArrayLayered | cudaArrayCubemap);
    size_t bytes = 0;
    for (bool last = false; !last && image->level_count < most;) {
        size_t pitch = extent.width * emu_texel_bytes(image->format);
        size_t height = at_least_one(extent.height), depth = at_least_one(extent.depth);
        offsets[image->level_count] = bytes;
        image->levels[image->level_count++] = (struct emu_array){
            .image = image,
            .extent = extent,
            .texels = {NULL,
                       pitch,
                       pitch * height,
                       {(int32_t)extent.width, (int32_t)height, (int32_t)depth}}};
        bytes += pitch * height * depth;
        last = extent.width == 1 && height == 1 && (has_slices || depth == 1);
        extent = (struct cudaExtent){halve(extent.width), halve(extent.height),
                                     has_slices ? extent.depth : halve(extent.depth)};
    }
    return bytes;
}

static void destroy_resource(struct emu_resource *resource)
{
    struct emu_image *image = EMU_CONTAINER(resource, struct emu_image, resource);
    emu_context_disown(resource);
    for (unsigned i = 0; i < image->level_count; i++)
        emu_handle_release(image->levels[i].handle);
    emu_handle_release(image->handle);
    if (image->memory)
        emu_memory_free(image->memory);
    free(image);
}

static enum status set_up(struct emu_context *context, struct emu_image *image,
                          struct cudaExtent extent, unsigned levels)
{
    size_t offsets[JIT_MAX_LEVELS] = {0};
    size_t bytes = lay_out(image, extent, at_least_one(levels), offsets);
    TRY(emu_memory_alloc(context, EMU_MEMORY_DEVICE, bytes, &image->memory));
    image->memory->internal = true;
    emu_context_disown(&image->memory->resource);
    for (unsigned i = 0; i < image->level_count; i++) {
        image->levels[i].texels.base = image->memory->base + offsets[i];
        if (!(image->levels[i].handle = emu_handle_create(EMU_HANDLE_ARRAY, &image->levels[i])))
            return ST_NO_MEMORY;
    }
    if (levels && !(image->handle = emu_handle_create(EMU_HANDLE_MIPMAP, image)))
        return ST_NO_MEMORY;
    emu_context_own(context, &image->resource, destroy_resource);
    return ST_OK;
}

enum status emu_image_create(struct emu_context *context, const struct cudaChannelFormatDesc *desc,
                             struct cudaExtent extent, unsigned levels, unsigned flags,
                             struct emu_image **result)
{
    struct emu_format format;
    TRY(emu_format_of(desc, &format));
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return report(ST_NOT_SUPPORTED, "sparse arrays and deferred mapping are not supported");
    if (flags & ~KNOWN_FLAGS ||
        !is_allowed(context->device->card.attributes, extent, flags, levels))
        return refuse(ST_INVALID_VALUE, "no array with flags %#x has %zu by %zu by %zu texels",
                      flags, extent.width, extent.height, extent.depth);
    levels = levels < JIT_MAX_LEVELS ? levels : JIT_MAX_LEVELS;
    struct emu_image *image =
        calloc(1, sizeof *image + at_least_one(levels) * sizeof *image->levels);
    if (!image)
        return ST_NO_MEMORY;
    image->desc = *desc;
    image->format = format;
    image->flags = flags;
    enum status status = set_up(context, image, extent, levels);
    if (status == ST_OK)
        *result = image;
    else
        destroy_resource(&image->resource);
    return status;
}

enum status emu_image_free(struct emu_image *image)
{
    EMU_ASSERT_LOCKED();
    const void *handle = image->levels->handle;
    struct emu_array *array = NULL;
    TRY(emu_context_synchronize(image->memory->context));
    TRY(emu_array_find(handle, &array));
    destroy_resource(&array->image->resource);
    return ST_OK;
}

enum status emu_array_find(const void *handle, struct emu_array **array)
{
    *array = emu_handle_find(EMU_HANDLE_ARRAY, handle);
    return *array ? ST_OK : refuse(ST_INVALID_HANDLE, "%p is not an array", handle);
}

enum status emu_mipmap_find(const void *handle, struct emu_image **image)
{
    *image = emu_handle_find(EMU_HANDLE_MIPMAP, handle);
    return *image ? ST_OK : refuse(ST_INVALID_HANDLE, "%p is not a mipmapped array", handle);
}

static bool within(size_t start, size_t count, size_t size)
{
    return start <= size && count <= size - start;
}

enum status emu_array_region(const struct emu_array *array, struct cudaPos at,
                             const struct emu_extent *extent, struct emu_region *region)
{
    const struct jit_texture_level *texels = &array->texels;
    *region = (struct emu_region){texels->base, texels->pitch, texels->slice_pitch};
    if (!extent->width || !extent->height || !extent->depth)
        return ST_OK;
    if (!within(at.x, extent->width, texels->pitch) ||
        !within(at.y, extent->height, texels->size[1]) ||
        !within(at.z, extent->depth, texels->size[2]))
        return refuse(ST_INVALID_VALUE, "the copy passes an edge of the array");
    region->base += at.x + at.y * texels->pitch + at.z * texels->slice_pitch;
    return ST_OK;
}

enum status emu_array_run(const struct emu_array *array, size_t x, size_t y, size_t bytes,
                          char **start)
{
    const struct jit_texture_level *texels = &array->texels;
    if (bytes && (x >= texels->pitch || y >= (size_t)texels->size[1] ||
                  !within(x + y * texels->pitch, bytes, texels->slice_pitch)))
        return refuse(ST_INVALID_VALUE, "the copy passes the end of the array");
    *start = texels->base + (bytes ? x + y * texels->pitch : 0);
    return ST_OK;
}
