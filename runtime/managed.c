/* Advice, prefetches and attachment for managed memory. */
#include "emu/graph/capture.h"
#include "emu/memory/advice.h"
#include "runtime/api.h"
#include "runtime/resolve.h"

/* Before CUDA 13 a location was a device's number. */
static struct cudaMemLocation location_of(int device)
{
    return (struct cudaMemLocation){
        device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

enum status impl_cudaMemAdvise(struct call *call, const void *devPtr, size_t count,
                               enum cudaMemoryAdvise advice, struct cudaMemLocation location)
{
    return emu_advise(devPtr, count, advice, location);
}

enum status impl_cudaMemAdvise_11(struct call *call, const void *devPtr, size_t count,
                                  enum cudaMemoryAdvise advice, int device)
{
    return emu_advise(devPtr, count, advice, location_of(device));
}

/* Nothing has to move, but the call takes its place in the stream. */
static enum status enter_stream(const struct call *call, cudaStream_t handle,
                                unsigned long long flags)
{
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, handle, &stream));
    if (flags)
        return refuse(ST_INVALID_VALUE, "flags must be 0");
    TRY(emu_capture_exclude(stream));
    return emu_stream_order(stream);
}

enum status impl_cudaMemPrefetchAsync(struct call *call, const void *devPtr, size_t count,
                                      struct cudaMemLocation location, unsigned flags,
                                      cudaStream_t stream)
{
    TRY(enter_stream(call, stream, flags));
    return emu_prefetch(devPtr, count, location);
}

enum status impl_cudaMemPrefetchAsync_11(struct call *call, const void *devPtr, size_t count,
                                         int dstDevice, cudaStream_t stream)
{
    return impl_cudaMemPrefetchAsync(call, devPtr, count, location_of(dstDevice), 0, stream);
}

/* Discarded memory may hold anything, so it may as well keep what it holds. */
enum status impl_cudaMemDiscardBatchAsync(struct call *call, void *const *dptrs,
                                          const size_t *sizes, size_t count,
                                          unsigned long long flags, cudaStream_t stream)
{
    REQUIRE(dptrs);
    REQUIRE(sizes);
    TRY(enter_stream(call, stream, flags));
    for (size_t i = 0; i < count; i++)
        TRY(emu_advice_check(dptrs[i], sizes[i]));
    return count ? ST_OK : refuse(ST_INVALID_VALUE, "the batch is empty");
}

enum status impl_cudaMemPrefetchBatchAsync(struct call *call, void *const *dptrs,
                                           const size_t *sizes, size_t count,
                                           const struct cudaMemLocation *prefetchLocs,
                                           const size_t *prefetchLocIdxs, size_t numPrefetchLocs,
                                           unsigned long long flags, cudaStream_t stream)
{
    REQUIRE(prefetchLocs);
    TRY(check_batch_starts(prefetchLocIdxs, numPrefetchLocs, count));
    TRY(impl_cudaMemDiscardBatchAsync(call, dptrs, sizes, count, flags, stream));
    for (size_t i = 0, run = 0; i < count; i++) {
        run += run + 1 < numPrefetchLocs && prefetchLocIdxs[run + 1] == i;
        TRY(emu_prefetch(dptrs[i], sizes[i], prefetchLocs[run]));
    }
    return ST_OK;
}

enum status impl_cudaMemRangeGetAttribute(struct call *call, void *data, size_t dataSize,
                                          enum cudaMemRangeAttribute attribute, const void *devPtr,
                                          size_t count)
{
    return emu_advice_query(devPtr, count, attribute, data, dataSize);
}

enum status impl_cudaMemRangeGetAttributes(struct call *call, void *const *data,
                                           const size_t *dataSizes,
                                           const enum cudaMemRangeAttribute *attributes,
                                           size_t numAttributes, const void *devPtr, size_t count)
{
    REQUIRE(data);
    REQUIRE(dataSizes);
    REQUIRE(attributes);
    for (size_t i = 0; i < numAttributes; i++)
        TRY(emu_advice_query(devPtr, count, attributes[i], data[i], dataSizes[i]));
    return numAttributes ? ST_OK : refuse(ST_INVALID_VALUE, "no attribute is wanted");
}

/* Attachment lets the host touch memory while kernels run, which it always may on our cards. */
enum status impl_cudaStreamAttachMemAsync(struct call *call, cudaStream_t stream, void *devPtr,
                                          size_t length, unsigned flags)
{
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    TRY(emu_capture_exclude(found));
    const struct emu_allocation *allocation = emu_memory_find(devPtr);
    if (!allocation || allocation->kind != EMU_MEMORY_MANAGED || allocation->base != devPtr ||
        (length && length != allocation->size))
        return refuse(ST_INVALID_VALUE, "the range is not a whole managed allocation");
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost &&
        (flags != cudaMemAttachSingle || found == call->context->legacy_stream))
        return refuse(ST_INVALID_VALUE, "%#x are no flags for this stream", flags);
    return ST_OK;
}
