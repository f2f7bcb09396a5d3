// KERNELS kernels of STEPS unrolled steps, each with a branch, a scattered load and arithmetic.
// Defining EDIT changes the first kernel alone.
#include <cstdio>
#include <utility>

#ifndef EDIT
#define EDIT 0
#endif

constexpr unsigned WORDS = 1024, THREADS = 64;

template <int NUMBER> __global__ void steps(const unsigned *in, unsigned *out) {
    constexpr unsigned salt = 5 + NUMBER + (NUMBER == 0 ? EDIT : 0);
    unsigned x = threadIdx.x;
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++) {
        if (x >> step % 7 & 1)
            x += in[x * (2 * step + salt) % WORDS];
        x = x * (step + salt) ^ x >> 3;
    }
    out[threadIdx.x] = x;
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
