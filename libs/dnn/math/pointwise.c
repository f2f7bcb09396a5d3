#include "libs/dnn/math/pointwise.h"

#include "base/debug.h"

static inline double relu(double x, const double *k)
{
    double below = k[LOWER_SLOPE] != 0 ? (x - k[LOWER_CLIP]) * k[LOWER_SLOPE] : 0;
    return x <= k[LOWER_CLIP] ? k[LOWER_CLIP] + below : x > k[UPPER_CLIP] ? k[UPPER_CLIP] : x;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double sigmoid_slope(double x)
{
    double small = exp(-fabs(x));
    return small / ((1 + small) * (1 + small));
}

static double swish_slope(double x)
{
    return sigmoid(x) + x * sigmoid_slope(x);
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double normal_share(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

/* The sigmoid of this cubic is the usual approximation of normal_share. */
static const double linear_term = 2 * M_2_SQRTPI * M_SQRT1_2, cubic_term = 0.044715;

static double gelu_cubic(double x)
{
    return linear_term * x * (1 + cubic_term * x * x);
}

static double gelu_tanh_slope(double x)
{
    double inner = gelu_cubic(x);
    return sigmoid(inner) + x * sigmoid_slope(inner) * linear_term * (1 + 3 * cubic_term * x * x);
}

#define POINTWISE(NAME, number, inputs, expression) FORMULA(formula_##NAME, expression)
#include "libs/dnn/math/pointwise.def"

const struct pointwise *pointwise_find(int64_t mode)
{
    static const struct pointwise table[] = {
#define POINTWISE(NAME, number, inputs, expression) {MODE_##NAME, inputs, formula_##NAME},
#include "libs/dnn/math/pointwise.def"
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i].mode == mode)
            return &table[i];
    }
    return NULL;
}
