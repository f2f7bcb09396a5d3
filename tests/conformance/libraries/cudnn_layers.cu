// cuDNN's legacy layers other than convolutions and recurrent networks.
// nvcc: -lcudnn
#include "cudnn.cuh"

cudnnHandle_t handle;
const Sizes image = {2, 5, 4, 6};
const auto SPREAD = CUDNN_PROPAGATE_NAN, HIDE = CUDNN_NOT_PROPAGATE_NAN;

// Values that all differ, so that no maximum is tied.
Doubles distinct(size_t count) {
    Doubles values;
    for (size_t i = 0; i < count; i++) values.push_back(double(i * 101 % 241) / 16 - 7);
    return values;
}

void arithmetic() {
    Tensor a(image, 1), b({1, 5, 1, 6}, 2), c(image, 3, 1, FLOAT, GAPS), halves(image, 4, 1, HALF, NHWC), row({2, 1, 1, 6}, 5);
    RUN("transform", halves, cudnnTransformTensor(handle, &two, T(a), &minus, T(halves)));
    RUN("add", c, cudnnAddTensor(handle, &two, T(b), &minus, T(c)));
    RUN("scale", c, cudnnScaleTensor(handle, T(c), &two));
    RUN("set", c, cudnnSetTensor(handle, T(c), &two));
    cudnnOpTensorDescriptor_t op;
    CHECK(cudnnCreateOpTensorDescriptor(&op));
    for (int mode = 0; mode < 6; mode++) {
        Tensor out(image, 6);
        CHECK(cudnnSetOpTensorDescriptor(op, cudnnOpTensorOp_t(mode), FLOAT, SPREAD));
        RUN("op " + to_string(mode), out, cudnnOpTensor(handle, op, &two, T(a), &minus, T(b), &two, T(out)));
    }
    cudnnReduceTensorDescriptor_t reduce;
    CHECK(cudnnCreateReduceTensorDescriptor(&reduce));
    int *indices = device_zeros<int>(12);
    for (int mode = 0; mode < 9; mode++) {
        bool is_extreme = mode >= 2 && mode <= 4;
        a.set(is_extreme ? distinct(a.count) : Doubles{1, -1, 2, 0.5, 1, 1, -1.5, 1, 1, 0.5, 2, mode == 1 ? 1. : 0., 1}), row.set({1, 2});
        CHECK(cudnnSetReduceTensorDescriptor(reduce, cudnnReduceTensorOp_t(mode), FLOAT, SPREAD, cudnnReduceTensorIndices_t(is_extreme), CUDNN_32BIT_INDICES));
        RUN("reduce " + to_string(mode), row, cudnnReduceTensor(handle, reduce, indices, 48, SPACE, &two, T(a), &minus, T(row)));
        if (mode == 2 || mode == 3) print_values("at", to_host(indices, 12));
    }
    REFUSAL(cudnnAddTensor(handle, &one, T(a), &one, T(b)));
    REFUSAL(cudnnAddTensor(handle, &one, T(halves), &one, T(a)));
    REFUSAL(cudnnTransformTensor(handle, &one, T(b), &one, T(a)));
    REFUSAL(cudnnReduceTensor(handle, reduce, indices, 48, SPACE, &one, T(b), &zero, T(row)));
    REFUSAL(cudnnSetOpTensorDescriptor(op, cudnnOpTensorOp_t(6), FLOAT, SPREAD));
}

