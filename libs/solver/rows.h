/* The words in which dense routines are written down and exported. */
#ifndef HOSTWARP_LIBS_SOLVER_ROWS_H
#define HOSTWARP_LIBS_SOLVER_ROWS_H

#include "libs/solver/dense.h"

/* clang-format off */
#define PARAMETER(kind_, field, ...) \
    {.kind = PARAMETER_##kind_, .offset = offsetof(struct dense_call, field), __VA_ARGS__}
#define CHOICE(field) PARAMETER(INT, field)
#define LETTER(field) PARAMETER(CHAR, field)
#define SIZE(field)   PARAMETER(INDEX, field)
#define WORD(field)   PARAMETER(WORD, field)
#define RESULT(field) PARAMETER(WORD, field, .not_in_query = true)

#define VECTOR(slot) WORD(slot.data)
#define MATRIX(slot) VECTOR(slot), SIZE(slot.step)
#define STRIDE(slot) WORD(usage[SLOT_##slot].stride)
#define WORK         RESULT(unused), WORD(work_size)
#define INFO         RESULT(info)

/* The 64-bit interface. */
#define PARAMS           PARAMETER(WORD, params, .is_extra = true)
#define TYPE(slot)       PARAMETER(INT, usage[SLOT_##slot].declared_type, .is_extra = true)
#define ANY_VECTOR(slot) TYPE(slot), VECTOR(slot)
#define ANY_MATRIX(slot) TYPE(slot), MATRIX(slot)
#define COMPUTE_TYPE     PARAMETER(INT, compute_type, .is_extra = true)
#define BUFFERS          WORK, RESULT(unused), WORD(host_size_result)

#define ROUTINE(id, ...) static const struct dense_routine routine_##id = {.check = __VA_ARGS__};
#define PARAMETERS(name, ...) static const struct parameter parameters_##name[] = {__VA_ARGS__, {0}};

#define ENTRY(name, id, list, type_, ...) \
    SOLVER_ENTRY(dense_enter, cusolverDn##name, &routine_##id, parameters_##list, .type = type_, __VA_ARGS__)
#define FOUR(real, complex_, id, list, ...)                                                     \
    ENTRY(S##real, id, list, R_32F, __VA_ARGS__) ENTRY(D##real, id, list, R_64F, __VA_ARGS__)   \
    ENTRY(C##complex_, id, list, C_32F, __VA_ARGS__) ENTRY(Z##complex_, id, list, C_64F, __VA_ARGS__)

/* Each exports a routine under a name, with the parameters that follow. The typed forms take the
 * name for real types and that for complex ones. */
#define TYPED(real, complex_, id, ...) PARAMETERS(real, __VA_ARGS__) FOUR(real, complex_, id, real)
#define WIDE(name, id, ...) PARAMETERS(name, __VA_ARGS__) ENTRY(name, id, name, NO_TYPE, .is_wide = true)
/* The same for its size query. */
#define TYPED_QUERY(real, complex_, id, ...)      \
    PARAMETERS(real##_query, __VA_ARGS__)         \
    FOUR(real##_bufferSize, complex_##_bufferSize, id, real##_query, .is_query = true)
#define WIDE_QUERY(name, id, ...)                 \
    PARAMETERS(name##_query, __VA_ARGS__)         \
    ENTRY(name##_bufferSize, id, name##_query, NO_TYPE, .is_wide = true, .is_query = true)
/* Both, where the query lacks only the work arrays and the results. */
#define TYPED_PAIR(...) TYPED(__VA_ARGS__) TYPED_QUERY(__VA_ARGS__)
#define WIDE_PAIR(...)  WIDE(__VA_ARGS__) WIDE_QUERY(__VA_ARGS__)
/* clang-format on */

#endif
