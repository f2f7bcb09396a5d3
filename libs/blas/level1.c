/* Vector routines. */
#include "libs/blas/reduce.h"
#include "libs/blas/rows.h"

/* OpenBLAS stores zeros for a factor of 0 or NaN, and skips a complex factor's part that is 0. */
static bool run_scal(const struct blas_call *call)
{
    double complex alpha = blas_scalar(call, SCALAR_ALPHA);
    if (!number_is_complex(call->type) && alpha != 0 && !number_is_nan(alpha))
        return blas_run_fortran(call);
    matrix_scale(&call->operands[X].matrix, WHOLE_MATRIX, alpha);
    return true;
}

/* With a weight d1 of 0, OpenBLAS leaves out x1 / y1, which the reference BLAS and a GPU store. */
static bool run_rotmg(const struct blas_call *call)
{
    enum { D1, D2, X1, Y1, PARAMETERS, FLAG = 0, H22 = 4 };
    void *const *at = call->pointers;
    bool is_weightless = number_load(call->type, at[D1], 0) == 0;
    double ratio = creal(number_load(call->type, at[X1], 0) / number_load(call->type, at[Y1], 0));
    blas_run_fortran(call);
    if (is_weightless && number_load(call->type, at[PARAMETERS], FLAG) == 1)
        number_store(call->type, at[PARAMETERS], H22, ratio);
    return true;
}

/* clang-format off */
#define READ_X   VECTOR(X, READS, N)
#define READ_Y   VECTOR(Y, READS, N)
#define UPDATE_X VECTOR(X, UPDATES, N)
#define UPDATE_Y VECTOR(Y, UPDATES, N)
#define EX(slot, access) DENSE(slot, access, N), TYPE(slot), STEP(slot)
/* The first of rotm's parameters says which of the others count. */
#define ROTM_PARAMETERS \
    ARGUMENT(SCALAR, SCALAR_ALPHA, .access = IN_PART, .is_real = true, .length = LONGEST_SCALAR)
#define NUMBER(slot, access_)      ARGUMENT(RESULT, slot, .access = (access_), .length = 1)
#define REAL_NUMBER(slot, access_) ARGUMENT(RESULT, slot, .access = (access_), .is_real = true, .length = 1)
#define NORM (LEVEL_1 | FORWARDS | REAL_RESULT)
#define SEARCH (LEVEL_1 | FORWARDS)

ROUTINE(axpy, "?axpy", LEVEL_1, N, ALPHA, READ_X, UPDATE_Y)
ROUTINE(copy, "?copy", LEVEL_1, N, READ_X, VECTOR(Y, WRITES, N))
ROUTINE(swap, "?swap", LEVEL_1, N, UPDATE_X, UPDATE_Y)
ROUTINE(rot, "?rot", LEVEL_1, N, UPDATE_X, UPDATE_Y, REAL_ALPHA, BETA)
ROUTINE(real_rot, "?#rot", LEVEL_1, N, UPDATE_X, UPDATE_Y, REAL_ALPHA, REAL_BETA)
ROUTINE(rotm, "?rotm", LEVEL_1, N, UPDATE_X, UPDATE_Y, ROTM_PARAMETERS)
ROUTINE(rotg, "?rotg", LEVEL_1,
        NUMBER(0, UPDATES), NUMBER(1, UPDATES), REAL_NUMBER(2, WRITES), NUMBER(3, WRITES))
OWN_ROUTINE(rotmg, "?rotmg", run_rotmg, LEVEL_1,
            NUMBER(0, UPDATES), NUMBER(1, UPDATES), NUMBER(2, UPDATES), NUMBER(3, READS),
            ARGUMENT(RESULT, 4, .access = WRITES_IN_PART, .length = LONGEST_SCALAR))
OWN_ROUTINE(scal, "?scal", run_scal, LEVEL_1 | FORWARDS, N, ALPHA, UPDATE_X)
OWN_ROUTINE(real_scal, "?#scal", run_scal, LEVEL_1 | FORWARDS, N, REAL_ALPHA, UPDATE_X)
OWN_ROUTINE(dot, NULL, blas_run_dot, LEVEL_1, N, READ_X, READ_Y, RESULT)
OWN_ROUTINE(dotc, NULL, blas_run_dotc, LEVEL_1, N, READ_X, READ_Y, RESULT)
OWN_ROUTINE(nrm2, NULL, blas_run_nrm2, NORM, N, READ_X, RESULT)
OWN_ROUTINE(asum, NULL, blas_run_asum, NORM, N, READ_X, RESULT)
OWN_ROUTINE(amax, NULL, blas_run_amax, SEARCH, N, READ_X, INDEX_RESULT)
OWN_ROUTINE(amin, NULL, blas_run_amin, SEARCH, N, READ_X, INDEX_RESULT)

