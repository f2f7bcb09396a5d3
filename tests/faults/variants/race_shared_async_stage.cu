// A two-stage pipeline leaves one group too many in flight. Each thread reads only its own copy.
#include "common.cuh"

__global__ void total(const int *in, int tiles, int *out) {
  __shared__ int stages[2][32];
  int t = threadIdx.x, sum = 0;
  __pipeline_memcpy_async(&stages[0][t], in + t, sizeof(int));
  __pipeline_commit();
  for (int k = 1; k <= tiles; k++) {
    if (k < tiles) __pipeline_memcpy_async(&stages[k % 2][t], in + 32 * k + t, sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(fixed ? 1 : 2);
    sum += stages[(k - 1) % 2][t]; // BUG: race-shared
  }
  out[32 * blockIdx.x + t] = sum;
}

int main() {
  int *in = filled(5 * 32, 1), *out = filled(8 * 32, 0);
  total<<<8, 32>>>(in, 5, out);
  finish();
  bool right = all_equal(out, 8 * 32, 5);
  release(in, out);
  return verdict(right);
}
