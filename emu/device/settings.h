/* The devices that the environment asks for. Nothing here needs the lock or starts anything. */
#ifndef HOSTWARP_EMU_DEVICE_SETTINGS_H
#define HOSTWARP_EMU_DEVICE_SETTINGS_H

#include "emu/device/card.h"
#include "emu/device/debugging.h"

enum { EMU_MAX_DEVICES = 32, EMU_UUID_TEXT_SIZE = 48 };

struct emu_settings {
    struct emu_card card;
    bool names_card; /* the user has chosen it */
    unsigned devices, threads, cpus;
    uint64_t machine_memory; /* or the cgroup's */
    uint64_t backed;         /* how much of that all devices of this process together may use */
    uint64_t device_memory;  /* what each one says it has */
    struct emu_debugging debugging;
};

/* Reads the HOSTWARP_* variables, and says what is wrong with one. */
bool emu_settings_read(struct emu_settings *settings);
void emu_settings_change_card(struct emu_settings *settings, const struct emu_card *card);

/* `physical` counts the devices before CUDA_VISIBLE_DEVICES hides any. */
void emu_card_uuid(const struct emu_card *card, int physical, unsigned char uuid[16]);
/* The same as nvidia-smi writes it. */
void emu_card_uuid_text(const struct emu_card *card, int physical, char text[EMU_UUID_TEXT_SIZE]);
/* The card that an entry of CUDA_VISIBLE_DEVICES names, or -1: by its number, or by as much of its
 * UUID as no other card's begins with. `end` gets where the name ends. */
int emu_settings_find_card(const struct emu_settings *settings, const char *name, const char **end);

static inline int emu_pci_bus(int physical)
{
    return physical + 1;
}

#endif
