/* The direction numbers of Sobol' sequences. */
#ifndef HOSTWARP_LIBS_RAND_SOBOL_H
#define HOSTWARP_LIBS_RAND_SOBOL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CURAND_DIMENSIONS = 20000, SOBOL_WIDTH = 64 };
#define SOBOL_CURE "the tables in NVIDIA's libcurand.so.10: name a toolkit that has it in CUDA_PATH"

struct sobol_set {
    bool is_64_bit, is_scrambled;
    const void *vectors, *constants; /* NVIDIA's, or NULL if we compute them */
};

/* Without vectors it has only Boost's dimensions. */
struct sobol_set sobol_choose_set(bool is_64_bit, bool is_scrambled, unsigned dimensions);
/* These give fractions of 64 bits. There is a direction for each bit of the set's width. */
void sobol_get_directions(const struct sobol_set *set, unsigned dimension, uint64_t *directions);
uint64_t sobol_first_point(const struct sobol_set *set, unsigned dimension);

/* ---- Joe and Kuo's numbers, as far as Boost has them ---- */

unsigned sobol_dimension_count(void);
/* For dimensions from 1; dimension 0 has no polynomial. Its bits are the coefficients. */
unsigned sobol_polynomial(unsigned dimension);
/* `index` is below the polynomial's degree. */
unsigned sobol_initial_number(unsigned dimension, unsigned index);

#ifdef __cplusplus
}
#endif

#endif
