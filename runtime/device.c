/* Choosing a device, and the settings of its context. */
#include "emu/graph/capture.h"
#include "emu/stream/stream.h"
#include "runtime/api.h"

enum { VERSION_11 = 11080, VERSION_12 = 12090, VERSION_13 = 13000 };

enum status impl_cudaDriverGetVersion(struct call *call, int *driverVersion)
{
    REQUIRE(driverVersion);
    *driverVersion = VERSION_13;
    return ST_OK;
}

enum status impl_cudaRuntimeGetVersion(struct call *call, int *runtimeVersion)
{
    REQUIRE(runtimeVersion);
    *runtimeVersion = call->abi == ABI_11   ? VERSION_11
                      : call->abi == ABI_12 ? VERSION_12
                                            : VERSION_13;
    return ST_OK;
}

enum status impl_cudaGetDeviceCount(struct call *call, int *count)
{
    REQUIRE(count);
    enum status status = emu_init();
    *count = status == ST_OK ? emu_device_count() : 0;
    return status;
}

enum status impl_cudaGetDevice(struct call *call, int *device)
{
    REQUIRE(device);
    *device = thread_state.device;
    return ST_OK;
}

enum status impl_cudaSetDevice(struct call *call, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    thread_state.device = device;
    thread_state.has_chosen = true;
    thread_state.context = &found->primary;
    found->primary.kept = true;
    return found->primary.active ? ST_OK : emu_context_activate(&found->primary);
}

enum status impl_cudaSetValidDevices(struct call *call, const int *device_arr, int len)
{
    if (len < 0 || len > emu_device_count() || (len && !device_arr))
        return refuse(ST_INVALID_VALUE, "%d devices cannot be listed", len);
    struct emu_device *found = NULL;
    for (int i = 0; i < len; i++)
        TRY(emu_device_find(device_arr[i], &found));
    if (!thread_state.has_chosen)
        thread_state.device = len ? device_arr[0] : 0;
    return ST_OK;
}

/* All our devices are alike. */
enum status impl_cudaChooseDevice(struct call *call, int *device, const void *prop)
{
    REQUIRE(device);
    REQUIRE(prop);
    *device = 0;
    return ST_OK;
}

enum status impl_cudaSetDeviceFlags(struct call *call, unsigned flags)
{
    struct emu_device *device = NULL;
    TRY(call_device(&device));
    TRY(emu_context_set_flags(&device->primary, flags));
    if (!thread_state.context)
        thread_state.context = &device->primary;
    device->primary.kept = true;
    return device->primary.active ? ST_OK : emu_context_activate(&device->primary);
}

enum status impl_cudaGetDeviceFlags(struct call *call, unsigned *flags)
{
    REQUIRE(flags);
    struct emu_device *device = NULL;
    TRY(call_device(&device));
    *flags = thread_state.context ? emu_context_flags(thread_state.context)
                                  : device->primary.flags | cudaDeviceMapHost;
    return ST_OK;
}

enum status impl_cudaInitDevice(struct call *call, int device, unsigned deviceFlags, unsigned flags)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    if (flags & ~(unsigned)cudaInitDeviceFlagsAreValid)
        return refuse(ST_INVALID_VALUE, "%#x are no flags of this call", flags);
    if (flags)
        TRY(emu_context_set_flags(&found->primary, deviceFlags));
    return call_enter(call, found);
}

enum status impl_cudaDeviceSynchronize(struct call *call)
{
    TRY(emu_capture_exclude_context(call->context));
    return emu_context_synchronize(call->context);
}

enum status impl_cudaDeviceReset(struct call *call)
{
    struct emu_device *device = NULL;
    TRY(call_device(&device));
    /* Under a context that the driver API has created, a GPU resets neither of the two. */
    const struct emu_context *current = thread_state.context;
    if (current && current->active && current != &device->primary)
        return ST_OK;
    emu_context_reset(&device->primary);
    return device->primary.active ? ST_NOT_PERMITTED : ST_OK;
}

enum status impl_cudaDeviceGetLimit(struct call *call, size_t *pValue, enum cudaLimit limit)
{
    REQUIRE(pValue);
    return emu_context_get_limit(call->context, limit, pValue);
}

enum status impl_cudaDeviceSetLimit(struct call *call, enum cudaLimit limit, size_t value)
{
    if (limit == cudaLimitStackSize)
        TRY(emu_context_synchronize(call->context));
    return emu_context_set_limit(call->context, limit, value);
}

enum status impl_cudaDeviceGetCacheConfig(struct call *call, enum cudaFuncCache *pCacheConfig)
{
    REQUIRE(pCacheConfig);
    *pCacheConfig = call->context->cache_preference;
    return ST_OK;
}

enum status impl_cudaDeviceSetCacheConfig(struct call *call, enum cudaFuncCache cacheConfig)
{
    if (cacheConfig > cudaFuncCachePreferEqual)
        return refuse(ST_INVALID_VALUE, "there is no cache preference %d", cacheConfig);
    call->context->cache_preference = cacheConfig;
    return ST_OK;
}

enum status impl_cudaDeviceGetSharedMemConfig(struct call *call, enum cudaSharedMemConfig *pConfig)
{
    REQUIRE(pConfig);
    *pConfig = cudaSharedMemBankSizeFourByte;
    return ST_OK;
}

/* The banks of every card since Maxwell have one size, whatever is asked for. */
enum status impl_cudaDeviceSetSharedMemConfig(struct call *call, enum cudaSharedMemConfig config)
{
    if (config > cudaSharedMemBankSizeEightByte)
        return refuse(ST_INVALID_VALUE, "there is no bank size %d", config);
    return ST_OK;
}

enum status impl_cudaDeviceGetStreamPriorityRange(struct call *call, int *leastPriority,
                                                  int *greatestPriority)
{
    if (leastPriority)
        *leastPriority = EMU_LEAST_PRIORITY;
    if (greatestPriority)
        *greatestPriority = EMU_GREATEST_PRIORITY;
    return ST_OK;
}

/* No line of the CPU's caches is ever marked as persisting. */
enum status impl_cudaCtxResetPersistingL2Cache(struct call *call)
{
    return ST_OK;
}

/* As on a GPU with no profiler attached, these two have nothing to do. */
enum status impl_cudaProfilerStart(struct call *call)
{
    return ST_OK;
}

enum status impl_cudaProfilerStop(struct call *call)
{
    return ST_OK;
}
