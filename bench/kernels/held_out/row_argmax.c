#include "case.h"

enum { ROWS = 10000, COLUMNS = 1000, THREADS = 128 };

void describe(struct bench_case *c)
{
    cover_1d(c, ROWS * THREADS, THREADS);
    add_random_floats(c, ROWS * COLUMNS, -10, 10);
    add_float_output(c, ROWS, 0, 0);
    add_int_output(c, ROWS, 0);
    add_int(c, COLUMNS);
}

void openmp_port(const union value *arg)
{
    float *largest = arg[1].p;
    int *where = arg[2].p, columns = arg[3].i;
#pragma omp parallel for
    for (int r = 0; r < ROWS; r++) {
        const float *row = (const float *)arg[0].p + (size_t)r * columns;
        float best = row[0];
        int best_index = 0;
        for (int column = 1; column < columns; column++) {
            if (row[column] > best) {
                best = row[column];
                best_index = column;
            }
        }
        largest[r] = best;
        where[r] = best_index;
    }
}
