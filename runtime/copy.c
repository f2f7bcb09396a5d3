/* Copies of one, two and three dimensions. */
#include "emu/device/lock.h"
#include "emu/texture/array.h"
#include "runtime/api.h"
#include "runtime/resolve.h"

static enum status check_side(const struct emu_region *region, bool said_on_device)
{
    if (!said_on_device)
        return ST_OK;
    /* Other pinned memory may be called the device's, but that of a pool on the host may not. */
    const struct emu_allocation *memory = emu_memory_find_usable(region->base);
    if (!memory || (memory->pool && memory->kind == EMU_MEMORY_PINNED))
        return refuse(ST_INVALID_VALUE, "%p is not memory of the device", region->base);
    return ST_OK;
}

enum status check_copy(struct emu_copy *copy, enum cudaMemcpyKind kind)
{
    if (!emu_extent_bytes(&copy->extent))
        return emu_copy_check(copy);
    if (kind > cudaMemcpyDefault)
        return refuse(ST_INVALID_DIRECTION, "there is no direction %d", kind);
    TRY(emu_copy_check(copy));
    copy->downloads = kind == cudaMemcpyDeviceToHost;
    TRY(check_side(&copy->to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice));
    return check_side(&copy->from,
                      kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
}

enum status resolve_copy(void *to, const void *from, size_t count, enum cudaMemcpyKind kind,
                         struct emu_copy *copy)
{
    *copy = (struct emu_copy){.to.base = to, .from.base = (char *)from, .extent = {count, 1, 1}};
    return check_copy(copy, kind);
}

enum status check_pitch(size_t pitch, const struct emu_extent *extent)
{
    if (extent->width <= pitch || !extent->height || (extent->height == 1 && !pitch))
        return ST_OK;
    return refuse(extent->height > 1 ? ST_INVALID_PITCH : ST_INVALID_VALUE,
                  "a row of %zu bytes exceeds the pitch", extent->width);
}

static enum status resolve_copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                   struct emu_extent extent, enum cudaMemcpyKind kind,
                                   struct emu_copy *copy)
{
    TRY(check_pitch(to_pitch, &extent));
    TRY(check_pitch(from_pitch, &extent));
    *copy = (struct emu_copy){
        .to = {to, to_pitch, 0}, .from = {(char *)from, from_pitch, 0}, .extent = extent};
    return check_copy(copy, kind);
}

static bool passes(size_t start, size_t count, size_t limit)
{
    return start > limit || count > limit - start;
}

/* A pitch or a count of rows that the copy has no use for may be 0. */
static enum status check_volume(const struct cudaPitchedPtr *volume, struct cudaPos at,
                                const struct emu_extent *extent, size_t unit)
{
    bool has_slices = extent->depth > 1, has_rows = has_slices || extent->height > 1;
    if (has_rows && extent->width / unit > volume->pitch)
        return refuse(ST_INVALID_PITCH, "a row of %zu bytes exceeds a pitch", extent->width);
    if (has_slices && extent->height > volume->ysize)
        return refuse(ST_INVALID_PITCH, "a slice has only %zu rows", volume->ysize);
    if ((volume->pitch && passes(at.x, extent->width, volume->pitch)) ||
        (volume->ysize && passes(at.y, extent->height, volume->ysize)))
        return refuse(ST_INVALID_VALUE, "the copy leaves a slice of %zu rows of %zu bytes",
                      volume->ysize, volume->pitch);
    return ST_OK;
}

/* `unit` is how many bytes `at.x` counts in. */
static enum status resolve_volume(cudaArray_t handle, const struct cudaPitchedPtr *volume,
                                  struct cudaPos at, const struct emu_extent *extent, size_t unit,
                                  struct emu_region *region)
{
    if (handle && volume->ptr)
        return refuse(ST_INVALID_VALUE, "one side is both an array and a pointer");
    if (__builtin_mul_overflow(at.x, unit, &at.x))
        return refuse(ST_INVALID_VALUE, "no row is that long");
    if (handle) {
        struct emu_array *array = NULL;
        TRY(emu_array_find(handle, &array));
        return emu_array_region(array, at, extent, region);
    }
    *region = (struct emu_region){volume->ptr, volume->pitch, volume->pitch * volume->ysize};
    if (!emu_extent_bytes(extent))
        return ST_OK;
    REQUIRE(volume->ptr);
    TRY(check_volume(volume, at, extent, unit));
    region->base += at.x + at.y * region->pitch + at.z * region->slice_pitch;
    return ST_OK;
}

