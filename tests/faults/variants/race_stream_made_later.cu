// A stream that is made after a large launch clears the kernel's input.
#include "common.cuh"

constexpr int size = 1 << 19;

__global__ void twice(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
}

int main() {
  int *in = filled(size, 1), *out = filled(size, 0);
  twice<<<size / 256, 256>>>(in, out);
  cudaStream_t side;
  CHECK(cudaStreamCreateWithFlags(&side, fixed ? cudaStreamDefault : cudaStreamNonBlocking));
  CHECK(cudaMemsetAsync(in, 0, size * sizeof *in, side)); // BUG: race-stream
  finish();
  release(in, out);
  return 0;
}
