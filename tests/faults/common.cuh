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

// Runs one block on an input that is all `given`. Each thread has to store `wanted`.
inline int run_block(void (*kernel)(const unsigned *, unsigned *), int threads, unsigned given,
                     unsigned wanted) {
  unsigned *in = filled(512, given), *out = filled(128, 0u);
  kernel<<<1, threads>>>(in, out);
  finish();
  bool right = all_equal(out, threads, wanted);
  release(in, out);
  return verdict(right);
}

// ---- Hopper's instructions. They are macros, so that a finding has the line of the case. ----

#define SHARED(pointer) "r"(unsigned(__cvta_generic_to_shared(pointer)))
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define PROXY_FENCE() PTX("fence.proxy.async;")
#define MBARRIER_INIT(barrier) PTX("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;", SHARED(barrier))
#define EXPECT_BYTES(barrier, bytes) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", SHARED(barrier), "r"(bytes))
#define WAIT_FOR_PHASE(barrier, parity)                                                            \
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }",  \
      SHARED(barrier), "r"(parity))
#define BULK_LOAD(target, source, bytes, barrier)                                                  \
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];",   \
      SHARED(target), "l"(source), "r"(bytes), SHARED(barrier))
#define BULK_STORE(target, source, bytes)                                                          \
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;",   \
      "l"(target), SHARED(source), "r"(bytes))
#define WAIT_FOR_STORES(spared) PTX("cp.async.bulk.wait_group.read %0;", "n"(spared))

// Adds 16 to each of the four sums, if `columns` holds 256 bytes of ones. So do the rows.
constexpr unsigned HALF_ONES = 0x3c003c00;
#define PRODUCT(sums, columns)                                                                     \
  asm volatile("wgmma.fence.sync.aligned;"                                                         \
               "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3},"               \
               " {%4, %4, %4, %4}, %5, 1, 1, 1, 0; wgmma.commit_group.sync.aligned;"               \
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)                            \
               : "r"(HALF_ONES), "l"(__cvta_generic_to_shared(columns) % (1 << 18) / 16 | 8 << 16) \
               : "memory")
#define WAIT_FOR_PRODUCTS(sums, spared)                                                            \
  asm volatile("wgmma.wait_group.sync.aligned %4;"                                                 \
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w) : "n"(spared) : "memory")
