/* Whether the device can reach what a running call names. */
#include "libs/blas/routine.h"

#include <sys/param.h>

bool blas_may_access_scalars(const struct blas_call *call)
{
    if (!call->scalars_on_device)
        return true;
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_SCALAR) {
            const struct scalar *scalar = &call->scalars[argument->slot];
            struct matrix values = {(char *)scalar->source, scalar->type, argument->length, 1, 1};
            if (!lib_op_may_access_matrix(&call->op, "a scalar", &values, READS | argument->access))
                return false;
        } else if (argument->kind == ARGUMENT_RESULT) {
            enum number_type type =
                argument->is_real ? number_real_type(call->result_type) : call->result_type;
            if (argument->is_index)
                type = call->interface == SIZES_64 ? R_64F : R_32I; /* of the same size */
            struct matrix values = {call->pointers[argument->slot], type, argument->length, 1, 1};
            if (!lib_op_may_access_matrix(&call->op, "a result", &values, argument->access))
                return false;
        }
    }
    return true;
}

static bool is_zero(const struct blas_call *call, enum scalar_slot slot)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_SCALAR && argument->slot == slot)
            return blas_scalar(call, slot) == 0;
    }
    return false;
}

/* A factor that a scalar of 0 cancels is not read, and need not exist. */
static bool is_cancelled(const struct blas_call *call, const struct argument *operand)
{
    unsigned traits = call->routine->traits;
    if (operand->access != READS || traits & READS_DESPITE_ZERO)
        return false;
    return is_zero(call, traits & BETA_SCALES_B && operand->slot == B ? SCALAR_BETA : SCALAR_ALPHA);
}

static bool has_choice(const struct blas_call *call, enum choice choice)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_CHOICE && argument->slot == choice)
            return true;
    }
    return false;
}

/* The rows of a column that a banded or packed matrix uses, as they lie in memory. */
static struct row_range stored_rows(const struct blas_call *call, enum size shape, int64_t column)
{
    const int64_t *sizes = call->sizes;
    int64_t n = sizes[SIZE_N], k = sizes[SIZE_K], above = sizes[SIZE_KU];
    bool is_lower = call->choices[CHOICE_UPLO] == FILL_LOWER, is_unit = call->choices[CHOICE_DIAG];
    if (shape == SIZE_BAND)
        return (struct row_range){MAX(above - column, 0),
                                  MIN(sizes[SIZE_BAND], above + sizes[SIZE_M] - column)};
    struct row_range rows = {is_lower ? 0 : MAX(k - column, 0),
                             is_lower ? MIN(k + 1, n - column) : k + 1};
    if (shape == SIZE_PACKED) {
        rows.first = is_lower ? column * n - column * (column - 1) / 2 : column * (column + 1) / 2;
        rows.end = rows.first + (is_lower ? n - column : column + 1);
    }
    return (struct row_range){rows.first + (is_unit && is_lower),
                              rows.end - (is_unit && !is_lower)};
}

static bool may_access_columns(const struct blas_call *call, enum size shape, const char *name,
                               const struct matrix *matrix, enum access access)
{
    bool allowed = true;
    for (int64_t j = 0; allowed && j < call->sizes[SIZE_N]; j++) {
        struct row_range rows = stored_rows(call, shape, j);
        struct matrix column = {matrix_address(matrix, rows.first, shape == SIZE_PACKED ? 0 : j),
                                matrix->type, rows.end - rows.first, 1, 1};
        allowed = lib_op_may_access_matrix(&call->op, name, &column, access);
    }
    return allowed;
}

/* Names exactly what the routine uses, since the rest may be uninitialized or another stream's. */
static bool may_access_operand(const struct blas_call *call, const struct argument *operand,
                               const struct matrix *matrix)
{
    static const char *const names[OPERAND_COUNT] = {"A", "B", "C", "x", "y"};
    const char *name = names[operand->slot];
    enum access access = operand->access;
    if (access == UPDATES && !(call->routine->traits & LEVEL_1) && is_zero(call, SCALAR_BETA))
        access = WRITES;
    enum size shape = operand->rows;
    if ((shape == SIZE_BAND || shape == SIZE_K_BAND || shape == SIZE_PACKED) &&
        hostwarp_private_is_checked())
        return lib_op_may_access_matrix(&call->op, name, matrix, EXISTS) &&
               may_access_columns(call, shape, name, matrix, access);
    enum matrix_part part = WHOLE_MATRIX;
    if (!operand->is_vector && operand->rows == operand->columns && has_choice(call, CHOICE_UPLO))
        part = call->choices[CHOICE_UPLO] == FILL_LOWER ? LOWER_TRIANGLE : UPPER_TRIANGLE;
    return lib_op_may_access_part(&call->op, name, matrix, part, !call->choices[CHOICE_DIAG],
                                  access);
}

static bool is_used(const struct blas_call *call, const struct argument *operand)
{
    return matrix_span(&call->operands[operand->slot].matrix) && !is_cancelled(call, operand);
}

struct matrix blas_find_member(const struct blas_call *batch, const struct argument *argument,
                               int64_t member)
{
    const struct operand *operand = &batch->operands[argument->slot];
    struct matrix found = operand->matrix;
    if (!is_used(batch, argument))
        found.data = NULL;
    else if (batch->routine->traits & LISTS)
        found.data = ((char *const *)found.data)[member];
    else
        found.data += (size_t)member * operand->stride * number_size(found.type);
    return found;
}

static bool may_access_members(const struct blas_call *batch, const struct argument *argument)
{
    const struct operand *operand = &batch->operands[argument->slot];
    int64_t count = batch->sizes[SIZE_BATCH];
    if (batch->routine->traits & LISTS) {
        if (!lib_op_may_access(&batch->op, "an array of pointers", operand->matrix.data, count,
                               sizeof(char *), READS))
            return false;
    } else if (!operand->stride) {
        count = 1;
    }
    for (int64_t i = 0; i < count; i++) {
        struct matrix member = blas_find_member(batch, argument, i);
        if (!may_access_operand(batch, argument, &member))
            return false;
    }
    return true;
}

bool blas_may_access_operands(const struct blas_call *call)
{
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_OPERAND && is_used(call, argument) &&
            !may_access_members(call, argument))
            return false;
    }
    return true;
}
