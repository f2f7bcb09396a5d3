/* The low-level calls, which analyze, factor and solve in steps. The program chooses the order. */
#include "libs/solver/sparse/factors.h"
#include "libs/solver/sparse/rows.h"

/* Each of cuSOLVER's csrcholInfo_t, csrluInfoHost_t and csrqrInfo_t. */
struct steps {
    enum method method;
    int64_t rows, columns, count; /* as analyzed */
    struct entries shifted;       /* what QR's setup was given; its items are from malloc */
    struct factors factors;
};

static int destroy(struct steps *steps)
{
    if (steps) {
        factors_release(&steps->factors);
        free(steps->shifted.items);
    }
    free(steps);
    return SOLVER_SUCCESS;
}

/* The symbolic work is small, and waits for the values. */
static void analyze(struct sparse_call *call)
{
    struct steps *steps = call->object;
    DEMAND(call, steps && call->a.rows >= call->a.columns);
    sparse_read(call, &call->a);
    factors_release(&steps->factors);
    free(steps->shifted.items);
    *steps = (struct steps){steps->method, call->a.rows, call->a.columns, .count = call->a.count};
}

static struct steps *analyzed(struct sparse_call *call)
{
    struct steps *steps = call->object;
    DEMAND(call, steps && steps->rows > 0);
    DEMAND(call, call->a.rows == steps->rows && call->a.columns == steps->columns &&
                     call->a.count == steps->count);
    return steps;
}

static const struct factors *factored(struct sparse_call *call)
{
    const struct steps *steps = call->object;
    DEMAND(call, steps && steps->factors.is_ready);
    DEMAND(call, call->type == NO_TYPE || steps->factors.type == sparse_working_type(call));
    return &steps->factors;
}

/* The factors take none of the device's memory. */
static void tell_sizes(struct sparse_call *call)
{
    analyzed(call);
    DEMAND(call, call->internal_size && call->work_size && call->batch > 0);
    *call->internal_size = 0;
    *call->work_size = WORKSPACE_SIZE;
}

static void factor(struct sparse_call *call)
{
    struct steps *steps = analyzed(call);
    struct entries list = sparse_read(call, &call->a);
    DEMAND(call, call->tolerance >= 0 && call->tolerance <= 1);
    factors_compute(call, &steps->factors, steps->method, &list, false, call->tolerance);
}

static void set_up_qr(struct sparse_call *call)
{
    struct steps *steps = analyzed(call);
    struct entries list = sparse_read(call, &call->a);
    list = entries_shifted(call->scratch, &list, call->shift);
    list.items = scratch_keep(call->scratch, list.items, list.count * sizeof *list.items);
    free(steps->shifted.items);
    steps->shifted = list;
}

static void factor_qr(struct sparse_call *call)
{
    struct steps *steps = analyzed(call);
    DEMAND(call, steps->shifted.items);
    factors_compute(call, &steps->factors, METHOD_QR, &steps->shifted, false, 0);
    if (call->b && call->x)
        factors_solve_for(call, &steps->factors, call->b, call->x);
}

static void tell_zero_pivot(struct sparse_call *call)
{
    DEMAND(call, call->result);
    *call->result = factors_zero_pivot(factored(call), call->tolerance);
}

static void solve(struct sparse_call *call)
{
    const struct factors *factors = factored(call);
    DEMAND(call, call->a.rows == factors->rows && call->a.columns == factors->columns);
    factors_solve_for(call, factors, call->b, call->x);
}

static void tell_diagonal(struct sparse_call *call)
{
    const struct factors *factors = factored(call);
    enum number_type real = number_real_type(call->type);
    sparse_use(call, "diag", call->x, factors->columns, number_size(real), WRITES);
    for (int j = 0; j < factors->columns; j++)
        number_store(real, call->x, j, factors_diagonal(factors, j));
}

/* ---- The LU factors themselves. L's unit diagonal is left out. ---- */

static const struct cx_numeric *lu_of(struct sparse_call *call)
{
    const struct factors *factors = factored(call);
    if (factors->method != METHOD_LU)
        sparse_fail(call, SOLVER_ZERO_PIVOT, "the matrix is singular");
    return factors->numeric;
}

static void count_lu(struct sparse_call *call)
{
    const struct cx_numeric *lu = lu_of(call);
    int n = lu->lower->columns;
    DEMAND(call, call->result && call->second_result);
    *call->result = lu->lower->starts[n] - n;
    *call->second_result = lu->upper->starts[n];
}

