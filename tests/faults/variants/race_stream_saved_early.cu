// A host function saves a result with a system call. The host itself must wait before it looks.
#include "common.cuh"

constexpr long size = 2 * 4096;
bool saved;

__global__ void produce(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 7; }

void save(void *result) { saved = write(fileno(tmpfile()), result, size) == size; }

int main() {
  int *result;
  CHECK(cudaMallocManaged(&result, size));
  produce<<<8, 256>>>(result);
  if (!fixed) save(result); // BUG: race-stream
  CHECK(cudaLaunchHostFunc(nullptr, save, result));
  finish();
  release(result);
  return verdict(saved);
}
