// cuDNN's recurrent networks and its CTC loss.
// nvcc: -lcudnn
#include "cudnn.cuh"

cudnnHandle_t handle;
cudnnDropoutDescriptor_t no_dropout;

struct Network {
    string label;
    cudnnRNNMode_t cell;
    int layers = 2, directions = 2, outputs = 4;
    cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
    Sizes lengths = {2, 5, 3};
    cudnnRNNBiasMode_t biases = CUDNN_RNN_DOUBLE_BIAS;
    bool skips = false, clips = false, has_states = true;
    int hidden = 4, steps = 5;
    cudnnDataType_t type = FLOAT;

    int inputs() const { return skips ? hidden : 3; }
    int set(cudnnRNNDescriptor_t rnn) const {
        return cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, cell, biases, cudnnDirectionMode_t(directions - 1), cudnnRNNInputMode_t(skips),
                                        type, type, CUDNN_FMA_MATH, inputs(), hidden, outputs, layers, no_dropout, CUDNN_RNN_PADDED_IO_ENABLED);
    }
    cudnnRNNDataDescriptor_t data(int width, double fill) const {
        cudnnRNNDataDescriptor_t made;
        float narrow = fill;
        CHECK(cudnnCreateRNNDataDescriptor(&made));
        CHECK(cudnnSetRNNDataDescriptor(made, type, layout, steps, lengths.size(), width, lengths.data(), type == FLOAT ? (void *)&narrow : &fill));
        return made;
    }
};

void show_weight_places(const Network &net, cudnnRNNDescriptor_t rnn, size_t size, char *space) {
    cudnnTensorDescriptor_t descriptors[2];
    for (auto &descriptor : descriptors) CHECK(cudnnCreateTensorDescriptor(&descriptor));
    int count = net.cell == CUDNN_LSTM ? 8 + (net.outputs < net.hidden) : net.cell == CUDNN_GRU ? 6 : 2;
    for (int track = 0; track < net.layers * net.directions; track++) {
        printf(" ");
        for (int id = 0; id < count; id++) {
            void *places[2];
            CHECK(cudnnGetRNNWeightParams(handle, rnn, track, size, space, id, descriptors[0], places, descriptors[1], places + 1));
            for (int i = 0; i < 2; i++) {
                int rank, sizes[3] = {}, strides[3];
                cudnnDataType_t type;
                if (places[i]) CHECK(cudnnGetTensorNdDescriptor(descriptors[i], 3, &type, &rank, sizes, strides));
                if (places[i]) printf(" %dx%dx%d@%td", sizes[0], sizes[1], sizes[2], (char *)places[i] - space);
                else printf(" none");
            }
        }
        printf("\n");
    }
}

