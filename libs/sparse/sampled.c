/* SDDMM: those elements of a product of dense matrices that a sparse matrix has entries for. */
#include "libs/sparse/kernels.h"
#include "libs/sparse/multiply.h"
#include "libs/sparse/rules.h"

struct job {
    const struct sparse_call *call;
    struct sparse c;
    struct pattern pattern;
    struct dense left, right; /* the second is transposed, so both have a row for each sum */
    int64_t piece_count;
};

static bool sample_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    const struct kernels *kernels = sparse_kernels(job->left.type);
    int64_t end = sparse_piece_start(job->pattern.count, piece + 1, job->piece_count);
    for (int64_t k = sparse_piece_start(job->pattern.count, piece, job->piece_count); k < end;
         k++) {
        const struct entry *entry = &job->pattern.entries[k];
        double complex sum =
            kernels->dot(dense_address(&job->left, entry->row, 0),
                         dense_address(&job->right, entry->column, 0), job->left.columns);
        sparse_update(job->call, job->c.type, job->c.values, entry->place, sum);
    }
    return true;
}

static bool may_access_left(const struct lib_op *op, const struct job *job, const struct dense *x)
{
    if (!hostwarp_private_is_checked())
        return dense_may_access(op, "the left factor", x, READS);
    struct sparse transposed = sparse_apply(OP_T, &job->c);
    struct pattern pattern;
    bool allowed = pattern_list(op, &transposed, &pattern) &&
                   pattern_may_access_rows(op, "the left factor", &pattern, x, READS);
    pattern_free(&pattern);
    return allowed;
}

static bool sample(const struct sparse_call *call, int member)
{
    const struct lib_op *op = &call->op;
    struct job job = {call, .c = sparse_member(&call->c, member)};
    struct dense x = dense_member(&call->x, member), y = dense_member(&call->y, member);
    bool done = sparse_may_access_values(op, &job.c, EXISTS) &&
                pattern_list(op, &job.c, &job.pattern) &&
                pattern_may_access_values(op, &job.pattern, &job.c, sparse_result_access(call)) &&
                may_access_left(op, &job, &x) &&
                pattern_may_access_rows(op, "the right factor", &job.pattern, &y, READS);
    if (done) {
        job.left = dense_by_rows(&x, call->compute);
        job.right = dense_by_rows(&y, call->compute);
        job.piece_count = sparse_piece_count((double)job.pattern.count * ((double)x.columns + 16),
                                             job.pattern.count);
        done = job.left.data && job.right.data && lib_op_share(job.piece_count, sample_piece, &job);
        dense_release(&job.left, &x);
        dense_release(&job.right, &y);
    }
    pattern_free(&job.pattern);
    return done;
}

static bool run_sampled(struct sparse_call *call)
{
    for (int member = 0; member < call->c.batch_count; member++) {
        if (!sample(call, member))
            return false;
    }
    return true;
}

#define PARAMETERS                                                                              \
    const struct sparse_handle *handle, int op_x, int op_y, const void *alpha,                  \
        const struct dense *x, const struct dense *y, const void *beta, const struct sparse *c, \
        enum number_type compute, int algorithm
#define ARGUMENTS handle, op_x, op_y, alpha, x, y, beta, c, compute, algorithm

static int describe(const char *name, PARAMETERS, struct sparse_call *call)
{
    REQUIRE(handle && alpha && x && y && beta && c && algorithm == 0);
    REQUIRE(is_operation_on(op_x, x->type) && is_operation_on(op_y, y->type));
    SUPPORT(c->format == CSR || c->format == BSR);
    TRY(sparse_check_types(name, c->format == CSR ? FOR_SAMPLED_CSR : FOR_SAMPLED_BSR, x->type,
                           y->type, c->type, compute));
    struct dense right = dense_apply(op_y, y);
    *call = (struct sparse_call){
        .run = run_sampled,
        .c = *c,
        .x = dense_apply(op_x, x),
        .y = dense_apply(OP_T, &right),
        .alpha = sparse_scalar(handle, alpha, compute),
        .beta = sparse_scalar(handle, beta, compute),
        .compute = compute,
    };
    REQUIRE(call->x.rows == c->rows && call->x.columns == right.rows &&
            right.columns == c->columns);
    REQUIRE(x->batch_count == c->batch_count && y->batch_count == c->batch_count);
    return SPARSE_SUCCESS;
}

BUFFER_SIZE(SDDMM_bufferSize, describe, PARAMETERS, ARGUMENTS)
PREPROCESS(SDDMM_preprocess, describe, PARAMETERS, ARGUMENTS)
SUBMIT(SDDMM, describe, PARAMETERS, ARGUMENTS)
