// Between a write and another warp's read lie more collectives than a cell of the race detector has
// times, but no barrier.
#include "common.cuh"

__global__ void hand_over(int *out, int barriers, int collectives) {
  __shared__ int message;
  for (int i = 0; i < barriers; i++) __syncthreads();
  if (threadIdx.x == 0) message = barriers; // BUG: race-shared
  for (int i = 0; i < collectives; i++) __syncwarp();
  if (fixed) __syncthreads();
  if (threadIdx.x == 32) *out = message;
}

int main() {
  int *out = filled(1, 0);
  hand_over<<<1, 64>>>(out, 50000, 40000);
  finish();
  release(out);
  return 0;
}
