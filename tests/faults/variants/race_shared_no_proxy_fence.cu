// A wgmma need not see an ordinary store that no proxy fence has followed.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(128) unsigned columns[64];
  if (threadIdx.x < 64) columns[threadIdx.x] = in[threadIdx.x]; // BUG: race-shared
  if (fixed) PROXY_FENCE();
  __syncthreads();
  float4 sums = {};
  PRODUCT(sums, columns);
  WAIT_FOR_PRODUCTS(sums, 0);
  out[threadIdx.x] = sums.x;
}

int main() { return run_block(kernel, 128, HALF_ONES, 16u); }
