/* The shapes and views of tensors. */
#include "libs/dnn/math/tensor.h"

#include <stdlib.h>

int64_t tensor_count(const struct tensor *tensor)
{
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->size[i];
    return count;
}

int64_t tensor_span(const struct tensor *tensor)
{
    int64_t span = 1;
    for (int i = 0; i < tensor->rank; i++)
        span += (tensor->size[i] - 1) * labs(tensor->stride[i]);
    return tensor_count(tensor) ? span : 0;
}

bool tensor_is_sane(const struct tensor *tensor)
{
    double count = 1, span = 1;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->size[i] <= 0)
            return false;
        count *= (double)tensor->size[i];
        span += (double)(tensor->size[i] - 1) * __builtin_fabs((double)tensor->stride[i]);
    }
    return count < 0x1p52 && span < 0x1p52;
}

bool tensor_same_shape(const struct tensor *a, const struct tensor *b)
{
    return tensor_broadcasts_to(a, b) && tensor_broadcasts_to(b, a);
}

bool tensor_broadcasts_to(const struct tensor *small, const struct tensor *large)
{
    bool fits = small->rank == large->rank;
    for (int i = 0; fits && i < small->rank; i++)
        fits = small->size[i] == 1 || small->size[i] == large->size[i];
    return fits;
}

void tensor_order_axes(const struct tensor *tensor, int order[MAX_RANK])
{
    for (int axis = 0; axis < tensor->rank; axis++) {
        int at = axis;
        for (; at && labs(tensor->stride[order[at - 1]]) < labs(tensor->stride[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

void tensor_pack(struct tensor *tensor, bool channels_last)
{
    channels_last &= tensor->rank > 1;
    uint64_t stride = channels_last ? tensor->size[1] : 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        bool is_last = channels_last && i == 1;
        tensor->stride[i] = is_last ? 1 : (int64_t)stride;
        stride *= is_last ? 1 : tensor->size[i];
    }
}

bool tensor_is_packed(const struct tensor *tensor, bool channels_last)
{
    struct tensor packed = *tensor;
    tensor_pack(&packed, channels_last);
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->size[i] > 1 && tensor->stride[i] != packed.stride[i])
            return false;
    }
    return true;
}

struct tensor tensor_narrow(const struct tensor *tensor, int axis, int64_t first, int64_t count)
{
    struct tensor view = *tensor;
    view.owned = NULL;
    view.size[axis] = count;
    if (view.data)
        view.data += first * view.stride[axis] * (int64_t)element_size(view.type);
    return view;
}

struct tensor tensor_flip(const struct tensor *tensor, int axis)
{
    struct tensor view = tensor_narrow(tensor, axis, tensor->size[axis] - 1, tensor->size[axis]);
    view.stride[axis] = -view.stride[axis];
    return view;
}

struct tensor tensor_swap_axes(const struct tensor *tensor, int a, int b)
{
    struct tensor view = tensor_narrow(tensor, a, 0, tensor->size[b]);
    view.size[b] = tensor->size[a];
    view.stride[a] = tensor->stride[b];
    view.stride[b] = tensor->stride[a];
    return view;
}

struct tensor tensor_with_rank(const struct tensor *tensor, int rank)
{
    struct tensor view = {.data = tensor->data, .type = tensor->type, .rank = rank};
    for (int i = 0; i < rank; i++) {
        int from = i + tensor->rank - rank;
        view.size[i] = from < 0 ? 1 : tensor->size[from];
        view.stride[i] = from < 0 ? 0 : tensor->stride[from];
    }
    return view;
}

struct tensor tensor_matrix(enum element_type type, const void *data, int64_t rows, int64_t columns)
{
    return (struct tensor){(char *)data, type, 2, {rows, columns}, {columns, 1}, NULL};
}

struct tensor tensor_scalar(const double *value)
{
    return (struct tensor){.data = (char *)value, .type = ELEMENT_DOUBLE};
}
