/* A call of the dense interface. A routine is a list of parameters (rows.h), a function that checks
 * them and says how each operand is used, and a function that computes one member of a batch. */
#ifndef HOSTWARP_LIBS_SOLVER_DENSE_H
#define HOSTWARP_LIBS_SOLVER_DENSE_H

#include "libs/common/lib_op.h"
#include "libs/solver/arguments.h"
#include "libs/solver/handle.h"
#include "libs/solver/lapack.h"

#include <sys/param.h>

enum { UPLO_LOWER, UPLO_UPPER };
enum { SIDE_LEFT, SIDE_RIGHT };
enum { OPERATION_N, OPERATION_T, OPERATION_C };
enum { RANGE_ALL = 1001, RANGE_INDICES, RANGE_VALUES };

enum region {
    NOTHING,
    WHOLE,
    TRIANGLE, /* the one that `uplo` names */
    TRIANGLE_WITHOUT_DIAGONAL,
    REFLECTORS, /* what lies below the diagonal in the first k columns */
    SOME,
};

struct usage {
    enum region reads, writes;
    bool is_list;          /* the operand is an array of pointers, one for each member */
    int64_t stride;        /* from one member to the next, in elements */
    int64_t declared_type; /* in the 64-bit interface */
};

/* The order is that of the matrices in struct dense_call. */
enum slot {
    SLOT_a,
    SLOT_b,
    SLOT_x,
    SLOT_u,
    SLOT_v,
    SLOT_w,
    SLOT_tau,
    SLOT_taup,
    SLOT_s,
    SLOT_e,
    SLOT_pivots,
    SLOT_COUNT
};

struct dense_call {
    struct lib_op op;
    const struct solver_entry *entry;
    enum number_type type;
    union {
        struct { /* s and e are real. Pivots have a type of the same size as theirs. */
            struct matrix a, b, x, u, v, w, tau, taup, s, e, pivots;
        };
        struct matrix matrices[SLOT_COUNT];
    };
    struct usage usage[SLOT_COUNT];

    /* The other arguments, under cuSOLVER's names. */
    int64_t m, n, k, nrhs, batch, p, niters, il, iu, incx;
    int64_t uplo, side, trans, diag, jobz, jobvl, jobu, jobvt, econ, itype, range, direct, storev;
    int64_t compute_type, unused;
    double vl, vu;
    union { /* A size query passes the address. */
        int64_t work_size;
        void *work_size_result;
    };
    size_t *host_size_result;
    int *info;
    /* These point at the host's memory, which only a check or a synchronous call may use. */
    const void *params, *vl_address, *vu_address;
    struct jacobi_settings *jacobi;
    const struct refinement_settings *refinement;
    struct refinement_report *report;
    void *count_result;
    double *norm_results;

    /* What the check has found. */
    bool is_empty;       /* there is nothing to compute, and info is 0 */
    bool is_synchronous; /* the work has a result for the host */
    bool is_unsorted;
    int64_t divided_size; /* of the problem whose vectors come from divide and conquer */
    int refusal;          /* the number of a bad argument */

    /* While a member is being computed. */
    int64_t member;
    struct arena *scratch;
};

enum trait {
    /* A bad argument is numbered as if the extras of the 64-bit interface were not there. */
    NUMBERED_AS_TYPED = 1 << 0,
    NUMBERED_POSITIVE = 1 << 1,
    REFUSAL_KEEPS_INFO = 1 << 2,
    EMPTY_KEEPS_INFO = 1 << 3,
    ONE_INFO = 1 << 4, /* for the whole batch */
    BATCHED = 1 << 5,
    JACOBI = 1 << 6,
    GENERALIZED = 1 << 7,
    WORK_IN_BYTES = 1 << 8, /* as a size_t, though the sizes are ints */
};

struct dense_routine {
    /* Returns a status. */
    int (*check)(struct dense_call *call);
    /* Returns the member's info. Its operands have been named. */
    int (*run)(const struct dense_call *call);
    unsigned traits;
    int type_status; /* for a bad data type, if it is not SOLVER_INVALID_VALUE */
};

static inline bool dense_has(const struct dense_call *call, enum trait trait)
{
    return ((const struct dense_routine *)call->entry->routine)->traits & trait;
}

