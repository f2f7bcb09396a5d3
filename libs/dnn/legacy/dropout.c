/* Dropout. Its states on the device are a seed and the number of masks drawn so far, so that a
 * captured graph draws a new mask each time. The reserve holds the key of one mask. */
#include "libs/dnn/legacy/job.h"

DESCRIPTOR_LIFETIME(Dropout, struct dropout, 0)

enum { SEED, DRAWN, STATE_WORDS };
static const struct tensor states_shape = {
    .type = ELEMENT_INT64, .rank = 1, .size = {STATE_WORDS}, .stride = {1}};
static const struct tensor key_shape = {
    .type = ELEMENT_UINT8, .rank = 1, .size = {sizeof(uint64_t)}, .stride = {1}};

struct dropout_job {
    struct job job;
    struct dropout dropout;
};

bool dropout_next_key(const struct lib_op *op, const struct dropout *dropout, uint64_t *key)
{
    uint64_t *states = dropout->states;
    *key = 0;
    if (dropout->probability == 0)
        return true;
    if (!lib_op_may_access(op, "the dropout states", states, STATE_WORDS, sizeof *states, UPDATES))
        return false;
    *key = random_key(states[SEED], states[DRAWN]++);
    return true;
}

EXPORTED enum dnn_status cudnnDropoutGetStatesSize(const struct dnn_handle *handle, size_t *size)
{
    REQUIRE(handle && size, "an argument is NULL");
    *size = STATE_WORDS * sizeof(uint64_t);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnDropoutGetReserveSpaceSize(const struct tensor *x, size_t *size)
{
    REQUIRE(x && size, "an argument is NULL");
    *size = sizeof(uint64_t);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnRestoreDropoutDescriptor(struct dropout *dropout,
                                                       const struct dnn_handle *handle,
                                                       float probability, void *states, size_t size,
                                                       uint64_t seed)
{
    REQUIRE(dropout && handle && probability >= 0 && probability <= 1,
            "an argument is NULL or out of range");
    REQUIRE(!states || size >= STATE_WORDS * sizeof(uint64_t), "the states are too small");
    *dropout = (struct dropout){probability, states ?: dropout->states, seed};
    return DNN_SUCCESS;
}

static bool run_seeding(const struct job *job)
{
    const struct dropout *dropout = &((const struct dropout_job *)job)->dropout;
    memcpy(dropout->states, (uint64_t[STATE_WORDS]){[SEED] = dropout->seed},
           STATE_WORDS * sizeof(uint64_t));
    return true;
}

EXPORTED enum dnn_status cudnnSetDropoutDescriptor(struct dropout *dropout,
                                                   const struct dnn_handle *handle,
                                                   float probability, void *states, size_t size,
                                                   uint64_t seed)
{
    TRY(cudnnRestoreDropoutDescriptor(dropout, handle, probability, states, size, seed));
    if (!states)
        return DNN_SUCCESS;
    struct dropout_job work = {JOB(run_seeding, OPERAND(states, &states_shape, WRITES)), *dropout};
    return job_submit_alike(handle, &work.job, sizeof work);
}

EXPORTED enum dnn_status cudnnGetDropoutDescriptor(const struct dropout *dropout,
                                                   const struct dnn_handle *handle,
                                                   float *probability, void **states,
                                                   uint64_t *seed)
{
    REQUIRE(dropout && handle, "an argument is NULL");
    GIVE(probability, dropout->probability);
    GIVE(states, dropout->states);
    GIVE(seed, dropout->seed);
    return DNN_SUCCESS;
}

static bool run(const struct job *job)
{
    const struct dropout *dropout = &((const struct dropout_job *)job)->dropout;
    const struct operand *reserve = &job->operands[2];
    uint64_t key = 0;
    if (reserve->access == READS)
        memcpy(&key, reserve->data, sizeof key);
    else if (dropout_next_key(&job->op, dropout, &key))
        memcpy(reserve->tensor.data, &key, sizeof key);
    else
        return false;
    TEMPORARY mask = random_mask(job_tensor(job, 0), key, 0, 1 - dropout->probability);
    return apply_dropout(job_tensor(job, 1), job_tensor(job, 0), &mask, dropout->probability);
}

static enum dnn_status submit(const struct dnn_handle *handle, const struct dropout *dropout,
                              struct dropout_job *work, size_t reserve_size)
{
    TRY(job_bind(handle, &work->job));
    REQUIRE(dropout && (dropout->states || dropout->probability == 0),
            "the descriptor is NULL or has no states");
    REQUIRE(job_has_one_shape(&work->job, 0, 1) && job_has_one_type(&work->job, 0, 1),
            "the shapes or the types differ");
    REQUIRE(reserve_size >= sizeof(uint64_t), "the reserve is too small");
    work->dropout = *dropout;
    return job_submit(handle, &work->job, sizeof *work);
}

EXPORTED enum dnn_status cudnnDropoutForward(const struct dnn_handle *handle,
                                             const struct dropout *dropout, SOURCE(x), TARGET(y),
                                             void *reserve, size_t size)
{
    struct dropout_job work = {
        .job = JOB(run, IN(x), OPERAND(y, y_desc, WRITES), OPERAND(reserve, &key_shape, WRITES))};
    return submit(handle, dropout, &work, size);
}

EXPORTED enum dnn_status cudnnDropoutBackward(const struct dnn_handle *handle,
                                              const struct dropout *dropout, SOURCE(dy), TARGET(dx),
                                              void *reserve, size_t size)
{
    struct dropout_job work = {
        .job = JOB(run, IN(dy), OPERAND(dx, dx_desc, WRITES), OPERAND(reserve, &key_shape, READS))};
    return submit(handle, dropout, &work, size);
}
