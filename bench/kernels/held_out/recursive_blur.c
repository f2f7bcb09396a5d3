#include "case.h"

#include <string.h>

enum { WIDTH = 7680, HEIGHT = 1080, THREADS = 40 * 64, STRIP = 240 };

void describe(struct bench_case *c)
{
    cover_1d(c, THREADS, 64);
    add_random_floats(c, WIDTH * HEIGHT, 0, 1);
    add_float_output(c, WIDTH * HEIGHT, 1e-5f, 0);
    add_int(c, WIDTH);
    add_int(c, HEIGHT);
    add_float(c, 0.8f);
    add_int(c, THREADS);
}

static inline void filter_row(float *restrict previous, const float *in, float *out, float a)
{
#pragma omp simd
    for (int i = 0; i < STRIP; i++)
        out[i] = previous[i] = in[i] + a * (previous[i] - in[i]);
}

/* Each thread takes a strip of columns, and walks along its rows. */
void openmp_port(const union value *arg)
{
    const float *in = arg[0].p;
    float *out = arg[1].p, a = arg[4].f;
    int width = arg[2].i, height = arg[3].i;
#pragma omp parallel for
    for (int x = 0; x < width; x += STRIP) {
        float previous[STRIP];
        memcpy(previous, in + x, sizeof previous);
        for (int y = 0; y < height; y++)
            filter_row(previous, in + y * width + x, out + y * width + x, a);
        for (int y = height - 1; y >= 0; y--)
            filter_row(previous, out + y * width + x, out + y * width + x, a);
    }
}
