/* The three passes of a recurrent network, through its layers and steps. */
#include "libs/dnn/legacy/rnn.h"

enum { RESERVE_HEADER = 64 };

/* The widths of one track's records before `end`. */
static int64_t width_before(const struct rnn *rnn, enum record end)
{
    int64_t gates = (int64_t)rnn_gates(rnn) * rnn->hidden, width = 0;
    const int64_t widths[RECORD_KINDS] = {
        [GATES] = gates,
        [INNER] = rnn->cell >= CELL_LSTM ? rnn->hidden : 0,
        [OLD_STATE] = rnn->outputs,
        [OLD_CELL] = rnn->cell == CELL_LSTM ? rnn->hidden : 0,
        [UNPROJECTED] = rnn_projects(rnn) ? rnn->hidden : 0,
        [D_GATES] = gates,
        [D_RECURRENT] = rnn->cell == CELL_GRU ? gates : 0,
        [D_STATE] = rnn_projects(rnn) ? rnn->outputs : 0,
        [LAYER_OUTPUT] = (int64_t)rnn->outputs * rnn_directions(rnn),
    };
    for (enum record kind = 0; kind < end; kind++)
        width += widths[kind];
    return width;
}

size_t rnn_reserve_size(const struct rnn *rnn, int64_t rows)
{
    size_t count = rows * rnn->layers * rnn_directions(rnn) * width_before(rnn, RECORD_KINDS);
    return roundup(RESERVE_HEADER + count * element_size(element_working_type(rnn->type)), 8);
}

struct pass {
    const struct rnn_job *work;
    const struct rnn *rnn;
    enum element_type type; /* of all the work */
    char *reserve;
    struct tensor weights;
    float dropped;
};

static struct pass begin_pass(const struct job *job)
{
    const struct rnn_job *work = (const struct rnn_job *)job;
    char *reserve = job->operands[RNN_RESERVE].tensor.data;
    return (struct pass){work, &work->rnn, element_working_type(work->rnn.type), reserve,
                         .dropped =
                             reserve && work->rnn.layers > 1 ? work->rnn.dropout.probability : 0};
}

static struct tensor record(const struct pass *pass, int64_t track, enum record kind)
{
    const struct rnn *rnn = pass->rnn;
    kind = kind == D_RECURRENT && rnn->cell != CELL_GRU ? D_GATES : kind;
    int64_t before = width_before(rnn, kind), rows = pass->work->rows;
    size_t offset =
        (track * width_before(rnn, RECORD_KINDS) + before) * rows * element_size(pass->type);
    return tensor_matrix(pass->type, pass->reserve + RESERVE_HEADER + offset, rows,
                         width_before(rnn, kind + 1) - before);
}

static struct tensor new_matrix(const struct pass *pass, int64_t rows, int64_t columns)
{
    struct tensor shape = tensor_matrix(pass->type, NULL, rows, columns);
    return tensor_allocate(&shape, pass->type, false);
}

static struct tensor weights(const struct pass *pass, int64_t track, enum weight kind,
                             bool transposed)
{
    struct tensor view = rnn_weights(pass->rnn, &pass->weights, track, kind);
    return tensor_swap_axes(&view, 0, transposed);
}

/* ---- Between the caller's layouts and ours ---- */

static bool move_row(const struct tensor *ours, int64_t row, const struct tensor *theirs,
                     int64_t their_row, bool inward)
{
    struct tensor a = tensor_narrow(ours, 0, row, 1), b = tensor_narrow(theirs, 0, their_row, 1);
    return tensor_copy(inward ? &a : &b, REPLACE, inward ? &b : &a);
}

