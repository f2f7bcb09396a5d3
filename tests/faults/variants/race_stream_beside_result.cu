// The host may use the rest of the page that holds a kernel's result, but not write to the result.
#include "common.cuh"

__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  int *out;
  CHECK(cudaMallocHost(&out, 4096));
  count<<<1, 32>>>(out);
  volatile int *shared = out;
  shared[32] = -1;
  shared[fixed ? 33 : 31] = shared[32]; // BUG: race-stream
  finish();
  CHECK(cudaFreeHost(out));
  return 0;
}
