/* Matrix products, in tiles that the workers share. oneDNN multiplies the tiles of floats. */
#include "libs/dnn/math/layers.h"
#include "libs/dnn/math/onednn.h"

#include <string.h>

struct product {
    const struct tensor *c, *a, *b;
    bool adds;
    int64_t height, width, across; /* of a tile; and the tiles in a row */
};

CPU_UNFUSED_WIDTHS static void multiply_doubles(const struct tensor *c, const struct tensor *a,
                                                const struct tensor *b, bool adds)
{
    for (int64_t i = 0; i < c->size[0]; i++) {
        double *restrict row = (double *)c->data + i * c->stride[0];
        if (!adds)
            memset(row, 0, c->size[1] * sizeof *row);
        for (int64_t k = 0; k < a->size[1]; k++) {
            double factor = ((const double *)a->data)[i * a->stride[0] + k * a->stride[1]];
            const double *terms = (const double *)b->data + k * b->stride[0];
            for (int64_t j = 0; j < c->size[1]; j++)
                row[j] += factor * terms[j * b->stride[1]];
        }
    }
}

static bool multiply_tile(const void *data, size_t index)
{
    const struct product *product = data;
    int64_t top = (int64_t)index / product->across * product->height;
    int64_t left = (int64_t)index % product->across * product->width;
    int64_t height = MIN(product->height, product->c->size[0] - top);
    int64_t width = MIN(product->width, product->c->size[1] - left);
    struct tensor a = tensor_narrow(product->a, 0, top, height);
    struct tensor b = tensor_narrow(product->b, 1, left, width);
    struct tensor c = tensor_narrow(product->c, 0, top, height);
    c = tensor_narrow(&c, 1, left, width);
    if (c.type == ELEMENT_FLOAT)
        return onednn_multiply(&c, &a, &b, product->adds);
    multiply_doubles(&c, &a, &b, product->adds);
    return true;
}

static bool is_contiguous_along(const struct tensor *matrix, int axis)
{
    return matrix->stride[axis] == 1 && matrix->stride[!axis] >= matrix->size[axis];
}

static struct tensor as_factor(const struct tensor *matrix, enum element_type type)
{
    if (matrix->type == type && (is_contiguous_along(matrix, 0) || is_contiguous_along(matrix, 1)))
        return tensor_with_rank(matrix, 2);
    /* A copy keeps the order of the axes, since transposing is slow. */
    struct tensor copy = tensor_like(matrix, type);
    if (!tensor_copy(&copy, REPLACE, matrix))
        copy.data = NULL;
    return copy;
}

bool matrix_multiply(const struct tensor *c, const struct tensor *a, const struct tensor *b,
                     bool adds)
{
    if (!tensor_count(c) || !a->size[1])
        return adds || tensor_fill(c, 0);
    enum element_type type = ELEMENT_DOUBLE;
    if (element_working_type(a->type) == ELEMENT_FLOAT &&
        element_working_type(b->type) == ELEMENT_FLOAT && onednn_is_available())
        type = ELEMENT_FLOAT;
    bool is_direct = c->type == type && is_contiguous_along(c, 1);
    TEMPORARY left = as_factor(a, type);
    TEMPORARY right = as_factor(b, type);
    TEMPORARY result = is_direct ? tensor_with_rank(c, 2) : tensor_allocate(c, type, false);
    struct product product = {&result, &left, &right, adds && is_direct, 256, 256, 0};
    product.across = howmany(c->size[1], product.width);
    return left.data && right.data && result.data &&
           dnn_share(howmany(c->size[0], product.height) * product.across, multiply_tile,
                     &product) &&
           (is_direct || tensor_copy(c, adds ? ACCUMULATE : REPLACE, &result));
}
