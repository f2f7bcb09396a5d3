/* Sums are taken in lanes within a block, and above that pairwise in double precision. */
#include "libs/blas/reduce.h"

#include "base/x86/attributes.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

enum { BLOCK = 1024, LANES = 16 };

/* The real or the imaginary parts of a vector. */
struct reals {
    const void *first;
    int64_t step; /* in reals; it may be 0 or negative */
    bool is_double;
};

enum part { REAL, IMAGINARY };

static struct reals reals_of(const struct blas_call *call, enum operand_slot slot, enum part part)
{
    const struct operand *vector = &call->operands[slot];
    const struct matrix *matrix = &vector->matrix;
    enum number_type real = number_real_type(matrix->type);
    int64_t step = matrix->step * (number_is_complex(matrix->type) ? 2 : 1);
    const char *first = matrix_address(matrix, 0, vector->backwards ? matrix->columns - 1 : 0);
    return (struct reals){first + part * number_size(real), vector->backwards ? -step : step,
                          real == R_64F};
}

static inline double real_at(struct reals reals, int64_t index)
{
    return reals.is_double ? ((const double *)reals.first)[index * reals.step]
                           : ((const float *)reals.first)[index * reals.step];
}

enum term { PRODUCT_OF_BOTH, MAGNITUDE, SCALED_SQUARE };

struct series {
    enum term term;
    struct reals x, y;
    double scale;
};

static inline double term_at(const struct series *series, int64_t index)
{
    double x = real_at(series->x, index);
    if (series->term == SCALED_SQUARE)
        return (x * series->scale) * (x * series->scale);
    return series->term == MAGNITUDE ? fabs(x) : x * real_at(series->y, index);
}

/* Each caller passes constants, and so gets a loop of its own with no tests inside. */
#define SPECIALIZED __attribute__((always_inline)) static inline

