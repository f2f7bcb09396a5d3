/* Tridiagonal and pentadiagonal systems, by Gaussian elimination in double precision. The columns
 * of the call's Y are the right-hand sides. Each of its arrays is a diagonal, laid out as X says.
 */
#include "libs/sparse/legacy.h"
#include "libs/sparse/multiply.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAIN = 2, MOST_DIAGONALS = 2 * MAIN + 1 };
enum { PIVOTS = 1, FIVE_DIAGONALS = 2 }; /* the call's options */

/* The coefficients start at the first unknown that has not been eliminated. */
struct equation {
    double complex coefficients[MOST_DIAGONALS], value;
};

struct job {
    const struct sparse_call *call;
    int64_t reach, piece_count;
};

static struct dense diagonal(const struct sparse_call *call, int64_t offset)
{
    struct dense band = call->x;
    band.data = call->arrays[MAIN + offset];
    return band;
}

static void load(const struct job *job, int64_t system, struct equation *equations)
{
    const struct sparse_call *call = job->call;
    for (int64_t i = 0, m = call->y.rows; i < m; i++) {
        equations[i] = (struct equation){.value = dense_get(&call->y, i, system)};
        for (int64_t first = MAX(i - job->reach, 0), j = first; j <= i + job->reach && j < m; j++) {
            struct dense band = diagonal(call, j - i);
            equations[i].coefficients[j - first] =
                dense_get(&band, i, band.columns > 1 ? system : 0);
        }
    }
}

static double size_of_first(const struct equation *equation)
{
    return fabs(creal(equation->coefficients[0])) + fabs(cimag(equation->coefficients[0]));
}

static void eliminate(const struct job *job, struct equation *equations)
{
    int64_t last = 2 * job->reach;
    for (struct equation *own = equations, *end = own + job->call->y.rows; own < end; own++) {
        struct equation *stop = own + MIN(job->reach + 1, end - own), *best = own;
        for (struct equation *other = own + 1; job->call->option & PIVOTS && other < stop; other++)
            best = size_of_first(other) > size_of_first(best) ? other : best;
        struct equation pivot = *best;
        *best = *own;
        *own = pivot;
        for (struct equation *other = own + 1; other < stop; other++) {
            double complex factor = over(other->coefficients[0], pivot.coefficients[0]);
            for (int64_t j = 0; j < last; j++)
                other->coefficients[j] =
                    other->coefficients[j + 1] - times(factor, pivot.coefficients[j + 1]);
            other->coefficients[last] = 0;
            other->value -= times(factor, pivot.value);
        }
    }
}

static void substitute(const struct job *job, int64_t system, struct equation *equations)
{
    for (int64_t m = job->call->y.rows, i = m - 1; i >= 0; i--) {
        struct equation *own = &equations[i];
        for (int64_t j = 1; j <= 2 * job->reach && i + j < m; j++)
            own->value -= times(own->coefficients[j], own[j].value);
        own->value = over(own->value, own->coefficients[0]);
        dense_set(&job->call->y, i, system, own->value);
    }
}

static bool solve_piece(const void *data, size_t piece)
{
    const struct job *job = data;
    const struct dense *y = &job->call->y;
    struct equation *equations = sparse_allocate(y->rows, sizeof *equations);
    if (!equations)
        return false;
    int64_t end = sparse_piece_start(y->columns, piece + 1, job->piece_count);
    for (int64_t k = sparse_piece_start(y->columns, piece, job->piece_count); k < end; k++) {
        load(job, k, equations);
        eliminate(job, equations);
        substitute(job, k, equations);
    }
    free(equations);
    return true;
}

static bool run(struct sparse_call *call)
{
    const struct dense *y = &call->y;
    struct job job = {call, call->option & FIVE_DIAGONALS ? 2 : 1,
                      sparse_piece_count(32 * (double)y->rows * (double)y->columns, y->columns)};
    /* The ends of a diagonal that lie outside the matrix are not read. */
    for (int64_t offset = -job.reach; offset <= job.reach; offset++) {
        struct dense band = diagonal(call, offset);
        band.data = dense_address(&band, MAX(-offset, 0), 0);
        band.rows -= labs(offset);
        if (!dense_may_access(&call->op, "a diagonal", &band, READS))
            return false;
    }
    return dense_may_access(&call->op, "the right-hand side", y, UPDATES) &&
           lib_op_share(job.piece_count, solve_piece, &job);
}

static int solve(struct legacy *in, int options, bool is_interleaved, bool shares_matrix)
{
    const char *name = in->name;
    REQUIRE(is_interleaved || (in->m >= 3 && in->y_step >= in->m));
    TRY(legacy_dense(in, is_interleaved ? OP_T : OP_N, in->y, in->m,
                     is_interleaved ? in->n : in->y_step, &in->call.y));
    in->call.x = in->call.y;
    in->call.x.columns = shares_matrix ? 1 : in->n;
    in->call.option = options;
    return in->m && in->n ? legacy_submit(in, run) : SPARSE_SUCCESS;
}

static int gtsv2(struct legacy *in)
{
    return solve(in, PIVOTS, false, true);
}

static int gtsv2_nopivot(struct legacy *in)
{
    return solve(in, 0, false, true);
}

static int strided(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->n > 0);
    return solve(in, 0, false, false);
}

/* The algorithms are Thomas's, LU with pivots and QR. Pivots are as stable as QR on so narrow a
 * band. */
static int interleaved(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->algorithm <= 2);
    return solve(in, in->algorithm ? PIVOTS : 0, true, false);
}

/* A GPU has one algorithm whatever its number, and fails to launch an empty batch. */
static int pentadiagonal(struct legacy *in)
{
    const char *name = in->name;
    DEMAND(in->n > 0, SPARSE_EXECUTION_FAILED);
    return solve(in, PIVOTS | FIVE_DIAGONALS, true, false);
}

/* clang-format off */
#define THREE ARRAY(1), ARRAY(2), ARRAY(3), Y
#define SOLVER(name, function, ...)                                    \
    TYPED(name##_bufferSizeExt, legacy_answer_size, __VA_ARGS__, SIZE) \
    TYPED(name, function, __VA_ARGS__)

SOLVER(gtsv2, gtsv2, M, N, THREE, Y_STEP)
SOLVER(gtsv2_nopivot, gtsv2_nopivot, M, N, THREE, Y_STEP)
SOLVER(gtsv2StridedBatch, strided, M, THREE, N, Y_STEP)
SOLVER(gtsvInterleavedBatch, interleaved, ALGORITHM, M, THREE, N)
SOLVER(gpsvInterleavedBatch, pentadiagonal, ARGUMENT(algorithm, ANY_INTEGER), M, ARRAY(0), ARRAY(1),
       ARRAY(2), ARRAY(3), ARRAY(4), Y, ARGUMENT(n, ANY_INTEGER))
/* clang-format on */
