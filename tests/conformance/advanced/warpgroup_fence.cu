// One warp of a warpgroup writes B long after the others have come to their wgmma, with no barrier.
// A product starts only when all four warps have passed the fence, as a CuTe tutorial assumes.
// nvcc: -gencode=arch=compute_90a,code=compute_90a
#include <cstdio>

__device__ __forceinline__ void write_late(unsigned *columns) {
  for (int i = 0; i < 20; i++) __nanosleep(1000);
  for (int i = threadIdx.x % 32; i < 64; i += 32) columns[i] = 0x3c003c00;
  asm volatile("fence.proxy.async;" ::: "memory");
}

__global__ void multiply(unsigned late, unsigned *right) {
  __shared__ alignas(128) unsigned columns[64];
  if (threadIdx.x < 64) columns[threadIdx.x] = 0;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  bool is_late = __shfl_sync(~0u, threadIdx.x / 32, 0) == late;
  float4 sums = {};
  if (is_late) write_late(columns);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3},"
               " {%4, %4, %4, %4}, %5, 1, 1, 1, 0;"
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
               : "r"(0x3c003c00), "l"(__cvta_generic_to_shared(columns) % (1 << 18) / 16 | 8 << 16)
               : "memory");
  if (sums.x == 16) atomicAdd(right, 1);
}

int main() {
  unsigned *right;
  cudaMallocManaged(&right, sizeof *right);
  for (unsigned late = 0; late < 4; late++) {
    *right = 0;
    multiply<<<8, 128>>>(late, right);
    cudaError_t status = cudaDeviceSynchronize();
    std::printf("warp %u writes before the fence: %u threads see it, %s\n", late, *right,
                cudaGetErrorName(status));
  }
  cudaFree(right);
}
