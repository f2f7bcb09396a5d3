/* What the files of libnvidia-ml.so.1 share. A card's handle is the address of its description. */
#ifndef HOSTWARP_NVML_NVML_H
#define HOSTWARP_NVML_NVML_H

#include "nvml/gpus.h"

#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))
/* Another name, for a version of the function whose parameters are the same. */
#define ALIAS(name, function) EXPORTED __typeof__(function) name __attribute__((alias(#function)))

enum result {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    FUNCTION_NOT_FOUND = 13,
    VERSION_MISMATCH = 25,
};

/* A structure that has versions starts with this. */
#define STRUCT_VERSION(number, size) ((unsigned)(number) << 24 | (unsigned)(size))

bool is_initialized(void);
bool is_gpu(const struct gpu *gpu);

/* Whether NVML is initialized and has somewhere to put a result. */
static inline enum result check(const void *out)
{
    return !is_initialized() ? UNINITIALIZED : !out ? INVALID_ARGUMENT : SUCCESS;
}

static inline enum result check_gpu(const struct gpu *gpu, const void *out)
{
    return check(is_gpu(gpu) ? out : NULL);
}

/* These evaluate `value` only if the checks pass. */
#define GIVE(checks, out, value) ((checks) ?: (*(out) = (value), SUCCESS))
#define GIVE_TEXT(checks, out, size, value) \
    ((checks) ?: snprintf(out, size, "%s", value) < (long)(size) ? SUCCESS : INSUFFICIENT_SIZE)

/* Defines a call whose one result is a number. */
#define QUERY(name, value)                                          \
    EXPORTED enum result name(const struct gpu *gpu, unsigned *out) \
    {                                                               \
        return GIVE(check_gpu(gpu, out), out, value);               \
    }

#endif
