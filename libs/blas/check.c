/* The checks that a routine's list of arguments implies. They are at least as strict as OpenBLAS's,
 * which would print to standard output. */
#include "libs/blas/compute.h"
#include "libs/blas/routine.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

static int invalid(const struct blas_call *call, const char *reason)
{
    return stand_in_refuse(BLAS_INVALID_VALUE, call->op.name, reason);
}

static int bad_types(const struct blas_call *call)
{
    return stand_in_refuse(BLAS_NOT_SUPPORTED, call->op.name, "these types do not go together");
}

static bool lies_in_words(const struct operand *bytes)
{
    return ((uintptr_t)bytes->matrix.data | bytes->matrix.step) % 4 == 0;
}

static int settle_product_types(struct blas_call *call)
{
    const struct operand *operands = call->operands;
    enum number_type accumulator = call->execution_type, a = operands[A].matrix.type;
    enum number_type b =
        call->routine->traits & (HERMITIAN | SYMMETRIC) ? a : operands[B].matrix.type;
    if (accumulator == NO_TYPE)
        return bad_types(call);
    enum number_type scale =
        compute_scale_type(number_real_type(accumulator), a, b, operands[C].matrix.type);
    if (scale == NO_TYPE || (call->type != NO_TYPE && call->type != scale))
        return bad_types(call);
    int algorithm = call->algorithm;
    if (algorithm < -1 || (algorithm > 23 && algorithm < 99) ||
        (algorithm > 115 && algorithm != 999))
        return invalid(call, "unknown algorithm");
    if (accumulator == R_32I && !(lies_in_words(&operands[A]) && lies_in_words(&operands[B])))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, call->op.name,
                               "int8 factors and their steps must be aligned to 4 bytes");
    call->scalars[SCALAR_ALPHA].type = call->scalars[SCALAR_BETA].type = scale;
    call->type = number_working_type(scale);
    return BLAS_SUCCESS;
}

static bool is_floating(enum number_type type)
{
    return number_size(type) >= 2 && type != C_8I && type != R_32I;
}

static bool result_fits(const struct blas_call *call, enum number_type x)
{
    unsigned traits = call->routine->traits;
    return call->result_type == (traits & REAL_RESULT ? number_real_type(x) : x) ||
           (traits & WIDER_RESULT && call->result_type == number_real_type(call->type));
}

/* The Ex forms of level 1: vectors have one type, and every other type has its precision. */
static int settle_vector_types(struct blas_call *call)
{
    enum number_type x = call->operands[X].matrix.type;
    if (!is_floating(x))
        return bad_types(call);
    call->type = number_working_type(x);
    enum number_type real = number_real_type(call->type);
    FOREACH_ARGUMENT(argument, call->routine)
    {
        enum number_type scalar = call->scalars[SCALAR_ALPHA].type;
        bool fits = true;
        if (argument->kind == ARGUMENT_OPERAND_TYPE)
            fits = call->operands[argument->slot].matrix.type == x;
        else if (argument->kind == ARGUMENT_EXECUTION_TYPE)
            fits = call->execution_type == call->type || call->execution_type == real;
        else if (argument->kind == ARGUMENT_SCALAR_TYPE)
            fits = scalar == call->type || scalar == real || scalar == x;
        else if (argument->kind == ARGUMENT_RESULT_TYPE)
            fits = result_fits(call, x);
        if (!fits)
            return bad_types(call);
    }
    return BLAS_SUCCESS;
}

static int settle_types(struct blas_call *call)
{
    if (call->routine->traits & PRODUCT)
        return settle_product_types(call);
    if (call->type == NO_TYPE)
        return settle_vector_types(call);
    call->type = number_working_type(call->type);
    return BLAS_SUCCESS;
}

static bool is_valid_choice(const struct blas_call *call, enum choice choice)
{
    unsigned value = call->choices[choice], traits = call->routine->traits;
    if (choice != CHOICE_TRANSA && choice != CHOICE_TRANSB)
        return value <= 1;
    return value <= (traits & SUMS_OVER_X ? OP_CONJUGATE : OP_C);
}