static bool move_sequences(const struct pass *pass, enum rnn_operand which,
                           const struct tensor *rows)
{
    const struct rnn_job *work = pass->work;
    const struct sequences *layout = which == RNN_X ? &work->x : &work->y;
    const struct tensor *theirs = job_tensor(&work->job, which);
    bool inward = work->job.operands[which].access & READS;
    if (layout->layout == PACKED)
        return tensor_copy(inward ? rows : theirs, REPLACE, inward ? theirs : rows);
    bool done = inward || !layout->has_fill || tensor_fill(theirs, layout->fill);
    const int64_t *order = work->starts + layout->steps + 1;
    for (int64_t t = 0; t < layout->steps; t++) {
        for (int64_t i = 0; done && work->starts[t] + i < work->starts[t + 1]; i++)
            done = move_row(rows, work->starts[t] + i, theirs,
                            layout->layout == STEP_MAJOR ? t * layout->batch + order[i]
                                                         : order[i] * layout->steps + t,
                            inward);
    }
    return done;
}

/* A state that the caller does not give starts as zeros. */
static bool move_state(const struct pass *pass, enum rnn_operand which, int64_t track,
                       const struct tensor *state, bool inward)
{
    const struct tensor *all = job_tensor(&pass->work->job, which);
    if (!all)
        return !inward || tensor_fill(state, 0);

    struct tensor theirs = tensor_narrow(all, 0, track, 1);
    theirs = tensor_with_rank(&theirs, 2);
    const int64_t *order = pass->work->starts + pass->work->x.steps + 1;
    bool done = true;
    for (int64_t i = 0; done && i < state->size[0]; i++)
        done = move_row(state, i, &theirs, order[i], inward);
    return done;
}

/* ---- One track ---- */

/* Makes the views of a step, and returns its first row. The tensors in `all` span the batch. */
static int64_t find_step(const struct pass *pass, int64_t track, int64_t t,
                         const struct rnn_step *all, struct rnn_step *step)
{
    int64_t first = pass->work->starts[t], count = pass->work->starts[t + 1] - first;
    *step = (struct rnn_step){pass->rnn, .recurrent = tensor_narrow(&all->recurrent, 0, 0, count),
                              .cell = tensor_narrow(&all->cell, 0, 0, count),
                              .state = tensor_narrow(&all->state, 0, 0, count)};
    for (enum record kind = 0; kind < RECORD_KINDS; kind++) {
        struct tensor whole = record(pass, track, kind);
        step->records[kind] = tensor_narrow(&whole, 0, first, count);
    }
    return first;
}

/* sums = x × the matrix's transpose + the biases. Without a matrix, each gate gets x itself. */
static bool apply_weights(const struct pass *pass, int64_t track, enum weight kind,
                          const struct tensor *x, const struct tensor *sums)
{
    struct tensor matrix = weights(pass, track, kind, true),
                  biases = weights(pass, track, INPUT_BIASES + kind, true);
    bool done = !tensor_count(&matrix) || matrix_multiply(sums, x, &matrix, false);
    for (int64_t gate = 0; done && !tensor_count(&matrix) && gate < rnn_gates(pass->rnn); gate++) {
        struct tensor part = tensor_narrow(sums, 1, gate * x->size[1], x->size[1]);
        done = tensor_copy(&part, REPLACE, x);
    }
    return done && (!tensor_count(&biases) || tensor_copy(sums, ACCUMULATE, &biases));
}

static bool advance(const struct pass *pass, int64_t track, struct rnn_step *step,
                    const struct tensor *y)
{
    struct tensor state = step->state, projection = weights(pass, track, PROJECTION, true);
    if (rnn_projects(pass->rnn))
        step->state = step->records[UNPROJECTED];
    return tensor_copy(&step->records[OLD_STATE], REPLACE, &state) &&
           apply_weights(pass, track, RECURRENT_MATRIX, &state, &step->recurrent) &&
           rnn_step_forward(step) &&
           (!rnn_projects(pass->rnn) ||
            matrix_multiply(&state, &step->state, &projection, false)) &&
           tensor_copy(y, REPLACE, &state);
}

