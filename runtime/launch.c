/* The ways to launch a kernel. */
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/observer.h"
#include "runtime/api.h"
#include "runtime/launch_attributes.h"
#include "runtime/resolve.h"

#include <alloca.h>
#include <string.h>

/* A kernel's arguments are evaluated after its <<<...>>>, and may launch kernels themselves. */
enum { MAX_NESTING = 16 };

static _Thread_local struct {
    unsigned count;
    bool popped; /* the next launch is written with <<<...>>> */
    struct configuration {
        dim3 grid, block;
        size_t shared;
        cudaStream_t stream;
    } items[MAX_NESTING];
} pending __attribute__((tls_model("initial-exec")));

static cudaError_t refuse_nesting(void)
{
    struct call call;
    enum status status = call_begin(&call, "__cudaPushCallConfiguration", ABI_13, CONTEXT);
    failure_report("launches are nested more than %d deep in each other's arguments", MAX_NESTING);
    if (status == ST_OK)
        status = emu_launch_abandon(call.context, ST_NOT_SUPPORTED);
    return call_end(&call, status);
}

unsigned impl___cudaPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem,
                                          cudaStream_t stream)
{
    if (pending.count == MAX_NESTING)
        return refuse_nesting();
    pending.items[pending.count++] = (struct configuration){gridDim, blockDim, sharedMem, stream};
    return 0;
}

cudaError_t impl___cudaPopCallConfiguration(dim3 *gridDim, dim3 *blockDim, size_t *sharedMem,
                                            cudaStream_t *stream)
{
    if (!pending.count)
        return thread_state.last_error = cudaErrorMissingConfiguration;
    const struct configuration *top = &pending.items[--pending.count];
    pending.popped = true;
    *gridDim = top->grid;
    *blockDim = top->block;
    *sharedMem = top->shared;
    *stream = top->stream;
    return cudaSuccess;
}

static enum status unpack_extra(const struct emu_kernel *kernel, void *const *extra, void *buffer)
{
    const void *values[EXTRA_SIZE + 1] = {0};
    for (; *extra; extra += 2) {
        if ((uintptr_t)*extra > EXTRA_SIZE)
            return refuse(ST_INVALID_VALUE, "extra has the unknown key %p", *extra);
        values[(uintptr_t)*extra] = extra[1];
    }
    size_t wanted = kernel->entry->param_bytes;
    size_t size = values[EXTRA_SIZE] ? *(const size_t *)values[EXTRA_SIZE] : 0;
    if (wanted > EMU_MAX_PARAM_BYTES || (wanted && (!values[EXTRA_BUFFER] || !size)))
        return refuse(ST_INVALID_VALUE, "extra does not hold %zu bytes of arguments", wanted);
    if (size > wanted)
        return refuse(ST_OUT_OF_RESOURCES, "the kernel has only %zu bytes of parameters", wanted);
    memset(buffer, 0, wanted);
    if (size)
        memcpy(buffer, values[EXTRA_BUFFER], size);
    return ST_OK;
}

enum status resolve_arguments(const struct emu_kernel *kernel, void *const *arguments,
                              void *const *extra, void *buffer)
{
    if (arguments && extra)
        return refuse(ST_INVALID_VALUE, "the arguments are given in two ways");
    return extra ? unpack_extra(kernel, extra, buffer) : emu_launch_pack(kernel, arguments, buffer);
}

static enum status launch(const struct call *call, struct emu_op *op, const void *function,
                          void **arguments, void **extra, cudaStream_t handle)
{
    TRY(resolve_kernel_to_run(call, function, &op->launch.kernel));
    size_t size = op->launch.kernel->entry->param_bytes;
    void *params = alloca(size <= EMU_MAX_PARAM_BYTES ? size + 1 : 1);
    TRY(resolve_arguments(op->launch.kernel, arguments, extra, params));
    op->launch.params = params;
    enum status prepared = emu_launch_prepare(&op->launch);
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, handle, &stream));
    TRY(emu_capture_note(stream, prepared));
    if (stream->context != call->context)
        return refuse(ST_INVALID_HANDLE, "the stream belongs to another device");
    return emu_submit(stream, op);
}

static struct emu_op describe(dim3 grid, dim3 block, size_t shared)
{
    return (struct emu_op){
        .kind = EMU_OP_KERNEL,
        .launch = {.grid_dim = {grid.x, grid.y, grid.z},
                   .block_dim = {block.x, block.y, block.z},
                   .dynamic_shared = shared},
    };
}

enum status impl_cudaLaunchKernel(struct call *call, const void *func, dim3 gridDim, dim3 blockDim,
                                  void **args, size_t sharedMem, cudaStream_t stream)
{
    struct emu_op op = describe(gridDim, blockDim, sharedMem);
    enum status status = launch(call, &op, func, args, NULL, stream);
    if (pending.popped && status != ST_OK)
        EMU_OBSERVE(launch_failed, status);
    pending.popped = false;
    return status;
}

enum status impl_cudaLaunchCooperativeKernel(struct call *call, const void *func, dim3 gridDim,
                                             dim3 blockDim, void **args, size_t sharedMem,
                                             cudaStream_t stream)
{
    struct emu_op op = describe(gridDim, blockDim, sharedMem);
    op.launch.cooperative = true;
    return launch(call, &op, func, args, NULL, stream);
}

enum status resolve_launch_config(const cudaLaunchConfig_t *config, struct emu_op *op)
{
    REQUIRE(config);
    if (config->numAttrs)
        REQUIRE(config->attrs);
    *op = describe(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    return launch_attributes_read(config, &op->launch);
}

enum status submit_launch(struct call *call, const cudaLaunchConfig_t *config, const void *function,
                          void **arguments, void **extra)
{
    EMU_ASSERT_LOCKED();
    struct emu_op op;
    enum status status = resolve_launch_config(config, &op);
    TRY(status == ST_NOT_SUPPORTED ? launch_attributes_refuse(call, config) : status);
    TRY(launch(call, &op, function, arguments, extra, config->stream));
    return config->numAttrs ? launch_attributes_finish(call, config) : ST_OK;
}

enum status impl_cudaLaunchKernelExC(struct call *call, const cudaLaunchConfig_t *config,
                                     const void *func, void **args)
{
    return submit_launch(call, config, func, args, NULL);
}

/* cudaSetDoubleForDevice and its twin do nothing on a card that has doubles. */
enum status impl_cudaSetDouble(struct call *call, const double *d)
{
    REQUIRE(d);
    return ST_OK;
}
