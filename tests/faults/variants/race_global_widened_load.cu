// nvcc reads three members with a load of all four. Only a member that is used can race.
#include "common.cuh"

__global__ void density(float4 *p) {
  int me = threadIdx.x, next = (me + 1) % 64;
  float4 other = p[next];                                     // BUG: race-global
  p[me].w = other.x + other.y * (fixed ? other.z : other.w); // BUG: race-global
}

int main() {
  float4 *p = filled(64, make_float4(1, 2, 3, 0));
  density<<<1, 64>>>(p);
  finish();
  bool right = download(p, 64)[63].w == 7;
  release(p);
  return verdict(right);
}
