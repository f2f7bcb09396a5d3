/* Plans and their work. Each member of a batch is gathered in double precision, transformed along
 * each axis, and scattered. An inverse transform is the forward one between two conjugations. */
#include "libs/fft/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LAST = MAX_RANK - 1 };
enum { LINES_AT_ONCE = 8 }; /* neighbours that are gathered together, to use whole cache lines */

struct fft_plan *fft_plan_create(const struct fft_shape *shape)
{
    struct fft_plan *plan = calloc(1, sizeof(*plan));
    if (!plan)
        return NULL;
    plan->references = 1;
    plan->shape = *shape;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        if (!line_plan_make(&plan->lines[axis], shape->sizes[axis])) {
            fft_plan_release(plan);
            return NULL;
        }
    }
    return plan;
}

void fft_plan_release(struct fft_plan *plan)
{
    if (!plan || --plan->references)
        return;
    for (int axis = 0; axis < MAX_RANK; axis++)
        line_plan_release(&plan->lines[axis]);
    free(plan);
}

static bool is_real(const struct fft_shape *shape)
{
    return shape->in.type != shape->out.type;
}

static int64_t spectrum_length(const struct fft_shape *shape)
{
    return is_real(shape) ? shape->sizes[LAST] / 2 + 1 : shape->sizes[LAST];
}

int64_t fft_row_length(const struct fft_shape *shape, const struct fft_side *side)
{
    return number_is_complex(side->type) ? spectrum_length(shape) : shape->sizes[LAST];
}

void fft_make_dense(const struct fft_shape *shape, struct fft_side *side, int64_t row)
{
    side->strides[2] = 1;
    side->strides[1] = row;
    side->strides[0] = row * shape->sizes[1];
    side->distance = side->strides[0] * shape->sizes[0];
}

struct work {
    const struct fft_op *op;
    int64_t member, rows, width;
    double complex *grid; /* rows of `width`, the spectrum's length */
    double complex *from, *to, *scratch;
};

static int64_t row_start(const struct work *work, const struct fft_side *side, int64_t row)
{
    int64_t height = work->op->plan->shape.sizes[1];
    return work->member * side->distance + row / height * side->strides[0] +
           row % height * side->strides[1];
}

static void read_row(const struct work *work, int64_t row, double complex *line)
{
    const struct fft_op *op = work->op;
    int64_t start = row_start(work, &op->in, row),
            count = fft_row_length(&op->plan->shape, &op->in);
    for (int64_t i = 0; i < count; i++) {
        double complex value =
            number_load(op->in.type, op->input, start + i * op->in.strides[LAST]);
        line[i] = op->is_inverse ? conj(value) : value;
    }
}

static void write_row(const struct work *work, int64_t row, const double complex *line)
{
    const struct fft_op *op = work->op;
    int64_t start = row_start(work, &op->out, row),
            count = fft_row_length(&op->plan->shape, &op->out);
    for (int64_t i = 0; i < count; i++)
        number_store(op->out.type, op->output, start + i * op->out.strides[LAST],
                     op->is_inverse ? conj(line[i]) : line[i]);
}

/* Along an axis other than the last, whose elements lie `stride` apart in the grid. */
static void transform_across(const struct work *work, const struct line_plan *line, int64_t stride)
{
    int64_t n = line->length;
    for (int64_t plane = 0; n > 1 && plane < work->rows * work->width; plane += n * stride) {
        for (int64_t first = 0; first < stride; first += LINES_AT_ONCE) {
            double complex *start = work->grid + plane + first;
            int64_t count = MIN(LINES_AT_ONCE, stride - first);
            for (int64_t i = 0; i < n; i++) {
                for (int64_t j = 0; j < count; j++)
                    work->from[j * n + i] = start[i * stride + j];
            }
            for (int64_t j = 0; j < count; j++)
                line_transform(line, work->from + j * n, work->to + j * n, work->scratch);
            for (int64_t i = 0; i < n; i++) {
                for (int64_t j = 0; j < count; j++)
                    start[i * stride + j] = work->to[j * n + i];
            }
        }
    }
}

