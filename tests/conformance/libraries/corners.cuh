// Common code for the cases that give the libraries corner values.
#pragma once
#include "libraries.cuh"
#include <cuComplex.h>

using Floats = std::vector<float>;

inline float *floats(const Floats &values) { return to_device(values); }
inline cuComplex *as_complex(float *pairs) { return (cuComplex *)pairs; }

// Prints five digits of each value. Every NaN looks alike, and rounding noise counts as 0.
template <class T> void print_values(const std::string &label, const std::vector<T> &values) {
    printf("%s:", label.c_str());
    for (double value : values) {
        if (std::isnan(value)) printf(" nan");
        else printf(" %.5g", fabs(value) < 1e-4 ? 0 : value);
    }
    printf("\n");
}

// Prints the status of a call, and what it leaves in `out`, an array that starts as `before`.
#define RESULT(label, before, ...) print_result(label, before, [&](float *out) { return (int)(__VA_ARGS__); })

template <class Call> void print_result(const std::string &label, const Floats &before, Call call) {
    float *out = floats(before);
    int status = quietly([&] { return call(out); });
    print_values(label + " (" + std::to_string(status) + ")", to_host(out, before.size()));
}
