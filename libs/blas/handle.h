#ifndef HOSTWARP_LIBS_BLAS_HANDLE_H
#define HOSTWARP_LIBS_BLAS_HANDLE_H

#include "libs/common/runtime.h"

enum { POINTER_MODE_HOST, POINTER_MODE_DEVICE };

/* A cublasHandle_t or a cublasXtHandle_t. */
struct blas_handle {
    struct emu_context *context; /* in which it was made */
    cudaStream_t stream;
    int pointer_mode;
    /* These allow a GPU to trade accuracy for speed or share out its work. They change nothing
     * here, and are kept to be read back. */
    int atomics_mode, math_mode, sm_count_target, emulation_strategy, block_size, pinning_mode;
    int environment_mode; /* in no header; NVIDIA's cuSOLVER sets it in the handles that it makes */
};

int cublasGetVersion_v2(const struct blas_handle *handle, int *version);

#endif
