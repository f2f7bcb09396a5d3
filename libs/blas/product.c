/* Runs the routines that compute alpha (a product) + beta (the result). */
#include "libs/blas/long_sum.h"
#include "libs/blas/routine.h"

static const struct argument *result_of(const struct routine *routine)
{
    const struct argument *argument = routine->arguments;
    while (argument->kind != ARGUMENT_OPERAND || !(argument->access & WRITES))
        argument++;
    return argument;
}

enum matrix_part blas_result_part(const struct blas_call *call)
{
    if (!(call->routine->traits & (SYMMETRIC | HERMITIAN)))
        return WHOLE_MATRIX;
    return call->choices[CHOICE_UPLO] == FILL_LOWER ? LOWER_TRIANGLE : UPPER_TRIANGLE;
}

static enum size summed_size(const struct blas_call *call)
{
    if (call->routine->traits & SUMS_OVER_X)
        return blas_is_transposed(call, CHOICE_TRANSA) ? SIZE_M : SIZE_N;
    return SIZE_K;
}

/* Makes a factor start at the term `first` of `count` that are to be summed. */
static void skip_terms(struct blas_call *call, const struct argument *argument, int64_t first,
                       int64_t count)
{
    struct operand *factor = &call->operands[argument->slot];
    struct matrix *matrix = &factor->matrix;
    bool flipped = blas_is_transposed(call, argument->flipped_by);
    if (argument->is_vector)
        matrix->data =
            matrix_address(matrix, 0, factor->backwards ? matrix->columns - first - count : first);
    else if ((flipped ? argument->columns : argument->rows) == summed_size(call))
        matrix->data = matrix_address(matrix, first, 0);
    else
        matrix->data = matrix_address(matrix, 0, first);
}

static void sum_piece(const void *whole, int64_t first, int64_t count, const struct matrix *into)
{
    const struct blas_call *call = whole;
    if (count == call->sizes[summed_size(call)]) {
        blas_run_fortran(call);
        return;
    }
    struct blas_call piece = *call;
    piece.sizes[summed_size(call)] = count;
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_OPERAND && argument->access & WRITES)
            piece.operands[argument->slot].matrix = *into;
        else if (argument->kind == ARGUMENT_OPERAND)
            skip_terms(&piece, argument, first, count);
    }
    if (first)
        blas_set_scalar(&piece, SCALAR_BETA, 1);
    blas_run_fortran(&piece);
}

bool blas_run_product(const struct blas_call *given)
{
    struct blas_call call = *given;
    const struct matrix *result = &call.operands[result_of(call.routine)->slot].matrix;
    double complex beta = blas_scalar(&call, SCALAR_BETA);
    /* OpenBLAS takes a NaN for 0 here. */
    if (number_is_nan(beta)) {
        matrix_scale(result, blas_result_part(&call), beta);
        blas_set_scalar(&call, SCALAR_BETA, 1);
    }
    if (!(call.routine->traits & (SUMS_OVER_K | SUMS_OVER_X)) ||
        blas_scalar(&call, SCALAR_ALPHA) == 0)
        return blas_run_fortran(&call);
    struct long_sum sum = {sum_piece, &call, blas_result_part(&call),
                           .sums_in_lanes = summed_size(&call) == SIZE_M};
    return long_sum_compute(&sum, call.sizes[summed_size(&call)], result);
}
