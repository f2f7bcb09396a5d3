// A wgmma reads the registers of A until the wait for it.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  __shared__ alignas(128) unsigned columns[64];
  if (threadIdx.x < 64) columns[threadIdx.x] = in[threadIdx.x];
  PROXY_FENCE();
  __syncthreads();
  PTX(".reg .b32 rows; .reg .f32 sum<4>; ld.global.b32 rows, [%0]; wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {sum0, sum1, sum2, sum3},"
      " {rows, rows, rows, rows}, %1, 0, 1, 1, 0; wgmma.commit_group.sync.aligned;",
      "l"(in), "l"(__cvta_generic_to_shared(columns) % (1 << 18) / 16 | 8 << 16));
  if (fixed) PTX("wgmma.wait_group.sync.aligned 0;");
  PTX("ld.global.b32 rows, [%0];", "l"(in + 1)); // BUG: race-register
  PTX("wgmma.wait_group.sync.aligned 0; cvt.rzi.u32.f32 rows, sum0; st.global.b32 [%0], rows;",
      "l"(out + threadIdx.x));
}

int main() { return run_block(kernel, 128, HALF_ONES, 16u); }
