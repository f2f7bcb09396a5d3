/* Batch normalization, which may be followed by an addition and a ReLU. */
#include "libs/dnn/legacy/job.h"

enum mode { PER_ACTIVATION, SPATIAL, SPATIAL_PERSISTENT };
enum extras { NO_EXTRAS, WITH_ACTIVATION, WITH_ADDITION };

/* Those up to LAST_DATUM are shaped as x, and the others as the parameters. */
enum {
    X,
    RESULT,
    Z,
    DY,
    GIVEN_Y,
    LAST_DATUM = GIVEN_Y,
    SCALE,
    BIAS,
    MEAN,
    SPREAD,
    RUNNING_MEAN,
    RUNNING_VARIANCE,
    DSCALE = BIAS,
    DBIAS = RUNNING_MEAN
};

struct norm_job {
    struct job job;
    double epsilon, momentum;
    unsigned mode, extras;
    struct activation activation;
};

static struct normalization read_job(const struct job *job)
{
    const struct norm_job *work = (const struct norm_job *)job;
    return (struct normalization){
        .shape = *job_tensor(job, SCALE),
        .centers = true,
        .epsilon = work->epsilon,
        .momentum = work->momentum,
        .x = job_tensor(job, X),
        .scale = job_tensor(job, SCALE),
        .bias = job_tensor(job, BIAS),
        .mean = job_tensor(job, MEAN),
        .inverse_deviation = job_tensor(job, SPREAD),
    };
}

FORMULA(inverse_root, 1 / sqrt(A + k[0]))

static bool run_inference(const struct job *job)
{
    struct normalization norm = read_job(job);
    TEMPORARY inverse = tensor_mapped(OF(inverse_root, &norm.epsilon, job_tensor(job, SPREAD)));
    norm.inverse_deviation = &inverse;
    return norm_infer(&norm, job_tensor(job, RESULT), job->operands[RESULT].blend);
}

static bool run_training(const struct job *job)
{
    const struct norm_job *work = (const struct norm_job *)job;
    struct normalization norm = read_job(job);
    norm.old_mean = norm.new_mean = job_tensor(job, RUNNING_MEAN);
    norm.old_variance = norm.new_variance = job_tensor(job, RUNNING_VARIANCE);
    const struct tensor *y = job_tensor(job, RESULT), *z = job_tensor(job, Z);
    if (work->extras == NO_EXTRAS)
        return norm_train(&norm, y, job->operands[RESULT].blend);
    TEMPORARY sum = tensor_like(y, element_working_type(y->type));
    return norm_train(&norm, &sum, REPLACE) && (!z || tensor_copy(&sum, ACCUMULATE, z)) &&
           activate(&work->activation, &sum, y, job->operands[RESULT].blend);
}

static bool run_backward(const struct job *job)
{
    const struct norm_job *work = (const struct norm_job *)job;
    struct normalization norm = read_job(job);
    struct norm_gradients gradients = {job_tensor(job, DY),         job_tensor(job, RESULT),
                                       job_tensor(job, DSCALE),     job_tensor(job, DBIAS),
                                       job->operands[RESULT].blend, job->operands[DSCALE].blend};
    if (work->extras == NO_EXTRAS)
        return norm_backward(&norm, &gradients);
    /* A ReLU's output is positive just where its input is. */
    const struct tensor *y = job_tensor(job, GIVEN_Y), *dz = job_tensor(job, Z);
    TEMPORARY inner = tensor_like(y, element_working_type(y->type));
    gradients.dy = &inner;
    return activate_backward(&work->activation, y, y, job_tensor(job, DY), &inner, REPLACE) &&
           (!dz || tensor_copy(dz, job->operands[Z].blend, &inner)) &&
           norm_backward(&norm, &gradients);
}

