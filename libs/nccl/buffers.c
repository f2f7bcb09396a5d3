/* NCCL's own allocations, and registered buffers and windows. */
#include "libs/nccl/comm.h"

#include <stdlib.h>

/* A window must be aligned to this, which is more than cudaMalloc promises. */
enum { WINDOW_ALIGNMENT = 4096 };

/* Their addresses are those that cudaMalloc gave. */
static LIST_HEAD(, registration) allocations;

static void *aligned(void *address)
{
    return (char *)address + -(uintptr_t)address % WINDOW_ALIGNMENT;
}

NCCL_API(ncclMemAlloc, void **address, size_t size)
{
    if (!address)
        return BAD_ARGUMENT("ptr is NULL");
    *address = NULL;
    if (!size)
        return ncclSuccess;
    struct registration *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return status_out_of_memory();
    if (__builtin_add_overflow(size, WINDOW_ALIGNMENT - 1, &size) ||
        cudaMalloc(&allocation->address, size) != cudaSuccess) {
        free(allocation);
        return status_refuse(ncclUnhandledCudaError, __func__, "the device is out of memory");
    }
    *address = aligned(allocation->address);
    post_lock();
    LIST_INSERT_HEAD(&allocations, allocation, next);
    post_unlock();
    return ncclSuccess;
}

NCCL_API(ncclMemFree, void *address)
{
    post_lock();
    struct registration *allocation = LIST_FIRST(&allocations);
    while (allocation && aligned(allocation->address) != address)
        allocation = LIST_NEXT(allocation, next);
    if (allocation)
        LIST_REMOVE(allocation, next);
    post_unlock();
    cudaError_t error = cudaFree(allocation ? allocation->address : address);
    free(allocation);
    return error ? status_refuse(ncclUnhandledCudaError, __func__, "cudaFree has failed")
                 : ncclSuccess;
}

static ncclResult_t enrol(const char *function, struct comm *comm, void *address, size_t size,
                          void **handle)
{
    RETURN_ON_FAILURE(comm_check(function, comm, FORMED));
    if (!handle)
        return status_refuse(ncclInvalidArgument, function, "the handle's place is NULL");
    *handle = NULL;
    if (!address || !size)
        return ncclSuccess;
    struct registration *registration = malloc(sizeof *registration);
    if (!registration)
        return status_out_of_memory();
    registration->address = address;
    post_lock();
    LIST_INSERT_HEAD(&comm->registrations, registration, next);
    post_unlock();
    *handle = registration;
    return ncclSuccess;
}

/* Gives the buffer's address if that is asked for, and otherwise ends the registration. */
static ncclResult_t look_up(const char *function, struct comm *comm, const void *handle,
                            void **address)
{
    RETURN_ON_FAILURE(comm_check(function, comm, EXISTING));
    post_lock();
    struct registration *found = LIST_FIRST(&comm->registrations);
    while (found && found != handle)
        found = LIST_NEXT(found, next);
    bool is_known = found || (!handle && !address);
    if (found && address) {
        *address = found->address;
    } else if (found) {
        LIST_REMOVE(found, next);
        free(found);
    }
    post_unlock();
    return is_known ? ncclSuccess
                    : status_refuse(ncclInvalidUsage, function, "the handle is not registered");
}

NCCL_API(ncclCommRegister, struct comm *comm, void *buffer, size_t size, void **handle)
{
    return enrol(__func__, comm, buffer, size, handle);
}

NCCL_API(ncclCommDeregister, struct comm *comm, void *handle)
{
    return look_up(__func__, comm, handle, NULL);
}

NCCL_API(ncclCommWindowRegister, struct comm *comm, void *buffer, size_t size, void **window,
         int flags)
{
    (void)flags; /* they choose among a GPU's kernels */
    return enrol(__func__, comm, buffer, size, window);
}

NCCL_API(ncclCommWindowDeregister, struct comm *comm, void *window)
{
    return look_up(__func__, comm, window, NULL);
}

NCCL_API(ncclWinGetUserPtr, struct comm *comm, void *window, void **address)
{
    return address ? look_up(__func__, comm, window, address) : BAD_ARGUMENT("outUserPtr is NULL");
}
