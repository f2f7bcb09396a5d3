// Assigning a bit-field only copies the bits around it. Adding to one uses its own old bits.
#include "common.cuh"

struct Node {
  unsigned leaf : 1, depth : 9, parent : 22;
};
struct Edge {
  unsigned long long from : 30, to : 30, kind : 4;
};

__global__ void build(Node *a, Node *b, Node *c, Node *d, Edge *e) {
  int t = threadIdx.x;
  if (fixed) a[t].depth = t;
  else a[t].depth += t; // BUG: uninitialized
  b[t].leaf = 1;
  c[t].parent = t;
  d[t].leaf = 0, d[t].depth = 5;
  e[t].to = t;
}

int main() {
  Node *nodes;
  Edge *edges;
  CHECK(cudaMalloc(&nodes, 4 * 32 * sizeof(Node)));
  CHECK(cudaMalloc(&edges, 32 * sizeof(Edge)));
  build<<<1, 32>>>(nodes, nodes + 32, nodes + 64, nodes + 96, edges);
  finish();
  release(nodes, edges);
  return 0;
}
