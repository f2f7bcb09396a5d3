// A merge loads one key past the end of its list, which is no fault while a test guards its use.
#include "common.cuh"

__global__ void count_smaller(const int *in, int used, int limit, int *out) {
  __shared__ int keys[64];
  int t = threadIdx.x;
  if (t < used) keys[t] = in[t];
  __syncthreads();
  int key = keys[t ^ 1]; // BUG: uninitialized
  out[t] = (!fixed || (t ^ 1) < used) && key < limit;
}

int main() {
  int *in = counting<int>(64), *out = filled(64, 0);
  count_smaller<<<1, 64>>>(in, 48, 20, out);
  finish();
  release(in, out);
  return 0;
}
