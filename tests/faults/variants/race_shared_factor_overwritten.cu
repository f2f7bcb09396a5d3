// A wgmma reads its factors in shared memory until the wait for it.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(128) unsigned columns[64];
  if (threadIdx.x < 64) columns[threadIdx.x] = in[threadIdx.x];
  PROXY_FENCE();
  __syncthreads();
  float4 sums = {};
  PRODUCT(sums, columns);
  if (fixed) WAIT_FOR_PRODUCTS(sums, 0);
  __syncthreads();
  if (threadIdx.x < 64) *(volatile unsigned *)&columns[threadIdx.x] = 0; // BUG: race-shared
  WAIT_FOR_PRODUCTS(sums, 0);
  out[threadIdx.x] = sums.x;
}

int main() {
  unsigned *in = filled(512, HALF_ONES), *out = filled(128, 0u);
  kernel<<<1, 128>>>(in, out);
  finish();
  bool right = all_equal(out, 128, 16u);
  release(in, out);
  return verdict(right);
}
