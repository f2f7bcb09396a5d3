#include "case.h"

enum { TILE = 16, TILES = 12000, PENALTY = 4 };

static void add_random_ints(struct bench_case *c, int count, int low, int high)
{
    int *data = add_input(c, count * sizeof *data);
    for (int i = 0; i < count; i++)
        data[i] = low + (int)(random_bits() % (high - low + 1));
}

void describe(struct bench_case *c)
{
    cover_1d(c, TILES * TILE, TILE);
    add_random_ints(c, TILES * TILE * TILE, -4, 8);
    add_random_ints(c, TILES * (TILE + 1), 200, 230);
    add_random_ints(c, TILES * TILE, 200, 230);
    add_int_output(c, TILES * TILE * TILE, 0);
    add_int(c, PENALTY);
}

static inline int max(int a, int b)
{
    return a > b ? a : b;
}

void openmp_port(const union value *arg)
{
    const int *similarity = arg[0].p, *top = arg[1].p, *left = arg[2].p;
    int *scores = arg[3].p, penalty = arg[4].i;
#pragma omp parallel for
    for (int tile = 0; tile < TILES; tile++) {
        const int *above = top + tile * (TILE + 1) + 1;
        int corner = above[-1];
        for (int row = tile * TILE; row < (tile + 1) * TILE; row++) {
            int west = left[row], northwest = corner;
            for (int x = 0; x < TILE; x++) {
                int north = above[x];
                west = max(max(northwest + similarity[row * TILE + x], north - penalty),
                           west - penalty);
                scores[row * TILE + x] = west;
                northwest = north;
            }
            corner = left[row];
            above = scores + row * TILE;
        }
    }
}
