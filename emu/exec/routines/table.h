/* The table of routines that the executor hands to the compiler. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_TABLE_H
#define HOSTWARP_EMU_EXEC_ROUTINES_TABLE_H

#include "jit/symbols.h"

extern const struct jit_routine_table emu_routines;

#endif
