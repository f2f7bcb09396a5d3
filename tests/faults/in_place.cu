// Thrust's compaction in place. With an argument, the user's own predicate races as well.
#include <thrust/execution_policy.h>
#include <thrust/unique.h>

struct Equal {
  int *calls;
  __device__ bool operator()(int x, int y) const {
    if (calls) ++*calls;
    return x == y;
  }
};

int main(int argc, char **argv) {
  constexpr int count = 9000;
  int *keys, *counter;
  cudaMallocManaged(&keys, (count + 1) * sizeof(int));
  cudaMallocManaged(&counter, sizeof(int));
  for (int i = 0; i < count; i++) keys[i] = i / 3;
  // The racy counter lies apart, or in the keys' own allocation.
  Equal equal = {argc == 1 ? nullptr : *argv[1] == 'a' ? counter : keys + count};
  long kept = thrust::unique(thrust::device, keys, keys + count, equal) - keys;
  cudaFree(keys);
  cudaFree(counter);
  return kept != count / 3;
}
