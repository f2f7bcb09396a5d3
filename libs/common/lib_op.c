#include "libs/common/lib_op.h"

#include "base/debug.h"
#include "base/x86/float.h"
#include "include/library_support.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local enum lib_op_fault running_fault;

bool lib_op_choose_stream(struct lib_op *op, cudaStream_t stream)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = NULL;
    if (cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL, NULL) != cudaSuccess)
        return false;
    op->stream = stream;
    op->graph = status == cudaStreamCaptureStatusActive ? graph : NULL;
    return true;
}

bool lib_op_fail(enum lib_op_fault fault)
{
    running_fault = running_fault ?: fault;
    return false;
}

static bool check_alignment(const struct lib_op *op, const char *what, const void *address,
                            size_t alignment)
{
    if ((uintptr_t)address % alignment == 0)
        return true;
    hw_message("%s: %s (%p) is not aligned to %zu bytes", op->name, what, address, alignment);
    return lib_op_fail(FAULT_MISALIGNED);
}

static bool reaches(const struct lib_op *op, const void *address, size_t size, enum access access)
{
    return op->on_host ? address != NULL : hostwarp_private_reaches(address, size, access & WRITES);
}

static bool fail_to_reach(const struct lib_op *op, const char *what, const void *address,
                          size_t size)
{
    if (!reaches(op, address, 1, READS))
        hw_message("%s: %s (%p) is not memory that the device can reach", op->name, what, address);
    else if (!reaches(op, address, size, READS))
        hw_message("%s: %s (%zu bytes at %p) runs past the end of its allocation", op->name, what,
                   size, address);
    else
        hw_message("%s: %s (%p) is read-only", op->name, what, address);
    return lib_op_fail(FAULT_ILLEGAL_ADDRESS);
}

bool lib_op_may_access(const struct lib_op *op, const char *what, const void *address, size_t count,
                       size_t element_size, enum access access)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, element_size, &size))
        size = SIZE_MAX;
    if (size && !reaches(op, address, size, access))
        return fail_to_reach(op, what, address, size);
    return !size || check_alignment(op, what, address, element_size);
}

/* What lies between the columns is never touched, so each may have an allocation of its own. */
static bool reaches_each_column(const struct lib_op *op, const struct matrix *matrix,
                                enum access access)
{
    size_t size = matrix->rows * number_size(matrix->type);
    for (int64_t column = 0; column < matrix->columns; column++) {
        if (!reaches(op, matrix_address(matrix, 0, column), size, access))
            return false;
    }
    return true;
}

bool lib_op_may_access_matrix(const struct lib_op *op, const char *what,
                              const struct matrix *matrix, enum access access)
{
    size_t span = matrix_span(matrix);
    if (!span)
        return true;
    if (!reaches(op, matrix->data, span, access) && !reaches_each_column(op, matrix, access))
        return fail_to_reach(op, what, matrix->data, span);
    return check_alignment(op, what, matrix->data, number_size(number_real_type(matrix->type)));
}

static enum lib_op_fault run_for_fault(const struct lib_op *op)
{
    running_fault = FAULT_NONE;
    /* The program's rounding and flushing modes are not the device's. */
    uint32_t modes = float_control();
    float_set_control(FLOAT_CONTROL_ROUNDING(0));
    bool done = op->run(op);
    float_set_control(modes);
    if (done || running_fault)
        return running_fault;
    hw_message("%s ran out of host memory", op->name);
    return FAULT_OUT_OF_MEMORY;
}

bool lib_op_run(const struct lib_op *op)
{
    return run_for_fault(op) == FAULT_NONE;
}

static void raise_fault(void *fault)
{
    hostwarp_private_fail_host_call((int)(intptr_t)fault);
}

bool lib_op_run_in_turn(const struct lib_op *op)
{
    if (cudaStreamSynchronize(op->stream) != cudaSuccess)
        return false;
    enum lib_op_fault fault = run_for_fault(op);
    if (fault && cudaLaunchHostFunc(op->stream, raise_fault, (void *)fault) == cudaSuccess)
        cudaStreamSynchronize(op->stream);
    return !fault;
}

static void lib_op_destroy(void *op)
{
    if (((struct lib_op *)op)->release)
        ((struct lib_op *)op)->release(op);
    free(op);
}

static void run_queued(void *op)
{
    hostwarp_private_fail_host_call(run_for_fault(op));
}

static void run_and_destroy(void *op)
{
    run_queued(op);
    lib_op_destroy(op);
}

/* The operation lives as long as the graph, its clones and their executable forms. */
static bool capture(struct lib_op *op)
{
    cudaUserObject_t owner = NULL;
    if (cudaUserObjectCreate(&owner, op, lib_op_destroy, 1, cudaUserObjectNoDestructorSync)) {
        lib_op_destroy(op);
        return false;
    }
    bool captured = cudaGraphRetainUserObject(op->graph, owner, 1, 0) == cudaSuccess &&
                    cudaLaunchHostFunc(op->stream, run_queued, op) == cudaSuccess;
    cudaUserObjectRelease(owner, 1);
    return captured;
}

bool lib_op_submit_copy(struct lib_op *original, size_t size)
{
    struct lib_op *op = malloc(size);
    if (!op) {
        if (original->release)
            original->release(original);
        return false;
    }
    memcpy(op, original, size);
    if (op->graph)
        return capture(op);
    if (cudaLaunchHostFunc(op->stream, run_and_destroy, op) == cudaSuccess)
        return true;
    lib_op_destroy(op);
    return false;
}
