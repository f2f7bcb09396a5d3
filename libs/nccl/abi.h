/* The types and values of NCCL's C interface. */
#ifndef HOSTWARP_LIBS_NCCL_ABI_H
#define HOSTWARP_LIBS_NCCL_ABI_H

#include "libs/common/stand_in.h"

#include <limits.h>

typedef enum {
    ncclSuccess,
    ncclUnhandledCudaError,
    ncclSystemError,
    ncclInternalError,
    ncclInvalidArgument,
    ncclInvalidUsage,
    ncclRemoteError,
    ncclInProgress,
    ncclTimeout,
} ncclResult_t;

enum data_type {
    ncclInt8,
    ncclUint8,
    ncclInt32,
    ncclUint32,
    ncclInt64,
    ncclUint64,
    ncclFloat16,
    ncclFloat32,
    ncclFloat64,
    ncclBfloat16,
    ncclFloat8e4m3,
    ncclFloat8e5m2,
    TYPE_COUNT
};

/* The handles of ncclRedOpCreatePreMulSum count up from PREMUL_SUM. */
enum reduction { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg, PREMUL_SUM };

typedef struct {
    char bytes[128];
} ncclUniqueId;

enum { UNSET = INT_MIN, NO_COLOR = -1, SHRINK_ABORT = 1 };

/* Each struct that grows from release to release starts with this. */
struct versioned {
    size_t size;
    unsigned magic, version;
};

static inline bool is_initialized(const struct versioned *head, size_t least_size)
{
    return head->magic == 0xcafebeef && head->size >= least_size;
}

/* The start of ncclConfig_t. The rest tunes a GPU's kernels and networks. */
struct comm_config {
    struct versioned head;
    int blocking, cluster_size, min_blocks, max_blocks;
};

/* Starts the definition of a function, which profilers also call with a "p" before its name. */
#define NCCL_FUNCTION(type, name, ...)                                \
    EXPORTED type name(__VA_ARGS__);                                  \
    EXPORTED type p##name(__VA_ARGS__) __attribute__((alias(#name))); \
    type name(__VA_ARGS__)
#define NCCL_API(name, ...) NCCL_FUNCTION(ncclResult_t, name, __VA_ARGS__)

#endif
