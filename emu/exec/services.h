/* The table of routines that the executor hands to the compiler. */
#ifndef HOSTWARP_EMU_EXEC_SERVICES_H
#define HOSTWARP_EMU_EXEC_SERVICES_H

#include "jit/services.h"

extern const struct jit_services emu_services;

#endif
