/* cublasLtMatrixTransform: C = alpha op(A) + beta op(B), across types and orders. */
#include "libs/blaslt/descriptors.h"

struct transform {
    struct lib_op op;
    enum number_type scale_type;
    struct term {
        struct view view;      /* its data are NULL if the term is absent */
        const void *on_device; /* the factor, or NULL and then: */
        double complex factor;
    } terms[2];
    struct view c;
};

static bool may_access_member(const struct transform *transform, int member)
{
    const struct lib_op *op = &transform->op;
    for (int t = 0; t < 2; t++) {
        const struct term *term = &transform->terms[t];
        struct matrix factor = {(char *)term->on_device, transform->scale_type, 1, 1, 1};
        if (factor.data && !lib_op_may_access_matrix(op, "a factor", &factor, READS))
            return false;
        bool is_spared = factor.data && matrix_get(&factor, 0, 0) == 0;
        if (!view_may_be_accessed(&term->view, member, op, t ? "B" : "A",
                                  is_spared ? EXISTS : READS))
            return false;
    }
    return view_may_be_accessed(&transform->c, member, op, "C", WRITES);
}

static bool run(const struct lib_op *op)
{
    const struct transform *transform = (const struct transform *)op;
    const struct term *terms = transform->terms;
    for (int member = 0; member < transform->c.layout.batch_count; member++) {
        if (!may_access_member(transform, member))
            return false;
        struct matrix c = view_member(&transform->c, member), sources[2];
        double complex factors[2];
        for (int t = 0; t < 2; t++) {
            sources[t] = view_member(&terms[t].view, member);
            factors[t] = terms[t].on_device
                             ? number_load(transform->scale_type, terms[t].on_device, 0)
                             : terms[t].factor;
        }
        for (int64_t j = 0; j < transform->c.columns; j++) {
            for (int64_t i = 0; i < transform->c.rows; i++) {
                double complex sum = 0;
                for (int t = 0; t < 2; t++) {
                    if (sources[t].data && factors[t] != 0)
                        sum += factors[t] * view_get(&terms[t].view, &sources[t], i, j);
                }
                view_set(&transform->c, &c, i, j, sum);
            }
        }
    }
    return true;
}

static int take_term(struct transform *transform, int index, int pointer_mode, const void *factor,
                     const void *data, const struct layout *layout, int operation)
{
    struct term *term = &transform->terms[index];
    const struct lib_op *op = &transform->op;
    if (factor && pointer_mode == ON_HOST)
        term->factor = number_load(transform->scale_type, factor, 0);
    else
        term->on_device = factor;
    if (term->factor == 0 && !(term->on_device && data))
        return BLAS_SUCCESS;
    int status = view_make(&term->view, op->name, data, layout, operation);
    if (status)
        return status;
    if (!data || term->view.rows != transform->c.rows ||
        term->view.columns != transform->c.columns ||
        layout->batch_count != transform->c.layout.batch_count)
        return stand_in_refuse(BLAS_INVALID_VALUE, op->name,
                               "an operand is NULL or of another shape");
    return BLAS_SUCCESS;
}

EXPORTED int cublasLtMatrixTransform(const void *handle, const struct transform_desc *desc,
                                     const void *alpha, const void *a,
                                     const struct layout *a_layout, const void *beta, const void *b,
                                     const struct layout *b_layout, void *c,
                                     const struct layout *c_layout, cudaStream_t stream)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!desc || !c || !number_size(desc->scale_type) || (unsigned)desc->pointer_mode > ON_DEVICE)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "C is NULL or the description bad");
    struct transform transform = {.op = {.name = __func__, .run = run}, desc->scale_type};
    if (!lib_op_choose_stream(&transform.op, stream))
        return BLAS_EXECUTION_FAILED;
    int status = view_make(&transform.c, __func__, c, c_layout, OP_N);
    status =
        status ?: take_term(&transform, 0, desc->pointer_mode, alpha, a, a_layout, desc->transa);
    status =
        status ?: take_term(&transform, 1, desc->pointer_mode, beta, b, b_layout, desc->transb);
    if (status)
        return status;
    return lib_op_submit_copy(&transform.op, sizeof transform) ? BLAS_SUCCESS
                                                               : BLAS_EXECUTION_FAILED;
}
