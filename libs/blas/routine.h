/* A cuBLAS routine is a row that lists its arguments. From that list they are read (arguments.c),
 * checked (check.c), converted and handed to OpenBLAS, which mostly takes them in the same order
 * (call.c). One row serves every precision, and both 32-bit and 64-bit sizes. */
#ifndef HOSTWARP_LIBS_BLAS_ROUTINE_H
#define HOSTWARP_LIBS_BLAS_ROUTINE_H

#include "libs/blas/handle.h"
#include "libs/blas/status.h"
#include "libs/common/lib_op.h"
#include "libs/common/openblas.h"

#include <stdarg.h>

/* ---- One call ---- */

enum choice {
    CHOICE_NONE,
    CHOICE_TRANSA,
    CHOICE_TRANSB,
    CHOICE_UPLO,
    CHOICE_DIAG,
    CHOICE_SIDE,
    CHOICE_COUNT
};
enum { OP_N, OP_T, OP_C, OP_CONJUGATE };
enum { FILL_LOWER, FILL_UPPER };
enum { SIDE_LEFT, SIDE_RIGHT };
/* Fortran's letter for each value. */
extern const char *const blas_choice_letters[CHOICE_COUNT];

enum size {
    SIZE_ONE,
    SIZE_M,
    SIZE_N,
    SIZE_K,
    SIZE_KL,
    SIZE_KU,
    SIZE_BATCH,
    /* These follow from the ones above. */
    SIZE_BAND,   /* kl + ku + 1 */
    SIZE_K_BAND, /* k + 1 */
    SIZE_PACKED, /* n (n + 1) / 2 */
    SIZE_SIDED,  /* m on the left side, n on the right */
    SIZE_LEAST,  /* of m and n */
    SIZE_COUNT
};

enum operand_slot { A, B, C, X, Y, OPERAND_COUNT };
enum scalar_slot { SCALAR_ALPHA, SCALAR_BETA, SCALAR_COUNT };
enum pointer_slot {
    POINTER_RESULT,
    POINTER_PIVOTS,
    POINTER_INFO,
    POINTER_VERDICT,
    POINTER_COUNT = 5
};

struct operand {
    struct matrix matrix; /* a vector is one row; in a list, `data` is the array of pointers */
    bool backwards;       /* a vector with a negative increment */
    int64_t stride;       /* from one member of a batch to the next */
};

enum { LONGEST_SCALAR = 5 }; /* the parameters of rotm */
struct scalar {
    const void *source; /* NULL once `values` holds it, in the working type */
    enum number_type type;
    union number values[(LONGEST_SCALAR + 1) / 2];
};

enum interface {
    SIZES_32,
    SIZES_64,
    XT, /* 64-bit sizes, operands anywhere, and it returns when the work is done */
};

struct blas_call {
    struct lib_op op;
    const struct routine *routine;
    enum interface interface;
    bool scalars_on_device;
    enum number_type type; /* the working type, once checked */
    enum number_type result_type, execution_type;
    int algorithm;
    void *function; /* the routine's in OpenBLAS */
    int choices[CHOICE_COUNT];
    int64_t sizes[SIZE_COUNT];
    struct operand operands[OPERAND_COUNT];
    struct scalar scalars[SCALAR_COUNT];
    void *pointers[POINTER_COUNT];
    int64_t member; /* of the batch, while it runs */
};

/* ---- A routine ---- */

enum argument_kind {
    ARGUMENT_END,
    ARGUMENT_CHOICE,
    ARGUMENT_SIZE,
    ARGUMENT_SCALAR, /* lies where the pointer mode says */
    ARGUMENT_SCALAR_TYPE,
    ARGUMENT_OPERAND,
    ARGUMENT_OPERAND_TYPE,
    ARGUMENT_STEP, /* a leading dimension or an increment */
    ARGUMENT_STRIDE,
    ARGUMENT_RESULT, /* lies where the pointer mode says, and is written */
    ARGUMENT_RESULT_TYPE,
    ARGUMENT_POINTER, /* the routine's own business */
    ARGUMENT_EXECUTION_TYPE,
    ARGUMENT_COMPUTE_TYPE,
    ARGUMENT_ALGORITHM,
};

struct argument {
    uint8_t kind, slot;
    /* An operand's shape. If the choice is not OP_N, rows and columns change places. A vector's
     * length is what would be its rows. */
    uint8_t rows, columns, flipped_by;
    uint8_t access; /* to an operand, a scalar or a result */
    bool is_vector;
    bool is_real;   /* a scalar or a result that is real in the complex precisions too */
    bool is_index;  /* a result that is an integer, as wide as a size */
    uint8_t length; /* of a scalar or a result */
};

