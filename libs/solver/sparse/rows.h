/* The words in which the functions of cuSolverSp are written down and exported. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_ROWS_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_ROWS_H

#include "libs/solver/sparse/call.h"

/* clang-format off */
#define PARAMETER(kind_, field) {.kind = PARAMETER_##kind_, .offset = offsetof(struct sparse_call, field)}
#define INT(field)  PARAMETER(INT, field)
#define WORD(field) PARAMETER(WORD, field)
#define TOLERANCE   PARAMETER(REAL, tolerance)
#define SHIFT       PARAMETER(NUMBER, shift)
#define SQUARE      INT(a.rows)
#define RECTANGLE   INT(a.rows), INT(a.columns)
#define ARRAYS(of)  WORD(of.descriptor), WORD(of.values), WORD(of.starts), WORD(of.indices)
#define MATRIX      INT(a.count), ARRAYS(a)
#define PATTERN     INT(a.count), WORD(a.descriptor), WORD(a.starts), WORD(a.indices)

#define ENTRY(name, id, type_, on_host_) \
    SOLVER_ENTRY(sparse_enter, cusolverSp##name, &routine_##id, parameters_##id, type_, .on_host = on_host_)
#define TYPED(name, id, on_host)                                        \
    ENTRY(S##name, id, R_32F, on_host) ENTRY(D##name, id, R_64F, on_host) \
    ENTRY(C##name, id, C_32F, on_host) ENTRY(Z##name, id, C_64F, on_host)
#define UNTYPED(name, id, on_host) ENTRY(X##name, id, NO_TYPE, on_host)

/* Where a function's operands lie. */
#define ON_DEVICE(form, name) form(name, name, false)
#define ON_HOST(form, name)   form(name##Host, name, true)
#define ON_EITHER(form, name) ON_DEVICE(form, name) ON_HOST(form, name)

/* A workspace that comes last is left out of the parameters, since it goes unused. */
#define FUNCTION(form, place, name, work, ...)                              \
    static const struct sparse_routine routine_##name = {work};             \
    static const struct parameter parameters_##name[] = {__VA_ARGS__, {0}}; \
    place(form, name)
/* clang-format on */

#endif
