#include "case.h"

enum { ELEMENTS = 512, BLOCKS = 8192, N = ELEMENTS * BLOCKS };

void describe(struct bench_case *c)
{
    cover_1d(c, N / 2, ELEMENTS / 2);
    int *in = add_input(c, N * sizeof *in);
    for (int i = 0; i < N; i++)
        in[i] = random_bits() % 1000;
    add_int_output(c, N, 0);
    add_int_output(c, BLOCKS, 0);
}

void openmp_port(const union value *arg)
{
    const int *in = arg[0].p;
    int *out = arg[1].p, *totals = arg[2].p;
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++) {
        int sum = 0;
        for (int i = block * ELEMENTS; i < (block + 1) * ELEMENTS; i++) {
            out[i] = sum;
            sum += in[i];
        }
        totals[block] = sum;
    }
}
