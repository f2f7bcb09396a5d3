/* KISS FFT, which takes vectors for its numbers and so transforms several lines at once.
 *
 * kiss.cpp and group.c are compiled for each set of instructions and for each precision, REAL, of
 * which a vector holds LANES. VARIANT keeps their names apart. */
#ifndef HOSTWARP_LIBS_FFT_KISS_H
#define HOSTWARP_LIBS_FFT_KISS_H

#include "libs/fft/roots.h"

#include <stddef.h>

#define JOINED(name, variant) name##_##variant
#define IN_VARIANT(name, variant) JOINED(name, variant)
#define kiss_create IN_VARIANT(kiss_create, VARIANT)
#define kiss_copy IN_VARIANT(kiss_copy, VARIANT)
#define kiss_destroy IN_VARIANT(kiss_destroy, VARIANT)
#define kiss_transform IN_VARIANT(kiss_transform, VARIANT)

#ifdef __cplusplus
extern "C" {
#endif

/* A number from each line. */
typedef REAL lanes __attribute__((vector_size(FFT_VECTOR_SIZE)));

struct element {
    lanes real, imaginary;
};

/* These two are NULL if memory ran out. Threads may share a plan only if its length is above 1 and
 * has no prime factor above 5. */
void *kiss_create(size_t length);
void *kiss_copy(const void *kiss);
void kiss_destroy(void *kiss);
/* The forward transform, between arrays that do not overlap. */
void kiss_transform(const void *kiss, const struct element *in, struct element *out);

#ifdef __cplusplus
}
#endif

#endif
