/* The calls that choose a convolution's algorithm and size its workspace. */
#include "libs/dnn/legacy/sliding.h"

#include <time.h>

struct performance {
    unsigned algorithm;
    enum dnn_status status;
    float milliseconds;
    size_t workspace;
    unsigned is_deterministic, math;
    int reserved[3];
};

struct trial {
    struct lib_op op;
    struct convolution convolution;
    float *milliseconds;
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static bool run_trial(const struct lib_op *op)
{
    const struct trial *trial = (const struct trial *)op;
    struct convolution convolution = trial->convolution;
    bool done = true;
    for (struct tensor *tensor = convolution.of; tensor < convolution.of + ROLE_COUNT; tensor++) {
        *tensor = tensor_like(tensor, tensor->type);
        done = done && tensor_fill(tensor, 0);
    }
    double start = now();
    done = done && convolve(&convolution, REPLACE);
    *trial->milliseconds = (float)(now() - start);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        tensor_release(&convolution.of[role]);
    return done;
}

struct question {
    const char *name;
    const struct dnn_handle *handle;
    const struct sliding *sliding;
    enum role result;
    const struct tensor *x, *w, *y;
};

static enum dnn_status combine(struct question question, struct convolution *convolution)
{
    REQUIRE(question.handle, "the handle is NULL");
    return sliding_combine(question.sliding, question.result, question.x, question.w, question.y,
                           convolution);
}

static enum dnn_status list(struct question question, bool is_timed, int room, int *count,
                            struct performance *results)
{
    float milliseconds = -1;
    struct trial trial = {{.name = question.name, .run = run_trial}, .milliseconds = &milliseconds};
    TRY(combine(question, &trial.convolution));
    REQUIRE(room >= 0 && count && results, "a result is NULL, or the count is negative");
    if (is_timed && !(lib_op_choose_stream(&trial.op, question.handle->stream) &&
                      lib_op_try_in_turn(&trial.op)))
        return DNN_EXECUTION_FAILED;
    *count = MIN(room, (int)algorithm_counts[question.result]);
    for (int i = 0; i < *count; i++)
        results[i] = (struct performance){
            i, DNN_SUCCESS, milliseconds, 0, true, question.sliding->math, {0}};
    return DNN_SUCCESS;
}

static enum dnn_status size_workspace(struct question question, unsigned algorithm, size_t *size)
{
    struct convolution convolution;
    TRY(combine(question, &convolution));
    UNSUPPORTED_UNLESS(algorithm < algorithm_counts[question.result], "there is no such algorithm");
    return give_no_bytes(question.handle, size);
}

#define IMAGE(name) const struct tensor *name
#define WEIGHTS const struct filter *w
#define RESULTS int room, int *count, struct performance *results
#define ASK(result)                                               \
    (struct question)                                             \
    {                                                             \
        __func__, handle, sliding, result, x, filter_tensor(w), y \
    }

/* Each pass has the same five calls, which take its two factors, the convolution, and its result.
 */
#define PASS(Name, result, first, second, last)                                              \
    EXPORTED enum dnn_status cudnnGetConvolution##Name##AlgorithmMaxCount(                   \
        const struct dnn_handle *handle, int *count)                                         \
    {                                                                                        \
        REQUIRE(handle &&count, "an argument is NULL");                                      \
        *count = (int)algorithm_counts[result];                                              \
        return DNN_SUCCESS;                                                                  \
    }                                                                                        \
    EXPORTED enum dnn_status cudnnGetConvolution##Name##Algorithm_v7(                        \
        const struct dnn_handle *handle, first, second, const struct sliding *sliding, last, \
        RESULTS)                                                                             \
    {                                                                                        \
        return list(ASK(result), false, room, count, results);                               \
    }                                                                                        \
    EXPORTED enum dnn_status cudnnFindConvolution##Name##Algorithm(                          \
        const struct dnn_handle *handle, first, second, const struct sliding *sliding, last, \
        RESULTS)                                                                             \
    {                                                                                        \
        return list(ASK(result), true, room, count, results);                                \
    }                                                                                        \
    EXPORTED enum dnn_status cudnnFindConvolution##Name##AlgorithmEx(                        \
        const struct dnn_handle *handle, first, const void *a, second, const void *b,        \
        const struct sliding *sliding, last, void *c, RESULTS, SPACE(workspace))             \
    {                                                                                        \
        REQUIRE(a &&b &&c, "a tensor is NULL");                                              \
        return list(ASK(result), true, room, count, results);                                \
    }                                                                                        \
    EXPORTED enum dnn_status cudnnGetConvolution##Name##WorkspaceSize(                       \
        const struct dnn_handle *handle, first, second, const struct sliding *sliding, last, \
        unsigned algorithm, size_t *size)                                                    \
    {                                                                                        \
        return size_workspace(ASK(result), algorithm, size);                                 \
    }

PASS(Forward, OUTPUT, IMAGE(x), WEIGHTS, IMAGE(y))
PASS(BackwardData, INPUT, WEIGHTS, IMAGE(y), IMAGE(x))
PASS(BackwardFilter, FILTER, IMAGE(x), IMAGE(y), WEIGHTS)
