// Peer access does not cover a pool's memory, which has its own list of devices.
#include "common.cuh"

__global__ void put(int *word) { *word = 1; } // BUG: peer-access

int main() {
  int *word;
  cudaMemPool_t pool;
  cudaMemAccessDesc first = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  CHECK(cudaSetDevice(1));
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 1));
  CHECK(cudaMallocAsync(&word, sizeof(int), nullptr));
  finish();
  CHECK(cudaSetDevice(0));
  CHECK(fixed ? cudaMemPoolSetAccess(pool, &first, 1) : cudaDeviceEnablePeerAccess(1, 0));
  put<<<1, 1>>>(word);
  finish();
  release(word);
  return 0;
}
