/* Kernels' attributes and occupancy. One handle serves as a CUkernel and as its CUfunction. */
#include "emu/device/lock.h"
#include "runtime/driver/api.h"
#include "runtime/kernel_settings.h"
#include "runtime/resolve.h"

#include <sys/param.h>

static enum status find_symbol(const void *result, const void *function, struct symbol **symbol)
{
    REQUIRE(result);
    *symbol = registry_find(function);
    if (!*symbol || (*symbol)->kind != SYMBOL_KERNEL)
        return refuse(ST_INVALID_HANDLE, "%p is not a kernel", function);
    return ST_OK;
}

enum status impl_cuKernelGetName(struct call *call, const char **name, const void *kernel)
{
    struct symbol *symbol = NULL;
    TRY(find_symbol((const void *)name, kernel, &symbol));
    *name = symbol->name;
    return ST_OK;
}

enum status impl_cuKernelGetLibrary(struct call *call, cudaLibrary_t *library, const void *kernel)
{
    struct symbol *symbol = NULL;
    TRY(find_symbol((const void *)library, kernel, &symbol));
    *library = symbol->binary->handle;
    return emu_library_parse(symbol->binary->library, symbol->name);
}

enum status impl_cuFuncLoad(struct call *call, const void *function)
{
    struct emu_kernel *kernel = NULL;
    return resolve_kernel(call, function, &kernel);
}

enum status impl_cuKernelGetFunction(struct call *call, const void **function, const void *kernel)
{
    REQUIRE(function);
    TRY(impl_cuFuncLoad(call, kernel));
    *function = kernel;
    return ST_OK;
}

/* Asking loads it. */
enum status impl_cuFuncIsLoaded(struct call *call, int *state, const void *function)
{
    REQUIRE(state);
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return impl_cuFuncLoad(call, function);
}

/* A module's function names its context. */
static enum status enter_owner(struct call *call, const void *function)
{
    struct symbol *symbol = NULL;
    TRY(find_symbol(call, function, &symbol));
    return symbol->binary->context ? driver_enter(call, (CUcontext)symbol->binary->context) : ST_OK;
}

static enum status get_attribute(const struct emu_kernel *kernel, unsigned attribute, int *value)
{
    REQUIRE(value);
    struct cudaFuncAttributes all;
    kernel_describe(kernel, &all);
    /* In the order of CUfunction_attribute. */
    const int values[] = {
        all.maxThreadsPerBlock,
        (int)all.sharedSizeBytes,
        (int)all.constSizeBytes,
        (int)all.localSizeBytes,
        all.numRegs,
        all.ptxVersion,
        all.binaryVersion,
        all.cacheModeCA,
        all.maxDynamicSharedSizeBytes,
        all.preferredShmemCarveout,
        all.clusterDimMustBeSet,
        all.requiredClusterWidth,
        all.requiredClusterHeight,
        all.requiredClusterDepth,
        all.nonPortableClusterSizeAllowed,
        all.clusterSchedulingPolicyPreference,
    };
    if (attribute >= COUNT_OF(values))
        return refuse(ST_INVALID_VALUE, "there is no attribute %u", attribute);
    *value = values[attribute];
    return ST_OK;
}

enum status impl_cuFuncGetAttribute(struct call *call, int *value, unsigned attribute,
                                    const void *function)
{
    struct emu_kernel *kernel = NULL;
    TRY(enter_owner(call, function));
    TRY(resolve_kernel(call, function, &kernel));
    return get_attribute(kernel, attribute, value);
}

enum status impl_cuFuncSetAttribute(struct call *call, const void *function,
                                    enum cudaFuncAttribute attribute, int value)
{
    TRY(enter_owner(call, function));
    return impl_cudaFuncSetAttribute(call, function, attribute, value);
}

/* The current context if it is on that device, or else the device's primary one. */
static enum status enter_device(struct call *call, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    bool is_current = thread_state.context && thread_state.context->device == found;
    return is_current ? driver_enter(call, NULL) : call_enter(call, found);
}

enum status impl_cuKernelGetAttribute(struct call *call, int *value, unsigned attribute,
                                      const void *kernel, int device)
{
    TRY(enter_device(call, device));
    TRY(enter_owner(call, kernel));
    struct emu_kernel *instance = NULL;
    TRY(resolve_kernel(call, kernel, &instance));
    struct emu_kernel general = kernel_for_device(registry_find(kernel), instance);
    return get_attribute(&general, attribute, value);
}

enum status impl_cuKernelSetAttribute(struct call *call, enum cudaFuncAttribute attribute,
                                      int value, const void *kernel, int device)
{
    TRY(enter_device(call, device));
    TRY(enter_owner(call, kernel));
    struct emu_kernel *instance = NULL;
    TRY(resolve_kernel(call, kernel, &instance));
    return kernel_set_for_device(registry_find(kernel), instance, attribute, value);
}

enum status impl_cuKernelSetCacheConfig(struct call *call, const void *kernel,
                                        enum cudaFuncCache preference, int device)
{
    TRY(enter_device(call, device));
    return impl_cudaFuncSetCacheConfig(call, kernel, preference);
}

/* The largest block with which a multiprocessor holds the most threads. */
enum status impl_cuOccupancyMaxPotentialBlockSizeWithFlags(struct call *call, int *grid_size,
                                                           int *block_size, const void *function,
                                                           CUoccupancyB2DSize shared_for,
                                                           size_t shared, int limit, unsigned flags)
{
    REQUIRE(grid_size && block_size && limit >= 0);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, function, &kernel));
    const int *card = call->context->device->card.attributes;
    const int warp = card[cudaDevAttrWarpSize], most = (int)emu_kernel_max_threads(kernel);
    int best = *grid_size = *block_size = 0;
    for (int threads = limit ? MIN(limit, most) : most; threads > 0;
         threads = (threads - 1) / warp * warp) {
        if (shared_for) {
            emu_unlock();
            shared = shared_for(threads);
            emu_lock();
        }
        int blocks = 0;
        TRY(impl_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(call, &blocks, function,
                                                                        threads, shared, flags));
        if (blocks * threads > best) {
            best = blocks * threads;
            *block_size = threads;
            *grid_size = blocks * card[cudaDevAttrMultiProcessorCount];
        }
    }
    return ST_OK;
}

enum status impl_cuOccupancyMaxPotentialBlockSize(struct call *call, int *grid_size,
                                                  int *block_size, const void *function,
                                                  CUoccupancyB2DSize shared_for, size_t shared,
                                                  int limit)
{
    return impl_cuOccupancyMaxPotentialBlockSizeWithFlags(call, grid_size, block_size, function,
                                                          shared_for, shared, limit, 0);
}
