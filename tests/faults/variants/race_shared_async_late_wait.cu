// A thread waits for its own copies alone, so the barrier has to come after the wait.
#include "common.cuh"

__global__ void swap_pairs(const int *in, int *out) {
  __shared__ int tile[32];
  __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, sizeof(int));
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1]; // BUG: race-shared
}

int main() {
  int *in = counting<int>(32), *out = filled(32, 0);
  swap_pairs<<<1, 32>>>(in, out);
  finish();
  release(in, out);
  return 0;
}
