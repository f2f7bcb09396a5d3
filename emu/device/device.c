/* Makes the devices that the environment asks for. */
#include "emu/device/device.h"

#include "emu/device/module.h"
#include "emu/memory/memory.h"
#include "emu/observer.h"
#include "emu/share/ledger.h"
#include "emu/stream/workers.h"
#include "include/cuda_memory.h"

#include <pthread.h>
#include <stdlib.h>

struct emu_debugging emu_debugging;

static struct emu_device devices[EMU_MAX_DEVICES];
static int device_count;
static bool initialized, forked, card_is_named;
static enum status outcome;

/* What a real card offers and we do not. Programs ask first, and take another path. */
static const enum cudaDeviceAttr withheld[] = {
    cudaDevAttrSparseCudaArraySupported,
    cudaDevAttrDeferredMappingCudaArraySupported,
    cudaDevAttrGPUDirectRDMASupported,
    cudaDevAttrGPUDirectRDMAFlushWritesOptions,
    cudaDevAttrGPUDirectRDMAWritesOrdering,
    cudaDevAttrTimelineSemaphoreInteropSupported,
    cudaDevAttrReserved96,  /* cooperative launches across devices */
    cudaDevAttrReserved124, /* dma-buf */
    cudaDevAttrReserved128, /* fabric handles */
    cudaDevAttrReserved129, /* unified function pointers */
};

static void add_device(const struct emu_settings *settings, int physical)
{
    struct emu_device *device = &devices[device_count];
    *device = (struct emu_device){
        .ordinal = device_count++,
        .physical = physical,
        .card = settings->card,
        .memory_total = settings->device_memory,
        .primary.device = device,
    };
    for (size_t i = 0; i < COUNT_OF(withheld); i++)
        device->card.attributes[withheld[i]] = 0;
    device->card.attributes[cudaDevAttrMemoryPoolSupportedHandleTypes] &=
        cudaMemHandleTypePosixFileDescriptor;
    device->card.attributes[cudaDevAttrPciBusId] = emu_pci_bus(physical);
}

/* CUDA_VISIBLE_DEVICES lists the cards to show, and ends at its first entry that names none. */
static enum status add_visible_devices(const struct emu_settings *settings)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (unsigned i = 0; !list && i < settings->devices; i++)
        add_device(settings, (int)i);
    for (uint32_t seen = 0; list;) {
        const char *end = NULL;
        int physical = emu_settings_find_card(settings, list, &end);
        if (physical < 0)
            break;
        if (seen >> physical & 1)
            return refuse(ST_INVALID_DEVICE, "CUDA_VISIBLE_DEVICES names a device twice");
        seen |= 1U << physical;
        add_device(settings, physical);
        list = *end == ',' ? end + 1 : NULL;
    }
    return device_count ? ST_OK : refuse(ST_NO_DEVICE, "CUDA_VISIBLE_DEVICES hides every device");
}

static void on_fork(void)
{
    forked = true;
    outcome = ST_NOT_INITIALIZED;
}

static enum status initialize(void)
{
    struct emu_settings settings;
    if (!emu_settings_read(&settings))
        return ST_NO_DEVICE;
    if (!(card_is_named = settings.names_card)) {
        struct emu_card card;
        emu_libraries_choose_card(&card, true);
        emu_settings_change_card(&settings, &card);
    }
    emu_debugging = settings.debugging;
    emu_observer_choose();
    emu_ledger_configure("", settings.machine_memory);
    emu_memory_configure(settings.backed);
    emu_workers_configure(settings.threads, settings.cpus);
    pthread_atfork(NULL, NULL, on_fork);
    return add_visible_devices(&settings);
}

enum status emu_init(void)
{
    if (!initialized) {
        initialized = true;
        outcome = initialize();
    }
    return outcome;
}

bool emu_is_initialized(void)
{
    return initialized;
}

bool emu_card_is_named(void)
{
    return card_is_named;
}

bool emu_forked(void)
{
    return forked;
}

int emu_device_count(void)
{
    return device_count;
}

enum status emu_device_find(int ordinal, struct emu_device **device)
{
    if (ordinal < 0 || ordinal >= device_count)
        return refuse(ST_INVALID_DEVICE, "there is no device %d", ordinal);
    *device = &devices[ordinal];
    return ST_OK;
}

enum status emu_device_attribute(const struct emu_device *device, int attribute, int *value)
{
    if (attribute < 1 || attribute >= cudaDevAttrMax)
        return refuse(ST_INVALID_VALUE, "there is no attribute %d", attribute);
    *value = device->card.attributes[attribute];
    return ST_OK;
}

void emu_device_uuid(const struct emu_device *device, unsigned char uuid[16])
{
    emu_card_uuid(&device->card, device->physical, uuid);
}
