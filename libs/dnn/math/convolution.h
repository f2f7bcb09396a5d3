/* Convolutions in one to three dimensions, and their two gradients. */
#ifndef HOSTWARP_LIBS_DNN_MATH_CONVOLUTION_H
#define HOSTWARP_LIBS_DNN_MATH_CONVOLUTION_H

#include "libs/dnn/math/map.h"

enum { MOST_SPATIAL = 3 };

/* How a filter or a pool moves over an image. */
struct window {
    int64_t dimensions;
    int64_t before[MOST_SPATIAL], after[MOST_SPATIAL]; /* the padding */
    int64_t stride[MOST_SPATIAL], dilation[MOST_SPATIAL];
};

/* How many places a window of that many taps takes along a spatial axis. */
static inline int64_t window_places(const struct window *window, int axis, int64_t image,
                                    int64_t taps)
{
    int64_t room = image + window->before[axis] + window->after[axis] -
                   ((taps - 1) * window->dilation[axis] + 1);
    return room < 0 ? 0 : room / window->stride[axis] + 1;
}

/* The input is N × C × …, the filter K × C/groups × …, and the output N × K × …. */
enum role { INPUT, FILTER, OUTPUT, ROLE_COUNT };

struct convolution {
    struct window window;
    bool flips;       /* a true convolution, and no cross-correlation */
    enum role result; /* OUTPUT going forward, or else the operand whose gradient is wanted */
    struct tensor of[ROLE_COUNT];
};

/* What is wrong with the shapes, or NULL. */
const char *convolution_mismatch(const struct convolution *convolution);
bool convolve(const struct convolution *convolution, struct blend blend);

/* The plain loops, for packed doubles with their channels first. They ignore `flips`. */
bool convolve_directly(const struct convolution *convolution);

static inline int64_t convolution_groups(const struct convolution *convolution)
{
    return convolution->of[INPUT].size[1] / convolution->of[FILTER].size[1];
}

#endif
