/* Turns a call's arguments into the core's objects and operations. All need the rule CONTEXT. */
#ifndef HOSTWARP_RUNTIME_RESOLVE_H
#define HOSTWARP_RUNTIME_RESOLVE_H

#include "emu/stream/stream.h"
#include "include/cuda_abi.h"
#include "runtime/call.h"

static inline enum status resolve_stream(const struct call *call, cudaStream_t handle,
                                         struct emu_stream **stream)
{
    if (call->borrows_context && (uintptr_t)handle <= (uintptr_t)cudaStreamPerThread)
        return refuse(ST_INVALID_CONTEXT, "a default stream needs a current context");
    return emu_stream_find(call->context, handle, call->per_thread, stream);
}

/* Finds the stream and submits. May unlock. */
enum status submit_to(const struct call *call, cudaStream_t handle, struct emu_op *op);
/* Refuses a call that no graph can hold, if the stream captures. */
enum status exclude_capture(const struct call *call, cudaStream_t handle);
/* Submits to the caller's default stream, and waits for it. May unlock. */
enum status submit_and_wait(const struct call *call, struct emu_op *op);

/* Describes a launch, all but its kernel and parameters. */
enum status resolve_launch_config(const cudaLaunchConfig_t *config, struct emu_op *op);
/* `function` is a kernel's host stub, a cudaKernel_t or a cudaFunction_t. May unlock. */
enum status resolve_kernel(const struct call *call, const void *function,
                           struct emu_kernel **kernel);
/* The same for a kernel that is to run. If only we cannot run it, the error is sticky. */
enum status resolve_kernel_to_run(const struct call *call, const void *function,
                                  struct emu_kernel **kernel);
/* The keys of `extra`, a list of keys and values that is the other way to give arguments. */
enum { EXTRA_BUFFER = 1, EXTRA_SIZE = 2 };
/* Lays out the arguments, given in either way, in a buffer that has room for them. */
enum status resolve_arguments(const struct emu_kernel *kernel, void *const *arguments,
                              void *const *extra, void *buffer);
/* May unlock. */
enum status submit_launch(struct call *call, const cudaLaunchConfig_t *config, const void *function,
                          void **arguments, void **extra);
/* `symbol` is a device variable's host twin. May unlock. */
enum status resolve_variable(const struct call *call, const void *symbol, void **address,
                             size_t *size);
/* The address of `count` bytes at `offset` in such a variable. May unlock. */
enum status resolve_variable_part(const struct call *call, const void *symbol, size_t offset,
                                  size_t count, void **address);

/* Fill in a copy and check it. */
enum status resolve_copy(void *to, const void *from, size_t count, enum cudaMemcpyKind kind,
                         struct emu_copy *copy);
/* In a call of the driver's, the width and each x count bytes. In one of the runtime's they count
 * the `unit`, which is a texel if either side is an array, even for the other side. */
enum status resolve_copy_3d(const struct call *call, const struct cudaMemcpy3DParms *parameters,
                            struct emu_copy *copy);
enum status resolve_copy_unit(const struct cudaMemcpy3DParms *parameters, size_t *unit);
/* Checks one side of a copy of two dimensions. */
enum status check_pitch(size_t pitch, const struct emu_extent *extent);
/* Checks `kind` and the copy, for one that was filled in elsewhere. */
enum status check_copy(struct emu_copy *copy, enum cudaMemcpyKind kind);
/* Checks the indices at which a batch of `count` items changes to its next attributes. */
enum status check_batch_starts(const size_t *starts, size_t start_count, size_t count);

/* A symbol's side of a copy. `with_host` is the one direction with a side on the host that the call
 * allows. May unlock. */
enum status resolve_symbol_side(const struct call *call, const void *symbol, size_t offset,
                                size_t count, enum cudaMemcpyKind kind,
                                enum cudaMemcpyKind with_host, void **address);

/* A copy's extent counts the texels of its arrays, which may be NULL, or else bytes. */
enum status resolve_array_extent(cudaArray_t to, cudaArray_t from, struct cudaExtent texels,
                                 struct emu_extent *extent);
/* `at` counts texels. */
enum status resolve_array_part(cudaArray_t handle, struct cudaPos at,
                               const struct emu_extent *extent, struct emu_region *region);

/* Whether a copy or fill without a stream may still be at work there when its call returns. */
bool may_return_early(const struct call *call, const void *address);
/* Submit a checked copy: as cudaMemcpyAsync does, and as cudaMemcpy does. Both may unlock. */
enum status submit_copy(const struct call *call, const struct emu_copy *copy, cudaStream_t stream);
enum status complete_copy(const struct call *call, const struct emu_copy *copy);

#endif