// Returns y and the weights' gradient.
std::vector<Doubles> run(const Network &net, bool is_shown = true) {
    cudnnRNNDescriptor_t rnn;
    CHECK(cudnnCreateRNNDescriptor(&rnn));
    CHECK(net.set(rnn));
    if (net.clips) CHECK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -0.3, 0.2));
    int batch = net.lengths.size(), tracks = net.layers * net.directions, width = net.outputs * net.directions;
    auto xs = net.data(net.inputs(), 0), ys = net.data(width, 7);
    size_t size, work, kept;
    CHECK(cudnnGetRNNWeightSpaceSize(handle, rnn, &size));
    CHECK(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING, xs, &work, &kept));
    int count = size / (net.type == FLOAT ? 4 : 8), *lengths = to_device(net.lengths);
    auto make = [&](Sizes sizes, int seed, double unit) { return Tensor(sizes, seed, unit, net.type); };
    Tensor w = make({1, 1, count}, 1, 0.25 / sqrt(net.hidden)), dw = make(w.sizes, 2, 1), x = make({net.steps, batch, net.inputs()}, 3, 0.5);
    Tensor y = make({net.steps, batch, width}, 0, 0), dx = make(x.sizes, 0, 0), dy = make(y.sizes, 4, 1);
    Tensor h = make({tracks, batch, net.outputs}, 5, 0.25), c = make({tracks, batch, net.hidden}, 6, 0.25), dh = make(h.sizes, 7, 1), dc = make(c.sizes, 8, 1);
    Tensor new_h = make(h.sizes, 0, 0), new_c = make(c.sizes, 0, 0);
    auto given = [&](Tensor &state) { return net.has_states ? state.data : nullptr; };
    auto show = [&](const char *label, Tensor &tensor) { if (is_shown && (&tensor != &new_c || net.cell == CUDNN_LSTM)) tensor.show(label); };
    char *reserve = device_zeros<char>(kept);
    auto forward = [&](cudnnRNNDataDescriptor_t xs, Tensor &h, size_t size, size_t kept) {
        return cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_TRAINING, lengths, xs, x.data, ys, y.data, h.descriptor, given(h), new_h.data, c.descriptor, given(c),
                               new_c.data, size, w.data, SPACE_SIZE, workspace(), kept, reserve);
    };
    if (is_shown) printf("%s: %zu bytes\n", net.label.c_str(), size), show_weight_places(net, rnn, size, (char *)w.data);
    CHECK(forward(xs, h, size, kept));
    show("  y", y), show("  hy", new_h), show("  cy", new_c);
    CHECK(cudnnRNNBackwardData_v8(handle, rnn, lengths, ys, y.data, dy.data, xs, dx.data, h.descriptor, given(h), given(dh), new_h.data, c.descriptor, given(c),
                                  given(dc), new_c.data, size, w.data, SPACE_SIZE, workspace(), kept, reserve));
    show("  dx", dx), show("  dhx", new_h), show("  dcx", new_c);
    CHECK(cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_ADD, lengths, xs, x.data, h.descriptor, given(h), ys, y.data, size, dw.data, SPACE_SIZE,
                                     workspace(), kept, reserve));
    show("  dw", dw);
    if (net.label == "gru") {
        void *place;
        REFUSAL(forward(ys, h, size, kept));
        REFUSAL(forward(xs, x, size, kept));
        REFUSAL(forward(xs, h, size - 4, kept));
        REFUSAL(forward(xs, h, size, 4));
        REFUSAL(cudnnGetRNNWeightParams(handle, rnn, 4, size, w.data, 0, x.descriptor, &place, dx.descriptor, &place));
        REFUSAL(cudnnGetRNNWeightParams(handle, rnn, 0, size, w.data, 6, x.descriptor, &place, dx.descriptor, &place));
        REFUSAL(Network{"", CUDNN_GRU, 0}.set(rnn));
        REFUSAL(Network{"", CUDNN_GRU, 1, 1, 2}.set(rnn));
        REFUSAL(Network{"", CUDNN_LSTM, 1, 1, 5}.set(rnn));
        REFUSAL(Network{"", cudnnRNNMode_t(4)}.set(rnn));
        REFUSAL(cudnnSetRNNDataDescriptor(xs, FLOAT, net.layout, 4, 3, 3, net.lengths.data(), nullptr));
        REFUSAL(cudnnSetRNNDataDescriptor(xs, FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, 5, 3, 3, net.lengths.data(), nullptr));
    }
    return {y.get(), dw.get()};
}

