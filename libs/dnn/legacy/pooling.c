/* The pooling descriptor and its calls. */
#include "libs/dnn/legacy/job.h"

struct pooler {
    struct pool pool;
    unsigned mode;
};
DESCRIPTOR_LIFETIME(Pooling, struct pooler, 0)

EXPORTED enum dnn_status cudnnSetPoolingNdDescriptor(struct pooler *pooler, unsigned mode,
                                                     unsigned spreads_nan, int count,
                                                     const int *taps, const int *padding,
                                                     const int *strides)
{
    static const enum pool_kind kinds[] = {POOL_MAX, POOL_AVERAGE_WITH_PADDING, POOL_AVERAGE,
                                           POOL_MAX};
    REQUIRE(pooler && taps && padding && strides && count > 0 && mode < COUNT_OF(kinds) &&
                spreads_nan <= 1,
            "an argument is NULL or out of range");
    LACKING_UNLESS(count <= MOST_SPATIAL, "pooling has at most three spatial dimensions");
    struct pool pool = {kinds[mode], PAD_NOTHING, spreads_nan,
                        .window = {.dimensions = count, .dilation = {1, 1, 1}}};
    for (int i = 0; i < count; i++) {
        REQUIRE(taps[i] > 0 && strides[i] > 0, "a window or a stride is not positive");
        pool.taps[i] = taps[i];
        pool.window.before[i] = pool.window.after[i] = padding[i];
        pool.window.stride[i] = strides[i];
    }
    *pooler = (struct pooler){pool, mode};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetPooling2dDescriptor(struct pooler *pooler, unsigned mode,
                                                     unsigned spreads_nan, int height, int width,
                                                     int pad_h, int pad_w, int u, int v)
{
    return cudnnSetPoolingNdDescriptor(pooler, mode, spreads_nan, 2, (int[]){height, width},
                                       (int[]){pad_h, pad_w}, (int[]){u, v});
}

EXPORTED enum dnn_status cudnnGetPoolingNdDescriptor(const struct pooler *pooler, int room,
                                                     unsigned *mode, unsigned *spreads_nan,
                                                     int *count, int *taps, int *padding,
                                                     int *strides)
{
    REQUIRE(pooler && room >= 0, "the descriptor is NULL, or the count is negative");
    const struct pool *pool = &pooler->pool;
    GIVE(mode, pooler->mode);
    GIVE(spreads_nan, pool->spreads_nan);
    GIVE(count, (int)pool->window.dimensions);
    give_list(taps, room, pool->taps, pool->window.dimensions);
    give_list(padding, room, pool->window.before, pool->window.dimensions);
    give_list(strides, room, pool->window.stride, pool->window.dimensions);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetPooling2dDescriptor(const struct pooler *pooler, unsigned *mode,
                                                     unsigned *spreads_nan, int *height, int *width,
                                                     int *pad_h, int *pad_w, int *u, int *v)
{
    int values[6] = {0};
    TRY(cudnnGetPoolingNdDescriptor(pooler, 2, mode, spreads_nan, NULL, values, values + 2,
                                    values + 4));
    return GIVE_EACH(values, height, width, pad_h, pad_w, u, v);
}

EXPORTED enum dnn_status cudnnGetPoolingNdForwardOutputDim(const struct pooler *pooler,
                                                           const struct tensor *x, int rank,
                                                           int *sizes)
{
    REQUIRE(pooler && is_set(x) && sizes, "an argument is NULL or is not set");
    REQUIRE(rank == x->rank && rank == pooler->pool.window.dimensions + 2,
            "the ranks do not match");
    for (int i = 0; i < rank; i++)
        sizes[i] = (int)(i < 2 ? x->size[i]
                               : window_places(&pooler->pool.window, i - 2, x->size[i],
                                               pooler->pool.taps[i - 2]));
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetPooling2dForwardOutputDim(const struct pooler *pooler,
                                                           const struct tensor *x, int *n, int *c,
                                                           int *h, int *w)
{
    int sizes[4];
    TRY(cudnnGetPoolingNdForwardOutputDim(pooler, x, 4, sizes));
    return GIVE_EACH(sizes, n, c, h, w);
}

struct pooling_job {
    struct job job;
    struct pool pool;
};

/* Going forward these are x and y, and going backward dx and dy. */
enum { LARGE, GIVEN_X, SMALL };

static bool run_forward(const struct job *job)
{
    return pool_forward(&((const struct pooling_job *)job)->pool, job_tensor(job, LARGE),
                        job_tensor(job, SMALL), NULL, job->operands[SMALL].blend);
}

static bool run_backward(const struct job *job)
{
    return pool_backward(&((const struct pooling_job *)job)->pool, job_tensor(job, GIVEN_X), NULL,
                         job_tensor(job, SMALL), job_tensor(job, LARGE),
                         job->operands[LARGE].blend);
}

/* The output may have any size: Caffe rounds it up, so that the last window hangs over the edge. */
static enum dnn_status submit(const struct dnn_handle *handle, const struct pooler *pooler,
                              struct pooling_job *work)
{
    TRY(job_bind(handle, &work->job));
    const struct tensor *large = job_tensor(&work->job, LARGE),
                        *small = job_tensor(&work->job, SMALL);
    REQUIRE(pooler && large->rank > 2 && large->rank == pooler->pool.window.dimensions + 2 &&
                small->rank == large->rank,
            "the descriptor is NULL, or the ranks do not match");
    REQUIRE(large->size[0] == small->size[0] && large->size[1] == small->size[1] &&
                job_has_one_shape(&work->job, LARGE, GIVEN_X),
            "the shapes do not match");
    REQUIRE(job_has_one_type(&work->job, LARGE, SMALL), "the types differ");
    work->pool = pooler->pool;
    return job_submit(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnPoolingForward(const struct dnn_handle *handle,
                                             const struct pooler *pooler, const void *alpha,
                                             SOURCE(x), const void *beta, TARGET(y))
{
    struct pooling_job work = {.job = JOB(run_forward, [LARGE] = IN(x), [SMALL] = OUT(y))};
    return submit(handle, pooler, &work);
}

EXPORTED enum dnn_status cudnnPoolingBackward(const struct dnn_handle *handle,
                                              const struct pooler *pooler, const void *alpha,
                                              UNUSED const struct tensor *y_desc,
                                              UNUSED const void *y, SOURCE(dy), SOURCE(x),
                                              const void *beta, TARGET(dx))
{
    struct pooling_job work = {.job = JOB(run_backward, OUT(dx), IN(x), IN(dy))};
    if (pooler && pooler->pool.kind != POOL_MAX)
        work.job.operands[GIVEN_X] = (struct operand){0};
    return submit(handle, pooler, &work);
}
