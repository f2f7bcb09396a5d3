/* Recurrent networks.
 *
 * Whatever the caller's layout, the work is done on packed rows: the sequences are sorted from the
 * longest down, and each step has a row for each that has not ended. A "track" is one direction of
 * one layer, which cuDNN calls a pseudo-layer. */
#ifndef HOSTWARP_LIBS_DNN_LEGACY_RNN_H
#define HOSTWARP_LIBS_DNN_LEGACY_RNN_H

#include "libs/dnn/legacy/job.h"

enum cell { CELL_RELU, CELL_TANH, CELL_LSTM, CELL_GRU };
enum biases { NO_BIAS, INPUT_BIAS, BOTH_BIASES, RECURRENT_BIAS };

struct rnn {
    unsigned algorithm, cell, biases, is_bidirectional, skips_input, type, precision, math, flags;
    int inputs, hidden, outputs, layers; /* there are fewer outputs if an LSTM projects them */
    struct dropout *dropout_descriptor, dropout;
    unsigned clips, clip_spreads_nan;
    double least, most;
};

enum layout { STEP_MAJOR, PACKED, BATCH_MAJOR };

struct sequences {
    unsigned type, layout;
    int steps, batch, width;
    int *lengths;
    bool has_fill;
    double fill;
};

static inline int rnn_directions(const struct rnn *rnn)
{
    return rnn->is_bidirectional ? 2 : 1;
}

static inline int rnn_gates(const struct rnn *rnn)
{
    return rnn->cell == CELL_LSTM ? 4 : rnn->cell == CELL_GRU ? 3 : 1;
}

static inline bool rnn_projects(const struct rnn *rnn)
{
    return rnn->outputs < rnn->hidden;
}

/* ---- The weight space ---- */

enum weight {
    INPUT_MATRIX,
    RECURRENT_MATRIX,
    PROJECTION,
    INPUT_BIASES,
    RECURRENT_BIASES,
    WEIGHT_KINDS
};

/* A view into the space, with the gates one below the other. It is empty if the track has none. */
struct tensor rnn_weights(const struct rnn *rnn, const struct tensor *space, int64_t track,
                          enum weight kind);
int64_t rnn_weight_count(const struct rnn *rnn);

/* ---- The reserve: what the passes leave for each other, as matrices with a row for each row ----
 */

enum record {
    GATES, /* after their activations */
    INNER, /* an LSTM's new cell before clipping, or a GRU's recurrent term for its candidate */
    OLD_STATE,
    OLD_CELL,
    UNPROJECTED,
    D_GATES,     /* before their activations */
    D_RECURRENT, /* the same for the recurrent terms, where they differ */
    D_STATE,
    LAYER_OUTPUT, /* of all directions, after dropout */
    RECORD_KINDS
};

/* It starts with the key of the dropout masks. */
size_t rnn_reserve_size(const struct rnn *rnn, int64_t rows);

/* ---- Running ---- */

/* Going backward, the first six are the gradients of these. */
enum rnn_operand { RNN_X, RNN_Y, RNN_HX, RNN_HY, RNN_CX, RNN_CY, RNN_WEIGHTS, RNN_RESERVE };

struct rnn_job {
    struct job job;
    struct rnn rnn;
    struct sequences x, y; /* without their lengths */
    int64_t rows;
    int64_t *starts; /* the first row of each step, and one more; then the batch in sorted order */
};

bool rnn_run_forward(const struct job *job);
bool rnn_run_backward(const struct job *job);
bool rnn_run_weight_gradients(const struct job *job);

/* One step of some rows. Each tensor is a matrix with a row for each of them. */
struct rnn_step {
    const struct rnn *rnn;
    struct tensor records[RECORD_KINDS];
    /* Forward: the recurrent terms, the cell, and the new state before any projection. Backward:
     * the last two are gradients, and the state's is replaced by what bypasses the gates. */
    struct tensor recurrent, cell, state;
};

bool rnn_step_forward(const struct rnn_step *step);
bool rnn_step_backward(const struct rnn_step *step);

#endif