/* The last axis is transformed on the real side, if there is one. */
static void transform_member(const struct work *work)
{
    const struct fft_plan *plan = work->op->plan;
    const struct line_plan *last = &plan->lines[LAST];
    bool ends_real = !number_is_complex(plan->shape.out.type);
    size_t row_size = work->width * sizeof(double complex);
    for (int64_t row = 0; row < work->rows; row++) {
        read_row(work, row, ends_real ? work->to : work->from);
        if (!ends_real)
            line_transform(last, work->from, work->to, work->scratch);
        memcpy(work->grid + row * work->width, work->to, row_size);
    }
    transform_across(work, &plan->lines[1], work->width);
    transform_across(work, &plan->lines[0], work->width * plan->shape.sizes[1]);
    for (int64_t row = 0; row < work->rows; row++) {
        const double complex *result = work->grid + row * work->width;
        if (ends_real) {
            memcpy(work->from, result, row_size);
            for (int64_t i = work->width; i < last->length; i++)
                work->from[i] = conj(result[last->length - i]);
            line_transform(last, work->from, work->to, work->scratch);
        }
        write_row(work, row, ends_real ? work->to : result);
    }
}

static bool transform_batch(const struct fft_op *op)
{
    struct work work = {.op = op};
    const struct fft_plan *plan = work.op->plan;
    const int64_t *sizes = plan->shape.sizes;
    work.rows = sizes[0] * sizes[1];
    work.width = spectrum_length(&plan->shape);
    int64_t lines = MAX(sizes[LAST], LINES_AT_ONCE * MAX(sizes[0], sizes[1])), padded = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        padded = MAX(padded, plan->lines[axis].padded);
    double complex *memory =
        reallocarray(NULL, work.rows * work.width + 2 * lines + 2 * padded, sizeof(*memory));
    if (!memory)
        return false;
    work.grid = memory;
    work.from = work.grid + work.rows * work.width;
    work.to = work.from + lines;
    work.scratch = work.to + lines;
    for (; work.member < plan->shape.batch; work.member++)
        transform_member(&work);
    free(memory);
    return true;
}

/* The bytes from the start of the batch to the end of its first `members`. */
static size_t span_of(const struct fft_shape *shape, const struct fft_side *side, int64_t members)
{
    int64_t last = (members - 1) * side->distance + (shape->sizes[0] - 1) * side->strides[0] +
                   (shape->sizes[1] - 1) * side->strides[1] +
                   (fft_row_length(shape, side) - 1) * side->strides[2];
    return (last + 1) * number_size(side->type);
}

/* Whether one member's output may lie on another's input. A member's own input is safe, since all
 * of it is gathered first. */
static bool overwrites_input(const struct fft_op *op)
{
    const struct fft_shape *shape = &op->plan->shape;
    if (shape->batch == 1 || op->input >= op->output + span_of(shape, &op->out, shape->batch) ||
        op->output >= op->input + span_of(shape, &op->in, shape->batch))
        return false;
    size_t distance = op->in.distance * number_size(op->in.type);
    return op->input != op->output || op->out.distance * number_size(op->out.type) != distance ||
           span_of(shape, &op->out, 1) > distance;
}

static bool may_access(const struct fft_op *op, const char *what, const char *data,
                       const struct fft_side *side, enum access access)
{
    const struct fft_shape *shape = &op->plan->shape;
    return lib_op_may_access(&op->op, what, data, span_of(shape, side, shape->batch), 1, access);
}

static bool run(const struct lib_op *given)
{
    struct fft_op op = *(const struct fft_op *)given;
    if (!may_access(&op, "the input", op.input, &op.in, READS) ||
        !may_access(&op, "the output", op.output, &op.out, WRITES))
        return false;
    if (!overwrites_input(&op))
        return transform_batch(&op);
    size_t size = span_of(&op.plan->shape, &op.in, op.plan->shape.batch);
    char *copy = malloc(size);
    if (!copy)
        return false;
    op.input = memcpy(copy, op.input, size);
    bool done = transform_batch(&op);
    free(copy);
    return done;
}

struct fft_op fft_op_make(const char *name, struct fft_plan *plan, void *input, void *output,
                          bool is_inverse)
{
    const struct fft_shape *shape = &plan->shape;
    struct fft_op op = {
        {.name = name, .run = run}, plan, shape->in, shape->out, input, output, is_inverse};
    if (input == output && shape->is_basic && is_real(shape))
        fft_make_dense(shape, number_is_complex(op.in.type) ? &op.out : &op.in,
                       2 * spectrum_length(shape));
    return op;
}
