// Two copies to one place may end in either order. That is harmless only if nothing reads it.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(16) unsigned tile[32], unread[32];
  __shared__ unsigned long long full;
  if (threadIdx.x == 0) {
    MBARRIER_INIT(&full);
    EXPECT_BYTES(&full, 3 * 128);
    BULK_LOAD(unread, in, 128, &full);
    BULK_LOAD(fixed ? unread : tile, in, 128, &full); // BUG: race-shared
    BULK_LOAD(tile, in + 32, 128, &full);             // BUG: race-shared
  }
  __syncthreads();
  WAIT_FOR_PHASE(&full, 0);
  out[threadIdx.x] = tile[threadIdx.x] / 32;
}

int main() {
  unsigned *in = counting<unsigned>(64), *out = filled(32, 0u);
  kernel<<<1, 32>>>(in, out);
  finish();
  bool right = all_equal(out, 32, 1u);
  release(in, out);
  return verdict(right);
}
