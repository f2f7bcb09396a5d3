/* Activations and softmax. */
#include "libs/dnn/legacy/job.h"

DESCRIPTOR_LIFETIME(Activation, struct activation, .swish_beta = 1)

/* The constants are the coefficient, swish's beta, and whether a NaN spreads. */
FORMULA(sigmoid, 1 / (1 + exp(-A)))
FORMULA(relu, A > 0 || (isnan(A) && k[2] != 0) ? A : 0)
FORMULA(hyperbolic, tanh(A))
FORMULA(clipped, A > k[0] ? k[0] : A > 0 || (isnan(A) && k[2] != 0) ? A : 0)
FORMULA(elu, A > 0 ? A : k[0] * expm1(A))
FORMULA(swish, A / (1 + exp(-k[1] * A)))

static double swish_slope(double x)
{
    double share = 1 / (1 + exp(-x));
    return share * (1 + x * (1 - share));
}

/* The inputs are dy, x and y. */
FORMULA(sigmoid_back, (A * C * (1 - C)))
FORMULA(relu_back, B > 0 ? A : 0)
FORMULA(hyperbolic_back, (A * (1 - C * C)))
FORMULA(clipped_back, B > 0 && B <= k[0] ? A : 0)
FORMULA(elu_back, B >= 0 ? A : A * k[0] * exp(B))
FORMULA(swish_back, (A * swish_slope(k[1] * B)))

static formula *const formulas[][2] = {
    [SIGMOID] = {sigmoid, sigmoid_back},
    [RELU] = {relu, relu_back},
    [TANH] = {hyperbolic, hyperbolic_back},
    [CLIPPED_RELU] = {clipped, clipped_back},
    [ELU] = {elu, elu_back},
    [IDENTITY] = {NULL, NULL},
    [SWISH] = {swish, swish_back},
};
#define CONSTANTS(activation) \
    ((double[]){(activation)->coefficient, (activation)->swish_beta, (activation)->spreads_nan})

bool activate(const struct activation *activation, const struct tensor *x, const struct tensor *y,
              struct blend blend)
{
    return tensor_map(y, blend, OF(formulas[activation->mode][0], CONSTANTS(activation), x));
}

bool activate_backward(const struct activation *activation, const struct tensor *x,
                       const struct tensor *y, const struct tensor *dy, const struct tensor *dx,
                       struct blend blend)
{
    formula *gradient = formulas[activation->mode][1];
    return tensor_map(dx, blend, OF(gradient, CONSTANTS(activation), dy, gradient ? x : NULL, y));
}

