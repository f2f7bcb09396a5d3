// Device 0 writes to memory of device 1.
#include "common.cuh"

__global__ void put(int *word) { *word = 1; } // BUG: peer-access

int main() {
  CHECK(cudaSetDevice(1));
  int *word = filled(1, 0);
  CHECK(cudaSetDevice(0));
  if (fixed) CHECK(cudaDeviceEnablePeerAccess(1, 0));
  put<<<1, 1>>>(word);
  finish();
  release(word);
  return 0;
}
