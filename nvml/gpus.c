#include "nvml/gpus.h"

#include "emu/share/ledger.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void describe(struct gpu *gpu, const struct emu_settings *settings, unsigned index)
{
    *gpu = (struct gpu){.index = index,
                        .bus = (unsigned)emu_pci_bus((int)index),
                        .capability = settings->card.capability,
                        .memory = settings->device_memory};
    snprintf(gpu->name, sizeof gpu->name, "%s (emulated by hostwarp)", settings->card.name);
    snprintf(gpu->bus_id, sizeof gpu->bus_id, "00000000:%02X:00.0", gpu->bus);
    emu_card_uuid_text(&settings->card, (int)index, gpu->uuid);
}

bool gpus_read(struct gpus *gpus)
{
    struct emu_settings settings;
    if (!emu_settings_read(&settings))
        return false;
    emu_ledger_configure("", settings.machine_memory);
    gpus->count = settings.devices;
    for (unsigned i = 0; i < gpus->count; i++)
        describe(&gpus->items[i], &settings, i);
    return true;
}

const struct gpu *gpus_find(const struct gpus *gpus, const char *id)
{
    /* A PCI domain is written with four digits or with eight. */
    char *address = NULL;
    bool is_address = strtoul(id, &address, 16) == 0 && *address == ':';
    for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++)
        if (is_address ? strcasecmp(address, strchr(gpu->bus_id, ':')) == 0
                       : strcmp(id, gpu->uuid) == 0)
            return gpu;
    return NULL;
}

uint64_t gpu_used_memory(const struct gpu *gpu)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint64_t room = emu_ledger_room();
    pthread_mutex_unlock(&lock);
    return room < gpu->memory ? gpu->memory - room : 0;
}
