/* Fills with elements of 8, 16 and 32 bits. */
#include "runtime/driver/api.h"
#include "runtime/resolve.h"

/* `stream` is NULL for a call that has none, which waits if the host could see the result. */
static enum status fill(const struct call *call, struct cudaMemsetParams given,
                        const cudaStream_t *stream)
{
    size_t size = given.elementSize, width = 0;
    if (__builtin_mul_overflow(given.width, size, &width) ||
        (given.height > 1 && (given.pitch < width || given.pitch % size)))
        return refuse(ST_INVALID_VALUE, "no fill has that shape");
    struct emu_op op = {
        .kind = EMU_OP_FILL,
        .fill = {{given.dst, given.pitch, 0}, {width, given.height, 1}, given.value, size}};
    TRY(emu_fill_check(&op.fill));
    if (!stream && emu_extent_bytes(&op.fill.extent) && !may_return_early(call, given.dst))
        return submit_and_wait(call, &op);
    return submit_to(call, stream ? *stream : NULL, &op);
}

enum status impl_cuMemsetD8_v2(struct call *call, void *to, unsigned char value, size_t count)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, NULL);
}

enum status impl_cuMemsetD2D8_v2(struct call *call, void *to, size_t pitch, unsigned char value,
                                 size_t width, size_t height)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                NULL);
}

enum status impl_cuMemsetD8Async(struct call *call, void *to, unsigned char value, size_t count,
                                 cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, &stream);
}

enum status impl_cuMemsetD2D8Async(struct call *call, void *to, size_t pitch, unsigned char value,
                                   size_t width, size_t height, cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                &stream);
}

enum status impl_cuMemsetD16_v2(struct call *call, void *to, unsigned short value, size_t count)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, NULL);
}

enum status impl_cuMemsetD2D16_v2(struct call *call, void *to, size_t pitch, unsigned short value,
                                  size_t width, size_t height)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                NULL);
}

enum status impl_cuMemsetD16Async(struct call *call, void *to, unsigned short value, size_t count,
                                  cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, &stream);
}

enum status impl_cuMemsetD2D16Async(struct call *call, void *to, size_t pitch, unsigned short value,
                                    size_t width, size_t height, cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                &stream);
}

enum status impl_cuMemsetD32_v2(struct call *call, void *to, unsigned value, size_t count)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, NULL);
}

enum status impl_cuMemsetD2D32_v2(struct call *call, void *to, size_t pitch, unsigned value,
                                  size_t width, size_t height)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                NULL);
}

enum status impl_cuMemsetD32Async(struct call *call, void *to, unsigned value, size_t count,
                                  cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, 0, value, sizeof value, count, 1}, &stream);
}

enum status impl_cuMemsetD2D32Async(struct call *call, void *to, size_t pitch, unsigned value,
                                    size_t width, size_t height, cudaStream_t stream)
{
    return fill(call, (struct cudaMemsetParams){to, pitch, value, sizeof value, width, height},
                &stream);
}