static void extract_lu(struct sparse_call *call)
{
    const struct cx_numeric *lu = lu_of(call);
    struct entries lower = entries_of(call->scratch, lu->lower, sparse_working_type(call));
    struct entries upper = entries_of(call->scratch, lu->upper, sparse_working_type(call));
    sparse_use(call, "P", call->p, lower.rows, sizeof(int), WRITES);
    sparse_use(call, "Q", call->q, lower.rows, sizeof(int), WRITES);
    for (int i = 0; i < lower.rows; i++) {
        call->p[lu->row_places[i]] = i;
        call->q[i] = i;
    }
    entries_keep_lower(&lower, false);
    sparse_write(call, &call->lower, &lower);
    sparse_write(call, &call->upper, &upper);
}

/* clang-format off */
#define OBJECT(name, method_)                                          \
    CREATOR(cusolverSpCreate##name, struct steps, .method = (method_)) \
    EXPORTED int cusolverSpDestroy##name(struct steps *steps) { return destroy(steps); }
OBJECT(CsrcholInfo, METHOD_CHOLESKY)
OBJECT(CsrcholInfoHost, METHOD_CHOLESKY)
OBJECT(CsrluInfoHost, METHOD_LU)
OBJECT(CsrqrInfo, METHOD_QR)
OBJECT(CsrqrInfoHost, METHOD_QR)

#define INFO       WORD(object)
#define SIZES      INFO, WORD(internal_size), WORD(work_size)
#define SOLVE      WORD(b), WORD(x), INFO
#define ZERO_PIVOT INFO, TOLERANCE, WORD(result)
FUNCTION(UNTYPED, ON_EITHER, csrcholAnalysis, analyze, SQUARE, PATTERN, INFO)
FUNCTION(TYPED, ON_EITHER, csrcholBufferInfo, tell_sizes, SQUARE, MATRIX, SIZES)
FUNCTION(TYPED, ON_EITHER, csrcholFactor, factor, SQUARE, MATRIX, INFO)
FUNCTION(TYPED, ON_EITHER, csrcholZeroPivot, tell_zero_pivot, ZERO_PIVOT)
FUNCTION(TYPED, ON_EITHER, csrcholSolve, solve, SQUARE, SOLVE)
FUNCTION(TYPED, ON_DEVICE, csrcholDiag, tell_diagonal, INFO, WORD(x))

FUNCTION(UNTYPED, ON_HOST, csrluAnalysis, analyze, SQUARE, PATTERN, INFO)
FUNCTION(TYPED, ON_HOST, csrluBufferInfo, tell_sizes, SQUARE, MATRIX, SIZES)
FUNCTION(TYPED, ON_HOST, csrluFactor, factor, SQUARE, MATRIX, INFO, TOLERANCE)
FUNCTION(TYPED, ON_HOST, csrluZeroPivot, tell_zero_pivot, ZERO_PIVOT)
FUNCTION(TYPED, ON_HOST, csrluSolve, solve, SQUARE, SOLVE)
FUNCTION(UNTYPED, ON_HOST, csrluNnz, count_lu, WORD(result), WORD(second_result), INFO)
FUNCTION(TYPED, ON_HOST, csrluExtract, extract_lu, WORD(p), WORD(q), ARRAYS(lower), ARRAYS(upper), INFO)

FUNCTION(UNTYPED, ON_EITHER, csrqrAnalysis, analyze, RECTANGLE, PATTERN, INFO)
FUNCTION(TYPED, ON_EITHER, csrqrBufferInfo, tell_sizes, RECTANGLE, MATRIX, SIZES)
FUNCTION(TYPED, ON_EITHER, csrqrSetup, set_up_qr, RECTANGLE, MATRIX, SHIFT, INFO)
FUNCTION(TYPED, ON_EITHER, csrqrFactor, factor_qr, RECTANGLE, INT(a.count), SOLVE)
FUNCTION(TYPED, ON_EITHER, csrqrZeroPivot, tell_zero_pivot, ZERO_PIVOT)
FUNCTION(TYPED, ON_EITHER, csrqrSolve, solve, RECTANGLE, SOLVE)
FUNCTION(UNTYPED, ON_DEVICE, csrqrAnalysisBatched, analyze, RECTANGLE, PATTERN, INFO)
FUNCTION(TYPED, ON_DEVICE, csrqrBufferInfoBatched, tell_sizes, RECTANGLE, MATRIX, INT(batch), SIZES)
/* clang-format on */
