/* The cards that we can pose as, from emu/device/cards/. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_DEVICE_CARD_H
#define HOSTWARP_EMU_DEVICE_CARD_H

#include "include/cuda_device.h"

#include <stdbool.h>
#include <stdint.h>

struct emu_card {
    const char *id;   /* as HOSTWARP_DEVICE spells it */
    const char *name; /* as the card calls itself */
    uint64_t memory;
    uint32_t capability; /* 90 for 9.0 */
    int attributes[cudaDevAttrMax];
};

/* Fills in the card at `index`, or returns false past the last. They go by rising capability. */
bool emu_card_at(unsigned index, struct emu_card *card);
bool emu_card_named(const char *id, struct emu_card *card);

#define EMU_DEFAULT_CARD "h100"

#endif
