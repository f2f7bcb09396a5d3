#include "case.h"

#include <string.h>

enum { N = 1024, DEPTH = 192, ROWS = 4, COLUMNS = 32 };

void describe(struct bench_case *c)
{
    c->grid = (struct extent){N / 128, N / 128, 1};
    c->block = (struct extent){256, 1, 1};
    add_random_floats(c, N * DEPTH, -1, 1);
    add_random_floats(c, DEPTH * N, -1, 1);
    fill_uniform(add_float_output(c, N * N, 1e-4f, 1e-5f), N * N, -1, 1);
    add_int(c, N);
    add_int(c, DEPTH);
    add_float(c, 1.5f);
    add_float(c, 0.5f);
}

/* Packs a panel of B, and multiplies by it in register tiles as wide as suits a CPU's vectors. */
void openmp_port(const union value *arg)
{
    const float *a = arg[0].p, *b = arg[1].p;
    float *c = arg[2].p, alpha = arg[5].f, beta = arg[6].f;
    int n = arg[3].i, depth = arg[4].i;
#pragma omp parallel for
    for (int col = 0; col < n; col += COLUMNS) {
        float panel[depth][COLUMNS];
        for (int k = 0; k < depth; k++)
            memcpy(panel[k], &b[k * n + col], sizeof panel[k]);
        for (int row = 0; row < n; row += ROWS) {
            float sum[ROWS][COLUMNS] = {{0}};
            for (int k = 0; k < depth; k++) {
                for (int i = 0; i < ROWS; i++) {
#pragma omp simd
                    for (int j = 0; j < COLUMNS; j++)
                        sum[i][j] += a[(row + i) * depth + k] * panel[k][j];
                }
            }
            for (int i = 0; i < ROWS; i++) {
                float *out = &c[(row + i) * n + col];
                for (int j = 0; j < COLUMNS; j++)
                    out[j] = alpha * sum[i][j] + beta * out[j];
            }
        }
    }
}
