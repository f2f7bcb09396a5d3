/* From the plain product to D: the factors, the bias, the activations and their gradients. */
#include "libs/blaslt/matmul.h"

#include <math.h>
#include <stdlib.h>

/* GELU is x (1 + tanh(SLOPE (x + CUBIC x^3))) / 2, the approximation that cuBLASLt documents. */
#define SLOPE 0.7978845608028654
#define CUBIC 0.044715

/* (1 + tanh) / 2 is the logistic function of twice the argument. */
static double gelu_gate(double x)
{
    return 1 / (1 + exp(-2 * SLOPE * (x + CUBIC * x * x * x)));
}

static double gelu_derivative(double x)
{
    double gate = gelu_gate(x);
    return gate + x * gate * (1 - gate) * 2 * SLOPE * (1 + 3 * CUBIC * x * x);
}

static double scale_at(const float *scale)
{
    return scale ? *scale : 1;
}

static double scale_of_line(const struct matmul *matmul, const float *scales, int64_t line)
{
    return scales && matmul->scales_lines ? scales[line] : scale_at(scales);
}

/* `at` is the element's place in the auxiliary matrix, which for ReLU is one of bits. */
static double activate(const struct matmul_desc *desc, double x, int64_t at,
                       struct extremes *extremes)
{
    bool has_aux = desc->epilogue & EPILOGUE_AUX;
    uint8_t *bits = (uint8_t *)desc->aux;
    if (desc->epilogue & EPILOGUE_RELU) {
        if (has_aux)
            bits[at / 8] = (bits[at / 8] & ~(1U << at % 8)) | (unsigned)(x >= 0) << at % 8;
        return x < 0 ? 0 : x;
    }
    if (desc->epilogue & EPILOGUE_GELU) {
        if (has_aux) {
            extremes->aux = fmax(extremes->aux, fabs(x));
            number_store(desc->aux_type, desc->aux, at, x * scale_at(desc->aux_scale));
        }
        return x * gelu_gate(x);
    }
    if (desc->epilogue & EPILOGUE_DRELU)
        return bits[at / 8] >> at % 8 & 1 ? x : 0;
    if (desc->epilogue & EPILOGUE_DGELU)
        return x * gelu_derivative(creal(number_load(desc->aux_type, desc->aux, at)));
    return x;
}

double complex matmul_factor_at(const struct matmul *matmul, const struct factor *factor,
                                int64_t member, int64_t row)
{
    if (!factor->on_device)
        return factor->value;
    int64_t index = factor->per_row ? member * matmul->desc.alpha_stride + row : 0;
    return number_load(matmul->desc.scale_type, factor->on_device, index);
}

static double complex times(double complex factor, double complex value)
{
    return cimag(factor) == 0 ? creal(factor) * value : factor * value;
}

/* The gradient of a bias that went with op(A)'s rows or op(B)'s columns: their sums over k. */
static void sum_factor(const struct matmul *matmul, int64_t member)
{
    const struct matmul_desc *desc = &matmul->desc;
    bool of_a = desc->epilogue & EPILOGUE_BGRADA;
    const struct view *view = of_a ? &matmul->a : &matmul->b;
    struct matrix matrix = view_member(view, member);
    for (int64_t i = 0; i < (of_a ? view->rows : view->columns); i++) {
        double complex sum = 0;
        for (int64_t k = 0; matrix.data && k < matmul->a.columns; k++)
            sum += view_get(view, &matrix, of_a ? i : k, of_a ? k : i);
        number_store(desc->bias_type, desc->bias, member * desc->bias_stride + i, sum);
    }
}

/* What is the same all along a row of D. */
struct row {
    double complex alpha, beta;
    double bias, sum;
};

bool matmul_finish(const struct matmul *matmul, int64_t member, const struct matrix *product,
                   struct extremes *extremes)
{
    const struct matmul_desc *desc = &matmul->desc;
    struct matrix c = view_member(&matmul->c, member), d = view_member(&matmul->d, member);
    struct row *rows = calloc(product->rows, sizeof(*rows));
    if (!rows)
        return false;
    int64_t first_bias = member * desc->bias_stride;
    for (int64_t i = 0; i < product->rows; i++) {
        rows[i].alpha = matmul_factor_at(matmul, &matmul->alpha, member, i) *
                        scale_of_line(matmul, desc->a_scale, i);
        if (c.data)
            rows[i].beta =
                matmul_factor_at(matmul, &matmul->beta, member, i) * scale_at(desc->c_scale);
        if (desc->epilogue & EPILOGUE_BIAS)
            rows[i].bias = creal(number_load(desc->bias_type, desc->bias, first_bias + i));
    }
    bool has_half_sums = desc->scale_type == R_16F;
    double d_scale = scale_at(desc->d_scale);
    for (int64_t j = 0; j < product->columns; j++) {
        double b_scale = scale_of_line(matmul, desc->b_scale, j);
        for (int64_t i = 0; i < product->rows; i++) {
            double complex x = matrix_get(product, i, j);
            x = times(rows[i].alpha * b_scale, has_half_sums ? number_round(R_16F, x) : x);
            if (c.data && rows[i].beta != 0)
                x += times(rows[i].beta, view_get(&matmul->c, &c, i, j));
            if (desc->epilogue != EPILOGUE_NONE) {
                int64_t at = member * desc->aux_stride + j * desc->aux_step + i;
                x = activate(desc, creal(x) + rows[i].bias, at, extremes);
                rows[i].sum += creal(x);
            }
            if (desc->d_largest)
                extremes->d = fmax(extremes->d, fabs(creal(x)));
            view_set(&matmul->d, &d, i, j, d_scale * x);
        }
    }
    for (int64_t i = 0; desc->epilogue & EPILOGUE_BGRAD && i < product->rows; i++)
        number_store(desc->bias_type, desc->bias, first_bias + i, rows[i].sum);
    if (desc->epilogue & (EPILOGUE_BGRADA | EPILOGUE_BGRADB))
        sum_factor(matmul, member);
    free(rows);
    return true;
}
