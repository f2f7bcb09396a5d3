/* cuSolverRf, which factors new values with the pivots and the pattern of an earlier LU. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_REFACTOR_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_REFACTOR_H

#include "libs/solver/sparse/call.h"

enum { FORMAT_CSR, FORMAT_CSC };
/* Which factor has the unit diagonal, and whether the program's arrays hold it. */
enum { UNIT_IN_U = 1, UNIT_IS_ASSUMED = 2 };

struct refactoring {
    unsigned format, unit_diagonal, factor_algorithm, solve_algorithm, is_fast;
    double zero, boost; /* a pivot that is at most the first is replaced by the second */
    bool was_boosted, is_analyzed;

    /* L without its unit diagonal, and U, in sorted rows. All arrays are from malloc. */
    int n;
    int *starts, *columns, *diagonals;
    double *factors;
    double *values; /* those of P A Q^T, in the same places */
    /* The device's copy of the factors, once the program has asked for it. */
    struct csr mirror;
};

/* The work of the calls, whose `object` is the above. */
void refactor_set_up(struct sparse_call *call);
void refactor_reset_values(struct sparse_call *call);
void refactor_compute(struct sparse_call *call);
void refactor_solve(struct sparse_call *call);
/* These fill in one struct csr at `value_result`, or two, with arrays from malloc. */
void refactor_extract_bundled(struct sparse_call *call);
void refactor_extract_split(struct sparse_call *call);

void refactor_release(struct refactoring *state);

#endif
