/* The descriptors of recurrent networks and of their data, and where their weights lie. */
#include "libs/dnn/legacy/rnn.h"

DESCRIPTOR_LIFETIME(RNN, struct rnn, 0)

EXPORTED enum dnn_status cudnnSetRNNDescriptor_v8(struct rnn *rnn, unsigned algorithm,
                                                  unsigned cell, unsigned biases,
                                                  unsigned is_bidirectional, unsigned skips_input,
                                                  unsigned type, unsigned precision, unsigned math,
                                                  int inputs, int hidden, int outputs, int layers,
                                                  struct dropout *dropout, unsigned flags)
{
    REQUIRE(rnn && algorithm <= 3 && cell <= CELL_GRU && biases <= RECURRENT_BIAS &&
                is_bidirectional <= 1 && skips_input <= 1 && math <= 3,
            "the descriptor is NULL, or a mode is out of range");
    REQUIRE(inputs > 0 && hidden > 0 && outputs > 0 && layers > 0, "a size is out of range");
    REQUIRE(!skips_input || inputs == hidden,
            "an input that skips its matrix must be as wide as the state");
    UNSUPPORTED_UNLESS(element_size(type) > 1 && !element_is_integer(type),
                       "the type is not supported");
    UNSUPPORTED_UNLESS(outputs == hidden || (cell == CELL_LSTM && outputs < hidden),
                       "only an LSTM can project, and only to fewer outputs");
    UNSUPPORTED_UNLESS((double)layers * hidden * ((double)inputs + hidden) < 0x1p46,
                       "the network is too large");
    *rnn = (struct rnn){
        algorithm,        cell,        biases,
        is_bidirectional, skips_input, type,
        precision,        math,        flags,
        inputs,           hidden,      outputs,
        layers,           dropout,     .dropout = dropout ? *dropout : (struct dropout){0}};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetRNNDescriptor_v8(const struct rnn *rnn, int *algorithm, int *cell,
                                                  int *biases, int *is_bidirectional,
                                                  int *skips_input, int *type, int *precision,
                                                  int *math, int *inputs, int *hidden, int *outputs,
                                                  int *layers, struct dropout **dropout, int *flags)
{
    REQUIRE(rnn, "the descriptor is NULL");
    const unsigned modes[] = {rnn->algorithm,        rnn->cell,        rnn->biases,
                              rnn->is_bidirectional, rnn->skips_input, rnn->type,
                              rnn->precision,        rnn->math,        rnn->flags};
    const int sizes[] = {rnn->inputs, rnn->hidden, rnn->outputs, rnn->layers};
    give_each((const int *)modes,
              (int *[]){algorithm, cell, biases, is_bidirectional, skips_input, type, precision,
                        math, flags},
              COUNT_OF(modes));
    GIVE(dropout, rnn->dropout_descriptor);
    return GIVE_EACH(sizes, inputs, hidden, outputs, layers);
}

EXPORTED enum dnn_status cudnnRNNSetClip_v8(struct rnn *rnn, unsigned clips, unsigned spreads_nan,
                                            double least, double most)
{
    REQUIRE(rnn && clips <= 1 && spreads_nan <= 1 && (!clips || least <= most),
            "an argument is NULL or out of range");
    rnn->clips = clips;
    rnn->clip_spreads_nan = spreads_nan;
    rnn->least = least;
    rnn->most = most;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnRNNSetClip_v9(struct rnn *rnn, unsigned clips, double least,
                                            double most)
{
    return cudnnRNNSetClip_v8(rnn, clips, true, least, most);
}

EXPORTED enum dnn_status cudnnRNNGetClip_v8(const struct rnn *rnn, unsigned *clips,
                                            unsigned *spreads_nan, double *least, double *most)
{
    REQUIRE(rnn, "the descriptor is NULL");
    GIVE(clips, rnn->clips);
    GIVE(spreads_nan, rnn->clip_spreads_nan);
    GIVE(least, rnn->least);
    GIVE(most, rnn->most);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnRNNGetClip_v9(const struct rnn *rnn, unsigned *clips, double *least,
                                            double *most)
{
    return cudnnRNNGetClip_v8(rnn, clips, NULL, least, most);
}

/* A card compiles a kernel here. Our one algorithm serves every batch size as it is. */
EXPORTED enum dnn_status cudnnBuildRNNDynamic(const struct dnn_handle *handle,
                                              const struct rnn *rnn, int batch)
{
    REQUIRE(handle && rnn && rnn->layers && batch > 0, "an argument is NULL or out of range");
    return DNN_SUCCESS;
}

/* ---- Data ---- */

EXPORTED enum dnn_status cudnnCreateRNNDataDescriptor(struct sequences **sequences)
{
    REQUIRE(sequences, "the result's address is NULL");
    return (*sequences = calloc(1, sizeof **sequences)) ? DNN_SUCCESS : DNN_NO_MEMORY;
}

EXPORTED enum dnn_status cudnnDestroyRNNDataDescriptor(struct sequences *sequences)
{
    if (sequences)
        free(sequences->lengths);
    free(sequences);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetRNNDataDescriptor(struct sequences *sequences, unsigned type,
                                                   unsigned layout, int steps, int batch, int width,
                                                   const int *lengths, const void *fill)
{
    REQUIRE(sequences && lengths && layout <= BATCH_MAJOR && steps > 0 && batch > 0 && width > 0,
            "an argument is NULL or out of range");
    UNSUPPORTED_UNLESS(element_size(type) > 1 && !element_is_integer(type),
                       "the type is not supported");
    UNSUPPORTED_UNLESS((double)steps * batch * width < 0x1p46, "the data are too large");
    for (int i = 0; i < batch; i++) {
        REQUIRE(lengths[i] >= 0 && lengths[i] <= steps, "a length is out of range");
        REQUIRE(layout != PACKED || !i || lengths[i] <= lengths[i - 1],
                "packed sequences must be sorted from the longest down");
    }
    int *copy = calloc(batch, sizeof *copy);
    if (!copy)
        return DNN_NO_MEMORY;
    free(sequences->lengths);
    *sequences = (struct sequences){
        type,         layout, steps, batch, width, memcpy(copy, lengths, batch * sizeof *copy),
        fill != NULL, 0};
    if (fill)
        elements_load(type, fill, 1, 1, &sequences->fill);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetRNNDataDescriptor(const struct sequences *sequences,
                                                   unsigned *type, unsigned *layout, int *steps,
                                                   int *batch, int *width, int room, int *lengths,
                                                   void *fill)
{
    REQUIRE(sequences && sequences->lengths && (!room || (lengths && room >= sequences->batch)),
            "an argument is NULL or too small");
    GIVE(type, sequences->type);
    GIVE(layout, sequences->layout);
    if (room)
        memcpy(lengths, sequences->lengths, sequences->batch * sizeof *lengths);
    if (fill)
        elements_store(sequences->type, fill, 1, 1, &sequences->fill);
    const int sizes[] = {sequences->steps, sequences->batch, sequences->width};
    return GIVE_EACH(sizes, steps, batch, width);
}

/* ---- Weights. As on a card, the matrices of all tracks come before all the biases. ---- */

static struct tensor shape_of(const struct rnn *rnn, int64_t track, enum weight kind)
{
    int64_t rows = (int64_t)rnn_gates(rnn) * rnn->hidden, directions = rnn_directions(rnn);
    const int64_t columns[WEIGHT_KINDS] = {
        [INPUT_MATRIX] = track >= directions ? directions * rnn->outputs
                         : rnn->skips_input  ? 0
                                             : rnn->inputs,
        [RECURRENT_MATRIX] = rnn->outputs,
        [PROJECTION] = rnn_projects(rnn) ? rnn->hidden : 0,
        [INPUT_BIASES] = rnn->biases == INPUT_BIAS || rnn->biases == BOTH_BIASES,
        [RECURRENT_BIASES] = rnn->biases == RECURRENT_BIAS || rnn->biases == BOTH_BIASES,
    };
    return tensor_matrix(rnn->type, NULL, kind == PROJECTION ? rnn->outputs : rows, columns[kind]);
}

/* The elements of some kinds, in the tracks before `end` and in that track's kinds before `stop`.
 */
static int64_t count_before(const struct rnn *rnn, enum weight first, enum weight last, int64_t end,
                            enum weight stop)
{
    int64_t count = 0, in_first_layer = MIN(end, rnn_directions(rnn));
    for (enum weight kind = first; kind <= last; kind++) {
        struct tensor early = shape_of(rnn, 0, kind), late = shape_of(rnn, end, kind);
        count += in_first_layer * tensor_count(&early) +
                 (end - in_first_layer + (kind < stop)) * tensor_count(&late);
    }
    return count;
}

static int64_t offset_of(const struct rnn *rnn, int64_t track, enum weight kind)
{
    int64_t tracks = (int64_t)rnn->layers * rnn_directions(rnn);
    if (kind <= PROJECTION)
        return count_before(rnn, INPUT_MATRIX, PROJECTION, track, kind);
    return count_before(rnn, INPUT_MATRIX, PROJECTION, tracks, INPUT_MATRIX) +
           count_before(rnn, INPUT_BIASES, RECURRENT_BIASES, track, kind);
}

int64_t rnn_weight_count(const struct rnn *rnn)
{
    return offset_of(rnn, (int64_t)rnn->layers * rnn_directions(rnn), INPUT_BIASES);
}

struct tensor rnn_weights(const struct rnn *rnn, const struct tensor *space, int64_t track,
                          enum weight kind)
{
    struct tensor view = shape_of(rnn, track, kind);
    view.type = space->type;
    view.data = space->data + offset_of(rnn, track, kind) * element_size(space->type);
    return view;
}

EXPORTED enum dnn_status cudnnGetRNNWeightSpaceSize(const struct dnn_handle *handle,
                                                    const struct rnn *rnn, size_t *size)
{
    REQUIRE(handle && rnn && rnn->layers && size, "an argument is NULL or is not set");
    *size = rnn_weight_count(rnn) * element_size(rnn->type);
    return DNN_SUCCESS;
}

/* Callers pass a NULL space to learn the offsets, so the address is computed as a number. */
static void give_gate(const struct rnn *rnn, const void *space, int track, enum weight kind,
                      int gate, struct tensor *descriptor, void **address)
{
    struct tensor part =
        kind < WEIGHT_KINDS ? shape_of(rnn, track, kind) : (struct tensor){.rank = 2};
    part.size[0] /= kind == PROJECTION ? 1 : rnn_gates(rnn);
    int64_t count = tensor_count(&part), offset = offset_of(rnn, track, kind) + gate * count;
    GIVE(address, count ? (void *)((uintptr_t)space + offset * element_size(rnn->type)) : NULL);
    part = tensor_with_rank(&part, count ? 3 : 0);
    tensor_pack(&part, false);
    GIVE(descriptor, part);
}

EXPORTED enum dnn_status cudnnGetRNNWeightParams(const struct dnn_handle *handle,
                                                 const struct rnn *rnn, int track, size_t size,
                                                 const void *data, int number,
                                                 struct tensor *matrix_desc, void **matrix,
                                                 struct tensor *bias_desc, void **bias)
{
    size_t needed = 0;
    TRY(cudnnGetRNNWeightSpaceSize(handle, rnn, &needed));
    int gates = rnn_gates(rnn);
    REQUIRE(track >= 0 && track / rnn_directions(rnn) < rnn->layers && number >= 0 &&
                number <= 2 * gates,
            "there is no such layer or matrix");
    REQUIRE(size >= needed, "the weight space is too small");
    give_gate(rnn, data, track, INPUT_MATRIX + number / gates, number % gates, matrix_desc, matrix);
    give_gate(rnn, data, track, INPUT_BIASES + number / gates, number % gates, bias_desc, bias);
    return DNN_SUCCESS;
}