int dense_enter(const struct solver_entry *entry, const struct solver_handle *handle,
                struct solver_arguments *arguments);

/* ---- For checks ---- */

int dense_refuse(struct dense_call *call, size_t offset, const char *reason);
/* Unless the condition holds, the check ends and blames the argument that was read into `field`. */
#define REQUIRE(call, field, condition)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return dense_refuse(call, offsetof(struct dense_call, field), "it needs " #condition); \
    } while (0)
#define REQUIRE_SIZE(call, field) REQUIRE(call, field, (call)->field >= 0)
#define REQUIRE_FLAG(call, field) REQUIRE(call, field, (call)->field == 0 || (call)->field == 1)
#define REQUIRE_STEP(call, slot, rows) REQUIRE(call, slot.step, (call)->slot.step >= MAX(rows, 1))

void dense_set_type(struct dense_call *call, enum number_type type);
/* Gives an operand its shape. A vector, which has no leading dimension, is one column. */
void dense_use(struct dense_call *call, enum slot slot, int64_t rows, int64_t columns,
               enum region reads, enum region writes);
/* For m, n and A. */
int dense_check_rectangle(struct dense_call *call, enum region reads, enum region writes);
/* For uplo, n and a square A. */
int dense_check_triangle(struct dense_call *call, enum region reads, enum region writes);
/* For n, nrhs, the factors in A, and B. */
int dense_check_solve(struct dense_call *call, enum region factors);

/* ---- For the work ---- */

/* The first names the operands of all members. The second moves the matrices to `call->member`. */
bool dense_name_operands(const struct dense_call *call);
void dense_locate_operands(struct dense_call *call);

/* NULL pivots stand for no interchanges. Others are validated, since LAPACK would follow a wild one
 * out of the matrix: the operation then fails, and the result is NULL. Each must be at most
 * `limit`. With `has_pairs`, two negative ones in a row stand for a block. */
int *dense_load_pivots(const struct dense_call *call, int64_t count, int64_t limit, bool has_pairs);
void dense_store_pivots(const struct dense_call *call, const int *pivots);

static inline enum matrix_part dense_triangle(const struct dense_call *call)
{
    return call->uplo == UPLO_LOWER ? LOWER_TRIANGLE : UPPER_TRIANGLE;
}

/* LAPACK's letters for the choices. */
#define UPLO_LETTER(call) (&"LU"[(call)->uplo])
#define SIDE_LETTER(call) (&"LR"[(call)->side])
#define TRANS_LETTER(call) (&"NTC"[(call)->trans])

/* ---- Work that several families share ---- */

/* Factors A = LU in place without interchanges, and returns the first zero pivot's number or 0. */
int lu_without_pivots(struct arena *scratch, const struct matrix *a);
/* Factors A = QR in place, and returns the factors of the reflectors. */
struct matrix qr_factor(struct arena *scratch, const struct matrix *a);
/* Replaces the reflectors by the columns of Q. */
int qr_form(struct arena *scratch, const struct matrix *a, const struct matrix *tau);
/* Multiplies B by Q or its adjoint. The reflectors must be the caller's own. */
int qr_apply(struct arena *scratch, const char *side, bool is_adjoint, const struct matrix *a,
             const struct matrix *tau, const struct matrix *b);
/* For the product of B with k reflectors. */
int qr_check_product(struct dense_call *call);

/* A = U diag(S) VT, which destroys A. U and VT are both NULL, both thin or both square. The result
 * is positive, and the factors are NaN, if A is not finite. */
int svd_decompose(struct arena *scratch, const struct matrix *a, const struct matrix *s,
                  const struct matrix *u, const struct matrix *vt);

enum { JACOBI_LARGEST_BATCHED = 32 };
/* Gives a small decomposition the signs, and if `is_unsorted` the order, that rotations away from
 * the identity would. `square` holds vectors. `partner`, if any, holds those that go with them. */
void jacobi_arrange(const struct dense_call *call, const struct matrix *square,
                    const struct matrix *partner);
int jacobi_check(struct dense_call *call);
/* The info for a matrix that is not finite, and has so many values. */
int jacobi_failure(const struct dense_call *call, int64_t count);

#endif