ALL_FOUR(V2, axpy) ALL_FOUR(V2, copy) ALL_FOUR(V2, swap) ALL_FOUR(V2, scal) ALL_FOUR(V2, rot)
REALS(V2, rotm) REALS(V2, dot) COMPLEXES(V2, dotc) REALS(V2, nrm2) REALS(V2, asum)

#define ONE_V2(name, ...) ONE(name##_v2, __VA_ARGS__) LEGACY(name, __VA_ARGS__)
ALL_FOUR(ONE_V2, rotg) REALS(ONE_V2, rotmg)

#define COMPLEX_PAIR(single, twice, id) TYPED(V2, single, id, C_32F) TYPED(V2, twice, id, C_64F)
COMPLEX_PAIR(Cdotu, Zdotu, dot)
COMPLEX_PAIR(Csrot, Zdrot, real_rot)
COMPLEX_PAIR(Csscal, Zdscal, real_scal)
COMPLEX_PAIR(Scnrm2, Dznrm2, nrm2)
COMPLEX_PAIR(Scasum, Dzasum, asum)

#define FINDS(...) ONLY_V2(__VA_ARGS__) LEGACY_ENTRY(int, index, __VA_ARGS__)
#define SEARCHES(id)                                                 \
    TYPED(FINDS, Is##id, id, R_32F) TYPED(FINDS, Id##id, id, R_64F)  \
    TYPED(FINDS, Ic##id, id, C_32F) TYPED(FINDS, Iz##id, id, C_64F)
SEARCHES(amax) SEARCHES(amin)

#define EX_ROUTINE(name, pattern, run, ...) \
    OWN_ROUTINE(name, pattern, run, __VA_ARGS__) UNTYPED(name, name)
#define TYPED_RESULT RESULT, RESULT_TYPE, EXECUTION_TYPE
EX_ROUTINE(AxpyEx, "?axpy", blas_run_fortran, LEVEL_1,
           N, ALPHA, SCALAR_TYPE, EX(X, READS), EX(Y, UPDATES), EXECUTION_TYPE)
EX_ROUTINE(CopyEx, "?copy", blas_run_fortran, LEVEL_1, N, EX(X, READS), EX(Y, WRITES))
EX_ROUTINE(SwapEx, "?swap", blas_run_fortran, LEVEL_1, N, EX(X, UPDATES), EX(Y, UPDATES))
EX_ROUTINE(RotEx, "?rot", blas_run_fortran, LEVEL_1,
           N, EX(X, UPDATES), EX(Y, UPDATES), REAL_ALPHA, BETA, SCALAR_TYPE, EXECUTION_TYPE)
EX_ROUTINE(RotmEx, "?rotm", blas_run_fortran, LEVEL_1,
           N, EX(X, UPDATES), EX(Y, UPDATES), ROTM_PARAMETERS, SCALAR_TYPE, EXECUTION_TYPE)
EX_ROUTINE(ScalEx, "?scal", run_scal, LEVEL_1 | FORWARDS,
           N, ALPHA, SCALAR_TYPE, EX(X, UPDATES), EXECUTION_TYPE)
EX_ROUTINE(DotEx, NULL, blas_run_dot, LEVEL_1, N, EX(X, READS), EX(Y, READS), TYPED_RESULT)
EX_ROUTINE(DotcEx, NULL, blas_run_dotc, LEVEL_1, N, EX(X, READS), EX(Y, READS), TYPED_RESULT)
EX_ROUTINE(Nrm2Ex, NULL, blas_run_nrm2, NORM, N, EX(X, READS), TYPED_RESULT)
EX_ROUTINE(AsumEx, NULL, blas_run_asum, NORM | WIDER_RESULT, N, EX(X, READS), TYPED_RESULT)
EX_ROUTINE(IamaxEx, NULL, blas_run_amax, SEARCH, N, EX(X, READS), INDEX_RESULT)
EX_ROUTINE(IaminEx, NULL, blas_run_amin, SEARCH, N, EX(X, READS), INDEX_RESULT)
    /* clang-format on */
