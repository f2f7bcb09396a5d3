// A block relaxes rows in turn, for more barriers than the race detector's clock has times, and
// leaves one out near the end. Each row is used again long after its last write.
#include "common.cuh"

constexpr int rows = 9001;

__global__ void relax(int *grid, int turns) {
  for (int turn = 0; turn < turns; turn++) {
    int neighbour = grid[turn % rows * 64 + (threadIdx.x + 33) % 64];
    grid[(turn + 1) % rows * 64 + threadIdx.x] = neighbour + 1; // BUG: race-global
    if (fixed || turn != turns - 2) __syncthreads();
  }
}

int main() {
  int *grid = filled<int>(rows * 64, 1);
  relax<<<1, 64>>>(grid, 90000);
  finish();
  release(grid);
  return verdict(true);
}
