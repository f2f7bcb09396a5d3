/* The descriptors of tensors and filters. */
#include "libs/dnn/legacy/job.h"

DESCRIPTOR_LIFETIME(Tensor, struct tensor, 0)
DESCRIPTOR_LIFETIME(Filter, struct filter, 0)

void give_list(int *list, int room, const int64_t *values, int64_t count)
{
    for (int i = 0; list && i < MIN(room, count); i++)
        list[i] = (int)values[i];
}

enum dnn_status give_each(const int *values, int *const *results, size_t count)
{
    for (size_t i = 0; i < count; i++)
        GIVE(results[i], values[i]);
    return DNN_SUCCESS;
}

/* Without strides, it is packed in the format. */
static enum dnn_status describe(struct tensor *descriptor, unsigned type, int rank,
                                const int *sizes, const int *strides, unsigned format)
{
    REQUIRE(descriptor && sizes && rank > 1, "an argument is NULL, or there are too few axes");
    UNSUPPORTED_UNLESS(rank <= MAX_RANK, "there are too many axes");
    REQUIRE(type < ELEMENT_TYPE_COUNT && format <= FORMAT_VECTORIZED,
            "there is no such type or format");
    LACKING_UNLESS(
        element_size(type) && type != ELEMENT_BOOLEAN && format != FORMAT_VECTORIZED,
        "vectorized and packed tensors are not supported; use NCHW or NHWC with a plain type");
    struct tensor tensor = {.type = type, .rank = rank};
    for (int i = 0; i < rank; i++) {
        REQUIRE(sizes[i] > 0 && (!strides || strides[i]),
                "a size is not positive, or a stride is 0");
        tensor.size[i] = sizes[i];
        tensor.stride[i] = strides ? strides[i] : 0;
    }
    UNSUPPORTED_UNLESS(tensor_is_sane(&tensor), "the tensor is too large");
    if (!strides)
        tensor_pack(&tensor, format == FORMAT_NHWC);
    *descriptor = tensor;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetTensor4dDescriptor(struct tensor *descriptor, unsigned format,
                                                    unsigned type, int n, int c, int h, int w)
{
    return describe(descriptor, type, 4, (int[]){n, c, h, w}, NULL, format);
}

EXPORTED enum dnn_status cudnnSetTensor4dDescriptorEx(struct tensor *descriptor, unsigned type,
                                                      int n, int c, int h, int w, int n_stride,
                                                      int c_stride, int h_stride, int w_stride)
{
    return describe(descriptor, type, 4, (int[]){n, c, h, w},
                    (int[]){n_stride, c_stride, h_stride, w_stride}, FORMAT_NCHW);
}

EXPORTED enum dnn_status cudnnSetTensorNdDescriptor(struct tensor *descriptor, unsigned type,
                                                    int rank, const int *sizes, const int *strides)
{
    REQUIRE(strides, "the strides are NULL");
    return describe(descriptor, type, rank, sizes, strides, FORMAT_NCHW);
}

EXPORTED enum dnn_status cudnnSetTensorNdDescriptorEx(struct tensor *descriptor, unsigned format,
                                                      unsigned type, int rank, const int *sizes)
{
    return describe(descriptor, type, rank, sizes, NULL, format);
}

EXPORTED enum dnn_status cudnnGetTensorNdDescriptor(const struct tensor *descriptor, int room,
                                                    unsigned *type, int *rank, int *sizes,
                                                    int *strides)
{
    REQUIRE(descriptor && room >= 0, "the descriptor is NULL, or the count is negative");
    GIVE(type, descriptor->type);
    GIVE(rank, descriptor->rank);
    give_list(sizes, room, descriptor->size, descriptor->rank);
    give_list(strides, room, descriptor->stride, descriptor->rank);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetTensor4dDescriptor(const struct tensor *descriptor, unsigned *type,
                                                    int *n, int *c, int *h, int *w, int *n_stride,
                                                    int *c_stride, int *h_stride, int *w_stride)
{
    int values[8] = {0};
    TRY(cudnnGetTensorNdDescriptor(descriptor, 4, type, NULL, values, values + 4));
    return GIVE_EACH(values, n, c, h, w, n_stride, c_stride, h_stride, w_stride);
}

EXPORTED enum dnn_status cudnnGetTensorSizeInBytes(const struct tensor *descriptor, size_t *size)
{
    REQUIRE(descriptor && size, "an argument is NULL");
    *size = descriptor->rank ? tensor_span(descriptor) * element_size(descriptor->type) : 0;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetFilterNdDescriptor(struct filter *filter, unsigned type,
                                                    unsigned format, int rank, const int *sizes)
{
    REQUIRE(filter, "the descriptor is NULL");
    TRY(describe(&filter->tensor, type, rank, sizes, NULL, format));
    filter->format = format;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnSetFilter4dDescriptor(struct filter *filter, unsigned type,
                                                    unsigned format, int k, int c, int h, int w)
{
    return cudnnSetFilterNdDescriptor(filter, type, format, 4, (int[]){k, c, h, w});
}

EXPORTED enum dnn_status cudnnGetFilterNdDescriptor(const struct filter *filter, int room,
                                                    unsigned *type, unsigned *format, int *rank,
                                                    int *sizes)
{
    REQUIRE(filter, "the descriptor is NULL");
    GIVE(format, filter->format);
    return cudnnGetTensorNdDescriptor(&filter->tensor, room, type, rank, sizes, NULL);
}

EXPORTED enum dnn_status cudnnGetFilter4dDescriptor(const struct filter *filter, unsigned *type,
                                                    unsigned *format, int *k, int *c, int *h,
                                                    int *w)
{
    int sizes[4] = {0};
    TRY(cudnnGetFilterNdDescriptor(filter, 4, type, format, NULL, sizes));
    return GIVE_EACH(sizes, k, c, h, w);
}

EXPORTED enum dnn_status cudnnGetFilterSizeInBytes(const struct filter *filter, size_t *size)
{
    return cudnnGetTensorSizeInBytes(filter_tensor(filter), size);
}
