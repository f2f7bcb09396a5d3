// Launches a kernel that does not run to its end, in the way that the argument names. It prints the
// launch's error and that of the next wait, and exits with 0 all the same.
#include <cassert>
#include <cstdio>
#include <string>

__global__ void fine() {}
__global__ void traps() { __trap(); }
__global__ void asserts(int zero) { assert(zero); }
__global__ void touches(char *memory) { memory[size_t(threadIdx.x) << 27] = 1; }
__global__ void last_two_race(int *word) {
  if (blockIdx.x >= gridDim.x - 2 && threadIdx.x == 0) *word = blockIdx.x;
}
// A card runs this, and hostwarp does not.
__global__ void lacks(int *out) {
  asm volatile("multimem.st.global.u32 [%0], %1;" ::"l"(out), "r"(1));
}

cudaError_t launch_in_graph() {
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaGraphNode_t node;
  int *out = nullptr;
  void *arguments[] = {&out};
  cudaKernelNodeParams kernel = {(void *)lacks, 1, 1, 0, arguments};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel);
  cudaGraphInstantiate(&exec, graph);
  return cudaGraphLaunch(exec, nullptr);
}

void touch_little_of_much() {
  char *memory = nullptr;
  if (cudaMalloc(&memory, size_t(4) << 30) != cudaSuccess) return;
  touches<<<1, 32>>>(memory);
  cudaFree(memory);
}

void race_among_many() {
  int *word = nullptr;
  cudaMalloc(&word, sizeof *word);
  last_two_race<<<1 << 22, 1024>>>(word);
  cudaFree(word);
}

int main(int, char **argv) {
  std::string way = argv[1];
  if (way == "fine") fine<<<1, 1>>>();
  if (way == "too-wide") fine<<<1, 2048>>>();
  if (way == "trap") traps<<<1, 1>>>();
  if (way == "assert") asserts<<<1, 1>>>(0);
  if (way == "unsupported") lacks<<<1, 1>>>(nullptr);
  if (way == "huge") race_among_many();
  if (way == "sparse") touch_little_of_much();
  if (way == "graph") launch_in_graph();
  cudaError_t launch = cudaGetLastError();
  std::printf("%s %s\n", cudaGetErrorName(launch), cudaGetErrorName(cudaDeviceSynchronize()));
}
