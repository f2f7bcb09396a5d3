/* The handle of the dense and of the sparse interface, and the objects that hold settings. */
#ifndef HOSTWARP_LIBS_SOLVER_HANDLE_H
#define HOSTWARP_LIBS_SOLVER_HANDLE_H

#include "libs/solver/status.h"

#include <stdlib.h>

/* Scratch memory is the host's. Yet a size query asks for this many elements or bytes, so that the
 * program's allocation is not an empty one. */
enum { WORKSPACE_SIZE = 32 };

struct solver_handle {
    struct emu_context *context;
    cudaStream_t stream;
    int deterministic_mode, math_mode, emulation_strategy;
};

/* Both syevjInfo_t and gesvdjInfo_t. */
struct jacobi_settings {
    bool is_sorted, was_batched;
};

enum { REFINE_NOT_SET = 1100, REFINE_NONE = 1101, REFINE_LAST = 1106 };

struct refinement_settings {
    int method, main_precision, lowest_precision, most_steps;
    double tolerance; /* 0 stands for the precision's rounding error */
};

struct refinement_report {
    int steps, most_steps;
    bool wants_history;
    void *history; /* two columns of most_steps + 1 real numbers: the step and its residual */
};

/* Defines the function that makes an object with these first values. */
#define CREATOR(name, type, ...)               \
    EXPORTED int name(type **object)           \
    {                                          \
        EXPECT(object, SOLVER_INVALID_VALUE);  \
        if (!(*object = malloc(sizeof(type)))) \
            return SOLVER_ALLOC_FAILED;        \
        **object = (type){__VA_ARGS__};        \
        return SOLVER_SUCCESS;                 \
    }

#endif
