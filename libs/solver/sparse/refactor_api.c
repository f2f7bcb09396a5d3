/* The functions of cuSolverRf. They work in the default stream. */
#include "libs/solver/sparse/refactor.h"

#define EXPECT_HANDLE(state) EXPECT(state, SOLVER_NOT_INITIALIZED)

EXPORTED int cusolverRfCreate(struct refactoring **state)
{
    EXPECT(state, SOLVER_INVALID_VALUE);
    if (!stand_in_has_device())
        return SOLVER_NOT_INITIALIZED;
    if (!(*state = calloc(1, sizeof(**state))))
        return SOLVER_ALLOC_FAILED;
    (*state)->solve_algorithm = 1;
    return SOLVER_SUCCESS;
}

static void drop_mirror(struct refactoring *state)
{
    if (state->mirror.values)
        cudaFree(state->mirror.values);
    state->mirror = (struct csr){0};
}

EXPORTED int cusolverRfDestroy(struct refactoring *state)
{
    EXPECT_HANDLE(state);
    drop_mirror(state);
    refactor_release(state);
    free(state);
    return SOLVER_SUCCESS;
}

/* ---- Settings ---- */

#define TWO_SETTINGS(name, type, one, other, are_valid)                                          \
    EXPORTED int cusolverRfSet##name(struct refactoring *state, type first, type second)         \
    {                                                                                            \
        EXPECT_HANDLE(state);                                                                    \
        EXPECT(are_valid, SOLVER_INVALID_VALUE);                                                 \
        state->one = first;                                                                      \
        state->other = second;                                                                   \
        return SOLVER_SUCCESS;                                                                   \
    }                                                                                            \
    EXPORTED int cusolverRfGet##name(const struct refactoring *state, type *first, type *second) \
    {                                                                                            \
        EXPECT_HANDLE(state);                                                                    \
        EXPECT(first &&second, SOLVER_INVALID_VALUE);                                            \
        *first = state->one;                                                                     \
        *second = state->other;                                                                  \
        return SOLVER_SUCCESS;                                                                   \
    }
#define GETTER(name, member)                                                           \
    EXPORTED int cusolverRfGet##name(const struct refactoring *state, unsigned *value) \
    {                                                                                  \
        EXPECT_HANDLE(state);                                                          \
        EXPECT(value, SOLVER_INVALID_VALUE);                                           \
        *value = state->member;                                                        \
        return SOLVER_SUCCESS;                                                         \
    }

TWO_SETTINGS(MatrixFormat, unsigned, format, unit_diagonal, first <= 1 && second <= 3)
TWO_SETTINGS(NumericProperties, double, zero, boost, first >= 0 && second >= 0)
/* The algorithms and the fast mode differ only in how a GPU schedules the work. */
TWO_SETTINGS(Algs, unsigned, factor_algorithm, solve_algorithm,
             first <= 2 && second >= 1 && second <= 3)
GETTER(ResetValuesFastMode, is_fast)
GETTER(NumericBoostReport, was_boosted)

EXPORTED int cusolverRfSetResetValuesFastMode(struct refactoring *state, unsigned mode)
{
    EXPECT_HANDLE(state);
    EXPECT(mode <= 1, SOLVER_INVALID_VALUE);
    state->is_fast = mode;
    return SOLVER_SUCCESS;
}

/* ---- Work ---- */

static int perform(const char *name, struct refactoring *state, bool on_host,
                   struct sparse_call call)
{
    if (!state)
        return stand_in_refuse(SOLVER_NOT_INITIALIZED, name, "the handle is NULL");
    call.op = (struct lib_op){.name = name, .on_host = on_host};
    call.type = R_64F;
    call.object = state;
    return sparse_run(&call, NULL);
}
#define PERFORM(on_host, work_, ...) \
    perform(__func__, state, on_host, (struct sparse_call){.work = (work_), __VA_ARGS__})

