// The host reads a kernel's result, which fills only part of a page, without having waited.
#include "common.cuh"

__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  int *out;
  CHECK(cudaMallocManaged(&out, 1 << 16));
  count<<<1, 32>>>(out);
  if (fixed) finish();
  int seen = static_cast<volatile int *>(out)[5]; // BUG: race-stream
  finish();
  release(out);
  return verdict(seen == 5);
}
