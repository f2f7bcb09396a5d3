#include "case.h"

#include <math.h>

enum { WIDTH = 1280, HEIGHT = 960 };

/* The tolerance allows for a card's weights, which have eight bits. */
void describe(struct bench_case *c)
{
    cover_2d(c, WIDTH, HEIGHT, 16, 16);
    struct texture image = {TEXEL_FLOAT, {WIDTH, HEIGHT, 0}, .linear = true, .wraps = true};
    fill_uniform(add_texture(c, image), WIDTH * HEIGHT, 0, 1);
    add_float_output(c, WIDTH * HEIGHT, 1e-2f, 0);
    add_int(c, WIDTH);
    add_int(c, HEIGHT);
    add_float(c, cosf(0.5f));
    add_float(c, sinf(0.5f));
}

/* No coordinate is as much as a whole image outside. */
static inline int wrap(int i, int size)
{
    return i < 0 ? i + size : i >= size ? i - size : i;
}

void openmp_port(const union value *arg)
{
    const float *image = arg[0].p;
    float *out = arg[1].p, cosine = arg[4].f, sine = arg[5].f;
    int width = arg[2].i, height = arg[3].i;
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            float u = (x + 0.5f) / width - 0.5f, v = (y + 0.5f) / height - 0.5f;
            float s = (u * cosine - v * sine + 0.5f) * width - 0.5f;
            float t = (v * cosine + u * sine + 0.5f) * height - 0.5f;
            int i = (int)floorf(s), j = (int)floorf(t);
            float a = s - i, b = t - j;
            int left = wrap(i, width), right = wrap(i + 1, width);
            const float *upper = image + wrap(j, height) * width;
            const float *lower = image + wrap(j + 1, height) * width;
            out[y * width + x] = (1 - b) * ((1 - a) * upper[left] + a * upper[right]) +
                                 b * ((1 - a) * lower[left] + a * lower[right]);
        }
    }
}
