/* Element-wise work on tensors of any types and strides. Inputs are broadcast along their axes of
 * size 1, converted to rows of doubles, and given to a formula. The workers share large tensors. */
#ifndef HOSTWARP_LIBS_DNN_MATH_MAP_H
#define HOSTWARP_LIBS_DNN_MATH_MAP_H

#include "base/x86/attributes.h"
#include "libs/dnn/math/tensor.h"

#include <math.h>

/* An output becomes alpha × result + beta × itself. It is not read if beta is 0. */
struct blend {
    double alpha, beta;
};
#define REPLACE ((struct blend){1, 0})
#define ACCUMULATE ((struct blend){1, 1})

enum { ROW_LENGTH = 256, MOST_INPUTS = 7 };
typedef void formula(double *restrict out, const double (*in)[ROW_LENGTH], const double *k, int n);

/* Defines a formula. In the expression, A to G are the inputs, and k[] the caller's constants. */
#define FORMULA(name, expression)                                                            \
    CPU_UNFUSED_WIDTHS static void name(double *restrict out, const double(*in)[ROW_LENGTH], \
                                        const double *k, int n)                              \
    {                                                                                        \
        (void)k, (void)in;                                                                   \
        for (int i = 0; i < n; i++)                                                          \
            out[i] = (expression);                                                           \
    }
#define A in[0][i]
#define B in[1][i]
#define C in[2][i]
#define D in[3][i]
#define E in[4][i]
#define F in[5][i]
#define G in[6][i]

/* This lets a loop call the vector form in glibc's libmvec. */
#if __has_attribute(simd)
double exp(double x)
    __attribute__((simd("notinbranch"))); // NOLINT(readability-redundant-declaration)
#endif

/* A masked score is −∞, for which that form would take a slow path. */
static inline double exp_or_zero(double x)
{
    double is_kept = !(x < -700);
    return exp(x < -700 ? -700 : x) * is_kept;
}

/* exp(x − largest), and 0 for a masked x even if all are masked. */
static inline double softmax_weight(double x, double largest)
{
    return exp_or_zero(x - (largest == -INFINITY ? 0 : largest));
}

/* A formula with its constants and inputs. Without a formula it is the first input. */
struct expression {
    formula *formula;
    const double *constants;
    const struct tensor *inputs[MOST_INPUTS];
};
#define OF(formula, constants, ...) (&(struct expression){formula, constants, {__VA_ARGS__}})

/* The output may be one of the inputs. */
bool tensor_map(const struct tensor *out, struct blend blend, const struct expression *expression);
bool tensor_copy(const struct tensor *out, struct blend blend, const struct tensor *in);
bool tensor_fill(const struct tensor *out, double value);
/* A new tensor of doubles, shaped as the first input. */
struct tensor tensor_mapped(const struct expression *expression);

/* The extremes pass over a NaN, unless their names say otherwise. */
enum fold { FOLD_SUM, FOLD_PRODUCT, FOLD_MIN, FOLD_MAX, FOLD_MIN_OR_NAN, FOLD_MAX_OR_NAN };

/* Doubles of that shape, with the value that a fold starts from. */
struct tensor tensor_totals(const struct tensor *shape, enum fold fold);
/* Folds the expression into the totals along their axes of size 1. The first input has the whole
 * shape. The order of a sum depends on shapes and strides only. */
bool tensor_fold(const struct tensor *totals, enum fold fold, const struct expression *expression);
/* Both in turn. */
struct tensor tensor_folded(const struct tensor *shape, enum fold fold,
                            const struct expression *expression);

#endif
