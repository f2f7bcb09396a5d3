// Launches whose outcome depends on registers, or on how the parameters are aligned. It is built
// by plain nvcc, and so has machine code only for an old card.
#include <cstdint>
#include <cstdio>
#include <string>

__device__ __forceinline__ void keep_many(float *data, int turns) {
  constexpr int kept = 100;
  float values[kept];
#pragma unroll
  for (int i = 0; i < kept; i++) values[i] = data[i];
  for (int turn = 0; turn < turns; turn++)
#pragma unroll
    for (int i = 0; i < kept; i++) values[i] += values[(i + 1) % kept];
#pragma unroll
  for (int i = 0; i < kept; i++) data[kept + i] = values[i];
}

__global__ void hungry(float *data, int turns) { keep_many(data, turns); }
__global__ void __launch_bounds__(1024) bounded(float *data, int turns) { keep_many(data, turns); }

void registers() {
  float *data;
  cudaMalloc(&data, 1024);
  auto launch = [=](auto kernel, int threads) {
    kernel<<<1, threads>>>(data, 1);
    std::puts(cudaGetErrorName(cudaGetLastError()));
  };
  cudaFuncAttributes attributes;
  launch(hungry, 1024);
  cudaFuncGetAttributes(&attributes, hungry);
  launch(hungry, attributes.maxThreadsPerBlock);
  launch(hungry, 512);
  launch(bounded, 1024);
}

template <int alignment> struct alignas(alignment) Aligned {
  int value;
};

template <int alignment>
__global__ void show_place(char, const __grid_constant__ Aligned<alignment> parameter) {
  auto address = (uintptr_t)&parameter;
  asm volatile("" : "+l"(address)); // The compiler must not trust the type.
  printf("%d %d\n", int(address % alignment), *(const int *)address);
}

void parameters() {
  for (int launch = 0; launch < 4; launch++) show_place<128><<<1, 1>>>(0, {42});
}

int main(int, char **argv) {
  std::string(argv[1]) == "registers" ? registers() : parameters();
  return cudaDeviceSynchronize();
}
