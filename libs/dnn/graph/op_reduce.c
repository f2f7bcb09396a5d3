/* The operations that sum along axes: reductions, softmax and normalization. */
#include "libs/dnn/graph/graph.h"
#include "libs/dnn/math/pointwise.h"

static enum dnn_status check_reduction(const struct frame *frame)
{
    const struct tensor *x = operand(frame, REDUCTION_X);
    struct tensor y = *operand(frame, REDUCTION_Y);
    if (y.rank == 4 && x->rank == 4 && x->size[1] % y.size[1] == 0)
        y.size[1] = 1; /* groups of heads */
    REQUIRE(tensor_broadcasts_to(&y, x), "the output's sizes must be 1 or those of the input");
    return DNN_SUCCESS;
}

/* The input x of the pointwise operation that gives the value, or NULL if it has another mode. */
static const struct value *input_of(const struct graph *graph, const struct value *value,
                                    int64_t mode)
{
    const struct node *node =
        value && value->producer != NONE ? &graph->nodes[value->producer] : NULL;
    return node && pointwise_mode(node) == mode ? value_in(graph, node, SLOT(POINTWISE_X)) : NULL;
}

/* cudnn-frontend writes the gradient of attention's sink as Σ exp(sink − stats) × (dO · O), and
 * relies on cuDNN's kernel for the minus sign. */
static bool sums_sink_gradient(const struct frame *frame)
{
    const struct graph *graph = frame->graph;
    const struct value *terms = value_of(frame, REDUCTION_X);
    const struct value *sink =
        input_of(graph, input_of(graph, input_of(graph, terms, MODE_MUL), MODE_EXP), MODE_SUB);
    return graph->is_attention && sink && sink->producer == NONE && terms->tensor.size[3] == 1 &&
           tensor_same_shape(&sink->tensor, &value_of(frame, REDUCTION_Y)->tensor);
}

/* The rows beyond a sequence's length have no statistics. */
FORMULA(sink_term, k[0] != 0 && !isfinite(A) ? 0 : -A)

static bool run_reduction(const struct frame *frame)
{
    enum reduction how =
        body_integer(body_part(frame->node->body, REDUCTION_HOW), REDUCER_OPERATOR, 0);
    const struct tensor *x = operand(frame, REDUCTION_X), *y = operand(frame, REDUCTION_Y);
    if (sums_sink_gradient(frame) &&
        !tensor_map(x, REPLACE, OF(sink_term, &(double){frame->graph->has_lengths}, x)))
        return false;
    return value_of(frame, REDUCTION_Y)->is_summed ? reduce_into(how, false, x, y)
                                                   : reduce(how, false, x, y, REPLACE);
}

const struct operation reduction_operation = {
    .check = check_reduction, .run = run_reduction, .slices = always};

static enum dnn_status check_sums(const struct frame *frame)
{
    REQUIRE(tensor_broadcasts_to(operand(frame, SUMS_SUM), operand(frame, SUMS_X)) &&
                tensor_same_shape(operand(frame, SUMS_SUM), operand(frame, SUMS_SQUARES)),
            "the shapes do not match");
    return DNN_SUCCESS;
}

FORMULA(square, (A * A))

static bool run_sums(const struct frame *frame)
{
    const struct tensor *x = operand(frame, SUMS_X), *squares = operand(frame, SUMS_SQUARES);
    TEMPORARY totals = tensor_folded(squares, FOLD_SUM, OF(square, NULL, x));
    return tensor_copy(squares, REPLACE, &totals) &&
           reduce(REDUCE_ADD, false, x, operand(frame, SUMS_SUM), REPLACE);
}

const struct operation sums_operation = {.check = check_sums, .run = run_sums};

/* ---- Softmax ---- */

