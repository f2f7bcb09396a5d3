// Common code for the cases of the libraries.
#pragma once
#include "common.cuh"
#include <cmath>
#include <fcntl.h>
#include <string>
#include <unistd.h>

// Prints a call's status.
#define STATUS(...) printf("%s -> %d\n", #__VA_ARGS__, quietly([&] { return (int)(__VA_ARGS__); }))

// Makes a call, and drops what the library itself prints about a bad argument.
template <class Call> int quietly(Call call) {
    fflush(stdout);
    int saved = dup(1), nothing = open("/dev/null", O_WRONLY);
    dup2(nothing, 1);
    int status = call();
    fflush(stdout);
    dup2(saved, 1);
    close(saved), close(nothing);
    return status;
}

// Whole numbers from -3 to 3, whose sums of products are exact in any order.
template <class T> std::vector<T> small_values(size_t n, uint32_t seed) {
    std::vector<T> values;
    for (int value : random_values<int>(n, 7, seed)) values.push_back(T(float(value - 3)));
    return values;
}

// Prints the first values and a checksum of all, each in whole steps. The rounding is off centre,
// so that a simple fraction never lies on a boundary.
inline void report_rounded(const std::string &label, const std::vector<double> &values, double step) {
    uint64_t hash = 14695981039346656037ull;
    printf("%s:", label.c_str());
    for (size_t i = 0; i < values.size(); i++) {
        double steps = std::isnan(values[i]) ? 1e9 : floor(fmin(fmax(values[i] / step, -1e12), 1e12) + 0.4137);
        hash = (hash ^ uint64_t(int64_t(steps))) * 1099511628211ull;
        if (i < 4) printf(" %g", steps * step);
    }
    printf(" #%08x\n", unsigned(hash ^ hash >> 32));
}

template <class T> std::vector<double> as_doubles(const T *device, size_t n) {
    std::vector<double> values;
    for (T value : to_host(device, n)) {
        if constexpr (std::is_arithmetic_v<T>) values.push_back(value);
        else values.push_back(float(value));
    }
    return values;
}

// Captures what `work` queues in `stream`.
template <class Work> cudaGraphExec_t captured(cudaStream_t stream, Work work) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}