enum routine_trait {
    LEVEL_1 = 1 << 0,  /* n below 1 means no work, and any increment goes */
    FORWARDS = 1 << 1, /* so does an increment below 1 */
    ANY_INCREMENT = 1 << 2,
    LISTS = 1 << 3,     /* each operand is an array of pointers in device memory */
    PRODUCT = 1 << 4,   /* its types follow the rules of cublasGemmEx */
    HERMITIAN = 1 << 5, /* said of the result, of which one triangle is written */
    SYMMETRIC = 1 << 6, /* likewise */
    REAL_RESULT = 1 << 7,
    SUMS_OVER_K = 1 << 8,   /* alpha scales a product whose inner size is k */
    BETA_SCALES_B = 1 << 9, /* and not the result */
    SUMS_OVER_X = 1 << 10,  /* alpha scales a product with the vector x; OP_CONJUGATE is allowed */
    READS_DESPITE_ZERO = 1 << 11, /* an alpha of 0 spares no operand */
    WIDER_RESULT = 1 << 12,       /* the result may also have the working precision */
};

enum { MOST_ARGUMENTS = 25 };

struct routine {
    struct fortran_routine *fortran; /* its pattern is NULL if `run` needs nothing of OpenBLAS */
    /* Does one member of the batch. Operands and scalars have the working type. False after
     * a fault, or if memory ran out. */
    bool (*run)(const struct blas_call *call);
    /* Optional, and called with the verdict of the checks that the list implies. */
    int (*check)(const struct blas_call *call, int status);
    unsigned traits;
    struct argument arguments[MOST_ARGUMENTS];
};

#define FOREACH_ARGUMENT(argument, routine) \
    for (const struct argument *argument = (routine)->arguments; argument->kind; argument++)

/* The types that a function's name implies. Arguments may replace them. */
struct blas_types {
    enum number_type inputs, outputs, scalars;
};

struct blas_entry {
    const char *name;
    const struct routine *routine;
    enum interface interface;
    struct blas_types types;
};

/* There is a word for each argument, as a register holds it. */
void blas_read_arguments(struct blas_call *call, const struct blas_entry *entry,
                         const int64_t *words);
/* Settles the working type and the operands' shapes. */
int blas_check(struct blas_call *call);
/* Each takes the arguments of the entry's routine, and makes the call. */
int blas_enter_words(const struct blas_entry *entry, const struct blas_handle *handle,
                     const int64_t *words);
int blas_enter(const struct blas_entry *entry, const struct blas_handle *handle, va_list list);

/* What a routine of cublas.h returns, in the registers of each kind. */
union legacy_result {
    double complex number;
    int index;
};
/* Its scalars come by value, in the first vector registers, and the other arguments in the list. */
union legacy_result blas_enter_legacy(const struct blas_entry *entry, const double *registers,
                                      va_list list);

/* These are false after a fault. The second is for all members of the batch. */
bool blas_may_access_scalars(const struct blas_call *call);
bool blas_may_access_operands(const struct blas_call *call);
/* The data are NULL if they are not to be read. */
struct matrix blas_find_member(const struct blas_call *batch, const struct argument *argument,
                               int64_t member);

/* Calls the routine's function with its arguments as they are listed. */
bool blas_run_fortran(const struct blas_call *call);
/* The same for a routine with a beta, whose long sums it splits. */
bool blas_run_product(const struct blas_call *call);
enum matrix_part blas_result_part(const struct blas_call *call);

static inline bool blas_is_transposed(const struct blas_call *call, enum choice choice)
{
    return call->choices[choice] == OP_T || call->choices[choice] == OP_C;
}

static inline void blas_set_scalar(struct blas_call *call, enum scalar_slot slot,
                                   double complex value)
{
    number_store(call->scalars[slot].type, call->scalars[slot].values, 0, value);
}

static inline double complex blas_scalar(const struct blas_call *call, enum scalar_slot slot)
{
    return number_load(call->scalars[slot].type, call->scalars[slot].values, 0);
}

static inline double complex vector_get(const struct operand *vector, int64_t index)
{
    return matrix_get(&vector->matrix, 0,
                      vector->backwards ? vector->matrix.columns - 1 - index : index);
}

#endif
