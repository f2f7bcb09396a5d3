/* The operations that move a window over images: convolutions and pooling. */
#include "libs/dnn/graph/graph.h"

enum dnn_status convolution_from_body(const struct body *body, struct convolution *convolution)
{
    uint64_t mode = body_integer(body, SLIDING_MODE, 0);
    int64_t count = body_integer(body, SLIDING_DIMENSIONS, 0);
    *convolution = (struct convolution){.window.dimensions = count, .flips = mode == 0};
    struct window *window = &convolution->window;
    REQUIRE(mode <= 1 && count >= 1, "the mode or the number of dimensions is bad");
    LACKING_UNLESS(count <= MOST_SPATIAL, "convolutions have at most three spatial dimensions");
    REQUIRE(body_integers(body, SLIDING_BEFORE, count, 0, INT32_MAX, window->before) &&
                body_integers(body, SLIDING_AFTER, count, 0, INT32_MAX, window->after) &&
                body_integers(body, SLIDING_STRIDES, count, 1, INT32_MAX, window->stride) &&
                body_integers(body, SLIDING_DILATIONS, count, 1, INT32_MAX, window->dilation),
            "a padding, a stride or a dilation is bad");
    return DNN_SUCCESS;
}

/* In the older form, the groups have an axis of their own before that of the channels. */
static bool merge_groups(struct tensor *tensor, int axis)
{
    int64_t groups = tensor->size[axis], channels = tensor->size[axis + 1];
    if (groups > 1 && channels > 1 && tensor->stride[axis] != channels * tensor->stride[axis + 1])
        return false;
    tensor->size[axis + 1] *= groups;
    if (channels == 1)
        tensor->stride[axis + 1] = tensor->stride[axis];
    tensor->rank--;
    for (int i = axis; i < tensor->rank; i++) {
        tensor->size[i] = tensor->size[i + 1];
        tensor->stride[i] = tensor->stride[i + 1];
    }
    return true;
}

static enum dnn_status read_convolution(const struct frame *frame, struct convolution *convolution,
                                        struct blend *blend)
{
    static const struct {
        enum name alpha, beta, how, of[ROLE_COUNT];
    } forms[ROLE_COUNT] = {
        [INPUT] = {DATA_GRADIENT_ALPHA,
                   DATA_GRADIENT_BETA,
                   DATA_GRADIENT_HOW,
                   {DATA_GRADIENT_DX, DATA_GRADIENT_W, DATA_GRADIENT_DY}},
        [FILTER] = {FILTER_GRADIENT_ALPHA,
                    FILTER_GRADIENT_BETA,
                    FILTER_GRADIENT_HOW,
                    {FILTER_GRADIENT_X, FILTER_GRADIENT_DW, FILTER_GRADIENT_DY}},
        [OUTPUT] = {CONVOLVE_ALPHA,
                    CONVOLVE_BETA,
                    CONVOLVE_HOW,
                    {CONVOLVE_X, CONVOLVE_W, CONVOLVE_Y}},
    };
    const struct body *body = frame->node->body;
    enum role result = body->kind == KIND_CONVOLVE        ? OUTPUT
                       : body->kind == KIND_DATA_GRADIENT ? INPUT
                                                          : FILTER;
    TRY(convolution_from_body(body_part(body, forms[result].how), convolution));
    convolution->result = result;
    *blend = (struct blend){body_real(body, forms[result].alpha, 1),
                            body_real(body, forms[result].beta, 0)};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct tensor *tensor = &convolution->of[role];
        *tensor = *operand(frame, forms[result].of[role]);
        LACKING_UNLESS(tensor->rank != convolution->window.dimensions + 3 ||
                           merge_groups(tensor, role != FILTER),
                       "groups must follow each other as channels do");
    }
    return DNN_SUCCESS;
}

static enum dnn_status check_convolution(const struct frame *frame)
{
    struct convolution convolution;
    struct blend blend;
    TRY(read_convolution(frame, &convolution, &blend));
    const char *mismatch = convolution_mismatch(&convolution);
    REQUIRE(!mismatch, mismatch);
    return DNN_SUCCESS;
}

static bool run_convolution(const struct frame *frame)
{
    struct convolution convolution;
    struct blend blend;
    return !read_convolution(frame, &convolution, &blend) && convolve(&convolution, blend);
}

