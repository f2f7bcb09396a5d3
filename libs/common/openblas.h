/* OpenBLAS, through its Fortran interface. There every argument is a pointer, so one call serves
 * all four precisions. */
#ifndef HOSTWARP_LIBS_COMMON_OPENBLAS_H
#define HOSTWARP_LIBS_COMMON_OPENBLAS_H

#include "libs/common/number.h"

/* In the pattern of a name, `?` is the precision's letter. For complex types only, `#` is the
 * letter of the real type. So "?#rot" is srot or zdrot. */
struct fortran_routine {
    const char *pattern;
    void *_Atomic found[C_64F + 1];
};

/* Makes `exit` wait for the call in flight and start no other. Exit handlers that are registered
 * later, such as the destructor of a handle's owner, can still compute. */
void openblas_watch_exit(void);

/* Loads OpenBLAS if need be. NULL, with a message, if it or the function is not there. */
void *openblas_find(struct fortran_routine *fortran, enum number_type type);

/* More than any routine takes. The spare ones are where LAPACK expects its strings' lengths, which
 * it does not read. */
enum { FORTRAN_ARGUMENT_COUNT = 24 };
struct fortran_arguments {
    const void *items[FORTRAN_ARGUMENT_COUNT];
};

/* For a running operation, which fails instead if the process is exiting. */
void openblas_call(void *function, const struct fortran_arguments *arguments);
#define FORTRAN(function, ...) openblas_call(function, &(struct fortran_arguments){{__VA_ARGS__}})
#define BY_ADDRESS(integer) (&(int){(int)(integer)})

/* Runs the members of a batch, each of whose operands have about `elements` in all, until one
 * fails. Small ones are shared among the workers, and OpenBLAS keeps to one thread meanwhile. So
 * `run` is as a piece of lib_op_share. */
bool openblas_run_batch(int64_t count, size_t elements,
                        bool (*run)(const void *data, int64_t member), const void *data);

/* The same for members that are too small to gain from OpenBLAS's threads, however few they are.
 * Some of the routines under LAPACK would wake those threads for each column. */
bool openblas_run_small_batch(int64_t count, size_t elements,
                              bool (*run)(const void *data, int64_t member), const void *data);

#endif
