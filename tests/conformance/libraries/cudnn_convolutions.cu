// cuDNN's legacy convolutions, and the descriptors of tensors.
// nvcc: -O1 -lcudnn
#include "cudnn.cuh"

cudnnHandle_t handle;
const auto FORWARD = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
const auto CORRELATION = CUDNN_CROSS_CORRELATION;

struct Shape {
    string label;
    Sizes x, w, padding, strides, dilations;
    cudnnConvolutionMode_t mode = CORRELATION;
    cudnnConvolutionDescriptor_t describe(cudnnDataType_t type) const {
        cudnnConvolutionDescriptor_t made;
        CHECK(cudnnCreateConvolutionDescriptor(&made));
        CHECK(cudnnSetConvolutionNdDescriptor(made, padding.size(), padding.data(), strides.data(), dilations.data(),
                                              mode, type == DOUBLE ? DOUBLE : FLOAT));
        CHECK(cudnnSetConvolutionGroupCount(made, x[1] / w[1]));
        CHECK(cudnnSetConvolutionMathType(made, CUDNN_FMA_MATH));
        return made;
    }
};

struct Passes {
    cudnnConvolutionDescriptor_t how;
    Tensor x, w, y;
    Passes(const Shape &shape, cudnnDataType_t type, Layout layout)
        : how(shape.describe(type)), x(shape.x, 1, 1, type, layout), w(shape.w, 2, 1, type, layout == NHWC ? NHWC : NCHW),
          y(output_sizes(), 3, 1, type, layout) {}
    Sizes output_sizes() {
        Sizes sizes(x.sizes.size());
        CHECK(cudnnGetConvolutionNdForwardOutputDim(how, x.descriptor, w.filter(), sizes.size(), sizes.data()));
        return sizes;
    }
    int run(int pass, Tensor &out, const void *alpha, const void *beta) {
        if (pass == 0) return cudnnConvolutionForward(handle, alpha, T(x), w.filter(), w.data, how, FORWARD, SPACE, beta, T(out));
        if (pass == 1)
            return cudnnConvolutionBackwardData(handle, alpha, w.filter(), w.data, T(y), how, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0,
                                                SPACE, beta, T(out));
        return cudnnConvolutionBackwardFilter(handle, alpha, T(x), T(y), how, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, SPACE, beta,
                                              out.filter(), out.data);
    }
    Tensor &model(int pass) { return pass == 0 ? y : pass == 1 ? x : w; }
};
const string pass_names[] = {" y", " dx", " dw"};

void values(const Shape &shape, cudnnDataType_t type, Layout layout, double alpha = 1, double beta = 0) {
    Passes passes(shape, type, layout);
    float narrow[] = {float(alpha), float(beta)};
    // A card has no gradients for tensors with gaps.
    for (int pass = 0; pass < (layout == GAPS ? 1 : 3); pass++) {
        Tensor out(passes.model(pass).sizes, 4, beta ? 1 : NAN, type, layout);
        RUN(shape.label + " type " + to_string(type) + " layout " + to_string(layout) + pass_names[pass], out,
            type == DOUBLE ? passes.run(pass, out, &alpha, &beta) : passes.run(pass, out, narrow, narrow + 1));
    }
}

// Equal terms are the worst for a running sum. The filter's gradient has four million of them.
void long_sums() {
    Passes passes({"", {320, 1, 112, 112}, {1, 1, 1, 1}, {0, 0}, {1, 1}, {1, 1}}, FLOAT, NCHW);
    Tensor dw(passes.w.sizes, 0), db({1, 1, 1, 1}, 0);
    passes.x.set({0.7f}), passes.y.set({0.3f});
    CHECK(passes.run(2, dw, &one, &zero));
    judge("a long dw", dw.get(), {320. * 112 * 112 * 0.7f * 0.3f}, 2e-4);
    CHECK(cudnnConvolutionBackwardBias(handle, &one, T(passes.y), &zero, T(db)));
    judge("a long db", db.get(), {320. * 112 * 112 * 0.3f}, 2e-4);
    Passes deep({"", {2, 5120, 3, 3}, {16, 5120, 3, 3}, {0, 0}, {1, 1}, {1, 1}}, FLOAT, NCHW);
    deep.x.set({0.7f}), deep.w.set({0.3f});
    CHECK(deep.run(0, deep.y, &one, &zero));
    judge("a deep y", deep.y.get(), {5120. * 9 * 0.7f * 0.3f}, 1e-3);
}

