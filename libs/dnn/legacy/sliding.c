#include "libs/dnn/legacy/sliding.h"

DESCRIPTOR_LIFETIME(Convolution, struct sliding, .groups = 1)

EXPORTED enum dnn_status cudnnSetConvolutionNdDescriptor(struct sliding *sliding, int count,
                                                         const int *padding, const int *strides,
                                                         const int *dilations, unsigned mode,
                                                         unsigned precision)
{
    REQUIRE(sliding && padding && strides && dilations && count >= 0,
            "an argument is NULL or negative");
    REQUIRE(mode <= 1 && precision < ELEMENT_TYPE_COUNT, "there is no such mode or type");
    LACKING_UNLESS(count <= MOST_SPATIAL, "convolutions have at most three spatial dimensions");
    struct window window = {.dimensions = count};
    for (int i = 0; i < count; i++) {
        REQUIRE(padding[i] >= 0 && strides[i] > 0 && dilations[i] > 0,
                "a padding, a stride or a dilation is bad");
        window.before[i] = window.after[i] = padding[i];
        window.stride[i] = strides[i];
        window.dilation[i] = dilations[i];
    }
    sliding->window = window;
    sliding->mode = mode;
    sliding->precision = precision;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetConvolution2dDescriptor(struct sliding *sliding, int pad_h,
                                                         int pad_w, int u, int v, int dilation_h,
                                                         int dilation_w, unsigned mode,
                                                         unsigned precision)
{
    return cudnnSetConvolutionNdDescriptor(sliding, 2, (int[]){pad_h, pad_w}, (int[]){u, v},
                                           (int[]){dilation_h, dilation_w}, mode, precision);
}

EXPORTED enum dnn_status cudnnGetConvolutionNdDescriptor(const struct sliding *sliding, int room,
                                                         int *count, int *padding, int *strides,
                                                         int *dilations, unsigned *mode,
                                                         unsigned *precision)
{
    REQUIRE(sliding && room >= 0, "the descriptor is NULL, or the count is negative");
    GIVE(count, (int)sliding->window.dimensions);
    GIVE(mode, sliding->mode);
    GIVE(precision, sliding->precision);
    give_list(padding, room, sliding->window.before, sliding->window.dimensions);
    give_list(strides, room, sliding->window.stride, sliding->window.dimensions);
    give_list(dilations, room, sliding->window.dilation, sliding->window.dimensions);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetConvolution2dDescriptor(const struct sliding *sliding, int *pad_h,
                                                         int *pad_w, int *u, int *v,
                                                         int *dilation_h, int *dilation_w,
                                                         unsigned *mode, unsigned *precision)
{
    int values[6] = {0};
    TRY(cudnnGetConvolutionNdDescriptor(sliding, 2, NULL, values, values + 2, values + 4, mode,
                                        precision));
    return GIVE_EACH(values, pad_h, pad_w, u, v, dilation_h, dilation_w);
}

#define PROPERTY(Name, member, type, is_valid)                                                     \
    EXPORTED enum dnn_status cudnnSetConvolution##Name(struct sliding *sliding, type value)        \
    {                                                                                              \
        REQUIRE(sliding && (is_valid), "the descriptor is NULL, or the value is out of range");    \
        sliding->member = value;                                                                   \
        return DNN_SUCCESS;                                                                        \
    }                                                                                              \
    EXPORTED enum dnn_status cudnnGetConvolution##Name(const struct sliding *sliding, type *value) \
    {                                                                                              \
        REQUIRE(sliding &&value, "an argument is NULL");                                           \
        *value = sliding->member;                                                                  \
        return DNN_SUCCESS;                                                                        \
    }
PROPERTY(MathType, math, unsigned, value <= 3)
PROPERTY(GroupCount, groups, int, value > 0)
PROPERTY(ReorderType, reordering, unsigned, value <= 1)

static enum dnn_status check_factors(const struct sliding *sliding, const struct tensor *x,
                                     const struct tensor *w)
{
    REQUIRE(sliding && is_set(x) && is_set(w), "a descriptor is NULL or is not set");
    REQUIRE(x->rank == w->rank && x->rank > 2 && x->rank == sliding->window.dimensions + 2,
            "the ranks do not match");
    REQUIRE(x->size[1] == w->size[1] * sliding->groups, "the numbers of channels do not match");
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetConvolutionNdForwardOutputDim(const struct sliding *sliding,
                                                               const struct tensor *x,
                                                               const struct filter *w, int rank,
                                                               int *sizes)
{
    TRY(check_factors(sliding, x, filter_tensor(w)));
    REQUIRE(sizes && rank == x->rank, "the result is NULL, or has another rank");
    sizes[0] = (int)x->size[0];
    sizes[1] = (int)w->tensor.size[0];
    for (int i = 2; i < rank; i++) {
        sizes[i] = (int)window_places(&sliding->window, i - 2, x->size[i], w->tensor.size[i]);
        REQUIRE(sizes[i] > 0, "the filter is larger than the padded image");
    }
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetConvolution2dForwardOutputDim(const struct sliding *sliding,
                                                               const struct tensor *x,
                                                               const struct filter *w, int *n,
                                                               int *c, int *height, int *width)
{
    int sizes[4];
    TRY(cudnnGetConvolutionNdForwardOutputDim(sliding, x, w, 4, sizes));
    return GIVE_EACH(sizes, n, c, height, width);
}

enum dnn_status sliding_combine(const struct sliding *sliding, enum role result,
                                const struct tensor *x, const struct tensor *w,
                                const struct tensor *y, struct convolution *convolution)
{
    TRY(check_factors(sliding, x, w));
    REQUIRE(is_set(y), "a descriptor is NULL or is not set");
    *convolution = (struct convolution){sliding->window, sliding->mode == 0, result, {*x, *w, *y}};
    const char *mismatch = convolution_mismatch(convolution);
    REQUIRE(!mismatch, mismatch);
    UNSUPPORTED_UNLESS(element_is_integer(x->type) || (x->type == w->type && x->type == y->type),
                       "the types differ");
    return DNN_SUCCESS;
}
