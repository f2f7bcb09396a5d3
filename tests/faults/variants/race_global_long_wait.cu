// A warp writes a megabyte and passes many collectives, late in a long run. Another warp then reads
// the first word with no barrier between.
#include "common.cuh"

constexpr int size = 1 << 18;

__global__ void hand_over(int *data, int *out, int barriers) {
  for (int i = 0; i < barriers; i++) __syncthreads();
  for (int i = threadIdx.x; i < size && threadIdx.x < 32; i += 32) {
    data[i] = i; // BUG: race-global
    __syncwarp();
  }
  if (fixed) __syncthreads();
  if (threadIdx.x == 32) *out = data[0];
}

int main() {
  int *data = filled(size, 0), *out = filled(1, 0);
  hand_over<<<1, 64>>>(data, out, 60000);
  finish();
  release(data, out);
  return 0;
}