const struct operation convolution_operation = {.check = check_convolution, .run = run_convolution};

enum dnn_status pool_from_body(const struct body *body, struct pool *pool)
{
    enum { AVERAGE_WITH_PADDING = 2, MAXIMUM, AVERAGE };
    uint64_t mode = body_integer(body, SAMPLER_MODE, 0),
             padding = body_integer(body, SAMPLER_PADDING, 0);
    int64_t count = body_integer(body, SAMPLER_DIMENSIONS, 0);
    REQUIRE(mode <= AVERAGE && padding <= PAD_EDGE && count >= 1 && count <= MOST_SPATIAL,
            "a mode or the number of dimensions is bad");
    LACKING_UNLESS(mode >= AVERAGE_WITH_PADDING,
                   "nearest and bilinear resampling are not supported");
    *pool = (struct pool){
        .kind = mode == MAXIMUM   ? POOL_MAX
                : mode == AVERAGE ? POOL_AVERAGE
                                  : POOL_AVERAGE_WITH_PADDING,
        .padding = padding,
        .spreads_nan = body_integer(body, SAMPLER_NAN, 0),
        .window = {.dimensions = count, .dilation = {1, 1, 1}},
    };
    REQUIRE(body_integers(body, SAMPLER_BEFORE, count, 0, INT32_MAX, pool->window.before) &&
                body_integers(body, SAMPLER_AFTER, count, 0, INT32_MAX, pool->window.after) &&
                body_integers(body, SAMPLER_STRIDES, count, 1, INT32_MAX, pool->window.stride) &&
                body_integers(body, SAMPLER_TAPS, count, 1, 1 << 20, pool->taps),
            "a padding, a stride or a window is bad, or is no whole number");
    return DNN_SUCCESS;
}

struct resampling {
    struct pool pool;
    const struct tensor *large, *small, *choices,
        *x; /* x is that of the forward pass, going back */
    struct blend blend;
};

static enum dnn_status read_resampling(const struct frame *frame, struct resampling *found)
{
    const struct body *body = frame->node->body;
    bool is_forward = body->kind == KIND_RESAMPLE;
    *found = (struct resampling){
        .large = operand(frame, is_forward ? RESAMPLE_X : RESAMPLE_BACK_DX),
        .small = operand(frame, is_forward ? RESAMPLE_Y : RESAMPLE_BACK_DY),
        .choices = operand(frame, is_forward ? RESAMPLE_CHOICES : RESAMPLE_BACK_CHOICES),
        .x = operand(frame, RESAMPLE_BACK_X),
        .blend = {body_real(body, is_forward ? RESAMPLE_ALPHA : RESAMPLE_BACK_ALPHA, 1),
                  body_real(body, is_forward ? RESAMPLE_BETA : RESAMPLE_BACK_BETA, 0)},
    };
    return pool_from_body(body_part(body, is_forward ? RESAMPLE_HOW : RESAMPLE_BACK_HOW),
                          &found->pool);
}

static enum dnn_status check_resample(const struct frame *frame)
{
    struct resampling found;
    TRY(read_resampling(frame, &found));
    REQUIRE(pool_fits(&found.pool, found.large, found.small) &&
                (!found.choices || tensor_same_shape(found.choices, found.small)) &&
                (!found.x || tensor_same_shape(found.x, found.large)),
            "the shapes do not match");
    REQUIRE(frame->node->body->kind == KIND_RESAMPLE || found.pool.kind != POOL_MAX ||
                found.choices || found.x,
            "a maximum's gradient needs the indices or the input");
    const int64_t *taps = found.pool.taps;
    LACKING_UNLESS(!found.choices || element_size(found.choices->type) > 1 ||
                       taps[0] * MAX(taps[1], 1) * MAX(taps[2], 1) <= INT8_MAX + 1,
                   "the indices of so large a window need a wider type");
    return DNN_SUCCESS;
}

static bool run_resample(const struct frame *frame)
{
    struct resampling found;
    if (read_resampling(frame, &found))
        return false;
    if (frame->node->body->kind == KIND_RESAMPLE)
        return pool_forward(&found.pool, found.large, found.small, found.choices, found.blend);
    return pool_backward(&found.pool, found.x, found.choices, found.small, found.large,
                         found.blend);
}

const struct operation resample_operation = {.check = check_resample, .run = run_resample};
