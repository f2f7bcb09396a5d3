/* Takes a call from its entry point to its stream, and runs it there. */
#include "libs/blas/routine.h"

#include <stdlib.h>

const char *const blas_choice_letters[CHOICE_COUNT] = {
    [CHOICE_TRANSA] = "NTCR", [CHOICE_TRANSB] = "NTC", [CHOICE_UPLO] = "LU",
    [CHOICE_DIAG] = "NU",     [CHOICE_SIDE] = "LR",
};

bool blas_run_fortran(const struct blas_call *call)
{
    struct fortran_arguments arguments = {0};
    int integers[FORTRAN_ARGUMENT_COUNT], *integer = integers;
    const void **next = arguments.items;
    FOREACH_ARGUMENT(argument, call->routine)
    {
        unsigned slot = argument->slot;
        if (argument->kind == ARGUMENT_CHOICE) {
            *next++ = &blas_choice_letters[slot][call->choices[slot]];
        } else if (argument->kind == ARGUMENT_SIZE && slot != SIZE_BATCH) {
            *integer = (int)call->sizes[slot];
            *next++ = integer++;
        } else if (argument->kind == ARGUMENT_SCALAR) {
            *next++ = call->scalars[slot].values;
        } else if (argument->kind == ARGUMENT_OPERAND) {
            *next++ = call->operands[slot].matrix.data;
        } else if (argument->kind == ARGUMENT_STEP) {
            const struct operand *operand = &call->operands[slot];
            *integer = (int)(operand->backwards ? -operand->matrix.step : operand->matrix.step);
            *next++ = integer++;
        } else if (argument->kind == ARGUMENT_RESULT) {
            *next++ = call->pointers[slot];
        }
    }
    *next = integer; /* for the status of a LAPACK routine */
    openblas_call(call->function, &arguments);
    return true;
}

static void load_scalars(struct blas_call *call)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind != ARGUMENT_SCALAR || !call->scalars[argument->slot].source)
            continue;
        struct scalar *scalar = &call->scalars[argument->slot];
        enum number_type type = argument->is_real ? number_real_type(call->type) : call->type;
        for (int i = 0; i < argument->length; i++)
            number_store(type, scalar->values, i, number_load(scalar->type, scalar->source, i));
        scalar->type = type;
        scalar->source = NULL;
    }
}

/* An operand of another type than the working one is converted, and converted back if written.
 * Above level 1 the same goes for an increment of 0, which OpenBLAS refuses. */
static struct matrix prepare_operand(const struct blas_call *call, const struct matrix *given)
{
    if (given->step || call->routine->traits & LEVEL_1)
        return matrix_as_type(given, call->type);
    struct matrix dense = matrix_allocate(call->type, given->rows, given->columns);
    if (dense.data)
        matrix_copy(&dense, given);
    return dense;
}

static bool run_member(const void *batch, int64_t member)
{
    struct blas_call call = *(const struct blas_call *)batch;
    struct matrix given[OPERAND_COUNT] = {0};
    call.member = member;
    FOREACH_ARGUMENT(argument, call.routine)
    {
        if (argument->kind == ARGUMENT_OPERAND)
            given[argument->slot] = blas_find_member(batch, argument, member);
    }
    bool done = true;
    for (int slot = 0; slot < OPERAND_COUNT; slot++) {
        struct matrix *matrix = &call.operands[slot].matrix;
        *matrix = given[slot];
        if (matrix->data) {
            *matrix = prepare_operand(&call, matrix);
            done &= matrix->data != NULL;
        } else {
            matrix->step = matrix->step ?: 1;
        }
    }
    done = done && call.routine->run(&call);
    FOREACH_ARGUMENT(argument, call.routine)
    {
        if (argument->kind != ARGUMENT_OPERAND)
            continue;
        const struct matrix *matrix = &call.operands[argument->slot].matrix;
        if (matrix->data == given[argument->slot].data)
            continue;
        if (done && argument->access & WRITES)
            matrix_copy(&given[argument->slot], matrix);
        free(matrix->data);
    }
    return done;
}

static bool run_batch(const struct lib_op *op)
{
    struct blas_call call = *(const struct blas_call *)op;
    if (!blas_may_access_scalars(&call))
        return false;
    load_scalars(&call);
    /* With alpha 0 the factors must not be read, but OpenBLAS multiplies small ones anyway. */
    if (call.routine->traits & SUMS_OVER_K && blas_scalar(&call, SCALAR_ALPHA) == 0)
        call.sizes[SIZE_K] = 0;
    size_t elements = 0;
    for (int slot = 0; slot < OPERAND_COUNT; slot++)
        elements += call.operands[slot].matrix.rows * call.operands[slot].matrix.columns;
    return blas_may_access_operands(&call) &&
           openblas_run_batch(call.sizes[SIZE_BATCH], elements, run_member, &call);
}

/* cuBLAS learns of a fault when it copies the result to the host. */
static int run_for_host(const struct blas_call *call)
{
    if (lib_op_run_in_turn(&call->op))
        return BLAS_SUCCESS;
    return call->op.graph ? BLAS_EXECUTION_FAILED : BLAS_MAPPING_ERROR;
}

static int dispatch(struct blas_call *call)
{
    if (call->interface == XT)
        return cudaDeviceSynchronize() == cudaSuccess && lib_op_try_in_turn(&call->op)
                   ? BLAS_SUCCESS
                   : BLAS_EXECUTION_FAILED;
    if (call->pointers[POINTER_RESULT] && !call->scalars_on_device)
        return run_for_host(call);
    return lib_op_submit_copy(&call->op, sizeof(*call)) ? BLAS_SUCCESS : BLAS_EXECUTION_FAILED;
}

int blas_enter_words(const struct blas_entry *entry, const struct blas_handle *handle,
                     const int64_t *words)
{
    if (!handle)
        return stand_in_refuse(BLAS_NOT_INITIALIZED, entry->name, "the handle is NULL");
    struct blas_call call = {
        .op = {.name = entry->name, .run = run_batch, .on_host = entry->interface == XT},
        .routine = entry->routine,
        .interface = entry->interface,
        .scalars_on_device = handle->pointer_mode == POINTER_MODE_DEVICE,
    };
    blas_read_arguments(&call, entry, words);
    if (!lib_op_choose_stream(&call.op, handle->stream))
        return BLAS_EXECUTION_FAILED;
    int status = blas_check(&call);
    if (status)
        return status;
    if (!call.pointers[POINTER_RESULT] &&
        !(call.sizes[SIZE_M] && call.sizes[SIZE_N] && call.sizes[SIZE_BATCH]))
        return BLAS_SUCCESS;
    if (call.routine->fortran->pattern &&
        !(call.function = openblas_find(call.routine->fortran, call.type)))
        return stand_in_report(BLAS_NOT_SUPPORTED, "%s is not supported without it", entry->name);
    if (!call.scalars_on_device)
        load_scalars(&call);
    return dispatch(&call);
}

int blas_enter(const struct blas_entry *entry, const struct blas_handle *handle, va_list list)
{
    int64_t words[MOST_ARGUMENTS] = {0};
    for (int i = 0; entry->routine->arguments[i].kind; i++)
        words[i] = va_arg(list, int64_t);
    return blas_enter_words(entry, handle, words);
}
