// With one product left in flight, a stage can be filled again only a turn later.
#include "common.cuh"

__global__ void kernel(const unsigned *in, unsigned *out) {
  constexpr int STAGES = fixed ? 3 : 2, TURNS = 8;
  __shared__ alignas(128) unsigned columns[STAGES][64];
  __shared__ unsigned long long full[STAGES];
  for (int i = 0; i < STAGES && threadIdx.x == 0; i++) MBARRIER_INIT(&full[i]);
  float4 sums = {};
  for (int turn = -2; turn < TURNS; turn++) {
    if (turn >= 0) {
      WAIT_FOR_PHASE(&full[turn % STAGES], turn / STAGES % 2);
      PRODUCT(sums, columns[turn % STAGES]); // BUG: race-shared
      WAIT_FOR_PRODUCTS(sums, 1);
    }
    __syncthreads();
    int next = turn + 2;
    if (threadIdx.x == 0 && next < TURNS) {
      EXPECT_BYTES(&full[next % STAGES], 256);
      BULK_LOAD(columns[next % STAGES], in + 64 * next, 256, &full[next % STAGES]);
    }
  }
  WAIT_FOR_PRODUCTS(sums, 0);
  out[threadIdx.x] = sums.x;
}

int main() {
  std::vector<unsigned> tiles(512, HALF_ONES);
  std::fill(tiles.begin() + 256, tiles.end(), 0u);
  unsigned *in = upload(tiles), *out = filled(128, 0u);
  kernel<<<1, 128>>>(in, out);
  finish();
  bool right = all_equal(out, 128, 64u);
  release(in, out);
  return verdict(right);
}
