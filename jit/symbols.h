/* The C functions that a kernel may call. The executor has them, and hands the compiler this table,
 * so nothing in jit/ refers to it. */
#ifndef HOSTWARP_JIT_SYMBOLS_H
#define HOSTWARP_JIT_SYMBOLS_H

#include "jit/routines.h"
#include "jit/routines/access.h"
#include "jit/routines/matrix.h"
#include "jit/routines/microscale.h"
#include "jit/routines/texture.h"
#include "jit/routines/warpgroup.h"
#include "jit/target.h"

/* A member for each row of jit/routines.def, under the routine's own name, or for a service under
 * the name that PTX calls it by. */
struct jit_routine_table {
#define ROUTINE(name) __typeof__(name) *name;
#define LANE_ROUTINE ROUTINE
#define WARP_ROUTINE ROUTINE
#define SERVICE(ptx, name) jit_warp_routine *for_##ptx;
#include "jit/routines.def"
#undef SERVICE
#undef WARP_ROUTINE
#undef LANE_ROUTINE
#undef ROUTINE
};

/* What names are bound to. */
struct jit_symbols {
    const struct jit_routine_table *routines;
    const struct jit_target *target;
};

/* Of a routine, in its form for the target's level if it has one, or of what LLVM may call in the C
 * library. 0 if there is none of that name. */
uintptr_t jit_symbol_address(const struct jit_symbols *symbols, const char *name);

#endif
