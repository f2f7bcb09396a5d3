// A wait for one copy says nothing of another.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tiles[2][64];
  __shared__ unsigned long long arrived[2];
  for (int i = 0; i < 2 && threadIdx.x == 0; i++) {
    MBARRIER_INIT(&arrived[i]);
    EXPECT_BYTES(&arrived[i], 256);
    BULK_LOAD(tiles[i], in + 64 * i, 256, &arrived[i]);
  }
  __syncthreads();
  WAIT_FOR_PHASE(&arrived[0], 0);
  WAIT_FOR_PHASE(&arrived[fixed], 0);
  out[threadIdx.x] = tiles[1][threadIdx.x]; // BUG: race-shared
}

int main() { return run_block(kernel, 64, 7u, 7u); }
