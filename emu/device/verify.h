/* The checks that ptxas and NVIDIA's linker make, for PTX that has not been through them. */
#ifndef HOSTWARP_EMU_DEVICE_VERIFY_H
#define HOSTWARP_EMU_DEVICE_VERIFY_H

#include "ptx/module.h"

/* Parses every body, and fails if one names a function that nothing defines. Needs no lock. */
bool emu_verify_module(struct ptx_module *module, uint32_t capability, struct ptx_error *error);

#endif