enum status resolve_copy_unit(const struct cudaMemcpy3DParms *parameters, size_t *unit)
{
    struct emu_extent texel;
    TRY(resolve_array_extent(parameters->dstArray, parameters->srcArray,
                             (struct cudaExtent){1, 1, 1}, &texel));
    *unit = texel.width;
    return ST_OK;
}

enum status resolve_copy_3d(const struct call *call, const struct cudaMemcpy3DParms *parameters,
                            struct emu_copy *copy)
{
    REQUIRE(parameters);
    size_t unit = 1;
    if (!call->from_driver)
        TRY(resolve_copy_unit(parameters, &unit));
    struct emu_extent extent = {0, parameters->extent.height, parameters->extent.depth};
    if (__builtin_mul_overflow(parameters->extent.width, unit, &extent.width))
        return refuse(ST_INVALID_VALUE, "no array is that wide");
    *copy = (struct emu_copy){.extent = extent};
    TRY(resolve_volume(parameters->dstArray, &parameters->dstPtr, parameters->dstPos, &extent, unit,
                       &copy->to));
    TRY(resolve_volume(parameters->srcArray, &parameters->srcPtr, parameters->srcPos, &extent, unit,
                       &copy->from));
    return check_copy(copy, parameters->kind);
}

enum status submit_copy(const struct call *call, const struct emu_copy *copy, cudaStream_t stream)
{
    EMU_ASSERT_LOCKED();
    struct emu_op op = {.kind = EMU_OP_COPY, .copy = *copy};
    return submit_to(call, stream, &op);
}

bool may_return_early(const struct call *call, const void *address)
{
    const struct emu_allocation *allocation = emu_memory_find(address);
    return allocation && allocation->kind == EMU_MEMORY_DEVICE && !allocation->synchronous &&
           !(call->context->flags & cudaDeviceSyncMemops);
}

enum status complete_copy(const struct call *call, const struct emu_copy *copy)
{
    EMU_ASSERT_LOCKED();
    if (!emu_extent_bytes(&copy->extent))
        return ST_OK;
    bool early = may_return_early(call, copy->to.base) && may_return_early(call, copy->from.base);
    struct emu_op op = {.kind = EMU_OP_COPY, .copy = *copy};
    return early ? submit_to(call, NULL, &op) : submit_and_wait(call, &op);
}

enum status impl_cudaMemcpy(struct call *call, void *dst, const void *src, size_t count,
                            enum cudaMemcpyKind kind)
{
    struct emu_copy copy;
    TRY(resolve_copy(dst, src, count, kind, &copy));
    return complete_copy(call, &copy);
}

enum status impl_cudaMemcpyAsync(struct call *call, void *dst, const void *src, size_t count,
                                 enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct emu_copy copy;
    TRY(resolve_copy(dst, src, count, kind, &copy));
    return submit_copy(call, &copy, stream);
}

enum status impl_cudaMemcpy2D(struct call *call, void *dst, size_t dpitch, const void *src,
                              size_t spitch, size_t width, size_t height, enum cudaMemcpyKind kind)
{
    struct emu_copy copy;
    TRY(resolve_copy_2d(dst, dpitch, src, spitch, (struct emu_extent){width, height, 1}, kind,
                        &copy));
    return complete_copy(call, &copy);
}

enum status impl_cudaMemcpy2DAsync(struct call *call, void *dst, size_t dpitch, const void *src,
                                   size_t spitch, size_t width, size_t height,
                                   enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct emu_copy copy;
    TRY(resolve_copy_2d(dst, dpitch, src, spitch, (struct emu_extent){width, height, 1}, kind,
                        &copy));
    return submit_copy(call, &copy, stream);
}

enum status impl_cudaMemcpy3D(struct call *call, const struct cudaMemcpy3DParms *p)
{
    struct emu_copy copy;
    TRY(resolve_copy_3d(call, p, &copy));
    return complete_copy(call, &copy);
}

enum status impl_cudaMemcpy3DAsync(struct call *call, const struct cudaMemcpy3DParms *p,
                                   cudaStream_t stream)
{
    struct emu_copy copy;
    TRY(resolve_copy_3d(call, p, &copy));
    return submit_copy(call, &copy, stream);
}

/* ---- Symbols ---- */

