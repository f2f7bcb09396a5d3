#include "emu/exec/routines/table.h"

const struct jit_routine_table emu_routines = {
#define ROUTINE(name) .name = name,
#define LANE_ROUTINE ROUTINE
#define WARP_ROUTINE ROUTINE
#define SERVICE(ptx, name) .for_##ptx = name,
#include "jit/routines.def"
};
