/* The options of the calls that load or link PTX. Most steer NVIDIA's compiler and change no
 * result; the rest say where its logs go. */
#ifndef HOSTWARP_RUNTIME_DRIVER_JIT_OPTIONS_H
#define HOSTWARP_RUNTIME_DRIVER_JIT_OPTIONS_H

#include "emu/device/status.h"
#include "include/cuda_driver.h"

struct jit_log {
    char *text;
    size_t capacity;
    void **length; /* the option's value, which gets the length */
};

/* It points into the caller's options. */
struct jit_options {
    struct jit_log info, errors;
    void **wall_time;
    double started_ms;
};

enum status jit_options_read(struct jit_options *read, unsigned count, const CUjit_option *options,
                             void **values);
/* Fills in the results. `error` is "" if there was none. */
void jit_options_answer(const struct jit_options *options, const char *error);

#endif
