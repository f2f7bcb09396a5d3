#include "case.h"

#include <string.h>

enum { SIZE = 512, ARRAYS = 384 };

void describe(struct bench_case *c)
{
    cover_1d(c, ARRAYS * SIZE, SIZE);
    int *in = add_input(c, ARRAYS * SIZE * sizeof *in);
    for (int i = 0; i < ARRAYS * SIZE; i++)
        in[i] = random_bits() >> 1;
    add_int_output(c, ARRAYS * SIZE, 0);
}

static inline void order(int *restrict low, int *restrict high, int count)
{
    for (int i = 0; i < count; i++) {
        int a = low[i], b = high[i];
        low[i] = a < b ? a : b;
        high[i] = a < b ? b : a;
    }
}

/* The same network without branches on the keys, which is several times faster than qsort. */
void openmp_port(const union value *arg)
{
    const int *in = arg[0].p;
#pragma omp parallel for
    for (int array = 0; array < ARRAYS; array++) {
        int *keys = (int *)arg[1].p + array * SIZE;
        memcpy(keys, in + array * SIZE, SIZE * sizeof *keys);
        for (int k = 2; k <= SIZE; k *= 2) {
            for (int j = k / 2; j > 0; j /= 2) {
                for (int start = 0; start < SIZE; start += 2 * j) {
                    if (start & k)
                        order(keys + start + j, keys + start, j);
                    else
                        order(keys + start, keys + start + j, j);
                }
            }
        }
    }
}
