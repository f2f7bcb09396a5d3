/* Access between devices. They share the process's memory, so each can reach all the others. */
#include "emu/device/device.h"
#include "runtime/api.h"

/* Of enum cudaAtomicOperationCapability: signed, unsigned, reduction, 32 and 64 bits. */
enum { SCALAR_ATOMICS = 0x1f };

static enum status check_pair(int first, int second)
{
    struct emu_device *device = NULL;
    TRY(emu_device_find(first, &device));
    TRY(emu_device_find(second, &device));
    return first != second ? ST_OK : refuse(ST_INVALID_DEVICE, "a device is not its own peer");
}

enum status impl_cudaDeviceCanAccessPeer(struct call *call, int *canAccessPeer, int device,
                                         int peerDevice)
{
    REQUIRE(canAccessPeer);
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    TRY(emu_device_find(peerDevice, &found));
    *canAccessPeer = device != peerDevice;
    return ST_OK;
}

enum status impl_cudaDeviceEnablePeerAccess(struct call *call, int peerDevice, unsigned flags)
{
    TRY(check_pair(call->context->device->ordinal, peerDevice));
    if (flags)
        return refuse(ST_INVALID_VALUE, "flags must be 0");
    if (call->context->peers >> peerDevice & 1)
        return ST_PEER_ALREADY_ENABLED;
    call->context->peers |= 1U << peerDevice;
    return ST_OK;
}

enum status impl_cudaDeviceDisablePeerAccess(struct call *call, int peerDevice)
{
    struct emu_device *peer = NULL;
    TRY(emu_device_find(peerDevice, &peer));
    if (!(call->context->peers >> peerDevice & 1))
        return ST_PEER_NOT_ENABLED;
    call->context->peers &= ~(1U << peerDevice);
    return ST_OK;
}

enum status impl_cudaDeviceGetP2PAttribute(struct call *call, int *value,
                                           enum cudaDeviceP2PAttr attr, int srcDevice,
                                           int dstDevice)
{
    REQUIRE(value);
    TRY(check_pair(srcDevice, dstDevice));
    if (!attr || attr > cudaDevP2PAttrOnlyPartialNativeAtomicSupported)
        return refuse(ST_INVALID_VALUE, "there is no attribute %d", attr);
    *value = attr != cudaDevP2PAttrPerformanceRank &&
             attr != cudaDevP2PAttrOnlyPartialNativeAtomicSupported;
    return ST_OK;
}

static enum status list_atomics(unsigned *capabilities, const enum cudaAtomicOperation *operations,
                                unsigned count, unsigned each)
{
    REQUIRE(capabilities);
    REQUIRE(operations);
    for (unsigned i = 0; i < count; i++) {
        if (operations[i] > cudaAtomicOperationFloatMax)
            return refuse(ST_INVALID_VALUE, "there is no atomic operation %d", operations[i]);
        capabilities[i] = each;
    }
    return count ? ST_OK : refuse(ST_INVALID_VALUE, "count is 0");
}

enum status impl_cudaDeviceGetP2PAtomicCapabilities(struct call *call, unsigned *capabilities,
                                                    const enum cudaAtomicOperation *operations,
                                                    unsigned count, int srcDevice, int dstDevice)
{
    TRY(check_pair(srcDevice, dstDevice));
    return list_atomics(capabilities, operations, count, SCALAR_ATOMICS);
}

/* None, as cudaDevAttrHostNativeAtomicSupported says for all our cards. */
enum status impl_cudaDeviceGetHostAtomicCapabilities(struct call *call, unsigned *capabilities,
                                                     const enum cudaAtomicOperation *operations,
                                                     unsigned count, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    return list_atomics(capabilities, operations, count, 0);
}