void networks() {
    auto unpacked = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, by_batch = CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
    run({"relu", CUDNN_RNN_RELU}), run({"tanh", CUDNN_RNN_TANH, 3, 1}), run({"lstm", CUDNN_LSTM}), run({"gru", CUDNN_GRU});
    run({"projected", CUDNN_LSTM, 2, 2, 2});
    run({"packed", CUDNN_GRU, 1, 2, 4, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, {5, 3, 1}});
    run({"by batch, no bias", CUDNN_RNN_TANH, 2, 1, 4, by_batch, {2, 5, 3}, CUDNN_RNN_NO_BIAS});
    run({"input bias", CUDNN_GRU, 2, 1, 4, unpacked, {2, 5, 3}, CUDNN_RNN_SINGLE_INP_BIAS});
    run({"recurrent bias", CUDNN_GRU, 2, 1, 4, unpacked, {2, 5, 3}, CUDNN_RNN_SINGLE_REC_BIAS});
    run({"skipped input", CUDNN_GRU, 2, 1, 4, unpacked, {5, 5, 5}, CUDNN_RNN_DOUBLE_BIAS, true});
    run({"clipped", CUDNN_LSTM, 1, 1, 4, unpacked, {5, 5, 5}, CUDNN_RNN_DOUBLE_BIAS, false, true});
    run({"no states", CUDNN_LSTM, 1, 2, 4, unpacked, {2, 5, 3}, CUDNN_RNN_DOUBLE_BIAS, false, false, false});
    Network large = {"", CUDNN_LSTM, 1, 1, 16, unpacked, Sizes(8, 1000), CUDNN_RNN_DOUBLE_BIAS, false, false, true, 16, 1000};
    auto narrow = run(large, false);
    large.type = DOUBLE;
    auto wide = run(large, false);
    judge("y of 1000 steps", narrow[0], wide[0], 1e-5), judge("their dw", narrow[1], wide[1], 1e-5);
}

void ctc() {
    cudnnCTCLossDescriptor_t how;
    CHECK(cudnnCreateCTCLossDescriptor(&how));
    const auto SURE = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    // The third has too few steps for its repeated label.
    Sizes labels = {1, 2, 2, 3, 4, 4, 4, 1}, counts = {3, 1, 3, 1}, steps = {7, 4, 4, 3};
    Tensor x({7, 4, 5}, 1, 0.5), costs({1, 1, 4}, 2), dx(x.sizes, 3);
    auto on_host = [&](Sizes labels, Sizes counts, Sizes steps, Tensor &dx) {
        return cudnnCTCLoss(handle, T(x), labels.data(), counts.data(), steps.data(), costs.data, T(dx), SURE, how, SPACE);
    };
    for (auto mode : {CUDNN_CTC_ZERO_OOB_GRADIENTS, CUDNN_CTC_SKIP_OOB_GRADIENTS}) {
        CHECK(cudnnSetCTCLossDescriptor_v9(how, FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, mode, 16));
        RUN("ctc " + to_string(mode), costs, on_host(labels, counts, steps, dx.set({9})));
        dx.show("  dx", 1.0 / 256);
        RUN("from the device", costs, cudnnCTCLoss_v8(handle, SURE, how, T(x), to_device(labels), to_device(counts), to_device(steps), costs.data, T(dx.set({9})), SPACE_SIZE, workspace()));
        dx.show("  dx", 1.0 / 256);
    }
    CHECK(cudnnSetCTCLossDescriptor(how, FLOAT));
    x.set({0.1, 0.2, 0.3, 0.15, 0.25});
    RUN("of probabilities", costs, on_host({1, 2, 3, 4}, {1, 1, 1, 1}, {7, 7, 7, 7}, dx));
    dx.show("  dx", 1.0 / 256);
    REFUSAL(on_host(labels, counts, {8, 4, 4, 3}, dx));
    REFUSAL(on_host(labels, counts, steps, costs));
    REFUSAL(cudnnSetCTCLossDescriptor(how, HALF));

    // With equal probabilities, the loss counts the paths: for one label, steps × (steps + 1) / 2.
    Tensor flat({5000, 1, 5}, 0, 0), gradient(flat.sizes, 0);
    int single = 1, length = 5000;
    CHECK(cudnnSetCTCLossDescriptorEx(how, FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_NOT_PROPAGATE_NAN));
    CHECK(cudnnCTCLoss(handle, T(flat), &single, &single, &length, costs.data, T(gradient), SURE, how, SPACE));
    judge("the loss of 5000 steps", {costs.get()[0]}, {5000 * log(5) - log(2500. * 5001)}, 1e-4);
}

int main() {
    handle = make_handle();
    CHECK(cudnnCreateDropoutDescriptor(&no_dropout));
    CHECK(cudnnSetDropoutDescriptor(no_dropout, handle, 0, nullptr, 0, 0));
    ctc(), networks();
}
