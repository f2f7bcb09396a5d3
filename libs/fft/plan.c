/* Plans, and the layouts of their two sides. */
#include "libs/fft/plan.h"

#include <stdlib.h>

bool fft_is_real(const struct fft_shape *shape)
{
    return shape->in.type != shape->out.type;
}

int64_t fft_row_length(const struct fft_shape *shape, enum number_type type)
{
    int64_t length = shape->sizes[LAST_AXIS];
    return fft_is_real(shape) && number_is_complex(type) ? length / 2 + 1 : length;
}

struct fft_side fft_dense_side(const struct fft_shape *shape, enum number_type type, int64_t row)
{
    int64_t plane = row * shape->sizes[1];
    return (struct fft_side){type, {plane, row, 1}, plane * shape->sizes[0]};
}

/* This runs as a piece so that the program's rounding mode does not reach the tables. */
static bool make_lines(const void *data, size_t axis)
{
    struct fft_plan *plan = (struct fft_plan *)data;
    const struct fft_shape *shape = &plan->shape;
    int64_t elements = shape->batch * shape->sizes[0] * shape->sizes[1] *
                       (axis == LAST_AXIS ? shape->sizes[LAST_AXIS] : fft_row_length(shape, C_32F));
    return line_plan_make(&plan->lines[axis], number_real_type(number_working_type(shape->in.type)),
                          axis == LAST_AXIS && fft_is_real(shape), shape->sizes[axis],
                          elements / shape->sizes[axis]);
}

struct fft_plan *fft_plan_create(const struct fft_shape *shape)
{
    struct fft_plan *plan = calloc(1, sizeof(*plan));
    if (!plan)
        return NULL;
    plan->references = 1;
    plan->shape = *shape;
    if (lib_op_share(MAX_RANK, make_lines, plan))
        return plan;
    fft_plan_release(plan);
    return NULL;
}

void fft_plan_release(struct fft_plan *plan)
{
    if (!plan || --plan->references)
        return;
    for (int axis = 0; axis < MAX_RANK; axis++)
        line_plan_release(&plan->lines[axis]);
    free(plan);
}
