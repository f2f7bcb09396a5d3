/* The device runtime's calls that only ask. */
#include "emu/device/lock.h"
#include "emu/exec/launch_tree.h"
#include "emu/services/service.h"
#include "include/cuda_launch.h"

#include <string.h>

static enum status give(const struct service_call *call, const void *value, size_t size)
{
    void *result = service_pointer(call, 0);
    REQUIRE(result);
    memcpy(result, value, size);
    return ST_OK;
}

static enum status give_int(const struct service_call *call, int value)
{
    return give(call, &value, sizeof value);
}

DEFINE_SERVICE(hw_get_last_error, 0)
{
    return nested_error(call->grid->nested, service_thread(call), true);
}

DEFINE_SERVICE(hw_peek_at_last_error, 0)
{
    return nested_error(call->grid->nested, service_thread(call), false);
}

static uint64_t describe_error(const struct service_call *call, bool by_name)
{
    switch ((uint32_t)service_argument(call, 0)) {
#define CUDA_ERROR(code, name, text) \
    case code:                       \
        return (uintptr_t)(by_name ? #name : (text));
#include "include/cuda_errors.def"
#undef CUDA_ERROR
    default:
        return (uintptr_t)"unrecognized error code";
    }
}

DEFINE_SERVICE(hw_get_error_name, 0)
{
    return describe_error(call, true);
}

DEFINE_SERVICE(hw_get_error_string, 0)
{
    return describe_error(call, false);
}

DEFINE_SERVICE(hw_get_device, SERVICE_API)
{
    return give_int(call, call->context->device->ordinal);
}

DEFINE_SERVICE(hw_get_device_count, SERVICE_API)
{
    emu_lock();
    int count = emu_device_count();
    emu_unlock();
    return give_int(call, count);
}

DEFINE_SERVICE(hw_get_attribute, SERVICE_API)
{
    struct emu_device *device = NULL;
    int value = 0;
    emu_lock();
    enum status status = emu_device_find((int)service_argument(call, 2), &device);
    if (status == ST_OK)
        status = emu_device_attribute(device, (int)service_argument(call, 1), &value);
    emu_unlock();
    return status == ST_OK ? give_int(call, value) : status;
}

DEFINE_SERVICE(hw_get_limit, SERVICE_API)
{
    size_t value = 0;
    emu_lock();
    enum status status =
        emu_context_get_limit(call->context, (enum cudaLimit)service_argument(call, 1), &value);
    emu_unlock();
    return status == ST_OK ? give(call, &value, sizeof value) : status;
}

DEFINE_SERVICE(hw_get_cache_config, SERVICE_API)
{
    emu_lock();
    int preference = (int)call->context->cache_preference;
    emu_unlock();
    return give_int(call, preference);
}

/* Fills the fields that every toolkit's structure has. */
DEFINE_SERVICE(hw_get_function_attributes, SERVICE_API)
{
    struct emu_kernel *kernel = NULL;
    TRY(child_kernel(call, service_argument(call, 1), &kernel));
    emu_lock();
    struct cudaFuncAttributes attributes = {
        .sharedSizeBytes = kernel->ptx->static_shared,
        .constSizeBytes = kernel->ptx->const_bytes,
        .localSizeBytes = kernel->ptx->local_bytes,
        .maxThreadsPerBlock = (int)emu_kernel_max_threads(kernel),
        .numRegs = (int)emu_kernel_registers(kernel),
        .ptxVersion = (int)kernel->ptx->module->units[kernel->entry->unit].target,
        .binaryVersion = (int)call->context->device->card.capability,
        .maxDynamicSharedSizeBytes = (int)kernel->settings.max_dynamic_shared,
        .preferredShmemCarveout = kernel->settings.carveout,
    };
    emu_unlock();
    return give(call, &attributes, offsetof(struct cudaFuncAttributes, clusterDimMustBeSet));
}

DEFINE_SERVICE(hw_get_occupancy, SERVICE_API)
{
    struct emu_kernel *kernel = NULL;
    int threads = (int)service_argument(call, 2);
    TRY(child_kernel(call, service_argument(call, 1), &kernel));
    if (threads <= 0)
        return refuse(ST_INVALID_VALUE, "a block of %d threads", threads);
    emu_lock();
    uint32_t blocks = emu_kernel_occupancy(kernel, (uint64_t)threads, service_argument(call, 3));
    emu_unlock();
    return give_int(call, (int)blocks);
}