static bool retreat(const struct pass *pass, int64_t track, struct rnn_step *step,
                    const struct tensor *dy)
{
    struct tensor d_state = step->state, recurrent = weights(pass, track, RECURRENT_MATRIX, false);
    bool done = tensor_copy(&d_state, ACCUMULATE, dy);
    if (rnn_projects(pass->rnn)) {
        struct tensor projection = weights(pass, track, PROJECTION, false);
        step->state = tensor_narrow(&step->recurrent, 1, 0, pass->rnn->hidden);
        done = done && tensor_copy(&step->records[D_STATE], REPLACE, &d_state) &&
               matrix_multiply(&step->state, &d_state, &projection, false);
    }
    return done && rnn_step_backward(step) &&
           matrix_multiply(&d_state, &step->records[D_RECURRENT], &recurrent,
                           pass->rnn->cell == CELL_GRU);
}

/* Goes through the steps, and writes the track's share of the layer's y or reads that of its dy. */
static bool walk_track(const struct pass *pass, int64_t track, const struct tensor *layer,
                       bool is_forward)
{
    const struct rnn *rnn = pass->rnn;
    int64_t batch = pass->work->x.batch, steps = pass->work->x.steps,
            direction = track % rnn_directions(rnn);
    TEMPORARY state = new_matrix(pass, batch, rnn->outputs);
    TEMPORARY cell = new_matrix(pass, batch, rnn->hidden);
    TEMPORARY recurrent = new_matrix(pass, batch, (int64_t)rnn_gates(rnn) * rnn->hidden);
    struct rnn_step all = {.recurrent = recurrent, .cell = cell, .state = state}, step;
    struct tensor columns = tensor_narrow(layer, 1, direction * rnn->outputs, rnn->outputs);
    bool done = recurrent.data &&
                move_state(pass, is_forward ? RNN_HX : RNN_HY, track, &state, true) &&
                move_state(pass, is_forward ? RNN_CX : RNN_CY, track, &cell, true);
    for (int64_t i = 0; done && i < steps; i++) {
        int64_t first =
            find_step(pass, track, is_forward == !direction ? i : steps - 1 - i, &all, &step);
        struct tensor rows = tensor_narrow(&columns, 0, first, step.state.size[0]);
        done = !rows.size[0] || (is_forward ? advance : retreat)(pass, track, &step, &rows);
    }
    return done && move_state(pass, is_forward ? RNN_HY : RNN_HX, track, &state, false) &&
           move_state(pass, is_forward ? RNN_CY : RNN_CX, track, &cell, false);
}

/* ---- The passes ---- */

static bool drop_out(const struct pass *pass, int64_t layer, const struct tensor *output)
{
    if (pass->dropped == 0 || layer == pass->rnn->layers - 1)
        return true;
    TEMPORARY mask = random_mask(output, *(uint64_t *)pass->reserve, layer * tensor_count(output),
                                 1 - pass->dropped);
    return apply_dropout(output, output, &mask, pass->dropped);
}

static struct tensor layer_input(const struct pass *pass, int64_t layer, const struct tensor *x)
{
    return layer ? record(pass, (layer - 1) * rnn_directions(pass->rnn), LAYER_OUTPUT)
                 : tensor_with_rank(x, 2);
}

bool rnn_run_forward(const struct job *job)
{
    struct pass pass = begin_pass(job);
    const struct rnn *rnn = pass.rnn;
    void *own_reserve =
        pass.reserve ? NULL : (pass.reserve = scratch_take(rnn_reserve_size(rnn, pass.work->rows)));
    TEMPORARY space = pass.weights =
        tensor_packed_as(job_tensor(job, RNN_WEIGHTS), pass.type, false);
    TEMPORARY x = new_matrix(&pass, pass.work->rows, rnn->inputs);
    bool done =
        pass.reserve && space.data && move_sequences(&pass, RNN_X, &x) &&
        (pass.dropped == 0 || dropout_next_key(&job->op, &rnn->dropout, (uint64_t *)pass.reserve));
    int64_t directions = rnn_directions(rnn);
    for (int64_t layer = 0; done && layer < rnn->layers; layer++) {
        struct tensor input = layer_input(&pass, layer, &x),
                      output = layer_input(&pass, layer + 1, &x);
        for (int64_t track = layer * directions; done && track < (layer + 1) * directions;
             track++) {
            struct tensor gates = record(&pass, track, GATES);
            done = apply_weights(&pass, track, INPUT_MATRIX, &input, &gates) &&
                   walk_track(&pass, track, &output, true);
        }
        done = done && (layer + 1 < rnn->layers ? drop_out(&pass, layer, &output)
                                                : move_sequences(&pass, RNN_Y, &output));
    }
    scratch_give_back(own_reserve);
    return done;
}

