/* Calls LAPACK in any precision, and provides its workspace. The arguments must be valid, since
 * LAPACK complains of others on standard output. */
#ifndef HOSTWARP_LIBS_SOLVER_LAPACK_H
#define HOSTWARP_LIBS_SOLVER_LAPACK_H

#include "libs/common/openblas.h"
#include "libs/solver/scratch.h"

/* Arguments that lapack_call fills in. Each of the first three becomes an array and its length, as
 * the routine asks for. The second is left out for real types, and so is FOR_COMPLEX(address). */
extern const char lapack_marks[5];
#define LAPACK_WORK (lapack_marks + 0)
#define LAPACK_REAL_WORK (lapack_marks + 1)
#define LAPACK_INTEGER_WORK (lapack_marks + 2)
#define LAPACK_INFO (lapack_marks + 3)
#define LAPACK_NOTHING (lapack_marks + 4)
#define FOR_COMPLEX(type, address) \
    (number_is_complex(type) ? (const void *)(address) : LAPACK_NOTHING)

/* Returns LAPACK's info. It abandons the scratch memory's work if the routine cannot be called. */
int lapack_call(struct arena *scratch, struct fortran_routine *routine, enum number_type type,
                const void *const *arguments, size_t count);

/* For a routine that has one name for real types and another for complex ones. */
#define LAPACK_EITHER(scratch, type, real_name, complex_name, ...)                   \
    ({                                                                               \
        static struct fortran_routine routines_[] = {{.pattern = "?" real_name},     \
                                                     {.pattern = "?" complex_name}}; \
        const void *arguments_[] = {__VA_ARGS__};                                    \
        lapack_call(scratch, &routines_[number_is_complex(type)], type, arguments_,  \
                    sizeof arguments_ / sizeof *arguments_);                         \
    })
#define LAPACK(scratch, type, name, ...) LAPACK_EITHER(scratch, type, name, name, __VA_ARGS__)

/* The arguments that stand for a matrix, and for its size. */
#define STORAGE(matrix) (matrix).data, BY_ADDRESS((matrix).step)
#define ROWS(matrix) BY_ADDRESS((matrix).rows)
#define COLUMNS(matrix) BY_ADDRESS((matrix).columns)

/* Whether OpenBLAS can be loaded. If not, a message says so. */
bool lapack_is_present(void);

/* c = alpha op(a) b + beta c, where `operation` is "N" or "C". */
void lapack_multiply(struct arena *scratch, double alpha, const char *operation,
                     const struct matrix *a, const struct matrix *b, double beta,
                     const struct matrix *c);
/* b = op(a)^-1 b. `form` holds the letters for the triangle, the operation and the diagonal. */
void lapack_solve_triangular(struct arena *scratch, const char *form, const struct matrix *a,
                             const struct matrix *b);

#endif