SPECIALIZED double sum_in_lanes(struct series series, int64_t first, int64_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    int64_t index = first, end = first + count;
    for (; index + LANES <= end; index += LANES) {
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += term_at(&series, index + lane);
    }
    for (; index < end; index++)
        sum += term_at(&series, index);
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

SPECIALIZED double sum_block_as(struct series series, enum term term, bool is_double, int64_t first,
                                int64_t count)
{
    series.term = term;
    series.x.is_double = series.y.is_double = is_double;
    if (series.x.step != 1 || (term == PRODUCT_OF_BOTH && series.y.step != 1))
        return sum_in_lanes(series, first, count);
    series.x.step = series.y.step = 1;
    return sum_in_lanes(series, first, count);
}

/* Widening each float would halve the speed, and a lane's few terms lose little without it. */
SPECIALIZED double sum_float_products(const float x[BLOCK], const float y[BLOCK])
{
    enum { FLOAT_LANES = 2 * LANES };
    float lanes[FLOAT_LANES] = {0};
    for (int index = 0; index < BLOCK; index += FLOAT_LANES) {
#pragma GCC unroll 32
        for (int lane = 0; lane < FLOAT_LANES; lane++)
            lanes[lane] += x[index + lane] * y[index + lane];
    }
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += (double)lanes[lane] + lanes[LANES + lane];
    return sum;
}

CPU_UNFUSED_WIDTHS static double sum_block(const struct series *series, int64_t first,
                                           int64_t count)
{
#define SUM_AS(term)                                                       \
    (series->x.is_double ? sum_block_as(*series, term, true, first, count) \
                         : sum_block_as(*series, term, false, first, count))
    if (series->term == PRODUCT_OF_BOTH && count == BLOCK && !series->x.is_double &&
        series->x.step == 1 && series->y.step == 1)
        return sum_float_products((const float *)series->x.first + first,
                                  (const float *)series->y.first + first);
    if (series->term == PRODUCT_OF_BOTH)
        return SUM_AS(PRODUCT_OF_BOTH);
    return series->term == MAGNITUDE ? SUM_AS(MAGNITUDE) : SUM_AS(SCALED_SQUARE);
}

static double sum_range(const struct series *series, int64_t first, int64_t count)
{
    if (count <= BLOCK)
        return sum_block(series, first, count);
    int64_t half = roundup(count / 2, BLOCK);
    return sum_range(series, first, half) + sum_range(series, first + half, count - half);
}

static double sum_products(const struct blas_call *call, enum part of_x, enum part of_y)
{
    struct series series = {PRODUCT_OF_BOTH, reals_of(call, X, of_x), reals_of(call, Y, of_y), 1};
    return sum_range(&series, 0, call->sizes[SIZE_N]);
}

static unsigned part_count(const struct blas_call *call)
{
    return number_is_complex(call->type) ? 2 : 1;
}

/* Sums a term of each real and each imaginary part of x. */
static double sum_parts(const struct blas_call *call, enum term term, double scale)
{
    double sum = 0;
    for (enum part part = REAL; part < part_count(call); part++) {
        struct series series = {.term = term, .x = reals_of(call, X, part), .scale = scale};
        sum += sum_range(&series, 0, call->sizes[SIZE_N]);
    }
    return sum;
}

static bool store_result(const struct blas_call *call, double complex value)
{
    number_store(call->result_type, call->pointers[POINTER_RESULT], 0, value);
    return true;
}

/* `sign` is -1 to conjugate x. */
static bool run_product(const struct blas_call *call, double sign)
{
    double real = sum_products(call, REAL, REAL), imaginary = 0;
    if (number_is_complex(call->type)) {
        real -= sign * sum_products(call, IMAGINARY, IMAGINARY);
        imaginary =
            sum_products(call, REAL, IMAGINARY) + sign * sum_products(call, IMAGINARY, REAL);
    }
    return store_result(call, __builtin_complex(real, imaginary));
}

bool blas_run_dot(const struct blas_call *call)
{
    return run_product(call, 1);
}

bool blas_run_dotc(const struct blas_call *call)
{
    return run_product(call, -1);
}

bool blas_run_asum(const struct blas_call *call)
{
    return store_result(call, sum_parts(call, MAGNITUDE, 1));
}

/* NaNs are left out. */
static double largest_part(const struct blas_call *call)
{
    double largest = 0;
    for (enum part part = REAL; part < part_count(call); part++) {
        struct reals x = reals_of(call, X, part);
        for (int64_t i = 0; i < call->sizes[SIZE_N]; i++)
            largest = MAX(fabs(real_at(x, i)), largest);
    }
    return largest;
}

bool blas_run_nrm2(const struct blas_call *call)
{
    double squares = sum_parts(call, SCALED_SQUARE, 1);
    if (isfinite(squares) && squares > DBL_MIN / DBL_EPSILON)
        return store_result(call, sqrt(squares));
    /* The squares may have overflowed or underflowed. Scaling by a power of two is exact. */
    double largest = largest_part(call);
    if (isinf(largest)) /* on a GPU it outweighs a NaN in single precision only */
        return store_result(call, number_real_type(call->type) == R_32F ? largest : squares);
    double scale = largest > 1 ? 0x1p-600 : 0x1p600;
    return store_result(call, sqrt(sum_parts(call, SCALED_SQUARE, scale)) / scale);
}

/* Whether `sign` times the magnitude of any of BLOCK adjacent reals is above `best`. */
#define DEFINE_ANY_ABOVE(name, real, integer, magnitude)                           \
    CPU_UNFUSED_WIDTHS static bool name(const real x[BLOCK], real sign, real best) \
    {                                                                              \
        integer found = 0;                                                         \
        _Pragma("GCC unroll 4") for (int i = 0; i < BLOCK; i++) found |=           \
            -(integer)(sign * magnitude(x[i]) > best);                             \
        return found;                                                              \
    }
DEFINE_ANY_ABOVE(any_float_above, float, int32_t, fabsf)
DEFINE_ANY_ABOVE(any_double_above, double, int64_t, fabs)

/* Most blocks of a long vector hold nothing better, which vector instructions find out quickly. */
static bool can_skip_block(struct reals x, int64_t first, double sign, double best)
{
    if (x.step != 1 || isnan(best))
        return false;
    return x.is_double ? !any_double_above((const double *)x.first + first, sign, best)
                       : !any_float_above((const float *)x.first + first, (float)sign, (float)best);
}

/* The first element for which `sign` times |re| + |im| is largest, counted from 1. A NaN is found
 * only if there is nothing else. */
SPECIALIZED int64_t search_as(const struct blas_call *call, bool is_double, bool is_complex,
                              double sign)
{
    struct reals real = reals_of(call, X, REAL), imaginary = reals_of(call, X, IMAGINARY);
    real.is_double = imaginary.is_double = is_double;
    int64_t count = call->sizes[SIZE_N], position = count > 0;
    double best = NAN;
    for (int64_t first = 0; first < count; first += BLOCK) {
        if (first + BLOCK <= count && can_skip_block(real, first, sign, best))
            continue;
        for (int64_t i = first; i < MIN(first + BLOCK, count); i++) {
            double size = fabs(real_at(real, i));
            if (is_complex) {
                size += fabs(real_at(imaginary, i));
                size = is_double ? size : (float)size;
            }
            if (__builtin_expect(!(sign * size <= best), false) && !isnan(size)) {
                best = sign * size;
                position = i + 1;
            }
        }
    }
    return position;
}

static bool run_search(const struct blas_call *call, double sign)
{
    int64_t position = call->type == R_32F   ? search_as(call, false, false, sign)
                       : call->type == R_64F ? search_as(call, true, false, sign)
                                             : search_as(call, call->type == C_64F, true, sign);
    if (call->interface == SIZES_64)
        *(int64_t *)call->pointers[POINTER_RESULT] = position;
    else
        *(int *)call->pointers[POINTER_RESULT] = (int)position;
    return true;
}

bool blas_run_amax(const struct blas_call *call)
{
    return run_search(call, 1);
}

bool blas_run_amin(const struct blas_call *call)
{
    return run_search(call, -1);
}
