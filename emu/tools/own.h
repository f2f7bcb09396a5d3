#ifndef HOSTWARP_EMU_TOOLS_OWN_H
#define HOSTWARP_EMU_TOOLS_OWN_H

#include "emu/device/module.h"

/* Whether the user wrote the kernel, and not a framework such as PyTorch or CuPy. */
bool entry_is_users(const struct emu_library *library, const struct ptx_function *entry);
/* The same for each launch. Looking may read folders, so the kernel keeps the answer. This needs
 * the lock. */
bool kernel_is_users(struct emu_kernel *kernel);

#endif
