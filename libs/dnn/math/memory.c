/* Scratch memory, temporary tensors, and naming a tensor's elements to the runtime. */
#include "libs/dnn/math/map.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { ALIGNMENT = 64, LEAST_CLASS = 16, CLASS_COUNT = 11, SLOTS = 32, MOST_KEPT = 256 << 20 };

/* Free blocks of 64 KiB to 64 MiB, by their power of two. There is no lock for `fork` to catch. */
static size_t *_Atomic kept[CLASS_COUNT][SLOTS];
static atomic_size_t kept_bytes;

static unsigned class_of(size_t size)
{
    return 64 - __builtin_clzl(MAX(size, 2) - 1) - LEAST_CLASS;
}

void *scratch_take(size_t size)
{
    unsigned class = class_of(size);
    size_t *block = NULL;
    if (class < CLASS_COUNT) {
        size = (size_t)1 << (class + LEAST_CLASS);
        for (int i = 0; i < SLOTS && !block; i++)
            block = kept[class][i] ? atomic_exchange(&kept[class][i], NULL) : NULL;
    }
    if (block)
        kept_bytes -= size;
    else if (size > SIZE_MAX / 2 || posix_memalign((void **)&block, ALIGNMENT, size + ALIGNMENT))
        return NULL;
    *block = size;
    return (char *)block + ALIGNMENT;
}

void scratch_give_back(void *block)
{
    if (!block)
        return;
    size_t *header = (size_t *)((char *)block - ALIGNMENT), size = *header;
    unsigned class = class_of(size);
    for (int i = 0; class < CLASS_COUNT && i < SLOTS && kept_bytes + size <= MOST_KEPT; i++) {
        size_t *none = NULL;
        if (atomic_compare_exchange_strong(&kept[class][i], &none, header)) {
            kept_bytes += size;
            return;
        }
    }
    free(header);
}

void tensor_release(struct tensor *tensor)
{
    scratch_give_back(tensor->owned);
    tensor->owned = NULL;
}

struct tensor tensor_allocate(const struct tensor *shape, enum element_type type,
                              bool channels_last)
{
    struct tensor tensor = *shape;
    tensor.type = type;
    tensor_pack(&tensor, channels_last);
    tensor.data = tensor.owned = scratch_take(tensor_count(shape) * element_size(type));
    return tensor;
}

struct tensor tensor_like(const struct tensor *model, enum element_type type)
{
    struct tensor tensor = tensor_allocate(model, type, false);
    int order[MAX_RANK];
    tensor_order_axes(model, order);
    int64_t stride = 1;
    for (int i = model->rank - 1; i >= 0; i--) {
        tensor.stride[order[i]] = stride;
        stride *= tensor.size[order[i]];
    }
    return tensor;
}

struct tensor tensor_packed_as(const struct tensor *tensor, enum element_type type,
                               bool channels_last)
{
    struct tensor result = *tensor;
    result.owned = NULL;
    if (tensor->type == type && tensor_is_packed(tensor, channels_last)) {
        tensor_pack(&result, channels_last);
        return result;
    }
    result = tensor_allocate(tensor, type, channels_last);
    if (!tensor_copy(&result, REPLACE, tensor))
        result.data = NULL;
    return result;
}

/* Names the elements as matrices whose columns are the longest runs without a gap. */
static bool name_runs(const struct lib_op *op, const char *what, const struct tensor *tensor,
                      enum access access)
{
    static const enum number_type as_wide[] = {[1] = R_8I, [2] = R_16F, [4] = R_32F, [8] = R_64F};
    int order[MAX_RANK];
    tensor_order_axes(tensor, order);
    struct matrix runs = {tensor->data, as_wide[element_size(tensor->type)], 1, 1, 1};
    for (int i = tensor->rank - 1; i >= 0; i--) {
        int64_t size = tensor->size[order[i]], stride = tensor->stride[order[i]];
        if (size == 1 || stride == 0)
            continue;
        if (runs.columns == 1 && stride <= runs.rows) {
            runs.step = runs.rows += (size - 1) * stride;
        } else if (runs.columns == 1 || stride == runs.columns * runs.step) {
            runs.step = runs.columns == 1 ? stride : runs.step;
            runs.columns *= size;
        } else {
            bool allowed = true;
            for (int64_t j = 0; allowed && j < size; j++) {
                struct tensor part = tensor_narrow(tensor, order[i], j, 1);
                allowed = name_runs(op, what, &part, access);
            }
            return allowed;
        }
    }
    return lib_op_may_access_matrix(op, what, &runs, access);
}

bool tensor_may_access(const struct lib_op *op, const char *what, const struct tensor *tensor,
                       enum access access)
{
    struct tensor rising = *tensor;
    for (int i = 0; i < rising.rank; i++) {
        if (rising.stride[i] < 0)
            rising = tensor_flip(&rising, i);
    }
    int64_t span = tensor_span(tensor);
    bool is_checked = span && hostwarp_private_is_checked();
    return lib_op_may_access(op, what, rising.data, span, element_size(tensor->type),
                             is_checked ? EXISTS : access) &&
           (!is_checked || name_runs(op, what, &rising, access));
}
