/* What only the driver does with a stream: name its context, and write or await a word of memory.
 */
#include "runtime/driver/api.h"
#include "runtime/resolve.h"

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

/* ---- Words of memory ---- */

typedef struct CUstreamMemOpWaitValueParams_st word_params;

static enum status import_word(const word_params *given, struct emu_word *word)
{
    bool waits = given->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
                 given->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    if (given->operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES)
        return report(ST_NOT_SUPPORTED, "flushing remote writes is not supported");
    if (!given->operation || given->operation > CU_STREAM_MEM_OP_WRITE_VALUE_64 ||
        given->flags > (waits ? (unsigned)CU_STREAM_WAIT_VALUE_NOR
                              : (unsigned)CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER))
        return refuse(ST_INVALID_VALUE, "there is no operation %d with flags %#x", given->operation,
                      given->flags);
    bool is_wide = given->operation >= CU_STREAM_MEM_OP_WAIT_VALUE_64;
    *word = (struct emu_word){.action = waits ? (enum emu_word_action)given->flags : EMU_WRITE,
                              .size = is_wide ? sizeof(uint64_t) : sizeof(uint32_t),
                              .address = given->address,
                              .value = given->value64};
    return emu_word_check(word);
}

static enum status submit_word(const struct call *call, cudaStream_t handle,
                               const word_params *params)
{
    struct emu_op op = {.kind = EMU_OP_WORD};
    TRY(import_word(params, &op.word));
    return submit_to(call, handle, &op);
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
