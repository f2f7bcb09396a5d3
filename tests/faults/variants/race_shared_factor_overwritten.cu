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

int main() { return run_block(kernel, 128, HALF_ONES, 16u); }
