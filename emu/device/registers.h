/* How many threads of a kernel the card's registers can hold in one block. */
#ifndef HOSTWARP_EMU_DEVICE_REGISTERS_H
#define HOSTWARP_EMU_DEVICE_REGISTERS_H

#include "emu/device/module.h"

/* Takes the count that the kernel's library has for it. */
void emu_registers_init(struct emu_kernel *kernel);
/* `threads`, or as many of them as fit. In doubt they all do. It needs the lock and keeps it, even
 * on the one occasion when it may have to wait for ptxas. */
uint32_t emu_registers_fit(const struct emu_kernel *kernel, uint32_t threads);

#endif
