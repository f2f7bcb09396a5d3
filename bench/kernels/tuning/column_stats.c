#include "case.h"

#include <math.h>

enum { ROWS = 500, COLUMNS = 32000, THREADS = 64 * 128, STRIP = 1000 };

void describe(struct bench_case *c)
{
    cover_1d(c, THREADS, 128);
    add_random_floats(c, ROWS * COLUMNS, -1, 2);
    add_float_output(c, COLUMNS, 1e-5f, 1e-4f);
    add_float_output(c, COLUMNS, 1e-5f, 1e-4f);
    add_int(c, ROWS);
    add_int(c, COLUMNS);
    add_int(c, THREADS);
}

/* Each thread takes a strip of columns, and walks along its rows. */
void openmp_port(const union value *arg)
{
    const float *data = arg[0].p;
    float *mean = arg[1].p, *deviation = arg[2].p;
    int rows = arg[3].i, columns = arg[4].i;
#pragma omp parallel for
    for (int first = 0; first < columns; first += STRIP) {
        int width = columns - first < STRIP ? columns - first : STRIP;
        float sum[STRIP] = {0}, squares[STRIP] = {0};
        for (int row = 0; row < rows; row++) {
            for (int i = 0; i < width; i++) {
                float value = data[row * columns + first + i];
                sum[i] += value;
                squares[i] += value * value;
            }
        }
        for (int i = 0; i < width; i++) {
            float average = sum[i] / rows;
            mean[first + i] = average;
            deviation[first + i] = sqrtf(squares[i] / rows - average * average);
        }
    }
}