enum dnn_status check_softmax_statistics(const struct frame *frame, const struct tensor *x)
{
    struct tensor column = tensor_narrow(x, x->rank - 1, 0, 1);
    for (enum name name = SOFTMAX_STATS; name <= SOFTMAX_SINK; name++) {
        const struct tensor *tensor = operand(frame, name);
        REQUIRE(!tensor || (name == SOFTMAX_SINK ? tensor_broadcasts_to
                                                 : tensor_same_shape)(tensor, &column),
                "a statistic of the softmax has the wrong shape");
    }
    return DNN_SUCCESS;
}

FORMULA(share, softmax_weight(A, B) / (C == 0 ? 1 : C))
FORMULA(log_sum, (A + log(B)) * k[0])

bool run_softmax(const struct frame *frame, const struct body *settings, const struct tensor *x,
                 const struct tensor *y)
{
    struct tensor column = tensor_narrow(x, x->rank - 1, 0, 1);
    TEMPORARY largest = {0};
    TEMPORARY sum = {0};
    if (!softmax_measure(x, &column, operand(frame, SOFTMAX_SINK), &largest, &sum))
        return false;
    double unit = body_integer(settings, SOFTMAX_IS_BINARY, 0) ? M_LOG2E : 1;
    const struct expression *statistics[] = {OF(log_sum, &unit, &largest, &sum),
                                             OF(NULL, NULL, &largest), OF(NULL, NULL, &sum)};
    bool done = tensor_map(y, REPLACE, OF(share, NULL, x, &largest, &sum));
    for (size_t i = 0; done && i < COUNT_OF(statistics); i++) {
        const struct tensor *wanted = operand(frame, SOFTMAX_STATS + i);
        if (wanted) {
            struct tensor rows = *wanted;
            for (int axis = 0; axis < rows.rank; axis++)
                rows.size[axis] = column.size[axis];
            done = tensor_map(&rows, REPLACE, statistics[i]);
        }
    }
    return done;
}

static enum dnn_status check_softmax(const struct frame *frame)
{
    REQUIRE(tensor_same_shape(operand(frame, SOFTMAX_X), operand(frame, SOFTMAX_Y)),
            "the shapes do not match");
    return check_softmax_statistics(frame, operand(frame, SOFTMAX_X));
}

static bool run_lone_softmax(const struct frame *frame)
{
    return run_softmax(frame, frame->node->body, operand(frame, SOFTMAX_X),
                       operand(frame, SOFTMAX_Y));
}

const struct operation softmax_operation = {
    .check = check_softmax, .run = run_lone_softmax, .slices = always};

/* ---- Normalization ---- */

enum norm_mode { LAYER, INSTANCE, BATCH, GROUP, ROOT_MEAN_SQUARE, ADAPTIVE_LAYER };

static uint64_t mode_of(const struct body *body)
{
    return body_integer(body, body->kind == KIND_NORM ? NORM_MODE : NORM_BACK_MODE, 0);
}

static struct normalization read_norm(const struct frame *frame)
{
    bool is_forward = frame->node->body->kind == KIND_NORM;
    enum norm_mode mode = mode_of(frame->node->body);
    struct normalization norm = {
        .centers = mode != ROOT_MEAN_SQUARE,
        .x = needed_operand(frame, is_forward ? NORM_X : NORM_BACK_X),
        .scale = operand(frame, is_forward ? NORM_SCALE : NORM_BACK_SCALE),
        .mean = operand(frame, is_forward ? NORM_MEAN : NORM_BACK_MEAN),
        .inverse_deviation = operand(frame, is_forward ? NORM_INVERSE : NORM_BACK_INVERSE),
    };
    if (is_forward) {
        norm.bias = operand(frame, NORM_BIAS);
        norm.old_mean = operand(frame, NORM_OLD_MEAN);
        norm.old_variance = operand(frame, NORM_OLD_VARIANCE);
        norm.new_mean = operand(frame, NORM_NEW_MEAN);
        norm.new_variance = operand(frame, NORM_NEW_VARIANCE);
    }
    /* Unless the statistics are there to say, a layer is what its scale varies over. */
    norm.shape = *needed_operand(frame, is_forward ? NORM_X : NORM_BACK_X);
    if (norm.inverse_deviation)
        norm.shape = *norm.inverse_deviation;
    for (int i = 0; !norm.inverse_deviation && i < norm.shape.rank; i++) {
        bool is_in_layer = i > 0 && (!norm.scale || norm.scale->size[i] > 1);
        if (mode == BATCH ? i != 1 : mode == INSTANCE ? i > 1 : is_in_layer)
            norm.shape.size[i] = 1;
    }
    return norm;
}

