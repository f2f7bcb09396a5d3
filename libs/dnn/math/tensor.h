/* Strided arrays of any of cuDNN's element types. Both of its interfaces come down to these.
 *
 * A function of this folder that returns false has run out of memory or met a fault. A tensor that
 * could not be allocated has no data, and makes whatever it is passed to return false in turn. */
#ifndef HOSTWARP_LIBS_DNN_MATH_TENSOR_H
#define HOSTWARP_LIBS_DNN_MATH_TENSOR_H

#include "libs/common/lib_op.h"

#include <sys/param.h>

/* The values are those of cudnnDataType_t. A boolean takes a byte here. */
enum element_type {
    ELEMENT_FLOAT = 0,
    ELEMENT_DOUBLE = 1,
    ELEMENT_HALF = 2,
    ELEMENT_INT8 = 3,
    ELEMENT_INT32 = 4,
    ELEMENT_UINT8 = 6,
    ELEMENT_BFLOAT16 = 9,
    ELEMENT_INT64 = 10,
    ELEMENT_BOOLEAN = 11,
    ELEMENT_E4M3 = 12,
    ELEMENT_E5M2 = 13,
    ELEMENT_UINT32 = 19,
    ELEMENT_BYTE_BOOLEAN = 22,
    ELEMENT_TYPE_COUNT = 24,
};

/* 0 for a type that is none of the above. The other functions take only those above. */
size_t element_size(enum element_type type);
bool element_is_integer(enum element_type type);
/* Float or double, whichever is enough to multiply and add its values. */
enum element_type element_working_type(enum element_type type);
/* Steps are in elements. Stores round to nearest even, and integers saturate. */
void elements_load(enum element_type type, const void *from, int64_t step, int count, double *to);
void elements_store(enum element_type type, void *to, int64_t step, int count, const double *from);

enum { MAX_RANK = 8 };

struct tensor {
    char *data;
    enum element_type type;
    int rank;
    int64_t size[MAX_RANK], stride[MAX_RANK];
    void *owned; /* scratch memory, which views do not inherit */
};

/* Declares a tensor that gives its scratch memory back at the end of the block. */
#define TEMPORARY __attribute__((cleanup(tensor_release))) struct tensor
void tensor_release(struct tensor *tensor);

static inline double tensor_get(const struct tensor *tensor, int64_t offset)
{
    if (tensor->type == ELEMENT_FLOAT)
        return ((const float *)tensor->data)[offset];
    double value = 0;
    elements_load(tensor->type, tensor->data + offset * (int64_t)element_size(tensor->type), 1, 1,
                  &value);
    return value;
}

static inline void tensor_set(const struct tensor *tensor, int64_t offset, double value)
{
    if (tensor->type == ELEMENT_FLOAT)
        ((float *)tensor->data)[offset] = (float)value;
    else
        elements_store(tensor->type, tensor->data + offset * (int64_t)element_size(tensor->type), 1,
                       1, &value);
}

/* ---- Shapes ---- */

int64_t tensor_count(const struct tensor *tensor);
/* Elements from the first to the last. */
int64_t tensor_span(const struct tensor *tensor);
/* Whether sizes are positive, and counts and spans are far from overflowing. */
bool tensor_is_sane(const struct tensor *tensor);
bool tensor_same_shape(const struct tensor *a, const struct tensor *b);
/* Whether each size of `small` is 1 or that of `large`. */
bool tensor_broadcasts_to(const struct tensor *small, const struct tensor *large);
/* Lists the axes from the largest stride to the smallest. */
void tensor_order_axes(const struct tensor *tensor, int order[MAX_RANK]);
/* Gives it the strides of a dense array, in which axis 1 may come last. */
void tensor_pack(struct tensor *tensor, bool channels_last);
bool tensor_is_packed(const struct tensor *tensor, bool channels_last);

/* ---- Views ---- */

struct tensor tensor_narrow(const struct tensor *tensor, int axis, int64_t first, int64_t count);
struct tensor tensor_flip(const struct tensor *tensor, int axis);
struct tensor tensor_swap_axes(const struct tensor *tensor, int a, int b);
/* Adds leading axes of size 1, or keeps only the first index of those that it drops. */
struct tensor tensor_with_rank(const struct tensor *tensor, int rank);
struct tensor tensor_matrix(enum element_type type, const void *data, int64_t rows,
                            int64_t columns);
struct tensor tensor_scalar(const double *value);

/* ---- Memory ---- */

/* Aligned for any vector. Recent blocks are kept, since fresh pages cost more than most work. */
void *scratch_take(size_t size);
void scratch_give_back(void *block);

/* A dense tensor without values, whose axes lie in the same order as the model's. */
struct tensor tensor_like(const struct tensor *model, enum element_type type);
struct tensor tensor_allocate(const struct tensor *shape, enum element_type type,
                              bool channels_last);
/* The tensor itself if it has that type and is packed so, or else a copy. */
struct tensor tensor_packed_as(const struct tensor *tensor, enum element_type type,
                               bool channels_last);

bool tensor_may_access(const struct lib_op *op, const char *what, const struct tensor *tensor,
                       enum access access);

/* As lib_op_share, but the pieces of a piece stay on its thread. */
bool dnn_share(int64_t count, bool (*piece)(const void *data, size_t index), const void *data);

#endif
