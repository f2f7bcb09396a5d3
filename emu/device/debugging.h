/* What --schedule-seed, --kernel-timeout and CUDA_LAUNCH_BLOCKING ask for. It is set when the
 * device is initialized. */
#ifndef HOSTWARP_EMU_DEVICE_DEBUGGING_H
#define HOSTWARP_EMU_DEVICE_DEBUGGING_H

#include <stdbool.h>
#include <stdint.h>

struct emu_debugging {
    bool random_schedule, blocks_launches;
    uint64_t seed;
    uint64_t kernel_timeout; /* in nanoseconds, or 0 */
};

extern struct emu_debugging emu_debugging;

/* SplitMix64's output function. Every choice of a random schedule comes from it. */
static inline uint64_t emu_mix(uint64_t key, uint64_t value)
{
    uint64_t x = key + (value + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* A number below `count`. */
static inline uint32_t emu_draw(uint64_t *state, uint32_t count)
{
    return (uint32_t)((emu_mix(0, (*state)++) >> 32) * count >> 32);
}

#endif
