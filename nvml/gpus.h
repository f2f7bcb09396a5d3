/* What NVML and nvidia-smi say of the emulated cards. Like NVIDIA's, they show every card, whatever
 * CUDA_VISIBLE_DEVICES holds. */
#ifndef HOSTWARP_NVML_GPUS_H
#define HOSTWARP_NVML_GPUS_H

#include "emu/device/settings.h"
#include "emu/share/ledger.h"

/* The first driver release that had the version of CUDA which we report. */
#define GPUS_DRIVER_VERSION "580.65.06"
enum { GPUS_CUDA_VERSION = 13000 };

struct gpu {
    unsigned index, bus, capability;
    unsigned clock, memory_clock; /* in MHz */
    unsigned memory_bus_bits;
    uint64_t memory;
    char name[96], uuid[EMU_UUID_TEXT_SIZE], bus_id[32];
};

struct gpus {
    unsigned count;
    struct gpu items[EMU_MAX_DEVICES];
};

/* False, after a message, if a HOSTWARP_* variable is wrong. */
bool gpus_read(struct gpus *gpus);
/* By its UUID or its PCI address. NULL if there is none. */
const struct gpu *gpus_find(const struct gpus *gpus, const char *id);
/* The part of the card's memory that a new process could not have, because others hold it. */
uint64_t gpu_used_memory(const struct gpu *gpu);
/* Names each process that holds some of the machine's memory for its devices. */
void gpus_visit_processes(emu_ledger_visitor *visit, void *data);

#endif
