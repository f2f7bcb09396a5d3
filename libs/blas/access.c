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

/* A factor that a scalar of 0 cancels is not read, and need not exist. */
static bool is_cancelled(const struct blas_call *call, const struct argument *operand)
{
    unsigned traits = call->routine->traits;
    if (operand->access != READS || traits & READS_DESPITE_ZERO)
        return false;
    enum scalar_slot slot =
        traits & BETA_SCALES_B && operand->slot == B ? SCALAR_BETA : SCALAR_ALPHA;
    FOREACH_ARGUMENT(argument, call->routine)
    {
        if (argument->kind == ARGUMENT_SCALAR && argument->slot == slot)
            return blas_scalar(call, slot) == 0;
    }
    return false;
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
    return lib_op_may_access_matrix(&batch->op, names[argument->slot], member, argument->access);
}
