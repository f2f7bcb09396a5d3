#include "runtime/kernel_settings.h"

#include "emu/device/launch.h"

#include <stdlib.h>

enum { ATTRIBUTE_COUNT = cudaFuncAttributeClusterSchedulingPolicyPreference + 1 };

struct device_settings {
    uint32_t given; /* a bit for each attribute */
    int values[ATTRIBUTE_COUNT];
};

static const struct emu_device *device_of(const struct emu_kernel *kernel)
{
    return kernel->module->context->device;
}

static enum status check_range(int value, int least, int most)
{
    if (value < least || value > most)
        return refuse(ST_INVALID_VALUE, "%d is not from %d to %d", value, least, most);
    return ST_OK;
}

static enum status set_cluster(struct emu_kernel *kernel, unsigned axis, int value)
{
    int compiled = (int)kernel->entry->cluster_dim[axis];
    TRY(check_range(value, compiled, compiled ?: INT32_MAX));
    kernel->settings.cluster_dim[axis] = (uint32_t)value;
    return ST_OK;
}

static enum status set(struct emu_kernel *kernel, enum cudaFuncAttribute attribute, int value)
{
    const int *card = device_of(kernel)->card.attributes;
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
        TRY(check_range(value, 0,
                        card[cudaDevAttrMaxSharedMemoryPerBlockOptin] -
                            (int)kernel->ptx->static_shared));
        kernel->settings.max_dynamic_shared = (uint32_t)value;
        return ST_OK;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        TRY(check_range(value, -1, EMU_MAX_CARVEOUT));
        kernel->settings.carveout = value;
        return ST_OK;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
        return set_cluster(kernel, attribute - cudaFuncAttributeRequiredClusterWidth, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
        kernel->settings.large_clusters = value;
        return ST_OK;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
        TRY(check_range(value, 0, cudaClusterSchedulingPolicyLoadBalancing));
        kernel->settings.cluster_policy = value;
        return ST_OK;
    default:
        return refuse(ST_INVALID_VALUE, "attribute %d cannot be set", attribute);
    }
}

enum status kernel_set_in_context(struct emu_kernel *kernel, enum cudaFuncAttribute attribute,
                                  int value)
{
    TRY(set(kernel, attribute, value));
    kernel->own_settings |= 1U << attribute;
    return ST_OK;
}

enum status kernel_set_for_device(struct symbol *symbol, const struct emu_kernel *kernel,
                                  enum cudaFuncAttribute attribute, int value)
{
    struct emu_kernel trial = *kernel;
    TRY(set(&trial, attribute, value));
    if (!symbol->settings &&
        !(symbol->settings = calloc((size_t)emu_device_count(), sizeof *symbol->settings)))
        return ST_NO_MEMORY;
    struct device_settings *settings = &symbol->settings[device_of(kernel)->ordinal];
    settings->given |= 1U << attribute;
    settings->values[attribute] = value;
    return ST_OK;
}

void kernel_inherit_settings(const struct symbol *symbol, struct emu_kernel *kernel)
{
    if (!symbol->settings)
        return;
    const struct device_settings *settings = &symbol->settings[device_of(kernel)->ordinal];
    for (unsigned attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        if ((settings->given & ~kernel->own_settings) >> attribute & 1)
            set(kernel, attribute, settings->values[attribute]);
}

struct emu_kernel kernel_for_device(const struct symbol *symbol, const struct emu_kernel *kernel)
{
    struct emu_kernel copy = *kernel;
    copy.settings = emu_kernel_defaults(kernel);
    copy.own_settings = 0;
    kernel_inherit_settings(symbol, &copy);
    return copy;
}

void kernel_describe(const struct emu_kernel *kernel, struct cudaFuncAttributes *attributes)
{
    const struct emu_kernel_settings *settings = &kernel->settings;
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = kernel->ptx->static_shared,
        .constSizeBytes = kernel->ptx->const_bytes,
        .localSizeBytes = kernel->ptx->local_bytes,
        .maxThreadsPerBlock = (int)emu_kernel_max_threads(kernel),
        .numRegs = (int)emu_kernel_registers(kernel),
        .ptxVersion = (int)kernel->ptx->module->units[kernel->entry->unit].target,
        .binaryVersion = (int)device_of(kernel)->card.capability,
        .maxDynamicSharedSizeBytes = (int)settings->max_dynamic_shared,
        .preferredShmemCarveout = settings->carveout,
        .clusterDimMustBeSet = kernel->entry->explicit_cluster,
        .requiredClusterWidth = (int)settings->cluster_dim[0],
        .requiredClusterHeight = (int)settings->cluster_dim[1],
        .requiredClusterDepth = (int)settings->cluster_dim[2],
        .clusterSchedulingPolicyPreference = settings->cluster_policy,
        .nonPortableClusterSizeAllowed = settings->large_clusters,
    };
}
