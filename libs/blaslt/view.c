#include "libs/blaslt/descriptors.h"

#include <limits.h>
#include <sys/param.h>

int view_make(struct view *view, const char *function, const void *data,
              const struct layout *layout, int operation)
{
    if (!layout || (unsigned)operation > OP_C)
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "no layout, or an unknown operation");
    if ((unsigned)layout->order > ORDER_ROWS || layout->plane_offset || !number_size(layout->type))
        return stand_in_report(BLAS_NOT_SUPPORTED,
                               "%s: tiled orders, planar complex matrices and types narrower than "
                               "8 bits are not supported",
                               function);
    bool by_rows = layout->order == ORDER_ROWS, flipped = operation != OP_N;
    if (layout->rows < 0 || layout->columns < 0 || layout->batch_count < 0 ||
        layout->step < (by_rows ? layout->columns : layout->rows))
        return stand_in_refuse(BLAS_INVALID_VALUE, function,
                               "a size is negative or a leading dimension too small");
    if (MAX(MAX(layout->rows, layout->columns), layout->step) > INT_MAX)
        return stand_in_report(BLAS_NOT_SUPPORTED, "%s: sizes above %d are not supported", function,
                               INT_MAX);
    *view = (struct view){
        .data = (char *)data,
        .layout = *layout,
        .transposed = by_rows != flipped,
        .conjugated = operation == OP_C && number_is_complex(layout->type),
        .rows = flipped ? layout->columns : layout->rows,
        .columns = flipped ? layout->rows : layout->columns,
    };
    return BLAS_SUCCESS;
}

static struct matrix matrix_at(const struct view *view, char *data)
{
    int64_t rows = view->transposed ? view->columns : view->rows;
    int64_t columns = view->transposed ? view->rows : view->columns;
    /* OpenBLAS wants a step even in an empty matrix. */
    return (struct matrix){data, view->layout.type, rows, columns, rows ? view->layout.step : 1};
}

struct matrix view_member(const struct view *view, int64_t member)
{
    const struct layout *layout = &view->layout;
    if (!view->data || layout->batch_mode == BATCH_POINTERS)
        return matrix_at(view, view->data ? ((char **)view->data)[member] : NULL);
    int64_t offset = layout->batch_count > 1 ? member * layout->batch_stride : 0;
    return matrix_at(view, view->data + offset * (int64_t)number_size(layout->type));
}

bool view_may_be_accessed(const struct view *view, int64_t member, const struct lib_op *op,
                          const char *what, enum access access)
{
    if (!view->data)
        return true;
    if (view->layout.batch_mode == BATCH_POINTERS &&
        !lib_op_may_access(op, "an array of pointers", (char **)view->data + member, 1,
                           sizeof(char *), READS))
        return false;
    struct matrix matrix = view_member(view, member);
    return lib_op_may_access_matrix(op, what, &matrix, access);
}
