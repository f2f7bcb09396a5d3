// The last thread of a large launch writes to the input, through a second parameter.
#include "common.cuh"

constexpr int size = 1 << 19;

__global__ void scale(const int *in, int *out, int *last) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
  if (i == size - 1) *last = i; // BUG: race-global
}

int main() {
  int *in = filled(size + 1, 1), *out = filled(size, 0);
  scale<<<size / 256, 256>>>(in, out, in + (fixed ? size : size - 1000));
  finish();
  release(in, out);
  return 0;
}