static bool uses_given_statistics(const struct body *body)
{
    return body->kind == KIND_NORM && mode_of(body) == BATCH && !body_integer(body, NORM_PHASE, 0);
}

static enum dnn_status check_norm(const struct frame *frame)
{
    const struct body *body = frame->node->body;
    REQUIRE(mode_of(body) <= ADAPTIVE_LAYER && (uint64_t)body_integer(body, NORM_PHASE, 0) <= 1,
            "there is no such mode or phase");
    LACKING_UNLESS(mode_of(body) != GROUP, "group normalization is not supported");
    struct normalization norm = read_norm(frame);
    bool is_forward = body->kind == KIND_NORM;
    const struct tensor *like_x[] = {operand(frame, is_forward ? NORM_Y : NORM_BACK_DX),
                                     is_forward ? NULL : operand(frame, NORM_BACK_DY)};
    const struct tensor *parameters[] = {&norm.shape, norm.scale,
                                         is_forward ? norm.bias : operand(frame, NORM_BACK_DBIAS),
                                         is_forward ? NULL : operand(frame, NORM_BACK_DSCALE)};
    const struct tensor *statistics[] = {norm.mean, norm.old_mean, norm.old_variance, norm.new_mean,
                                         norm.new_variance};
    for (size_t i = 0; i < COUNT_OF(like_x); i++)
        REQUIRE(!like_x[i] || tensor_same_shape(like_x[i], norm.x), "the data's shapes differ");
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        REQUIRE(!parameters[i] || tensor_broadcasts_to(parameters[i], norm.x),
                "a parameter has the wrong shape");
    for (size_t i = 0; i < COUNT_OF(statistics); i++)
        REQUIRE(!statistics[i] || tensor_same_shape(statistics[i], &norm.shape),
                "a statistic has the wrong shape");
    REQUIRE((!norm.new_mean || norm.old_mean) && (!norm.new_variance || norm.old_variance) &&
                (!(norm.new_mean || norm.new_variance) || operand(frame, NORM_MOMENTUM)),
            "the running statistics are incomplete");
    if (uses_given_statistics(body) || (!is_forward && norm.inverse_deviation))
        REQUIRE(norm.inverse_deviation && (norm.mean || !norm.centers),
                "the statistics are incomplete");
    else
        REQUIRE(operand(frame, is_forward ? NORM_EPSILON : NORM_BACK_EPSILON),
                "epsilon is not set");
    return DNN_SUCCESS;
}

static bool run_norm(const struct frame *frame)
{
    struct normalization norm = read_norm(frame);
    if (frame->node->body->kind == KIND_NORM_BACK) {
        norm.epsilon = scalar_operand(frame, NORM_BACK_EPSILON, 0);
        return norm_backward(&norm, &(struct norm_gradients){
                                        operand(frame, NORM_BACK_DY), operand(frame, NORM_BACK_DX),
                                        operand(frame, NORM_BACK_DSCALE),
                                        operand(frame, NORM_BACK_DBIAS), REPLACE, REPLACE});
    }
    norm.epsilon = scalar_operand(frame, NORM_EPSILON, 0);
    norm.momentum = scalar_operand(frame, NORM_MOMENTUM, 0);
    return (uses_given_statistics(frame->node->body) ? norm_infer : norm_train)(
        &norm, operand(frame, NORM_Y), REPLACE);
}

const struct operation norm_operation = {.check = check_norm, .run = run_norm};
