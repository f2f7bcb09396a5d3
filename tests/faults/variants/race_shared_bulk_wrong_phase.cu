// The parity of the phase before lets a thread through while the copy is under way.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tile[64];
  __shared__ unsigned long long arrived;
  if (threadIdx.x == 0) {
    MBARRIER_INIT(&arrived);
    BULK_LOAD(tile, in, 256, &arrived);
  }
  __syncthreads();
  if (fixed && threadIdx.x == 0) EXPECT_BYTES(&arrived, 256);
  WAIT_FOR_PHASE(&arrived, fixed ? 0 : 1);
  out[threadIdx.x] = tile[threadIdx.x]; // BUG: race-shared
}

int main() { return run_block(kernel, 64, 7u, 7u); }
