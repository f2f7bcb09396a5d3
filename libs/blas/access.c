/* Whether the device can reach what a running call names. */
#include "libs/blas/routine.h"

bool blas_may_access_scalars(const struct blas_call *call)
{
    if (!call->scalars_on_device)
        return true;
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_SCALAR) {
            const struct scalar *scalar = &call->scalars[argument->slot];
            struct matrix values = {(char *)scalar->source, scalar->type, argument->length, 1, 1};
            if (!lib_op_may_access_matrix(&call->op, "a scalar", &values, READS))
                return false;
        } else if (argument->kind == ARGUMENT_RESULT) {
            enum number_type type =
                argument->is_real ? number_real_type(call->result_type) : call->result_type;
            if (argument->is_index)
                type = call->interface == SIZES_64 ? R_64F : R_32I; /* of the same size */
            struct matrix values = {call->pointers[argument->slot], type, argument->length, 1, 1};
            if (!lib_op_may_access_matrix(&call->op, "a result", &values, WRITES))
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

/* Names exactly what the routine uses, since the rest may be uninitialized or another stream's. */
static bool may_access_operand(const struct blas_call *call, const struct argument *operand,
                               const char *name, const struct matrix *matrix)
{
    enum access access = operand->access;
    if (access == UPDATES && !(call->routine->traits & LEVEL_1) && is_zero(call, SCALAR_BETA))
        access = WRITES;
    bool has_unit_diagonal = has_choice(call, CHOICE_DIAG) && call->choices[CHOICE_DIAG];
    if (operand->rows == SIZE_BAND || operand->rows == SIZE_K_BAND ||
        (operand->rows == SIZE_PACKED && has_unit_diagonal))
        access |= IN_PART;
    enum matrix_part part = WHOLE_MATRIX;
    if (!operand->is_vector && operand->rows == operand->columns && has_choice(call, CHOICE_UPLO))
        part = call->choices[CHOICE_UPLO] == FILL_LOWER ? LOWER_TRIANGLE : UPPER_TRIANGLE;
    return lib_op_may_access_part(&call->op, name, matrix, part, !has_unit_diagonal, access);
}

bool blas_find_member(const struct blas_call *batch, const struct argument *argument,
                      struct matrix *member)
{
    static const char *const names[OPERAND_COUNT] = {"A", "B", "C", "x", "y"};
    const struct operand *operand = &batch->operands[argument->slot];
    *member = operand->matrix;
    if (!matrix_span(member) || is_cancelled(batch, argument)) {
        member->data = NULL;
        return true;
    }
    if (batch->routine->traits & LISTS) {
        char *const *entry = (char *const *)member->data + batch->member;
        if (!lib_op_may_access(&batch->op, "an array of pointers", entry, 1, sizeof(*entry), READS))
            return false;
        member->data = *entry;
    } else {
        member->data += (size_t)batch->member * operand->stride * number_size(member->type);
    }
    return may_access_operand(batch, argument, names[argument->slot], member);
}