void activations() {
    cudnnActivationDescriptor_t how;
    CHECK(cudnnCreateActivationDescriptor(&how));
    Tensor x(image, 1, 0.5), y(image, 0), dy(image, 2), small({1, 1, 1, 4}, 0), out({1, 1, 1, 4}, 0);
    for (int mode = 0; mode < 7; mode++) {
        Tensor dx(image, 3);
        CHECK(cudnnSetActivationDescriptor(how, cudnnActivationMode_t(mode), SPREAD, 1.25));
        CHECK(cudnnSetActivationDescriptorSwishBeta(how, 1.5));
        RUN("activation " + to_string(mode), y, cudnnActivationForward(handle, how, &one, T(x), &zero, T(y)));
        RUN("  dx", dx, cudnnActivationBackward(handle, how, &two, T(y), T(dy), T(x), &minus, T(dx)));
    }
    small.set({NAN, -INFINITY, INFINITY, 2});
    for (auto mode : {CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_CLIPPED_RELU})
        for (auto nan : {HIDE, SPREAD}) {
            CHECK(cudnnSetActivationDescriptor(how, mode, nan, 2));
            CHECK(cudnnActivationForward(handle, how, &one, T(small), &zero, T(out)));
            print_values("corners", out.get());
            CHECK(cudnnActivationBackward(handle, how, &one, T(out), small.descriptor, floats({1, 1, 1, 1}), T(small), &zero, T(out)));
            print_values("  dx", out.get());
        }
    for (int algorithm = 0; algorithm < 3; algorithm++)
        for (auto mode : {CUDNN_SOFTMAX_MODE_INSTANCE, CUDNN_SOFTMAX_MODE_CHANNEL}) {
            Tensor dx(image, 3);
            RUN("softmax " + to_string(algorithm) + to_string(mode), y, cudnnSoftmaxForward(handle, cudnnSoftmaxAlgorithm_t(algorithm), mode, &one, T(x), &zero, T(y)));
            RUN("  dx", dx, cudnnSoftmaxBackward(handle, cudnnSoftmaxAlgorithm_t(algorithm), mode, &two, T(y), T(dy), &minus, T(dx)));
        }
    REFUSAL(cudnnActivationForward(handle, how, &one, T(x), &zero, T(small)));
    REFUSAL(cudnnSetActivationDescriptor(how, cudnnActivationMode_t(7), HIDE, 0));
    REFUSAL(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &one, T(x), &zero, T(small)));
    REFUSAL(cudnnSoftmaxForward(handle, cudnnSoftmaxAlgorithm_t(3), CUDNN_SOFTMAX_MODE_CHANNEL, &one, T(x), &zero, T(y)));
}

void pooling() {
    cudnnPoolingDescriptor_t how;
    CHECK(cudnnCreatePoolingDescriptor(&how));
    Tensor x(image, 0), tied(image, 1), volume({1, 2, 4, 5, 6}, 1), other({2, 4, 2, 4}, 1);
    x.set(distinct(x.count));
    auto both = [&](const string &label, Tensor &x, Sizes sizes) {
        Tensor y(sizes, 0), dy(sizes, 2), dx(x.sizes, 3);
        RUN(label, y, cudnnPoolingForward(handle, how, &one, T(x), &zero, T(y)));
        RUN("  dx", dx, cudnnPoolingBackward(handle, how, &two, T(y), T(dy), T(x), &minus, T(dx)));
    };
    Sizes sizes(4);
    for (int mode = 0; mode < 4; mode++) {
        CHECK(cudnnSetPooling2dDescriptor(how, cudnnPoolingMode_t(mode), HIDE, 3, 2, 1, 1, 2, 2));
        CHECK(cudnnGetPoolingNdForwardOutputDim(how, x.descriptor, 4, sizes.data()));
        both("pool " + to_string(mode), x, sizes);
        both("pool rounded up " + to_string(mode), x, {2, 5, 3, 4});
    }
    print_values("sizes", sizes);
    both("tied", tied, sizes);
    REFUSAL(cudnnPoolingForward(handle, how, &one, T(x), &zero, T(other)));
    int twos[] = {2, 2, 2}, ones[] = {1, 1, 1};
    CHECK(cudnnSetPoolingNdDescriptor(how, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, HIDE, 3, twos, ones, twos));
    both("volume", volume, {1, 2, 3, 3, 4});
    REFUSAL(cudnnSetPooling2dDescriptor(how, CUDNN_POOLING_MAX, HIDE, 0, 2, 0, 0, 1, 1));
    REFUSAL(cudnnSetPooling2dDescriptor(how, CUDNN_POOLING_MAX, HIDE, 2, 2, -1, 0, 1, 1));
    REFUSAL(cudnnSetPooling2dDescriptor(how, CUDNN_POOLING_MAX, HIDE, 2, 2, 0, 0, 0, 1));
    REFUSAL(cudnnSetPooling2dDescriptor(how, cudnnPoolingMode_t(4), HIDE, 2, 2, 0, 0, 1, 1));
}

