/* Batches of matrix products, of which each may use only the first rows and columns. */
#include "libs/dnn/graph/graph.h"

/* Each batch size of an operand must divide the output's: neighbours then share a matrix. */
static bool suits_batch(const struct tensor *tensor, const struct tensor *c)
{
    bool suits = tensor->rank == c->rank;
    for (int i = 0; suits && i < c->rank - 2; i++)
        suits = c->size[i] % tensor->size[i] == 0;
    return suits;
}

static enum dnn_status check_matmul(const struct frame *frame)
{
    const struct tensor *a = operand(frame, MATMUL_A), *b = operand(frame, MATMUL_B),
                        *c = operand(frame, MATMUL_C);
    int row = c->rank - 2, column = c->rank - 1;
    REQUIRE(row >= 0 && suits_batch(a, c) && suits_batch(b, c),
            "the ranks or the batches do not match");
    REQUIRE(a->size[row] == c->size[row] && b->size[column] == c->size[column] &&
                a->size[column] == b->size[row],
            "the matrices' sizes do not match");
    for (enum name name = MATMUL_M; name <= MATMUL_K; name++)
        REQUIRE(!operand(frame, name) || suits_batch(operand(frame, name), c),
                "an override does not suit the batch");
    return DNN_SUCCESS;
}

static struct tensor matrix_of(const struct frame *frame, enum name name, int64_t index)
{
    const struct tensor *c = operand(frame, MATMUL_C);
    struct tensor view = *operand(frame, name);
    for (int i = c->rank - 3; i >= 0; index /= c->size[i--])
        view = tensor_narrow(&view, i, index % c->size[i] / (c->size[i] / view.size[i]), 1);
    return tensor_with_rank(&view, 2);
}

static int64_t used_size(const struct frame *frame, enum name name, int64_t index, int64_t size)
{
    if (!operand(frame, name))
        return size;
    struct tensor override = matrix_of(frame, name, index);
    return (int64_t)fmin(fmax(tensor_get(&override, 0), 0), (double)size);
}

static bool multiply_one(const void *data, size_t piece)
{
    const struct frame *frame = data;
    int64_t index = (int64_t)piece;
    struct tensor a = matrix_of(frame, MATMUL_A, index), b = matrix_of(frame, MATMUL_B, index);
    struct tensor whole = matrix_of(frame, MATMUL_C, index), c = whole;
    a.size[0] = c.size[0] = used_size(frame, MATMUL_M, index, c.size[0]);
    b.size[1] = c.size[1] = used_size(frame, MATMUL_N, index, c.size[1]);
    a.size[1] = b.size[0] = used_size(frame, MATMUL_K, index, a.size[1]);
    double padding = body_real(body_part(frame->node->body, MATMUL_HOW), PRODUCT_PADDING, 0);
    return (tensor_same_shape(&c, &whole) || tensor_fill(&whole, padding)) &&
           matrix_multiply(&c, &a, &b, false);
}

static bool run_matmul(const struct frame *frame)
{
    const struct tensor *c = operand(frame, MATMUL_C);
    return dnn_share(tensor_count(c) / c->size[c->rank - 2] / c->size[c->rank - 1], multiply_one,
                     frame);
}

const struct operation matmul_operation = {check_matmul, run_matmul, always, PREFERS_SLICES};
