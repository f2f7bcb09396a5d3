#include "include/usage.h"

#include "emu/device/lock.h"
#include "emu/memory/memory.h"

/* If there is such a device, the caller gets the lock with it. */
static struct emu_device *lock_device(unsigned card)
{
    if (emu_lock_is_held || emu_forked())
        return NULL;
    emu_lock();
    struct emu_device *device = NULL;
    for (int i = 0; i < emu_device_count(); i++)
        if (emu_device_find(i, &device) == ST_OK && device->physical == (int)card)
            return device;
    emu_unlock();
    return NULL;
}

bool hostwarp_private_usage(unsigned card, struct usage *usage)
{
    const struct emu_device *device = lock_device(card);
    if (!device)
        return false;
    *usage =
        (struct usage){.allocated = device->memory_used, .available = emu_memory_available(device)};
    for (struct emu_context *context = NULL; (context = emu_context_next(context));)
        usage->has_context |= context->device == device;
    emu_unlock();
    return true;
}

unsigned hostwarp_private_load(unsigned card)
{
    struct emu_device *device = lock_device(card);
    if (!device)
        return 0;
    struct emu_load *load = &device->load;
    uint64_t now = emu_now(), period = now - load->asked_at;
    uint64_t busy = load->busy_time + (load->busy_streams ? now - load->busy_since : 0);
    uint64_t percent = load->asked_at && period ? (100 * busy + period / 2) / period
                       : load->busy_streams     ? 100
                                                : 0;
    *load =
        (struct emu_load){.busy_streams = load->busy_streams, .asked_at = now, .busy_since = now};
    emu_unlock();
    return (unsigned)percent;
}
