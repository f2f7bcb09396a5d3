/* A transform is a pass along each axis, and the last axis is the one on the real side. The passes
 * work in the output. Where they cannot, a dense copy takes the place of a side. */
#include "libs/fft/plan.h"

#include <stdlib.h>
#include <sys/param.h>

static struct lines lines_along(const struct fft_array *array, int axis, bool is_inverse)
{
    const struct fft_side *side = &array->side;
    int64_t parts = number_is_complex(side->type) ? 2 : 1;
    struct lines lines = {array->data, parts * side->strides[axis], parts - 1, is_inverse,
                          .strides[0] = parts * side->distance};
    for (int i = 0, outer = 1; i < MAX_RANK; i++) {
        if (i != axis)
            lines.strides[outer++] = parts * side->strides[i];
    }
    return lines;
}

static bool run_pass(const struct fft_plan *plan, int axis, const struct fft_array *from,
                     const struct fft_array *to, bool is_inverse)
{
    const struct fft_shape *shape = &plan->shape;
    struct pass pass = {&plan->lines[axis], lines_along(from, axis, is_inverse),
                        lines_along(to, axis, is_inverse), .counts[0] = shape->batch};
    for (int i = 0, outer = 1; i < MAX_RANK; i++) {
        if (i != axis)
            pass.counts[outer++] =
                i == LAST_AXIS ? fft_row_length(shape, to->side.type) : shape->sizes[i];
    }
    return pass_run(&pass);
}

/* The passes along all axes but the last. `from` is `to` after the first. */
static bool run_across(const struct fft_plan *plan, const struct fft_array *from,
                       const struct fft_array *to, bool is_inverse)
{
    for (int axis = LAST_AXIS - 1; axis >= 0; axis--) {
        if (plan->shape.sizes[axis] == 1)
            continue;
        if (!run_pass(plan, axis, from, to, is_inverse))
            return false;
        from = to;
    }
    return true;
}

/* ---- Copies ---- */

static bool allocate_like(const struct fft_shape *shape, enum number_type type,
                          struct fft_array *array)
{
    array->side = fft_dense_side(shape, number_working_type(type), fft_row_length(shape, type));
    size_t size = shape->batch * array->side.distance * number_size(array->side.type);
    return (array->data = aligned_alloc(FFT_CACHE_LINE, roundup(size, FFT_CACHE_LINE)));
}

enum { COPY_PIECE = 1 << 14 };

struct copy {
    const struct fft_shape *shape;
    const struct fft_array *from, *to;
    int64_t width, count;
};

static int64_t row_start(const struct fft_shape *shape, const struct fft_side *side, int64_t row)
{
    int64_t plane = row / shape->sizes[1];
    return plane / shape->sizes[0] * side->distance + plane % shape->sizes[0] * side->strides[0] +
           row % shape->sizes[1] * side->strides[1];
}

static bool copy_piece(const void *data, size_t piece)
{
    const struct copy *copy = data;
    const struct fft_side *from = &copy->from->side, *to = &copy->to->side;
    int64_t next = (int64_t)piece * COPY_PIECE, end = MIN(next + COPY_PIECE, copy->count);
    while (next < end) {
        int64_t source = row_start(copy->shape, from, next / copy->width);
        int64_t target = row_start(copy->shape, to, next / copy->width);
        for (int64_t i = next % copy->width; i < copy->width && next < end; i++, next++)
            number_store(
                to->type, copy->to->data, target + i * to->strides[LAST_AXIS],
                number_load(from->type, copy->from->data, source + i * from->strides[LAST_AXIS]));
    }
    return true;
}

static bool copy_array(const struct fft_shape *shape, const struct fft_array *from,
                       const struct fft_array *to)
{
    struct copy copy = {shape, from, to, .width = fft_row_length(shape, from->side.type)};
    copy.count = shape->batch * shape->sizes[0] * shape->sizes[1] * copy.width;
    return lib_op_share(howmany(copy.count, COPY_PIECE), copy_piece, &copy);
}

/* Whether each row of the output lies on the same row of the input, and so on no other. */
static bool rows_coincide(const struct fft_shape *shape, const struct fft_array *input,
                          const struct fft_array *output)
{
    const struct fft_side *in = &input->side, *out = &output->side;
    size_t in_size = number_size(in->type), out_size = number_size(out->type);
    bool coincide = input->data == output->data &&
                    (shape->batch == 1 || in->distance * in_size == out->distance * out_size);
    for (int axis = 0; axis < LAST_AXIS; axis++)
        coincide &=
            shape->sizes[axis] == 1 || in->strides[axis] * in_size == out->strides[axis] * out_size;
    return coincide && in->strides[LAST_AXIS] == out->strides[LAST_AXIS] &&
           (in->strides[LAST_AXIS] == 1 || !fft_is_real(shape));
}

static bool overwrites_other_rows(const struct fft_shape *shape, const struct fft_array *input,
                                  const struct fft_array *output)
{
    return input->data < output->data + fft_span(shape, &output->side) &&
           output->data < input->data + fft_span(shape, &input->side) &&
           !rows_coincide(shape, input, output);
}

/* ---- The whole ---- */

static bool run_passes(const struct fft_plan *plan, const struct fft_array *input,
                       const struct fft_array *output, bool is_inverse, bool may_change_input)
{
    const struct fft_shape *shape = &plan->shape;
    if (number_is_complex(output->side.type) || shape->sizes[0] * shape->sizes[1] == 1)
        return run_pass(plan, LAST_AXIS, input, output, is_inverse) &&
               run_across(plan, output, output, is_inverse);
    struct fft_array middle = *input;
    bool done = (may_change_input || allocate_like(shape, input->side.type, &middle)) &&
                run_across(plan, input, &middle, is_inverse) &&
                run_pass(plan, LAST_AXIS, &middle, output, is_inverse);
    if (!may_change_input)
        free(middle.data);
    return done;
}

bool fft_transform(const struct fft_plan *plan, const struct fft_array *input,
                   const struct fft_array *output, bool is_inverse)
{
    const struct fft_shape *shape = &plan->shape;
    bool is_narrow = number_working_type(input->side.type) != input->side.type;
    bool copies_input = is_narrow || overwrites_other_rows(shape, input, output);
    struct fft_array in = {0}, out = {0};
    bool done = (!copies_input ||
                 (allocate_like(shape, input->side.type, &in) && copy_array(shape, input, &in))) &&
                (!is_narrow || allocate_like(shape, output->side.type, &out)) &&
                run_passes(plan, copies_input ? &in : input, is_narrow ? &out : output, is_inverse,
                           copies_input || input->data == output->data) &&
                (!is_narrow || copy_array(shape, &out, output));
    free(in.data);
    free(out.data);
    return done;
}
