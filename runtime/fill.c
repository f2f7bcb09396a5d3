/* The forms of cudaMemset. */
#include "runtime/api.h"
#include "runtime/resolve.h"

static enum status resolve_fill(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                                struct emu_op *op)
{
    *op = (struct emu_op){
        .kind = EMU_OP_FILL,
        .fill = {.to = {to.ptr, to.pitch, to.pitch * to.ysize},
                 .extent = {extent.width, extent.height, extent.depth},
                 .value = (uint8_t)value,
                 .element_size = 1},
    };
    if (extent.width && extent.height && extent.depth &&
        ((extent.width > to.pitch && (extent.height > 1 || extent.depth > 1)) ||
         (extent.height > to.ysize && extent.depth > 1)))
        return refuse(ST_INVALID_VALUE, "the extent exceeds a pitch");
    return ST_OK;
}

/* It returns before the work is done, unless the host could see that. */
enum status impl_cudaMemset3D(struct call *call, struct cudaPitchedPtr pitchedDevPtr, int value,
                              struct cudaExtent extent)
{
    struct emu_op op;
    TRY(resolve_fill(pitchedDevPtr, value, extent, &op));
    TRY(emu_fill_check(&op.fill));
    bool early = !emu_extent_bytes(&op.fill.extent) || may_return_early(call, pitchedDevPtr.ptr);
    return early ? submit_to(call, NULL, &op) : submit_and_wait(call, &op);
}

enum status impl_cudaMemset3DAsync(struct call *call, struct cudaPitchedPtr pitchedDevPtr,
                                   int value, struct cudaExtent extent, cudaStream_t stream)
{
    struct emu_op op;
    TRY(resolve_fill(pitchedDevPtr, value, extent, &op));
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    /* A capture takes any address, and each launch of its graph checks it. */
    if (!found->capture)
        TRY(emu_fill_check(&op.fill));
    return emu_submit(found, &op);
}

enum status impl_cudaMemset2D(struct call *call, void *devPtr, size_t pitch, int value,
                              size_t width, size_t height)
{
    return impl_cudaMemset3D(call, (struct cudaPitchedPtr){devPtr, pitch, width, height}, value,
                             (struct cudaExtent){width, height, 1});
}

enum status impl_cudaMemset2DAsync(struct call *call, void *devPtr, size_t pitch, int value,
                                   size_t width, size_t height, cudaStream_t stream)
{
    return impl_cudaMemset3DAsync(call, (struct cudaPitchedPtr){devPtr, pitch, width, height},
                                  value, (struct cudaExtent){width, height, 1}, stream);
}

enum status impl_cudaMemset(struct call *call, void *devPtr, int value, size_t count)
{
    return impl_cudaMemset2D(call, devPtr, count, value, count, 1);
}

enum status impl_cudaMemsetAsync(struct call *call, void *devPtr, int value, size_t count,
                                 cudaStream_t stream)
{
    return impl_cudaMemset2DAsync(call, devPtr, count, value, count, 1, stream);
}
