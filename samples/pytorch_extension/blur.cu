// Replaces each value with the mean of it and its two neighbours. Beyond the ends, values are 0.
#include <cuda_runtime.h>

__global__ void blur_kernel(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float left = i > 0 ? in[i - 1] : 0;
    float right = i < n ? in[i + 1] : 0; // The planted bug: this should be i + 1 < n.
    out[i] = (left + in[i] + right) / 3;
}

void launch_blur(const float *in, float *out, int n, cudaStream_t stream) {
    blur_kernel<<<(n + 255) / 256, 256, 0, stream>>>(in, out, n);
}
