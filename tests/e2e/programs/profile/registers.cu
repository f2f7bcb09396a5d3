// Kernels that want more registers than they are allowed, and so take exactly that many.
#include <initializer_list>

template <int REGISTERS> __global__ void __maxnreg__(REGISTERS) hungry(float *data, int turns) {
  constexpr int KEPT = REGISTERS + 8;
  float kept[KEPT], x = data[threadIdx.x];
#pragma unroll
  for (int i = 0; i < KEPT; i++) kept[i] = x + i;
#pragma unroll 1
  while (turns--)
#pragma unroll
    for (int i = 0; i < KEPT; i++) kept[i] *= kept[(i + 13) % KEPT];
#pragma unroll
  for (int i = 0; i < KEPT; i++) x += kept[i];
  data[threadIdx.x] = x;
}

template <int... REGISTERS> void launch_each(float *data) {
  auto launch = [=](auto kernel, int registers) {
    for (int threads : {32, 96, 256, 300, 640, 1024})
      if ((threads + 127) / 128 * 128 * ((registers + 7) / 8 * 8) <= 65536)
        kernel<<<1, threads>>>(data, 1);
    kernel<<<1, 128, 40 << 10>>>(data, 1);  // shared memory competes for being the limit
  };
  (launch(hungry<REGISTERS>, REGISTERS), ...);
}

int main() {
  float *data;
  cudaMalloc(&data, 1 << 14);
  cudaMemset(data, 0, 1 << 14);
  launch_each<32, 33, 40, 48, 64, 65, 80, 96, 128, 168, 255>(data);
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
