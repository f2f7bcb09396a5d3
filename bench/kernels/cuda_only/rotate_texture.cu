// Rotates an image about its centre, with bilinear filtering and normalized coordinates that wrap.
__global__ void rotate_texture(cudaTextureObject_t image, float *out, int width, int height,
                               float cosine, float sine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float u = (x + 0.5f) / width - 0.5f, v = (y + 0.5f) / height - 0.5f;
    out[y * width + x] =
        tex2D<float>(image, u * cosine - v * sine + 0.5f, v * cosine + u * sine + 0.5f);
}
