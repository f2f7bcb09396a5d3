/* The generic interface's descriptors of sparse vectors and matrices. */
#include "libs/sparse/descriptor.h"

/* ---- Creating ---- */

/* The arguments that all formats have. Sizes are in blocks. */
struct given {
    enum format format;
    int64_t rows, columns, count, block;
    void *major, *minor, *values;
    int major_type, minor_type, base;
    enum number_type type;
};

static bool is_index_type(int type)
{
    return type >= INDEX_16 && type <= INDEX_64;
}

static int set_pointers(const char *name, struct sparse *a, enum format format, void *major,
                        void *minor, void *values)
{
    REQUIRE(a && a->format == format);
    REQUIRE(((uintptr_t)major | (uintptr_t)minor) % index_size(a->minor) == 0);
    REQUIRE(is_aligned_for(values, a->type));
    a->major.data = major;
    a->minor.data = minor;
    a->values = values;
    return SPARSE_SUCCESS;
}

static int create(const char *name, struct sparse **result, struct given given)
{
    REQUIRE(result);
    REQUIRE(given.rows >= 0 && given.columns >= 0 && given.count >= 0);
    REQUIRE(given.block > 0 && given.block <= INT32_MAX);
    int64_t room = 0;
    REQUIRE(__builtin_mul_overflow(given.rows, given.columns, &room) || given.count <= room ||
            given.format == SLICED_ELL);
    REQUIRE(is_index_type(given.major_type) && is_index_type(given.minor_type));
    REQUIRE((given.base == 0 || given.base == 1) && number_size(given.type));
    SUPPORT(given.major_type == given.minor_type);
    if (given.minor_type == INDEX_16)
        return stand_in_report(SPARSE_NOT_SUPPORTED,
                               "%s: 16-bit indices are not supported; use CUSPARSE_INDEX_32I",
                               name);
    bool wide = given.minor_type == INDEX_64;
    int64_t most = wide ? (INT64_MAX - 2) / given.block : INT32_MAX;
    REQUIRE(given.rows <= most && given.columns <= most && given.count <= most);
    struct sparse a = {
        .format = given.format,
        .rows = given.rows * given.block,
        .columns = given.columns * given.block,
        .count = given.count,
        .block_height = given.block,
        .block_width = given.block,
        .transposed = given.format == CSC,
        .major.wide = wide,
        .minor.wide = wide,
        .type = given.type,
        .descr.base = given.base,
        .batch_count = 1,
    };
    TRY(set_pointers(name, &a, a.format, given.major, given.minor, given.values));
    DEMAND(*result = malloc(sizeof a), SPARSE_ALLOC_FAILED);
    **result = a;
    return SPARSE_SUCCESS;
}

#define SHAPE struct sparse **result, int64_t rows, int64_t columns, int64_t count
#define ARRAYS void *major, void *minor, void *values
#define TYPES int major_type, int minor_type, int base, enum number_type type
#define GIVEN(format, block, major_type)                                                         \
    (struct given)                                                                               \
    {                                                                                            \
        format, rows, columns, count, block, major, minor, values, major_type, minor_type, base, \
            type                                                                                 \
    }

EXPORTED int cusparseCreateCsr(SHAPE, ARRAYS, TYPES)
{
    return create(__func__, result, GIVEN(CSR, 1, major_type));
}

EXPORTED int cusparseCreateCsc(SHAPE, ARRAYS, TYPES)
{
    return create(__func__, result, GIVEN(CSC, 1, major_type));
}

EXPORTED int cusparseCreateCoo(SHAPE, ARRAYS, int minor_type, int base, enum number_type type)
{
    return create(__func__, result, GIVEN(COO, 1, minor_type));
}

