/* Making descriptors, and their attributes. */
#include "libs/blaslt/descriptors.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct layout) <= 64 && sizeof(struct preference) <= 64 &&
                   sizeof(struct matmul_desc) <= 184 && sizeof(struct algorithm) == 64,
               "a descriptor is larger than its opaque type");

/* Tables of these are indexed by the attribute's number. */
struct attribute {
    uint8_t offset, size;
};
#define AT(type, member) {offsetof(struct type, member), sizeof((struct type){0}.member)}

/* clang-format off */
static const struct attribute layout_attributes[] = {
    AT(layout, type), AT(layout, order), AT(layout, rows), AT(layout, columns), AT(layout, step),
    AT(layout, batch_count), AT(layout, batch_stride), AT(layout, plane_offset),
    AT(layout, batch_mode),
};

#define IS(member) AT(matmul_desc, member)
static const struct attribute matmul_desc_attributes[] = {
    IS(compute_type), IS(scale_type), IS(pointer_mode), IS(transa), IS(transb), IS(transc),
    IS(fill_mode), IS(epilogue), IS(bias),
    [10] = IS(bias_stride), IS(aux), IS(aux_step), IS(aux_stride), IS(alpha_stride),
    IS(sm_count_target),
    [17] = IS(a_scale), IS(b_scale), IS(c_scale), IS(d_scale), IS(d_largest), IS(aux_type),
    IS(aux_scale), IS(aux_largest), IS(fast_accumulation), IS(bias_type),
    [31] = IS(scale_modes[0]), IS(scale_modes[1]), IS(scale_modes[2]), IS(scale_modes[3]),
    IS(scale_modes[4]),
};

static const struct attribute transform_desc_attributes[] = {
    AT(transform_desc, scale_type), AT(transform_desc, pointer_mode), AT(transform_desc, transa),
    AT(transform_desc, transb),
};

static const struct attribute preference_attributes[] = {
    AT(preference, search_mode), AT(preference, workspace), AT(preference, math_modes),
    AT(preference, reduction_schemes), AT(preference, gaussian_modes),
    AT(preference, alignments[0]), AT(preference, alignments[1]), AT(preference, alignments[2]),
    AT(preference, alignments[3]), AT(preference, waves), AT(preference, pointer_modes),
    AT(preference, epilogues), AT(preference, implementations), AT(preference, sm_count_target),
};

static const struct attribute algorithm_attributes[] = {
    AT(algorithm, id), AT(algorithm, tile), AT(algorithm, splits), AT(algorithm, reduction_scheme),
    AT(algorithm, swizzling), AT(algorithm, custom_option), AT(algorithm, stages),
    AT(algorithm, inner_shape), AT(algorithm, cluster_shape),
};
/* clang-format on */

/* CUDA 12 and 13 have a few attributes of a product that we lack. */
enum { LAST_KNOWN_ATTRIBUTE = 38 };

static int refuse_attribute(const char *function, unsigned number, size_t count)
{
    if (count == COUNT_OF(matmul_desc_attributes) && number > 26 && number <= LAST_KNOWN_ATTRIBUTE)
        return stand_in_report(BLAS_NOT_SUPPORTED, "%s: attribute %u is not supported", function,
                               number);
    return stand_in_refuse(BLAS_INVALID_VALUE, function, "unknown attribute");
}

static int set_attribute(const char *function, const struct attribute *table, size_t count,
                         void *descriptor, unsigned number, const void *value, size_t size)
{
    if (number >= count || !table[number].size)
        return refuse_attribute(function, number, count);
    if (!descriptor || !value || size != table[number].size)
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "NULL, or a value of the wrong size");
    memcpy((char *)descriptor + table[number].offset, value, size);
    return BLAS_SUCCESS;
}

/* A size of 0 asks for the size. */
static int get_attribute(const char *function, const struct attribute *table, size_t count,
                         const void *descriptor, unsigned number, void *value, size_t size,
                         size_t *written)
{
    if (number >= count || !table[number].size)
        return refuse_attribute(function, number, count);
    if (!descriptor || (size ? !value || size != table[number].size : !written))
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "NULL, or a value of the wrong size");
    if (size)
        memcpy(value, (const char *)descriptor + table[number].offset, size);
    if (written)
        *written = table[number].size;
    return BLAS_SUCCESS;
}

