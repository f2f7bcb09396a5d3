// A phase that expects more bytes than the copy brings never ends.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tile[64];
  __shared__ unsigned long long arrived;
  if (threadIdx.x == 0) {
    MBARRIER_INIT(&arrived);
    EXPECT_BYTES(&arrived, fixed ? 256 : 272);
    BULK_LOAD(tile, in, 256, &arrived); // BUG: deadlock
  }
  __syncthreads();
  WAIT_FOR_PHASE(&arrived, 0); // BUG: deadlock
  out[threadIdx.x] = tile[threadIdx.x];
}

int main() { return run_block(kernel, 64, 7u, 7u); }