void fused_and_refused(const Shape &shape) {
    Passes p(shape, FLOAT, NCHW);
    Tensor &x = p.x, &y = p.y, bias({1, y.sizes[1], 1, 1}, 5), z(y.sizes, 6), halves(y.sizes, 0, 1, HALF);
    auto w = p.w.filter();
    cudnnActivationDescriptor_t relu;
    CHECK(cudnnCreateActivationDescriptor(&relu));
    CHECK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0));
    RUN("fused", y, cudnnConvolutionBiasActivationForward(handle, &two, T(x), w, p.w.data, p.how,
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, SPACE, &minus, T(z), T(bias), relu, T(y)));
    RUN("db", bias, cudnnConvolutionBackwardBias(handle, &two, T(z), &minus, T(bias)));

    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudnnSetStream(handle, stream));
    cudaGraphExec_t graph = captured(stream, [&] { CHECK(p.run(0, y, &one, &one)); });
    for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(graph, stream));
    y.show("added twice by a graph");

    int count = 0;
    size_t size;
    cudnnConvolutionFwdAlgoPerf_t found[2];
    STATUS(cudnnFindConvolutionForwardAlgorithm(handle, x.descriptor, w, p.how, y.descriptor, 2, &count, found));
    printf("%d results, status %d, timed %d\n", count, found[0].status, found[0].time > 0);
    REFUSAL(cudnnGetConvolutionForwardAlgorithm_v7(handle, x.descriptor, w, p.how, y.descriptor, 0, &count, found));
    REFUSAL(cudnnGetConvolutionForwardWorkspaceSize(handle, x.descriptor, w, p.how, x.descriptor, FORWARD, &size));
    REFUSAL(cudnnGetConvolutionForwardWorkspaceSize(handle, x.descriptor, w, p.how, y.descriptor, cudnnConvolutionFwdAlgo_t(20), &size));
    REFUSAL(p.run(0, x, &one, &zero));
    REFUSAL(p.run(1, y, &one, &zero));
    REFUSAL(p.run(2, y, &one, &zero));
    REFUSAL(p.run(0, halves, &one, &zero));
    REFUSAL(p.run(0, y, nullptr, &zero));
    REFUSAL(cudnnConvolutionForward(handle, &one, x.descriptor, nullptr, w, p.w.data, p.how, FORWARD, SPACE, &zero, T(y)));
    REFUSAL(cudnnConvolutionForward(nullptr, &one, T(x), w, p.w.data, p.how, FORWARD, SPACE, &zero, T(y)));
    REFUSAL(cudnnConvolutionBackwardBias(handle, &one, T(y), &zero, T(z)));
    REFUSAL(cudnnSetConvolution2dDescriptor(p.how, -1, 0, 1, 1, 1, 1, CORRELATION, FLOAT));
    REFUSAL(cudnnSetConvolution2dDescriptor(p.how, 0, 0, 0, 1, 1, 1, CORRELATION, FLOAT));
    REFUSAL(cudnnSetConvolution2dDescriptor(p.how, 0, 0, 1, 1, 0, 1, CORRELATION, FLOAT));
    REFUSAL(cudnnSetConvolution2dDescriptor(p.how, 0, 0, 1, 1, 1, 1, cudnnConvolutionMode_t(2), FLOAT));
    REFUSAL(cudnnSetConvolutionGroupCount(p.how, 0));
    REFUSAL(cudnnSetConvolutionMathType(p.how, cudnnMathType_t(9)));
}

