/* cuSPARSE's handle and its statuses. */
#ifndef HOSTWARP_LIBS_SPARSE_HANDLE_H
#define HOSTWARP_LIBS_SPARSE_HANDLE_H

#include "libs/common/stand_in.h"

#define SPARSE_STATUSES(STATUS)                                       \
    STATUS(SUCCESS, 0, "success")                                     \
    STATUS(NOT_INITIALIZED, 1, "initialization error")                \
    STATUS(ALLOC_FAILED, 2, "out of memory")                          \
    STATUS(INVALID_VALUE, 3, "invalid value")                         \
    STATUS(ARCH_MISMATCH, 4, "architecture mismatch")                 \
    STATUS(MAPPING_ERROR, 5, "texture memory mapping error")          \
    STATUS(EXECUTION_FAILED, 6, "kernel launch failure")              \
    STATUS(INTERNAL_ERROR, 7, "internal error")                       \
    STATUS(MATRIX_TYPE_NOT_SUPPORTED, 8, "matrix type not supported") \
    STATUS(ZERO_PIVOT, 9, "zero pivot")                               \
    STATUS(NOT_SUPPORTED, 10, "operation not supported")              \
    STATUS(INSUFFICIENT_RESOURCES, 11, "insufficient resources")

enum sparse_status {
#define STATUS(name, code, text) SPARSE_##name = (code),
    SPARSE_STATUSES(STATUS)
#undef STATUS
};

struct sparse_handle {
    struct emu_context *context;
    cudaStream_t stream;
    int scalars_on_device; /* the pointer mode */
};

/* Leave the function unless the condition holds. These call it by the variable `name`. */
#define DEMAND(condition, status)                                         \
    do {                                                                  \
        if (!(condition))                                                 \
            return stand_in_refuse(status, name, "it needs " #condition); \
    } while (0)
#define REQUIRE(condition) DEMAND(condition, SPARSE_INVALID_VALUE)
#define SUPPORT(condition) DEMAND(condition, SPARSE_NOT_SUPPORTED)

#define TRY(...)                     \
    do {                             \
        int failure = (__VA_ARGS__); \
        if (failure)                 \
            return failure;          \
    } while (0)

#endif
