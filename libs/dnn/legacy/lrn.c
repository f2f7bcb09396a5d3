/* Local response normalization across channels: y = x / (k + alpha / n × Σ x²)^beta. */
#include "libs/dnn/legacy/job.h"

struct lrn {
    unsigned width;
    double alpha, beta, k;
};
DESCRIPTOR_LIFETIME(LRN, struct lrn, 5, 1e-4, 0.75, 2)

EXPORTED enum dnn_status cudnnSetLRNDescriptor(struct lrn *lrn, unsigned width, double alpha,
                                               double beta, double k)
{
    REQUIRE(lrn && width >= 1 && width <= 16 && beta >= 0.01 && k >= 1e-5,
            "an argument is NULL or out of range");
    *lrn = (struct lrn){width, alpha, beta, k};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetLRNDescriptor(const struct lrn *lrn, unsigned *width,
                                               double *alpha, double *beta, double *k)
{
    REQUIRE(lrn, "the descriptor is NULL");
    GIVE(width, lrn->width);
    GIVE(alpha, lrn->alpha);
    GIVE(beta, lrn->beta);
    GIVE(k, lrn->k);
    return DNN_SUCCESS;
}

struct lrn_job {
    struct job job;
    struct lrn lrn;
};

/* For each channel, `start` plus the terms from `back` channels before it to `ahead` after it. */
static struct tensor sum_neighbours(const struct expression *expression, double start, int64_t back,
                                    int64_t ahead)
{
    TEMPORARY terms = tensor_mapped(expression);
    struct tensor sums = tensor_like(&terms, ELEMENT_DOUBLE);
    bool done = tensor_fill(&sums, start);
    for (int64_t shift = -back; done && shift <= ahead; shift++) {
        int64_t count = terms.size[1] - labs(shift);
        struct tensor to = tensor_narrow(&sums, 1, MAX(-shift, 0), count),
                      from = tensor_narrow(&terms, 1, MAX(shift, 0), count);
        done = count <= 0 || tensor_copy(&to, ACCUMULATE, &from);
    }
    sums.data = done ? sums.data : NULL;
    return sums;
}

/* The constants are alpha / n and beta. The inputs are x, the base of the power, dy, and a sum. */
FORMULA(energy, k[0] * A * A)
FORMULA(response, (A * pow(B, -k[1])))
FORMULA(influence, (C * A * pow(B, -k[1] - 1)))
FORMULA(gradient, (C * pow(B, -k[1]) - 2 * k[0] * k[1] * A * D))

static bool run(const struct job *job)
{
    const struct lrn *lrn = &((const struct lrn_job *)job)->lrn;
    const struct tensor *out = job_tensor(job, 0), *x = job_tensor(job, 1),
                        *dy = job_tensor(job, 2);
    const double constants[] = {lrn->alpha / lrn->width, lrn->beta};
    int64_t back = (lrn->width - 1) / 2, ahead = lrn->width / 2;
    TEMPORARY base = sum_neighbours(OF(energy, constants, x), lrn->k, back, ahead);
    if (!dy)
        return tensor_map(out, job->operands[0].blend, OF(response, constants, x, &base));
    TEMPORARY sums = sum_neighbours(OF(influence, constants, x, &base, dy), 0, ahead, back);
    return tensor_map(out, job->operands[0].blend, OF(gradient, constants, x, &base, dy, &sums));
}

static enum dnn_status submit(const struct dnn_handle *handle, const struct lrn *lrn, unsigned mode,
                              struct lrn_job *work)
{
    const struct tensor *x = work->job.operands[1].descriptor;
    REQUIRE(lrn && !mode && x && x->rank >= 4, "an argument is NULL or out of range");
    work->lrn = *lrn;
    return job_submit_alike(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnLRNCrossChannelForward(const struct dnn_handle *handle,
                                                     const struct lrn *lrn, unsigned mode,
                                                     const void *alpha, SOURCE(x), const void *beta,
                                                     TARGET(y))
{
    struct lrn_job work = {.job = JOB(run, OUT(y), IN(x))};
    return submit(handle, lrn, mode, &work);
}

EXPORTED enum dnn_status cudnnLRNCrossChannelBackward(const struct dnn_handle *handle,
                                                      const struct lrn *lrn, unsigned mode,
                                                      const void *alpha, SOURCE(y), SOURCE(dy),
                                                      SOURCE(x), const void *beta, TARGET(dx))
{
    struct lrn_job work = {.job = JOB(run, OUT(dx), IN(x), IN(dy), IN(y))};
    return submit(handle, lrn, mode, &work);
}
