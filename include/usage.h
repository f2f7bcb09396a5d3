/* What NVML learns from libhostwarp.so about the process that both are in. */
#ifndef HOSTWARP_INCLUDE_USAGE_H
#define HOSTWARP_INCLUDE_USAGE_H

#include <stdbool.h>
#include <stdint.h>

struct usage {
    bool has_context;
    uint64_t allocated, available; /* by this process, and to it */
};

#pragma GCC visibility push(default)

/* `card` counts the devices before CUDA_VISIBLE_DEVICES hides any. False if the process has no such
 * device. Neither function starts CUDA. */
bool hostwarp_private_usage(unsigned card, struct usage *usage);
/* The percentage of the time since the last call in which the card had this process's work. The
 * first call knows only the present moment. */
unsigned hostwarp_private_load(unsigned card);

#pragma GCC visibility pop

#endif
