// Double buffering with system calls, in halves that share a page. The host refills a half without
// having waited for its copy.
#include "common.cuh"

int main() {
  constexpr long half = 3 * 4096 + 100;
  char *staging, *device = filled<char>(half, 0);
  cudaEvent_t copied[2];
  CHECK(cudaMallocHost(&staging, 2 * half));
  for (cudaEvent_t &event : copied) CHECK(cudaEventCreate(&event));
  int zeros = open("/dev/zero", O_RDONLY);
  FILE *sink = tmpfile();
  bool right = true;
  for (int chunk = 0; chunk < 5; chunk++) {
    char *buffer = staging + chunk % 2 * half;
    if (fixed) CHECK(cudaEventSynchronize(copied[chunk % 2]));
    right &= syscall(SYS_read, zeros, buffer, half) == half;
    CHECK(cudaMemcpyAsync(device, buffer, half, cudaMemcpyHostToDevice)); // BUG: race-stream
    CHECK(cudaEventRecord(copied[chunk % 2]));
    right &= fwrite(buffer, 1, half, sink) == half; // two reads do not clash
  }
  finish();
  release(device);
  CHECK(cudaFreeHost(staging));
  return verdict(right);
}
