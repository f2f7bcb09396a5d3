// The copies are committed but never waited for, and a barrier does not wait for them.
#include "common.cuh"

__global__ void reverse(const int *in, int *out) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, sizeof(int));
  __pipeline_commit();
  if (fixed) __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x]; // BUG: race-shared
}

int main() {
  int *in = filled(64, 7), *out = filled(64, 0);
  reverse<<<1, 64>>>(in, out);
  finish();
  bool right = all_equal(out, 64, 7);
  release(in, out);
  return verdict(right);
}
