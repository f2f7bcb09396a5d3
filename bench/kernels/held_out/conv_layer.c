#include "case.h"

enum { CHANNELS = 32, FILTERS = 64, HEIGHT = 96, WIDTH = 96, GROUP = 4, STRIP = 32 };

void describe(struct bench_case *c)
{
    cover_3d(c, (struct extent){WIDTH, HEIGHT / 4, FILTERS / 8}, (struct extent){32, 4, 1});
    add_random_floats(c, CHANNELS * (HEIGHT + 2) * (WIDTH + 2), -1, 1);
    add_random_floats(c, FILTERS * CHANNELS * 9, -1, 1);
    add_float_output(c, FILTERS * HEIGHT * WIDTH, 1e-4f, 1e-5f);
    add_int(c, CHANNELS);
    add_int(c, HEIGHT);
    add_int(c, WIDTH);
}

/* Tiled in registers too: a few filters by a strip of one row. */
void openmp_port(const union value *arg)
{
    const float *in = arg[0].p, *weights = arg[1].p;
    float *out = arg[2].p;
    int channels = arg[3].i, height = arg[4].i, width = arg[5].i;
#pragma omp parallel for collapse(3)
    for (int filter = 0; filter < FILTERS; filter += GROUP) {
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x += STRIP) {
                float sum[GROUP][STRIP] = {{0}};
                for (int k = 0; k < channels * 9; k++) {
                    int c = k / 9, dy = k % 9 / 3, dx = k % 3;
                    const float *row = &in[(c * (height + 2) + y + dy) * (width + 2) + x + dx];
                    for (int f = 0; f < GROUP; f++) {
#pragma omp simd
                        for (int i = 0; i < STRIP; i++)
                            sum[f][i] += weights[(filter + f) * channels * 9 + k] * row[i];
                    }
                }
                for (int f = 0; f < GROUP; f++) {
                    float *to = &out[((filter + f) * height + y) * width + x];
                    for (int i = 0; i < STRIP; i++)
                        to[i] = sum[f][i] > 0 ? sum[f][i] : 0;
                }
            }
        }
    }
}
