/* The calls that run convolutions. */
#include "libs/dnn/legacy/sliding.h"

/* The first operands are numbered by their roles. */
enum { ADDEND = ROLE_COUNT, BIAS };

struct convolution_job {
    struct job job;
    struct convolution convolution;
    struct activation activation;
    double factors[2];
};

static bool run_plain(const struct job *job)
{
    const struct convolution *convolution = &((const struct convolution_job *)job)->convolution;
    return convolve(convolution, job->operands[convolution->result].blend);
}

static enum dnn_status bind(const struct dnn_handle *handle, struct convolution_job *work,
                            const struct sliding *sliding, enum role result, unsigned algorithm)
{
    const struct job *job = &work->job;
    TRY(job_bind(handle, &work->job));
    enum dnn_status status =
        sliding_combine(sliding, result, job_tensor(job, INPUT), job_tensor(job, FILTER),
                        job_tensor(job, OUTPUT), &work->convolution);
    /* Going forward, a card only finds that it has no kernel for such shapes. */
    if (status)
        return result == OUTPUT && sliding ? DNN_NOT_SUPPORTED : status;
    UNSUPPORTED_UNLESS(algorithm < algorithm_counts[result], "there is no such algorithm");
    return DNN_SUCCESS;
}

static enum dnn_status submit(const struct dnn_handle *handle, struct convolution_job *work,
                              const struct sliding *sliding, enum role result, unsigned algorithm)
{
    TRY(bind(handle, work, sliding, result, algorithm));
    return job_submit(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnConvolutionForward(const struct dnn_handle *handle, const void *alpha,
                                                 SOURCE(x), const struct filter *filter,
                                                 const void *w, const struct sliding *sliding,
                                                 unsigned algorithm, SPACE(workspace),
                                                 const void *beta, TARGET(y))
{
    struct convolution_job work = {
        .job = JOB(run_plain, IN(x), OPERAND(w, filter_tensor(filter), READS), OUT(y))};
    return submit(handle, &work, sliding, OUTPUT, algorithm);
}

EXPORTED enum dnn_status cudnnConvolutionBackwardData(const struct dnn_handle *handle,
                                                      const void *alpha,
                                                      const struct filter *filter, const void *w,
                                                      SOURCE(dy), const struct sliding *sliding,
                                                      unsigned algorithm, SPACE(workspace),
                                                      const void *beta, TARGET(dx))
{
    struct convolution_job work = {
        .job = JOB(run_plain, OUT(dx), OPERAND(w, filter_tensor(filter), READS), IN(dy))};
    return submit(handle, &work, sliding, INPUT, algorithm);
}

EXPORTED enum dnn_status cudnnConvolutionBackwardFilter(const struct dnn_handle *handle,
                                                        const void *alpha, SOURCE(x), SOURCE(dy),
                                                        const struct sliding *sliding,
                                                        unsigned algorithm, SPACE(workspace),
                                                        const void *beta,
                                                        const struct filter *filter, void *dw)
{
    struct convolution_job work = {
        .job = JOB(run_plain, IN(x), BLENDED(dw, filter_tensor(filter), alpha, beta), IN(dy))};
    return submit(handle, &work, sliding, FILTER, algorithm);
}

FORMULA(with_addends, k[0] * A + B + (k[1] != 0 ? k[1] * C : 0))

static bool run_fused(const struct job *job)
{
    const struct convolution_job *work = (const struct convolution_job *)job;
    const struct tensor *y = job_tensor(job, OUTPUT), *bias = job_tensor(job, BIAS);
    TEMPORARY sum = tensor_like(y, element_working_type(y->type));
    struct convolution convolution = work->convolution;
    convolution.of[OUTPUT] = sum;
    return convolve(&convolution, REPLACE) &&
           tensor_map(
               &sum, REPLACE,
               OF(with_addends, work->factors, &sum, bias, job_tensor(job, ADDEND) ?: bias)) &&
           activate(&work->activation, &sum, y, REPLACE);
}

EXPORTED enum dnn_status cudnnConvolutionBiasActivationForward(
    const struct dnn_handle *handle, const void *alpha1, SOURCE(x), const struct filter *filter,
    const void *w, const struct sliding *sliding, unsigned algorithm, SPACE(workspace),
    const void *alpha2, SOURCE(z), SOURCE(bias), const struct activation *activation, TARGET(y))
{
    struct convolution_job work = {.job = JOB(run_fused, IN(x),
                                              OPERAND(w, filter_tensor(filter), READS),
                                              OPERAND(y, y_desc, WRITES), IN(z), IN(bias))};
    TRY(bind(handle, &work, sliding, OUTPUT, algorithm));
    REQUIRE(alpha1 && alpha2 && activation, "an argument is NULL");
    REQUIRE(tensor_same_shape(z_desc, y_desc) && tensor_broadcasts_to(bias_desc, y_desc),
            "the shapes do not match");
    work.activation = *activation;
    work.factors[0] = read_factor(alpha1, y_desc);
    work.factors[1] = read_factor(alpha2, y_desc);
    if (work.factors[1] == 0)
        work.job.operands[ADDEND].data = NULL;
    return job_submit(handle, &work.job, sizeof work);
}

static bool run_bias_gradient(const struct job *job)
{
    return reduce(REDUCE_ADD, false, job_tensor(job, 0), job_tensor(job, 1),
                  job->operands[1].blend);
}

EXPORTED enum dnn_status cudnnConvolutionBackwardBias(const struct dnn_handle *handle,
                                                      const void *alpha, SOURCE(dy),
                                                      const void *beta, TARGET(db))
{
    struct job job = JOB(run_bias_gradient, IN(dy), OUT(db));
    TRY(job_bind(handle, &job));
    REQUIRE(tensor_broadcasts_to(db_desc, dy_desc) && tensor_count(db_desc) == dy_desc->size[1] &&
                job_has_one_type(&job, 0, 1),
            "the bias must have one element of the same type for each channel");
    return job_submit(handle, &job, sizeof job);
}
