/* Convolutions of doubles, which oneDNN lacks. A piece is one plane of the result. */
#include "libs/dnn/math/convolution.h"

#include <string.h>

/* Every convolution is taken as having three dimensions, of which the first may be trivial. */
struct geometry {
    const struct convolution *convolution;
    struct axis {
        int64_t size[ROLE_COUNT], before, stride, dilation;
    } axes[MOST_SPATIAL];
};

/* The outputs for which a tap lies inside the input. Output 0 would read input `shift`. */
struct reach {
    int64_t first, end, shift;
};

static struct reach reach_of(const struct axis *axis, int64_t tap)
{
    int64_t shift = tap * axis->dilation - axis->before;
    return (struct reach){
        howmany(MAX(-shift, 0), axis->stride),
        MIN(howmany(MAX(axis->size[INPUT] - shift, 0), axis->stride), axis->size[OUTPUT]), shift};
}

static inline void add_row(enum role result, double *restrict x, int64_t stride, double *restrict w,
                           double *restrict y, int64_t count)
{
    if (result == OUTPUT) {
        for (int64_t i = 0; i < count; i++)
            y[i] += *w * x[i * stride];
    } else if (result == INPUT) {
        for (int64_t i = 0; i < count; i++)
            x[i * stride] += *w * y[i];
    } else {
        double sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += x[i * stride] * y[i];
        *w += sum;
    }
}

/* Adds what image n, input channel c and output channel k give to the result. */
CPU_UNFUSED_WIDTHS static void add_plane(const struct geometry *geometry, int64_t n, int64_t c,
                                         int64_t k)
{
    const struct tensor *of = geometry->convolution->of;
    double *x = (double *)of[INPUT].data + n * of[INPUT].stride[0] + c * of[INPUT].stride[1];
    double *y = (double *)of[OUTPUT].data + n * of[OUTPUT].stride[0] + k * of[OUTPUT].stride[1];
    double *w = (double *)of[FILTER].data + k * of[FILTER].stride[0] +
                c % of[FILTER].size[1] * of[FILTER].stride[1];
    const struct axis *depth = geometry->axes, *height = depth + 1, *width = depth + 2;
    for (int64_t tap = 0; tap < of[FILTER].stride[1]; tap++) {
        int64_t line = tap / width->size[FILTER];
        struct reach along = reach_of(width, tap % width->size[FILTER]);
        struct reach down = reach_of(height, line % height->size[FILTER]);
        struct reach into = reach_of(depth, line / height->size[FILTER]);
        for (int64_t i = into.first; i < into.end && along.first < along.end; i++) {
            for (int64_t j = down.first; j < down.end; j++) {
                int64_t row = (i * depth->stride + into.shift) * height->size[INPUT] +
                              j * height->stride + down.shift;
                add_row(geometry->convolution->result,
                        x + row * width->size[INPUT] + along.first * width->stride + along.shift,
                        width->stride, w + tap,
                        y + (i * height->size[OUTPUT] + j) * width->size[OUTPUT] + along.first,
                        along.end - along.first);
            }
        }
    }
}

static bool compute_plane(const void *data, size_t index)
{
    const struct geometry *geometry = data;
    const struct convolution *convolution = geometry->convolution;
    const struct tensor *result = &convolution->of[convolution->result];
    memset((double *)result->data + index * result->stride[1], 0,
           result->stride[1] * sizeof(double));
    int64_t major = (int64_t)index / result->size[1], minor = (int64_t)index % result->size[1];
    int64_t inputs = convolution->of[FILTER].size[1];
    int64_t outputs = convolution->of[FILTER].size[0] / convolution_groups(convolution);
    if (convolution->result == OUTPUT) {
        for (int64_t c = 0; c < inputs; c++)
            add_plane(geometry, major, minor / outputs * inputs + c, minor);
    } else if (convolution->result == INPUT) {
        for (int64_t k = 0; k < outputs; k++)
            add_plane(geometry, major, minor, minor / inputs * outputs + k);
    } else {
        for (int64_t n = 0; n < convolution->of[INPUT].size[0]; n++)
            add_plane(geometry, n, major / outputs * inputs + minor, major);
    }
    return true;
}

bool convolve_directly(const struct convolution *convolution)
{
    struct geometry geometry = {.convolution = convolution};
    const struct window *window = &convolution->window;
    const struct tensor *of = convolution->of;
    for (int i = 0; i < MOST_SPATIAL; i++) {
        int64_t at = i - (MOST_SPATIAL - window->dimensions);
        geometry.axes[i] = (struct axis){{1, 1, 1}, 0, 1, 1};
        if (at >= 0)
            geometry.axes[i] = (struct axis){
                {of[INPUT].size[2 + at], of[FILTER].size[2 + at], of[OUTPUT].size[2 + at]},
                window->before[at],
                window->stride[at],
                window->dilation[at]};
    }
    const struct tensor *result = &of[convolution->result];
    return dnn_share(result->size[0] * result->size[1], compute_plane, &geometry);
}
