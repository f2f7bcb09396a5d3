#include "emu/exec/services.h"

const struct jit_services emu_services = {
#define ROUTINE(name) .name = name,
#define LANE_ROUTINE ROUTINE
#define WARP_ROUTINE ROUTINE
#define SERVICE(ptx, name) .for_##ptx = name,
#include "jit/routines.def"
};