void descriptors() {
    cudnnTensorDescriptor_t t;
    cudnnDataType_t type;
    int ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1}, v[8];
    size_t size;
    CHECK(cudnnCreateTensorDescriptor(&t));
    CHECK(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NHWC, HALF, 2, 3, 4, 5));
    CHECK(cudnnGetTensor4dDescriptor(t, &type, v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7));
    print_values("NHWC", Sizes(v, v + 8));
    CHECK(cudnnSetTensor4dDescriptorEx(t, FLOAT, 2, 3, 4, 5, 200, 50, 10, 1));
    CHECK(cudnnGetTensorSizeInBytes(t, &size));
    printf("with gaps: %zu bytes\n", size);
    REFUSAL(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, FLOAT, 0, 3, 4, 5));
    REFUSAL(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, FLOAT, 2, -3, 4, 5));
    REFUSAL(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, cudnnDataType_t(99), 2, 3, 4, 5));
    REFUSAL(cudnnSetTensor4dDescriptor(t, cudnnTensorFormat_t(9), FLOAT, 2, 3, 4, 5));
    REFUSAL(cudnnSetTensor4dDescriptorEx(t, FLOAT, 2, 3, 4, 5, 0, 20, 5, 1));
    REFUSAL(cudnnSetTensor4dDescriptorEx(t, FLOAT, 2, 3, 4, 5, -60, 20, 5, 1));
    for (int rank : {0, 1, 2, 8, 9}) printf("rank %d: ", rank), REFUSAL(cudnnSetTensorNdDescriptor(t, FLOAT, rank, ones, ones));
    for (int status : {0, 1001, 2000, 2002, 3000, 3002, 4000, 5000, 77}) puts(cudnnGetErrorString(cudnnStatus_t(status)));
    REFUSAL(cudnnGetProperty(libraryPropertyType(3), v));
    REFUSAL(cudnnSetStream(nullptr, 0));
}

int main() {
    handle = make_handle();
    Shape plain = {"plain", {2, 3, 7, 6}, {4, 3, 3, 3}, {1, 1}, {1, 1}, {1, 1}};
    Shape odd = {"odd", {3, 4, 9, 11}, {6, 2, 2, 3}, {2, 1}, {2, 3}, {3, 2}};
    Shape flipped = {"flipped", {1, 2, 5, 6}, {3, 2, 2, 3}, {0, 1}, {1, 2}, {1, 1}, CUDNN_CONVOLUTION};
    Shape volume = {"volume", {2, 2, 4, 5, 6}, {3, 2, 2, 3, 2}, {1, 0, 1}, {2, 1, 2}, {1, 1, 2}};
    for (auto type : {FLOAT, DOUBLE, HALF})
        for (const Shape &shape : {plain, odd, flipped, volume}) values(shape, type, NCHW);
    values(plain, FLOAT, NHWC), values(odd, FLOAT, NHWC), values(odd, HALF, NHWC), values(plain, FLOAT, GAPS);
    values(odd, FLOAT, NCHW, 2, -1), values(flipped, DOUBLE, NCHW, 0.5, 3);
    values({"depthwise", {2, 64, 30, 30}, {64, 1, 3, 3}, {1, 1}, {1, 1}, {1, 1}}, FLOAT, NCHW);
    values({"mostly padding", {1, 2, 2, 2}, {2, 2, 2, 2}, {4, 3}, {3, 1}, {1, 1}}, FLOAT, NCHW);
    for (auto layout : {NCHW, NHWC}) {
        values({"wide", {2, 128, 14, 14}, {256, 128, 3, 3}, {1, 1}, {1, 1}, {1, 1}}, FLOAT, layout);
        values({"many", {70, 24, 30, 30}, {20, 24, 3, 3}, {1, 1}, {1, 1}, {1, 1}}, FLOAT, layout);
        values({"groups", {1, 256, 40, 40}, {256, 4, 3, 3}, {1, 1}, {1, 1}, {1, 1}}, FLOAT, layout);
        values({"one image", {1, 16, 301, 200}, {16, 16, 5, 3}, {3, 1}, {2, 1}, {2, 1}}, FLOAT, layout);
    }
    long_sums();
    fused_and_refused(plain);
    descriptors();
}
