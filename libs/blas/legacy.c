/* The interface of cublas.h. It has one hidden handle, takes letters for choices and scalars by
 * value, returns results, and keeps the status for cublasGetError. The routines are those of the
 * newer interface, and rows.h exports them. */
#include "libs/blas/routine.h"

#include <ctype.h>
#include <string.h>

static _Atomic(cudaStream_t) kernel_stream;
static _Thread_local int last_status;

/* cuBLAS takes an unknown letter for OP_CONJUGATE, which only gemv accepts. */
static int choice_of(enum choice choice, char letter)
{
    const char *letters = blas_choice_letters[choice];
    const char *found = letter ? strchr(letters, toupper((unsigned char)letter)) : NULL;
    return found ? (int)(found - letters) : OP_CONJUGATE;
}

/* A complex rotg leaves its second number as it is, and so takes that one by value. */
static bool comes_by_value(const struct argument *argument, enum number_type type)
{
    if (argument->kind == ARGUMENT_RESULT)
        return argument->slot == 1 && number_is_complex(type);
    return argument->kind == ARGUMENT_SCALAR && argument->length == 1;
}

static bool is_returned(const struct argument *argument)
{
    return argument->kind == ARGUMENT_RESULT && argument->slot == POINTER_RESULT &&
           argument->access == WRITES;
}

union legacy_result blas_enter_legacy(const struct blas_entry *entry, const double *registers,
                                      va_list list)
{
    union legacy_result result = {0};
    int64_t words[MOST_ARGUMENTS] = {0}, *word = words;
    enum number_type type = entry->types.scalars;
    FOREACH_ARGUMENT(argument, entry->routine)
    {
        if (comes_by_value(argument, type)) {
            *word++ = (intptr_t)registers;
            registers += type == C_64F && !argument->is_real ? 2 : 1;
        } else if (is_returned(argument)) {
            *word++ = (intptr_t)&result;
        } else if (argument->kind == ARGUMENT_CHOICE) {
            *word++ = choice_of(argument->slot, (char)va_arg(list, int));
        } else if (argument->kind == ARGUMENT_OPERAND && argument->slot == C &&
                   argument->access == WRITES) { /* trmm, which works in place: B and its step */
            memcpy(word, word - 2, 2 * sizeof(*word));
            break;
        } else {
            *word++ = va_arg(list, int64_t);
        }
    }
    last_status = blas_enter_words(entry, &(struct blas_handle){.stream = kernel_stream}, words);
    return result;
}

EXPORTED int cublasGetError(void)
{
    int status = last_status;
    last_status = BLAS_SUCCESS;
    return status;
}

/* As with NVIDIA's library, the routines also work before this and after cublasShutdown. */
EXPORTED int cublasInit(void)
{
    if (!stand_in_has_device())
        return BLAS_NOT_INITIALIZED;
    openblas_watch_exit();
    return BLAS_SUCCESS;
}

EXPORTED int cublasShutdown(void)
{
    hostwarp_private_wait(hostwarp_private_context());
    kernel_stream = NULL;
    return BLAS_SUCCESS;
}

EXPORTED int cublasSetKernelStream(cudaStream_t stream)
{
    kernel_stream = stream;
    return BLAS_SUCCESS;
}

EXPORTED int cublasGetVersion(int *version)
{
    return cublasGetVersion_v2(NULL, version);
}

/* NVIDIA's library has a runtime of its own, whose errors the program never sees. */
EXPORTED int cublasAlloc(int count, int size, void **address)
{
    if (count <= 0 || size <= 0 || !address)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "NULL, or a size below 1");
    int earlier = hostwarp_private_swap_error(cudaSuccess);
    cudaError_t error = cudaMalloc(address, (size_t)count * size);
    hostwarp_private_swap_error(earlier);
    return error == cudaSuccess ? BLAS_SUCCESS : BLAS_ALLOC_FAILED;
}

EXPORTED int cublasFree(void *address)
{
    int earlier = hostwarp_private_swap_error(cudaSuccess);
    cudaError_t error = cudaFree(address);
    hostwarp_private_swap_error(earlier);
    return error == cudaSuccess ? BLAS_SUCCESS : BLAS_INTERNAL_ERROR;
}

EXPORTED void cublasXerbla(const char *routine, int place)
{
    hw_message("argument %d of %s has a bad value", place, routine ?: "a routine");
}
