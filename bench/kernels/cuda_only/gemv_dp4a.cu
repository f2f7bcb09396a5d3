// nvcc: -arch=sm_80

// y = W * x in 8-bit integers, with one scale for every 32 weights. A warp computes one row.
__global__ void gemv_dp4a(const int *weights, const float *scales, const int *x, float *y,
                          int columns) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    int words = columns / 4;

    float sum = 0.0f;
    for (int i = 2 * threadIdx.x; i < words; i += 2 * warpSize) {
        int dot = __dp4a(weights[row * words + i], x[i], 0);
        dot = __dp4a(weights[row * words + i + 1], x[i + 1], dot);
        sum += scales[(row * words + i) / 8] * dot;
    }
    for (int mask = warpSize / 2; mask > 0; mask >>= 1)
        sum += __shfl_xor_sync(0xffffffff, sum, mask);
    if (threadIdx.x == 0)
        y[row] = sum;
}
