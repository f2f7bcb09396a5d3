/* cublasLtMatmul: its operands, and the plain product. */
#include "libs/blaslt/matmul.h"

#include "libs/blas/long_sum.h"
#include "libs/common/openblas.h"

#include <stdlib.h>

/* "R" is OpenBLAS's letter for conjugating alone. */
static const char *operation_of(const struct view *view)
{
    return &"NTRC"[view->transposed + 2 * view->conjugated];
}

static bool multiply(const struct matmul *matmul, int64_t member, const struct matrix *product)
{
    struct matrix given_a = view_member(&matmul->a, member);
    struct matrix given_b = view_member(&matmul->b, member);
    if (!given_a.data || !given_b.data) /* k or alpha is 0 */
        return true;
    struct matrix a = matrix_as_type(&given_a, matmul->type);
    struct matrix b = matrix_as_type(&given_b, matmul->type);
    struct plain_product factors = {
        matmul->gemm, a, b, operation_of(&matmul->a), operation_of(&matmul->b), .alpha = 1};
    bool done = a.data && b.data && long_sum_multiply(&factors, matmul->a.columns, product);
    if (done && matmul->has_fast_sums)
        done = matmul_redo_with_fast_sums(matmul, &a, &b, product);
    if (a.data != given_a.data)
        free(a.data);
    if (b.data != given_b.data)
        free(b.data);
    return done;
}

static bool uses_bias(const struct matmul *matmul)
{
    return matmul->desc.epilogue &
           (EPILOGUE_BIAS | EPILOGUE_BGRAD | EPILOGUE_BGRADA | EPILOGUE_BGRADB);
}

static bool may_access_scales(const struct matmul *matmul)
{
    const struct matmul_desc *desc = &matmul->desc;
    const struct {
        const float *address;
        int64_t count;
        enum access access;
    } scales[] = {
        {desc->a_scale, matmul->scales_lines ? matmul->d.rows : 1, READS},
        {desc->b_scale, matmul->scales_lines ? matmul->d.columns : 1, READS},
        {desc->c_scale, 1, READS},
        {desc->d_scale, 1, READS},
        {desc->aux_scale, 1, READS},
        {desc->d_largest, 1, WRITES},
        {desc->aux_largest, 1, WRITES},
    };
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        if (scales[i].address &&
            !lib_op_may_access(&matmul->op, "a scale", scales[i].address, scales[i].count,
                               sizeof(float), scales[i].access))
            return false;
    }
    return true;
}

static bool may_access_factor(const struct matmul *matmul, const struct factor *factor,
                              int64_t member)
{
    struct matrix values = {(char *)factor->on_device, matmul->desc.scale_type, 1, 1, 1};
    if (factor->per_row) {
        values.data = matrix_address(&values, member * matmul->desc.alpha_stride, 0);
        values.rows = matmul->d.rows;
    }
    return !factor->on_device ||
           lib_op_may_access_matrix(&matmul->op, "alpha or beta", &values, READS);
}

static bool may_access_bias(const struct matmul *matmul, int64_t member)
{
    const struct matmul_desc *desc = &matmul->desc;
    int64_t length = desc->epilogue & EPILOGUE_BGRADB ? matmul->d.columns : matmul->d.rows;
    struct matrix bias = {desc->bias, desc->bias_type, length, 1, length};
    bias.data = matrix_address(&bias, member * desc->bias_stride, 0);
    return lib_op_may_access_matrix(&matmul->op, "the bias", &bias,
                                    desc->epilogue & EPILOGUE_BIAS ? READS : WRITES);
}

static bool may_access_aux(const struct matmul *matmul, int64_t member)
{
    const struct matmul_desc *desc = &matmul->desc;
    bool is_bits = desc->epilogue & (EPILOGUE_RELU | EPILOGUE_DRELU);
    int64_t per_element = is_bits ? 8 : 1;
    struct matrix aux = {desc->aux, is_bits ? R_8I : desc->aux_type,
                         (matmul->d.rows + per_element - 1) / per_element, matmul->d.columns,
                         desc->aux_step / per_element};
    aux.data = matrix_address(&aux, member * desc->aux_stride / per_element, 0);
    bool is_read = desc->epilogue & (EPILOGUE_DRELU | EPILOGUE_DGELU);
    return lib_op_may_access_matrix(&matmul->op, "the auxiliary matrix", &aux,
                                    is_read ? READS : WRITES);
}

/* A beta of 0 spares its row, and may lie on the device. */
static enum access access_to_c(const struct matmul *matmul, int64_t member)
{
    int64_t count = matmul->beta.per_row ? matmul->d.rows : 1, zeros = 0;
    for (int64_t i = 0; i < count; i++)
        zeros += matmul_factor_at(matmul, &matmul->beta, member, i) == 0;
    return zeros == count ? EXISTS : zeros ? READS_IN_PART : READS;
}

