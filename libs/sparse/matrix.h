/* Operands as the routines see them. The generic interface's descriptors point at these structures,
 * and the legacy routines build them from their arguments. */
#ifndef HOSTWARP_LIBS_SPARSE_MATRIX_H
#define HOSTWARP_LIBS_SPARSE_MATRIX_H

#include "libs/common/number.h"
#include "libs/sparse/mat_descr.h"

enum { OP_N, OP_T, OP_C };
enum { ORDER_COLUMN = 1, ORDER_ROW };
enum { INDEX_16 = 1, INDEX_32, INDEX_64 };

enum format {
    VECTOR, /* our own: one row, of which only the columns are stored */
    CSR,
    CSC,
    COO,
    BLOCKED_ELL = 5,
    BSR,
    SLICED_ELL,
};

struct indices {
    void *data;
    bool wide; /* 64 bits each, and not 32 */
};

static inline size_t index_size(struct indices array)
{
    return array.wide ? sizeof(int64_t) : sizeof(int32_t);
}

static inline int64_t index_get(struct indices array, int64_t k)
{
    return array.wide ? ((const int64_t *)array.data)[k] : ((const int32_t *)array.data)[k];
}

static inline void index_set(struct indices array, int64_t k, int64_t value)
{
    if (array.wide)
        ((int64_t *)array.data)[k] = value;
    else
        ((int32_t *)array.data)[k] = (int32_t)value;
}

/* What is stored is always a list of lines of blocks. The lines are the matrix's columns if it is
 * `transposed`, as in CSC, and all formats but two have blocks of one element. */
struct sparse {
    enum format format;
    int64_t rows, columns; /* in elements */
    int64_t count;         /* of the stored blocks, with any padding; -1 if only the offsets tell */
    int64_t block_height, block_width;
    bool blocks_by_column, transposed, conjugated;
    struct indices major; /* where each line or slice starts; in COO, each entry's line */
    struct indices minor; /* each block's place in its line */
    bool lacks_minor;     /* the routine is not given them, so all count as 0 */
    void *values;
    enum number_type type;
    struct mat_descr descr;
    int64_t slice_height, nonzeros; /* of sliced ELL */
    int batch_count;
    int64_t major_stride, minor_stride, value_stride;
};

/* A vector is one column. */
struct dense {
    char *data;
    enum number_type type;
    int64_t rows, columns, step;
    bool by_row, conjugated;
    int batch_count;
    int64_t batch_stride;
};

static inline int64_t sparse_line_count(const struct sparse *a)
{
    return (a->transposed ? a->columns : a->rows) / a->block_height;
}

static inline int64_t sparse_line_length(const struct sparse *a)
{
    return (a->transposed ? a->rows : a->columns) / a->block_width;
}

static inline bool sparse_has_offsets(const struct sparse *a)
{
    return a->format == CSR || a->format == CSC || a->format == BSR;
}

static inline int64_t sparse_value_count(const struct sparse *a)
{
    int64_t count = 0;
    return __builtin_mul_overflow(a->count, a->block_height * a->block_width, &count) ? INT64_MAX
                                                                                      : count;
}

/* Where an element lies among the values of its block. */
static inline int64_t sparse_place_in_block(const struct sparse *a, int64_t row, int64_t column)
{
    return a->blocks_by_column ? row + column * a->block_height : row * a->block_width + column;
}

static inline double complex sparse_value(const struct sparse *a, int64_t place)
{
    double complex value = number_load(a->type, a->values, place);
    return a->conjugated ? conj(value) : value;
}

static inline int64_t dense_place(const struct dense *x, int64_t row, int64_t column)
{
    return x->by_row ? row * x->step + column : row + column * x->step;
}

static inline char *dense_address(const struct dense *x, int64_t row, int64_t column)
{
    return x->data + (size_t)dense_place(x, row, column) * number_size(x->type);
}

static inline double complex dense_get(const struct dense *x, int64_t row, int64_t column)
{
    double complex value = number_load(x->type, x->data, dense_place(x, row, column));
    return x->conjugated ? conj(value) : value;
}

static inline void dense_set(const struct dense *x, int64_t row, int64_t column,
                             double complex value)
{
    number_store(x->type, x->data, dense_place(x, row, column), value);
}

/* Code that serves all types computes in double complex. These two keep real numbers real, where
 * C's operators would turn an infinity's imaginary 0 into a NaN that spreads. */
static inline double complex times(double complex a, double complex b)
{
    return cimag(a) == 0 && cimag(b) == 0 ? creal(a) * creal(b) : a * b;
}

static inline double complex over(double complex a, double complex b)
{
    return cimag(a) == 0 && cimag(b) == 0 ? creal(a) / creal(b) : a / b;
}

/* Views of the same memory: after an operation, and of one member of a batch. A batch of one serves
 * as any member. */
struct sparse sparse_apply(int operation, const struct sparse *a);
struct dense dense_apply(int operation, const struct dense *x);
struct sparse sparse_member(const struct sparse *a, int member);
struct dense dense_member(const struct dense *x, int member);
/* The pattern of the blocks, with each as one element. */
struct sparse sparse_of_blocks(const struct sparse *a);

/* Converts if the types differ. The shape is that of `from`. */
void dense_copy(const struct dense *to, const struct dense *from);
/* A copy whose rows are contiguous, of that type. Its data are NULL if memory ran out. */
struct dense dense_duplicate(const struct dense *x, enum number_type type);
/* The same, or the matrix itself if it is already so. dense_release frees only a copy. */
struct dense dense_by_rows(const struct dense *x, enum number_type type);
void dense_release(const struct dense *copy, const struct dense *original);

void dense_scale(const struct dense *x, double complex factor);
/* The same, but a factor of 0 gives zeros whatever was there. */
void dense_scale_result(const struct dense *x, double complex beta);

/* Zeros, and never NULL for a count of 0. */
void *sparse_allocate(int64_t count, size_t size);
/* For a matrix whose arrays are ours. */
void sparse_free(struct sparse *a);

#endif
