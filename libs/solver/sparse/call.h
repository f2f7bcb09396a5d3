/* A call of cuSolverSp or cuSolverRf. Each runs on its caller's thread, since most have a result
 * for the host: at once if its operands are the host's, and otherwise when its stream gets there.
 * A function that finds a fault ends the whole call, so its callers check nothing. */
#ifndef HOSTWARP_LIBS_SOLVER_SPARSE_CALL_H
#define HOSTWARP_LIBS_SOLVER_SPARSE_CALL_H

#include "libs/common/lib_op.h"
#include "libs/solver/arguments.h"
#include "libs/solver/handle.h"
#include "libs/solver/sparse/cxsparse.h"

/* A program's matrix in compressed rows. */
struct csr {
    int64_t rows, columns, count;
    const void *descriptor; /* cuSPARSE's */
    int base;
    void *values;
    int *starts, *ends, *indices; /* `ends` is optional */
};

struct sparse_call {
    struct lib_op op;
    void (*work)(struct sparse_call *call);
    enum number_type type; /* NO_TYPE for a call that takes only a pattern */
    int *status;
    struct arena *scratch;

    struct csr a, lower, upper;
    void *object, *b, *x, *value_result;
    int *p, *q, *result, *second_result;
    const int64_t *options;
    size_t *internal_size, *work_size;
    int64_t reorder, batch, most_steps, step;
    double tolerance;
    double complex shift;
};

struct sparse_routine {
    void (*work)(struct sparse_call *call);
};

int sparse_enter(const struct solver_entry *entry, const struct solver_handle *handle,
                 struct solver_arguments *arguments);
/* Returns the status. */
int sparse_run(struct sparse_call *call, cudaStream_t stream);

/* ---- For the work ---- */

_Noreturn void sparse_fail(struct sparse_call *call, int status, const char *reason);
#define DEMAND(call, condition) \
    ((condition) ? (void)0 : sparse_fail(call, SOLVER_INVALID_VALUE, "it needs " #condition))
/* For operands whose contents are wrong, which a card does not notice. It always says why. */
_Noreturn void sparse_reject(struct sparse_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void sparse_use(struct sparse_call *call, const char *what, const void *address, int64_t count,
                size_t element_size, enum access access);
const struct cxsparse *sparse_library(struct sparse_call *call);

/* These name, validate and copy an operand. The values of a mere pattern are 1. */
struct entries sparse_read(struct sparse_call *call, const struct csr *matrix);
const int *sparse_read_order(struct sparse_call *call, const char *what, const int *order,
                             int count);
/* The copy is in double precision. */
struct matrix sparse_read_vector(struct sparse_call *call, const char *what, const void *vector,
                                 int64_t count);
void sparse_write_vector(struct sparse_call *call, void *vector, const struct matrix *values);
/* The matrix must have room for the entries, which are left transposed. */
void sparse_write(struct sparse_call *call, const struct csr *matrix, struct entries *list);

/* All is computed in double precision. */
static inline enum number_type sparse_working_type(const struct sparse_call *call)
{
    return call->type == C_32F || call->type == C_64F ? C_64F : R_64F;
}

#endif
