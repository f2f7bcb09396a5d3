// Host-side plumbing for the cases. Exit status: 0 right answer, 1 wrong answer, 2 CUDA error.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_pipeline_primitives.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vector>

#ifdef FIXED
constexpr bool fixed = true;
#else
constexpr bool fixed = false;
#endif

#define CHECK(call)                                                                                \
  do {                                                                                             \
    cudaError_t status = (call);                                                                   \
    if (status != cudaSuccess) {                                                                   \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorName(status));           \
      std::exit(2);                                                                                \
    }                                                                                              \
  } while (0)

// Reads the error of the last launch, then waits for the device.
inline void finish() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

template <class T> T *upload(const std::vector<T> &host) {
  T *device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  return device;
}

template <class T> T *filled(size_t n, T value) { return upload(std::vector<T>(n, value)); }

// A device array holding 0, 1, 2, ...
template <class T> T *counting(size_t n) {
  std::vector<T> host(n);
  for (size_t i = 0; i < n; i++) host[i] = T(i);
  return upload(host);
}

template <class T> std::vector<T> download(const T *device, size_t n) {
  std::vector<T> host(n);
  CHECK(cudaMemcpy(host.data(), device, n * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

template <class T> bool all_equal(const T *device, size_t n, T value) {
  return download(device, n) == std::vector<T>(n, value);
}

template <class... T> void release(T *...device) {
  for (void *pointer : {(void *)device...}) CHECK(cudaFree(pointer));
}

inline int verdict(bool right) {
  std::puts(right ? "right" : "wrong");
  return right ? 0 : 1;
}
