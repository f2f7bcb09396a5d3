/* A long run of addresses that nothing else in the process uses, so that a stray access within it
 * faults. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_MEMORY_ZONE_H
#define HOSTWARP_EMU_MEMORY_ZONE_H

#include <stdbool.h>
#include <stddef.h>

struct emu_zone {
    char *base;
    bool reserved; /* or else only its open parts are mapped */
};

/* `alignment` is a power of two. All of the zone starts closed, and it is never given back. */
bool emu_zone_create(struct emu_zone *zone, size_t size, size_t alignment);
/* Makes closed pages readable and writable. They hold zeros. */
bool emu_zone_open(const struct emu_zone *zone, void *start, size_t size);
/* Frees the pages' memory, and makes them fault again. */
void emu_zone_close(const struct emu_zone *zone, void *start, size_t size);

#endif
