/* The layers other than convolutions that both of cuDNN's interfaces offer. An optional tensor may
 * be NULL. */
#ifndef HOSTWARP_LIBS_DNN_MATH_LAYERS_H
#define HOSTWARP_LIBS_DNN_MATH_LAYERS_H

#include "libs/dnn/math/convolution.h"

/* ---- Products ---- */

/* c = a × b, or c += a × b, for matrices of any types and strides. */
bool matrix_multiply(const struct tensor *c, const struct tensor *a, const struct tensor *b,
                     bool adds);

/* ---- Reductions ---- */

/* The values are those of cudnnReduceTensorOp_t. */
enum reduction {
    REDUCE_ADD,
    REDUCE_MUL,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_AMAX,
    REDUCE_AVG,
    REDUCE_NORM1,
    REDUCE_NORM2,
    REDUCE_MUL_NO_ZEROS,
    REDUCTION_COUNT
};

/* Reduces x along the axes on which y has size 1. */
bool reduce(enum reduction how, bool spreads_nan, const struct tensor *x, const struct tensor *y,
            struct blend blend);
/* The same a part at a time, for all but the average and the 2-norm. */
enum fold reduction_fold(enum reduction how, bool spreads_nan);
bool reduce_into(enum reduction how, bool spreads_nan, const struct tensor *x,
                 const struct tensor *totals);

/* ---- Softmax ---- */

/* The largest x, and the sum of exp(x − that), along the axes on which `shape` has size 1. A sink
 * counts as one more x. The caller releases both. */
bool softmax_measure(const struct tensor *x, const struct tensor *shape, const struct tensor *sink,
                     struct tensor *largest, struct tensor *sum);

/* ---- Normalization ---- */

/* Statistics are taken along the axes on which `shape` has size 1. */
struct normalization {
    struct tensor shape;
    bool centers; /* false for the root mean square */
    double epsilon, momentum;
    const struct tensor *x, *scale, *bias;
    const struct tensor *mean, *inverse_deviation;
    const struct tensor *old_mean, *old_variance, *new_mean, *new_variance; /* the running ones */
};

/* Measures x, and stores those statistics that are asked for. */
bool norm_train(const struct normalization *norm, const struct tensor *y, struct blend blend);
/* With the given mean and inverse deviation. */
bool norm_infer(const struct normalization *norm, const struct tensor *y, struct blend blend);

struct norm_gradients {
    const struct tensor *dy, *dx, *dscale, *dbias;
    struct blend data, parameters;
};
/* Measures x again unless the inverse deviation is given. */
bool norm_backward(const struct normalization *norm, const struct norm_gradients *gradients);

/* ---- Pooling ---- */

struct pool {
    enum pool_kind { POOL_MAX, POOL_AVERAGE_WITH_PADDING, POOL_AVERAGE } kind;
    enum padding { PAD_ZERO, PAD_NOTHING, PAD_EDGE } padding; /* as cudnnPaddingMode_t */
    bool spreads_nan;
    struct window window;
    int64_t taps[MOST_SPATIAL];
};

bool pool_fits(const struct pool *pool, const struct tensor *x, const struct tensor *y);
/* `choices` is shaped as y, and says which tap of each window held its maximum. */
bool pool_forward(const struct pool *pool, const struct tensor *x, const struct tensor *y,
                  const struct tensor *choices, struct blend blend);
/* A maximum needs either x or the choices. */
bool pool_backward(const struct pool *pool, const struct tensor *x, const struct tensor *choices,
                   const struct tensor *dy, const struct tensor *dx, struct blend blend);

/* ---- Random numbers ---- */

/* Value number `index` of SplitMix64, by Steele, Lea and Flood. It also serves to derive keys. */
static inline uint64_t random_bits(uint64_t key, uint64_t index)
{
    uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t random_key(uint64_t seed, uint64_t offset)
{
    return random_bits(random_bits(seed, 0), offset);
}

/* From 0 to just under 1. */
static inline float random_fraction(uint64_t key, uint64_t index)
{
    return (float)(random_bits(key, index) >> 40) * 0x1p-24F;
}

/* A new tensor of floats in row-major order: 1 with that probability, or else 0. */
struct tensor random_mask(const struct tensor *shape, uint64_t key, uint64_t first,
                          float probability);
/* y = x where the mask keeps it, scaled so that the mean stays. */
bool apply_dropout(const struct tensor *y, const struct tensor *x, const struct tensor *mask,
                   float dropped);

#endif
