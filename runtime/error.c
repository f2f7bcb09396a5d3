/* The last error, and the names and texts of errors. */
#include "emu/device/device.h"
#include "runtime/api.h"

static const char unknown[] = "unrecognized error code";

enum status impl_cudaPeekAtLastError(struct call *call)
{
    /* Like any call of NVIDIA's runtime, it starts the driver, so that cuInit is not needed. */
    (void)emu_init();
    return (enum status)thread_state.last_error;
}

enum status impl_cudaGetLastError(struct call *call)
{
    enum status status = impl_cudaPeekAtLastError(call);
    thread_state.last_error = cudaSuccess;
    return status;
}

static const struct error {
    cudaError_t code;
    const char *name, *text;
} errors[] = {
#define CUDA_ERROR(code, name, text) {name, #name, text},
#include "include/cuda_errors.def"
#undef CUDA_ERROR
};

static const struct error *find(cudaError_t code)
{
    static const struct error other = {cudaErrorUnknown, unknown, unknown};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return &other;
}

const char *impl_cudaGetErrorName(cudaError_t error)
{
    return find(error)->name;
}

const char *impl_cudaGetErrorString(cudaError_t error)
{
    return find(error)->text;
}
