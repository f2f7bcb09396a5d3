// A bulk copy has arrived only when its mbarrier says so.
#include "common.cuh"

__global__ void fetch(const int *in, int *out) {
  __shared__ alignas(16) int tile[64];
  __shared__ unsigned long long arrived;
  unsigned target = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%2], 1;"
                 "fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%2], 256;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], 256, [%2];" ::"r"(target), "l"(in), "r"(barrier)
                 : "memory");
  __syncthreads();
  for (int done = !fixed; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0;"
                 " selp.s32 %0, 1, 0, p; }" : "=r"(done) : "r"(barrier) : "memory");
  out[threadIdx.x] = tile[threadIdx.x]; // BUG: race-shared
}

int main() {
  int *in = counting<int>(64), *out = filled(64, 0);
  fetch<<<1, 64>>>(in, out);
  finish();
  bool right = download(out, 64) == download(in, 64);
  release(in, out);
  return verdict(right);
}
