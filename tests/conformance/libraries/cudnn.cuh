// Common code for the cases of cuDNN.
#pragma once
#include "corners.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn.h>
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

using Sizes = std::vector<int>;
using Doubles = std::vector<double>;
using std::string, std::to_string;

const float one = 1, zero = 0, two = 2, minus = -1;
const auto FLOAT = CUDNN_DATA_FLOAT, DOUBLE = CUDNN_DATA_DOUBLE, HALF = CUDNN_DATA_HALF;

inline cudnnHandle_t make_handle() {
    cudnnHandle_t handle;
    CHECK(cudnnCreate(&handle));
    return handle;
}

// Calls `work` with a value of the C++ type for cuDNN's.
template <class Work> void with_type(cudnnDataType_t type, Work work) {
    if (type == FLOAT) work(0.f);
    else if (type == DOUBLE) work(0.);
    else if (type == HALF) work(__half());
    else if (type == CUDNN_DATA_BFLOAT16) work(__nv_bfloat16());
    else if (type == CUDNN_DATA_INT32) work(0);
    else work(int8_t());
}

enum Layout { NCHW, NHWC, GAPS };

// A tensor on the device. Its values are always listed in the order of their indices.
struct Tensor {
    Sizes sizes, strides;
    cudnnDataType_t type;
    size_t count = 1, span = 1;
    bool is_plain;
    void *data = nullptr;
    cudnnTensorDescriptor_t descriptor;

    // It starts with whole numbers from -3 to 3, times `unit`.
    Tensor(Sizes sizes, uint32_t seed, double unit = 1, cudnnDataType_t type = FLOAT, Layout layout = NCHW)
        : sizes(sizes), strides(sizes.size()), type(type), is_plain(layout == NCHW) {
        int rank = sizes.size();
        for (int i = 0; i < rank; i++) {
            int axis = layout != NHWC || i == rank - 1 ? rank - 1 - i : i == 0 ? 1 : rank - i;
            strides[axis] = span;
            count *= sizes[axis], span *= sizes[axis] + (layout == GAPS);
        }
        CHECK(cudnnCreateTensorDescriptor(&descriptor));
        CHECK(cudnnSetTensorNdDescriptor(descriptor, type, rank, sizes.data(), strides.data()));
        CHECK(cudaMalloc(&data, span * sizeof(double)));
        Doubles values = small_values<double>(count, seed);
        for (double &value : values) value *= unit;
        set(values);
    }
    size_t offset(size_t index) const {
        if (is_plain) return index;
        size_t at = 0;
        for (int i = sizes.size() - 1; i >= 0; index /= sizes[i--]) at += index % sizes[i] * strides[i];
        return at;
    }
    Tensor &set(const Doubles &values) {
        with_type(type, [&](auto sample) {
            std::vector<decltype(sample)> host(span, sample);
            for (size_t i = 0; i < count; i++) host[offset(i)] = decltype(sample)(values[i % values.size()]);
            CHECK(cudaMemcpy(data, host.data(), span * sizeof sample, cudaMemcpyHostToDevice));
        });
        return *this;
    }
    Doubles get() const {
        Doubles all, values;
        with_type(type, [&](auto sample) { all = as_doubles((decltype(sample) *)data, span); });
        for (size_t i = 0; i < count; i++) values.push_back(all[offset(i)]);
        return values;
    }
    void show(const string &label, double step = 1.0 / 64) const { report_rounded(label, get(), step); }
    cudnnFilterDescriptor_t filter() const {
        cudnnFilterDescriptor_t made;
        CHECK(cudnnCreateFilterDescriptor(&made));
        auto format = strides.back() == 1 ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
        CHECK(cudnnSetFilterNdDescriptor(made, type, format, sizes.size(), sizes.data()));
        return made;
    }
};

// The two arguments for a tensor.
#define T(tensor) (tensor).descriptor, (tensor).data

// Prints a call's status, and then the tensor if the call succeeded.
#define RUN(label, tensor, ...) show_outcome(label, tensor, (int)(__VA_ARGS__))

inline void show_outcome(const string &label, const Tensor &tensor, int status) {
    if (status) printf("%s -> %d\n", label.c_str(), status);
    else tensor.show(label);
}

// Prints whether a call was refused, and as what. The last digits of a status vary with the release.
#define REFUSAL(...) printf("%s -> %d\n", #__VA_ARGS__, quietly([&] { return (int)(__VA_ARGS__); }) / 1000 * 1000)

// Prints whether the errors are small beside the largest of the expected values.
inline void judge(const string &label, const Doubles &got, const Doubles &expected, double tolerance) {
    double largest = 0, error = 0;
    for (size_t i = 0; i < got.size(); i++) {
        double wanted = expected[i % expected.size()];
        largest = fmax(largest, fabs(wanted));
        error = std::isnan(got[i]) ? INFINITY : fmax(error, fabs(got[i] - wanted));
    }
    printf("%s is within %g: %s\n", label.c_str(), tolerance, error <= tolerance * largest ? "yes" : "NO");
    if (getenv("SHOW_ERRORS")) fprintf(stderr, "%s: %.2g\n", label.c_str(), error / largest);
}

const size_t SPACE_SIZE = 256 << 20;
inline void *workspace() {
    static void *space;
    if (!space) CHECK(cudaMalloc(&space, SPACE_SIZE));
    return space;
}
#define SPACE workspace(), SPACE_SIZE
