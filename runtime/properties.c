/* What a device says about itself. */
#include "emu/device/device.h"
#include "runtime/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILL_HEAD(prop, device)                                                \
    do {                                                                       \
        memset(prop, 0, sizeof *(prop));                                       \
        snprintf((prop)->name, sizeof(prop)->name, "%s", (device)->card.name); \
        emu_device_uuid(device, (prop)->uuid);                                 \
        (prop)->totalGlobalMem = (device)->memory_total;                       \
    } while (0)

#define FROM(attribute) found->card.attributes[cudaDevAttr##attribute]
#define PROPERTY(versions, type, name, a) IN_##versions(prop->name = (type)FROM(a);)
#define PROPERTY_2(versions, type, name, a, b) \
    PROPERTY(versions, type, name[0], a) PROPERTY(versions, type, name[1], b)
#define PROPERTY_3(versions, type, name, a, b, c) \
    PROPERTY_2(versions, type, name, a, b) PROPERTY(versions, type, name[2], c)
#define IN_ALL(statement) statement

static enum status find_for(const void *prop, int ordinal, struct emu_device **device)
{
    REQUIRE(prop);
    return emu_device_find(ordinal, device);
}

enum status impl_cudaGetDeviceProperties_13(struct call *call, struct cudaDeviceProp_13 *prop,
                                            int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(prop, device, &found));
    FILL_HEAD(prop, found);
#define IN_11_12(statement)
#define IN_12_13(statement) statement
#define IN_13(statement) statement
#include "include/cuda_properties.def"
#undef IN_11_12
#undef IN_13
    return ST_OK;
}

enum status impl_cudaGetDeviceProperties_12(struct call *call, struct cudaDeviceProp_12 *prop,
                                            int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(prop, device, &found));
    FILL_HEAD(prop, found);
#define IN_11_12(statement) statement
#define IN_13(statement)
#include "include/cuda_properties.def"
    return ST_OK;
}

/* CUDA 12 only added fields at the end. */
enum status impl_cudaGetDeviceProperties_11(struct call *call, struct cudaDeviceProp_11 *prop,
                                            int device)
{
    REQUIRE(prop);
    struct cudaDeviceProp_12 longer;
    TRY(impl_cudaGetDeviceProperties_12(call, &longer, device));
    memcpy(prop, &longer, sizeof *prop);
    return ST_OK;
}

enum status impl_cudaDeviceGetAttribute(struct call *call, int *value, enum cudaDeviceAttr attr,
                                        int device)
{
    struct emu_device *found = NULL;
    TRY(find_for(value, device, &found));
    return emu_device_attribute(found, (int)attr, value);
}

enum status impl_cudaDeviceGetPCIBusId(struct call *call, char *pciBusId, int len, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    if (!pciBusId || len <= 0 ||
        snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", FROM(PciBusId)) >= len)
        return refuse(ST_INVALID_VALUE, "%d bytes are too few", len);
    return ST_OK;
}

/* The forms are domain:bus:device.function, domain:bus:device and bus:device.function. */
enum status impl_cudaDeviceGetByPCIBusId(struct call *call, int *device, const char *pciBusId)
{
    REQUIRE(device);
    REQUIRE(pciBusId);
    unsigned long numbers[3] = {0};
    char *end = NULL;
    int count = 1;
    numbers[0] = strtoul(pciBusId, &end, 16);
    while (count < 3 && *end == ':')
        numbers[count++] = strtoul(end + 1, &end, 16);
    if (count < 2)
        return refuse(ST_INVALID_VALUE, "'%s' is no PCI address", pciBusId);
    for (int i = 0; i < emu_device_count(); i++) {
        struct emu_device *found = NULL;
        TRY(emu_device_find(i, &found));
        if (numbers[count - 2] == (unsigned long)FROM(PciBusId) && !numbers[count - 1] &&
            (count == 2 || !numbers[0])) {
            *device = i;
            return ST_OK;
        }
    }
    return refuse(ST_INVALID_DEVICE, "no device is at %s", pciBusId);
}
