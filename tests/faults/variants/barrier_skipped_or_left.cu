// A warp that leaves a loop of barriers for the common code has skipped them. One that returns has not.
#include "common.cuh"

__global__ void kernel(int turns, int *early, int *out) {
  int t = threadIdx.x;
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
    if (t / 32 == turn) {
      if (!fixed) break;
      atomicExch(early + t, turn);
      return;
    }
    __syncthreads(); // BUG: barrier-divergence
  }
  out[t] = t;
}

int main() {
  int *early = filled(128, 0), *out = filled(128, 0);
  kernel<<<1, 128>>>(3, early, out);
  finish();
  release(early, out);
  return 0;
}
