// Warps that split in known ways. All arms but those of `short_arms` are too long for ptxas to turn
// into guarded instructions, and each has a store, whose requests tell which lanes ran it together.
#include <initializer_list>

constexpr int BLOCKS = 3, THREADS = 128, ALL = BLOCKS * THREADS;

__device__ __forceinline__ int self() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Each ARM has its own constants and its own part of `out`, so that no two can be merged.
template <int ARM> __device__ __forceinline__ float work(volatile float *out, float x) {
  out[ARM * ALL + self()] = x;
#pragma unroll
  for (int i = 0; i < 64; i++) x = fmaf(x, x, ARM - 0.01f * i);
  return x;
}

#define KERNEL(name) extern "C" __global__ void name(volatile float *out, float x, int n)

KERNEL(by_warp) {
  x += threadIdx.x;
  x = threadIdx.x & 32 ? work<1>(out, x) : work<2>(out, x);
  work<0>(out, work<3>(out, x));
}

KERNEL(by_parity) {
  x += threadIdx.x;
  x = threadIdx.x & 1 ? work<1>(out, x) : work<2>(out, x);
  work<0>(out, work<3>(out, x));
}

KERNEL(first_threads) {
  x += threadIdx.x;
  if (threadIdx.x < n) x = work<1>(out, x);
  work<0>(out, work<3>(out, x));
}

KERNEL(nested) {
  x += threadIdx.x;
  if (threadIdx.x % 3) {
    x = work<1>(out, x);
    x = threadIdx.x & 8 ? work<2>(out, x) : work<3>(out, x);
    x = work<4>(out, x);
  }
  work<0>(out, work<5>(out, x));
}

KERNEL(else_if) {
  x += threadIdx.x;
  if (threadIdx.x % 2 == 0) x = work<1>(out, x);
  else if (threadIdx.x % 3 == 0) x = work<2>(out, x);
  else if (threadIdx.x % 5 == 0) x = work<3>(out, x);
  else x = work<4>(out, x);
  work<0>(out, work<5>(out, x));
}

KERNEL(uneven_turns) {
  x += threadIdx.x;
#pragma unroll 1
  for (int left = threadIdx.x % n; left > 0; left--) x = work<1>(out, x);
  work<0>(out, work<2>(out, x));
}

KERNEL(split_each_turn) {
  x += threadIdx.x;
#pragma unroll 1
  for (int turn = 0; turn < n; turn++) {
    if (threadIdx.x >> turn % 7 & 1) x = work<1>(out, x);
    x = work<2>(out, x);
  }
  work<0>(out, x);
}

KERNEL(break_out) {
  x += threadIdx.x;
#pragma unroll 1
  for (int turn = 0; turn < n; turn++) {
    x = work<1>(out, x);
    if (turn == threadIdx.x / 2) break;
    x = work<2>(out, x);
  }
  work<0>(out, work<3>(out, x));
}

KERNEL(collatz) {
  x += threadIdx.x;
#pragma unroll 1
  for (unsigned value = self() + 1; value != 1;) {
    if (value & 1) x = work<1>(out, x), value = 3 * value + 1;
    else x = work<2>(out, x), value /= 2;
    x = work<3>(out, x);
  }
  work<0>(out, x);
}

KERNEL(loop_in_loop) {
  x += threadIdx.x;
#pragma unroll 1
  for (int outer = threadIdx.x % 4; outer >= 0; outer--) {
#pragma unroll 1
    for (int inner = (threadIdx.x / 4 + outer) % 5; inner > 0; inner--) x = work<1>(out, x);
    x = work<2>(out, x);
  }
  work<0>(out, x);
}

__noinline__ __device__ float called(volatile float *out, float x) {
  return work<3>(out, threadIdx.x & 2 ? work<1>(out, x) : work<2>(out, x));
}

KERNEL(call_in_arm) {
  x += threadIdx.x;
  if (threadIdx.x & 1) x = work<4>(out, called(out, x));
  work<0>(out, x);
}

KERNEL(tree) {
  x += threadIdx.x;
#pragma unroll 1
  for (int step = 1; step < blockDim.x; step *= 2) {
    if ((threadIdx.x & (2 * step - 1)) == 0) x = work<1>(out, x);
    __syncthreads();
  }
  work<0>(out, x);
}

KERNEL(early_return) {
  if (self() >= ALL - n) return;
  work<0>(out, work<1>(out, x + threadIdx.x));
}

KERNEL(short_arms) {
  if (threadIdx.x & 1) out[ALL + self()] = x;
  work<0>(out, work<2>(out, x + threadIdx.x));
}

int main() {
  float *out;
  cudaMalloc(&out, 6 * ALL * sizeof *out);
  for (auto kernel : {by_warp, by_parity, first_threads, nested, else_if, uneven_turns,
                      split_each_turn, break_out, collatz, loop_in_loop, call_in_arm, tree,
                      early_return, short_arms})
    kernel<<<BLOCKS, THREADS>>>(out, 0.5f, 45);
  return cudaDeviceSynchronize() != cudaSuccess;
}
