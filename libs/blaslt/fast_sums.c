/* FP8's fast accumulation on compute capability 9, where the tensor cores keep the running sum.
 * It loses ten of an f32's bits, and tests of FP8 kernels count on their reference doing the same.
 * jit/routines/matrix.h describes the arithmetic. */
#include "libs/blaslt/matmul.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LANES = 16, STEP = 32, FRACTION_BITS = 13, EXPONENT_FIELD = 0x7f800000 };

struct factors {
    const struct matrix *a, *b, *product;
    float least_a, least_b;
};

/* One number from each of several rows of op(A). */
struct lanes {
    float value[LANES], unit[LANES];
};

static float masked(float value, uint32_t mask)
{
    union {
        float value;
        uint32_t bits;
    } number = {value};
    number.bits &= mask;
    return number.value;
}

static float finite_at(const struct matrix *matrix, int64_t k, int64_t line)
{
    float value = ((const float *)matrix->data)[line * matrix->step + k];
    return isfinite(value) ? value : 0;
}

/* Two to the power of its exponent, which for a subnormal is that of the `least` normal. */
static float unit_of(float value, float least)
{
    return value == 0 ? 0 : MAX(masked(value, EXPONENT_FIELD), least);
}

static void add_step(float *restrict sums, const struct lanes *a, const struct factors *factors,
                     int64_t first, int64_t column)
{
    int64_t count = MIN(STEP, factors->a->rows - first);
    float b[STEP], top[LANES], scale[LANES];
    int32_t total[LANES];
    for (int i = 0; i < LANES; i++)
        top[i] = MAX(masked(sums[i], EXPONENT_FIELD), 0x1p-100F);
    for (int64_t k = 0; k < count; k++) {
        b[k] = finite_at(factors->b, first + k, column);
        float unit = unit_of(b[k], factors->least_b);
        for (int i = 0; i < LANES; i++)
            top[i] = MAX(top[i], a[first + k].unit[i] * unit);
    }
    for (int i = 0; i < LANES; i++) {
        scale[i] = (1 << FRACTION_BITS) / top[i];
        total[i] = (int32_t)(sums[i] * scale[i]);
    }
    for (int64_t k = 0; k < count; k++)
        for (int i = 0; i < LANES; i++)
            total[i] += (int32_t)(a[first + k].value[i] * b[k] * scale[i]);
    for (int i = 0; i < LANES; i++)
        sums[i] = masked((float)total[i] / scale[i], ~0U << (23 - FRACTION_BITS));
}

static bool redo_rows(const void *data, size_t piece)
{
    const struct factors *factors = data;
    const struct matrix *product = factors->product;
    int64_t depth = factors->a->rows, first = (int64_t)piece * LANES;
    int64_t rows = MIN(LANES, product->rows - first);
    struct lanes *a = calloc(depth, sizeof *a);
    if (!a)
        return false;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t k = 0; k < depth; k++) {
            a[k].value[i] = finite_at(factors->a, k, first + i);
            a[k].unit[i] = unit_of(a[k].value[i], factors->least_a);
        }
    }
    for (int64_t column = 0; column < product->columns; column++) {
        float sums[LANES] = {0}, *results = (float *)matrix_address(product, first, column);
        for (int64_t k = 0; k < depth; k += STEP)
            add_step(sums, a, factors, k, column);
        for (int64_t i = 0; i < rows; i++)
            results[i] = isfinite(results[i]) ? sums[i] : results[i];
    }
    free(a);
    return true;
}

static float least_normal(const struct view *view)
{
    return view->layout.type == R_E4M3 ? 0x1p-6F : 0x1p-14F;
}

bool matmul_redo_with_fast_sums(const struct matmul *matmul, const struct matrix *a,
                                const struct matrix *b, const struct matrix *product)
{
    struct factors factors = {a, b, product, least_normal(&matmul->a), least_normal(&matmul->b)};
    return lib_op_share((product->rows + LANES - 1) / LANES, redo_rows, &factors);
}
