// Transforms of every kind of length and shape, large ones too, against the defining sum at a few
// frequencies and against the input after the way back. The errors themselves go to standard error.
// nvcc: -lcufft -O2
#include "libraries.cuh"
#include <complex>
#include <cufft.h>
#include <cufftXt.h>

using Exact = std::complex<long double>;

struct Shape {
    std::vector<int> sizes;
    int batch;
};

// The transform of `values`, from `axis` on, at one frequency.
template <class R> Exact sum(const R *values, size_t count, int parts, const std::vector<std::vector<Exact>> &waves, size_t axis = 0) {
    long double real = 0, imaginary = 0;
    size_t step = count / waves[axis].size();
    for (const Exact &wave : waves[axis]) {
        Exact term = axis + 1 < waves.size() ? sum(values, step, parts, waves, axis + 1) : Exact(values[0], parts == 2 ? values[1] : 0);
        real += term.real() * wave.real() - term.imag() * wave.imag();
        imaginary += term.real() * wave.imag() + term.imag() * wave.real();
        values += step * parts;
    }
    return {real, imaginary};
}

// The powers of exp(-2 pi i frequency / n), each from two exact ones.
std::vector<Exact> wave(size_t n, size_t frequency) {
    auto root = [&](size_t i) { return std::polar(1.0L, -2 * M_PIl * (i * frequency % n) / n); };
    std::vector<Exact> powers(n);
    Exact start;
    for (size_t i = 0; i < n; i++) {
        if (i % 1024 == 0) start = root(i);
        powers[i] = i < 1024 ? root(i) : start * powers[i % 1024];
    }
    return powers;
}

template <class R> const char *verdict(Shape shape, bool is_real, cufftType there, cufftType back, double tolerance) {
    size_t count = 1, parts = is_real ? 1 : 2, last = shape.sizes.back(), row = is_real ? last / 2 + 1 : last;
    for (int size : shape.sizes) count *= size;
    size_t bins = count / last * row;
    std::vector<R> values(count * parts * shape.batch);
    uint64_t state = count;
    for (R &value : values) value = R(int64_t(state = state * 6364136223846793005 + 1442695040888963407) * 0x1p-63);
    R *signal = to_device(values), *spectrum = device_zeros<R>(2 * bins * shape.batch);
    auto transform = [&](cufftType type, R *from, R *to, int direction) {
        cufftHandle plan;
        CHECK(cufftPlanMany(&plan, shape.sizes.size(), shape.sizes.data(), nullptr, 1, 0, nullptr, 1, 0, type, shape.batch));
        CHECK(cufftXtExec(plan, from, to, direction));
        CHECK(cufftDestroy(plan));
    };
    transform(there, signal, spectrum, CUFFT_FORWARD);
    const int samples = 6;
    double squares = 0, squares_back = 0;
    for (size_t sample = 0; sample < samples; sample++) {
        size_t bin = sample == 1 ? bins - 1 : sample * 2654435761 % bins, member = (shape.batch - 1) * sample / (samples - 1);
        std::vector<std::vector<Exact>> waves(shape.sizes.size());
        for (size_t axis = waves.size(), rest = bin; axis--;) {
            size_t length = axis + 1 == waves.size() ? row : shape.sizes[axis];
            waves[axis] = wave(shape.sizes[axis], rest % length), rest /= length;
        }
        std::vector<R> got = to_host(spectrum + 2 * (member * bins + bin), 2);
        squares += norm(Exact(got[0], got[1]) - sum(&values[member * count * parts], count, parts, waves));
    }
    CHECK(cudaMemset(signal, 0, values.size() * sizeof(R)));
    transform(back, spectrum, signal, CUFFT_INVERSE);
    std::vector<R> again = to_host(signal, values.size());
    for (size_t i = 0; i < values.size(); i++) squares_back += pow(double(again[i]) / count - values[i], 2);
    CHECK(cudaFree(signal) | cudaFree(spectrum));
    // A value's mean square is 1/3.
    double error = sqrt(3 * squares / samples / count / parts), error_back = sqrt(3 * squares_back / values.size());
    fprintf(stderr, " %.1e %.1e", error, error_back);
    return error < tolerance && error_back < tolerance ? "accurate" : "WRONG";
}

int main() {
    const Shape shapes[] = {
        {{1}, 3}, {{2}, 9}, {{3}, 1}, {{16}, 1001}, {{30}, 7}, {{49}, 20}, {{97}, 11}, {{194}, 3}, {{1001}, 70},
        {{4096}, 1}, {{4096}, 65}, {{4099}, 2}, {{8198}, 1}, {{10403}, 5}, {{19683}, 1}, {{44100}, 9}, {{65537}, 1},
        {{1 << 20}, 1}, {{1, 6}, 2}, {{6, 1}, 2}, {{37, 50}, 3}, {{256, 300}, 1}, {{5000, 3}, 1}, {{2, 5003}, 2},
        {{5, 1, 7}, 2}, {{33, 20, 64}, 2},
    };
    for (const Shape &shape : shapes) {
        std::string name = std::to_string(shape.batch) + " of";
        for (int size : shape.sizes) name += " " + std::to_string(size);
        fprintf(stderr, "%-14s", name.c_str());
        printf("%s: C2C %s", name.c_str(), verdict<float>(shape, false, CUFFT_C2C, CUFFT_C2C, 1e-6));
        printf(", R2C %s", verdict<float>(shape, true, CUFFT_R2C, CUFFT_C2R, 1e-6));
        printf(", Z2Z %s", verdict<double>(shape, false, CUFFT_Z2Z, CUFFT_Z2Z, 3e-15));
        printf(", D2Z %s\n", verdict<double>(shape, true, CUFFT_D2Z, CUFFT_Z2D, 3e-15));
        fprintf(stderr, "\n");
    }
}
