// A bulk store reads its source until the wait for its group.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tile[32];
  for (int first = 0; first < 64; first += 32) {
    if (threadIdx.x < 32) tile[threadIdx.x] = in[first + threadIdx.x]; // BUG: race-shared
    PROXY_FENCE();
    __syncthreads();
    if (threadIdx.x < 32) { // all lanes of a warp may start the same store
      BULK_STORE(out + first, tile, 128);
      WAIT_FOR_STORES(fixed ? 0 : 1);
    }
    __syncthreads();
  }
}

int main() {
  unsigned *in = counting<unsigned>(64), *out = filled(128, 0u);
  kernel<<<1, 64>>>(in, out);
  finish();
  bool right = download(out, 64) == download(in, 64);
  release(in, out);
  return verdict(right);
}
