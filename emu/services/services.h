/* What the rest of the device needs to know of printf, malloc and the other device services. */
#ifndef HOSTWARP_EMU_SERVICES_SERVICES_H
#define HOSTWARP_EMU_SERVICES_SERVICES_H

#include "emu/device/device.h"

/* Whether a kernel has used the buffer that this limit sizes, after which it cannot change. */
bool emu_services_have_fixed(const struct emu_context *context, enum cudaLimit limit);

#endif
