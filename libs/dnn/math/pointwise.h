/* The formulas of cudnnPointwiseMode_t. */
#ifndef HOSTWARP_LIBS_DNN_MATH_POINTWISE_H
#define HOSTWARP_LIBS_DNN_MATH_POINTWISE_H

#include "libs/dnn/math/map.h"

enum pointwise_mode {
#define POINTWISE(NAME, number, ...) MODE_##NAME = number,
#include "libs/dnn/math/pointwise.def"
};

/* Where the formulas find their constants. */
enum { LOWER_CLIP, UPPER_CLIP, LOWER_SLOPE, ELU_ALPHA, SOFTPLUS_BETA, SWISH_BETA, CONSTANT_COUNT };

struct pointwise {
    enum pointwise_mode mode;
    int inputs; /* a gradient takes x and dy */
    formula *formula;
};

/* NULL if there is no such mode. */
const struct pointwise *pointwise_find(int64_t mode);

#endif
