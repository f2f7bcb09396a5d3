/* Copying, filling and combining whole tensors. */
#include "libs/dnn/legacy/job.h"

static bool run_copy(const struct job *job)
{
    return tensor_copy(job_tensor(job, 1), job->operands[1].blend, job_tensor(job, 0));
}

EXPORTED enum dnn_status cudnnTransformTensor(const struct dnn_handle *handle, const void *alpha,
                                              SOURCE(x), const void *beta, TARGET(y))
{
    struct job job = JOB(run_copy, IN(x), OUT(y));
    TRY(job_bind(handle, &job));
    REQUIRE(job_has_one_shape(&job, 0, 1), "the shapes differ");
    return job_submit(handle, &job, sizeof job);
}

EXPORTED enum dnn_status cudnnAddTensor(const struct dnn_handle *handle, const void *alpha,
                                        SOURCE(a), const void *beta, TARGET(c))
{
    struct job job = JOB(run_copy, IN(a), OUT(c));
    TRY(job_bind(handle, &job));
    REQUIRE(tensor_broadcasts_to(a_desc, c_desc) && job_has_one_type(&job, 0, 1),
            "the shapes or the types do not match");
    return job_submit(handle, &job, sizeof job);
}

/* These two find their number in the operand's alpha. */
static bool run_fill(const struct job *job)
{
    return tensor_fill(job_tensor(job, 0), job->operands[0].blend.alpha);
}

static bool run_scale(const struct job *job)
{
    return tensor_copy(job_tensor(job, 0), job->operands[0].blend, job_tensor(job, 0));
}

EXPORTED enum dnn_status cudnnSetTensor(const struct dnn_handle *handle, TARGET(y),
                                        const void *value)
{
    struct job job = JOB(run_fill, OPERAND(y, y_desc, WRITES));
    TRY(job_bind(handle, &job));
    REQUIRE(value, "the value is NULL");
    elements_load(y_desc->type, value, 1, 1, &job.operands[0].blend.alpha);
    return job_submit(handle, &job, sizeof job);
}

EXPORTED enum dnn_status cudnnScaleTensor(const struct dnn_handle *handle, TARGET(y),
                                          const void *alpha)
{
    struct job job = JOB(run_scale, OPERAND(y, y_desc, UPDATES));
    TRY(job_bind(handle, &job));
    REQUIRE(alpha, "the factor is NULL");
    job.operands[0].blend.alpha = read_factor(alpha, y_desc);
    return job_submit(handle, &job, sizeof job);
}

/* ---- cudnnOpTensor ---- */

struct combiner {
    unsigned operation, precision, spreads_nan;
};
DESCRIPTOR_LIFETIME(OpTensor, struct combiner, 0)

/* The constants are the two alphas, and whether a NaN spreads. */
FORMULA(sum, k[0] * A + k[1] * B)
FORMULA(product, k[0] * A * (k[1] * B))
FORMULA(smaller, k[2] != 0 && isunordered(A, B) ? NAN : fmin(k[0] * A, k[1] * B))
FORMULA(larger, k[2] != 0 && isunordered(A, B) ? NAN : fmax(k[0] * A, k[1] * B))
FORMULA(root, sqrt(k[0] * A))
FORMULA(complement, 1 - k[0] * A)
static formula *const combinations[] = {sum, product, smaller, larger, root, complement};
enum { FIRST_UNARY = 4 };

EXPORTED enum dnn_status cudnnSetOpTensorDescriptor(struct combiner *combiner, unsigned operation,
                                                    unsigned precision, unsigned spreads_nan)
{
    REQUIRE(combiner && operation < COUNT_OF(combinations) && precision < ELEMENT_TYPE_COUNT &&
                spreads_nan <= 1,
            "an argument is NULL or out of range");
    *combiner = (struct combiner){operation, precision, spreads_nan};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetOpTensorDescriptor(const struct combiner *combiner,
                                                    unsigned *operation, unsigned *precision,
                                                    unsigned *spreads_nan)
{
    REQUIRE(combiner, "the descriptor is NULL");
    GIVE(operation, combiner->operation);
    GIVE(precision, combiner->precision);
    GIVE(spreads_nan, combiner->spreads_nan);
    return DNN_SUCCESS;
}

struct combination_job {
    struct job job;
    formula *formula;
    double constants[3];
};

static bool run_combination(const struct job *job)
{
    const struct combination_job *work = (const struct combination_job *)job;
    return tensor_map(job_tensor(job, 2), job->operands[2].blend,
                      OF(work->formula, work->constants, job_tensor(job, 0), job_tensor(job, 1)));
}

EXPORTED enum dnn_status cudnnOpTensor(const struct dnn_handle *handle,
                                       const struct combiner *combiner, const void *alpha,
                                       SOURCE(a), const void *alpha2, SOURCE(b), const void *beta,
                                       TARGET(c))
{
    struct combination_job work = {.job = JOB(run_combination, IN(a), IN(b), OUT(c))};
    REQUIRE(combiner, "the descriptor is NULL");
    bool is_unary = combiner->operation >= FIRST_UNARY;
    if (is_unary)
        work.job.operands[1] = (struct operand){0};
    TRY(job_bind(handle, &work.job));
    REQUIRE(tensor_same_shape(a_desc, c_desc) &&
                (is_unary || (alpha2 && tensor_broadcasts_to(b_desc, c_desc))),
            "the shapes do not match, or a factor is NULL");
    work.formula = combinations[combiner->operation];
    work.constants[0] = read_factor(alpha, c_desc);
    work.constants[1] = is_unary ? 0 : read_factor(alpha2, c_desc);
    work.constants[2] = combiner->spreads_nan;
    work.job.operands[2].blend.alpha = 1;
    return job_submit(handle, &work.job, sizeof work);
}
