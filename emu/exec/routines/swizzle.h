/* How `wgmma` and tensor copies spread a matrix's rows over the banks of shared memory. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_SWIZZLE_H
#define HOSTWARP_EMU_EXEC_ROUTINES_SWIZZLE_H

#include <stdint.h>

/* The 16-byte pieces within `width` bytes change places by the number of their 128-byte line,
 * counted from `phase`. A width of 16 changes nothing. */
static inline uint32_t swizzled(uint32_t address, uint32_t width, uint32_t phase)
{
    return address ^ ((address / 128 - phase) * 16 & (width - 1));
}

#endif
