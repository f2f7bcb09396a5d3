// A tile's rows are one element too close, so each row's last thread writes the next row's first.
#include "common.cuh"

constexpr int pitch = fixed ? 16 : 15;

__global__ void flip(int *data) {
  __shared__ int tile[16 * 16];
  int own = threadIdx.y * 16 + threadIdx.x;
  tile[threadIdx.y * pitch + threadIdx.x] = data[own]; // BUG: race-shared
  __syncthreads();
  data[own] = tile[threadIdx.x * pitch + threadIdx.y];
}

int main() {
  int *data = counting<int>(256);
  flip<<<1, dim3(16, 16)>>>(data);
  finish();
  release(data);
  return 0;
}
