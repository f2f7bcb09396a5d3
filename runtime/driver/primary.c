/* A device's primary context, which the driver's callers count and the runtime keeps. */
#include "runtime/driver/api.h"

static unsigned retained[EMU_MAX_DEVICES];

enum status impl_cuDevicePrimaryCtxRetain(struct call *call, CUcontext *context, int device)
{
    REQUIRE(context);
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    if (!found->primary.active)
        TRY(emu_context_activate(&found->primary));
    retained[device]++;
    *context = (CUcontext)&found->primary;
    return ST_OK;
}

enum status impl_cuDevicePrimaryCtxReset(struct call *call, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    emu_context_reset(&found->primary);
    return found->primary.active ? ST_NOT_PERMITTED : ST_OK;
}

enum status impl_cuDevicePrimaryCtxRelease(struct call *call, int device)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    if (!retained[device])
        return refuse(ST_INVALID_CONTEXT, "the primary context has not been retained");
    if (--retained[device] || found->primary.kept)
        return ST_OK;
    return impl_cuDevicePrimaryCtxReset(call, device);
}

enum status impl_cuDevicePrimaryCtxGetState(struct call *call, int device, unsigned *flags,
                                            int *active)
{
    REQUIRE(flags);
    REQUIRE(active);
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    *flags = found->primary.flags;
    *active = found->primary.active;
    return ST_OK;
}

enum status impl_cuDevicePrimaryCtxSetFlags(struct call *call, int device, unsigned flags)
{
    struct emu_device *found = NULL;
    TRY(emu_device_find(device, &found));
    if (flags & cudaDeviceMapHost)
        return refuse(ST_INVALID_VALUE, "a primary context always maps the host's memory");
    return emu_context_set_flags(&found->primary, flags);
}