EXPORTED enum dnn_status cudnnDeriveBNTensorDescriptor(struct tensor *derived,
                                                       const struct tensor *x, unsigned mode)
{
    REQUIRE(derived && is_set(x) && mode <= SPATIAL_PERSISTENT,
            "an argument is NULL or out of range");
    REQUIRE(x->rank == 4 || x->rank == 5, "the input must have four or five axes");
    struct tensor shape = *x;
    shape.type = x->type == ELEMENT_DOUBLE ? ELEMENT_DOUBLE : ELEMENT_FLOAT;
    for (int i = 0; i < shape.rank; i++) {
        if (i == 0 || (i > 1 && mode != PER_ACTIVATION))
            shape.size[i] = 1;
    }
    tensor_pack(&shape, false);
    *derived = shape;
    return DNN_SUCCESS;
}

static enum dnn_status submit(const struct dnn_handle *handle, struct norm_job *work,
                              const struct activation *activation)
{
    struct job *job = &work->job;
    REQUIRE(work->extras <= WITH_ADDITION && (!work->extras || activation),
            "the further operations are bad");
    LACKING_UNLESS(!work->extras || activation->mode == RELU,
                   "only a ReLU can follow a batch normalization");
    if (work->extras)
        work->activation = *activation;
    else
        job->operands[GIVEN_Y] = (struct operand){0};
    if (work->extras != WITH_ADDITION)
        job->operands[Z] = (struct operand){0};
    TRY(job_bind(handle, job));
    struct tensor expected;
    TRY(cudnnDeriveBNTensorDescriptor(&expected, job_tensor(job, X), work->mode));
    REQUIRE(job_has_one_shape(job, X, LAST_DATUM) && job_has_one_type(job, X, LAST_DATUM),
            "the data's shapes or types differ");
    REQUIRE(tensor_same_shape(&expected, job_tensor(job, SCALE)) &&
                expected.type == job_tensor(job, SCALE)->type,
            "the parameters have the wrong shape or type");
    REQUIRE(work->epsilon >= 0, "epsilon is negative");
    REQUIRE(!job_tensor(job, MEAN) == !job_tensor(job, SPREAD),
            "a mean and its variance must be given together");
    return job_submit(handle, job, sizeof *work);
}

EXPORTED enum dnn_status
cudnnBatchNormalizationForwardInference(const struct dnn_handle *handle, unsigned mode,
                                        const void *alpha, const void *beta, SOURCE(x), TARGET(y),
                                        SOURCE(scale), const void *bias, const void *mean,
                                        const void *variance, double epsilon)
{
    struct norm_job work = {JOB(run_inference, IN(x), OUT(y), [SCALE] = IN(scale),
                                OPERAND(bias, scale_desc, READS), OPERAND(mean, scale_desc, READS),
                                OPERAND(variance, scale_desc, READS)),
                            .epsilon = epsilon, .mode = mode};
    return submit(handle, &work, NULL);
}

#define TRAINING_PARAMETERS                                                          \
    TARGET(y), SOURCE(scale), const void *bias, double momentum, void *running_mean, \
        void *running_variance, double epsilon, void *saved_mean, void *saved_inverse
#define TRAINING_JOB                                                                            \
    {JOB(run_training, IN(x), OUT(y), [SCALE] = IN(scale), OPERAND(bias, scale_desc, READS),    \
         OPTIONAL(saved_mean, scale_desc, WRITES), OPTIONAL(saved_inverse, scale_desc, WRITES), \
         OPTIONAL(running_mean, scale_desc, momentum == 1 ? WRITES : UPDATES),                  \
         OPTIONAL(running_variance, scale_desc, momentum == 1 ? WRITES : UPDATES)),             \
     .epsilon = epsilon, .momentum = momentum, .mode = mode}

EXPORTED enum dnn_status cudnnBatchNormalizationForwardTraining(const struct dnn_handle *handle,
                                                                unsigned mode, const void *alpha,
                                                                const void *beta, SOURCE(x),
                                                                TRAINING_PARAMETERS)
{
    struct norm_job work = TRAINING_JOB;
    return submit(handle, &work, NULL);
}