EXPORTED enum dnn_status cudnnSetActivationDescriptor(struct activation *activation, unsigned mode,
                                                      unsigned spreads_nan, double coefficient)
{
    REQUIRE(activation && mode < COUNT_OF(formulas) && spreads_nan <= 1,
            "an argument is NULL or out of range");
    *activation = (struct activation){mode, spreads_nan, coefficient, activation->swish_beta};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetActivationDescriptor(const struct activation *activation,
                                                      unsigned *mode, unsigned *spreads_nan,
                                                      double *coefficient)
{
    REQUIRE(activation, "the descriptor is NULL");
    GIVE(mode, activation->mode);
    GIVE(spreads_nan, activation->spreads_nan);
    GIVE(coefficient, activation->coefficient);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetActivationDescriptorSwishBeta(struct activation *activation,
                                                               double beta)
{
    REQUIRE(activation, "the descriptor is NULL");
    activation->swish_beta = beta;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetActivationDescriptorSwishBeta(const struct activation *activation,
                                                               double *beta)
{
    REQUIRE(activation && beta, "an argument is NULL");
    *beta = activation->swish_beta;
    return DNN_SUCCESS;
}

struct activation_job {
    struct job job;
    struct activation activation;
};

static bool run_activation(const struct job *job)
{
    const struct activation *activation = &((const struct activation_job *)job)->activation;
    if (!job_tensor(job, 2))
        return activate(activation, job_tensor(job, 1), job_tensor(job, 0), job->operands[0].blend);
    return activate_backward(activation, job_tensor(job, 1), job_tensor(job, 2), job_tensor(job, 3),
                             job_tensor(job, 0), job->operands[0].blend);
}

static enum dnn_status submit_activation(const struct dnn_handle *handle,
                                         const struct activation *activation,
                                         struct activation_job *work)
{
    REQUIRE(activation && activation->mode != IDENTITY, "the activation is NULL or the identity");
    work->activation = *activation;
    return job_submit_alike(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnActivationForward(const struct dnn_handle *handle,
                                                const struct activation *activation,
                                                const void *alpha, SOURCE(x), const void *beta,
                                                TARGET(y))
{
    struct activation_job work = {.job = JOB(run_activation, OUT(y), IN(x))};
    return submit_activation(handle, activation, &work);
}

EXPORTED enum dnn_status cudnnActivationBackward(const struct dnn_handle *handle,
                                                 const struct activation *activation,
                                                 const void *alpha, SOURCE(y), SOURCE(dy),
                                                 SOURCE(x), const void *beta, TARGET(dx))
{
    struct activation_job work = {.job = JOB(run_activation, OUT(dx), IN(x), IN(y), IN(dy))};
    return submit_activation(handle, activation, &work);
}

/* ---- Softmax ---- */

enum { LOGARITHMIC = 2, PER_IMAGE = 0, PER_PIXEL = 1 };

struct softmax_job {
    struct job job;
    unsigned algorithm, mode;
};

FORMULA(share, exp(A - B) / C)
FORMULA(log_share, A - B - log(C))
FORMULA(product, (A * B))
FORMULA(share_back, (B * (A - C)))
FORMULA(log_share_back, A - exp(B) * C)

static bool run_softmax(const struct job *job)
{
    const struct softmax_job *work = (const struct softmax_job *)job;
    const struct tensor *out = job_tensor(job, 0), *in = job_tensor(job, 1),
                        *dy = job_tensor(job, 2);
    bool is_log = work->algorithm == LOGARITHMIC;
    struct tensor shape = *in;
    for (int i = 1; i < (work->mode == PER_IMAGE ? shape.rank : 2); i++)
        shape.size[i] = 1;
    TEMPORARY largest = {0};
    TEMPORARY sum = {0};
    if (!dy)
        return softmax_measure(in, &shape, NULL, &largest, &sum) &&
               tensor_map(out, job->operands[0].blend,
                          OF(is_log ? log_share : share, NULL, in, &largest, &sum));
    sum = tensor_folded(&shape, FOLD_SUM, is_log ? OF(NULL, NULL, dy) : OF(product, NULL, dy, in));
    return tensor_map(out, job->operands[0].blend,
                      OF(is_log ? log_share_back : share_back, NULL, dy, in, &sum));
}

static enum dnn_status submit_softmax(const struct dnn_handle *handle, struct softmax_job *work)
{
    REQUIRE(work->algorithm <= LOGARITHMIC && work->mode <= PER_PIXEL,
            "there is no such algorithm or mode");
    return job_submit_alike(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnSoftmaxForward(const struct dnn_handle *handle, unsigned algorithm,
                                             unsigned mode, const void *alpha, SOURCE(x),
                                             const void *beta, TARGET(y))
{
    struct softmax_job work = {JOB(run_softmax, OUT(y), IN(x)), algorithm, mode};
    return submit_softmax(handle, &work);
}

EXPORTED enum dnn_status cudnnSoftmaxBackward(const struct dnn_handle *handle, unsigned algorithm,
                                              unsigned mode, const void *alpha, SOURCE(y),
                                              SOURCE(dy), const void *beta, TARGET(dx))
{
    struct softmax_job work = {JOB(run_softmax, OUT(dx), IN(y), IN(dy)), algorithm, mode};
    return submit_softmax(handle, &work);
}
