/* Batch, instance, layer and RMS normalization, which differ only in their axes. The variance is
 * taken about the mean in a second pass, so that a large mean costs no digits. */
#include "libs/dnn/math/layers.h"

FORMULA(share, A / k[0])
FORMULA(squared_distance, (A - B) * (A - B) * k[0])
FORMULA(inverse_root, 1 / sqrt(A + k[0]))
FORMULA(normalized, (A - B) * C * D + E)
/* With a momentum of 1 the old value may be anything. */
FORMULA(running, (k[0] == 1 ? 0 : (1 - k[0]) * A) + k[0] * k[1] * B)

static const double zero_value = 0, one_value = 1;
static const struct tensor zero = {.data = (char *)&zero_value, .type = ELEMENT_DOUBLE};
static const struct tensor one = {.data = (char *)&one_value, .type = ELEMENT_DOUBLE};

struct statistics {
    struct tensor mean, variance, inverse_deviation;
};
#define STATISTICS __attribute__((cleanup(release_statistics))) struct statistics

static void release_statistics(struct statistics *statistics)
{
    tensor_release(&statistics->mean);
    tensor_release(&statistics->variance);
    tensor_release(&statistics->inverse_deviation);
}

static double terms_of(const struct normalization *norm)
{
    return (double)tensor_count(norm->x) / (double)tensor_count(&norm->shape);
}

static struct statistics measure(const struct normalization *norm)
{
    struct statistics found = {.mean = zero};
    double terms = terms_of(norm), weight = 1 / terms;
    if (norm->centers) {
        TEMPORARY sum = tensor_folded(&norm->shape, FOLD_SUM, OF(NULL, NULL, norm->x));
        found.mean = tensor_mapped(OF(share, &terms, &sum));
    }
    found.variance =
        tensor_folded(&norm->shape, FOLD_SUM, OF(squared_distance, &weight, norm->x, &found.mean));
    found.inverse_deviation = tensor_mapped(OF(inverse_root, &norm->epsilon, &found.variance));
    return found;
}

bool norm_infer(const struct normalization *norm, const struct tensor *y, struct blend blend)
{
    return tensor_map(y, blend,
                      OF(normalized, NULL, norm->x, norm->mean ?: &zero, norm->inverse_deviation,
                         norm->scale ?: &one, norm->bias ?: &zero));
}

bool norm_train(const struct normalization *norm, const struct tensor *y, struct blend blend)
{
    STATISTICS found = measure(norm);
    struct normalization measured = *norm;
    measured.mean = &found.mean;
    measured.inverse_deviation = &found.inverse_deviation;
    double terms = terms_of(norm);
    const double plain[] = {norm->momentum, 1};
    const double unbiased[] = {norm->momentum, terms > 1 ? terms / (terms - 1) : 1};
    return norm_infer(&measured, y, blend) &&
           (!norm->mean || tensor_copy(norm->mean, REPLACE, &found.mean)) &&
           (!norm->inverse_deviation ||
            tensor_copy(norm->inverse_deviation, REPLACE, &found.inverse_deviation)) &&
           (!norm->new_mean ||
            tensor_map(norm->new_mean, REPLACE, OF(running, plain, norm->old_mean, &found.mean))) &&
           (!norm->new_variance ||
            tensor_map(norm->new_variance, REPLACE,
                       OF(running, unbiased, norm->old_variance, &found.variance)));
}

/* The inputs are dy, the scale, x, the mean, the inverse deviation, and the two sums. */
FORMULA(scaled, (A * B))
FORMULA(correlated, A *B *(C - D) * E)
FORMULA(input_gradient, E *(A *B - (F + (C - D) * E * G) * k[0]))

bool norm_backward(const struct normalization *norm, const struct norm_gradients *gradients)
{
    STATISTICS found = norm->inverse_deviation ? (struct statistics){0} : measure(norm);
    const struct tensor *mean = norm->inverse_deviation ? norm->mean ?: &zero : &found.mean;
    const struct tensor *inverse = norm->inverse_deviation ?: &found.inverse_deviation;
    const struct tensor *x = norm->x, *dy = gradients->dy, *scale = norm->scale ?: &one;
    TEMPORARY dbias = tensor_folded(gradients->dbias ?: scale, FOLD_SUM, OF(NULL, NULL, dy));
    TEMPORARY dscale = tensor_folded(gradients->dscale ?: scale, FOLD_SUM,
                                     OF(correlated, NULL, dy, &one, x, mean, inverse));
    /* In a batch normalization the sums for dx are those two again, but for the scale. */
    bool repeats = tensor_same_shape(scale, &norm->shape) && tensor_same_shape(&dbias, scale) &&
                   tensor_same_shape(&dscale, scale);
    TEMPORARY sum = !norm->centers ? zero
                    : repeats      ? tensor_mapped(OF(scaled, NULL, &dbias, scale))
                              : tensor_folded(&norm->shape, FOLD_SUM, OF(scaled, NULL, dy, scale));
    TEMPORARY moment = repeats ? tensor_mapped(OF(scaled, NULL, &dscale, scale))
                               : tensor_folded(&norm->shape, FOLD_SUM,
                                               OF(correlated, NULL, dy, scale, x, mean, inverse));
    double weight = 1 / terms_of(norm);
    return tensor_map(gradients->dx, gradients->data,
                      OF(input_gradient, &weight, dy, scale, x, mean, inverse, &sum, &moment)) &&
           (!gradients->dscale || tensor_copy(gradients->dscale, gradients->parameters, &dscale)) &&
           (!gradients->dbias || tensor_copy(gradients->dbias, gradients->parameters, &dbias));
}
