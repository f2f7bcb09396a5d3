// A block rotates values for more barriers than the race detector's clock has times, and leaves one
// out near the end.
#include "common.cuh"

__global__ void rotate(int *values, int turns) {
  __shared__ int ring[64];
  int value = values[threadIdx.x];
  for (int turn = 0; turn < turns; turn++) {
    ring[threadIdx.x] = value; // BUG: race-shared
    __syncthreads();
    value = ring[(threadIdx.x + 1) % 64];
    if (fixed || turn != turns - 2) __syncthreads();
  }
  values[threadIdx.x] = value;
}

int main() {
  int *values = filled<int>(64, 1);
  rotate<<<1, 64>>>(values, 45000);
  finish();
  release(values);
  return verdict(true);
}
