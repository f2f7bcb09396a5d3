/* The status codes of cuSOLVER. */
#ifndef HOSTWARP_LIBS_SOLVER_STATUS_H
#define HOSTWARP_LIBS_SOLVER_STATUS_H

#include "libs/common/stand_in.h"

enum solver_status {
    SOLVER_SUCCESS = 0,
    SOLVER_NOT_INITIALIZED = 1,
    SOLVER_ALLOC_FAILED = 2,
    SOLVER_INVALID_VALUE = 3,
    SOLVER_EXECUTION_FAILED = 6,
    SOLVER_INTERNAL_ERROR = 7,
    SOLVER_MATRIX_TYPE_NOT_SUPPORTED = 8,
    SOLVER_NOT_SUPPORTED = 9,
    SOLVER_ZERO_PIVOT = 10,
    SOLVER_IRS_PARAMS_NOT_INITIALIZED = 12,
    SOLVER_IRS_PARAMS_INVALID = 13,
    SOLVER_IRS_PARAMS_INVALID_PREC = 14,
    SOLVER_IRS_PARAMS_INVALID_REFINE = 15,
    SOLVER_IRS_PARAMS_INVALID_MAXITER = 16,
    SOLVER_IRS_NOT_SUPPORTED = 21,
    SOLVER_IRS_INFOS_NOT_INITIALIZED = 25,
    SOLVER_INVALID_WORKSPACE = 31,
};

/* Leaves the function, whose name is taken for the refusal's, unless the condition holds. */
#define EXPECT(condition, status)                                             \
    do {                                                                      \
        if (!(condition))                                                     \
            return stand_in_refuse(status, __func__, "it needs " #condition); \
    } while (0)

#endif
