// A kernel's child reads one element past the end of an allocation.
__global__ void child(const int *values, int *out) { *out = values[3]; }

__global__ void parent(const int *values, int *out) { child<<<1, 1>>>(values, out); }

int main() {
  int *values, *out;
  cudaMalloc(&values, 3 * sizeof(int));
  cudaMalloc(&out, sizeof(int));
  cudaMemset(values, 0, 3 * sizeof(int));
  parent<<<1, 1>>>(values, out);
  cudaDeviceSynchronize();
  cudaFree(values);
  cudaFree(out);
}
