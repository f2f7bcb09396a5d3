/* What each kind of cell does in one step, element by element. The gates are in cuDNN's order:
 * input, forget, candidate and output for an LSTM; reset, update and candidate for a GRU. */
#include "libs/dnn/legacy/rnn.h"

struct place {
    const struct rnn_step *step;
    int64_t row, unit;
};

static double get(struct place at, const struct tensor *matrix, int gate)
{
    return tensor_get(matrix,
                      at.row * matrix->stride[0] + (int64_t)gate * at.step->rnn->hidden + at.unit);
}

static double set(struct place at, const struct tensor *matrix, int gate, double value)
{
    tensor_set(matrix, at.row * matrix->stride[0] + (int64_t)gate * at.step->rnn->hidden + at.unit,
               value);
    return value;
}

#define RECORD(kind) (&at.step->records[kind])

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* This is several times as fast as tanh, and as exact beside a state's other terms. */
static double squash(double x)
{
    return 2 * sigmoid(2 * x) - 1;
}

static double rectify(double x)
{
    return x < 0 ? 0 : x;
}

/* A card keeps the cell as it is, and clips it at each use. */
static double clip(const struct rnn *rnn, double cell)
{
    return !rnn->clips || (isnan(cell) && rnn->clip_spreads_nan)
               ? cell
               : fmin(fmax(cell, rnn->least), rnn->most);
}

/* The record has the input's term, which this replaces by the gate's value. */
static double open_gate(struct place at, int gate, double (*activation)(double), double share)
{
    return set(
        at, RECORD(GATES), gate,
        activation(get(at, RECORD(GATES), gate) + share * get(at, &at.step->recurrent, gate)));
}

static double new_state(struct place at)
{
    const struct rnn *rnn = at.step->rnn;
    if (rnn->cell == CELL_RELU || rnn->cell == CELL_TANH)
        return open_gate(at, 0, rnn->cell == CELL_RELU ? rectify : squash, 1);
    double first = open_gate(at, 0, sigmoid, 1), second = open_gate(at, 1, sigmoid, 1);
    if (rnn->cell == CELL_GRU) {
        set(at, RECORD(INNER), 0, get(at, &at.step->recurrent, 2));
        return (1 - second) * open_gate(at, 2, squash, first) +
               second * get(at, RECORD(OLD_STATE), 0);
    }
    double old = set(at, RECORD(OLD_CELL), 0, get(at, &at.step->cell, 0));
    double cell =
        set(at, RECORD(INNER), 0, second * clip(rnn, old) + first * open_gate(at, 2, squash, 1));
    return open_gate(at, 3, sigmoid, 1) * squash(clip(rnn, set(at, &at.step->cell, 0, cell)));
}

static void forward(struct place at)
{
    set(at, &at.step->state, 0, new_state(at));
}

static void backward_lstm(struct place at, double d_state)
{
    double input = get(at, RECORD(GATES), 0), forget = get(at, RECORD(GATES), 1);
    double candidate = get(at, RECORD(GATES), 2), output = get(at, RECORD(GATES), 3);
    double cell = get(at, RECORD(INNER), 0), clipped = clip(at.step->rnn, cell),
           squashed = squash(clipped);
    double old = get(at, RECORD(OLD_CELL), 0), old_clipped = clip(at.step->rnn, old);
    double d_cell = get(at, &at.step->cell, 0);
    if (!islessgreater(cell, clipped))
        d_cell += d_state * output * (1 - squashed * squashed);
    set(at, RECORD(D_GATES), 0, d_cell * candidate * input * (1 - input));
    set(at, RECORD(D_GATES), 1, d_cell * old_clipped * forget * (1 - forget));
    set(at, RECORD(D_GATES), 2, d_cell * input * (1 - candidate * candidate));
    set(at, RECORD(D_GATES), 3, d_state * squashed * output * (1 - output));
    set(at, &at.step->cell, 0, islessgreater(old, old_clipped) ? 0 : d_cell * forget);
}

static void backward_gru(struct place at, double d_state)
{
    double reset = get(at, RECORD(GATES), 0), update = get(at, RECORD(GATES), 1),
           candidate = get(at, RECORD(GATES), 2);
    double d_candidate = d_state * (1 - update) * (1 - candidate * candidate);
    const double d_gates[] = {
        d_candidate * get(at, RECORD(INNER), 0) * reset * (1 - reset),
        d_state * (get(at, RECORD(OLD_STATE), 0) - candidate) * update * (1 - update), d_candidate};
    for (int gate = 0; gate < 3; gate++)
        set(at, RECORD(D_RECURRENT), gate,
            set(at, RECORD(D_GATES), gate, d_gates[gate]) * (gate == 2 ? reset : 1));
    set(at, &at.step->state, 0, d_state * update);
}

static void backward(struct place at)
{
    enum cell cell = at.step->rnn->cell;
    double d_state = get(at, &at.step->state, 0), state = get(at, RECORD(GATES), 0);
    if (cell == CELL_LSTM)
        backward_lstm(at, d_state);
    else if (cell == CELL_GRU)
        backward_gru(at, d_state);
    else
        set(at, RECORD(D_GATES), 0,
            cell == CELL_TANH ? d_state * (1 - state * state)
            : state > 0       ? d_state
                              : 0);
}

struct sweep {
    const struct rnn_step *step;
    void (*visit)(struct place at);
    int64_t rows_per_piece;
};

static bool sweep_rows(const void *data, size_t piece)
{
    const struct sweep *sweep = data;
    int64_t first = (int64_t)piece * sweep->rows_per_piece;
    for (int64_t row = first; row < MIN(first + sweep->rows_per_piece, sweep->step->state.size[0]);
         row++) {
        for (int64_t unit = 0; unit < sweep->step->rnn->hidden; unit++)
            sweep->visit((struct place){sweep->step, row, unit});
    }
    return true;
}

static bool sweep(const struct rnn_step *step, void (*visit)(struct place at))
{
    enum { UNITS_PER_PIECE = 2048 };
    struct sweep all = {step, visit, howmany((int64_t)UNITS_PER_PIECE, step->rnn->hidden)};
    return dnn_share(howmany(step->state.size[0], all.rows_per_piece), sweep_rows, &all);
}

bool rnn_step_forward(const struct rnn_step *step)
{
    return sweep(step, forward);
}

bool rnn_step_backward(const struct rnn_step *step)
{
    return sweep(step, backward);
}
