#include "libs/common/lib_op.h"

#include "base/debug.h"
#include "base/x86/float.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Of the operation or piece that this thread is running. */
static _Thread_local struct progress {
    enum lib_op_fault fault;
    size_t named_bytes;
} running;

bool lib_op_fail(enum lib_op_fault fault)
{
    running.fault = running.fault ?: fault;
    return false;
}

bool lib_op_fail_out_of_bounds(const struct lib_op *op, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hw_message("%s: %s", op->name, message);
    hostwarp_private_report("out-of-bounds", message);
    return lib_op_fail(FAULT_ILLEGAL_ADDRESS);
}

/* ---- Operands ---- */

static bool name_operand(const struct lib_op *op, struct library_operand operand)
{
    operand.access |= op->on_host ? LIBRARY_ON_HOST : 0;
    running.named_bytes += operand.width * operand.count;
    int fault = hostwarp_private_access(op->name, &operand);
    return !fault || lib_op_fail((enum lib_op_fault)fault);
}

static size_t bytes_of(size_t count, size_t element_size)
{
    size_t size = 0;
    return __builtin_mul_overflow(count, element_size, &size) ? SIZE_MAX : size;
}

bool lib_op_may_access(const struct lib_op *op, const char *what, const void *address, size_t count,
                       size_t element_size, enum access access)
{
    size_t size = bytes_of(count, element_size);
    return name_operand(op, (struct library_operand){what, address, size, 1, size, element_size,
                                                     element_size, access});
}

bool lib_op_may_access_matrix(const struct lib_op *op, const char *what,
                              const struct matrix *matrix, enum access access)
{
    if (!matrix_span(matrix))
        return true;
    size_t element = number_size(matrix->type);
    return name_operand(
        op, (struct library_operand){what, matrix->data, bytes_of(matrix->rows, element),
                                     matrix->columns, bytes_of(matrix->step, element), element,
                                     number_size(number_real_type(matrix->type)), access});
}

bool lib_op_may_access_part(const struct lib_op *op, const char *what, const struct matrix *matrix,
                            enum matrix_part part, bool has_diagonal, enum access access)
{
    if (part == WHOLE_MATRIX || !hostwarp_private_is_checked())
        return lib_op_may_access_matrix(op, what, matrix, access);
    bool allowed = lib_op_may_access_matrix(op, what, matrix, EXISTS);
    for (int64_t j = 0; allowed && j < matrix->columns; j++) {
        struct row_range rows = matrix_part_rows(matrix, part, j);
        rows.first += !has_diagonal && part == LOWER_TRIANGLE;
        rows.end = MIN(rows.end - (!has_diagonal && part == UPPER_TRIANGLE), matrix->rows);
        struct matrix column = {matrix_address(matrix, rows.first, j), matrix->type,
                                rows.end - rows.first, 1, matrix->step};
        allowed = column.rows <= 0 || lib_op_may_access_matrix(op, what, &column, access);
    }
    return allowed;
}

/* ---- Threads ---- */

struct sharing {
    bool (*piece)(const void *data, size_t index);
    const void *data;
    atomic_bool failed;
    _Atomic enum lib_op_fault fault;
};

static void run_piece(void *data, size_t index)
{
    struct sharing *sharing = data;
    if (sharing->failed)
        return;
    struct progress outer = running;
    running = (struct progress){0};
    /* The program's rounding and flushing modes are not the device's. */
    uint32_t modes = float_control();
    float_set_control(FLOAT_CONTROL_ROUNDING(0));
    if (!sharing->piece(sharing->data, index) || running.fault)
        sharing->failed = true;
    float_set_control(modes);
    if (running.fault)
        sharing->fault = running.fault;
    running = outer;
}

bool lib_op_share(size_t count, bool (*piece)(const void *data, size_t index), const void *data)
{
    struct sharing sharing = {.piece = piece, .data = data};
    hostwarp_private_share(count, run_piece, &sharing);
    return !sharing.failed || lib_op_fail(sharing.fault);
}

void lib_op_take_workers(void)
{
    enum { LEAST_FOR_THREADS = 32 << 10 }; /* OpenBLAS keeps less than this on one thread */
    if (running.named_bytes >= LEAST_FOR_THREADS)
        hostwarp_private_take_workers();
}

/* ---- Running ---- */

static bool run_whole(const void *op, size_t index)
{
    (void)index;
    return ((const struct lib_op *)op)->run(op);
}

static enum lib_op_fault run_for_fault(const struct lib_op *op)
{
    struct sharing whole = {.piece = run_whole, .data = op};
    run_piece(&whole, 0);
    if (!whole.failed || whole.fault)
        return whole.fault;
    hw_message("%s ran out of host memory", op->name);
    return FAULT_OUT_OF_MEMORY;
}

bool lib_op_run(const struct lib_op *op)
{
    return run_for_fault(op) == FAULT_NONE;
}

static bool run_in_turn(const struct lib_op *op, bool is_sticky)
{
    enum lib_op_fault fault = FAULT_NONE;
    bool began = hostwarp_private_begin(op->stream, op->name) == cudaSuccess;
    if (began) {
        fault = run_for_fault(op);
        hostwarp_private_end(is_sticky ? (int)fault : 0);
    }
    /* The host now knows how far the stream is, and of any fault in it. */
    return cudaStreamSynchronize(op->stream) == cudaSuccess && began && !fault;
}

bool lib_op_run_in_turn(const struct lib_op *op)
{
    return run_in_turn(op, true);
}

bool lib_op_try_in_turn(const struct lib_op *op)
{
    return run_in_turn(op, false);
}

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

struct queued {
    struct library_call call;
    _Alignas(max_align_t) struct lib_op op[]; /* and the rest of the description */
};

static int run_queued(const struct library_call *call)
{
    return (int)run_for_fault(((const struct queued *)call)->op);
}

static void destroy_queued(struct library_call *call)
{
    struct lib_op *op = ((struct queued *)call)->op;
    if (op->release)
        op->release(op);
    free(call);
}

bool lib_op_submit_copy(struct lib_op *original, size_t size)
{
    struct queued *queued = malloc(sizeof *queued + size);
    if (!queued) {
        if (original->release)
            original->release(original);
        return false;
    }
    queued->call =
        (struct library_call){original->name, run_queued, destroy_queued, .waits = original->waits};
    memcpy(queued->op, original, size);
    return hostwarp_private_submit(original->stream, &queued->call) == cudaSuccess;
}
