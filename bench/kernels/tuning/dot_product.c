#include "case.h"

enum { N = 10000000, BLOCKS = 2048, THREADS = 256 };

void describe(struct bench_case *c)
{
    cover_1d(c, BLOCKS * THREADS, THREADS);
    add_random_floats(c, N, 0, 1);
    add_random_floats(c, N, 0, 1);
    add_float_output(c, BLOCKS, 0, 1e-4f);
    add_int(c, N);
}

/* Reads both vectors in order, and adds each stretch to the sum that the kernel counts it in. */
void openmp_port(const union value *arg)
{
    const float *a = arg[0].p, *b = arg[1].p;
    float *partial = arg[2].p;
    int n = arg[3].i;
    for (int block = 0; block < BLOCKS; block++)
        partial[block] = 0;
#pragma omp parallel for reduction(+ : partial[ : BLOCKS])
    for (int start = 0; start < n; start += THREADS) {
        int end = start + THREADS < n ? start + THREADS : n;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = start; i < end; i++)
            sum += a[i] * b[i];
        partial[start / THREADS % BLOCKS] += sum;
    }
}
