// A 3x3 box filter over an RGBA image, point-sampled, with coordinates that clamp at the edges.
__global__ void box_texture(cudaTextureObject_t image, uchar4 *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    int r = 0, g = 0, b = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            uchar4 pixel = tex2D<uchar4>(image, x + dx + 0.5f, y + dy + 0.5f);
            r += pixel.x;
            g += pixel.y;
            b += pixel.z;
        }
    }
    out[y * width + x] = make_uchar4(r / 9, g / 9, b / 9, 0);
}