static bool add_input_gradient(const struct pass *pass, int64_t track, const struct tensor *dx)
{
    struct tensor d_gates = record(pass, track, D_GATES),
                  matrix = weights(pass, track, INPUT_MATRIX, false);
    bool done = !tensor_count(&matrix) || matrix_multiply(dx, &d_gates, &matrix, true);
    for (int64_t gate = 0; done && !tensor_count(&matrix) && gate < rnn_gates(pass->rnn); gate++) {
        struct tensor part = tensor_narrow(&d_gates, 1, gate * dx->size[1], dx->size[1]);
        done = tensor_copy(dx, ACCUMULATE, &part);
    }
    return done;
}

bool rnn_run_backward(const struct job *job)
{
    struct pass pass = begin_pass(job);
    int64_t directions = rnn_directions(pass.rnn);
    TEMPORARY space = pass.weights =
        tensor_packed_as(job_tensor(job, RNN_WEIGHTS), pass.type, false);
    TEMPORARY dy = new_matrix(&pass, pass.work->rows, pass.work->y.width);
    bool done = space.data && move_sequences(&pass, RNN_Y, &dy);
    for (int64_t layer = pass.rnn->layers - 1; done && layer >= 0; layer--) {
        struct tensor dx =
            new_matrix(&pass, pass.work->rows, layer ? pass.work->y.width : pass.work->x.width);
        done = drop_out(&pass, layer, &dy) && tensor_fill(&dx, 0);
        for (int64_t track = layer * directions; done && track < (layer + 1) * directions; track++)
            done = walk_track(&pass, track, &dy, false) && add_input_gradient(&pass, track, &dx);
        tensor_release(&dy);
        dy = dx;
    }
    return done && move_sequences(&pass, RNN_X, &dy);
}

static bool add_weight_gradient(const struct pass *pass, int64_t track, enum weight kind,
                                const struct tensor *x)
{
    static const enum record gradients[WEIGHT_KINDS] = {D_GATES, D_RECURRENT, D_STATE, D_GATES,
                                                        D_RECURRENT};
    struct tensor result = weights(pass, track, kind, false),
                  gradient = record(pass, track, gradients[kind]);
    gradient = tensor_swap_axes(&gradient, 0, 1);
    if (!tensor_count(&result) || !pass->work->rows)
        return true;
    if (kind >= INPUT_BIASES)
        return reduce(REDUCE_ADD, false, &gradient, &result, ACCUMULATE);
    struct tensor factor = kind == INPUT_MATRIX
                               ? layer_input(pass, track / rnn_directions(pass->rnn), x)
                               : record(pass, track, kind == PROJECTION ? UNPROJECTED : OLD_STATE);
    return matrix_multiply(&result, &gradient, &factor, true);
}

bool rnn_run_weight_gradients(const struct job *job)
{
    struct pass pass = begin_pass(job);
    pass.weights = *job_tensor(job, RNN_WEIGHTS);
    TEMPORARY x = new_matrix(&pass, pass.work->rows, pass.rnn->inputs);
    bool done = move_sequences(&pass, RNN_X, &x) &&
                (job->operands[RNN_WEIGHTS].access & READS || tensor_fill(&pass.weights, 0));
    for (int64_t track = 0; track < (int64_t)pass.rnn->layers * rnn_directions(pass.rnn); track++) {
        for (enum weight kind = 0; done && kind < WEIGHT_KINDS; kind++)
            done = add_weight_gradient(&pass, track, kind, &x);
    }
    return done;
}