enum status resolve_symbol_side(const struct call *call, const void *symbol, size_t offset,
                                size_t count, enum cudaMemcpyKind kind,
                                enum cudaMemcpyKind with_host, void **address)
{
    EMU_ASSERT_LOCKED();
    if (!count)
        return ST_OK;
    TRY(resolve_variable_part(call, symbol, offset, count, address));
    if (kind != with_host && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return refuse(ST_INVALID_DIRECTION, "a symbol is on the device");
    return ST_OK;
}

enum status impl_cudaMemcpyToSymbol(struct call *call, const void *symbol, const void *src,
                                    size_t count, size_t offset, enum cudaMemcpyKind kind)
{
    void *dst = NULL;
    TRY(resolve_symbol_side(call, symbol, offset, count, kind, cudaMemcpyHostToDevice, &dst));
    return impl_cudaMemcpy(call, dst, src, count, kind);
}

enum status impl_cudaMemcpyToSymbolAsync(struct call *call, const void *symbol, const void *src,
                                         size_t count, size_t offset, enum cudaMemcpyKind kind,
                                         cudaStream_t stream)
{
    void *dst = NULL;
    TRY(resolve_symbol_side(call, symbol, offset, count, kind, cudaMemcpyHostToDevice, &dst));
    return impl_cudaMemcpyAsync(call, dst, src, count, kind, stream);
}

enum status impl_cudaMemcpyFromSymbol(struct call *call, void *dst, const void *symbol,
                                      size_t count, size_t offset, enum cudaMemcpyKind kind)
{
    void *src = NULL;
    TRY(resolve_symbol_side(call, symbol, offset, count, kind, cudaMemcpyDeviceToHost, &src));
    return impl_cudaMemcpy(call, dst, src, count, kind);
}

enum status impl_cudaMemcpyFromSymbolAsync(struct call *call, void *dst, const void *symbol,
                                           size_t count, size_t offset, enum cudaMemcpyKind kind,
                                           cudaStream_t stream)
{
    void *src = NULL;
    TRY(resolve_symbol_side(call, symbol, offset, count, kind, cudaMemcpyDeviceToHost, &src));
    return impl_cudaMemcpyAsync(call, dst, src, count, kind, stream);
}

/* ---- Between devices ---- */

static enum status check_devices(int first, int second)
{
    struct emu_device *device = NULL;
    TRY(emu_device_find(first, &device));
    return emu_device_find(second, &device);
}

/* Such a copy comes after the earlier work of both devices, and before their later work. */
static enum status complete_peer_copy(const struct call *call, const struct emu_copy *copy,
                                      int first, int second)
{
    if (first == second && first == call->context->device->ordinal)
        return complete_copy(call, copy);
    const int ordinals[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(ordinals); i++) {
        struct emu_device *device = NULL;
        TRY(emu_device_find(ordinals[i], &device));
        if (device->primary.active)
            TRY(emu_stream_synchronize(device->primary.legacy_stream));
    }
    struct emu_op op = {.kind = EMU_OP_COPY, .copy = *copy};
    return submit_and_wait(call, &op);
}

enum status impl_cudaMemcpyPeer(struct call *call, void *dst, int dstDevice, const void *src,
                                int srcDevice, size_t count)
{
    struct emu_copy copy;
    TRY(check_devices(dstDevice, srcDevice));
    TRY(resolve_copy(dst, src, count, cudaMemcpyDeviceToDevice, &copy));
    return complete_peer_copy(call, &copy, dstDevice, srcDevice);
}

enum status impl_cudaMemcpyPeerAsync(struct call *call, void *dst, int dstDevice, const void *src,
                                     int srcDevice, size_t count, cudaStream_t stream)
{
    TRY(check_devices(dstDevice, srcDevice));
    TRY(exclude_capture(call, stream));
    return impl_cudaMemcpyAsync(call, dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

static enum status resolve_peer_3d(const struct call *call, const struct cudaMemcpy3DPeerParms *p,
                                   struct emu_copy *copy)
{
    REQUIRE(p);
    TRY(check_devices(p->dstDevice, p->srcDevice));
    struct cudaMemcpy3DParms plain = {p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                      p->dstPos,   p->dstPtr, p->extent, cudaMemcpyDeviceToDevice};
    return resolve_copy_3d(call, &plain, copy);
}

enum status impl_cudaMemcpy3DPeer(struct call *call, const struct cudaMemcpy3DPeerParms *p)
{
    struct emu_copy copy;
    TRY(resolve_peer_3d(call, p, &copy));
    return complete_peer_copy(call, &copy, p->dstDevice, p->srcDevice);
}

enum status impl_cudaMemcpy3DPeerAsync(struct call *call, const struct cudaMemcpy3DPeerParms *p,
                                       cudaStream_t stream)
{
    struct emu_copy copy;
    TRY(resolve_peer_3d(call, p, &copy));
    TRY(exclude_capture(call, stream));
    return submit_copy(call, &copy, stream);
}
