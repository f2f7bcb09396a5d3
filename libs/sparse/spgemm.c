/* The steps of SpGEMM, and of its form that reuses a pattern. A step whose buffer is NULL is only
 * asked for the buffer's size. */
#include "libs/sparse/expand.h"
#include "libs/sparse/rules.h"

PLAN_TYPE(SpGEMM_createDescr, SpGEMM_destroyDescr)

/* The calling thread waits for this. */
static bool run_expansion(struct sparse_call *call)
{
    struct kept product = {0};
    bool done = sparse_expand(call, call->option, &product, &call->plan->term_count);
    *(int64_t *)call->arrays[0] = product.pattern.count;
    plan_keep(call->plan, &product,
              done && call->option != TERMS_ONLY && !is_too_large(&call->c, product.pattern.count));
    return done;
}

static bool write_values(const struct sparse_call *call, const struct kept *product)
{
    struct sparse c = call->c;
    c.count = product->pattern.count;
    if (c.count > call->c.count || !product->numbers)
        return lib_op_fail_out_of_bounds(&call->op, "the factors are not those that were analysed");
    if (!sparse_may_access_values(&call->op, &c, sparse_result_access(call)))
        return false;
    for (int64_t k = 0; k < c.count; k++)
        sparse_update(call, c.type, c.values, k, ((const double complex *)product->numbers)[k]);
    return true;
}

static bool run_copy(struct sparse_call *call)
{
    const struct kept *product = &call->plan->kept;
    pthread_rwlock_rdlock(&call->plan->lock);
    bool done = (!call->c.major.data && !product->pattern.count) ||
                (pattern_write_offsets(&call->op, &product->pattern, &call->c) &&
                 pattern_write_indices(&call->op, &product->pattern, &call->c) &&
                 (call->option != WITH_VALUES || write_values(call, product)));
    pthread_rwlock_unlock(&call->plan->lock);
    return done;
}

static bool run_again(struct sparse_call *call)
{
    struct kept product = {0};
    bool done =
        sparse_expand(call, WITH_VALUES, &product, &(int64_t){0}) && write_values(call, &product);
    kept_free(&product);
    return done;
}

#define HEAD const struct sparse_handle *handle, int op_a, int op_b
#define PATTERN_PARAMETERS                                                                      \
    HEAD, const struct sparse *a, const struct sparse *b, struct sparse *c, unsigned algorithm, \
        struct plan *plan
#define PARAMETERS                                                                             \
    HEAD, const void *alpha, const struct sparse *a, const struct sparse *b, const void *beta, \
        struct sparse *c, enum number_type compute, unsigned algorithm, struct plan *plan
#define PATTERN_ARGUMENTS handle, op_a, op_b, a, b, c, algorithm, plan
#define ARGUMENTS handle, op_a, op_b, alpha, a, b, beta, c, compute, algorithm, plan

enum { FIRST_FOR_REUSE = 1, LAST_FOR_REUSE, LAST_ALGORITHM = 5 };

static int describe_patterns(const char *name, enum use use, PATTERN_PARAMETERS,
                             struct sparse_call *call)
{
    REQUIRE(handle && a && b && c && plan && algorithm <= LAST_ALGORITHM);
    REQUIRE((unsigned)op_a <= OP_C && (unsigned)op_b <= OP_C);
    SUPPORT(op_a == OP_N && op_b == OP_N);
    SUPPORT(a->format == CSR && b->format == CSR && c->format == CSR);
    SUPPORT(a->minor.wide == c->minor.wide && b->minor.wide == c->minor.wide);
    SUPPORT(use == FOR_GEMM ? algorithm != FIRST_FOR_REUSE && algorithm != LAST_FOR_REUSE
                            : !c->minor.wide);
    SUPPORT(a->batch_count == 1 && b->batch_count == 1 && c->batch_count == 1);
    REQUIRE(a->rows == c->rows && a->columns == b->rows && b->columns == c->columns);
    *call = (struct sparse_call){.a = *a, .b = *b, .c = *c, .plan = plan};
    return SPARSE_SUCCESS;
}

static int describe(const char *name, enum use use, PARAMETERS, struct sparse_call *call)
{
    REQUIRE(alpha && beta);
    TRY(describe_patterns(name, use, PATTERN_ARGUMENTS, call));
    TRY(sparse_check_types(name, use, a->type, b->type, c->type, compute));
    call->alpha = sparse_scalar(handle, alpha, compute);
    call->beta = sparse_scalar(handle, beta, compute);
    return SPARSE_SUCCESS;
}

