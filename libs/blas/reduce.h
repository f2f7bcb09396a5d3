/* The routines that reduce a vector to a number. OpenBLAS's own lose digits on long vectors, and
 * its searches stop at a NaN. */
#ifndef HOSTWARP_LIBS_BLAS_REDUCE_H
#define HOSTWARP_LIBS_BLAS_REDUCE_H

#include "libs/blas/routine.h"

bool blas_run_dot(const struct blas_call *call);
bool blas_run_dotc(const struct blas_call *call);
bool blas_run_asum(const struct blas_call *call);
bool blas_run_nrm2(const struct blas_call *call);
bool blas_run_amax(const struct blas_call *call);
bool blas_run_amin(const struct blas_call *call);

#endif
