#include "case.h"

enum { VERTICES = 14, COLOURS = 3, GRAPHS = 2048 };

void describe(struct bench_case *c)
{
    cover_1d(c, GRAPHS, 64);
    int *neighbours = add_input(c, GRAPHS * VERTICES * sizeof *neighbours);
    for (int i = 0; i < GRAPHS * VERTICES; i++)
        neighbours[i] = random_bits() & ((1 << i % VERTICES) - 1);
    add_int_output(c, GRAPHS, 0);
    add_int(c, GRAPHS);
}

static int count_colourings(const int *neighbours)
{
    unsigned char colour[VERTICES] = {0};
    int found = 0;
    for (int v = 0; v >= 0;) {
        if (++colour[v] > COLOURS) {
            colour[v--] = 0;
            continue;
        }
        int u = 0;
        while (u < v && !((neighbours[v] >> u & 1) && colour[u] == colour[v]))
            u++;
        if (u < v)
            continue;
        if (v + 1 < VERTICES)
            v++;
        else
            found++;
    }
    return found;
}

void openmp_port(const union value *arg)
{
    const int *neighbours = arg[0].p;
    int *colourings = arg[1].p, graphs = arg[2].i;
#pragma omp parallel for schedule(dynamic, 16)
    for (int graph = 0; graph < graphs; graph++)
        colourings[graph] = count_colourings(neighbours + graph * VERTICES);
}
