// A second stream clears the last few elements of a large kernel's input.
#include "common.cuh"

constexpr int size = 1 << 19;

__global__ void twice(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
}

int main() {
  int *in = filled(size, 1), *out = filled(size, 0);
  cudaStream_t work, side;
  CHECK(cudaStreamCreate(&work));
  CHECK(cudaStreamCreate(&side));
  twice<<<size / 256, 256, 0, work>>>(in, out);
  CHECK(cudaMemsetAsync(in + size - 9, 0, 8, fixed ? work : side)); // BUG: race-stream
  finish();
  release(in, out);
  return 0;
}
