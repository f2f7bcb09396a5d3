/* What only the driver does with a stream: name its context, and write or await a word of memory.
 */
#include "runtime/driver/api.h"
#include "runtime/resolve.h"

#include <stdlib.h>

enum status impl_cuStreamGetCtx(struct call *call, cudaStream_t stream, CUcontext *context)
{
    REQUIRE(context);
    struct emu_stream *found = NULL;
    TRY(resolve_stream(call, stream, &found));
    *context = (CUcontext)found->context;
    return ST_OK;
}

/* There are no green contexts. */
enum status impl_cuStreamGetGreenCtx(struct call *call, cudaStream_t stream, void **green)
{
    REQUIRE(green);
    struct emu_stream *found = NULL;
    *green = NULL;
    return resolve_stream(call, stream, &found);
}

enum status impl_cuStreamGetCtx_v2(struct call *call, cudaStream_t stream, CUcontext *context,
                                   void **green)
{
    if (green)
        *green = NULL;
    return impl_cuStreamGetCtx(call, stream, context);
}

enum status impl_cuStreamBeginCapture(struct call *call, cudaStream_t stream)
{
    return impl_cudaStreamBeginCapture(call, stream, cudaStreamCaptureModeGlobal);
}

/* ---- Words of memory. Each operation is a host callback. ---- */

typedef struct CUstreamMemOpWaitValueParams_st word_params;

static bool is_wide(const word_params *op)
{
    return op->operation >= CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

static bool is_wait(const word_params *op)
{
    return op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

static bool is_met(const void *data)
{
    const word_params *op = data;
    /* A narrow word is compared in the upper half, where its sign is. */
    unsigned shift = is_wide(op) ? 0 : 32;
    uint64_t found = is_wide(op) ? __atomic_load_n((uint64_t *)op->address, __ATOMIC_SEQ_CST)
                                 : __atomic_load_n((uint32_t *)op->address, __ATOMIC_SEQ_CST);
    uint64_t wanted = op->value64 << shift;
    found <<= shift;
    switch (op->flags) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(found - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return found == wanted;
    case CU_STREAM_WAIT_VALUE_AND:
        return found & wanted;
    default:
        return ~(found | wanted) >> shift;
    }
}

static void carry_out(void *stream, enum status fault, void *data)
{
    const word_params *op = data;
    bool writes = fault == ST_OK && !is_wait(op);
    if (writes && is_wide(op))
        __atomic_store_n((uint64_t *)op->address, op->value64, __ATOMIC_SEQ_CST);
    else if (writes)
        __atomic_store_n((uint32_t *)op->address, (uint32_t)op->value64, __ATOMIC_SEQ_CST);
    free(data);
}

static enum status check_word(const word_params *op)
{
    if (op->operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES)
        return report(ST_NOT_SUPPORTED, "flushing remote writes is not supported");
    if (!op->operation || op->operation > CU_STREAM_MEM_OP_WRITE_VALUE_64 ||
        op->flags > (is_wait(op) ? (unsigned)CU_STREAM_WAIT_VALUE_NOR
                                 : (unsigned)CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER))
        return refuse(ST_INVALID_VALUE, "there is no operation %d with flags %#x", op->operation,
                      op->flags);
    size_t size = is_wide(op) ? sizeof(uint64_t) : sizeof(uint32_t);
    const struct emu_allocation *memory = emu_memory_find(op->address);
    if (!memory || !emu_memory_holds(memory, op->address, size) || (uintptr_t)op->address % size ||
        (memory->read_only && !is_wait(op)))
        return refuse(ST_INVALID_VALUE, "%p is not a word of the device's memory", op->address);
    return ST_OK;
}

static enum status submit_word(const struct call *call, cudaStream_t handle,
                               const word_params *params)
{
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, handle, &stream));
    TRY(check_word(params));
    if (stream->capture)
        return report(ST_NOT_SUPPORTED, "%s is not supported in a capture", call->name);
    word_params *data = malloc(sizeof *data);
    if (!data)
        return ST_NO_MEMORY;
    *data = *params;
    struct emu_op op = {.kind = EMU_OP_HOST, .host = {.callback = carry_out, .data = data}};
    op.host.is_ready = is_wait(params) ? is_met : NULL;
    enum status status = emu_submit(stream, &op);
    if (status != ST_OK)
        free(data);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): carry_out frees it */
}

enum status impl_cuStreamBatchMemOp(struct call *call, cudaStream_t stream, unsigned count,
                                    const CUstreamBatchMemOpParams *batch, unsigned flags)
{
    REQUIRE(count && batch && !flags);
    for (unsigned i = 0; i < count; i++)
        if (batch[i].waitValue.operation != CU_STREAM_MEM_OP_BARRIER) /* each operation is one */
            TRY(submit_word(call, stream, &batch[i].waitValue));
    return ST_OK;
}

enum status impl_cuStreamWaitValue32(struct call *call, cudaStream_t stream, void *address,
                                     unsigned value, unsigned flags)
{
    word_params op = {CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags, NULL};
    return submit_word(call, stream, &op);
}

enum status impl_cuStreamWaitValue64(struct call *call, cudaStream_t stream, void *address,
                                     unsigned long long value, unsigned flags)
{
    word_params op = {CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags, NULL};
    return submit_word(call, stream, &op);
}

enum status impl_cuStreamWriteValue32(struct call *call, cudaStream_t stream, void *address,
                                      unsigned value, unsigned flags)
{
    word_params op = {CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags, NULL};
    return submit_word(call, stream, &op);
}

enum status impl_cuStreamWriteValue64(struct call *call, cudaStream_t stream, void *address,
                                      unsigned long long value, unsigned flags)
{
    word_params op = {CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags, NULL};
    return submit_word(call, stream, &op);
}
