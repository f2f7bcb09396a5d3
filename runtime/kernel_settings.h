/* The attributes that a program sets for a kernel. One that is set for a device holds in each of
 * its contexts, present or future, unless that context has a value of its own. */
#ifndef HOSTWARP_RUNTIME_KERNEL_SETTINGS_H
#define HOSTWARP_RUNTIME_KERNEL_SETTINGS_H

#include "include/cuda_launch.h"
#include "runtime/registry.h"

/* In each, `kernel` is the symbol's instance in some context of the device. */
enum status kernel_set_in_context(struct emu_kernel *kernel, enum cudaFuncAttribute attribute,
                                  int value);
enum status kernel_set_for_device(struct symbol *symbol, const struct emu_kernel *kernel,
                                  enum cudaFuncAttribute attribute, int value);
/* Brings the instance up to date with what is set for its device. */
void kernel_inherit_settings(const struct symbol *symbol, struct emu_kernel *kernel);
/* A copy of the instance as it would be with no values of its own. */
struct emu_kernel kernel_for_device(const struct symbol *symbol, const struct emu_kernel *kernel);

void kernel_describe(const struct emu_kernel *kernel, struct cudaFuncAttributes *attributes);

#endif
