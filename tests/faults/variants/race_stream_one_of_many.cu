// The legacy stream comes after hundreds of streams, but not after the one that is non-blocking.
#include "common.cuh"

__global__ void add(int *word) { *word += 1; } // BUG: race-stream

int main() {
  constexpr int count = 500;
  int *words = filled(count, 0);
  std::vector<cudaStream_t> streams(count);
  for (int i = 0; i < count; i++) {
    bool is_apart = !fixed && i == count / 2;
    CHECK(cudaStreamCreateWithFlags(&streams[i], is_apart ? cudaStreamNonBlocking : 0));
    add<<<1, 1, 0, streams[i]>>>(words + i);
  }
  for (int i = 0; i < count; i++) add<<<1, 1>>>(words + i);
  finish();
  bool right = all_equal(words, count, 2);
  release(words);
  return verdict(right);
}
