/* SpSV and SpSM. As on a GPU, the analysis copies the matrix, and a solve uses only that copy. */
#include "libs/sparse/rules.h"
#include "libs/sparse/triangle.h"

PLAN_TYPE(SpSV_createDescr, SpSV_destroyDescr)
PLAN_TYPE(SpSM_createDescr, SpSM_destroyDescr)

static bool run_analysis(struct sparse_call *call)
{
    struct kept triangle = {0};
    return plan_keep(call->plan, &triangle,
                     triangle_list(&call->op, &call->a, &triangle) &&
                         triangle_load(&call->op, &call->a, &triangle));
}

static bool run_solve(struct sparse_call *call)
{
    pthread_rwlock_rdlock(&call->plan->lock);
    bool done = triangle_solve(call, &call->plan->kept);
    pthread_rwlock_unlock(&call->plan->lock);
    return done;
}

enum { UPDATE_ALL, UPDATE_DIAGONAL };

static bool update(const struct sparse_call *call, struct kept *triangle)
{
    const struct sparse *a = &call->a;
    if (triangle->matrix.rows != a->rows || triangle->matrix.type != a->type ||
        triangle->source_count != a->count)
        return lib_op_fail_out_of_bounds(&call->op, "the analysis of this matrix has not run yet");
    if (call->option == UPDATE_ALL)
        return triangle_load(&call->op, a, triangle);
    struct dense given = {a->values, a->type, a->rows, 1, .conjugated = a->conjugated};
    if (!triangle->numbers)
        return true; /* A unit diagonal stays one. */
    if (!dense_may_access(&call->op, "the diagonal", &given, READS))
        return false;
    dense_copy(&(struct dense){triangle->numbers, .type = a->type}, &given);
    return true;
}

static bool run_update(struct sparse_call *call)
{
    pthread_rwlock_wrlock(&call->plan->lock);
    bool done = update(call, &call->plan->kept);
    pthread_rwlock_unlock(&call->plan->lock);
    return done;
}

#define OPERANDS                                                                             \
    const void *alpha, const struct sparse *a, const struct dense *x, const struct dense *y, \
        enum number_type compute, int algorithm, struct plan *plan
#define SV_PARAMETERS const struct sparse_handle *handle, int op_a, OPERANDS
#define SM_PARAMETERS const struct sparse_handle *handle, int op_a, int op_x, OPERANDS
#define SV_ARGUMENTS true, handle, op_a, OP_N, alpha, a, x, y, compute, algorithm, plan
#define SM_ARGUMENTS false, handle, op_a, op_x, alpha, a, x, y, compute, algorithm, plan

static bool fits(const struct sparse *a, int operation, const struct dense *x)
{
    return (operation == OP_N ? x->rows : x->columns) == a->rows;
}

/* Before the solve, only SpSM's right-hand side need be there. */
static int describe(const char *name, bool is_vector, SM_PARAMETERS, struct sparse_call *call)
{
    REQUIRE(handle && alpha && a && plan && algorithm == 0 && (is_vector || x));
    REQUIRE(is_operation_on(op_a, a->type) && (unsigned)op_x <= OP_C);
    SUPPORT(op_x != OP_C);
    SUPPORT(a->format == CSR || a->format == COO || (is_vector && a->format == SLICED_ELL));
    TRY(sparse_check_types(name, FOR_SOLVE, a->type, x ? x->type : a->type, y ? y->type : a->type,
                           compute));
    REQUIRE(a->rows == a->columns && (is_vector || fits(a, op_x, x)));
    SUPPORT(a->batch_count == 1 && (!x || x->batch_count == 1) && (!y || y->batch_count == 1));
    *call = (struct sparse_call){.run = run_analysis, .a = sparse_apply(op_a, a), .plan = plan};
    return SPARSE_SUCCESS;
}

static int describe_analysis(const char *name, bool is_vector, SM_PARAMETERS,
                             struct sparse_call *call)
{
    TRY(describe(name, is_vector, handle, op_a, op_x, alpha, a, x, y, compute, algorithm, plan,
                 call));
    plan->analysed = call->a;
    plan->stage = ANALYSED;
    return SPARSE_SUCCESS;
}

static int describe_solve(const char *name, bool is_vector, SM_PARAMETERS, struct sparse_call *call)
{
    TRY(describe(name, is_vector, handle, op_a, op_x, alpha, a, x, y, compute, algorithm, plan,
                 call));
    REQUIRE(x && y && fits(a, op_x, x) && fits(a, OP_N, y));
    DEMAND(plan->stage == ANALYSED, SPARSE_NOT_INITIALIZED);
    REQUIRE(plan->analysed.rows == a->rows && plan->analysed.type == a->type);
    call->run = run_solve;
    call->x = dense_apply(op_x, x);
    call->y = *y;
    call->alpha = sparse_scalar(handle, alpha, compute);
    REQUIRE(call->x.columns == y->columns);
    return SPARSE_SUCCESS;
}

BUFFER_SIZE(SpSV_bufferSize, describe, SV_PARAMETERS, SV_ARGUMENTS)
SUBMIT(SpSV_analysis, describe_analysis, SV_PARAMETERS, SV_ARGUMENTS)
SUBMIT(SpSV_solve, describe_solve, SV_PARAMETERS, SV_ARGUMENTS)
BUFFER_SIZE(SpSM_bufferSize, describe, SM_PARAMETERS, SM_ARGUMENTS)
SUBMIT(SpSM_analysis, describe_analysis, SM_PARAMETERS, SM_ARGUMENTS)
SUBMIT(SpSM_solve, describe_solve, SM_PARAMETERS, SM_ARGUMENTS)

#define UPDATE_PARAMETERS \
    const struct sparse_handle *handle, struct plan *plan, void *values, unsigned part
#define UPDATE_ARGUMENTS handle, plan, values, part

static int describe_update(const char *name, UPDATE_PARAMETERS, struct sparse_call *call)
{
    REQUIRE(handle && plan && values && part <= UPDATE_DIAGONAL);
    DEMAND(plan->stage == ANALYSED, SPARSE_NOT_INITIALIZED);
    *call = (struct sparse_call){
        .run = run_update, .a = plan->analysed, .plan = plan, .option = (int)part};
    call->a.values = values;
    return SPARSE_SUCCESS;
}

SUBMIT(SpSV_updateMatrix, describe_update, UPDATE_PARAMETERS, UPDATE_ARGUMENTS)
SUBMIT(SpSM_updateMatrix, describe_update, UPDATE_PARAMETERS, UPDATE_ARGUMENTS)
