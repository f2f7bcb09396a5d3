// KERNELS kernels of STEPS unrolled steps, each with a branch, a scattered load and arithmetic.
// Defining EDIT changes the first kernel alone.
#include <cstdio>
#include <utility>

#ifndef EDIT
#define EDIT 0
#endif

constexpr unsigned WORDS = 1024, THREADS = 64;
// nvcc refuses to unroll one long loop, so the steps come in parts.
constexpr unsigned PART = STEPS % 10 ? 1 : STEPS % 100 ? 10 : 100;

__device__ __forceinline__ unsigned part(const unsigned *in, unsigned x, unsigned first, unsigned salt) {
#pragma unroll
    for (unsigned i = 0; i < PART; i++) {
        unsigned step = first + i;
        if (x >> step % 7 & 1)
            x += in[x * (2 * step + salt) % WORDS];
        x = x * (step + salt) ^ x >> 3;
    }
    return x;
}

template <int... PARTS>
__device__ __forceinline__ unsigned parts(const unsigned *in, unsigned salt, std::integer_sequence<int, PARTS...>) {
    unsigned x = threadIdx.x;
    ((x = part(in, x, PARTS * PART, salt)), ...);
    return x;
}

template <int NUMBER> __global__ void steps(const unsigned *in, unsigned *out) {
    constexpr unsigned salt = 5 + NUMBER + (NUMBER == 0 ? EDIT : 0);
    out[threadIdx.x] = parts(in, salt, std::make_integer_sequence<int, STEPS / PART>());
}

template <int... NUMBERS> static void launch(unsigned *memory, std::integer_sequence<int, NUMBERS...>) {
    (steps<NUMBERS><<<4, THREADS>>>(memory, memory + WORDS), ...);
}

int main() {
    unsigned *memory;
    cudaMalloc(&memory, (WORDS + THREADS) * sizeof *memory);
    cudaMemset(memory, 0, WORDS * sizeof *memory);
    launch(memory, std::make_integer_sequence<int, KERNELS>());
    cudaError_t status = cudaGetLastError();
    status = status ? status : cudaDeviceSynchronize();
    if (status)
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
