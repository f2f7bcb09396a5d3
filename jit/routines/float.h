/* What the float routines and their lowerings agree on. */
#ifndef HOSTWARP_JIT_ROUTINES_FLOAT_H
#define HOSTWARP_JIT_ROUTINES_FLOAT_H

/* A routine's mode is an enum lane_rounding, and this bit for f64. */
enum { FLOAT_MODE_ROUNDING = 3, FLOAT_MODE_DOUBLE = 4 };

#endif
