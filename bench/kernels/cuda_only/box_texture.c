#include "case.h"

enum { WIDTH = 800, HEIGHT = 600 };

void describe(struct bench_case *c)
{
    cover_2d(c, WIDTH, HEIGHT, 16, 16);
    uint32_t *image = add_texture(c, (struct texture){TEXEL_UCHAR4, .size = {WIDTH, HEIGHT, 0}});
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        image[i] = random_bits();
    add_int_output(c, WIDTH * HEIGHT, 0);
    add_int(c, WIDTH);
    add_int(c, HEIGHT);
}

static inline int clamp(int i, int size)
{
    return i < 0 ? 0 : i >= size ? size - 1 : i;
}

void openmp_port(const union value *arg)
{
    const uint8_t(*image)[4] = arg[0].p;
    uint32_t *out = arg[1].p;
    int width = arg[2].i, height = arg[3].i;
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            unsigned r = 0, g = 0, b = 0;
            for (int dy = -1; dy <= 1; dy++) {
                for (int dx = -1; dx <= 1; dx++) {
                    const uint8_t *pixel =
                        image[clamp(y + dy, height) * width + clamp(x + dx, width)];
                    r += pixel[0];
                    g += pixel[1];
                    b += pixel[2];
                }
            }
            out[y * width + x] = r / 9 | g / 9 << 8 | b / 9 << 16;
        }
    }
}
