#include "case.h"

#include <string.h>

enum { LENGTH = 256, ARRAYS = 1024, N = LENGTH * ARRAYS };

void describe(struct bench_case *c)
{
    cover_1d(c, N / 2, LENGTH / 2);
    int *keys = add_input(c, N * sizeof *keys), *values = add_input(c, N * sizeof *values);
    for (int i = 0; i < N; i++) {
        keys[i] = random_bits() >> 1;
        values[i] = i;
    }
    add_int_output(c, N, 0);
    add_int_output(c, N, 0);
}

/* Orders each of the first `gap` pairs with the one that is `gap` places later. */
static inline void order(int *restrict keys, int *restrict values, int gap)
{
#pragma omp simd
    for (int i = 0; i < gap; i++) {
        int swap = -(keys[i] > keys[i + gap]);
        int key_change = (keys[i] ^ keys[i + gap]) & swap;
        int value_change = (values[i] ^ values[i + gap]) & swap;
        keys[i] ^= key_change;
        keys[i + gap] ^= key_change;
        values[i] ^= value_change;
        values[i + gap] ^= value_change;
    }
}

/* The same network without branches on the keys, which is several times faster than qsort. */
void openmp_port(const union value *arg)
{
#pragma omp parallel for
    for (int base = 0; base < N; base += LENGTH) {
        int *keys = (int *)arg[2].p + base, *values = (int *)arg[3].p + base;
        memcpy(keys, (const int *)arg[0].p + base, LENGTH * sizeof *keys);
        memcpy(values, (const int *)arg[1].p + base, LENGTH * sizeof *values);
        for (int span = 1; span < LENGTH; span *= 2) {
            for (int start = 0; start < LENGTH; start += 2 * span) {
                order(keys + start, values + start, span);
                for (int gap = span / 2; gap > 0; gap /= 2)
                    for (int low = start + gap; low + gap < start + 2 * span; low += 2 * gap)
                        order(keys + low, values + low, gap);
            }
        }
    }
}