void batch_norm(cudnnBatchNormMode_t mode, Layout layout) {
    Sizes sizes = {6, 4, 3, 5}, each = mode ? Sizes{1, 4, 1, 1} : Sizes{1, 4, 3, 5};
    Tensor x(sizes, 1, 1, FLOAT, layout), y(sizes, 2, 1, FLOAT, layout), dx(sizes, 3, 1, FLOAT, layout), dy(sizes, 4, 1, FLOAT, layout);
    Tensor scale(each, 5), bias(each, 6), mean(each, 7), variance(each, 0), saved(each, 0), inverse(each, 0), dscale(each, 8), dbias(each, 9);
    variance.set({1, 2, 0.5});
    RUN("inference " + to_string(mode), y, cudnnBatchNormalizationForwardInference(handle, mode, &two, &minus, T(x), T(y), T(scale), bias.data, mean.data, variance.data, 0.01));
    auto train = [&](Tensor &scale, void *mean, double epsilon) {
        return cudnnBatchNormalizationForwardTraining(handle, mode, &one, &zero, T(x), T(y), T(scale), bias.data, 0.3, mean, variance.data, epsilon, saved.data, inverse.data);
    };
    RUN("training", y, train(scale, mean.data, 0.01));
    mean.show("  mean"), variance.show("  variance"), saved.show("  saved mean"), inverse.show("  saved inverse");
    for (bool uses_saved : {true, false}) {
        RUN("  dx", dx, cudnnBatchNormalizationBackward(handle, mode, &two, &minus, &minus, &two, T(x), T(dy), T(dx), T(scale), dscale.data, dbias.data, 0.01,
                                                       uses_saved ? saved.data : nullptr, uses_saved ? inverse.data : nullptr));
        dscale.show("  dscale"), dbias.show("  dbias");
    }
    if (layout != NHWC) return;
    REFUSAL(train(x, mean.data, 0.01));
    REFUSAL(train(scale, nullptr, 0.01));
    REFUSAL(train(scale, mean.data, -1));
}

// A mean of a thousand deviations, over a million values for each channel.
void large_batch_norm() {
    Tensor x({320, 2, 56, 56}, 0), scale({1, 2, 1, 1}, 0), bias(scale.sizes, 0, 0), y(x.sizes, 0);
    x.set({999, 1001}), scale.set({1});
    CHECK(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL, &one, &zero, T(x), T(y), T(scale), bias.data, 1, nullptr, nullptr, 0, nullptr, nullptr));
    judge("a large batch norm", y.get(), {-1, 1}, 1e-3);
}

void lrn() {
    cudnnLRNDescriptor_t how;
    CHECK(cudnnCreateLRNDescriptor(&how));
    for (int width : {3, 4, 9}) {
        Tensor x(image, 1), y(image, 0), dy(image, 2), dx(image, 3);
        CHECK(cudnnSetLRNDescriptor(how, width, 0.5, 0.75, 2));
        RUN("lrn " + to_string(width), y, cudnnLRNCrossChannelForward(handle, how, CUDNN_LRN_CROSS_CHANNEL_DIM1, &one, T(x), &zero, T(y)));
        RUN("  dx", dx, cudnnLRNCrossChannelBackward(handle, how, CUDNN_LRN_CROSS_CHANNEL_DIM1, &two, T(y), T(dy), T(x), &minus, T(dx)));
    }
    REFUSAL(cudnnSetLRNDescriptor(how, 17, 0.5, 0.75, 2));
    REFUSAL(cudnnSetLRNDescriptor(how, 5, 0.5, 0, 2));
    REFUSAL(cudnnSetLRNDescriptor(how, 5, 0.5, 0.75, 0));
}

