#include "libs/fft/roots.h"

#include <math.h>
#include <stdlib.h>

void exact_root(int64_t power, int64_t order, double *root)
{
    /* Whole quarter turns are taken out first, so that 1, -i, -1 and i are exact. */
    int64_t quarters = 4 * power / order;
    long double angle = M_PI_2l * (long double)(4 * power % order) / (long double)order;
    double cosine = (double)cosl(angle), sine = (double)sinl(angle);
    const double turning[] = {cosine, -sine, -cosine, sine};
    root[0] = turning[quarters % 4];
    root[1] = turning[(quarters + 1) % 4];
}

bool roots_make(struct roots *roots, int64_t order)
{
    roots->shift = (64 - __builtin_clzll(order)) / 2;
    int64_t fine_count = 1L << roots->shift, coarse_count = (order >> roots->shift) + 1;
    if (!(roots->fine = calloc(fine_count + coarse_count, sizeof(*roots->fine))))
        return false;
    roots->coarse = roots->fine + fine_count;
    for (int64_t i = 0; i < fine_count; i++)
        exact_root(i, order, (double *)&roots->fine[i]);
    for (int64_t i = 0; i < coarse_count; i++)
        exact_root(i << roots->shift, order, (double *)&roots->coarse[i]);
    return true;
}

void roots_release(struct roots *roots)
{
    free(roots->fine);
}
