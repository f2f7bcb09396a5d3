// nvcc: -arch=sm_90 -rdc=true -lcudadevrt
// What the device runtime refuses.
#include "api/corners.cuh"

__global__ void leaf(int *count) { atomicAdd(count, 1); }

__global__ void mistakes(int *out, int *cells) {
    void *block;
    leaf<<<0, 1>>>(cells);
    *out++ = cudaGetLastError();
    leaf<<<1, 1, 100000>>>(cells);
    *out++ = cudaGetLastError();
    *out++ = cudaMalloc(&block, 0);
    *out++ = cudaMalloc(&block, 1 << 30);
    for (int kind = cudaMemcpyHostToHost; kind <= cudaMemcpyDefault; kind++)
        *out++ = cudaMemcpyAsync(cells + 1, cells + 2, 4, (cudaMemcpyKind)kind, 0);
}

// Tail launches cannot start while their parent runs, so all of these are pending at once.
__global__ void flood(int *error, int *count, int launches) {
    for (int i = 0; i < launches; i++) {
        leaf<<<1, 1, 0, cudaStreamTailLaunch>>>(count);
        if (cudaError_t result = cudaGetLastError()) *error = result;
    }
}

void refusals() {
    int *results = device_zeros<int>(9);
    mistakes<<<1, 1>>>(results, device_zeros<int>(4));
    report("results", results, 9);
}

void pending(size_t limit, int launches) {
    if (limit) CHECK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, limit));
    int *results = device_zeros<int>(2);
    flood<<<1, 1>>>(results, results + 1, launches);
    report("error and launches that ran", results, 2);
}

int main() {
    SECTION(refusals());
    SECTION(pending(0, 2000));
    SECTION(pending(0, 3000));
    SECTION(pending(4000, 3000));
    SECTION(pending(100, 3000));
}
