// A phase that expects only the first of two copies ends without the second.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tiles[2][64];
  __shared__ unsigned long long arrived;
  if (threadIdx.x == 0) {
    MBARRIER_INIT(&arrived);
    EXPECT_BYTES(&arrived, fixed ? 512 : 256);
    BULK_LOAD(tiles[0], in, 256, &arrived);
    BULK_LOAD(tiles[1], in + 64, 256, &arrived);
  }
  __syncthreads();
  WAIT_FOR_PHASE(&arrived, 0);
  out[threadIdx.x] = tiles[0][threadIdx.x] + tiles[1][threadIdx.x]; // BUG: race-shared
}

int main() { return run_block(kernel, 64, 7u, 14u); }
