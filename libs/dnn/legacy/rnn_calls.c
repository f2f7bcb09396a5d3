/* The calls that run a recurrent network. The lengths are those of the descriptors: cuDNN 9 no
 * longer reads their copy on the device. */
#include "libs/dnn/legacy/rnn.h"

static int64_t count_rows(const struct sequences *sequences)
{
    int64_t rows = 0;
    for (int i = 0; i < sequences->batch; i++)
        rows += sequences->lengths[i];
    return rows;
}

static enum dnn_status check_input(const struct rnn *rnn, const struct sequences *x)
{
    REQUIRE(rnn && rnn->layers && x && x->lengths, "a descriptor is NULL or is not set");
    REQUIRE(x->width == rnn->inputs && x->type == rnn->type, "the input does not suit the network");
    UNSUPPORTED_UNLESS((double)x->steps * x->batch * rnn->layers * rnn->hidden < 0x1p46,
                       "the work is too large");
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetRNNTempSpaceSizes(const struct dnn_handle *handle,
                                                   const struct rnn *rnn, unsigned is_training,
                                                   const struct sequences *x, size_t *workspace,
                                                   size_t *reserve)
{
    TRY(check_input(rnn, x));
    REQUIRE(handle && is_training <= 1, "the handle is NULL, or there is no such mode");
    GIVE(workspace, 0);
    /* As on a card, it is enough for any lengths. */
    GIVE(reserve, is_training ? rnn_reserve_size(rnn, (int64_t)x->steps * x->batch) : 0);
    return DNN_SUCCESS;
}

/* A counting sort, which keeps the order of equal lengths. */
static int64_t *sort_by_length(const struct sequences *x)
{
    int64_t *starts = calloc(x->steps + 1L + x->batch, sizeof *starts),
            *next = calloc(x->steps + 1L, sizeof *next);
    if (starts && next) {
        for (int i = 0; i < x->batch; i++) {
            if (x->lengths[i])
                next[x->lengths[i] - 1]++;
        }
        for (int t = x->steps - 1; t >= 0; t--)
            next[t] += next[t + 1]; /* the sequences that are longer than t */
        for (int t = 0; t < x->steps; t++)
            starts[t + 1] = starts[t] + next[t];
        for (int i = 0; i < x->batch; i++)
            starts[x->steps + 1L + next[x->lengths[i]]++] = i;
    } else {
        free(starts);
        starts = NULL;
    }
    free(next);
    return starts;
}

static void release(struct lib_op *op)
{
    free(((struct rnn_job *)op)->starts);
}

static struct tensor describe_rows(struct operand *operand, const struct sequences *sequences,
                                   int64_t rows)
{
    int64_t all = sequences->layout == PACKED ? rows : (int64_t)sequences->steps * sequences->batch;
    if (rows < all && (operand->access == READS || !sequences->has_fill))
        operand->access |= IN_PART;
    return tensor_matrix(sequences->type, NULL, all, sequences->width);
}

/* The job's sequences and spaces get their descriptors here. */
static enum dnn_status submit(const struct dnn_handle *handle, struct rnn_job *work,
                              const struct rnn *rnn, const struct sequences *x,
                              const struct sequences *y, size_t weights_size, size_t reserve_size)
{
    TRY(check_input(rnn, x));
    REQUIRE(y && y->lengths && y->type == x->type && y->layout == x->layout &&
                y->steps == x->steps && y->batch == x->batch &&
                y->width == (int64_t)rnn->outputs * rnn_directions(rnn) &&
                !memcmp(x->lengths, y->lengths, x->batch * sizeof(int)),
            "the output does not suit the input");
    work->rnn = *rnn;
    work->x = *x;
    work->y = *y;
    work->rows = count_rows(x);
    struct operand *operands = work->job.operands;
    struct tensor x_desc = describe_rows(&operands[RNN_X], x, work->rows),
                  y_desc = describe_rows(&operands[RNN_Y], y, work->rows);
    struct tensor weights_desc = tensor_matrix(rnn->type, NULL, 1, rnn_weight_count(rnn));
    struct tensor reserve_desc =
        tensor_matrix(ELEMENT_INT64, NULL, 1, (int64_t)rnn_reserve_size(rnn, work->rows) / 8);
    operands[RNN_X].descriptor = &x_desc;
    operands[RNN_Y].descriptor = &y_desc;
    operands[RNN_WEIGHTS].descriptor = &weights_desc;
    operands[RNN_RESERVE].descriptor = &reserve_desc;
    if (rnn->cell != CELL_LSTM)
        operands[RNN_CX] = operands[RNN_CY] = (struct operand){0};
    TRY(job_bind(handle, &work->job));
    REQUIRE(weights_size >= tensor_count(&weights_desc) * element_size(rnn->type),
            "the weight space is too small");
    REQUIRE(!operands[RNN_RESERVE].data || reserve_size >= rnn_reserve_size(rnn, work->rows),
            "the reserve is too small");
    REQUIRE(!operands[RNN_RESERVE].data || rnn->dropout.states || rnn->dropout.probability == 0 ||
                rnn->layers == 1,
            "the dropout has no states");
    for (int i = RNN_HX; i <= RNN_CY; i++) {
        const struct tensor *state = job_tensor(&work->job, i);
        struct tensor shape = {.rank = 3,
                               .size = {(int64_t)rnn->layers * rnn_directions(rnn), x->batch,
                                        i < RNN_CX ? rnn->outputs : rnn->hidden}};
        struct tensor leading = state ? *state : shape;
        leading.rank = 3; /* PyTorch pads descriptors with axes of size 1 */
        REQUIRE(!state || (tensor_same_shape(&leading, &shape) &&
                           tensor_count(state) == tensor_count(&shape) && state->type == rnn->type),
                "a state has the wrong shape or type");
        operands[i].tensor.rank = 3;
    }
    if (!(work->starts = sort_by_length(x)))
        return DNN_NO_MEMORY;
    work->job.op.release = release;
    return job_submit(handle, &work->job, sizeof *work);
}

#define SPACES                                                                                \
    size_t weights_size, void *weights, UNUSED size_t workspace_size, UNUSED void *workspace, \
        size_t reserve_size, void *reserve

EXPORTED enum dnn_status cudnnRNNForward(const struct dnn_handle *handle, const struct rnn *rnn,
                                         unsigned is_training, UNUSED const int *lengths,
                                         const struct sequences *x_desc, const void *x,
                                         const struct sequences *y_desc, void *y, SOURCE(hx),
                                         void *hy, SOURCE(cx), void *cy, SPACES)
{
    REQUIRE(is_training <= 1, "there is no such mode");
    struct rnn_job work = {.job = JOB(rnn_run_forward, OPERAND(x, NULL, READS),
                                      OPERAND(y, NULL, WRITES), OPTIONAL(hx, hx_desc, READS),
                                      OPTIONAL(hy, hx_desc, WRITES), OPTIONAL(cx, cx_desc, READS),
                                      OPTIONAL(cy, cx_desc, WRITES), OPERAND(weights, NULL, READS),
                                      OPERAND(reserve, NULL, WRITES))};
    if (!is_training)
        work.job.operands[RNN_RESERVE] = (struct operand){0};
    return submit(handle, &work, rnn, x_desc, y_desc, weights_size, reserve_size);
}

/* The reserve has all that the backward passes need of the states and of y. */
EXPORTED enum dnn_status
cudnnRNNBackwardData_v8(const struct dnn_handle *handle, const struct rnn *rnn,
                        UNUSED const int *lengths, const struct sequences *y_desc,
                        UNUSED const void *y, const void *dy, const struct sequences *x_desc,
                        void *dx, const struct tensor *h_desc, UNUSED const void *hx,
                        const void *dhy, void *dhx, const struct tensor *c_desc,
                        UNUSED const void *cx, const void *dcy, void *dcx, SPACES)
{
    struct rnn_job work = {.job = JOB(rnn_run_backward, OPERAND(dx, NULL, WRITES),
                                      OPERAND(dy, NULL, READS), OPTIONAL(dhx, h_desc, WRITES),
                                      OPTIONAL(dhy, h_desc, READS), OPTIONAL(dcx, c_desc, WRITES),
                                      OPTIONAL(dcy, c_desc, READS), OPERAND(weights, NULL, READS),
                                      OPERAND(reserve, NULL, UPDATES))};
    return submit(handle, &work, rnn, x_desc, y_desc, weights_size, reserve_size);
}

EXPORTED enum dnn_status
cudnnRNNBackwardWeights_v8(const struct dnn_handle *handle, const struct rnn *rnn,
                           unsigned replaces, UNUSED const int *lengths,
                           const struct sequences *x_desc, const void *x,
                           UNUSED const struct tensor *h_desc, UNUSED const void *hx,
                           const struct sequences *y_desc, UNUSED const void *y, SPACES)
{
    REQUIRE(replaces <= 1, "there is no such mode");
    struct rnn_job work = {
        .job = JOB(rnn_run_weight_gradients, OPERAND(x, NULL, READS),
                   [RNN_WEIGHTS] = OPERAND(weights, NULL, replaces ? WRITES : UPDATES),
                   OPERAND(reserve, NULL, READS))};
    return submit(handle, &work, rnn, x_desc, y_desc, weights_size, reserve_size);
}
