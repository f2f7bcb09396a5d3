/* Some of cuRAND's tables cannot be computed, and we ship nothing of NVIDIA's. Whoever builds or
 * runs a program with cuRAND has them, and we read them there. */
#ifndef HOSTWARP_LIBS_RAND_TOOLKIT_H
#define HOSTWARP_LIBS_RAND_TOOLKIT_H

#include <stdbool.h>

/* Offers `take` that file of each toolkit until it returns true: of the one that CUDA_PATH or
 * CUDA_HOME names, or else of those on PATH and in /usr/local/cuda. */
bool toolkit_search(const char *file, bool (*take)(const char *path));

/* A function of NVIDIA's own cuRAND, which must need no GPU. NULL if that library is not found. */
void *toolkit_curand_function(const char *name);

#endif