/* Once the pattern is known, the result's descriptor says how many entries it has. */
static int expand(const char *name, const struct sparse_handle *handle, struct sparse_call *call,
                  enum expansion expansion, struct sparse *c, size_t *size, const void *buffer)
{
    REQUIRE(size);
    if (!buffer)
        return sparse_answer_size(name, SPARSE_SUCCESS, size);
    int64_t count = 0;
    call->run = run_expansion;
    call->option = expansion;
    call->arrays[0] = &count;
    TRY(sparse_wait_for(handle, name, call));
    if (expansion == TERMS_ONLY)
        return SPARSE_SUCCESS;
    DEMAND(!is_too_large(c, count), SPARSE_INSUFFICIENT_RESOURCES);
    c->count = count;
    call->plan->analysed = *c;
    call->plan->stage = ANALYSED;
    return SPARSE_SUCCESS;
}

static int finish(const char *name, const struct sparse_handle *handle, struct sparse_call *call,
                  bool (*run)(struct sparse_call *call), enum expansion expansion)
{
    const struct plan *plan = call->plan;
    REQUIRE(plan->stage == ANALYSED && plan->analysed.rows == call->c.rows);
    call->run = run;
    call->option = expansion;
    return sparse_submit(handle, name, call);
}

EXPORTED int cusparseSpGEMM_workEstimation(PARAMETERS, size_t *size, const void *buffer)
{
    struct sparse_call call;
    TRY(describe(__func__, FOR_GEMM, ARGUMENTS, &call));
    return expand(__func__, handle, &call, TERMS_ONLY, c, size, buffer);
}

EXPORTED int cusparseSpGEMM_getNumProducts(const struct plan *plan, int64_t *count)
{
    const char *name = __func__;
    REQUIRE(plan && count);
    *count = plan->term_count;
    return SPARSE_SUCCESS;
}

/* The fraction would bound a GPU's buffers, and ours are the same whatever it is. */
EXPORTED int cusparseSpGEMM_estimateMemory(PARAMETERS, float fraction, size_t *own_size,
                                           const void *buffer, size_t *next_size)
{
    (void)fraction;
    struct sparse_call call;
    return sparse_answer_size(__func__, describe(__func__, FOR_GEMM, ARGUMENTS, &call),
                              buffer ? next_size : own_size);
}

EXPORTED int cusparseSpGEMM_compute(PARAMETERS, size_t *size, const void *buffer)
{
    struct sparse_call call;
    TRY(describe(__func__, FOR_GEMM, ARGUMENTS, &call));
    return expand(__func__, handle, &call, WITH_VALUES, c, size, buffer);
}

/* As on a GPU, the scalars that count are those of this step. */
EXPORTED int cusparseSpGEMM_copy(PARAMETERS)
{
    struct sparse_call call;
    TRY(describe(__func__, FOR_GEMM, ARGUMENTS, &call));
    return finish(__func__, handle, &call, run_copy, WITH_VALUES);
}

EXPORTED int cusparseSpGEMMreuse_workEstimation(PATTERN_PARAMETERS, size_t *size,
                                                const void *buffer)
{
    struct sparse_call call;
    TRY(describe_patterns(__func__, FOR_GEMM_REUSE, PATTERN_ARGUMENTS, &call));
    return expand(__func__, handle, &call, TERMS_ONLY, c, size, buffer);
}

EXPORTED int cusparseSpGEMMreuse_nnz(PATTERN_PARAMETERS, size_t *size, const void *buffer,
                                     size_t *second_size, const void *second, size_t *third_size)
{
    struct sparse_call call;
    TRY(describe_patterns(__func__, FOR_GEMM_REUSE, PATTERN_ARGUMENTS, &call));
    if (!buffer || !second) {
        TRY(sparse_answer_size(__func__, SPARSE_SUCCESS, second_size));
        TRY(sparse_answer_size(__func__, SPARSE_SUCCESS, third_size));
    }
    return expand(__func__, handle, &call, PATTERN_ONLY, c, size, second ? buffer : NULL);
}

EXPORTED int cusparseSpGEMMreuse_copy(PATTERN_PARAMETERS, size_t *size, const void *buffer)
{
    struct sparse_call call;
    TRY(describe_patterns(__func__, FOR_GEMM_REUSE, PATTERN_ARGUMENTS, &call));
    return buffer ? finish(__func__, handle, &call, run_copy, PATTERN_ONLY)
                  : sparse_answer_size(__func__, SPARSE_SUCCESS, size);
}

EXPORTED int cusparseSpGEMMreuse_compute(PARAMETERS)
{
    struct sparse_call call;
    TRY(describe(__func__, FOR_GEMM_REUSE, ARGUMENTS, &call));
    return finish(__func__, handle, &call, run_again, WITH_VALUES);
}
