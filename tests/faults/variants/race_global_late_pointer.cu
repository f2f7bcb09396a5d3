// The last thread of a large launch writes to the input, through a pointer that it loads.
#include "common.cuh"

constexpr int size = 1 << 19;

__global__ void scale(const int *in, int *out, int *const *last) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
  if (i == size - 1) **last = i; // BUG: race-global
}

int main() {
  int *in = filled(size + 1, 1), *out = filled(size, 0);
  int **last = filled(1, in + (fixed ? size : size - 1000));
  scale<<<size / 256, 256>>>(in, out, last);
  finish();
  release(in, out, last);
  return 0;
}
