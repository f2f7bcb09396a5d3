// Each launch is one warp's load of shared memory and its store to the same addresses. The program
// prints a line for each: the bytes, the active lanes and every lane's index.
#include <cstdio>
#include <initializer_list>

struct Request {
  unsigned lanes, index[32];
};

template <typename T> __global__ void touch(const T *in, T *out, Request request) {
  __shared__ T tile[1024];
  T *element = tile + request.index[threadIdx.x];
  bool active = request.lanes >> threadIdx.x & 1;
  if (active) *element = in[threadIdx.x];
  __syncthreads();
  if (active) out[threadIdx.x] = *element;
}

unsigned draw(unsigned limit) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 32) % limit;
}

template <typename T> void launch_patterns(void *memory, bool in_depth = sizeof(T) > 4) {
  auto launch = [=](unsigned lanes, auto index_of) {
    Request request{lanes};
    printf("%zu %08x", sizeof(T), lanes);
    for (unsigned lane = 0; lane < 32; lane++) printf(" %u", request.index[lane] = index_of(lane));
    printf("\n");
    touch<<<1, 32>>>((T *)memory, (T *)memory + 32, request);
  };
  for (unsigned step : {0, 1, 2, 3, 4, 8, 16, 32}) launch(~0u, [=](auto l) { return l * step; });
  for (unsigned span : {4, 40, 1024}) launch(~0u, [=](auto) { return draw(span); });
  if (!in_depth) return;

  // Lanes that differ only in these bits of their number share an address.
  for (unsigned ignored : {1, 2, 3, 4, 8, 16, 7, 12, 24, 28})
    for (unsigned step : {1, 2, 16}) launch(~0u, [=](auto l) { return (l & ~ignored) * step; });
  for (unsigned sharers : {2, 4, 8, 16}) launch(~0u, [=](auto l) { return l / sharers; });
  launch(~0u, [](auto l) { return l / 4 * 2 + l % 2; });
  launch(~0u, [](auto l) { return l / 4 * 2 + (l + 1) / 2 % 2; });
  launch(~0u, [](auto l) { return l < 16 ? l / 2 : l / 4 * 2 + l % 2; });
  launch(~0u, [](auto l) { return l % 8 < 4 ? l / 2 : l / 4 * 2 + l % 2; });
  launch(~0u, [](auto l) { return l == 31 ? 0 : l / 2; });
  for (unsigned lanes : {0x1u, 0xffu, 0xffffu, 0xff00ffu, 0xffff00u, 0x1010101u, 0xf0f0f0fu,
                         0x55555555u, 0x33333333u, 0x77777777u}) {
    for (unsigned step : {1, 16}) launch(lanes, [=](auto l) { return l * step; });
    launch(lanes, [](auto l) { return l / 2; });
  }
  for (unsigned span : {4, 16, 40, 1024})
    for (unsigned ignored : {0, 1, 2, 3}) {
      unsigned chosen[32];
      for (unsigned &index : chosen) index = draw(span);
      for (unsigned lanes : {~0u, draw(~0u)}) launch(lanes, [&](auto l) { return chosen[l & ~ignored]; });
    }
}

int main() {
  void *memory;
  cudaMalloc(&memory, 1024);
  cudaMemset(memory, 0, 1024);
  launch_patterns<short>(memory);
  launch_patterns<int>(memory);
  launch_patterns<long>(memory);
  launch_patterns<int4>(memory);
  return cudaDeviceSynchronize() != cudaSuccess;
}