EXPORTED enum dnn_status cudnnBatchNormalizationForwardTrainingEx(
    const struct dnn_handle *handle, unsigned mode, unsigned extras, const void *alpha,
    const void *beta, SOURCE(x), SOURCE(z), TRAINING_PARAMETERS,
    const struct activation *activation, SPACE(workspace), SPACE(reserve))
{
    struct norm_job work = TRAINING_JOB;
    work.job.operands[Z] = (struct operand)IN(z);
    work.extras = extras;
    return submit(handle, &work, activation);
}

#define BACKWARD_FACTORS \
    const void *alpha, const void *beta, const void *parameter_alpha, const void *parameter_beta
#define BACKWARD_PARAMETERS \
    void *dscale, void *dbias, double epsilon, const void *saved_mean, const void *saved_inverse
#define BACKWARD_JOB                                                                          \
    {JOB(run_backward, IN(x), OUT(dx), [DY] = IN(dy), [SCALE] = IN(scale),                    \
         BLENDED(dscale, scale_desc, parameter_alpha, parameter_beta),                        \
         OPTIONAL(saved_mean, scale_desc, READS), OPTIONAL(saved_inverse, scale_desc, READS), \
         BLENDED(dbias, scale_desc, parameter_alpha, parameter_beta)),                        \
     .epsilon = epsilon, .mode = mode}

EXPORTED enum dnn_status cudnnBatchNormalizationBackward(const struct dnn_handle *handle,
                                                         unsigned mode, BACKWARD_FACTORS, SOURCE(x),
                                                         SOURCE(dy), TARGET(dx), SOURCE(scale),
                                                         BACKWARD_PARAMETERS)
{
    struct norm_job work = BACKWARD_JOB;
    return submit(handle, &work, NULL);
}

EXPORTED enum dnn_status cudnnBatchNormalizationBackwardEx(
    const struct dnn_handle *handle, unsigned mode, unsigned extras, BACKWARD_FACTORS, SOURCE(x),
    SOURCE(y), SOURCE(dy), TARGET(dz), TARGET(dx), SOURCE(scale), UNUSED const void *bias,
    BACKWARD_PARAMETERS, const struct activation *activation, SPACE(workspace), SPACE(reserve))
{
    struct norm_job work = BACKWARD_JOB;
    work.job.operands[Z] = (struct operand)OUT(dz);
    work.job.operands[GIVEN_Y] = (struct operand)IN(y);
    work.extras = extras;
    return submit(handle, &work, activation);
}

static enum dnn_status size_space(const struct dnn_handle *handle, unsigned mode, unsigned extras,
                                  const struct tensor *x, size_t *size)
{
    struct tensor parameters;
    TRY(cudnnDeriveBNTensorDescriptor(&parameters, x, mode));
    REQUIRE(extras <= WITH_ADDITION, "there are no such further operations");
    return give_no_bytes(handle, size);
}

#define ANY(name) UNUSED const void *name

EXPORTED enum dnn_status cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    const struct dnn_handle *handle, unsigned mode, unsigned extras, const struct tensor *x, ANY(z),
    ANY(y), ANY(scale), ANY(activation), size_t *size)
{
    return size_space(handle, mode, extras, x, size);
}

EXPORTED enum dnn_status cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    const struct dnn_handle *handle, unsigned mode, unsigned extras, const struct tensor *x, ANY(y),
    ANY(dy), ANY(dz), ANY(dx), ANY(scale), ANY(activation), size_t *size)
{
    return size_space(handle, mode, extras, x, size);
}

EXPORTED enum dnn_status
cudnnGetBatchNormalizationTrainingExReserveSpaceSize(const struct dnn_handle *handle, unsigned mode,
                                                     unsigned extras, ANY(activation),
                                                     const struct tensor *x, size_t *size)
{
    return size_space(handle, mode, extras, x, size);
}
