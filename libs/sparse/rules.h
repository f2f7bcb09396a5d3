/* What the generic interface accepts. We could compute more, but refuse what a GPU refuses, so that
 * a program that works here works there. */
#ifndef HOSTWARP_LIBS_SPARSE_RULES_H
#define HOSTWARP_LIBS_SPARSE_RULES_H

#include "libs/sparse/call.h"

enum use {
    FOR_MV = 1 << 0,
    FOR_MM = 1 << 1,
    FOR_MM_BSR = 1 << 2,
    FOR_MM_ELL = 1 << 3,
    FOR_SAMPLED_CSR = 1 << 4,
    FOR_SAMPLED_BSR = 1 << 5,
    FOR_GEMM = 1 << 6,
    FOR_GEMM_REUSE = 1 << 7,
    FOR_SOLVE = 1 << 8,
    FOR_DOT = 1 << 9,
};

/* The types are those of the two inputs, the result and the computation. Returns a status. */
int sparse_check_types(const char *name, enum use use, enum number_type a, enum number_type b,
                       enum number_type c, enum number_type compute);

/* Only a complex operand can be conjugated. */
static inline bool is_operation_on(int operation, enum number_type type)
{
    return operation == OP_N || operation == OP_T || (operation == OP_C && number_is_complex(type));
}

/* Whether bit number `value` of the set is there. */
static inline bool is_among(unsigned value, unsigned set)
{
    return value < 32 && set >> value & 1;
}

/* Defines a routine's request for the size of its buffer, and a step that has only to check the
 * arguments. `describe` takes the function's name, the arguments and a call to fill in. */
#define BUFFER_SIZE(function, describe, parameters, arguments)                           \
    EXPORTED int cusparse##function(parameters, size_t *size)                            \
    {                                                                                    \
        struct sparse_call call;                                                         \
        return sparse_answer_size(__func__, describe(__func__, arguments, &call), size); \
    }
#define PREPROCESS(function, describe, parameters, arguments) \
    EXPORTED int cusparse##function(parameters)               \
    {                                                         \
        struct sparse_call call;                              \
        return describe(__func__, arguments, &call);          \
    }
/* The routine itself. Its last argument, the buffer, goes unread. */
#define SUBMIT(function, describe, parameters, arguments)                                      \
    EXPORTED int cusparse##function(parameters)                                                \
    {                                                                                          \
        struct sparse_call call;                                                               \
        return describe(__func__, arguments, &call) ?: sparse_submit(handle, __func__, &call); \
    }

#endif
