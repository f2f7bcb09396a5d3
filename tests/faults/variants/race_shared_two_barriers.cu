// Two warps meet at different `barrier.sync` instructions, as they may. Each then runs code that
// would have no race if all threads ran it.
#include "common.cuh"

__global__ void specialize(int *out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = 0;
  if (threadIdx.x < 32) {
    asm volatile("barrier.sync 0; // the writers" ::: "memory");
    cells[threadIdx.x] = 1; // BUG: race-shared
  } else {
    asm volatile("barrier.sync 0; // the readers" ::: "memory");
    out[threadIdx.x] = cells[fixed ? threadIdx.x : threadIdx.x - 32];
  }
}

int main() {
  int *out = filled(64, 0);
  specialize<<<1, 64>>>(out);
  finish();
  release(out);
  return 0;
}