void transformer() {
    cudnnSpatialTransformerDescriptor_t how;
    Sizes sizes = {2, 5, 3, 4};
    CHECK(cudnnCreateSpatialTransformerDescriptor(&how));
    CHECK(cudnnSetSpatialTransformerNdDescriptor(how, CUDNN_SAMPLER_BILINEAR, FLOAT, 4, sizes.data()));
    Tensor theta({1, 2, 2, 3}, 0), grid({2, 3, 4, 2}, 0), dgrid(grid.sizes, 1), x(image, 2), y(sizes, 3), dy(sizes, 4), dx(image, 5);
    theta.set({0.83, 0.31, -0.12, -0.27, 1.13, 0.21, 0.57});
    RUN("grid", grid, cudnnSpatialTfGridGeneratorForward(handle, how, theta.data, grid.data));
    RUN("  dtheta", theta, cudnnSpatialTfGridGeneratorBackward(handle, how, dgrid.data, theta.data));
    RUN("sampler", y, cudnnSpatialTfSamplerForward(handle, how, &two, T(x), grid.data, &minus, T(y)));
    RUN("  dx", dx, cudnnSpatialTfSamplerBackward(handle, how, &two, T(x), &minus, T(dx), &minus, T(dy), grid.data, &two, dgrid.data));
    dgrid.show("  dgrid");
    REFUSAL(cudnnSetSpatialTransformerNdDescriptor(how, cudnnSamplerType_t(1), FLOAT, 4, sizes.data()));
}

void dropout() {
    cudnnDropoutDescriptor_t how;
    Tensor x({1, 1, 200, 200}, 0), y(x.sizes, 0), dx(x.sizes, 0);
    size_t states_size, size;
    CHECK(cudnnCreateDropoutDescriptor(&how));
    CHECK(cudnnDropoutGetStatesSize(handle, &states_size));
    CHECK(cudnnDropoutGetReserveSpaceSize(x.descriptor, &size));
    char *states = device_zeros<char>(states_size), *reserve = device_zeros<char>(size);
    x.set({3});
    auto draw = [&](bool reseeds, float probability = 0.25) {
        if (reseeds) CHECK(cudnnSetDropoutDescriptor(how, handle, probability, states, states_size, 7));
        CHECK(cudnnDropoutForward(handle, how, T(x), T(y), reserve, size));
        return y.get();
    };
    Doubles first = draw(true), second = draw(false);
    CHECK(cudnnDropoutBackward(handle, how, T(x), T(dx), reserve, size));
    double kept = 0, others = 0;
    for (double value : first) kept += fabs(value - 4) < 1e-5, others += value && fabs(value - 4) >= 1e-5;
    judge("the share kept", {kept / x.count}, {0.75}, 0.02);
    printf("%g others, a new mask %d, the same going back %d, ", others, first != second, dx.get() == second);
    printf("the same after seeding %d\n", draw(true) == first);
    draw(true, 0), y.show("none dropped"), draw(true, 1), y.show("all dropped");
    REFUSAL(cudnnDropoutForward(handle, how, T(x), T(y), reserve, 1));
    REFUSAL(cudnnSetDropoutDescriptor(how, handle, 0.5, states, 1, 7));
}

int main() {
    handle = make_handle();
    arithmetic(), activations(), pooling();
    batch_norm(CUDNN_BATCHNORM_PER_ACTIVATION, NCHW), batch_norm(CUDNN_BATCHNORM_SPATIAL, NCHW), batch_norm(CUDNN_BATCHNORM_SPATIAL, NHWC);
    large_batch_norm(), lrn(), transformer(), dropout();
}
