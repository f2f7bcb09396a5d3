/* Copies to and from arrays. */
#include "emu/texture/array.h"
#include "runtime/api.h"
#include "runtime/resolve.h"

/* One side of a copy: a place in an array, with x in bytes, or else memory. */
struct side {
    bool is_array;
    cudaArray_t array;
    size_t x, y;
    const void *memory;
    size_t pitch;
};

#define IN_ARRAY(array, x, y) ((struct side){true, array, x, y, NULL, 0})
#define IN_MEMORY(memory, pitch) ((struct side){false, NULL, 0, 0, memory, pitch})

static enum status check_array_direction(enum cudaMemcpyKind kind, bool to_array, bool from_array)
{
    if (kind == cudaMemcpyHostToHost || (to_array && kind == cudaMemcpyDeviceToHost) ||
        (from_array && kind == cudaMemcpyHostToDevice))
        return refuse(ST_INVALID_DIRECTION, "an array is on the device");
    return ST_OK;
}

enum status resolve_array_extent(cudaArray_t to, cudaArray_t from, struct cudaExtent texels,
                                 struct emu_extent *extent)
{
    const cudaArray_t handles[] = {to, from};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        struct emu_array *array = NULL;
        if (!handles[i])
            continue;
        TRY(emu_array_find(handles[i], &array));
        if (size && size != emu_texel_bytes(array->image->format))
            return refuse(ST_INVALID_VALUE, "the arrays' texels differ in size");
        size = emu_texel_bytes(array->image->format);
    }
    *extent = (struct emu_extent){0, texels.height, texels.depth};
    return __builtin_mul_overflow(texels.width, size ? size : 1, &extent->width)
               ? refuse(ST_INVALID_VALUE, "no array is that wide")
               : ST_OK;
}

enum status resolve_array_part(cudaArray_t handle, struct cudaPos at,
                               const struct emu_extent *extent, struct emu_region *region)
{
    struct emu_array *array = NULL;
    TRY(emu_array_find(handle, &array));
    if (__builtin_mul_overflow(at.x, emu_texel_bytes(array->image->format), &at.x))
        at.x = SIZE_MAX;
    return emu_array_region(array, at, extent, region);
}

static enum status resolve_rows(struct side side, const struct emu_extent *extent,
                                struct emu_region *region)
{
    struct emu_array *array = NULL;
    if (side.is_array) {
        TRY(emu_array_find(side.array, &array));
        return emu_array_region(array, (struct cudaPos){side.x, side.y, 0}, extent, region);
    }
    *region = (struct emu_region){(char *)side.memory, side.pitch, 0};
    return check_pitch(side.pitch, extent);
}

static enum status resolve_run(struct side side, size_t bytes, struct emu_region *region)
{
    struct emu_array *array = NULL;
    *region = (struct emu_region){.base = (char *)side.memory};
    if (!side.is_array)
        return ST_OK;
    TRY(emu_array_find(side.array, &array));
    return emu_array_run(array, side.x, side.y, bytes, &region->base);
}

/* `stream` is NULL for a call that is not asynchronous. */
static enum status perform(struct call *call, struct side to, struct side from,
                           struct emu_copy *copy, enum cudaMemcpyKind kind,
                           const cudaStream_t *stream)
{
    TRY(check_array_direction(kind, to.is_array, from.is_array));
    TRY(check_copy(copy, kind));
    return stream ? submit_copy(call, copy, *stream) : complete_copy(call, copy);
}

static enum status copy_rows(struct call *call, struct side to, struct side from, size_t width,
                             size_t height, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    struct emu_copy copy = {.extent = {width, height, 1}};
    TRY(resolve_rows(to, &copy.extent, &copy.to));
    TRY(resolve_rows(from, &copy.extent, &copy.from));
    return perform(call, to, from, &copy, kind, stream);
}

static enum status copy_run(struct call *call, struct side to, struct side from, size_t bytes,
                            enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    struct emu_copy copy = {.extent = {bytes, 1, 1}};
    TRY(resolve_run(to, bytes, &copy.to));
    TRY(resolve_run(from, bytes, &copy.from));
    return perform(call, to, from, &copy, kind, stream);
}

enum status impl_cudaMemcpy2DToArray(struct call *call, cudaArray_t array, size_t x, size_t y,
                                     const void *from, size_t pitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind)
{
    return copy_rows(call, IN_ARRAY(array, x, y), IN_MEMORY(from, pitch), width, height, kind,
                     NULL);
}

enum status impl_cudaMemcpy2DToArrayAsync(struct call *call, cudaArray_t array, size_t x, size_t y,
                                          const void *from, size_t pitch, size_t width,
                                          size_t height, enum cudaMemcpyKind kind,
                                          cudaStream_t stream)
{
    return copy_rows(call, IN_ARRAY(array, x, y), IN_MEMORY(from, pitch), width, height, kind,
                     &stream);
}

enum status impl_cudaMemcpy2DFromArray(struct call *call, void *to, size_t pitch, cudaArray_t array,
                                       size_t x, size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind)
{
    return copy_rows(call, IN_MEMORY(to, pitch), IN_ARRAY(array, x, y), width, height, kind, NULL);
}

enum status impl_cudaMemcpy2DFromArrayAsync(struct call *call, void *to, size_t pitch,
                                            cudaArray_t array, size_t x, size_t y, size_t width,
                                            size_t height, enum cudaMemcpyKind kind,
                                            cudaStream_t stream)
{
    return copy_rows(call, IN_MEMORY(to, pitch), IN_ARRAY(array, x, y), width, height, kind,
                     &stream);
}

enum status impl_cudaMemcpyToArray(struct call *call, cudaArray_t array, size_t x, size_t y,
                                   const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    return copy_run(call, IN_ARRAY(array, x, y), IN_MEMORY(from, 0), bytes, kind, NULL);
}

enum status impl_cudaMemcpyToArrayAsync(struct call *call, cudaArray_t array, size_t x, size_t y,
                                        const void *from, size_t bytes, enum cudaMemcpyKind kind,
                                        cudaStream_t stream)
{
    return copy_run(call, IN_ARRAY(array, x, y), IN_MEMORY(from, 0), bytes, kind, &stream);
}

enum status impl_cudaMemcpyFromArray(struct call *call, void *to, cudaArray_t array, size_t x,
                                     size_t y, size_t bytes, enum cudaMemcpyKind kind)
{
    return copy_run(call, IN_MEMORY(to, 0), IN_ARRAY(array, x, y), bytes, kind, NULL);
}

enum status impl_cudaMemcpyFromArrayAsync(struct call *call, void *to, cudaArray_t array, size_t x,
                                          size_t y, size_t bytes, enum cudaMemcpyKind kind,
                                          cudaStream_t stream)
{
    return copy_run(call, IN_MEMORY(to, 0), IN_ARRAY(array, x, y), bytes, kind, &stream);
}

enum status impl_cudaMemcpy2DArrayToArray(struct call *call, cudaArray_t to, size_t to_x,
                                          size_t to_y, cudaArray_t from, size_t from_x,
                                          size_t from_y, size_t width, size_t height,
                                          enum cudaMemcpyKind kind)
{
    return copy_rows(call, IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, from_x, from_y), width, height,
                     kind, NULL);
}

enum status impl_cudaMemcpyArrayToArray(struct call *call, cudaArray_t to, size_t to_x, size_t to_y,
                                        cudaArray_t from, size_t from_x, size_t from_y,
                                        size_t bytes, enum cudaMemcpyKind kind)
{
    return copy_run(call, IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, from_x, from_y), bytes, kind,
                    NULL);
}
