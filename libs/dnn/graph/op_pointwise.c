/* The operations in which each element stands alone: formulas, masks and random numbers. */
#include "libs/dnn/graph/graph.h"
#include "libs/dnn/math/pointwise.h"

/* Counts from `first` along one axis of that shape. */
static struct tensor count_along(const struct tensor *shape, int axis, double first)
{
    struct tensor line = {.rank = shape->rank};
    for (int i = 0; i < line.rank; i++)
        line.size[i] = i == axis ? shape->size[i] : 1;
    line = tensor_allocate(&line, ELEMENT_DOUBLE, false);
    for (int64_t i = 0; line.data && i < shape->size[axis]; i++)
        ((double *)line.data)[i] = first + (double)i;
    return line;
}

struct application {
    const struct body *how;
    const struct pointwise *pointwise;
    enum name output;
    const struct tensor *inputs[3];
};

static struct application read_pointwise(const struct frame *frame)
{
    const struct body *how = body_part(frame->node->body, POINTWISE_HOW);
    const struct pointwise *pointwise = pointwise_find(body_integer(how, FUNCTION_MODE, 0));
    bool is_gradient = pointwise->mode >= MODE_RELU_BACK && pointwise->mode <= MODE_GELU_TANH_BACK;
    return (struct application){how,
                                pointwise,
                                is_gradient ? POINTWISE_DX : POINTWISE_Y,
                                {operand(frame, POINTWISE_X),
                                 operand(frame, is_gradient ? POINTWISE_DY : POINTWISE_B),
                                 operand(frame, POINTWISE_T)}};
}

static enum dnn_status check_pointwise(const struct frame *frame)
{
    struct application found = read_pointwise(frame);
    const struct tensor *y = operand(frame, found.output);
    REQUIRE(y && !(operand(frame, POINTWISE_Y) && operand(frame, POINTWISE_DX)),
            "it needs one output");
    for (int i = 0; i < found.pointwise->inputs; i++) {
        REQUIRE(found.inputs[i], "an input is not set");
        struct tensor input =
            tensor_with_rank(found.inputs[i], MAX(y->rank, found.inputs[i]->rank));
        REQUIRE(tensor_broadcasts_to(&input, y), "an input cannot be broadcast to the output");
    }
    REQUIRE(found.pointwise->mode != MODE_INDEX ||
                (uint64_t)body_integer(found.how, FUNCTION_AXIS, -1) < (uint64_t)y->rank,
            "the axis is out of range");
    return DNN_SUCCESS;
}

FORMULA(times, A *k[0])
FORMULA(whole_quotient, B == 0 ? 0 : trunc(A / B))
FORMULA(masked_difference, A == -INFINITY ? A : A - B)
FORMULA(masked_quotient, A == 0 ? 0 : A / B)

static formula *choose_formula(const struct frame *frame, const struct application *found)
{
    enum element_type precision = body_integer(found->how, FUNCTION_PRECISION, 0);
    if (found->pointwise->mode == MODE_DIV && element_size(precision) &&
        element_is_integer(precision))
        return whole_quotient;
    if (frame->graph->is_attention && found->pointwise->mode == MODE_DIV)
        return masked_quotient;
    if (frame->graph->is_attention && found->pointwise->mode == MODE_SUB)
        return masked_difference;
    return found->pointwise->formula;
}

static struct tensor scaled_input(const struct tensor *input, int rank, double factor)
{
    struct tensor view = tensor_with_rank(input, rank);
    return factor == 1 ? view : tensor_mapped(OF(times, &factor, &view));
}

static bool run_pointwise(const struct frame *frame)
{
    struct application found = read_pointwise(frame);
    const struct tensor *y = needed_operand(frame, found.output);
    if (found.pointwise->mode == MODE_INDEX) {
        int axis = (int)body_integer(found.how, FUNCTION_AXIS, 0);
        int64_t first = slice_index(frame, &value_of(frame, found.output)->tensor, axis);
        TEMPORARY indices = count_along(y, axis, (double)first);
        return tensor_copy(y, REPLACE, &indices);
    }
    static const double defaults[CONSTANT_COUNT] = {0, INFINITY, 0, 1, 1, 1};
    double constants[CONSTANT_COUNT];
    for (int i = 0; i < CONSTANT_COUNT; i++)
        constants[i] = body_real(found.how, FUNCTION_LOWER_CLIP + i, defaults[i]);
    const struct body *body = frame->node->body;
    int count = found.pointwise->inputs;
    TEMPORARY x = scaled_input(found.inputs[0], y->rank, body_real(body, POINTWISE_ALPHA1, 1));
    TEMPORARY b = count > 1
                      ? scaled_input(found.inputs[1], y->rank, body_real(body, POINTWISE_ALPHA2, 1))
                      : (struct tensor){0};
    struct tensor t = tensor_with_rank(count > 2 ? found.inputs[2] : &x, y->rank);
    return tensor_map(y, REPLACE,
                      OF(choose_formula(frame, &found), constants, &x, count > 1 ? &b : NULL,
                         count > 2 ? &t : NULL));
}

const struct operation pointwise_operation = {
    .check = check_pointwise, .run = run_pointwise, .slices = always};

