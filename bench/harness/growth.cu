// One kernel of STEPS unrolled steps, each with a load, a branch, arithmetic and a store.
#include <cstdio>

__global__ void steps(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        float x = in[(i + 3 * step) % n];
        sum = fmaf(sum, x, step);
        if (sum > x * step)
            out[step * n + i] = fmaxf(sum, 1) * x;
    }
}

int main() {
    const int n = 256;
    float *memory;
    cudaMalloc(&memory, (STEPS + 1) * n * sizeof *memory);
    cudaMemset(memory, 0, n * sizeof *memory);
    steps<<<1, n>>>(memory, memory + n, n);
    cudaError_t status = cudaGetLastError();
    status = status ? status : cudaDeviceSynchronize();
    if (status)
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
