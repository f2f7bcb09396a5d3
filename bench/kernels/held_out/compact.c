#include "case.h"

#include <string.h>

enum { SECTION = 256, SECTIONS = 10000, N = SECTION * SECTIONS };

void describe(struct bench_case *c)
{
    cover_1d(c, N, SECTION);
    add_random_floats(c, N, 0, 1);
    add_float_output(c, N, 0, 0);
    add_int_output(c, SECTIONS, 0);
    add_float(c, 0.6f);
}

void openmp_port(const union value *arg)
{
    int *counts = arg[2].p;
    float threshold = arg[3].f;
#pragma omp parallel for
    for (int section = 0; section < SECTIONS; section++) {
        const float *in = (const float *)arg[0].p + section * SECTION;
        float *out = (float *)arg[1].p + section * SECTION;
        int count = 0;
        for (int i = 0; i < SECTION; i++) {
            float value = in[i];
            out[count] = value;
            count += value > threshold;
        }
        memset(out + count, 0, (SECTION - count) * sizeof *out);
        counts[section] = count;
    }
}
