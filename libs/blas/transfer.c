/* cublasSetVector, cublasGetMatrix and their kin. */
#include "include/library_support.h"
#include "libs/blas/status.h"
#include "libs/common/runtime.h"

/* `stream` is NULL for a synchronous copy. */
static int copy_matrix(const char *name, int64_t rows, int64_t columns, int64_t size,
                       const void *from, int64_t from_step, void *to, int64_t to_step,
                       const cudaStream_t *stream)
{
    if (size <= 0 || from_step <= 0 || to_step <= 0)
        return stand_in_refuse(BLAS_INVALID_VALUE, name, "a size or a step is out of range");
    if (!rows || !columns)
        return BLAS_SUCCESS;
    if (rows < 0 || columns < 0 || from_step < rows || to_step < rows)
        return stand_in_refuse(BLAS_MAPPING_ERROR, name, "a size is negative or above its step");
    if (columns == 1)
        from_step = to_step = rows;
    if (from_step == rows && to_step == rows) { /* a copy's pitch has a limit, its width none */
        from_step = to_step = rows *= columns;
        columns = 1;
    }
    size_t width = rows * size, from_pitch = from_step * size, to_pitch = to_step * size;
    int earlier = hostwarp_private_swap_error(cudaSuccess);
    cudaError_t error =
        stream ? cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, columns,
                                   cudaMemcpyDefault, *stream)
               : cudaMemcpy2D(to, to_pitch, from, from_pitch, width, columns, cudaMemcpyDefault);
    /* NVIDIA's library has a runtime of its own, whose errors the program never sees. */
    hostwarp_private_swap_error(earlier);
    return error == cudaSuccess ? BLAS_SUCCESS : BLAS_MAPPING_ERROR;
}

#define COPIES(verb, suffix, integer, stream, ...)                                               \
    EXPORTED int cublas##verb##Vector##suffix(integer n, integer size, const void *from,         \
                                              integer from_step, void *to, integer to_step,      \
                                              ##__VA_ARGS__)                                     \
    {                                                                                            \
        return copy_matrix(__func__, 1, n, size, from, from_step, to, to_step, stream);          \
    }                                                                                            \
    EXPORTED int cublas##verb##Matrix##suffix(integer rows, integer columns, integer size,       \
                                              const void *from, integer from_step, void *to,     \
                                              integer to_step, ##__VA_ARGS__)                    \
    {                                                                                            \
        return copy_matrix(__func__, rows, columns, size, from, from_step, to, to_step, stream); \
    }

#define DIRECTION(verb)                                    \
    COPIES(verb, , int, NULL)                              \
    COPIES(verb, _64, int64_t, NULL)                       \
    COPIES(verb, Async, int, &stream, cudaStream_t stream) \
    COPIES(verb, Async_64, int64_t, &stream, cudaStream_t stream)

DIRECTION(Set)
DIRECTION(Get)
