// Of three loads a constant apart, only the last overruns, by one element in the launch's last lane.
#include "common.cuh"

constexpr int size = 1 << 19;

__global__ void smooth(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = in[i] + in[i + 1];
  out[i] = sum + in[i + 2]; // BUG: out-of-bounds
}

int main() {
  int *in = filled(size + (fixed ? 2 : 1), 1), *out = filled(size, 0);
  smooth<<<size / 256, 256>>>(in, out);
  finish();
  release(in, out);
  return 0;
}