EXPORTED int cublasLtMatmulAlgoConfigSetAttribute(struct algorithm *algorithm, unsigned number,
                                                  const void *value, size_t size)
{
    if (number == 0)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "the id cannot be changed");
    return set_attribute(__func__, algorithm_attributes, COUNT_OF(algorithm_attributes), algorithm,
                         number, value, size);
}

EXPORTED int cublasLtMatmulAlgoConfigGetAttribute(const struct algorithm *algorithm,
                                                  unsigned number, void *value, size_t size,
                                                  size_t *written)
{
    return get_attribute(__func__, algorithm_attributes, COUNT_OF(algorithm_attributes), algorithm,
                         number, value, size, written);
}

static int initialize(void *descriptor, size_t room, const void *value, size_t size)
{
    if (!descriptor)
        return BLAS_INVALID_VALUE;
    if (room < size)
        return BLAS_ALLOC_FAILED;
    memcpy(descriptor, value, size);
    return BLAS_SUCCESS;
}

static int create(void **descriptor, const void *value, size_t size)
{
    if (!descriptor)
        return BLAS_INVALID_VALUE;
    /* As large as any opaque type, which a program may copy whole. */
    enum { ROOM = 256 };
    *descriptor = calloc(1, ROOM);
    return *descriptor ? initialize(*descriptor, ROOM, value, size) : BLAS_ALLOC_FAILED;
}

#define UNWRAP(...) __VA_ARGS__
/* `fields` initialize it from the parameters that follow them. */
#define DESCRIPTOR(Name, tag, fields, ...)                                                       \
    EXPORTED int cublasLt##Name##Create(void **descriptor, ##__VA_ARGS__)                        \
    {                                                                                            \
        return create(descriptor, &(struct tag){UNWRAP fields}, sizeof(struct tag));             \
    }                                                                                            \
    EXPORTED int cublasLt##Name##Init_internal(void *descriptor, size_t room, ##__VA_ARGS__)     \
    {                                                                                            \
        return initialize(descriptor, room, &(struct tag){UNWRAP fields}, sizeof(struct tag));   \
    }                                                                                            \
    EXPORTED int cublasLt##Name##Destroy(void *descriptor)                                       \
    {                                                                                            \
        free(descriptor);                                                                        \
        return BLAS_SUCCESS;                                                                     \
    }                                                                                            \
    EXPORTED int cublasLt##Name##SetAttribute(void *descriptor, unsigned number,                 \
                                              const void *value, size_t size)                    \
    {                                                                                            \
        return set_attribute(__func__, tag##_attributes, COUNT_OF(tag##_attributes), descriptor, \
                             number, value, size);                                               \
    }                                                                                            \
    EXPORTED int cublasLt##Name##GetAttribute(const void *descriptor, unsigned number,           \
                                              void *value, size_t size, size_t *written)         \
    {                                                                                            \
        return get_attribute(__func__, tag##_attributes, COUNT_OF(tag##_attributes), descriptor, \
                             number, value, size, written);                                      \
    }

DESCRIPTOR(MatrixLayout, layout,
           (.type = type, .rows = rows, .columns = columns, .step = step, .batch_count = 1),
           int type, int64_t rows, int64_t columns, int64_t step)
DESCRIPTOR(MatmulDesc, matmul_desc,
           (.compute_type = compute_type, .scale_type = scale_type, .bias_type = NO_TYPE,
            .aux_type = NO_TYPE, .fill_mode = FILL_FULL, .epilogue = EPILOGUE_NONE),
           int compute_type, int scale_type)
DESCRIPTOR(MatrixTransformDesc, transform_desc, (.scale_type = scale_type), int scale_type)
DESCRIPTOR(MatmulPreference, preference,
           (.reduction_schemes = 7, .alignments = {256, 256, 256, 256},
            .implementations = UINT64_MAX))
