// The sums of the latest wgmma are not there while its group is spared.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(128) unsigned columns[64];
  if (threadIdx.x < 64) columns[threadIdx.x] = in[threadIdx.x];
  PROXY_FENCE();
  __syncthreads();
  float4 sums = {};
#pragma unroll 1
  for (unsigned turn = 0; turn < blockDim.x / 32; turn++) {
    PRODUCT(sums, columns);
    WAIT_FOR_PRODUCTS(sums, 1);
  }
  if (fixed) WAIT_FOR_PRODUCTS(sums, 0);
  out[threadIdx.x] = sums.x; // BUG: race-register
}

int main() { return run_block(kernel, 128, HALF_ONES, 64u); }
