/* Copies and fills of up to three dimensions. */
#ifndef HOSTWARP_EMU_MEMORY_TRANSFER_H
#define HOSTWARP_EMU_MEMORY_TRANSFER_H

#include "emu/memory/memory.h"

struct emu_extent {
    size_t width; /* in bytes */
    size_t height, depth;
};

/* Row y of slice z starts at base + y * pitch + z * slice_pitch. */
struct emu_region {
    char *base;
    size_t pitch, slice_pitch;
};

struct emu_copy {
    struct emu_region to, from;
    struct emu_extent extent;
    bool downloads; /* the program has said that it goes from the device to the host */
};

struct emu_fill {
    struct emu_region to;
    struct emu_extent extent;
    uint32_t value;
    unsigned element_size; /* 1, 2 or 4; it divides the width */
};

static inline size_t emu_extent_bytes(const struct emu_extent *extent)
{
    return extent->width * extent->height * extent->depth;
}

/* Checks that a region which is not empty lies within one allocation, or else in the program's
 * own memory, for which `*allocation` is NULL. */
enum status emu_region_check(const struct emu_region *region, const struct emu_extent *extent,
                             struct emu_allocation **allocation);
/* Both accept an empty extent, whatever the addresses. */
enum status emu_copy_check(const struct emu_copy *copy);
enum status emu_fill_check(const struct emu_fill *fill);

/* Move bytes `begin` to `end` of the extent, counted row by row. They need no lock. */
void emu_copy_run(const struct emu_copy *copy, size_t begin, size_t end);
void emu_fill_run(const struct emu_fill *fill, size_t begin, size_t end);
/* Whether the two sides may share a byte, so that the copy cannot be split among threads. */
bool emu_copy_overlaps(const struct emu_copy *copy);

#endif
