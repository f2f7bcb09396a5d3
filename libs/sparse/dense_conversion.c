/* Between a dense matrix, which is the call's X, and a sparse one, its A. */
#include "libs/sparse/legacy.h"
#include "libs/sparse/rules.h"

#include <string.h>

static const char DENSE[] = "the dense matrix";

/* Copies each stored entry, bit for bit, to or from the dense matrix. The rest becomes 0. */
static bool copy_entries(const struct sparse_call *call, bool to_dense)
{
    const struct lib_op *op = &call->op;
    const struct sparse *a = &call->a;
    size_t size = number_size(a->type);
    struct pattern pattern = {0};
    bool done = sparse_may_access_values(op, a, to_dense ? EXISTS : WRITES) &&
                pattern_list(op, a, &pattern) &&
                (!to_dense || pattern_may_access_values(op, &pattern, a, READS)) &&
                dense_may_access(op, DENSE, &call->x, to_dense ? WRITES : READS_IN_PART);
    struct dense values = {a->values, a->type, sparse_value_count(a), .columns = 1};
    if (done)
        dense_scale_result(to_dense ? &call->x : &values, 0);
    for (int64_t k = 0; done && k < pattern.count; k++) {
        const struct entry *entry = &pattern.entries[k];
        char *dense = dense_address(&call->x, entry->row, entry->column);
        char *sparse = values.data + entry->place * size;
        memmove(to_dense ? dense : sparse, to_dense ? sparse : dense, size);
    }
    pattern_free(&pattern);
    return done;
}

static bool run_to_dense(struct sparse_call *call)
{
    return copy_entries(call, true);
}

/* The program has chosen the blocks. */
static bool run_to_blocked_ell(struct sparse_call *call)
{
    return copy_entries(call, false);
}

/* Counts the elements that are not 0, and lists as many as there is room for. */
static int64_t scan(const struct dense *x, struct pattern *pattern, int64_t room)
{
    struct dense stored = dense_apply(x->by_row ? OP_T : OP_N, x);
    int64_t count = 0;
    for (int64_t j = 0; stored.rows && j < stored.columns; j++) {
        for (int64_t i = 0; i < stored.rows; i++) {
            if (dense_get(&stored, i, j) != 0 && count++ < room)
                pattern_add(pattern, x->by_row ? j : i, x->by_row ? i : j,
                            dense_place(&stored, i, j));
        }
    }
    return count;
}

/* The pattern's rows are the lines of A. */
static bool list_nonzeros(const struct sparse_call *call, struct pattern *pattern)
{
    struct dense x = dense_apply(call->a.transposed ? OP_T : OP_N, &call->x);
    *pattern = (struct pattern){0};
    if (!dense_may_access(&call->op, DENSE, &x, READS))
        return false;
    int64_t count = scan(&x, NULL, 0);
    if (!pattern_create(pattern, x.rows, x.columns, count))
        return false;
    scan(&x, pattern, count);
    return pattern_group(pattern);
}

static bool write_any_offsets(const struct sparse_call *call, const struct pattern *pattern)
{
    return call->a.format == COO || !call->a.major.data ||
           pattern_write_offsets(&call->op, pattern, &call->a);
}

/* The calling thread waits for this. */
static bool run_analysis(struct sparse_call *call)
{
    struct pattern pattern;
    bool done = list_nonzeros(call, &pattern) && write_any_offsets(call, &pattern);
    *(int64_t *)call->arrays[0] = pattern.count;
    pattern_free(&pattern);
    return done;
}

/* It needs nothing of the analysis, since a program may bring a new descriptor. */
static bool run_to_sparse(struct sparse_call *call)
{
    struct pattern pattern;
    bool done = list_nonzeros(call, &pattern) && write_any_offsets(call, &pattern) &&
                pattern_write_indices(&call->op, &pattern, &call->a) &&
                pattern_write_values(&call->op, &pattern, &call->a, call->x.data);
    pattern_free(&pattern);
    return done;
}

#define TO_DENSE \
    const struct sparse_handle *handle, struct sparse *a, const struct dense *x, int algorithm
#define TO_SPARSE \
    const struct sparse_handle *handle, const struct dense *x, struct sparse *a, int algorithm
#define ARGUMENTS(run) run, handle, a, x, algorithm

static int describe(const char *name, bool (*run)(struct sparse_call *call), TO_DENSE,
                    struct sparse_call *call)
{
    REQUIRE(handle && a && x && algorithm == 0);
    if (a->format == BLOCKED_ELL && run != run_to_dense)
        run = run_to_blocked_ell;
    else
        SUPPORT(a->format == COO || a->format == CSR || a->format == CSC);
    SUPPORT(a->type == x->type && a->type != R_32I);
    SUPPORT(a->batch_count == 1 && x->batch_count == 1);
    REQUIRE(a->rows == x->rows && a->columns == x->columns);
    *call = (struct sparse_call){.run = run, .a = *a, .x = *x};
    return SPARSE_SUCCESS;
}

BUFFER_SIZE(SparseToDense_bufferSize, describe, TO_DENSE, ARGUMENTS(run_to_dense))
SUBMIT(SparseToDense, describe, TO_DENSE, ARGUMENTS(run_to_dense))
BUFFER_SIZE(DenseToSparse_bufferSize, describe, TO_SPARSE, ARGUMENTS(run_to_sparse))
SUBMIT(DenseToSparse_convert, describe, TO_SPARSE, ARGUMENTS(run_to_sparse))

EXPORTED int cusparseDenseToSparse_analysis(TO_SPARSE)
{
    struct sparse_call call;
    TRY(describe(__func__, ARGUMENTS(run_analysis), &call));
    call.arrays[0] = &a->count;
    return a->format == BLOCKED_ELL ? SPARSE_SUCCESS : sparse_wait_for(handle, __func__, &call);
}

/* ---- Counting, in the legacy interface ---- */

static bool run_nnz(struct sparse_call *call)
{
    struct pattern pattern;
    bool done = list_nonzeros(call, &pattern) && legacy_give_counts(call, &pattern);
    pattern_free(&pattern);
    return done;
}

static int nnz(struct legacy *in)
{
    TRY(legacy_dense(in, OP_N, in->x, in->m, in->x_step, &in->call.x));
    in->call.a.transposed = in->direction == BY_COLUMN;
    return legacy_submit(in, run_nnz);
}

TYPED(nnz, nnz, DIRECTION, M, N, DESCR(a), X, X_STEP, ARRAY(0), RESULT)
