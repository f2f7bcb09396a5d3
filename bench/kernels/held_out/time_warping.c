#include "case.h"

#include <math.h>

enum { WINDOW = 16, LENGTH = 40, SERIES = 8000 };

void describe(struct bench_case *c)
{
    cover_1d(c, SERIES * WINDOW, WINDOW);
    add_random_floats(c, SERIES * LENGTH, -1, 1);
    add_random_floats(c, WINDOW, -1, 1);
    add_float_output(c, SERIES, 0, 1e-5f);
    add_int(c, LENGTH);
}

static inline float min(float a, float b)
{
    return a < b ? a : b;
}

void openmp_port(const union value *arg)
{
    const float *series = arg[0].p, *pattern = arg[1].p;
    float *distance = arg[2].p;
    int length = arg[3].i;
#pragma omp parallel for
    for (int s = 0; s < SERIES; s++) {
        float column[WINDOW];
        for (int i = 0; i < WINDOW; i++)
            column[i] = INFINITY;
        for (int j = 0; j < length; j++) {
            float corner = j == 0 ? 0 : INFINITY, up = INFINITY;
            for (int i = 0; i < WINDOW; i++) {
                float left = column[i];
                up = fabsf(pattern[i] - series[s * length + j]) + min(min(corner, left), up);
                column[i] = up;
                corner = left;
            }
        }
        distance[s] = column[WINDOW - 1];
    }
}
