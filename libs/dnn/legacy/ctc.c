/* The loss of connectionist temporal classification, by Graves's forward and backward recursions,
 * in logarithms and double precision. Label 0 is the blank. A piece is one sequence. */
#include "libs/dnn/legacy/job.h"

struct ctc {
    unsigned type, applies_softmax;
    unsigned
        keeps_impossible; /* leaves the gradient of a sequence that is too short for its labels */
    int most_labels;
};
DESCRIPTOR_LIFETIME(CTCLoss, struct ctc, .most_labels = 256)

EXPORTED enum dnn_status cudnnSetCTCLossDescriptor_v9(struct ctc *ctc, unsigned type,
                                                      unsigned applies_softmax,
                                                      unsigned keeps_impossible, int most_labels)
{
    REQUIRE(ctc && applies_softmax <= 1 && keeps_impossible <= 1 && most_labels >= 0,
            "an argument is NULL or out of range");
    UNSUPPORTED_UNLESS(type == ELEMENT_FLOAT || type == ELEMENT_DOUBLE,
                       "the type must be float or double");
    *ctc = (struct ctc){type, applies_softmax, keeps_impossible, most_labels};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetCTCLossDescriptor_v8(struct ctc *ctc, unsigned type,
                                                      unsigned applies_softmax,
                                                      unsigned spreads_nan, int most_labels)
{
    return cudnnSetCTCLossDescriptor_v9(ctc, type, applies_softmax, spreads_nan, most_labels);
}

EXPORTED enum dnn_status cudnnSetCTCLossDescriptorEx(struct ctc *ctc, unsigned type,
                                                     unsigned applies_softmax, unsigned spreads_nan)
{
    return cudnnSetCTCLossDescriptor_v9(ctc, type, applies_softmax, spreads_nan, 256);
}

EXPORTED enum dnn_status cudnnSetCTCLossDescriptor(struct ctc *ctc, unsigned type)
{
    return cudnnSetCTCLossDescriptorEx(ctc, type, false, false);
}

EXPORTED enum dnn_status cudnnGetCTCLossDescriptor_v9(const struct ctc *ctc, unsigned *type,
                                                      unsigned *applies_softmax,
                                                      unsigned *keeps_impossible, int *most_labels)
{
    REQUIRE(ctc, "the descriptor is NULL");
    GIVE(type, ctc->type);
    GIVE(applies_softmax, ctc->applies_softmax);
    GIVE(keeps_impossible, ctc->keeps_impossible);
    GIVE(most_labels, ctc->most_labels);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetCTCLossDescriptor_v8(const struct ctc *ctc, unsigned *type,
                                                      unsigned *applies_softmax,
                                                      unsigned *spreads_nan, int *most_labels)
{
    return cudnnGetCTCLossDescriptor_v9(ctc, type, applies_softmax, spreads_nan, most_labels);
}

EXPORTED enum dnn_status cudnnGetCTCLossDescriptorEx(const struct ctc *ctc, unsigned *type,
                                                     unsigned *applies_softmax,
                                                     unsigned *spreads_nan)
{
    return cudnnGetCTCLossDescriptor_v9(ctc, type, applies_softmax, spreads_nan, NULL);
}

EXPORTED enum dnn_status cudnnGetCTCLossDescriptor(const struct ctc *ctc, unsigned *type)
{
    return cudnnGetCTCLossDescriptorEx(ctc, type, NULL, NULL);
}

/* ---- Computing ---- */

enum { PROBABILITIES, GRADIENTS, COSTS };

struct ctc_job {
    struct job job;
    struct ctc ctc;
    const int *labels, *label_counts, *step_counts;
    int *copy; /* of those three, if they were the host's */
};

struct batch {
    const struct ctc_job *work;
    const int64_t *first_labels;
};

struct sequence {
    const int *labels;
    int64_t states, steps, alphabet; /* a state is a label or one of the blanks around them */
    const double *logs;              /* of the probabilities, by step and label */
};

static double log_add(double a, double b)
{
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static int label_of(const struct sequence *sequence, int64_t state)
{
    return state % 2 ? sequence->labels[state / 2] : 0;
}

/* The log probability of reaching each state from the row before, whose `direction` is -1 or 1.
 * Without such a row, it is that of starting there. */
static void arrive(const struct sequence *sequence, const double *before, int direction,
                   double *row)
{
    for (int64_t state = 0; state < sequence->states; state++) {
        int64_t behind = direction < 0 ? state : sequence->states - 1 - state;
        row[state] = before ? before[state] : behind < 2 ? 0 : -INFINITY;
        if (before && behind >= 1)
            row[state] = log_add(row[state], before[state + direction]);
        if (before && behind >= 2 &&
            label_of(sequence, state) != label_of(sequence, state + 2L * direction))
            row[state] = log_add(row[state], before[state + 2L * direction]);
    }
}

/* Returns the log likelihood, and adds to `shares` how much of it passes through each label of each
 * step. `table` has room for two rows more than there are steps. */
static double trace_paths(const struct sequence *sequence, double *table, double *shares)
{
    int64_t states = sequence->states;
    double *row = table;
    for (int64_t t = 0; t < sequence->steps; t++, row += states) {
        arrive(sequence, t ? row - states : NULL, -1, row);
        for (int64_t state = 0; state < states; state++)
            row[state] += sequence->logs[t * sequence->alphabet + label_of(sequence, state)];
    }
    double total = log_add(row[-1], states > 1 ? row[-2] : -INFINITY);
    for (int64_t t = sequence->steps - 1; total != -INFINITY && t >= 0; t--) {
        double *back = row + t % 2 * states;
        arrive(sequence, t + 1 < sequence->steps ? row + (t + 1) % 2 * states : NULL, 1, back);
        for (int64_t state = 0; state < states; state++) {
            int64_t at = t * sequence->alphabet + label_of(sequence, state);
            shares[at] += exp(table[t * states + state] + back[state] - total);
            back[state] += sequence->logs[at];
        }
    }
    return total;
}

FORMULA(logarithm, log(A))
FORMULA(log_share, A - B - log(C))
FORMULA(activation_gradient, exp(A) - B)
/* As on a card, a label that no path takes gets its probability, and not 0. */
FORMULA(probability_gradient, B > 0 ? -B / exp(A) : exp(A))

static bool take_logarithms(const struct ctc *ctc, const struct tensor *given,
                            const struct tensor *logs)
{
    if (!ctc->applies_softmax)
        return tensor_map(logs, REPLACE, OF(logarithm, NULL, given));
    struct tensor column = tensor_narrow(given, 2, 0, 1);
    TEMPORARY largest = {0};
    TEMPORARY sum = {0};
    return softmax_measure(given, &column, NULL, &largest, &sum) &&
           tensor_map(logs, REPLACE, OF(log_share, NULL, given, &largest, &sum));
}

static bool run_sequence(const void *data, size_t index)
{
    const struct batch *batch = data;
    const struct ctc_job *work = batch->work;
    struct tensor given =
        tensor_narrow(job_tensor(&work->job, PROBABILITIES), 1, (int64_t)index, 1);
    given.size[0] = work->step_counts[index];
    struct sequence sequence = {work->labels + batch->first_labels[index],
                                2L * work->label_counts[index] + 1, given.size[0], given.size[2],
                                NULL};
    struct tensor table_shape =
        tensor_matrix(ELEMENT_DOUBLE, NULL, sequence.steps + 2, sequence.states);
    TEMPORARY table = tensor_allocate(&table_shape, ELEMENT_DOUBLE, false);
    TEMPORARY logs = tensor_allocate(&given, ELEMENT_DOUBLE, false);
    TEMPORARY shares = tensor_allocate(&given, ELEMENT_DOUBLE, false);
    double total = -INFINITY;
    if (sequence.steps) {
        if (!table.data || !take_logarithms(&work->ctc, &given, &logs) || !tensor_fill(&shares, 0))
            return false;
        sequence.logs = (const double *)logs.data;
        total = trace_paths(&sequence, (double *)table.data, (double *)shares.data);
    }
    tensor_set(job_tensor(&work->job, COSTS), (int64_t)index, total == -INFINITY ? 0 : -total);
    if (!job_tensor(&work->job, GRADIENTS) || (total == -INFINITY && work->ctc.keeps_impossible))
        return true;
    struct tensor gradients =
        tensor_narrow(job_tensor(&work->job, GRADIENTS), 1, (int64_t)index, 1);
    if (total == -INFINITY)
        return tensor_fill(&gradients, 0);
    gradients.size[0] = sequence.steps; /* a card leaves the rest too */
    formula *gradient = work->ctc.applies_softmax ? activation_gradient : probability_gradient;
    return tensor_map(&gradients, REPLACE, OF(gradient, NULL, &logs, &shares));
}

/* The number of labels in all, or -1 if a length is out of range. */
static int64_t count_labels(const struct tensor *probabilities, const int *label_counts,
                            const int *step_counts)
{
    int64_t count = 0;
    for (int64_t i = 0; i < probabilities->size[1]; i++) {
        if (label_counts[i] < 0 || step_counts[i] < 0 || step_counts[i] > probabilities->size[0])
            return -1;
        count += label_counts[i];
    }
    return count;
}

static bool are_in_alphabet(const struct tensor *probabilities, const int *labels, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (labels[i] < 0 || labels[i] >= probabilities->size[2])
            return false;
    }
    return true;
}

static bool check_device_labels(const struct ctc_job *work)
{
    const struct lib_op *op = &work->job.op;
    const struct tensor *probabilities = job_tensor(&work->job, PROBABILITIES);
    if (!lib_op_may_access(op, "labelLengths", work->label_counts, probabilities->size[1],
                           sizeof(int), READS) ||
        !lib_op_may_access(op, "inputLengths", work->step_counts, probabilities->size[1],
                           sizeof(int), READS))
        return false;
    int64_t count = count_labels(probabilities, work->label_counts, work->step_counts);
    if (count < 0)
        return lib_op_fail_out_of_bounds(op, "a length is out of range");
    return lib_op_may_access(op, "labels", work->labels, count, sizeof(int), READS) &&
           (are_in_alphabet(probabilities, work->labels, count) ||
            lib_op_fail_out_of_bounds(op, "a label is out of range"));
}

static bool run(const struct job *job)
{
    const struct ctc_job *work = (const struct ctc_job *)job;
    int64_t count = job_tensor(job, PROBABILITIES)->size[1];
    int64_t *first_labels =
        work->copy || check_device_labels(work) ? calloc(count, sizeof(int64_t)) : NULL;
    for (int64_t i = 1; first_labels && i < count; i++)
        first_labels[i] = first_labels[i - 1] + work->label_counts[i - 1];
    bool done = first_labels && dnn_share(count, run_sequence, &(struct batch){work, first_labels});
    free(first_labels);
    return done;
}

/* ---- The calls ---- */

EXPORTED enum dnn_status cudnnGetCTCLossWorkspaceSize_v8(const struct dnn_handle *handle,
                                                         unsigned algorithm, const struct ctc *ctc,
                                                         const struct tensor *probabilities,
                                                         const struct tensor *gradients,
                                                         size_t *size)
{
    REQUIRE(ctc && probabilities && probabilities->rank == 3 && algorithm <= 1,
            "an argument is NULL or out of range");
    REQUIRE(!gradients || tensor_same_shape(probabilities, gradients), "the shapes differ");
    return give_no_bytes(handle, size);
}

EXPORTED enum dnn_status cudnnGetCTCLossWorkspaceSize(const struct dnn_handle *handle,
                                                      const struct tensor *probabilities,
                                                      const struct tensor *gradients,
                                                      const int *labels, const int *label_counts,
                                                      const int *step_counts, unsigned algorithm,
                                                      const struct ctc *ctc, size_t *size)
{
    TRY(cudnnGetCTCLossWorkspaceSize_v8(handle, algorithm, ctc, probabilities, gradients, size));
    REQUIRE(label_counts && step_counts, "a list of lengths is NULL");
    int64_t count = count_labels(probabilities, label_counts, step_counts);
    REQUIRE(count >= 0 && (labels || !count) && are_in_alphabet(probabilities, labels, count),
            "a length or a label is out of range");
    return DNN_SUCCESS;
}

static enum dnn_status bind(const struct dnn_handle *handle, struct ctc_job *work,
                            const struct ctc *ctc, SOURCE(probs), TARGET(gradients), void *costs)
{
    struct tensor costs_desc = tensor_matrix(probs_desc->type, NULL, 1, probs_desc->size[1]);
    const char *name = work->job.op.name;
    work->job = (struct job)JOB(run, OPERAND(probs, probs_desc, READS_IN_PART),
                                OPTIONAL(gradients, gradients_desc, WRITES_IN_PART),
                                OPERAND(costs, &costs_desc, WRITES));
    work->job.op.name = name;
    work->ctc = *ctc;
    return job_bind(handle, &work->job);
}

static void release(struct lib_op *op)
{
    free(((struct ctc_job *)op)->copy);
}

EXPORTED enum dnn_status cudnnCTCLoss(const struct dnn_handle *handle, SOURCE(probs),
                                      const int *labels, const int *label_counts,
                                      const int *step_counts, void *costs, TARGET(gradients),
                                      unsigned algorithm, const struct ctc *ctc, SPACE(workspace))
{
    struct ctc_job work = {.job.op.name = __func__};
    TRY(cudnnGetCTCLossWorkspaceSize(handle, probs_desc, gradients_desc, labels, label_counts,
                                     step_counts, algorithm, ctc, &workspace_size));
    TRY(bind(handle, &work, ctc, probs_desc, probs, gradients_desc, gradients, costs));
    size_t batch = probs_desc->size[1], count = count_labels(probs_desc, label_counts, step_counts);
    if (!(work.copy = calloc(2 * batch + count, sizeof(int))))
        return DNN_NO_MEMORY;
    work.label_counts = memcpy(work.copy, label_counts, batch * sizeof(int));
    work.step_counts = memcpy(work.copy + batch, step_counts, batch * sizeof(int));
    work.labels = count ? memcpy(work.copy + 2 * batch, labels, count * sizeof(int)) : work.copy;
    work.job.op.release = release;
    return job_submit(handle, &work.job, sizeof work);
}

EXPORTED enum dnn_status cudnnCTCLoss_v8(const struct dnn_handle *handle, unsigned algorithm,
                                         const struct ctc *ctc, SOURCE(probs), const int *labels,
                                         const int *label_counts, const int *step_counts,
                                         void *costs, TARGET(gradients), size_t workspace_size,
                                         UNUSED void *workspace)
{
    struct ctc_job work = {.job.op.name = __func__,
                           .labels = labels,
                           .label_counts = label_counts,
                           .step_counts = step_counts};
    TRY(cudnnGetCTCLossWorkspaceSize_v8(handle, algorithm, ctc, probs_desc, gradients_desc,
                                        &workspace_size));
    REQUIRE(label_counts && step_counts, "a list of lengths is NULL");
    TRY(bind(handle, &work, ctc, probs_desc, probs, gradients_desc, gradients, costs));
    return job_submit(handle, &work.job, sizeof work);
}
