/* Routines on a sparse vector, which is the call's A, and a dense one, its Y. */
#include "libs/sparse/rules.h"

#include <string.h>

static void copy_element(const struct sparse_call *call, const struct entry *entry, bool gathers)
{
    size_t size = number_size(call->y.type);
    char *sparse = (char *)call->a.values + entry->place * size;
    char *dense = call->y.data + entry->column * size;
    memmove(gathers ? sparse : dense, gathers ? dense : sparse, size);
}

static void gather(const struct sparse_call *call, const struct entry *entry)
{
    copy_element(call, entry, true);
}

static void scatter(const struct sparse_call *call, const struct entry *entry)
{
    copy_element(call, entry, false);
}

static void add(const struct sparse_call *call, const struct entry *entry)
{
    dense_set(&call->y, entry->column, 0,
              dense_get(&call->y, entry->column, 0) +
                  times(call->alpha.value, sparse_value(&call->a, entry->place)));
}

static void rotate(const struct sparse_call *call, const struct entry *entry)
{
    double complex c = call->alpha.value, s = call->beta.value;
    double complex x = sparse_value(&call->a, entry->place);
    double complex y = dense_get(&call->y, entry->column, 0);
    number_store(call->a.type, call->a.values, entry->place, times(c, x) + times(s, y));
    dense_set(&call->y, entry->column, 0, times(c, y) - times(s, x));
}

/* Adds pairwise, as a GPU does. */
static double complex dot(const struct sparse_call *call, const struct entry *entries,
                          int64_t count)
{
    if (count > 64)
        return dot(call, entries, count / 2) + dot(call, entries + count / 2, count - count / 2);
    double complex sum = 0;
    for (const struct entry *entry = entries; entry < entries + count; entry++)
        sum += times(sparse_value(&call->a, entry->place), dense_get(&call->y, entry->column, 0));
    return sum;
}

enum routine { GATHER, SCATTER, AXPBY, ROTATE, DOT };

static const struct {
    void (*visit)(const struct sparse_call *call, const struct entry *entry);
    enum access of_sparse, of_dense;
} routines[] = {
    [GATHER] = {gather, WRITES, READS}, [SCATTER] = {scatter, READS, WRITES},
    [AXPBY] = {add, READS, EXISTS},     [ROTATE] = {rotate, UPDATES, UPDATES},
    [DOT] = {NULL, READS, READS},
};

static bool run(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    const char *what = "the dense vector";
    struct pattern pattern;
    bool done =
        pattern_list(op, &call->a, &pattern) &&
        sparse_may_access_values(op, &call->a, routines[call->option].of_sparse) &&
        pattern_may_access_rows(op, what, &pattern, &call->y, routines[call->option].of_dense);
    if (done && call->option == AXPBY &&
        (done = dense_may_access(op, what, &call->y, sparse_result_access(call))))
        dense_scale_result(&call->y, call->beta.value);
    if (call->option == DOT)
        done = done &&
               sparse_give_result(call, call->compute, dot(call, pattern.entries, pattern.count));
    for (int64_t k = 0; done && call->option != DOT && k < pattern.count; k++)
        routines[call->option].visit(call, &pattern.entries[k]);
    pattern_free(&pattern);
    return done;
}

static int describe(const char *name, const struct sparse_handle *handle, enum routine routine,
                    const struct sparse *x, const struct dense *y, struct sparse_call *call)
{
    REQUIRE(handle && x && y && x->format == VECTOR && x->columns == y->rows && y->columns == 1);
    SUPPORT(x->type == y->type && x->type != R_32I);
    *call = (struct sparse_call){.run = run, .a = *x, .y = *y, .option = routine};
    return SPARSE_SUCCESS;
}

/* The scalars have the working type. */
static int submit(const char *name, const struct sparse_handle *handle, enum routine routine,
                  const void *alpha, const void *beta, const struct sparse *x,
                  const struct dense *y)
{
    struct sparse_call call;
    TRY(describe(name, handle, routine, x, y, &call));
    if (routine == AXPBY || routine == ROTATE) {
        REQUIRE(alpha && beta);
        SUPPORT(number_size(number_real_type(x->type)) > 1);
        call.alpha = sparse_scalar(handle, alpha, number_working_type(x->type));
        call.beta = sparse_scalar(handle, beta, number_working_type(x->type));
    }
    return sparse_submit(handle, name, &call);
}

EXPORTED int cusparseGather(const struct sparse_handle *handle, const struct dense *y,
                            const struct sparse *x)
{
    return submit(__func__, handle, GATHER, NULL, NULL, x, y);
}

EXPORTED int cusparseScatter(const struct sparse_handle *handle, const struct sparse *x,
                             const struct dense *y)
{
    return submit(__func__, handle, SCATTER, NULL, NULL, x, y);
}

EXPORTED int cusparseAxpby(const struct sparse_handle *handle, const void *alpha,
                           const struct sparse *x, const void *beta, const struct dense *y)
{
    return submit(__func__, handle, AXPBY, alpha, beta, x, y);
}

EXPORTED int cusparseRot(const struct sparse_handle *handle, const void *cosine, const void *sine,
                         const struct sparse *x, const struct dense *y)
{
    return submit(__func__, handle, ROTATE, cosine, sine, x, y);
}

#define PARAMETERS                                                             \
    const struct sparse_handle *handle, int operation, const struct sparse *x, \
        const struct dense *y, void *result, enum number_type compute
#define ARGUMENTS handle, operation, x, y, result, compute

static int describe_dot(const char *name, PARAMETERS, struct sparse_call *call)
{
    TRY(describe(name, handle, DOT, x, y, call));
    TRY(sparse_check_types(name, FOR_DOT, x->type, y->type, NO_TYPE, compute));
    REQUIRE(result && operation != OP_T && is_operation_on(operation, x->type));
    call->a.conjugated = operation == OP_C;
    call->result = result;
    call->compute = compute;
    return SPARSE_SUCCESS;
}

BUFFER_SIZE(SpVV_bufferSize, describe_dot, PARAMETERS, ARGUMENTS)
SUBMIT(SpVV, describe_dot, PARAMETERS, ARGUMENTS)
