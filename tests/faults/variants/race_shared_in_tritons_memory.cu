// In Triton's shared memory one instruction may store an element several times, but a read still
// needs its barrier.
#include "common.cuh"

extern "C" {
extern __shared__ int global_smem[];
}

__global__ void exchange(const int *in, int *out) {
  global_smem[threadIdx.x / 2] = in[threadIdx.x / 2]; // BUG: race-shared
  if (fixed) __syncthreads();
  out[threadIdx.x] = global_smem[31 - threadIdx.x / 2];
}

int main() {
  int *in = counting<int>(32), *out = filled(64, 0);
  exchange<<<1, 64, 32 * sizeof(int)>>>(in, out);
  finish();
  release(in, out);
  return 0;
}
