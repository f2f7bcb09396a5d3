/* Declares the implementation of each row of runtime/driver/api.def, and what they share. */
#ifndef HOSTWARP_RUNTIME_DRIVER_API_H
#define HOSTWARP_RUNTIME_DRIVER_API_H

#include "emu/device/device.h"
#include "include/cuda_driver.h"
#include "runtime/api.h"

#define CALL_AS(name, implementation, since, twin, rules, ...) \
    enum status impl_##implementation(struct call *call MORE_PARAMETERS(__VA_ARGS__));
#define MISSING(...)
#include "runtime/driver/rows.h"

/* A live context, or a device's primary one. NULL means the calling thread's. */
enum status driver_context(CUcontext handle, struct emu_context **context);
/* Makes that context the call's, and fails if a kernel has faulted there. */
enum status driver_enter(struct call *call, CUcontext handle);

/* The two ways to describe a copy. */
enum status driver_copy_import(const CUDA_MEMCPY3D *given, struct cudaMemcpy3DParms *copy);
void driver_copy_export(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *given);

#endif