static bool may_access_member(const struct matmul *matmul, int64_t member)
{
    const struct lib_op *op = &matmul->op;
    return view_may_be_accessed(&matmul->a, member, op, "A", READS) &&
           view_may_be_accessed(&matmul->b, member, op, "B", READS) &&
           may_access_factor(matmul, &matmul->alpha, member) &&
           may_access_factor(matmul, &matmul->beta, member) &&
           view_may_be_accessed(&matmul->c, member, op, "C", access_to_c(matmul, member)) &&
           view_may_be_accessed(&matmul->d, member, op, "D", WRITES) &&
           (!uses_bias(matmul) || may_access_bias(matmul, member)) &&
           (!(matmul->desc.epilogue & EPILOGUE_AUX) || may_access_aux(matmul, member));
}

static bool compute_member(const struct matmul *matmul, int64_t member, struct extremes *extremes)
{
    struct matrix product = matrix_allocate(matmul->type, matmul->d.rows, matmul->d.columns);
    bool done = product.data && multiply(matmul, member, &product) &&
                matmul_finish(matmul, member, &product, extremes);
    free(product.data);
    return done;
}

static bool run_member(const void *matmul, int64_t member)
{
    return compute_member(matmul, member, &(struct extremes){0});
}

static bool run(const struct lib_op *op)
{
    const struct matmul *matmul = (const struct matmul *)op;
    int64_t count = matmul->d.layout.batch_count, m = matmul->d.rows, n = matmul->d.columns;
    bool done = may_access_scales(matmul);
    for (int64_t i = 0; done && i < count; i++)
        done = may_access_member(matmul, i);
    if (!done)
        return false;
    if (!matmul->desc.d_largest && !matmul->desc.aux_largest)
        return openblas_run_batch(count, (size_t)m * n + (size_t)(m + n) * matmul->a.columns,
                                  run_member, matmul);
    struct extremes extremes = {0};
    for (int64_t i = 0; done && i < count; i++)
        done = compute_member(matmul, i, &extremes);
    if (matmul->desc.d_largest)
        *matmul->desc.d_largest = (float)extremes.d;
    if (matmul->desc.aux_largest)
        *matmul->desc.aux_largest = (float)extremes.aux;
    return done;
}

static bool take_factors(struct matmul *matmul, const void *alpha, const void *beta)
{
    enum pointer_mode mode = matmul->desc.pointer_mode;
    enum number_type type = matmul->desc.scale_type;
    if (!alpha || (!beta && mode != ALPHA_VECTOR_BETA_ZERO))
        return false;
    if (mode == ON_HOST)
        matmul->alpha.value = number_load(type, alpha, 0);
    else
        matmul->alpha = (struct factor){.on_device = alpha, .per_row = mode != ON_DEVICE};
    if (mode == ON_HOST || mode == ALPHA_VECTOR_BETA_ON_HOST)
        matmul->beta.value = number_load(type, beta, 0);
    else if (mode != ALPHA_VECTOR_BETA_ZERO)
        matmul->beta = (struct factor){.on_device = beta, .per_row = mode != ON_DEVICE};
    return true;
}

static bool has_operands(const struct matmul *matmul)
{
    const struct matmul_desc *desc = &matmul->desc;
    bool multiplies = matmul->a.columns && (matmul->alpha.on_device || matmul->alpha.value != 0);
    return matmul->d.data && (!multiplies || (matmul->a.data && matmul->b.data)) &&
           (matmul->beta.value == 0 || matmul->c.data) &&
           uses_bias(matmul) == (desc->bias != NULL) &&
           (!(desc->epilogue & EPILOGUE_AUX) || (desc->aux && desc->aux_step >= matmul->d.rows));
}

EXPORTED int cublasLtMatmul(const void *handle, const struct matmul_desc *desc, const void *alpha,
                            char *a, const struct layout *a_layout, char *b,
                            const struct layout *b_layout, const void *beta, char *c,
                            const struct layout *c_layout, char *d, const struct layout *d_layout,
                            const void *algorithm, void *workspace, size_t workspace_size,
                            cudaStream_t stream)
{
    static struct fortran_routine gemm = {.pattern = "?gemm"};
    (void)algorithm, (void)workspace, (void)workspace_size;
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    struct matmul matmul;
    int status = matmul_describe(&matmul, __func__, desc, a_layout, b_layout, c_layout, d_layout);
    if (status || !matmul.d.layout.batch_count)
        return status;
    if (!matmul.d.rows || !matmul.d.columns) /* a card fails to launch the empty grid */
        return stand_in_refuse(BLAS_EXECUTION_FAILED, __func__, "D is empty");
    matmul.op.run = run;
    matmul.a.data = a, matmul.b.data = b, matmul.c.data = c, matmul.d.data = d;
    if (!take_factors(&matmul, alpha, beta) || !has_operands(&matmul))
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__,
                               "an operand is NULL, or a bias is unused");
    if (!matmul.beta.on_device && matmul.beta.value == 0)
        matmul.c.data = NULL;
    if (!(matmul.gemm = openblas_find(&gemm, matmul.type)))
        return BLAS_NOT_SUPPORTED;
    if (!lib_op_choose_stream(&matmul.op, stream))
        return BLAS_EXECUTION_FAILED;
    return lib_op_submit_copy(&matmul.op, sizeof matmul) ? BLAS_SUCCESS : BLAS_EXECUTION_FAILED;
}
