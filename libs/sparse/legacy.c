#include "libs/sparse/legacy.h"

#include <string.h>

static bool obeys(int value, enum argument_rule rule)
{
    int least = rule == ANY_INTEGER ? INT32_MIN : rule == POSITIVE;
    int most = rule == ZERO_OR_ONE ? 1 : rule == AN_OPERATION ? OP_C : INT32_MAX;
    return value >= least && value <= most;
}

int legacy_read(struct legacy *in, const struct argument *arguments, va_list list)
{
    const char *name = in->name;
    DEMAND(in->handle, SPARSE_NOT_INITIALIZED);
    in->n = 1;
    in->a = in->b = in->c = (struct legacy_matrix){.count = -1, .height = 1};
    for (const struct argument *argument = arguments; argument->rule; argument++) {
        char *member = (char *)in + argument->offset;
        bool is_valid = true;
        if (argument->rule < ANY_POINTER) {
            int value = va_arg(list, int);
            memcpy(member, &value, sizeof value);
            is_valid = obeys(value, argument->rule);
        } else {
            const void *pointer = va_arg(list, const void *);
            memcpy(member, (const void *)&pointer, sizeof pointer);
            is_valid = pointer || argument->rule == ANY_POINTER;
            if (pointer && argument->rule == GENERAL_MATRIX)
                DEMAND(((const struct mat_descr *)pointer)->type == MATRIX_GENERAL,
                       SPARSE_MATRIX_TYPE_NOT_SUPPORTED);
        }
        if (!is_valid)
            return stand_in_refuse(SPARSE_INVALID_VALUE, name, argument->name);
    }
    return SPARSE_SUCCESS;
}

struct sparse legacy_matrix(const struct legacy *in, const struct legacy_matrix *matrix,
                            int64_t rows, int64_t columns)
{
    int64_t height = matrix->height, width = matrix->width ?: height;
    return (struct sparse){
        .format = height * width == 1 ? CSR : BSR,
        .rows = rows * height,
        .columns = columns * width,
        .count = matrix->count,
        .block_height = height,
        .block_width = width,
        .blocks_by_column = in->direction == BY_COLUMN,
        .major.data = matrix->offsets,
        .minor.data = matrix->indices,
        .values = matrix->values,
        .type = in->type,
        .descr = matrix->descr ? *matrix->descr : (struct mat_descr){.base = in->base},
    };
}

int legacy_dense(const struct legacy *in, int operation, void *data, int64_t rows, int step,
                 struct dense *x)
{
    const char *name = in->name;
    bool by_row = operation != OP_N;
    *x = (struct dense){data, in->type, rows, in->n, step, .by_row = by_row};
    REQUIRE(by_row ? rows <= 1 || step >= in->n : in->n <= 1 || step >= rows);
    return SPARSE_SUCCESS;
}

int legacy_submit(struct legacy *in, bool (*run)(struct sparse_call *call))
{
    in->call.run = run;
    in->call.compute = in->type;
    if (in->alpha)
        in->call.alpha = sparse_scalar(in->handle, in->alpha, in->type);
    if (in->beta)
        in->call.beta = sparse_scalar(in->handle, in->beta, in->type);
    return sparse_submit(in->handle, in->name, &in->call);
}

int legacy_answer_int(struct legacy *in)
{
    *(int *)in->size = TOKEN_BUFFER_SIZE;
    return SPARSE_SUCCESS;
}

int legacy_answer_size(struct legacy *in)
{
    return sparse_answer_size(in->name, SPARSE_SUCCESS, in->size);
}

bool legacy_give_total(const struct sparse_call *call, const struct pattern *pattern)
{
    return !call->result || sparse_give_result(call, R_32I, (double)pattern->count);
}

bool legacy_give_counts(const struct sparse_call *call, const struct pattern *pattern)
{
    int *counts = call->arrays[0];
    if (!lib_op_may_access(&call->op, "the count array", counts, pattern->rows, sizeof *counts,
                           WRITES))
        return false;
    for (int64_t i = 0; i < pattern->rows; i++)
        counts[i] = (int)(pattern->starts[i + 1] - pattern->starts[i]);
    return legacy_give_total(call, pattern);
}
