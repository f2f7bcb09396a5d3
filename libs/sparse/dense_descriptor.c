/* The generic interface's descriptors of dense vectors and matrices. */
#include "libs/sparse/descriptor.h"

static int create(const char *name, struct dense **result, struct dense x)
{
    REQUIRE(result);
    REQUIRE(x.rows >= 0 && x.columns >= 0 && x.step >= (x.by_row ? x.columns : x.rows));
    REQUIRE(number_size(x.type) && is_aligned_for(x.data, x.type));
    DEMAND(*result = malloc(sizeof x), SPARSE_ALLOC_FAILED);
    x.batch_count = 1;
    **result = x;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseCreateDnVec(struct dense **result, int64_t size, void *values,
                                 enum number_type type)
{
    return create(__func__, result, (struct dense){values, type, size, 1, .step = size});
}

EXPORTED int cusparseCreateDnMat(struct dense **result, int64_t rows, int64_t columns, int64_t step,
                                 void *values, enum number_type type, int order)
{
    const char *name = __func__;
    REQUIRE(order == ORDER_ROW || order == ORDER_COLUMN);
    return create(name, result,
                  (struct dense){values, type, rows, columns, step, .by_row = order == ORDER_ROW});
}

EXPORTED int cusparseDnVecGet(const struct dense *x, int64_t *size, void **values,
                              enum number_type *type)
{
    const char *name = __func__;
    REQUIRE(x && size && values && type);
    *size = x->rows;
    *values = x->data;
    *type = x->type;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseDnMatGet(const struct dense *x, int64_t *rows, int64_t *columns, int64_t *step,
                              void **values, enum number_type *type, int *order)
{
    const char *name = __func__;
    REQUIRE(x && columns && step && order);
    *columns = x->columns;
    *step = x->step;
    *order = x->by_row ? ORDER_ROW : ORDER_COLUMN;
    return cusparseDnVecGet(x, rows, values, type);
}

EXPORTED int cusparseDnMatSetStridedBatch(struct dense *x, int count, int64_t stride)
{
    const char *name = __func__;
    int64_t size = 0;
    REQUIRE(x && count > 0 && !__builtin_mul_overflow(x->rows, x->columns, &size));
    REQUIRE(is_stride(stride, count, size));
    x->batch_count = count;
    x->batch_stride = stride;
    return SPARSE_SUCCESS;
}

EXPORTED int cusparseDnMatGetStridedBatch(const struct dense *x, int *count, int64_t *stride)
{
    const char *name = __func__;
    REQUIRE(x && count && stride);
    *count = x->batch_count;
    *stride = x->batch_stride;
    return SPARSE_SUCCESS;
}

VALUE_HOLDER(DnVec, dense, data)
VALUE_HOLDER(DnMat, dense, data)
ALSO(CreateConstDnVec, CreateDnVec)
ALSO(CreateConstDnMat, CreateDnMat)
ALSO(ConstDnVecGet, DnVecGet)
ALSO(ConstDnMatGet, DnMatGet)
