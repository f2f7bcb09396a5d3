/* cufftExecC2C and its kin. */
#include "libs/fft/plan.h"

struct fft_op {
    struct lib_op op;
    struct fft_plan *plan;
    struct fft_array input, output;
    bool is_inverse;
};

static bool run(const struct lib_op *op)
{
    const struct fft_op *fft = (const struct fft_op *)op;
    return fft_may_access(op, "the input", &fft->plan->shape, &fft->input, READS) &&
           fft_may_access(op, "the output", &fft->plan->shape, &fft->output, WRITES) &&
           fft_transform(fft->plan, &fft->input, &fft->output, fft->is_inverse);
}

static void release_plan(struct lib_op *op)
{
    fft_plan_release(((struct fft_op *)op)->plan);
}

/* In place and with no layout given, real rows are padded to the size of complex ones. */
static struct fft_side side_in_use(const struct fft_shape *shape, const struct fft_side *side,
                                   bool in_place)
{
    if (!in_place || !shape->is_basic || number_is_complex(side->type))
        return *side;
    return fft_dense_side(shape, side->type, 2 * fft_row_length(shape, C_32F));
}

/* The types are those that the function's name implies, or NO_TYPE. */
static int execute(const char *name, int number, enum number_type in, enum number_type out,
                   void *input, void *output, int direction)
{
    const struct fft_handle *handle = fft_handle_find(number);
    if (!handle || !handle->plan || handle->device_count)
        return stand_in_refuse(FFT_INVALID_PLAN, name, "no such plan for one device");
    const struct fft_shape *shape = &handle->plan->shape;
    if (in != NO_TYPE && (in != shape->in.type || out != shape->out.type))
        return stand_in_refuse(FFT_INVALID_VALUE, name, "the plan is for other types");
    if (fft_is_real(shape))
        direction = number_is_complex(shape->in.type) ? FFT_INVERSE : FFT_FORWARD;
    if (direction != FFT_FORWARD && direction != FFT_INVERSE)
        return stand_in_refuse(FFT_INVALID_VALUE, name, "unknown direction");
    size_t alignment = 2 * number_size(number_real_type(shape->in.type));
    if (!input || !output || ((uintptr_t)input | (uintptr_t)output) % alignment)
        return stand_in_refuse(FFT_INVALID_VALUE, name, "NULL, or not aligned as a complex number");
    struct fft_op op = {
        {.name = name, .run = run, .release = release_plan},
        handle->plan,
        {input, side_in_use(shape, &shape->in, input == output)},
        {output, side_in_use(shape, &shape->out, input == output)},
        direction == FFT_INVERSE,
    };
    if (!lib_op_choose_stream(&op.op, handle->stream))
        return FFT_EXEC_FAILED;
    op.plan->references++;
    return lib_op_submit_copy(&op.op, sizeof op) ? FFT_SUCCESS : FFT_EXEC_FAILED;
}

#define DIRECTED(name, type)                                                    \
    EXPORTED int name(int number, void *input, void *output, int direction)     \
    {                                                                           \
        return execute(__func__, number, type, type, input, output, direction); \
    }
#define REAL(name, in, out)                                          \
    EXPORTED int name(int number, void *input, void *output)         \
    {                                                                \
        return execute(__func__, number, in, out, input, output, 0); \
    }

DIRECTED(cufftExecC2C, C_32F)
DIRECTED(cufftExecZ2Z, C_64F)
DIRECTED(cufftXtExec, NO_TYPE)
REAL(cufftExecR2C, R_32F, C_32F)
REAL(cufftExecC2R, C_32F, R_32F)
REAL(cufftExecD2Z, R_64F, C_64F)
REAL(cufftExecZ2D, C_64F, R_64F)
