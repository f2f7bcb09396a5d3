/* Reads a call's arguments as its routine lists them. */
#include "libs/blas/compute.h"
#include "libs/blas/routine.h"

static void read_argument(struct blas_call *call, const struct argument *argument, int64_t word)
{
    int narrow = (int)word; /* the rest of an int's register or stack slot is undefined */
    int64_t integer = call->interface == SIZES_32 ? narrow : word;
    switch (argument->kind) {
    case ARGUMENT_CHOICE:
        call->choices[argument->slot] = narrow;
        break;
    case ARGUMENT_SIZE:
        call->sizes[argument->slot] = integer;
        break;
    case ARGUMENT_SCALAR:
        call->scalars[argument->slot].source = (void *)word;
        break;
    case ARGUMENT_SCALAR_TYPE:
        call->scalars[SCALAR_ALPHA].type = call->scalars[SCALAR_BETA].type = narrow;
        break;
    case ARGUMENT_OPERAND:
        call->operands[argument->slot].matrix.data = (char *)word;
        break;
    case ARGUMENT_OPERAND_TYPE:
        call->operands[argument->slot].matrix.type = narrow;
        break;
    case ARGUMENT_STEP:
        call->operands[argument->slot].matrix.step = integer;
        break;
    case ARGUMENT_STRIDE:
        call->operands[argument->slot].stride = word;
        break;
    case ARGUMENT_RESULT_TYPE:
        call->result_type = narrow;
        break;
    case ARGUMENT_EXECUTION_TYPE:
        call->execution_type = narrow;
        break;
    case ARGUMENT_COMPUTE_TYPE:
        /* Before CUDA 11 this argument was a cudaDataType, and cuBLAS still takes one. */
        call->execution_type = number_size(narrow) ? narrow : compute_accumulator(narrow);
        break;
    case ARGUMENT_ALGORITHM:
        call->algorithm = narrow;
        break;
    default:
        call->pointers[argument->slot] = (void *)word;
    }
}

void blas_read_arguments(struct blas_call *call, const struct blas_entry *entry,
                         const int64_t *words)
{
    struct blas_types types = entry->types;
    call->sizes[SIZE_ONE] = call->sizes[SIZE_BATCH] = 1;
    call->sizes[SIZE_M] = call->sizes[SIZE_N] = 1; /* so that 0 in either means no work */
    call->scalars[SCALAR_ALPHA].type = call->scalars[SCALAR_BETA].type = types.scalars;
    call->type = call->execution_type = call->result_type = types.scalars;
    FOREACH_ARGUMENT(argument, entry->routine)
    {
        if (argument->kind == ARGUMENT_OPERAND) {
            struct matrix *matrix = &call->operands[argument->slot].matrix;
            matrix->type = argument->access & WRITES ? types.outputs : types.inputs;
            matrix->step = 1;
        }
        read_argument(call, argument, *words++);
    }
}
