/* What the driver says of a device. A CUdevice is its ordinal. */
#include "runtime/driver/api.h"

#include <stdio.h>

enum status impl_cuInit(struct call *call, unsigned flags)
{
    return flags ? refuse(ST_INVALID_VALUE, "flags must be 0") : emu_init();
}

static enum status find_for(const void *result, int ordinal, struct emu_device **device)
{
    REQUIRE(result);
    return emu_device_find(ordinal, device);
}

enum status impl_cuDeviceGet(struct call *call, int *device, int ordinal)
{
    struct emu_device *found = NULL;
    TRY(find_for(device, ordinal, &found));
    *device = ordinal;
    return ST_OK;
}

enum status impl_cuDeviceGetName(struct call *call, char *name, int length, int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(length > 0 ? name : NULL, device, &found));
    snprintf(name, (size_t)length, "%s", found->card.name);
    return ST_OK;
}

enum status impl_cuDeviceGetUuid(struct call *call, unsigned char *uuid, int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(uuid, device, &found));
    emu_device_uuid(found, uuid);
    return ST_OK;
}

enum status impl_cuDeviceTotalMem_v2(struct call *call, size_t *bytes, int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(bytes, device, &found));
    *bytes = found->memory_total;
    return ST_OK;
}

enum status impl_cuDeviceGetAttribute(struct call *call, int *value, int attribute, int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(value, device, &found));
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
        *value = 1;
        return ST_OK;
    default:
        return emu_device_attribute(found, attribute, value);
    }
}

enum status impl_cuDeviceComputeCapability(struct call *call, int *major, int *minor, int device)
{
    TRY(impl_cuDeviceGetAttribute(call, major, cudaDevAttrComputeCapabilityMajor, device));
    return impl_cuDeviceGetAttribute(call, minor, cudaDevAttrComputeCapabilityMinor, device);
}

enum status impl_cuDeviceGetProperties(struct call *call, CUdevprop *properties, int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(properties, device, &found));
    const int *card = found->card.attributes;
    *properties = (CUdevprop){
        .maxThreadsPerBlock = card[cudaDevAttrMaxThreadsPerBlock],
        .sharedMemPerBlock = card[cudaDevAttrMaxSharedMemoryPerBlock],
        .totalConstantMemory = card[cudaDevAttrTotalConstantMemory],
        .SIMDWidth = card[cudaDevAttrWarpSize],
        .memPitch = card[cudaDevAttrMaxPitch],
        .regsPerBlock = card[cudaDevAttrMaxRegistersPerBlock],
        .clockRate = card[cudaDevAttrClockRate],
        .textureAlign = card[cudaDevAttrTextureAlignment],
    };
    for (int axis = 0; axis < 3; axis++) {
        properties->maxThreadsDim[axis] = card[cudaDevAttrMaxBlockDimX + axis];
        properties->maxGridSize[axis] = card[cudaDevAttrMaxGridDimX + axis];
    }
    return ST_OK;
}

/* A GPU has it only under MPS. */
enum status impl_cuDeviceGetExecAffinitySupport(struct call *call, int *supported, int type,
                                                int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(supported, device, &found));
    *supported = 0;
    return type ? refuse(ST_INVALID_VALUE, "there is no type of affinity %d", type) : ST_OK;
}
