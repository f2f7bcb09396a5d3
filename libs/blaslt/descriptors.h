/* cuBLASLt's descriptors. A program may keep one in its own memory, so each must fit the opaque
 * type of the oldest toolkit. */
#ifndef HOSTWARP_LIBS_BLASLT_DESCRIPTORS_H
#define HOSTWARP_LIBS_BLASLT_DESCRIPTORS_H

#include "libs/blas/status.h"
#include "libs/common/lib_op.h"
#include "libs/common/number.h"

enum { OP_N, OP_T, OP_C };
enum { ORDER_COLUMNS, ORDER_ROWS };
enum { BATCH_STRIDED, BATCH_POINTERS };
enum { FILL_FULL = 2 };

enum pointer_mode {
    ON_HOST,
    ON_DEVICE,
    DEVICE_VECTORS,
    ALPHA_VECTOR_BETA_ZERO,
    ALPHA_VECTOR_BETA_ON_HOST,
};

/* The bits of a cublasLtEpilogue_t. */
enum {
    EPILOGUE_NONE = 1,
    EPILOGUE_RELU = 2,
    EPILOGUE_BIAS = 4,
    EPILOGUE_DRELU = 8,
    EPILOGUE_BGRAD = 16,
    EPILOGUE_GELU = 32,
    EPILOGUE_DGELU = 64,
    EPILOGUE_AUX = 128,
    EPILOGUE_BGRADA = 256,
    EPILOGUE_BGRADB = 512,
};

struct layout {
    enum number_type type;
    int32_t order;
    int64_t rows, columns, step;
    int32_t batch_count, batch_mode;
    int64_t batch_stride, plane_offset;
};

struct matmul_desc {
    int32_t compute_type;
    enum number_type scale_type, bias_type, aux_type;
    int32_t pointer_mode, transa, transb, transc, fill_mode, epilogue, sm_count_target;
    int32_t scale_modes[5];
    char *bias, *aux;
    int64_t bias_stride, aux_step, aux_stride, alpha_stride;
    const float *a_scale, *b_scale, *c_scale, *d_scale, *aux_scale;
    float *d_largest, *aux_largest;
    int8_t fast_accumulation;
};

struct transform_desc {
    enum number_type scale_type;
    int32_t pointer_mode, transa, transb;
};

/* All of it steers a search, and we have one algorithm. */
struct preference {
    uint32_t search_mode, reduction_schemes, alignments[4];
    uint32_t math_modes, gaussian_modes, pointer_modes, epilogues, sm_count_target; /* CUDA 11 */
    float waves;
    uint64_t workspace, implementations;
};

/* A cublasLtMatmulAlgo_t. Its settings say how a GPU divides the work, and are kept to be read
 * back: a program may bring its own from a card. */
struct algorithm {
    _Alignas(uint64_t) int32_t id;
    uint32_t tile, splits, reduction_scheme, swizzling, custom_option, stages;
    uint16_t inner_shape, cluster_shape;
    uint64_t unused[4];
};

/* A batch of matrices as a product or a sum takes them. */
struct view {
    char *data;
    struct layout layout;
    bool transposed; /* against a column-major matrix of the same memory */
    bool conjugated;
    int64_t rows, columns; /* after the operation */
};

/* Refuses, in the name of `function`, a layout or an operation that is bad or that we lack. */
int view_make(struct view *view, const char *function, const void *data,
              const struct layout *layout, int operation);
/* One of the batch as it lies in memory, column-major. */
struct matrix view_member(const struct view *view, int64_t member);
/* As lib_op_may_access, for one of the batch. A view without data is not accessed. */
bool view_may_be_accessed(const struct view *view, int64_t member, const struct lib_op *op,
                          const char *what, enum access access);

static inline double complex view_get(const struct view *view, const struct matrix *member,
                                      int64_t row, int64_t column)
{
    double complex value =
        view->transposed ? matrix_get(member, column, row) : matrix_get(member, row, column);
    return view->conjugated ? conj(value) : value;
}

static inline void view_set(const struct view *view, const struct matrix *member, int64_t row,
                            int64_t column, double complex value)
{
    if (view->transposed)
        matrix_set(member, column, row, value);
    else
        matrix_set(member, row, column, value);
}

#endif
