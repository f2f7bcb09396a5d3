/* The calls that manage virtual memory. */
#include "emu/memory/mapping.h"
#include "runtime/driver/api.h"
#include "runtime/location.h"

enum status impl_cuMemAddressReserve(struct call *call, void **base, size_t size, size_t alignment,
                                     void *hint, unsigned long long flags)
{
    REQUIRE(base && !flags);
    return emu_range_reserve(size, alignment, hint, base);
}

enum status impl_cuMemAddressFree(struct call *call, void *base, size_t size)
{
    return emu_range_free(base, size);
}

/* NULL for the host. Access is for all of it, whichever node is named. */
static enum status find_device(const struct cudaMemLocation *location, struct emu_device **device)
{
    *device = NULL;
    if (location_is_host(location))
        return ST_OK;
    REQUIRE(location->type == cudaMemLocationTypeDevice);
    return emu_device_find(location->id, device);
}

static enum status check_handle_type(unsigned type)
{
    if (type > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return report(ST_NOT_SUPPORTED, "memory can be shared only by a file descriptor");
    return ST_OK;
}

static enum status check_properties(const CUmemAllocationProp *properties)
{
    REQUIRE(properties && properties->type == cudaMemAllocationTypePinned);
    return check_handle_type(properties->requestedHandleTypes);
}

enum status impl_cuMemGetAllocationGranularity(struct call *call, size_t *granularity,
                                               const CUmemAllocationProp *properties,
                                               unsigned option)
{
    REQUIRE(granularity && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    struct emu_device *device = NULL;
    TRY(check_properties(properties));
    if (properties->location.type == cudaMemLocationTypeDevice)
        TRY(emu_device_find(properties->location.id, &device));
    *granularity = EMU_MAPPING_UNIT;
    return ST_OK;
}

/* Compression is a hint: a program reads the properties back to see whether it got any. */
enum status impl_cuMemCreate(struct call *call, CUmemGenericAllocationHandle *handle, size_t size,
                             const CUmemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE(handle && !flags);
    struct emu_device *device = NULL;
    struct emu_piece *piece = NULL;
    TRY(check_properties(properties));
    const struct cudaMemLocation *location = &properties->location;
    TRY(find_device(location, &device));
    TRY(location_check_host(location, properties->requestedHandleTypes));
    TRY(emu_piece_create(device, location->type == cudaMemLocationTypeHostNuma ? location->id : 0,
                         size, &piece));
    piece->shareable = properties->requestedHandleTypes;
    *handle = (uintptr_t)piece->handle;
    return ST_OK;
}

enum status impl_cuMemRelease(struct call *call, CUmemGenericAllocationHandle handle)
{
    struct emu_piece *piece = NULL;
    TRY(emu_piece_find((void *)handle, &piece));
    emu_piece_let_go(piece);
    return ST_OK;
}

enum status impl_cuMemRetainAllocationHandle(struct call *call,
                                             CUmemGenericAllocationHandle *handle,
                                             const void *address)
{
    REQUIRE(handle);
    struct emu_piece *piece = NULL;
    TRY(emu_piece_hold_at(address, &piece));
    *handle = (uintptr_t)piece->handle;
    return ST_OK;
}

enum status impl_cuMemGetAllocationPropertiesFromHandle(struct call *call,
                                                        CUmemAllocationProp *properties,
                                                        CUmemGenericAllocationHandle handle)
{
    REQUIRE(properties);
    struct emu_piece *piece = NULL;
    TRY(emu_piece_find((void *)handle, &piece));
    *properties = (CUmemAllocationProp){
        .type = cudaMemAllocationTypePinned,
        .requestedHandleTypes = piece->shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0,
        .location = {cudaMemLocationTypeHostNuma, piece->node},
    };
    if (piece->device)
        properties->location =
            (struct cudaMemLocation){cudaMemLocationTypeDevice, piece->device->ordinal};
    return ST_OK;
}

enum status impl_cuMemExportToShareableHandle(struct call *call, int *descriptor,
                                              CUmemGenericAllocationHandle handle, unsigned type,
                                              unsigned long long flags)
{
    REQUIRE(descriptor && type && !flags);
    struct emu_piece *piece = NULL;
    TRY(check_handle_type(type));
    TRY(emu_piece_find((void *)handle, &piece));
    return emu_piece_export(piece, descriptor);
}

enum status impl_cuMemImportFromShareableHandle(struct call *call,
                                                CUmemGenericAllocationHandle *handle,
                                                void *descriptor, unsigned type)
{
    REQUIRE(handle && type);
    struct emu_device *device = NULL;
    struct emu_piece *piece = NULL;
    TRY(check_handle_type(type));
    TRY(call_device(&device));
    TRY(emu_piece_import(device, (int)(intptr_t)descriptor, &piece));
    *handle = (uintptr_t)piece->handle;
    return ST_OK;
}

enum status impl_cuMemMap(struct call *call, void *base, size_t size, size_t offset,
                          CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    REQUIRE(!flags);
    struct emu_piece *piece = NULL;
    TRY(emu_piece_find((void *)handle, &piece));
    return emu_mapping_create(base, size, piece, offset);
}

enum status impl_cuMemUnmap(struct call *call, void *base, size_t size)
{
    return emu_mappings_remove(base, size);
}

enum status impl_cuMemSetAccess(struct call *call, void *base, size_t size,
                                const struct cudaMemAccessDesc *list, size_t count)
{
    REQUIRE(list && count);
    for (size_t i = 0; i < count; i++) {
        struct emu_device *device = NULL;
        TRY(find_device(&list[i].location, &device));
        TRY(emu_mappings_allow(base, size, device, list[i].flags));
    }
    return ST_OK;
}

enum status impl_cuMemGetAccess(struct call *call, unsigned long long *flags,
                                const struct cudaMemLocation *location, const void *address)
{
    REQUIRE(flags && location);
    struct emu_device *device = NULL;
    enum cudaMemAccessFlags access = cudaMemAccessFlagsProtNone;
    if (find_device(location, &device) != ST_OK)
        return ST_INVALID_DEVICE;
    TRY(emu_mapping_access(address, device, &access));
    *flags = access;
    return ST_OK;
}