/* A symmetric or Hermitian product has only one way to transpose, and takes either name for it. */
static void settle_operation(struct blas_call *call)
{
    unsigned traits = call->routine->traits;
    if (traits & (HERMITIAN | SYMMETRIC) && call->choices[CHOICE_TRANSA] != OP_N)
        call->choices[CHOICE_TRANSA] = traits & HERMITIAN ? OP_C : OP_T;
}

static void derive_sizes(struct blas_call *call)
{
    int64_t *sizes = call->sizes;
    sizes[SIZE_BAND] = sizes[SIZE_KL] + sizes[SIZE_KU] + 1;
    sizes[SIZE_K_BAND] = sizes[SIZE_K] + 1;
    sizes[SIZE_PACKED] = sizes[SIZE_N] * (sizes[SIZE_N] + 1) / 2;
    sizes[SIZE_SIDED] = sizes[call->choices[CHOICE_SIDE] == SIDE_LEFT ? SIZE_M : SIZE_N];
    sizes[SIZE_LEAST] = MIN(sizes[SIZE_M], sizes[SIZE_N]);
}

static int too_large(const struct blas_call *call)
{
    return stand_in_report(BLAS_NOT_SUPPORTED, "%s: sizes and steps above %d are not supported",
                           call->op.name, INT_MAX);
}

static int check_plain_argument(struct blas_call *call, const struct argument *argument)
{
    if (argument->kind == ARGUMENT_CHOICE && !is_valid_choice(call, argument->slot))
        return invalid(call, "unknown operation, fill mode, diagonal type or side");
    if (argument->kind != ARGUMENT_SIZE)
        return BLAS_SUCCESS;
    int64_t *size = &call->sizes[argument->slot];
    if (*size < 0 && !(call->routine->traits & LEVEL_1))
        return invalid(call, "a size is negative");
    *size = MAX(*size, 0);
    return *size > INT_MAX ? too_large(call) : BLAS_SUCCESS;
}

static int shape_operand(struct blas_call *call, const struct argument *argument)
{
    struct operand *operand = &call->operands[argument->slot];
    struct matrix *matrix = &operand->matrix;
    unsigned traits = call->routine->traits;
    bool flipped = blas_is_transposed(call, argument->flipped_by);
    matrix->rows = call->sizes[flipped ? argument->columns : argument->rows];
    matrix->columns = call->sizes[flipped ? argument->rows : argument->columns];
    if (matrix->step > INT_MAX || matrix->step < -INT_MAX)
        return too_large(call);
    if (!argument->is_vector)
        return matrix->step < MAX(matrix->rows, 1)
                   ? invalid(call, "a leading dimension is too small")
                   : BLAS_SUCCESS;
    if (matrix->step == 0 && !(traits & (LEVEL_1 | ANY_INCREMENT)))
        return invalid(call, "an increment is 0");
    if (matrix->step <= 0 && traits & FORWARDS)
        call->sizes[SIZE_N] = matrix->rows = 0;
    operand->backwards = matrix->step < 0;
    *matrix = (struct matrix){matrix->data, matrix->type, 1, matrix->rows, labs(matrix->step)};
    return BLAS_SUCCESS;
}

static int check_listed(struct blas_call *call)
{
    int status = settle_types(call);
    FOREACH_ARGUMENT(argument, call->routine)
    status = status ?: check_plain_argument(call, argument);
    if (status)
        return status;
    settle_operation(call);
    derive_sizes(call);
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_OPERAND)
            status = status ?: shape_operand(call, argument);
    }
    return status;
}

int blas_check(struct blas_call *call)
{
    int status = check_listed(call);
    if (call->routine->check)
        status = call->routine->check(call, status);
    if (status)
        return status;
    bool has_work = call->sizes[SIZE_M] && call->sizes[SIZE_N] && call->sizes[SIZE_BATCH];
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_RESULT && !call->pointers[argument->slot])
            return invalid(call, "the result is NULL");
        if (argument->kind != ARGUMENT_SCALAR)
            continue;
        struct scalar *scalar = &call->scalars[argument->slot];
        if (has_work && !scalar->source)
            return invalid(call, "a scalar is NULL");
        if (argument->is_real)
            scalar->type = number_real_type(scalar->type);
    }
    if (call->routine->traits & REAL_RESULT)
        call->result_type = number_real_type(call->result_type);
    return BLAS_SUCCESS;
}
