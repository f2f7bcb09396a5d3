#include "nvml/gpus.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static void describe(struct gpu *gpu, const struct emu_settings *settings, unsigned index)
{
    const int *attributes = settings->card.attributes;
    *gpu = (struct gpu){.index = index,
                        .bus = (unsigned)emu_pci_bus((int)index),
                        .capability = settings->card.capability,
                        .clock = (unsigned)attributes[cudaDevAttrClockRate] / 1000,
                        .memory_clock = (unsigned)attributes[cudaDevAttrMemoryClockRate] / 1000,
                        .memory_bus_bits = (unsigned)attributes[cudaDevAttrGlobalMemoryBusWidth],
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
    struct emu_card card;
    const char *(*chosen)(void) =
        (const char *(*)(void))dlsym(RTLD_DEFAULT, "hostwarp_private_card");
    if (!settings.names_card && chosen && emu_card_named(chosen(), &card))
        emu_settings_change_card(&settings, &card);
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
    pthread_mutex_lock(&ledger_lock);
    uint64_t room = emu_ledger_room();
    pthread_mutex_unlock(&ledger_lock);
    return room < gpu->memory ? gpu->memory - room : 0;
}

void gpus_visit_processes(emu_ledger_visitor *visit, void *data)
{
    pthread_mutex_lock(&ledger_lock);
    emu_ledger_visit(visit, data);
    pthread_mutex_unlock(&ledger_lock);
}