/* A matrix's parameters, and the structure that holds them. */
#define CSR_PARAMETERS(of) int of##_count, int *of##_starts, int *of##_indices, double *of##_values
#define CSR(of) \
    {n, n, of##_count, .values = of##_values, .starts = of##_starts, .indices = of##_indices}

#define SETUP(name, on_host)                                                                    \
    EXPORTED int name(int n, CSR_PARAMETERS(a), CSR_PARAMETERS(l), CSR_PARAMETERS(u), int *p,   \
                      int *q, struct refactoring *state)                                        \
    {                                                                                           \
        EXPECT_HANDLE(state);                                                                   \
        drop_mirror(state);                                                                     \
        return PERFORM(on_host, refactor_set_up, .a = CSR(a), .lower = CSR(l), .upper = CSR(u), \
                       .p = p, .q = q);                                                         \
    }
SETUP(cusolverRfSetupHost, true)
SETUP(cusolverRfSetupDevice, false)

EXPORTED int cusolverRfResetValues(int n, CSR_PARAMETERS(a), int *p, int *q,
                                   struct refactoring *state)
{
    return PERFORM(false, refactor_reset_values, .a = CSR(a), .p = p, .q = q);
}

/* A card looks for rows that can be eliminated at once. We take them one by one. */
EXPORTED int cusolverRfAnalyze(struct refactoring *state)
{
    EXPECT_HANDLE(state);
    EXPECT(state->n > 0, SOLVER_INVALID_VALUE);
    state->is_analyzed = true;
    return SOLVER_SUCCESS;
}

EXPORTED int cusolverRfSolve(struct refactoring *state, int *p, int *q, int count,
                             const double *work, int work_step, void *x, int step)
{
    (void)work, (void)work_step;
    return PERFORM(false, refactor_solve, .p = p, .q = q, .batch = count, .x = x, .step = step);
}

/* ---- The factors ---- */

#define RESULTS(of) int *of##_count, int **of##_starts, int **of##_indices, double **of##_values
#define HAS_RESULTS(of) (of##_count && of##_starts && of##_indices && of##_values)
#define STORE_RESULTS(of, matrix)                                       \
    (*of##_count = (int)(matrix).count, *of##_starts = (matrix).starts, \
     *of##_indices = (matrix).indices, *of##_values = (matrix).values)

static bool upload(void *to, const void *from, size_t size)
{
    return cudaMemcpy2D(to, size, from, size, size, 1, cudaMemcpyHostToDevice) == cudaSuccess;
}

/* The mirror's three arrays share one allocation. */
static int update_mirror(struct refactoring *state)
{
    struct csr host = {0}, *mirror = &state->mirror;
    int status = PERFORM(true, refactor_extract_bundled, .value_result = &host);
    size_t values = host.count * sizeof(double), indices = host.count * sizeof(int);
    size_t starts = (host.rows + 1) * sizeof(int);
    if (!status && !mirror->values &&
        cudaMalloc(&mirror->values, values + indices + starts) != cudaSuccess)
        status = SOLVER_ALLOC_FAILED;
    if (!status) {
        mirror->count = host.count;
        mirror->indices = (int *)((char *)mirror->values + values);
        mirror->starts = mirror->indices + host.count;
        if (!upload(mirror->values, host.values, values) ||
            !upload(mirror->indices, host.indices, indices) ||
            !upload(mirror->starts, host.starts, starts))
            status = SOLVER_EXECUTION_FAILED;
    }
    free(host.values);
    free(host.indices);
    free(host.starts);
    return status;
}

EXPORTED int cusolverRfRefactor(struct refactoring *state)
{
    int status = PERFORM(false, refactor_compute);
    return status || !state->mirror.values ? status : update_mirror(state);
}

EXPORTED int cusolverRfAccessBundledFactorsDevice(struct refactoring *state, RESULTS(m))
{
    EXPECT_HANDLE(state);
    EXPECT(HAS_RESULTS(m), SOLVER_INVALID_VALUE);
    int status = update_mirror(state);
    STORE_RESULTS(m, state->mirror);
    return status;
}

/* The arrays of these two become the program's. */
EXPORTED int cusolverRfExtractBundledFactorsHost(struct refactoring *state, RESULTS(m))
{
    struct csr bundle = {0};
    EXPECT(HAS_RESULTS(m), SOLVER_INVALID_VALUE);
    int status = PERFORM(true, refactor_extract_bundled, .value_result = &bundle);
    STORE_RESULTS(m, bundle);
    return status;
}

EXPORTED int cusolverRfExtractSplitFactorsHost(struct refactoring *state, RESULTS(l), RESULTS(u))
{
    struct csr parts[2] = {0};
    EXPECT(HAS_RESULTS(l) && HAS_RESULTS(u), SOLVER_INVALID_VALUE);
    int status = PERFORM(true, refactor_extract_split, .value_result = parts);
    STORE_RESULTS(l, parts[0]);
    STORE_RESULTS(u, parts[1]);
    return status;
}
