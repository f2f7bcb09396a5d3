/* The sparse calls that factor and solve in one go. */
#include "libs/solver/sparse/factors.h"
#include "libs/solver/sparse/rows.h"

#include <math.h>

/* A call and the factors that it has to itself. */
struct job {
    struct sparse_call call;
    struct factors factors;
    enum method method;
    void (*work)(struct job *job);
};

static void run_job(void *data, struct arena *scratch)
{
    struct job *job = data;
    job->call.scratch = scratch;
    job->work(job);
}

/* Releases the factors however the work ends. */
static bool try_job(const struct sparse_call *call, enum method method, void (*work)(struct job *))
{
    struct job job = {*call, .method = method, .work = work};
    bool finished = scratch_run(run_job, &job);
    factors_release(&job.factors);
    return finished;
}

static void do_job(struct sparse_call *call, enum method method, void (*work)(struct job *))
{
    if (!try_job(call, method, work))
        scratch_abandon(call->scratch);
}

/* ---- One system ---- */

/* The three orders that `reorder` chooses among all serve to reduce fill. We use minimum degree. */
static void solve_system(struct job *job)
{
    struct sparse_call *call = &job->call;
    DEMAND(call, call->reorder >= 0 && call->reorder <= 3 && call->result);
    struct entries list = sparse_read(call, &call->a);
    factors_compute(call, &job->factors, job->method, &list, call->reorder, 1);
    factors_solve_for(call, &job->factors, call->b, call->x);
    *call->result = factors_zero_pivot(&job->factors, call->tolerance);
    /* On the device, NVIDIA's library counts a breakdown of Cholesky's method from 1. */
    *call->result += !job->factors.numeric && !call->op.on_host;
}

static void solve_by_cholesky(struct sparse_call *call)
{
    do_job(call, METHOD_CHOLESKY, solve_system);
}

static void solve_by_lu(struct sparse_call *call)
{
    do_job(call, METHOD_LU, solve_system);
}

static void solve_by_qr(struct sparse_call *call)
{
    do_job(call, METHOD_QR, solve_system);
}

/* ---- Least squares for a batch of matrices with one pattern ---- */

static void solve_member(struct job *job)
{
    struct sparse_call *call = &job->call;
    struct entries list = sparse_read(call, &call->a);
    factors_compute(call, &job->factors, METHOD_QR, &list, false, 0);
    factors_solve_for(call, &job->factors, call->b, call->x);
}

static bool run_member(const void *data, size_t index)
{
    struct sparse_call member = *(const struct sparse_call *)data;
    size_t size = number_size(member.type);
    int status = SOLVER_SUCCESS;
    member.status = &status;
    member.a.values = (char *)member.a.values + index * member.a.count * size;
    member.b = (char *)member.b + index * member.a.rows * size;
    member.x = (char *)member.x + index * member.a.columns * size;
    return try_job(&member, METHOD_QR, solve_member);
}

static void solve_batch(struct sparse_call *call)
{
    DEMAND(call, call->object && call->batch > 0 && call->a.rows >= call->a.columns);
    /* What is wrong with all members is found here, and said once. */
    sparse_read(call, &call->a);
    sparse_library(call);
    DEMAND(call, call->b && call->x);
    if (!lib_op_share(call->batch, run_member, call))
        sparse_fail(call, SOLVER_EXECUTION_FAILED, "a member of the batch has failed");
}

/* ---- The eigenvalue nearest to a guess, by inverse iteration ---- */

static double length_of(const double complex *x, int count)
{
    double length = 0;
    for (int i = 0; i < count; i++)
        length = hypot(length, cabs(x[i]));
    return length;
}

/* Normalizes x, and returns its Rayleigh quotient and the length of its residual. */
static double complex assess(struct arena *scratch, const struct entries *a, const struct matrix *x,
                             double *residual)
{
    double complex *vector = (double complex *)scratch_copy(scratch, C_64F, x).data;
    double complex *product = ARENA_NEW(scratch, double complex, a->rows), quotient = 0;
    double length = length_of(vector, a->rows);
    for (int i = 0; i < a->rows; i++)
        matrix_set(x, i, 0, vector[i] /= length);
    for (const struct entry *entry = a->items; entry < a->items + a->count; entry++)
        product[entry->row] += entry->value * vector[entry->column];
    for (int i = 0; i < a->rows; i++)
        quotient += conj(vector[i]) * product[i];
    for (int i = 0; i < a->rows; i++)
        product[i] -= quotient * vector[i];
    *residual = length_of(product, a->rows);
    return quotient;
}

struct iteration {
    const struct factors *factors;
    struct entries a;
    struct matrix x;
    double complex value;
    double residual;
};

static void iterate(void *data, struct arena *scratch)
{
    struct iteration *state = data;
    factors_solve(scratch, state->factors, &state->x, &state->x);
    state->value = assess(scratch, &state->a, &state->x, &state->residual);
}

static void find_eigenpair(struct job *job)
{
    struct sparse_call *call = &job->call;
    DEMAND(call, call->most_steps >= 0);
    struct iteration state = {&job->factors, .a = sparse_read(call, &call->a)};
    state.x = sparse_read_vector(call, "x0", call->b, call->a.rows);
    struct entries shifted = entries_shifted(call->scratch, &state.a, call->shift);
    factors_compute(call, &job->factors, METHOD_QR, &shifted, true, 0);
    state.value = assess(call->scratch, &state.a, &state.x, &state.residual);
    for (int step = 0; step < call->most_steps && (!step || state.residual > call->tolerance);
         step++)
        if (!scratch_run(iterate, &state))
            scratch_abandon(call->scratch);
    sparse_write_vector(call, call->x, &state.x);
    sparse_write_vector(call, call->value_result,
                        &(struct matrix){(char *)&state.value, C_64F, 1, 1, 1});
}

static void solve_for_eigenpair(struct sparse_call *call)
{
    do_job(call, METHOD_QR, find_eigenpair);
}

/* clang-format off */
#define SYSTEM SQUARE, MATRIX, WORD(b), TOLERANCE, INT(reorder), WORD(x), WORD(result)
FUNCTION(TYPED, ON_EITHER, csrlsvchol, solve_by_cholesky, SYSTEM)
FUNCTION(TYPED, ON_EITHER, csrlsvqr, solve_by_qr, SYSTEM)
FUNCTION(TYPED, ON_HOST, csrlsvlu, solve_by_lu, SYSTEM)
FUNCTION(TYPED, ON_DEVICE, csrqrsvBatched, solve_batch, RECTANGLE, MATRIX, WORD(b), WORD(x), INT(batch), WORD(object))
FUNCTION(TYPED, ON_EITHER, csreigvsi, solve_for_eigenpair, SQUARE, MATRIX, SHIFT, WORD(b), INT(most_steps),
         TOLERANCE, WORD(value_result), WORD(x))
/* clang-format on */
