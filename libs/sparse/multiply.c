/* The usual layouts go to the kernels as they are. Any other is first copied into CSR. */
#include "libs/sparse/multiply.h"

#include "libs/sparse/kernels.h"

#include <stdlib.h>
#include <sys/param.h>

struct job {
    struct product product;
    const struct kernels *kernels;
    int64_t piece_count;
    char *sums;
    size_t sums_size; /* of one piece */
};

static bool is_by_rows(const struct sparse *a)
{
    return sparse_has_offsets(a) && !a->transposed;
}

static bool is_scattered(const struct sparse *a, int64_t columns)
{
    return columns == 1 && (a->format == COO || a->format == CSR || a->format == CSC);
}

/* Gives each piece as many entries and lines as the next. Whatever the offsets hold, the pieces
 * cover every line, so one of them meets an offset that is wild. */
static int64_t first_line(const struct job *job, size_t piece)
{
    const struct sparse *a = &job->product.a;
    int64_t low = 0, high = sparse_line_count(a);
    if (piece == 0 || (int64_t)piece == job->piece_count)
        return piece ? high : 0;
    int64_t target = sparse_piece_start(a->count + high, piece, job->piece_count);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (index_get(a->major, middle) < target - middle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool multiply_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    return job->kernels->multiply(&job->product, first_line(job, piece),
                                  first_line(job, piece + 1));
}

static bool scatter_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    const struct sparse *a = &job->product.a;
    int64_t bounds[2];
    for (size_t k = 0; k < 2; k++)
        bounds[k] = a->format == COO ? sparse_piece_start(a->count, piece + k, job->piece_count)
                                     : first_line(job, piece + k);
    return job->kernels->scatter(&job->product, bounds[0], bounds[1],
                                 job->sums + piece * job->sums_size);
}

/* A kernel only says that it met a wild index. Listing the entries says which. */
static bool explain_failure(const struct lib_op *op, const struct sparse *a)
{
    struct pattern pattern;
    if (pattern_list(op, a, &pattern))
        lib_op_fail_out_of_bounds(op, "a sparse operand changed while it was being read");
    pattern_free(&pattern);
    return false;
}

static bool run_kernels(const struct lib_op *op, const struct product *product)
{
    const struct sparse *a = &product->a;
    struct job job = {*product, .kernels = sparse_kernels(a->type)};
    double terms = ((double)sparse_value_count(a) + (double)a->rows) * (double)product->c.columns;
    if (is_by_rows(a)) {
        job.piece_count = sparse_piece_count(terms, sparse_line_count(a));
        return lib_op_share(job.piece_count, multiply_piece, &job) || explain_failure(op, a);
    }
    /* Each piece has sums of its own, so it pays only if it has several terms for each. */
    job.piece_count = sparse_piece_count(terms, MIN(a->count / a->rows / 4, 16));
    job.sums_size =
        a->rows * (number_is_complex(a->type) ? sizeof(double complex) : sizeof(double));
    if (!(job.sums = sparse_allocate(job.piece_count, job.sums_size)))
        return false;
    bool done = lib_op_share(job.piece_count, scatter_piece, &job) || explain_failure(op, a);
    if (done)
        job.kernels->collect(product, job.sums, (int)job.piece_count);
    free(job.sums);
    return done;
}

/* Brings the operands to the working type, and the result back. */
static bool convert_and_run(const struct sparse_call *call, const struct sparse *a,
                            const struct dense *x, const struct dense *y)
{
    enum number_type type = number_working_type(call->compute);
    struct dense given = {a->values, a->type, sparse_value_count(a), 1,
                          .conjugated = a->conjugated};
    struct dense values = dense_by_rows(&given, type);
    struct product product = {*a, dense_by_rows(x, type),
                              y->type == type ? *y : dense_duplicate(y, type), call->alpha.value,
                              call->beta.value};
    product.a.values = values.data;
    product.a.type = type;
    bool done = values.data && product.b.data && product.c.data && run_kernels(&call->op, &product);
    if (done && y->type != type)
        dense_copy(y, &product.c);
    dense_release(&values, &given);
    dense_release(&product.b, x);
    dense_release(&product.c, y);
    return done;
}

static bool multiply(const struct sparse_call *call, const struct sparse *a, const struct dense *x,
                     const struct dense *y)
{
    const struct lib_op *op = &call->op;
    if (!dense_may_access(op, "the dense result", y, sparse_result_access(call)))
        return false;
    if (!y->rows || !y->columns || !a->count || call->alpha.value == 0) {
        dense_scale_result(y, call->beta.value);
        return true;
    }
    bool is_direct = is_by_rows(a) || is_scattered(a, y->columns);
    if (is_direct && !hostwarp_private_is_checked())
        return sparse_may_access_indices(op, a, READS) && sparse_may_access_values(op, a, READS) &&
               dense_may_access(op, "the dense factor", x, READS) && convert_and_run(call, a, x, y);
    struct pattern pattern = {0};
    struct sparse csr = {0};
    bool done =
        sparse_may_access_values(op, a, EXISTS) && pattern_list(op, a, &pattern) &&
        pattern_may_access_values(op, &pattern, a, READS) &&
        pattern_may_access_rows(op, "the dense factor", &pattern, x, READS) &&
        (is_direct || (pattern_group(&pattern) &&
                       pattern_to_csr(&pattern, a, number_working_type(call->compute), &csr))) &&
        convert_and_run(call, is_direct ? a : &csr, x, y);
    pattern_free(&pattern);
    sparse_free(&csr);
    return done;
}

bool sparse_run_product(struct sparse_call *call)
{
    for (int member = 0; member < MAX(call->y.batch_count, 1); member++) {
        struct sparse a = sparse_member(&call->a, member);
        struct dense x = dense_member(&call->x, member), y = dense_member(&call->y, member);
        if (!multiply(call, &a, &x, &y))
            return false;
    }
    return true;
}