static enum dnn_status check_band(const struct frame *frame)
{
    const struct tensor *x = operand(frame, BAND_X);
    int64_t comparison = body_integer(frame->node->body, BAND_COMPARISON, 0);
    REQUIRE(comparison >= MODE_EQUAL && comparison <= MODE_AT_MOST, "the mode is no comparison");
    REQUIRE(x->rank == 4 && tensor_same_shape(x, operand(frame, BAND_Y)) &&
                tensor_count(operand(frame, BAND_FILL)) == 1,
            "the shapes do not match");
    for (enum name name = BAND_KV_STARTS; name <= BAND_Q_STARTS; name++)
        REQUIRE(!operand(frame, name) || operand(frame, name)->size[0] > x->size[0],
                "a list of starts is short");
    return DNN_SUCCESS;
}

static bool run_band(const struct frame *frame)
{
    const struct tensor *x = needed_operand(frame, BAND_X);
    double diagonal = (double)sequence_length(frame, BAND_KV_LENGTH, BAND_KV_STARTS, 0) -
                      (double)sequence_length(frame, BAND_Q_LENGTH, BAND_Q_STARTS, 0);
    bool is_left = operand(frame, BAND_LEFT);
    TEMPORARY rows = count_along(needed_operand(frame, BAND_Y), 2,
                                 diagonal + (is_left ? 0 : scalar_operand(frame, BAND_SHIFT, 0)));
    TEMPORARY columns =
        count_along(needed_operand(frame, BAND_Y), 3, scalar_operand(frame, BAND_LEFT, 0));
    TEMPORARY keeps = tensor_like(x, ELEMENT_BOOLEAN);
    formula *compare = pointwise_find(body_integer(frame->node->body, BAND_COMPARISON, 0))->formula;
    return tensor_map(&keeps, REPLACE,
                      OF(compare, NULL, is_left ? &columns : &rows, is_left ? &rows : &columns)) &&
           tensor_map(operand(frame, BAND_Y), REPLACE,
                      OF(pointwise_find(MODE_SELECT)->formula, NULL, x, operand(frame, BAND_FILL),
                         &keeps));
}

const struct operation band_operation = {check_band, run_band, always, NEEDS_SLICES};

enum distribution { BERNOULLI, UNIFORM, NORMAL };

/* A double would lose the last bits of a seed. */
static uint64_t bits_of(const struct frame *frame, enum name name)
{
    const struct tensor *tensor = operand(frame, name);
    if (!tensor)
        return body_integer(frame->node->body, name, 0);
    return tensor->type == ELEMENT_INT64 ? *(const int64_t *)tensor->data
                                         : llrint(tensor_get(tensor, 0));
}

uint64_t random_key_of(const struct frame *frame, enum name seed, enum name offset)
{
    return random_key(bits_of(frame, seed), bits_of(frame, offset));
}

uint64_t first_index_of_slice(const struct frame *frame, const struct tensor *whole)
{
    return (slice_index(frame, whole, 0) * whole->size[1] + slice_index(frame, whole, 1)) *
           whole->size[2] * whole->size[3];
}

static enum dnn_status check_random(const struct frame *frame)
{
    const struct body *how = body_part(frame->node->body, RANDOM_HOW);
    uint64_t distribution = body_integer(how, GENERATOR_DISTRIBUTION, BERNOULLI);
    double probability = body_real(how, GENERATOR_PROBABILITY, -1);
    REQUIRE(distribution <= NORMAL, "there is no such distribution");
    REQUIRE(distribution != BERNOULLI || (probability >= 0 && probability <= 1),
            "the probability is out of range");
    return DNN_SUCCESS;
}

static bool run_random(const struct frame *frame)
{
    const struct body *how = body_part(frame->node->body, RANDOM_HOW);
    const struct tensor *y = operand(frame, RANDOM_Y);
    uint64_t key = random_key_of(frame, RANDOM_SEED, RANDOM_OFFSET);
    uint64_t first =
        frame->graph->batch ? first_index_of_slice(frame, &value_of(frame, RANDOM_Y)->tensor) : 0;
    enum distribution distribution = body_integer(how, GENERATOR_DISTRIBUTION, BERNOULLI);
    if (distribution == BERNOULLI) {
        TEMPORARY mask =
            random_mask(y, key, first, (float)body_real(how, GENERATOR_PROBABILITY, 0));
        return tensor_copy(y, REPLACE, &mask);
    }
    TEMPORARY values = tensor_allocate(y, ELEMENT_DOUBLE, false);
    double offset = body_real(how, distribution == UNIFORM ? GENERATOR_LEAST : GENERATOR_MEAN, 0);
    double scale = distribution == UNIFORM ? body_real(how, GENERATOR_MOST, 1) - offset
                                           : body_real(how, GENERATOR_DEVIATION, 1);
    for (int64_t i = 0, count = values.data ? tensor_count(y) : 0; i < count; i++) {
        double draw = random_fraction(key, first + i);
        if (distribution == NORMAL) /* by Box and Muller's method */
            draw = sqrt(-2 * log(1 - draw)) * cos(2 * M_PI * random_fraction(~key, first + i));
        ((double *)values.data)[i] = offset + scale * draw;
    }
    return tensor_copy(y, REPLACE, &values);
}

const struct operation random_operation = {
    .check = check_random, .run = run_random, .slices = always};
