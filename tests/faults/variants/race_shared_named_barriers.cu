// A producer warp and a consumer warp on two named barriers, as in the PTX manual. The producer
// announces its tile before it has written it.
#include "common.cuh"

__global__ void hand_over(int *out) {
  __shared__ int tile[32];
  int sum = 0;
  for (int turn = 0; turn < 3; turn++) {
    if (threadIdx.x < 32) {
      if (!fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
      tile[threadIdx.x] = turn + threadIdx.x; // BUG: race-shared
      if (fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
      asm volatile("bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += tile[63 - threadIdx.x]; // BUG: race-shared
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  out[threadIdx.x] = sum;
}

int main() {
  int *out = filled(64, 0);
  hand_over<<<1, 64>>>(out);
  finish();
  release(out);
  return 0;
}
