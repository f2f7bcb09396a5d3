#include "libs/common/job.h"

#include "base/debug.h"
#include "include/library_support.h"

#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

static _Thread_local enum job_fault running_fault;

bool job_choose_stream(struct job *job, cudaStream_t stream)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = NULL;
    if (cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL, NULL) != cudaSuccess)
        return false;
    job->stream = stream;
    job->graph = status == cudaStreamCaptureStatusActive ? graph : NULL;
    return true;
}

bool job_fail(enum job_fault fault)
{
    running_fault = running_fault ?: fault;
    return false;
}

static bool check_alignment(const struct job *job, const char *what, const void *address,
                            size_t alignment)
{
    if ((uintptr_t)address % alignment == 0)
        return true;
    hw_message("%s: %s (%p) is not aligned to %zu bytes", job->name, what, address, alignment);
    return job_fail(FAULT_MISALIGNED);
}

static bool reaches(const struct job *job, const void *address, size_t size, enum access access)
{
    return job->on_host ? address != NULL
                        : hostwarp_private_reaches(address, size, access & WRITES);
}

static bool fail_to_reach(const struct job *job, const char *what, const void *address, size_t size)
{
    if (!reaches(job, address, 1, READS))
        hw_message("%s: %s (%p) is not memory that the device can reach", job->name, what, address);
    else if (!reaches(job, address, size, READS))
        hw_message("%s: %s (%zu bytes at %p) runs past the end of its allocation", job->name, what,
                   size, address);
    else
        hw_message("%s: %s (%p) is read-only", job->name, what, address);
    return job_fail(FAULT_ILLEGAL_ADDRESS);
}

bool job_may_access(const struct job *job, const char *what, const void *address, size_t count,
                    size_t element_size, enum access access)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, element_size, &size))
        size = SIZE_MAX;
    if (size && !reaches(job, address, size, access))
        return fail_to_reach(job, what, address, size);
    return !size || check_alignment(job, what, address, element_size);
}

/* What lies between the columns is never touched, so each may have an allocation of its own. */
static bool reaches_each_column(const struct job *job, const struct matrix *matrix,
                                enum access access)
{
    size_t size = matrix->rows * number_size(matrix->type);
    for (int64_t column = 0; column < matrix->columns; column++) {
        if (!reaches(job, matrix_address(matrix, 0, column), size, access))
            return false;
    }
    return true;
}

bool job_may_access_matrix(const struct job *job, const char *what, const struct matrix *matrix,
                           enum access access)
{
    size_t span = matrix_span(matrix);
    if (!span)
        return true;
    if (!reaches(job, matrix->data, span, access) && !reaches_each_column(job, matrix, access))
        return fail_to_reach(job, what, matrix->data, span);
    return check_alignment(job, what, matrix->data, number_size(number_real_type(matrix->type)));
}

static enum job_fault run_for_fault(const struct job *job)
{
    running_fault = FAULT_NONE;
    /* The program's rounding and flushing modes are not the device's. */
    unsigned modes = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    bool done = job->run(job);
    _mm_setcsr(modes);
    if (done || running_fault)
        return running_fault;
    hw_message("%s ran out of host memory", job->name);
    return FAULT_OUT_OF_MEMORY;
}

bool job_run(const struct job *job)
{
    return run_for_fault(job) == FAULT_NONE;
}

static void raise_fault(void *fault)
{
    hostwarp_private_fail_host_call((int)(intptr_t)fault);
}

bool job_run_in_turn(const struct job *job)
{
    if (cudaStreamSynchronize(job->stream) != cudaSuccess)
        return false;
    enum job_fault fault = run_for_fault(job);
    if (fault && cudaLaunchHostFunc(job->stream, raise_fault, (void *)fault) == cudaSuccess)
        cudaStreamSynchronize(job->stream);
    return !fault;
}

static void job_destroy(void *job)
{
    if (((struct job *)job)->release)
        ((struct job *)job)->release(job);
    free(job);
}

static void run_queued(void *job)
{
    hostwarp_private_fail_host_call(run_for_fault(job));
}

static void run_and_destroy(void *job)
{
    run_queued(job);
    job_destroy(job);
}

/* The job lives as long as the graph, its clones and their executable forms. */
static bool capture(struct job *job)
{
    cudaUserObject_t owner = NULL;
    if (cudaUserObjectCreate(&owner, job, job_destroy, 1, cudaUserObjectNoDestructorSync)) {
        job_destroy(job);
        return false;
    }
    bool captured = cudaGraphRetainUserObject(job->graph, owner, 1, 0) == cudaSuccess &&
                    cudaLaunchHostFunc(job->stream, run_queued, job) == cudaSuccess;
    cudaUserObjectRelease(owner, 1);
    return captured;
}

bool job_submit_copy(struct job *original, size_t size)
{
    struct job *job = malloc(size);
    if (!job) {
        if (original->release)
            original->release(original);
        return false;
    }
    memcpy(job, original, size);
    if (job->graph)
        return capture(job);
    if (cudaLaunchHostFunc(job->stream, run_and_destroy, job) == cudaSuccess)
        return true;
    job_destroy(job);
    return false;
}
