/* The exports of libcurand.so that we lack. */
#include "libs/rand/generator.h"

#define MISSING(name) STAND_IN_MISSING(name, RAND_NOT_SUPPORTED)

MISSING(curandCreatePoissonDistribution)
MISSING(curandDestroyDistribution)
MISSING(curandGeneratePoissonMethod)