EXPORTED int cusparseCreateBsr(SHAPE, int64_t height, int64_t width, ARRAYS, TYPES, int order)
{
    const char *name = __func__;
    REQUIRE(height == width && (order == ORDER_ROW || order == ORDER_COLUMN));
    TRY(create(name, result, GIVEN(BSR, height, major_type)));
    (*result)->blocks_by_column = order == ORDER_COLUMN;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseCreateSlicedEll(SHAPE, int64_t stored, int64_t slice_height, ARRAYS, TYPES)
{
    const char *name = __func__;
    REQUIRE(stored >= count && slice_height > 0);
    TRY(create(name, result, GIVEN(SLICED_ELL, 1, major_type)));
    (*result)->nonzeros = count;
    (*result)->count = stored;
    (*result)->slice_height = slice_height;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseCreateBlockedEll(struct sparse **result, int64_t rows, int64_t columns,
                                      int64_t block, int64_t width, void *minor, void *values,
                                      int minor_type, int base, enum number_type type)
{
    const char *name = __func__;
    REQUIRE(block > 0 && rows > 0 && columns > 0 && width >= 0 && width <= columns);
    REQUIRE(rows % block == 0 && columns % block == 0 && width % block == 0);
    void *major = NULL;
    int64_t count = 0;
    rows /= block;
    columns /= block;
    REQUIRE(!__builtin_mul_overflow(rows, width / block, &count));
    return create(name, result, GIVEN(BLOCKED_ELL, block, minor_type));
}

EXPORTED int cusparseCreateSpVec(struct sparse **result, int64_t columns, int64_t count,
                                 void *minor, void *values, int minor_type, int base,
                                 enum number_type type)
{
    void *major = NULL;
    int64_t rows = 1;
    return create(__func__, result, GIVEN(VECTOR, 1, minor_type));
}

/* ---- Changing ---- */

#define SET_POINTERS(kind, format)                                      \
    EXPORTED int cusparse##kind##SetPointers(struct sparse *a, ARRAYS)  \
    {                                                                   \
        return set_pointers(__func__, a, format, major, minor, values); \
    }

SET_POINTERS(Csr, CSR)
SET_POINTERS(Csc, CSC)
SET_POINTERS(Coo, COO)

static int set_batch(const char *name, struct sparse *a, enum format format, int count,
                     int64_t major_stride, int64_t minor_stride, int64_t value_stride)
{
    REQUIRE(a && a->format == format && count > 0);
    REQUIRE(is_stride(major_stride, count, format == COO ? a->count : sparse_line_count(a)));
    REQUIRE(is_stride(minor_stride, count, a->count));
    REQUIRE(is_stride(value_stride, count, sparse_value_count(a)));
    a->batch_count = count;
    a->major_stride = major_stride;
    a->minor_stride = minor_stride;
    a->value_stride = value_stride;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseCooSetStridedBatch(struct sparse *a, int count, int64_t stride)
{
    return set_batch(__func__, a, COO, count, stride, stride, stride);
}

EXPORTED int cusparseCsrSetStridedBatch(struct sparse *a, int count, int64_t major_stride,
                                        int64_t stride)
{
    return set_batch(__func__, a, CSR, count, major_stride, stride, stride);
}

EXPORTED int cusparseBsrSetStridedBatch(struct sparse *a, int count, int64_t major_stride,
                                        int64_t minor_stride, int64_t value_stride)
{
    return set_batch(__func__, a, BSR, count, major_stride, minor_stride, value_stride);
}

enum { FILL_MODE, DIAGONAL_TYPE };

EXPORTED int cusparseSpMatSetAttribute(struct sparse *a, unsigned attribute, const int *value,
                                       size_t size)
{
    const char *name = __func__;
    REQUIRE(a && attribute <= DIAGONAL_TYPE && value && size == sizeof *value);
    REQUIRE(*value == 0 || *value == 1);
    *(attribute == FILL_MODE ? &a->descr.fill : &a->descr.diagonal) = *value;
    return SPARSE_SUCCESS;
}

/* ---- Asking ---- */

EXPORTED int cusparseSpMatGetAttribute(const struct sparse *a, unsigned attribute, int *value,
                                       size_t size)
{
    const char *name = __func__;
    REQUIRE(a && attribute <= DIAGONAL_TYPE && value && size == sizeof *value);
    *value = attribute == FILL_MODE ? a->descr.fill : a->descr.diagonal;
    return SPARSE_SUCCESS;
}

#define SHAPE_OUT const struct sparse *a, int64_t *rows, int64_t *columns, int64_t *count
#define REST_OUT void **minor, void **values, int *minor_type, int *base, enum number_type *type

EXPORTED int cusparseSpMatGetSize(SHAPE_OUT)
{
    const char *name = __func__;
    REQUIRE(a && rows && columns && count);
    *rows = a->rows;
    *columns = a->columns;
    *count = a->format == SLICED_ELL ? a->nonzeros : sparse_value_count(a);
    return SPARSE_SUCCESS;
}

static int get(const char *name, enum format format, SHAPE_OUT, void **major, REST_OUT)
{
    REQUIRE(a && a->format == format && major && minor && values && minor_type && base && type);
    *major = a->major.data;
    *minor = a->minor.data;
    *values = a->values;
    *minor_type = a->minor.wide ? INDEX_64 : INDEX_32;
    *base = a->descr.base;
    *type = a->type;
    return cusparseSpMatGetSize(a, rows, columns, count);
}

#define GET(format, rows, major) \
    get(name, format, a, rows, columns, count, major, minor, values, minor_type, base, type)

#define GET_COMPRESSED(kind, format)                                                       \
    EXPORTED int cusparse##kind##Get(SHAPE_OUT, void **major, void **minor, void **values, \
                                     int *major_type, int *minor_type, int *base,          \
                                     enum number_type *type)                               \
    {                                                                                      \
        const char *name = __func__;                                                       \
        REQUIRE(major_type);                                                               \
        TRY(GET(format, rows, major));                                                     \
        *major_type = *minor_type;                                                         \
        return SPARSE_SUCCESS;                                                             \
    }

GET_COMPRESSED(Csr, CSR)
GET_COMPRESSED(Csc, CSC)

EXPORTED int cusparseCooGet(SHAPE_OUT, void **major, REST_OUT)
{
    const char *name = __func__;
    return GET(COO, rows, major);
}

EXPORTED int cusparseBlockedEllGet(const struct sparse *a, int64_t *rows, int64_t *columns,
                                   int64_t *block, int64_t *count, REST_OUT)
{
    const char *name = __func__;
    REQUIRE(block);
    TRY(GET(BLOCKED_ELL, rows, &(void *){NULL}));
    *block = a->block_height;
    *count /= a->rows;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseSpVecGet(const struct sparse *a, int64_t *columns, int64_t *count, REST_OUT)
{
    const char *name = __func__;
    return GET(VECTOR, &(int64_t){0}, &(void *){NULL});
}

GETTER(SpMatGetFormat, sparse, int, operand->format)
GETTER(SpMatGetIndexBase, sparse, int, operand->descr.base)
GETTER(SpVecGetIndexBase, sparse, int, operand->descr.base)
GETTER(SpMatGetStridedBatch, sparse, int, operand->batch_count)
VALUE_HOLDER(SpMat, sparse, values)
VALUE_HOLDER(SpVec, sparse, values)

#define CONSTANT(kind) ALSO(CreateConst##kind, Create##kind) ALSO(Const##kind##Get, kind##Get)
CONSTANT(Csr)
CONSTANT(Csc)
CONSTANT(Coo)
CONSTANT(BlockedEll)
CONSTANT(SpVec)
ALSO(CreateConstBsr, CreateBsr)
ALSO(CreateConstSlicedEll, CreateSlicedEll)
