/* A kernel's attributes and occupancy. */
#include "emu/device/occupancy.h"
#include "runtime/api.h"
#include "runtime/kernel_settings.h"
#include "runtime/resolve.h"

#include <string.h>
#include <sys/param.h>

static int card_value(const struct call *call, enum cudaDeviceAttr attribute)
{
    return call->context->device->card.attributes[attribute];
}

enum status impl_cudaFuncGetAttributes(struct call *call, struct cudaFuncAttributes *attr,
                                       const void *func)
{
    REQUIRE(attr);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    struct cudaFuncAttributes all;
    kernel_describe(kernel, &all);
    memcpy(attr, &all,
           call->abi == ABI_11 ? offsetof(struct cudaFuncAttributes, clusterDimMustBeSet)
                               : sizeof all);
    return ST_OK;
}

enum status impl_cudaFuncGetName(struct call *call, const char **name, const void *func)
{
    REQUIRE(name);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    *name = kernel->entry->name;
    return ST_OK;
}

enum status impl_cudaFuncGetParamInfo(struct call *call, const void *func, size_t paramIndex,
                                      size_t *paramOffset, size_t *paramSize)
{
    REQUIRE(paramOffset);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    if (paramIndex >= kernel->entry->param_count)
        return refuse(ST_INVALID_VALUE, "the kernel has %u parameters", kernel->entry->param_count);
    *paramOffset = kernel->entry->variables[paramIndex]->offset;
    if (paramSize)
        *paramSize = kernel->entry->variables[paramIndex]->size;
    return ST_OK;
}

static enum status check_range(int value, int least, int most)
{
    if (value < least || value > most)
        return refuse(ST_INVALID_VALUE, "%d is not from %d to %d", value, least, most);
    return ST_OK;
}

enum status impl_cudaFuncSetAttribute(struct call *call, const void *func,
                                      enum cudaFuncAttribute attr, int value)
{
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    return kernel_set_in_context(kernel, attr, value);
}

enum status impl_cudaKernelSetAttributeForDevice(struct call *call, cudaKernel_t kernel,
                                                 enum cudaFuncAttribute attr, int value, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    TRY(call_enter(call, found));
    struct emu_kernel *instance = NULL;
    TRY(resolve_kernel(call, kernel, &instance));
    return kernel_set_for_device(registry_find(kernel), instance, attr, value);
}

/* A preference that no call reads back, for a cache that a CPU does not have. */
enum status impl_cudaFuncSetCacheConfig(struct call *call, const void *func,
                                        enum cudaFuncCache cacheConfig)
{
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    return check_range((int)cacheConfig, 0, cudaFuncCachePreferEqual);
}

enum status impl_cudaFuncSetSharedMemConfig(struct call *call, const void *func,
                                            enum cudaSharedMemConfig config)
{
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    return impl_cudaDeviceSetSharedMemConfig(call, config);
}

/* ---- Occupancy ---- */

enum status impl_cudaOccupancyMaxActiveBlocksPerMultiprocessor(struct call *call, int *numBlocks,
                                                               const void *func, int blockSize,
                                                               size_t dynamicSMemSize)
{
    REQUIRE(numBlocks);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    TRY(check_range(blockSize, 1, INT32_MAX));
    *numBlocks = (int)emu_kernel_occupancy(kernel, (uint64_t)blockSize, dynamicSMemSize);
    return ST_OK;
}

enum status
impl_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(struct call *call, int *numBlocks,
                                                            const void *func, int blockSize,
                                                            size_t dynamicSMemSize, unsigned flags)
{
    TRY(check_range((int)flags, 0, cudaOccupancyDisableCachingOverride));
    return impl_cudaOccupancyMaxActiveBlocksPerMultiprocessor(call, numBlocks, func, blockSize,
                                                              dynamicSMemSize);
}

enum status impl_cudaOccupancyAvailableDynamicSMemPerBlock(struct call *call,
                                                           size_t *dynamicSmemSize,
                                                           const void *func, int numBlocks,
                                                           int blockSize)
{
    REQUIRE(dynamicSmemSize);
    struct emu_kernel *kernel = NULL;
    TRY(resolve_kernel(call, func, &kernel));
    TRY(check_range(blockSize, 1, INT32_MAX));
    TRY(check_range(numBlocks, 1, (int)emu_kernel_occupancy(kernel, (uint64_t)blockSize, 0)));
    /* Like NVIDIA's, this leaves out what the system reserves in each block. */
    size_t step = emu_shared_step(&call->context->device->card);
    size_t share =
        (size_t)(card_value(call, cudaDevAttrMaxSharedMemoryPerMultiprocessor) / numBlocks);
    *dynamicSmemSize =
        MIN(share / step * step - kernel->ptx->static_shared, kernel->settings.max_dynamic_shared);
    return ST_OK;
}

static enum status resident_blocks(const struct call *call, const void *function,
                                   const cudaLaunchConfig_t *config, struct emu_op *op, int *count)
{
    TRY(resolve_launch_config(config, op));
    TRY(resolve_kernel(call, function, &op->launch.kernel));
    const uint32_t *block = op->launch.block_dim;
    *count = card_value(call, cudaDevAttrMultiProcessorCount) *
             (int)emu_kernel_occupancy(op->launch.kernel, (uint64_t)block[0] * block[1] * block[2],
                                       op->launch.dynamic_shared);
    return ST_OK;
}

enum status impl_cudaOccupancyMaxActiveClusters(struct call *call, int *numClusters,
                                                const void *func,
                                                const cudaLaunchConfig_t *launchConfig)
{
    REQUIRE(numClusters);
    struct emu_op op;
    int blocks = 0;
    TRY(resident_blocks(call, func, launchConfig, &op, &blocks));
    const struct emu_launch *launch = &op.launch;
    const uint32_t *size =
        launch->cluster_dim[0] ? launch->cluster_dim : launch->kernel->settings.cluster_dim;
    uint64_t each = (uint64_t)size[0] * size[1] * size[2];
    if (each > emu_kernel_max_cluster(launch->kernel))
        return refuse(ST_INVALID_CLUSTER_SIZE, "a cluster cannot have %lu blocks", each);
    *numClusters = each ? blocks / (int)each : 0;
    return ST_OK;
}

enum status impl_cudaOccupancyMaxPotentialClusterSize(struct call *call, int *clusterSize,
                                                      const void *func,
                                                      const cudaLaunchConfig_t *launchConfig)
{
    REQUIRE(clusterSize);
    struct emu_op op;
    int blocks = 0;
    TRY(resident_blocks(call, func, launchConfig, &op, &blocks));
    const uint32_t *fixed = op.launch.kernel->settings.cluster_dim;
    uint32_t size =
        fixed[0] ? fixed[0] * fixed[1] * fixed[2] : emu_kernel_max_cluster(op.launch.kernel);
    *clusterSize = blocks ? (int)size : 0;
    return ST_OK;
}
