/* The powers of exp(-2 pi i / order). */
#ifndef HOSTWARP_LIBS_FFT_ROOTS_H
#define HOSTWARP_LIBS_FFT_ROOTS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FFT_VECTOR_SIZE = 32 };

/* Rounded once. `root` gets the real part and the imaginary one. */
void exact_root(int64_t power, int64_t order, double *root);

/* A power is the product of two from tables, each about the square root of the order in length. */
struct roots {
    unsigned shift;
    double _Complex *fine, *coarse;
};

/* False if memory ran out. Release them even then. */
bool roots_make(struct roots *roots, int64_t order);
void roots_release(struct roots *roots);

/* The power is below the order. */
static inline double _Complex roots_get(const struct roots *roots, int64_t power)
{
    return roots->coarse[power >> roots->shift] * roots->fine[power & ((1L << roots->shift) - 1)];
}

#ifdef __cplusplus
}
#endif

#endif
