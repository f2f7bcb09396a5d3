/* Reductions, and the two that a softmax starts with. */
#include "libs/dnn/math/layers.h"

FORMULA(magnitude, fabs(A))
FORMULA(square, (A * A))
FORMULA(nonzero, A == 0 ? 1 : A)
FORMULA(root, sqrt(A))
FORMULA(share, A / k[0])

static const struct {
    enum fold fold, fold_with_nan;
    formula *before, *after;
} reductions[REDUCTION_COUNT] = {
    [REDUCE_ADD] = {FOLD_SUM, FOLD_SUM, NULL, NULL},
    [REDUCE_MUL] = {FOLD_PRODUCT, FOLD_PRODUCT, NULL, NULL},
    [REDUCE_MIN] = {FOLD_MIN, FOLD_MIN_OR_NAN, NULL, NULL},
    [REDUCE_MAX] = {FOLD_MAX, FOLD_MAX_OR_NAN, NULL, NULL},
    [REDUCE_AMAX] = {FOLD_MAX, FOLD_MAX_OR_NAN, magnitude, NULL},
    [REDUCE_AVG] = {FOLD_SUM, FOLD_SUM, NULL, share},
    [REDUCE_NORM1] = {FOLD_SUM, FOLD_SUM, magnitude, NULL},
    [REDUCE_NORM2] = {FOLD_SUM, FOLD_SUM, square, root},
    [REDUCE_MUL_NO_ZEROS] = {FOLD_PRODUCT, FOLD_PRODUCT, nonzero, NULL},
};

enum fold reduction_fold(enum reduction how, bool spreads_nan)
{
    return spreads_nan ? reductions[how].fold_with_nan : reductions[how].fold;
}

bool reduce_into(enum reduction how, bool spreads_nan, const struct tensor *x,
                 const struct tensor *totals)
{
    return tensor_fold(totals, reduction_fold(how, spreads_nan),
                       OF(reductions[how].before, NULL, x));
}

bool reduce(enum reduction how, bool spreads_nan, const struct tensor *x, const struct tensor *y,
            struct blend blend)
{
    TEMPORARY totals = tensor_totals(y, reduction_fold(how, spreads_nan));
    double terms = (double)tensor_count(x) / (double)tensor_count(y);
    return reduce_into(how, spreads_nan, x, &totals) &&
           tensor_map(y, blend, OF(reductions[how].after, &terms, &totals));
}

FORMULA(larger, fmax(A, B))
FORMULA(weight, softmax_weight(A, B))

bool softmax_measure(const struct tensor *x, const struct tensor *shape, const struct tensor *sink,
                     struct tensor *largest, struct tensor *sum)
{
    *largest = tensor_folded(shape, FOLD_MAX, OF(NULL, NULL, x));
    if (sink && !tensor_map(largest, REPLACE, OF(larger, NULL, largest, sink)))
        return false;
    *sum = tensor_folded(shape, FOLD_SUM, OF(weight, NULL, x, largest));
    return sum->data && (!sink || tensor_map(sum, ACCUMULATE, OF(weight, NULL, sink, largest)));
}
